"""The TMX file in which a server keeps the corrections that clients send."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import portalocker

from dragoman.corpus.memory_entries import MemoryEntry
from dragoman.corpus.reading import read_memory_entries
from dragoman.errors import DragomanError, FileError
from dragoman.formats.tmx import build_tmx_unit, merge_headers
from dragoman.text.lines import read_text
from dragoman.util.options import option
from dragoman.util.storage import write_bytes

MAX_BYTES = 100_000_000
_START = '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
_BODY_START = "<body>\n"
_END = "</body>\n</tmx>\n"


class CorrectionFile:
    """A memory that grows by one pair at a time. Threads and processes may share one."""

    def __init__(self, path: Path) -> None:
        """Make the file, or check that it is one of this kind. Another program's memory is never changed."""
        self.path = path
        if path.suffix.lower() != ".tmx":
            raise FileError(path, f"is no TMX file; give {option('--learn')} a name such as corrections.tmx")
        if not path.exists():
            write_bytes(path, f"{_START}{merge_headers([], '*all*')}\n{_BODY_START}{_END}".encode())
        self._read()

    def _read(self) -> str:
        text = read_text(self.path, "utf-8")
        if not text.startswith(_START) or not text.endswith(_END) or 'creationtool="Dragoman"' not in text:
            remedy = f"give it as {option('--memory')}, and name a new file for {option('--learn')}"
            raise FileError(self.path, f"was written by another program; {remedy}")
        return text

    def entries(self, source: str, target: str) -> list[MemoryEntry]:
        """Return the corrections for a pair of languages, with the latest last."""
        text = self._read()
        # A text has no "<" of its own, since that is escaped.
        first, second = (f'<tuv xml:lang="{re.escape(language)}">' for language in (source, target))
        has_pair = re.search(rf"{first}<seg>[^<]*</seg></tuv>\s*{second}", text)
        return read_memory_entries(self.path, source, target, None) if has_pair else []

    def add(self, languages: tuple[str, str], pair: Iterable[str]) -> None:
        """Put a pair on the disk, in the place of any earlier one for its source."""
        unit = build_tmx_unit(languages, [[text] for text in pair]).removeprefix("<tu>")
        up_to_translation = unit[: unit.rindex("<seg>")]
        date = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        with portalocker.Lock(self.path.with_name(f".{self.path.name}.lock"), timeout=30):
            text = self._read().removesuffix(_END)
            if (earlier := text.find(up_to_translation)) >= 0:
                text = (
                    text[: text.rindex("<tu", 0, earlier)]
                    + text[text.index("</tu>\n", earlier) + len("</tu>\n") :]
                )
            data = f'{text}<tu changedate="{date}" srclang="{languages[0]}">{unit}\n{_END}'.encode()
            if len(data) > MAX_BYTES:
                raise DragomanError(
                    f"the file of corrections has reached {MAX_BYTES // 10**6} MB; start a new one"
                )
            write_bytes(self.path, data)
            _sync_folder(self.path.resolve().parent)


def _sync_folder(folder: Path) -> None:
    """Put a folder's new names on the disk. Windows has no such call, and needs none."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
