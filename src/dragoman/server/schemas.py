"""What requests hold. Clients send it as JSON, as a form, or in the address."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request

MOST_CHARACTERS, MOST_TEXTS, MOST_ALTERNATIVES = 100_000, 1000, 10
MOST_BYTES, MOST_FILE_BYTES = 1_500_000, 20_000_000

Code = Annotated[str, Meta(max_length=40)]


class Keyed(Struct, kw_only=True):
    api_key: Annotated[
        str | None, Meta(description="If the server has one. `Authorization: Bearer` does too.")
    ] = None


class Choice(Keyed, kw_only=True):
    source: Annotated[Code, Meta(description="A language's code, or auto.")] = ""
    target: Annotated[Code, Meta(description="A language's code.")] = ""
    model: Annotated[
        str, Meta(max_length=300, description="A name from /models, where a pair has several.")
    ] = ""


class Translating(Choice, kw_only=True):
    q: Annotated[str | list[str], Meta(description="A text, or a list of them.")]
    format: Annotated[Literal["text", "html"], Meta(description="text or html.")] = "text"
    alternatives: Annotated[
        int, Meta(ge=0, description=f"How many more translations, up to {MOST_ALTERNATIVES}.")
    ] = 0
    links: Annotated[
        bool, Meta(description="Add `links`, each [start, end] in q and in its translation, in code points.")
    ] = False


class Detecting(Keyed, kw_only=True):
    q: Annotated[str, Meta(min_length=1, description="A text.")]


class Uploading(Choice, kw_only=True):
    file: Annotated[Any, Meta(description="A document, in a multipart form.")]


class Opening(Choice, kw_only=True):
    wait: int | Code | None = None


class Words(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(max_length=2000)] = ""
    last: bool = False


Fields = TypeVar("Fields")


def converted(given: object, kind: type[Fields]) -> Fields:
    try:
        return msgspec.convert(given, kind, strict=False)
    except ValueError as error:
        raise HTTPException(400, f"Invalid request: {error}") from None


def decoded(data: bytes | str) -> dict[str, object]:
    """A null or an empty setting is one that is left out."""
    try:
        return _without_blanks(msgspec.json.decode(data, type=dict[str, object]))
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"Invalid JSON: {error}") from None


def _without_blanks(fields: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value not in (None, "")}


async def fields_of(request: Request, kind: type[Fields]) -> Fields:
    """Read the fields of a request that has no file."""
    if request.headers.get("content-type", "").lower().startswith("application/json"):
        given = decoded(await request.body())
        return converted(dict(request.query_params) | given if request.scope["query_string"] else given, kind)
    form = await request.form(max_files=0, max_fields=MOST_TEXTS + 10, max_part_size=MOST_BYTES)
    return form_fields(request, form, kind)


def form_fields(request: Request, form: FormData, kind: type[Fields]) -> Fields:
    """Take the fields of a form together with those in the address."""
    given: dict[str, object] = {}
    for values in (request.query_params, form):
        given |= {
            name: value.replace("\r\n", "\n") if isinstance(value, str) else value
            for name, value in values.items()
        }
        if len(texts := values.getlist("q")) > 1:
            given["q"] = [text.replace("\r\n", "\n") if isinstance(text, str) else text for text in texts]
    return converted(_without_blanks(given), kind)


def documented(kind: type, media: str = "application/json") -> dict[str, object]:
    """For OpenAPI."""
    [schema] = msgspec.json.schema(kind)["$defs"].values()
    return {"requestBody": {"required": True, "content": {media: {"schema": schema}}}}
