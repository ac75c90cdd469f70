"""The editor's routes. All but the page's own files need the key, if the server has one."""

import logging
import tempfile
from bisect import bisect_left
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException

from dragoman.editor import exports
from dragoman.editor.history import RowChange, Translation, describe_history
from dragoman.editor.rows import Row, describe_row
from dragoman.editor.search import RowFilter, Text, replace_in_words
from dragoman.editor.session import EditSession
from dragoman.errors import DragomanError, FileError
from dragoman.markup.transfer import repair_markup
from dragoman.project.summary import Summary
from dragoman.server.access import OriginMiddleware, check_key
from dragoman.text.languages import is_right_to_left, language_name
from dragoman.util.paths import printable
from dragoman.util.web.app import create_app, json_response, static_response
from dragoman.util.web.bodies import Body, decode_body
from dragoman.util.web.revisions import ConflictError

MAX_REPLACED_ROWS = 5000
_MAX_BODY_BYTES = 2 << 20
_Count = Annotated[int, msgspec.Meta(ge=0, le=300)]


class _Window(msgspec.Struct, forbid_unknown_fields=True):
    """So many of a filter's rows before a row's number, and so many from it on."""

    number: int
    before: _Count = 0
    after: _Count = 0
    filter: RowFilter = RowFilter()


class _View(msgspec.Struct, forbid_unknown_fields=True):
    """The rows that a page has, and those whose drafts it wants up to date first."""

    ids: Annotated[list[str], msgspec.Meta(max_length=500)] = []
    refresh: Annotated[list[str], msgspec.Meta(max_length=40)] = []


class _Typed(msgspec.Struct, forbid_unknown_fields=True):
    text: Translation
    completion: Translation | None = None


class _Search(msgspec.Struct, forbid_unknown_fields=True):
    text: Text


class _Replacement(msgspec.Struct, forbid_unknown_fields=True):
    filter: RowFilter
    replacement: Text
    row: str | None = None  # Only this row is changed, if one is given.


class _Term(msgspec.Struct, forbid_unknown_fields=True):
    source: Text
    target: Text | None


def _static_file(name: str) -> Response:
    return static_response("dragoman.editor", name)


def create_editor_app(session: EditSession, key: str | None = None) -> FastAPI:
    """Create the application that serves one project."""
    app = create_app("Dragoman editor", lambda path: _MAX_BODY_BYTES)
    app.add_middleware(OriginMiddleware, has_key=bool(key), origins=(), tool_paths=("/project",))

    async def authenticate(request: Request) -> None:
        check_key(key, request, "")

    async def check_project(project: str) -> None:
        # A page may outlive its server, and find another project at the same port.
        if project != session.id:
            raise HTTPException(404, "the server now has another project; start it on this one again")

    @app.exception_handler(FileError)
    async def storage_error(request: Request, error: FileError) -> Response:
        logging.getLogger("dragoman").error(error)
        return json_response({"error": printable(str(error))}, 503)

    app.get("/")(lambda: _static_file("editor.html"))
    app.get("/static/{name}")(_static_file)

    @app.get("/project", dependencies=[Depends(authenticate)])
    def project() -> Response:
        return json_response(_describe_project(session))

    router = APIRouter(
        prefix="/project/{project}", dependencies=[Depends(authenticate), Depends(check_project)]
    )
    _add_list_routes(router, session)
    _add_row_routes(router, session)
    _add_look_up_routes(router, session)
    _add_delivery_routes(router, session)
    app.include_router(router)
    return app


