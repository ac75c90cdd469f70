"""The fields of each request, which clients send as JSON, as a form, or in the query string."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request

from dragoman.util.web.bodies import decode_body

MAX_CHARACTERS = 100_000
MAX_TEXTS = 1000
MAX_ALTERNATIVES = 10
MAX_BODY_BYTES = 1_500_000
MAX_FILE_BYTES = 20_000_000

Code = Annotated[str, Meta(max_length=40)]
ModelName = Annotated[str, Meta(max_length=300, description="A name from /models, where a pair has several.")]


class KeyedRequest(Struct, kw_only=True):
    """A request that may carry the API key."""

    api_key: Annotated[
        str | None, Meta(description="If the server has one. `Authorization: Bearer` does too.")
    ] = None


class ModelRequest(KeyedRequest, kw_only=True):
    """A request that chooses a model, by its languages or by its name."""

    source: Annotated[Code, Meta(description="A language's code, or auto.")] = ""
    target: Annotated[Code, Meta(description="A language's code.")] = ""
    model: ModelName = ""


class TranslateRequest(ModelRequest, kw_only=True):
    """The texts to translate, and what to add to their translations."""

    q: Annotated[str | list[str], Meta(description="A text, or a list of them.")]
    format: Annotated[Literal["text", "html"], Meta(description="text or html.")] = "text"
    alternatives: Annotated[
        int, Meta(ge=0, description=f"How many more translations, up to {MAX_ALTERNATIVES}.")
    ] = 0
    links: Annotated[
        bool, Meta(description="Add `links`, each [start, end] in q and in its translation, in code points.")
    ] = False
    details: Annotated[
        bool, Meta(description="Add `details`: the `text`, `links` and `flags` of each translation.")
    ] = False


class SuggestRequest(ModelRequest, kw_only=True):
    """A person's translation of a text."""

    q: Annotated[str, Meta(description="The text.")]
    s: Annotated[str, Meta(description="Its translation.")]


class DetectRequest(KeyedRequest, kw_only=True):
    """The text whose language is wanted."""

    q: Annotated[str, Meta(min_length=1, description="A text.")]


class FileRequest(ModelRequest, kw_only=True):
    """The document to translate."""

    file: Annotated[Any, Meta(description="A document, in a multipart form.")]


class StreamOpening(ModelRequest, kw_only=True):
    """The first message on a WebSocket."""

    wait: int | Code | None = None


class StreamMessage(Struct, forbid_unknown_fields=True):
    """The next words on a WebSocket, and whether they end their sentence."""

    text: Annotated[str, Meta(max_length=2000)] = ""
    last: bool = False


Fields = TypeVar("Fields")


def validate(fields: object, kind: type[Fields]) -> Fields:
    """Convert a request's fields to the type `kind`, or refuse them with status 400."""
    try:
        return msgspec.convert(fields, kind, strict=False)
    except ValueError as error:
        raise HTTPException(400, f"Invalid request: {error}") from None


def decode_json(data: bytes | str) -> dict[str, object]:
    """Decode a JSON object. A null or an empty string counts as a field that is left out."""
    return _without_blanks(decode_body(data, dict[str, object]))


def _without_blanks(fields: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value not in (None, "")}


async def read_fields(request: Request, kind: type[Fields]) -> Fields:
    """Read and validate the fields of a request that has no file."""
    return validate(await read_raw_fields(request), kind)


async def read_raw_fields(request: Request) -> dict[str, object]:
    """Read the fields of a request that has no file, without validating them."""
    if request.headers.get("content-type", "").lower().startswith("application/json"):
        fields = decode_json(await request.body())
        if request.scope["query_string"]:
            fields = dict(request.query_params) | fields
        return fields
    form = await request.form(max_files=0, max_fields=MAX_TEXTS + 10, max_part_size=MAX_BODY_BYTES)
    return _merge_fields(request, form)


def query_fields(request: Request) -> dict[str, object]:
    """Take the fields of the query string alone, without validating them."""
    return _merge_fields(request, FormData())


def form_fields(request: Request, form: FormData, kind: type[Fields]) -> Fields:
    """Take the fields of a form together with those in the query string."""
    return validate(_merge_fields(request, form), kind)


def _merge_fields(request: Request, form: FormData) -> dict[str, object]:
    fields: dict[str, object] = {}
    for values in (request.query_params, form):
        for name, value in values.items():
            fields[name] = _with_line_feeds(value)
        texts = values.getlist("q")
        if len(texts) > 1:
            fields["q"] = list(map(_with_line_feeds, texts))
    return _without_blanks(fields)


def _with_line_feeds(value: object) -> object:
    """Undo the CRLF line ends that a browser gives to a form's text."""
    return value.replace("\r\n", "\n") if isinstance(value, str) else value


def openapi_body(kind: type, media_type: str = "application/json") -> dict[str, object]:
    """Describe a request's body for the OpenAPI document."""
    [schema] = msgspec.json.schema(kind)["$defs"].values()
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def openapi_query(kind: type) -> dict[str, object]:
    """Describe the fields of a request's query string for the OpenAPI document."""
    [schema] = msgspec.json.schema(kind)["$defs"].values()
    parameters = [
        {"name": name, "in": "query", "required": name in schema["required"], "schema": field}
        for name, field in schema["properties"].items()
    ]
    return {"parameters": parameters}
