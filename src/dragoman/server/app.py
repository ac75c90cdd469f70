"""The routes of the translation server. Their docstrings are what `/docs` shows."""

import asyncio
import logging
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from urllib.parse import quote

from fastapi import FastAPI, Request, Response, WebSocket
from portalocker import LockException
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from dragoman.engines.base import DecodeOptions
from dragoman.errors import FileError
from dragoman.formats.registry import upload_suffixes
from dragoman.hypothesis import Hypothesis
from dragoman.server import schemas
from dragoman.server.access import KeyInPathMiddleware, OriginMiddleware, check_key
from dragoman.server.batching import MAX_WAITING_JOBS, Answer, too_busy
from dragoman.server.corrections import CorrectionFile
from dragoman.server.models import ServedModel, ServedModels, describe_language
from dragoman.server.schemas import (
    DetectRequest,
    FileRequest,
    ModelRequest,
    SuggestRequest,
    TranslateRequest,
    openapi_body,
    read_fields,
    read_raw_fields,
    validate,
)
from dragoman.server.texts import check_text_limits, translate_html, translate_plain
from dragoman.server.tools.apertium import Apertium
from dragoman.server.tools.opus_cat import PREFIXES, OpusCat
from dragoman.server.tools.xunity import add_xunity_route
from dragoman.server.uploads import Download, FileQueue, UploadReceiver, describe_summary, upload_name
from dragoman.server.websocket import StreamHandler
from dragoman.translate.translator import Translator, check_pair
from dragoman.util.web.app import cancel_on_disconnect, create_app, json_response, static_response

log = logging.getLogger("dragoman")

_DESCRIPTION = f"""LibreTranslate's API. A field may come in JSON, in a form, or in the address. \
An error is {{"error": text}}, with status 400; 403 for a wrong key; 413 over {schemas.MAX_CHARACTERS:,} \
characters, {schemas.MAX_TEXTS:,} texts or {schemas.MAX_FILE_BYTES // 10**6} MB of a file; and 429 while too \
much is waiting.

It also answers the protocols of Apertium APy, OPUS-CAT and XUnity.AutoTranslator, each with errors in its \
own form. A tool that has no field for the key puts /key/KEY before the path.

The WebSocket /stream translates simultaneously. Send {{"source", "target", "model", "wait", "api_key"}}, of \
which each is optional, and get {{"model"}}. Then send {{"text": whole words, "last": whether the sentence \
ends}} again and again; each gets {{"written": words, "finished"}}."""
_TYPING_PAUSE_MILLISECONDS = 300
_TOOL_PATHS = ("/translate", "/listPairs", "/xunity", *PREFIXES)


def create_translation_app(
    translators: Mapping[str, Translator],
    key: str | None = None,
    origins: Collection[str] = (),
    remote: Collection[str] = (),
    corrections: CorrectionFile | None = None,
) -> FastAPI:
    """Create the server's application. `remote` names the models that send text elsewhere."""
    app = create_app("Dragoman", _max_body_bytes)
    app.description = _DESCRIPTION
    app.version = version("dragoman")
    if origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=list(origins), allow_methods=["*"], allow_headers=["*"]
        )
    app.add_middleware(OriginMiddleware, has_key=bool(key), origins=origins, tool_paths=_TOOL_PATHS)
    app.add_middleware(KeyInPathMiddleware, tool_paths=_TOOL_PATHS)
    served = ServedModels(translators, remote)
    apertium = Apertium(served, key)
    opus_cat = OpusCat(served, key)
    _add_translation_routes(app, served, key, apertium)
    _add_suggestion_route(app, served, key, corrections, opus_cat.preorders.clear)
    _add_information_routes(app, served, key, takes_suggestions=corrections is not None)
    apertium.add_routes(app)
    opus_cat.add_routes(app)
    add_xunity_route(app, served, key)
    handle_stream = StreamHandler(served, key)

    @app.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        await handle_stream(socket)

    return app


def _max_body_bytes(path: str) -> int:
    return schemas.MAX_FILE_BYTES if path == "/translate_file" else schemas.MAX_BODY_BYTES


