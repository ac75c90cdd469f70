"""The CustomTranslate protocol of XUnity.AutoTranslator, which translates Unity games as they are played."""

import re
from typing import Annotated

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from msgspec import Meta, field

from dragoman.server.access import check_key
from dragoman.server.models import ServedModels
from dragoman.server.schemas import Code, KeyedRequest, ModelName, openapi_query, query_fields, validate
from dragoman.server.tools.common import answer_or_refuse, translate_segment
from dragoman.util.web.app import cancel_on_disconnect

# XUnity writes ZMCZ, ZMDZ and so on for numbers and for the player's own substitutions.
_STAND_IN = re.compile(r"ZM[C-Z]Z")
_PROTECTED_STAND_IN = re.compile(rf"\{{({_STAND_IN.pattern})\}}")


class TranslateRequest(KeyedRequest, kw_only=True):
    """One of a game's texts, and its languages."""

    source: Annotated[Code, Meta(description="A language's code, or auto.")] = field(name="from")
    target: Annotated[Code, Meta(description="A language's code.")] = field(name="to")
    text: Annotated[str, Meta(description="The text.")] = ""
    model: ModelName = ""


def add_xunity_route(app: FastAPI, served: ServedModels, key: str | None) -> None:
    """Add the route `/xunity`."""

    async def translate(request: Request) -> Response:
        fields = validate(query_fields(request), TranslateRequest)
        check_key(key, request, fields.api_key or "")
        source = fields.source
        if source.lower() == "auto":
            source = str(served.detect(fields.text, fields.target)["language"])
        model = served.find(source, fields.target, fields.model)
        # In braces, a stand-in is a variable, which no model changes.
        text = _STAND_IN.sub(r"{\g<0>}", fields.text)
        best = await cancel_on_disconnect(request, translate_segment(model, text))
        return PlainTextResponse(_PROTECTED_STAND_IN.sub(r"\1", best.text))

    @app.get("/xunity", openapi_extra=openapi_query(TranslateRequest))
    async def xunity(request: Request) -> Response:
        """Return the translation as plain text, for XUnity.AutoTranslator's CustomTranslate."""
        return await answer_or_refuse(
            translate(request), lambda status, message: PlainTextResponse(message, status)
        )
