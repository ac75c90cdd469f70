"""The routes."""

from collections.abc import Collection, Mapping
from importlib.metadata import version
from urllib.parse import quote

from fastapi import FastAPI, Request, Response, WebSocket
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from dragoman.engines.base import DecodeOptions
from dragoman.formats.registry import upload_suffixes
from dragoman.server import schemas
from dragoman.server.access import OwnPagesOnly, check_key
from dragoman.server.models import ServedModel, ServedModels, named
from dragoman.server.schemas import Choice, Detecting, Translating, Uploading, documented, fields_of
from dragoman.server.texts import translate_html, translate_plain
from dragoman.server.uploads import Documents, Receiver, Result, plain_name, status_of
from dragoman.server.websocket import Live
from dragoman.translate.translator import Translator
from dragoman.util import web

_DESCRIPTION = f"""LibreTranslate's API. A field may come in JSON, in a form, or in the address. \
An error is {{"error": text}}, with status 400; 403 for a wrong key; 413 over {schemas.MOST_CHARACTERS:,} \
characters, {schemas.MOST_TEXTS:,} texts or {schemas.MOST_FILE_BYTES // 10**6} MB of a file; and 429 while too \
much is waiting.

The WebSocket /stream translates simultaneously. Send {{"source", "target", "model", "wait", "api_key"}}, of \
which each is optional, and get {{"model"}}. Then send {{"text": whole words, "last": whether the sentence \
ends}} again and again; each gets {{"written": words, "finished"}}."""
_TYPING_PAUSE = 300  # milliseconds


def create_translation_app(
    translators: Mapping[str, Translator],
    key: str | None = None,
    origins: Collection[str] = (),
    remote: Collection[str] = (),
) -> FastAPI:
    """`remote` names the models that send text elsewhere."""
    app = web.create_app(
        "Dragoman", lambda path: schemas.MOST_FILE_BYTES if path == "/translate_file" else schemas.MOST_BYTES
    )
    app.description, app.version = _DESCRIPTION, version("dragoman")
    if origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=list(origins), allow_methods=["*"], allow_headers=["*"]
        )
    app.add_middleware(OwnPagesOnly, has_key=bool(key), origins=origins)
    served = ServedModels(translators, remote)
    _add_translating(app, served, key)
    _add_describing(app, served, key)
    live = Live(served, key)

    @app.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        await live(socket)

    return app