def _add_translation_routes(app: FastAPI, served: ServedModels, key: str | None, apertium: Apertium) -> None:
    files = FileQueue()
    receiver = UploadReceiver(key)

    @app.post("/translate", openapi_extra=openapi_body(TranslateRequest))
    async def translate(request: Request) -> Response:
        """Return `translatedText`, with `detectedLanguage` and `alternatives` if they were asked for.

        `doubts` is there if a person should check a translation, and says why. If `q` is a list, so is each.
        """
        raw_fields = await read_raw_fields(request)
        if "langpair" in raw_fields:
            return await apertium.translate(request, raw_fields)
        fields = validate(raw_fields, TranslateRequest)
        check_key(key, request, fields.api_key or "")
        if _is_weblate_check(fields) and not served.matching(fields.source, fields.target):
            # Weblate only needs an answer. An empty one cannot pass for a translation.
            return json_response({"translatedText": [""], "doubts": [["no model translates en to de"]]})
        texts = _texts_within_limits(fields)
        detected = served.detect(" ".join(texts), fields.target) if fields.source.lower() == "auto" else None
        model = _choose_model(served, fields, detected)
        if fields.format == "html":
            work = translate_html(model, texts)
        else:
            n_best = 1 + min(fields.alternatives, schemas.MAX_ALTERNATIVES)
            work = translate_plain(
                model, texts, DecodeOptions(n_best, details=fields.links or fields.details)
            )
        answer = await cancel_on_disconnect(request, work)
        return json_response(_describe_answer(answer, fields, detected))

    @app.post("/translate_file", openapi_extra=openapi_body(FileRequest, "multipart/form-data"))
    async def translate_file(request: Request) -> Response:
        """Return `translatedFileUrl`, which works once within ten minutes.

        With it come the `counts` of segments, the `flagged` and the `untranslated` lines, and `notes`.
        """
        fields, client_name, data = await receiver.receive(request)
        name = upload_name(client_name)
        detected = None
        if fields.source.lower() == "auto":
            detected = served.detect(data[:5000].decode(errors="ignore"), fields.target)
        model = _choose_model(served, fields, detected)
        translated, summary = await cancel_on_disconnect(
            request, files.translate(model.translator, name, data)
        )
        token = files.add_download(Download(f"{name.stem}.{model.target}{name.suffix}", translated))
        address = str(request.url_for("download_file", name=token))
        return json_response({"translatedFileUrl": address, **describe_summary(summary)})

    @app.get("/download_file/{name}")
    async def download_file(name: str) -> Response:
        """Return a translated file, and delete it."""
        download = files.pop_download(name)
        headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(download.name, safe='')}"}
        return Response(download.data, 200, headers, "application/octet-stream")

    @app.post("/detect", openapi_extra=openapi_body(DetectRequest))
    async def detect(request: Request) -> Response:
        """Return `[{confidence, language}]`."""
        fields = await read_fields(request, DetectRequest)
        check_key(key, request, fields.api_key or "")
        return json_response([served.detect(fields.q)])


def _add_suggestion_route(
    app: FastAPI,
    served: ServedModels,
    key: str | None,
    corrections: CorrectionFile | None,
    after_learning: Callable[[], None],
) -> None:
    # One thread keeps the order in the file the same as the order in which the models learn.
    thread = ThreadPoolExecutor(1)
    places = asyncio.Semaphore(MAX_WAITING_JOBS)

    def learn(chosen: ServedModel, pair: tuple[str, str]) -> None:
        assert corrections
        languages = chosen.source, chosen.target
        try:
            corrections.add(languages, pair)
        except (FileError, OSError, LockException) as error:
            log.error(f"A correction was not kept: {error}")
            raise HTTPException(500, "the correction could not be kept; see the server's log") from None
        for model in served.models:
            if (model.source, model.target) == languages:
                model.translator.learn(*pair)

    @app.post("/suggest", openapi_extra=openapi_body(SuggestRequest))
    async def suggest(request: Request) -> Response:
        """Learn a translation, and return `{"success": true}` once it is on the disk.

        The status is 403 unless the server was started with `--learn`.
        """
        fields = await read_fields(request, SuggestRequest)
        check_key(key, request, fields.api_key or "")
        if corrections is None:
            raise HTTPException(403, "this server takes no suggestions; start it with --learn FILE.tmx")
        detected = served.detect(fields.q, fields.target) if fields.source.lower() == "auto" else None
        model = _choose_model(served, fields, detected)
        pair = check_pair(fields.q, fields.s)
        if places.locked():
            raise too_busy()
        async with places:
            await asyncio.get_running_loop().run_in_executor(thread, learn, model, pair)
        after_learning()
        return json_response({"success": True})


