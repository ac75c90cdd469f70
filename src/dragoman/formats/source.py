"""Reading a document's file, and splicing translations into it so that the rest stays byte for byte."""

import codecs
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

from dragoman.errors import FileError
from dragoman.text.compression import open_binary
from dragoman.text.decoding import decode

MAX_BYTES = 500 << 20
_BLOCK_BYTES = 1 << 22
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_ENCODING_BY_BOM = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class SourceLine(NamedTuple):
    """One line of a file, with its offset in the file's text."""

    number: int  # from 1
    start: int
    text: str  # without its line end

    @property
    def end(self) -> int:
        """Return the offset at which the line end begins."""
        return self.start + len(self.text)


class SourceFile:
    """A file's bytes, with its text decoded on demand."""

    def __init__(
        self, path: Path, data: bytes, encoding: str | None = None, is_generated: bool = False
    ) -> None:
        self.path = path
        self.data = data
        self.is_generated = is_generated  # as opposed to read from `path`
        self.requested_encoding = encoding
        self.declared_encoding: str | None = None  # A format sets this before it reads the text.
        self.bom = next((bom for bom in _ENCODING_BY_BOM if data.startswith(bom)), b"")
        self.encoding = _ENCODING_BY_BOM.get(self.bom, "utf-8")  # that of the output

    @cached_property
    def text(self) -> str:
        """Return the decoded text, without a byte order mark."""
        return decode(self.data, self.path, self.requested_encoding, self.declared_encoding)

    @cached_property
    def newline(self) -> str:
        """Return the line end that the file's first line has."""
        line_feed = self.text.find("\n")
        if line_feed < 0 and "\r" in self.text:
            return "\r"
        if line_feed > 0 and self.text[line_feed - 1] == "\r":
            return "\r\n"
        return "\n"

    @property
    def encoding_label(self) -> str:
        """Return the output's encoding as a file declares it, which is without the byte order."""
        return self.encoding.removesuffix("-le").removesuffix("-be")

    def lines(self) -> Iterator[SourceLine]:
        """Yield each line of the text, blank ones included."""
        separator = self.newline[-1]
        start = 0
        for number, text in enumerate(self.text.removesuffix(separator).split(separator), 1):
            yield SourceLine(number, start, text.removesuffix("\r"))
            start += len(text) + 1

    def line_at(self, offset: int) -> int:
        """Return the number of the line that holds an offset of the text."""
        return bisect_right(self._line_starts, offset)

    def encode(self, text: str) -> bytes:
        """Encode a new text in the file's kind of Unicode.

        A file in a legacy encoding becomes UTF-8, since that encoding may lack the new letters.
        """
        return self.data if text == self.text else self.bom + text.encode(self.encoding)

    def with_text(self, text: str) -> "SourceFile":
        """Return the file as it would be read after `text` is written to it."""
        return self if text == self.text else SourceFile(self.path, self.bom + text.encode(self.encoding))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(line_end.end() for line_end in re.finditer(self.newline[-1], self.text))]


def read_source(path: Path, encoding: str | None = None) -> SourceFile:
    """Read a file, which may be compressed. One of over `MAX_BYTES` is refused."""
    with open_binary(path) as stream:
        _check_size(path, path.stat().st_size)
        return read_source_stream(stream, path, encoding)


def read_source_stream(stream: BinaryIO, path: Path, encoding: str | None) -> SourceFile:
    """Read a stream to its end. `path` names it in messages."""
    data = bytearray()
    while block := stream.read(_BLOCK_BYTES):
        data += block
        _check_size(path, len(data))
    return SourceFile(path, bytes(data), encoding)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise FileError(path, f"is over {MAX_BYTES >> 20} MB; split it, or pipe its lines in and out")


class Splicer:
    """Replaces spans of a text, and keeps everything between them.

    Edits may nest, as an `alt` attribute does in its paragraph. The outer edit is then a function, which
    calls `part` for each piece of the original that it keeps. The inner edit moves with that piece.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._edits: list[tuple[int, int, str | Callable[[], str]]] = []

    def __bool__(self) -> bool:
        return bool(self._edits)

    def put(self, start: int, end: int, text: str | Callable[[], str]) -> None:
        """Replace a span of the original, or insert at an empty one. A function is called by `result`."""
        self._edits.append((start, end, text))

    def result(self) -> str:
        """Return the text with all edits applied."""
        self._edits.sort(key=_edit_order)
        return self._render(0, len(self._text), inner_only=False)

    def part(self, start: int, end: int) -> str:
        """Return a span of the original with the edits strictly inside it. Only an edit may call this."""
        return self._render(start, end, inner_only=True)

    def _render(self, start: int, end: int, inner_only: bool) -> str:
        pieces: list[str] = []
        position = start
        for index in range(bisect_left(self._edits, (start,)), len(self._edits)):
            edit_start, edit_end, replacement = self._edits[index]
            if edit_start > end:
                break
            is_inner = start < edit_start and edit_end < end
            if edit_start >= position and (is_inner or not inner_only):
                pieces.append(self._text[position:edit_start])
                pieces.append(replacement if isinstance(replacement, str) else replacement())
                position = edit_end
        pieces.append(self._text[position:end])
        return "".join(pieces)


def _edit_order(edit: tuple[int, int, object]) -> tuple[int, bool, int]:
    """Sort edits by their start. Among those at one offset, insertions come first, and then the longest."""
    start, end, _ = edit
    return start, end > start, -end