def _add_translating(app: FastAPI, served: ServedModels, key: str | None) -> None:
    documents = Documents()
    receiver = Receiver(key)

    def chosen(asked: Choice, detected: Mapping[str, object] | None) -> ServedModel:
        if not asked.model and not (asked.source and asked.target):
            raise HTTPException(
                400, f"Invalid request: missing {'target' if asked.source else 'source'} parameter"
            )
        return served.find(str(detected["language"]) if detected else asked.source, asked.target, asked.model)

    @app.post("/translate", openapi_extra=documented(Translating))
    async def translate(request: Request) -> Response:
        """Gives `translatedText`, with `detectedLanguage` and `alternatives` if asked. For a list, lists.

        `doubts` is there if a person should check a translation, and says why.
        """
        asked = await fields_of(request, Translating)
        check_key(key, request, asked.api_key or "")
        texts = [asked.q] if isinstance(asked.q, str) else asked.q
        if not texts:
            raise HTTPException(400, "Invalid request: missing q parameter")
        if len(texts) > schemas.MOST_TEXTS or sum(map(len, texts)) > schemas.MOST_CHARACTERS:
            raise HTTPException(
                413,
                f"the request exceeds text limit: {schemas.MOST_CHARACTERS:,} characters, "
                f"or {schemas.MOST_TEXTS:,} texts",
            )
        detected = served.detect(" ".join(texts), asked.target) if asked.source.lower() == "auto" else None
        model, search = (
            chosen(asked, detected),
            DecodeOptions(1 + min(asked.alternatives, schemas.MOST_ALTERNATIVES), details=asked.links),
        )
        work = (
            translate_html(model, texts) if asked.format == "html" else translate_plain(model, texts, search)
        )
        found = await web.cancel_on_disconnect(request, work)
        columns: dict[str, list[object]] = {"translatedText": [some[0].text for some in found]}
        if detected:
            columns["detectedLanguage"] = [detected] * len(texts)
        if asked.alternatives:
            columns["alternatives"] = [[one.text for one in some[1:]] for some in found]
        if asked.links:
            columns["links"] = [some[0].links for some in found]
        if any(some[0].doubts for some in found):
            columns["doubts"] = [list(dict.fromkeys(some[0].doubts)) for some in found]
        return web.json_response(
            {name: column[0] if isinstance(asked.q, str) else column for name, column in columns.items()}
        )

    @app.post("/translate_file", openapi_extra=documented(Uploading, "multipart/form-data"))
    async def translate_file(request: Request) -> Response:
        """Gives `translatedFileUrl`, which works once within ten minutes.

        With it come the `counts` of segments, the `flagged` and the `untranslated` lines, and `notes`.
        """
        asked, given_name, data = await receiver.receive(request)
        name = plain_name(given_name)
        is_auto = asked.source.lower() == "auto"
        model = chosen(
            asked, served.detect(data[:5000].decode(errors="ignore"), asked.target) if is_auto else None
        )
        translated, summary = await web.cancel_on_disconnect(
            request, documents.translate(model.translator, name, data)
        )
        token = documents.keep(Result(f"{name.stem}.{model.target}{name.suffix}", translated))
        address = str(request.url_for("download_file", name=token))
        return web.json_response({"translatedFileUrl": address, **status_of(summary)})

    @app.get("/download_file/{name}")
    async def download_file(name: str) -> Response:
        """Gives a translated file, and deletes it."""
        result = documents.hand_over(name)
        headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(result.name, safe='')}"}
        return Response(result.data, 200, headers, "application/octet-stream")

    @app.post("/detect", openapi_extra=documented(Detecting))
    async def detect(request: Request) -> Response:
        """Gives `[{confidence, language}]`."""
        asked = await fields_of(request, Detecting)
        check_key(key, request, asked.api_key or "")
        return web.json_response([served.detect(asked.q)])


def _add_describing(app: FastAPI, served: ServedModels, key: str | None) -> None:
    @app.get("/languages")
    async def languages() -> Response:
        """Gives `[{code, name, targets}]`."""
        return web.json_response(served.languages())

    @app.get("/models")
    async def models(request: Request) -> Response:
        """Gives each model's name and languages. A key goes in `Authorization: Bearer`."""
        check_key(key, request, "")
        return web.json_response(served.described())

    @app.get("/frontend/settings")
    async def settings() -> Response:
        """Gives the limits, and whether a key is needed."""
        first = served.models[0]
        return web.json_response(
            {
                "charLimit": schemas.MOST_CHARACTERS,
                "fileLimit": schemas.MOST_FILE_BYTES,
                "frontendTimeout": _TYPING_PAUSE,
                "apiKeys": bool(key),
                "keyRequired": bool(key),
                "suggestions": False,
                "filesTranslation": True,
                "supportedFilesFormat": upload_suffixes(),
                "language": {"source": named(first.source), "target": named(first.target)},
            }
        )

    @app.get("/health")
    async def health() -> Response:
        """Gives `{"status": "ok"}`."""
        return web.json_response({"status": "ok"})

    def file(name: str) -> Response:
        return web.static_response("dragoman.server", name)

    for path in ("/openapi.json", "/spec"):
        app.get(path, include_in_schema=False)(lambda: web.json_response(app.openapi()))
    app.get("/", include_in_schema=False)(lambda: file("index.html"))
    app.get("/docs", include_in_schema=False)(lambda: file("docs.html"))
    app.get("/static/{name}", include_in_schema=False)(file)
