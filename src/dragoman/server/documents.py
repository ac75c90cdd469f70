"""Uploads. They are on the disk only while they are translated, and results wait in memory."""

import asyncio
import secrets
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from starlette.exceptions import HTTPException

from dragoman.documents.formats import FORMATS, known_format
from dragoman.documents.source import Source
from dragoman.engine import Search
from dragoman.errors import DragomanError
from dragoman.server.batching import too_busy
from dragoman.translation.files.opening import Options
from dragoman.translation.files.summary import Summary
from dragoman.translation.files.translating import FileTranslator
from dragoman.translation.translator import Translator

SUFFIXES = [
    suffix
    for kind in ("text", "srt", "vtt", "ass", "po", "xliff", "html", "docx")
    for suffix in FORMATS[kind][1].split()
]
KEPT_SECONDS = 600
_MOST_WAITING, _MOST_KEPT_BYTES, _MOST_KEPT = 64, 200_000_000, 1000


class Result(NamedTuple):
    name: str
    data: bytes


class Documents:
    def __init__(self) -> None:
        self._threads, self._waiting, self._waiting_bytes = ThreadPoolExecutor(2), 0, 0
        self._kept: dict[str, Result] = {}

    async def translate(self, translator: Translator, name: str, data: bytes) -> tuple[bytes, Summary]:
        held = self._waiting_bytes + len(data) + sum(len(one.data) for one in self._kept.values())
        if self._waiting >= _MOST_WAITING or held > _MOST_KEPT_BYTES or len(self._kept) >= _MOST_KEPT:
            raise too_busy()
        self._waiting, self._waiting_bytes = self._waiting + 1, self._waiting_bytes + len(data)
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._threads, _translated, translator, name, data
            )
        finally:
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
    """Without any folder."""
    name = Path("".join(filter(str.isprintable, PureWindowsPath(given).name))[-100:])
    if name.suffix.lower() not in SUFFIXES:
        raise DragomanError(f"Invalid request: file format not supported; send one of {' '.join(SUFFIXES)}")
    return name


def _translated(translator: Translator, name: str, data: bytes) -> tuple[bytes, Summary]:
    with tempfile.TemporaryDirectory(prefix="dragoman-") as scratch:
        path, out, summary = Path(scratch, name), Path(scratch, "out", name), Summary()
        try:
            files = FileTranslator(translator, Search(), Options())
            files.translate_data(Source(path, data), known_format(path) or "text", out, summary)
        except DragomanError as error:
            raise DragomanError(str(error).replace(str(path), name).replace(str(out), name)) from None
        return out.read_bytes(), summary