def _add_list_routes(router: APIRouter, session: EditSession) -> None:
    table = session.table

    @router.post("/window")
    def window(body: Body) -> Response:
        wanted = decode_body(body, _Window)
        with session.background.paused():
            selected = wanted.filter.select(table.rows)
            middle = bisect_left(selected, wanted.number - 1, key=lambda row: row.index)
            start = max(0, middle - wanted.before)
            rows = selected[start : middle + wanted.after]
            return json_response(
                {
                    "rows": list(map(describe_row, rows)),
                    "total": len(selected),
                    "has_earlier": start > 0,
                    "has_later": middle + wanted.after < len(selected),
                }
            )

    @router.post("/view")
    def view(body: Body) -> Response:
        wanted = decode_body(body, _View)
        urgent = [table.by_id[row_id] for row_id in wanted.refresh if row_id in table.by_id]
        if session.has_work_on(urgent):
            with session.background.paused():
                session.try_refresh(urgent)
        with session.lock:
            rows = [describe_row(table.by_id[row_id]) for row_id in wanted.ids if row_id in table.by_id]
            return json_response({"rows": rows, "status": _describe_status(session)})

    @router.post("/replacements")
    def replacements(body: Body) -> Response:
        """List what replacing would change. The page saves each, as it does any other change."""
        wanted = decode_body(body, _Replacement)
        changes = []
        rows = wanted.filter.select(table.rows) if wanted.row is None else [_find_row(session, wanted.row)]
        for row in rows if wanted.filter.text else ():
            text = replace_in_words(row.sentence.target, wanted.filter.pattern, wanted.replacement)
            if text != row.sentence.target:
                changes.append({"row": describe_row(row), "target": text})
            if len(changes) > MAX_REPLACED_ROWS:
                raise DragomanError(
                    f"that would change over {MAX_REPLACED_ROWS:,} segments; narrow the filter"
                )
        return json_response({"changes": changes})


def _find_row(session: EditSession, row_id: str) -> Row:
    row = session.table.by_id.get(row_id)
    if row is None:
        raise HTTPException(404, "this sentence is no longer in the source; reload the page")
    return row


def _add_row_routes(router: APIRouter, session: EditSession) -> None:
    @router.put("/rows/{row_id}")
    def save(row_id: str, body: Body) -> Response:
        change = decode_body(body, RowChange)
        if row_id not in session.table.by_id:
            return json_response({"row": None}, 409)
        row = _find_row(session, row_id)
        with session.background.paused():
            try:
                refusal = session.save(row, change)
            except ConflictError:
                return json_response({"row": describe_row(row)}, 409)
        with session.lock:
            session.check(row)
            described = describe_row(_find_row(session, row_id))
            return json_response({"row": described, "refusal": refusal, "status": _describe_status(session)})

    @router.post("/rows/{row_id}/complete")
    def complete(row_id: str, body: Body) -> Response:
        row = _find_row(session, row_id)
        typed = decode_body(body, _Typed)
        with session.background.paused(row):
            text, choices = session.complete(row, typed.text, typed.completion)
        return json_response({"text": text, "choices": choices})

    @router.post("/rows/{row_id}/check")
    def check(row_id: str, body: Body) -> Response:
        row = _find_row(session, row_id)
        text = decode_body(body, _Typed).text.strip()
        with session.background.paused(row):
            error = session.aids.markup_error(row, text)
            repaired = repair_markup(row.source, text).text if error and text else None
            if repaired and session.aids.markup_error(row, repaired):
                repaired = None
            flags = [
                flag.message for flag in session.aids.check(row, text) if not error or flag.code != "markup"
            ]
            may_overrule = bool(error) and session.aids.may_overrule(row, text)
        return json_response(
            {
                "flags": [*row.notices, *flags],
                "error": error,
                "repaired": repaired,
                "may_overrule": may_overrule,
            }
        )

    @router.get("/rows/{row_id}/aids")
    def aids(row_id: str) -> Response:
        row = _find_row(session, row_id)
        with session.background.paused(row):
            before, after = session.table.neighbours(row, 2, 2)
            added = {source for source, _ in session.terms()}
            return json_response(
                {
                    "matches": [match._asdict() for match in session.aids.matches(row)],
                    "terms": [
                        {**term._asdict(), "is_added": term.entry in added}
                        for term in session.aids.terms(row)
                    ],
                    "before": list(map(describe_row, before)),
                    "after": list(map(describe_row, after)),
                    "repetitions": len(session.table.by_key.get(row.key, [row])) - 1,
                    "history": describe_history(session.journal.history(row.id)),
                }
            )


