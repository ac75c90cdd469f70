"""The protocol of OPUS-CAT's engine, which its plug-ins for Trados, memoQ and OmegaT speak."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from fastapi import FastAPI, Request, Response
from msgspec import Meta
from starlette.exceptions import HTTPException

from dragoman.errors import DragomanError
from dragoman.hypothesis import Hypothesis
from dragoman.server.access import check_key
from dragoman.server.models import ServedModel, ServedModels
from dragoman.server.schemas import (
    Code,
    KeyedRequest,
    ModelName,
    openapi_query,
    query_fields,
    validate,
)
from dragoman.server.texts import check_text_limits
from dragoman.server.tools.common import answer_or_refuse, translate_segment
from dragoman.server.tools.opus_cat_alignment import align, markers_to_tags
from dragoman.server.tools.preorders import Preorders
from dragoman.text.languages import base_language
from dragoman.util.web.app import cancel_on_disconnect, json_response
from dragoman.util.web.bodies import decode_body

# The plug-in for OmegaT uses the second spelling.
PREFIXES = ("/MtRestService/", "/MTRestService/")
_NO_TOKEN = "0"  # Every plug-in sends this, and has no field for another.


class TokenRequest(KeyedRequest, kw_only=True, rename="camel"):
    """A request in which the key may have OPUS-CAT's name."""

    token_code: Annotated[str, Meta(description="The same as `api_key`, unless it is 0.")] = _NO_TOKEN


class PairRequest(TokenRequest, kw_only=True):
    """A request about one pair of languages."""

    src_lang_code: Annotated[Code, Meta(description="A language's code, of two or three letters.")]
    trg_lang_code: Annotated[Code, Meta(description="A language's code, of two or three letters.")]
    model_tag: ModelName = ""


class TranslateRequest(PairRequest, kw_only=True):
    """One segment."""

    input: Annotated[str, Meta(description="The text.")] = ""


Fields = TypeVar("Fields", bound=TokenRequest)


class OpusCat:
    """Answers OPUS-CAT's requests. The docstrings of the actions are what `/docs` shows."""

    def __init__(self, served: ServedModels, key: str | None) -> None:
        self._served = served
        self._key = key
        self.preorders = Preorders(_translate_with_links)

    def add_routes(self, app: FastAPI) -> None:
        """Add each action under both of its addresses."""
        self._add(app, "GET", "TranslateJson", TranslateRequest, self._translate)
        self._add(app, "GET", "ListSupportedLanguagePairs", TokenRequest, self._list_pairs)
        self._add(app, "GET", "GetLanguagePairModelTags", PairRequest, self._list_tags)
        self._add(app, "GET", "CheckModelStatus", PairRequest, self._check_status)
        self._add(app, "POST", "PreOrderBatch", PairRequest, self._preorder)
        self._add(app, "POST", "Customize", TokenRequest, self._customize)

    def _add(
        self,
        app: FastAPI,
        method: str,
        name: str,
        kind: type[Fields],
        action: Callable[[Request, Fields], Awaitable[object]],
    ) -> None:
        async def answer(request: Request) -> Response:
            fields = validate(query_fields(request), kind)
            token = "" if fields.token_code == _NO_TOKEN else fields.token_code
            check_key(self._key, request, fields.api_key or token)
            return _json_in_utf8(200, await action(request, fields))

        async def route(request: Request) -> Response:
            # memoQ's plug-in ignores the status, and takes any object for a translation. A string stops it.
            return await answer_or_refuse(answer(request), _json_in_utf8)

        for prefix in PREFIXES:
            app.add_api_route(
                prefix + name,
                route,
                methods=[method],
                name=name,
                description=action.__doc__,
                openapi_extra=openapi_query(kind),
                include_in_schema=prefix == PREFIXES[0],
            )

    def _find(self, fields: PairRequest) -> ServedModel:
        # memoQ's plug-in sends a pair of quotation marks for no tag.
        return self._served.find(fields.src_lang_code, fields.trg_lang_code, fields.model_tag.strip('"'))

    async def _translate(self, request: Request, fields: TranslateRequest) -> object:
        """Return `translation`, with the alignment from which OPUS-CAT's plug-ins restore tags."""
        source = markers_to_tags(fields.input)
        best = await cancel_on_disconnect(request, self.preorders.translate(self._find(fields), source))
        return align(source, best).describe()

    async def _list_pairs(self, request: Request, fields: TokenRequest) -> object:
        """Return the pairs of languages without their regions, such as `["en-hr"]`."""
        models = self._served.models
        pairs = (f"{base_language(model.source)}-{base_language(model.target)}" for model in models)
        return list(dict.fromkeys(pairs))

    async def _list_tags(self, request: Request, fields: PairRequest) -> object:
        """Return the names of a pair's models. Each can be a `modelTag`."""
        return [model.name for model in self._served.matching(fields.src_lang_code, fields.trg_lang_code)]

    async def _check_status(self, request: Request, fields: PairRequest) -> object:
        """Return a sentence that says which model will translate, or that none will."""
        try:
            model = self._find(fields)
        except DragomanError as error:
            # Trados asks about every pair of a project, and its dialog does not survive an error.
            return f"Dragoman cannot translate this: {error}."
        return f"Dragoman translates {model.source} to {model.target} with {model.name}."

    async def _preorder(self, request: Request, fields: PairRequest) -> object:
        """Start on the JSON list of texts in the body, so that each is ready when it is asked for."""
        texts = decode_body(await request.body(), list[str])
        check_text_limits(texts)
        self.preorders.order(self._find(fields), map(markers_to_tags, texts))
        return "The texts are being translated."

    async def _customize(self, request: Request, fields: TokenRequest) -> object:
        """Answer with status 501, since this server does not fine-tune."""
        raise HTTPException(501, "this server does not fine-tune; give the memory to `dragoman train`")


def _json_in_utf8(status: int, content: object) -> Response:
    # Unless it is told otherwise, OmegaT's plug-in reads an answer as Latin-1.
    return json_response(content, status, {"content-type": "application/json; charset=utf-8"})


async def _translate_with_links(model: ServedModel, text: str) -> Hypothesis:
    return await translate_segment(model, text, with_links=True)
