"""Receiving uploads. They stay in memory, and their key is checked as soon as it comes."""

from collections.abc import AsyncGenerator
from typing import NamedTuple

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from dragoman.server.access import bearer_key, check_key
from dragoman.server.batching import too_busy
from dragoman.server.fields import MOST_FILE_BYTES, Uploading, form_fields

_MOST_ARRIVING_BYTES = 200_000_000
# Some clients send the key after the file. All uploads whose key has yet to come share this much.
MOST_BYTES_BEFORE_KEYS = 2 * MOST_FILE_BYTES
_MOST_FIELDS, _LONGEST_FIELD = 20, 10_000
_NO_FILE = "Invalid request: missing file parameter"


class Upload(NamedTuple):
    fields: Uploading
    name: str
    data: bytes


class Receiver:
    def __init__(self, key: str | None) -> None:
        self._key = key
        self._arriving: dict[int, int] = {}  # the bytes of each request, by its identity
        self._without_key: set[int] = set()

    async def receive(self, request: Request) -> Upload:
        """Read a multipart form with one file."""
        offered = request.query_params.get("api_key") or bearer_key(request)
        if offered:
            check_key(self._key, request, offered)
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise HTTPException(400, _NO_FILE)

        async def chunks() -> AsyncGenerator[bytes, None]:
            async for chunk in request.stream():
                yield chunk
                self._take_stock(request, len(chunk), dict(parser.items).get("api_key"))

        parser = MultiPartParser(
            request.headers, chunks(), max_files=1, max_fields=_MOST_FIELDS, max_part_size=_LONGEST_FIELD
        )
        parser.spool_max_size = MOST_FILE_BYTES  # Above this size it would write to the disk.
        self._arriving[id(request)] = 0
        if self._key and not offered:
            self._without_key.add(id(request))
        try:
            form = await parser.parse()
        except MultiPartException as error:
            raise HTTPException(400, f"Invalid request: {error.message}") from None
        finally:
            del self._arriving[id(request)]
            self._without_key.discard(id(request))
        try:
            fields = form_fields(request, form, Uploading)
            check_key(self._key, request, fields.api_key or "")
            if not isinstance(fields.file, UploadFile):
                raise HTTPException(400, _NO_FILE)
            return Upload(fields, fields.file.filename or "", await fields.file.read())
        finally:
            await form.close()

    def _take_stock(self, request: Request, size: int, key_field: object) -> None:
        self._arriving[id(request)] += size
        if key_field and isinstance(key_field, str):
            check_key(self._key, request, key_field)
            self._without_key.discard(id(request))
        if id(request) in self._without_key:
            if sum(self._arriving[other] for other in self._without_key) > MOST_BYTES_BEFORE_KEYS:
                raise HTTPException(
                    403, "Invalid API key; send it before the file, or in `Authorization: Bearer`"
                )
        elif sum(self._arriving.values()) > _MOST_ARRIVING_BYTES:
            raise too_busy()
