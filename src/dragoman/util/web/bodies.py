"""Reading a request's JSON body in a route that runs on a thread."""

from typing import Annotated, TypeVar

import msgspec
from fastapi import Depends, Request
from starlette.exceptions import HTTPException

Record = TypeVar("Record")


async def _read_body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_read_body)]


def decode_body(body: bytes | str, kind: type[Record]) -> Record:
    """Read a request's JSON as a record of type `kind`, or answer 400."""
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"Invalid JSON: {error}") from None
