"""Uploads. They are on the disk only while they are translated, and results wait in memory."""

import asyncio
import secrets
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from starlette.exceptions import HTTPException

from dragoman.engines.base import DecodeOptions
from dragoman.errors import DragomanError
from dragoman.formats.detection import format_of
from dragoman.formats.registry import upload_suffixes
from dragoman.formats.source import Source
from dragoman.project.drafting import OR_FORCE
from dragoman.project.opening import Options
from dragoman.project.summary import Summary
from dragoman.project.translating import FileTranslator
from dragoman.server.batching import too_busy
from dragoman.text.lines import normalise
from dragoman.translate.translator import Translator
from dragoman.util import progress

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
            files = FileTranslator(translator, DecodeOptions(), Options())
            files.translate_data(Source(path, data), format_of(path, path.suffix[1:]), out, summary)
        except DragomanError as error:
            raise DragomanError(with_own_name(str(error)).removesuffix(OR_FORCE)) from None
        summary.notes = list(map(with_own_name, summary.notes))
        return out.read_bytes(), summary