def _add_look_up_routes(router: APIRouter, session: EditSession) -> None:
    @router.post("/concordance")
    def concordance(body: Body) -> Response:
        text = decode_body(body, _Search).text
        with session.background.paused():
            lines = session.aids.concordance(text) if text.strip() else []
        return json_response({"lines": [line._asdict() for line in lines]})

    @router.post("/terms")
    def set_term(body: Body) -> Response:
        term = decode_body(body, _Term)
        session.set_term(term.source, term.target)
        return json_response({})


def _add_delivery_routes(router: APIRouter, session: EditSession) -> None:
    out = session.writer.out
    stem = out.resolve().name if out.is_dir() else out.stem

    @router.post("/deliver")
    def deliver() -> Response:
        summary = session.deliver()
        return json_response({**_describe_summary(summary), "status": _describe_status(session)})

    @router.get("/download/translation")
    def download_translation() -> Response:
        if not out.is_dir():
            return _attachment(out.read_bytes(), out.name)
        # This folder is also removed if the download is cut off, once nothing refers to it.
        folder = tempfile.TemporaryDirectory()
        archive = Path(folder.name, "translation.zip")
        exports.zip_folder(out, archive)
        headers = _attachment_headers(f"{stem}.zip")
        return FileResponse(archive, headers=headers, background=BackgroundTask(folder.cleanup))

    @router.get("/download/{name}")
    def download(name: str) -> Response:
        if name == "memory.tmx":
            return _attachment(exports.build_tmx(session.table), f"{stem}.tmx")
        if name in ("times.csv", "times.xlsx"):
            return _attachment(
                exports.build_times(session.table, session.journal, Path(name)), f"{stem}-{name}"
            )
        if name == "terms.csv":
            terms = exports.build_terms(session.terms(), session.table.languages, Path(name))
            return _attachment(terms, f"{stem}-{name}")
        raise HTTPException(404, "there is no such file")


def _attachment(data: bytes, name: str) -> Response:
    return Response(data, headers=_attachment_headers(name))


def _attachment_headers(name: str) -> dict[str, str]:
    disposition = f"attachment; filename*=UTF-8''{quote(printable(name), safe='')}"
    return {"content-type": "application/octet-stream", "content-disposition": disposition}


def _describe_project(session: EditSession) -> dict[str, object]:
    first = session.first_row()
    source, target = map(_describe_language, session.table.languages)
    with session.lock:
        return {
            "id": session.id,
            "name": printable(session.writer.path.resolve().name),
            "out": printable(str(session.writer.out)),
            "is_folder": session.writer.out.is_dir(),
            "source": source,
            "target": target,
            "files": [units[0].file.label for units in session.table.units.values() if units],
            "first": first.index + 1 if first else 1,
            "status": _describe_status(session),
            **_describe_summary(session.summary),
        }


def _describe_language(code: str | None) -> dict[str, str]:
    if code is None:
        return {"code": "", "name": "", "direction": "auto"}
    return {
        "code": code,
        "name": language_name(code),
        "direction": "rtl" if is_right_to_left(code) else "ltr",
    }


def _describe_status(session: EditSession) -> dict[str, object]:
    table = session.table
    return {
        "words": dict(table.words),
        "rows": dict(table.counts),
        "flags": dict(+table.flag_counts),
        "version": table.version,
        "drafts_to_go": session.drafts_to_go,
        "problem": printable(session.problem),
    }


def _describe_summary(summary: Summary) -> dict[str, object]:
    notes = [*summary.notes, *(f"Not translated: {line}" for line in summary.untranslated_lines())]
    return {"notes": list(map(printable, notes)), "errors": list(map(printable, summary.errors))}
