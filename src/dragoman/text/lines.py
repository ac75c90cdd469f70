"""Lines of text from files and pipes, and their normal form."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from dragoman.text.compression import is_compressed, open_binary, read_bytes
from dragoman.text.decoding import MAX_LINE_BYTES, decode, long_line_error, stream_text

__all__ = [
    "clean_control_characters",
    "iter_lines",
    "iter_numbered_lines",
    "normalise",
    "open_binary",
    "read_lines",
    "read_text",
    "split_lines",
    "stream_lines",
    "stream_words",
]

_READ_WHOLE_BYTES = 16 << 20  # on disk, and a quarter of it if compressed
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_OTHER_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_WORD_AND_SPACE = re.compile(r"(?<![^ \t\n])([^ \t\n]*?)(?:[ \t]*+\r?(\n)|[ \t]++)")
_INVISIBLE = re.compile(r"[\ufeff\xad]|\x1b\[[0-9;]*m")  # The last is a terminal's colour code.


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path, encoding)


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    return split_lines(read_text(path, encoding))


def iter_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """A small file is read whole, so that all of it tells its encoding."""
    if not path.is_file() or path.stat().st_size * (4 if is_compressed(path) else 1) <= _READ_WHOLE_BYTES:
        yield from read_lines(path, encoding)
        return
    with open_binary(path) as stream:
        yield from chain.from_iterable(stream_lines(stream, str(path), encoding))


def iter_numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """For a file that may be too large to hold as text."""
    with open_binary(path) as stream:
        yield from enumerate(chain.from_iterable(stream_lines(stream, str(path))), 1)


def split_lines(text: str) -> list[str]:
    """Only LF and CRLF end a line; CR does so only in a text without any LF, as from a classic Mac."""
    lines = text.replace("\r\n", "\n").split("\n" if "\n" in text else "\r")
    if not lines[-1]:
        lines.pop()
    return lines


def stream_lines(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[list[str]]:
    """Batches of the lines that have arrived so far. It never waits while it holds a complete line."""
    unfinished: list[str] = []
    unfinished_length = lines_read = 0
    for text in stream_text(stream, name, encoding):
        if not lines_read and not unfinished_length:
            text = text.removeprefix("\ufeff")
        end = text.rfind("\n") + 1
        if end:
            lines = split_lines("".join(unfinished) + text[:end])
            unfinished, unfinished_length = [], 0
            lines_read += len(lines)
            yield lines
        unfinished.append(text[end:])
        unfinished_length += len(text) - end
        if unfinished_length > MAX_LINE_BYTES:
            raise long_line_error(name, lines_read + 1)
    if rest := "".join(unfinished):
        yield [rest] if lines_read else split_lines(rest)


def stream_words(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[tuple[str, bool]]:
    """Each word once white space follows it, and whether its line ends. An end may come without a word."""
    rest, line, is_open = "", 1, False
    for text in stream_text(stream, name, encoding, b" \t\n"):
        has_space, text, at = any(space in text for space in " \t\n"), rest + text, 0
        for found in _WORD_AND_SPACE.finditer(text) if has_space else ():
            at, is_open, line = found.end(), not found[2], line + bool(found[2])
            if found[1] or found[2]:
                yield found[1], bool(found[2])
        if len(rest := text[at:]) > MAX_LINE_BYTES:
            raise long_line_error(name, line)
    if rest or is_open:
        yield rest.rstrip("\r"), True


def normalise(text: str) -> str:
    """NFC, with single spaces in place of white space and control characters, and no soft hyphens."""
    # Every character to be replaced is unprintable, so clean lines take the short way.
    if not text.isprintable() or "  " in text:
        text = " ".join(_CONTROL.sub(" ", _INVISIBLE.sub("", text)).split())
    return unicodedata.normalize("NFC", text.strip())


def clean_control_characters(text: str) -> str:
    """Like `normalise`, but spaces, tabs and line feeds stay as they are."""
    if not text.isprintable():
        text = _OTHER_CONTROL.sub(" ", _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", text)
