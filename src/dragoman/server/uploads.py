"""Receiving uploads. They stay in memory, and their key is checked as soon as it comes."""

import asyncio
import secrets
import tempfile
import threading
from collections.abc import AsyncGenerator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from dragoman.engines.base import DecodeOptions
from dragoman.errors import DragomanError
from dragoman.formats.detection import detect_format
from dragoman.formats.registry import upload_suffixes
from dragoman.formats.source import SourceFile
from dragoman.project.documents import DocumentOptions
from dragoman.project.file_translator import FileTranslator
from dragoman.project.fill import OR_FORCE
from dragoman.project.summary import Summary
from dragoman.server.access import bearer_key, check_key
from dragoman.server.batching import too_busy
from dragoman.server.schemas import MOST_FILE_BYTES, Uploading, form_fields
from dragoman.text.lines import normalise
from dragoman.translate.translator import Translator
from dragoman.util import progress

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


# Uploads. They are on the disk only while they are translated, and results wait in memory.


KEPT_SECONDS = 600
_LONGEST_NAME = 255  # characters, as on Windows and macOS
_MOST_WAITING, _MOST_KEPT_BYTES, _MOST_KEPT = 64, 200_000_000, 1000


class Result(NamedTuple):
    name: str
    data: bytes


class Documents:
    def __init__(self) -> None:
        self._threads, self._waiting, self._waiting_bytes = ThreadPoolExecutor(2), 0, 0
        self._kept: dict[str, Result] = {}

    async def translate(self, translator: Translator, name: Path, data: bytes) -> tuple[bytes, Summary]:
        """Translate a file. If this is cancelled, the work stops when it next tells of its progress."""
        held = self._waiting_bytes + len(data) + sum(len(one.data) for one in self._kept.values())
        if self._waiting >= _MOST_WAITING or held > _MOST_KEPT_BYTES or len(self._kept) >= _MOST_KEPT:
            raise too_busy()
        self._waiting, self._waiting_bytes = self._waiting + 1, self._waiting_bytes + len(data)
        is_unwanted = threading.Event()
        context = Context()
        context.run(progress.display.set, _stopping_once(is_unwanted))
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._threads, context.run, _translated, translator, name, data
            )
        finally:
            is_unwanted.set()
            self._waiting, self._waiting_bytes = self._waiting - 1, self._waiting_bytes - len(data)

    def keep(self, result: Result) -> str:
        self._kept[token := secrets.token_hex(16)] = result
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self._kept.pop, token, None)
        return token

    def hand_over(self, token: str) -> Result:
        if token not in self._kept:
            raise HTTPException(404, "there is no such file, or it has been fetched; upload it again")
        return self._kept.pop(token)


def plain_name(given: str) -> Path:
    """Give an upload's name without any folder, and refuse a kind of file that is not served."""
    name = Path(normalise(PureWindowsPath(given).name)[-_LONGEST_NAME:])
    suffixes = upload_suffixes()
    if name.suffix.lower() not in suffixes:
        raise DragomanError(f"Invalid request: file format not supported; send one of {' '.join(suffixes)}")
    return name


def status_of(summary: Summary) -> dict[str, object]:
    """Give what a client should know of its file's translation, without the paths on this machine."""
    counts = {
        "translated": summary.translated,
        "from_memory": summary.from_memory,
        "kept": summary.kept,
        "flagged": len(summary.flagged),
    }
    status: dict[str, object] = {"counts": counts, "notes": summary.notes}
    for name, flags in (("flagged", summary.flagged), ("untranslated", summary.untranslated)):
        status[name] = [{"line": flag.line, "reason": flag.reason} for flag in flags]
    return status


def _stopping_once(is_unwanted: threading.Event) -> progress.Display:
    def advance(amount: float) -> None:
        if is_unwanted.is_set():
            raise CancelledError

    @contextmanager
    def display(name: str, total: float | None) -> Iterator[progress.Advance]:
        advance(0)
        yield advance

    return display


def _translated(translator: Translator, name: Path, data: bytes) -> tuple[bytes, Summary]:
    with tempfile.TemporaryDirectory(prefix="dragoman-") as scratch:
        # The client's name may be too long for this disk, or one that it forbids.
        path = Path(scratch, f"upload{name.suffix}")
        out = Path(scratch, "out", path.name)

        def with_own_name(message: str) -> str:
            return message.replace(str(path), str(name)).replace(str(out), str(name))

        summary = Summary()
        try:
            files = FileTranslator(translator, DecodeOptions(), DocumentOptions())
            files.translate_document(
                SourceFile(path, data), detect_format(path, path.suffix[1:]), out, summary
            )
        except DragomanError as error:
            raise DragomanError(with_own_name(str(error)).removesuffix(OR_FORCE)) from None
        summary.notes = list(map(with_own_name, summary.notes))
        return out.read_bytes(), summary