def _is_weblate_check(fields: TranslateRequest) -> bool:
    """Recognise the request with which Weblate tries a new service, whatever languages that has."""
    return (fields.q, fields.source, fields.target, fields.model) == (["test"], "en", "de", "")


def _texts_within_limits(fields: TranslateRequest) -> list[str]:
    texts = [fields.q] if isinstance(fields.q, str) else fields.q
    if not texts:
        raise HTTPException(400, "Invalid request: missing q parameter")
    check_text_limits(texts)
    return texts


def _choose_model(
    served: ServedModels, fields: ModelRequest, detected: Mapping[str, object] | None
) -> ServedModel:
    if not fields.model and not (fields.source and fields.target):
        missing = "target" if fields.source else "source"
        raise HTTPException(400, f"Invalid request: missing {missing} parameter")
    source = str(detected["language"]) if detected else fields.source
    return served.find(source, fields.target, fields.model)


def _describe_answer(
    answer: Answer, fields: TranslateRequest, detected: Mapping[str, object] | None
) -> Mapping[str, object]:
    """Return the body of a reply. Each of its values is a list by text, unless `q` was one string."""
    best = [hypotheses[0] for hypotheses in answer]
    columns: dict[str, list[object]] = {"translatedText": [hypothesis.text for hypothesis in best]}
    if detected:
        columns["detectedLanguage"] = [detected] * len(answer)
    if fields.alternatives:
        columns["alternatives"] = [[other.text for other in hypotheses[1:]] for hypotheses in answer]
    if fields.links:
        columns["links"] = [hypothesis.links for hypothesis in best]
    if fields.details:
        columns["details"] = [list(map(_describe_details, hypotheses)) for hypotheses in answer]
    if any(hypothesis.doubts for hypothesis in best):
        columns["doubts"] = [list(dict.fromkeys(hypothesis.doubts)) for hypothesis in best]
    if isinstance(fields.q, str):
        return {name: column[0] for name, column in columns.items()}
    return columns


def _describe_details(hypothesis: Hypothesis) -> dict[str, object]:
    flags = [flag._asdict() for flag in hypothesis.flags]
    return {"text": hypothesis.text, "links": hypothesis.links, "flags": flags}


def _add_information_routes(
    app: FastAPI, served: ServedModels, key: str | None, takes_suggestions: bool
) -> None:
    @app.get("/languages")
    async def languages() -> Response:
        """Return `[{code, name, targets}]`."""
        return json_response(served.describe_languages())

    @app.get("/models")
    async def models(request: Request) -> Response:
        """Return each model's name and languages. A key goes in `Authorization: Bearer`."""
        check_key(key, request, "")
        return json_response(served.describe_models())

    @app.get("/frontend/settings")
    async def settings() -> Response:
        """Return the limits, and whether a key is needed."""
        first = served.models[0]
        return json_response(
            {
                "charLimit": schemas.MAX_CHARACTERS,
                "fileLimit": schemas.MAX_FILE_BYTES,
                "frontendTimeout": _TYPING_PAUSE_MILLISECONDS,
                "apiKeys": bool(key),
                "keyRequired": bool(key),
                "suggestions": takes_suggestions,
                "filesTranslation": True,
                "supportedFilesFormat": upload_suffixes(),
                "language": {
                    "source": describe_language(first.source),
                    "target": describe_language(first.target),
                },
            }
        )

    @app.get("/health")
    async def health() -> Response:
        """Return `{"status": "ok"}`."""
        return json_response({"status": "ok"})

    def file(name: str) -> Response:
        return static_response("dragoman.server", name)

    for path in ("/openapi.json", "/spec"):
        app.get(path, include_in_schema=False)(lambda: json_response(app.openapi()))
    app.get("/", include_in_schema=False)(lambda: file("index.html"))
    app.get("/docs", include_in_schema=False)(lambda: file("docs.html"))
    app.get("/static/{name}", include_in_schema=False)(file)
