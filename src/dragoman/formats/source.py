"""A document as it was read, and splicing translations into it so that the rest stays byte for byte."""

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
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class SourceLine(NamedTuple):
    number: int
    start: int
    text: str  # without its line end

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class SourceFile:
    def __init__(
        self, path: Path, data: bytes, encoding: str | None = None, is_generated: bool = False
    ) -> None:
        self.path, self.data, self.requested_encoding = path, data, encoding
        self.is_generated = is_generated  # as opposed to read from `path`
        self.declared_encoding: str | None = None  # for a format to set before it reads the text
        self.bom, self.encoding = next(
            (one for one in _MARKS.items() if data.startswith(one[0])), (b"", "utf-8")
        )

    @cached_property
    def text(self) -> str:
        return decode(self.data, self.path, self.requested_encoding, self.declared_encoding)

    @cached_property
    def newline(self) -> str:
        first = self.text.find("\n")
        return (
            "\r"
            if first < 0 and "\r" in self.text
            else "\r\n"
            if self.text[first - 1 : first] == "\r" and first > 0
            else "\n"
        )

    def lines(self) -> Iterator[SourceLine]:
        separator, start = self.newline[-1], 0
        for number, text in enumerate(self.text.removesuffix(separator).split(separator), 1):
            yield SourceLine(number, start, text.removesuffix("\r"))
            start += len(text) + 1

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(self.newline[-1], self.text))]

    def encode(self, text: str) -> bytes:
        """In the same kind of Unicode, or else in UTF-8, as an older encoding may lack the new letters."""
        return self.data if text == self.text else self.bom + text.encode(self.encoding)

    def with_text(self, text: str) -> "SourceFile":
        return SourceFile(self.path, self.bom + text.encode(self.encoding)) if text != self.text else self


def read_source(path: Path, encoding: str | None = None) -> SourceFile:
    with open_binary(path) as stream:
        _check_size(path, path.stat().st_size)
        return read_source_stream(stream, path, encoding)


def read_source_stream(stream: BinaryIO, path: Path, encoding: str | None) -> SourceFile:
    data = bytearray()
    while block := stream.read(1 << 22):
        data += block
        _check_size(path, len(data))
    return SourceFile(path, bytes(data), encoding)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise FileError(path, f"is over {MAX_BYTES >> 20} MB; split it, or pipe its lines in and out")


class Splicer:
    """New text for stretches of an old one. A stretch inside another shows wherever the outer one puts it."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._edits: list[tuple[int, int, str | Callable[[], str]]] = []

    def __bool__(self) -> bool:
        return bool(self._edits)

    def put(self, start: int, end: int, text: str | Callable[[], str]) -> None:
        self._edits.append((start, end, text))

    def result(self) -> str:
        self._edits.sort(key=lambda edit: (edit[0], edit[1] > edit[0], -edit[1]))
        return self._render(0, len(self._text), lambda start, end: True)

    def part(self, start: int, end: int) -> str:
        """For an edit to call, for a stretch inside itself."""
        return self._render(start, end, lambda first, last: start < first and last < end)

    def _render(self, start: int, end: int, applies: Callable[[int, int], bool]) -> str:
        parts: list[str] = []
        at, number = start, bisect_left(self._edits, start, key=lambda edit: edit[0])
        while number < len(self._edits) and self._edits[number][0] <= end:
            first, last, text = self._edits[number]
            if first >= at and applies(first, last):
                parts += self._text[at:first], text if isinstance(text, str) else text()
                at = last
            number += 1
        return "".join([*parts, self._text[at:end]])
