"""Apertium APy's protocol, which OmegaT and Weblate speak."""

from collections.abc import Awaitable
from typing import Annotated, Literal

from fastapi import FastAPI, Request, Response
from msgspec import Meta
from starlette.exceptions import HTTPException

from dragoman.server.access import check_key
from dragoman.server.models import ServedModels
from dragoman.server.schemas import KeyedRequest, ModelName, openapi_query, query_fields, validate
from dragoman.server.tools.common import answer_or_refuse, translate_segment
from dragoman.util.web.app import cancel_on_disconnect, json_response


class ListRequest(KeyedRequest, kw_only=True):
    """A request in which the key may have APy's name."""

    key: Annotated[str, Meta(description="The same as `api_key`.")] = ""


class TranslateRequest(ListRequest, kw_only=True):
    """One text, and its pair of languages."""

    q: Annotated[str, Meta(description="The text.")] = ""
    langpair: Annotated[str, Meta(max_length=81, description="Two codes, such as `en|hr` or `eng|hrv`.")]
    format: Annotated[Literal["txt", "html", "html-noent"], Meta(description="txt or html.")] = "txt"
    model: ModelName = ""


class Apertium:
    """Answers APy's requests."""

    def __init__(self, served: ServedModels, key: str | None) -> None:
        self._served = served
        self._key = key

    def add_routes(self, app: FastAPI) -> None:
        """Add every route but `POST /translate`, which is shared with LibreTranslate's API."""

        @app.get("/translate", operation_id="apertium", openapi_extra=openapi_query(TranslateRequest))
        async def translate(request: Request) -> Response:
            """Return `responseData.translatedText`, as Apertium APy does. A POST with `langpair` does too."""
            return await self.translate(request, query_fields(request))

        @app.get("/listPairs", openapi_extra=openapi_query(ListRequest))
        async def list_pairs(request: Request) -> Response:
            """Return each `sourceLanguage` and `targetLanguage` in `responseData`, as Apertium APy does."""
            return await _answer(request, self._list_pairs(request))

    async def translate(self, request: Request, fields: dict[str, object]) -> Response:
        """Answer a request for a translation, whose fields have been read."""
        return await _answer(request, self._translate(request, fields))

    async def _translate(self, request: Request, raw_fields: dict[str, object]) -> Response:
        fields = validate(raw_fields, TranslateRequest)
        check_key(self._key, request, fields.api_key or fields.key)
        source, _, target = fields.langpair.partition("|")
        if not source or not target:
            raise HTTPException(400, "langpair needs two codes, such as en|hr")
        model = self._served.find(source, target, fields.model)
        work = translate_segment(model, fields.q, is_html=fields.format != "txt")
        best = await cancel_on_disconnect(request, work)
        return _success({"translatedText": best.text})

    async def _list_pairs(self, request: Request) -> Response:
        fields = validate(query_fields(request), ListRequest)
        check_key(self._key, request, fields.api_key or fields.key)
        # Weblate knows the three-letter codes of only some languages, but finds each by its own code.
        pairs = dict.fromkeys(
            (model.source.replace("-", "_"), model.target.replace("-", "_")) for model in self._served.models
        )
        return _success([{"sourceLanguage": source, "targetLanguage": target} for source, target in pairs])


def _success(data: object) -> Response:
    return json_response({"responseData": data, "responseDetails": None, "responseStatus": 200})


async def _answer(request: Request, answer: Awaitable[Response]) -> Response:
    # OmegaT shows an error's text only under status 200. Under any other, it says that it cannot connect.
    is_omegat = request.headers.get("user-agent", "").startswith("OmegaT")

    def refuse(status: int, message: str) -> Response:
        body = {"responseData": None, "responseDetails": message, "responseStatus": status, "error": message}
        return json_response(body, 200 if is_omegat else status)

    return await answer_or_refuse(answer, refuse)
