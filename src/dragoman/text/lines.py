"""Reading lines and words from files and pipes, and normalising them."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from dragoman.text.compression import is_compressed, open_binary, read_bytes
from dragoman.text.decoding import MAX_LINE_BYTES, decode, long_line_error, stream_text

_READ_WHOLE_BYTES = 16 << 20  # A file of up to this size is read at once.
_COMPRESSION_RATIO = 4  # A compressed file is taken to be this many times larger than it is on disk.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_OTHER_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
# This matches a word, which may be empty, with the spaces or the line end after it.
_WORD_AND_SPACE = re.compile(r"(?<![^ \t\n])(?P<word>[^ \t\n]*?)(?:[ \t]*+\r?(?P<line_end>\n)|[ \t]++)")
# These are the byte order mark, the soft hyphen and a terminal's colour codes.
_INVISIBLE = re.compile(r"[\ufeff\xad]|\x1b\[[0-9;]*m")


def read_text(path: Path, encoding: str | None = None) -> str:
    """Read a whole file, which may be compressed. Its encoding is detected unless it is given."""
    return decode(read_bytes(path), path, encoding)


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Read a whole file as lines, without their line ends."""
    return split_lines(read_text(path, encoding))


def iter_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield a file's lines. A small file is read at once, so that all of it helps to detect its encoding."""
    if not _is_large_file(path):
        yield from read_lines(path, encoding)
        return
    with open_binary(path) as stream:
        yield from chain.from_iterable(stream_lines(stream, str(path), encoding))


def _is_large_file(path: Path) -> bool:
    if not path.is_file():
        return False
    size = path.stat().st_size
    if is_compressed(path):
        size *= _COMPRESSION_RATIO
    return size > _READ_WHOLE_BYTES


def iter_numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text, without holding the file in memory."""
    with open_binary(path) as stream:
        yield from enumerate(chain.from_iterable(stream_lines(stream, str(path))), 1)


def split_lines(text: str) -> list[str]:
    """Split a text at LF and CRLF. CR ends a line only in a text without any LF, as from a classic Mac."""
    lines = text.replace("\r\n", "\n").split("\n" if "\n" in text else "\r")
    if not lines[-1]:
        lines.pop()
    return lines


def stream_lines(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[list[str]]:
    """Yield batches of the lines that have arrived so far. A complete line is never held back."""
    unfinished: list[str] = []
    unfinished_length = lines_read = 0
    for text in stream_text(stream, name, encoding):
        if not lines_read and not unfinished_length:
            text = text.removeprefix("\ufeff")
        end = text.rfind("\n") + 1
        if end:
            lines = split_lines("".join(unfinished) + text[:end])
            unfinished = []
            unfinished_length = 0
            lines_read += len(lines)
            yield lines
        unfinished.append(text[end:])
        unfinished_length += len(text) - end
        if unfinished_length > MAX_LINE_BYTES:
            raise long_line_error(name, lines_read + 1)
    rest = "".join(unfinished)
    if rest:
        # If no LF came at all, the lines may end in CR.
        yield [rest] if lines_read else split_lines(rest)


def stream_words(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[tuple[str, bool]]:
    """Yield each word as soon as white space follows it, with whether its line ends there.

    The word is empty if the line's end comes by itself.
    """
    unfinished = ""
    line = 1
    is_line_open = False
    for block in stream_text(stream, name, encoding, b" \t\n"):
        text = unfinished + block
        consumed = 0
        # A long word that arrives in many blocks is not searched again for each of them.
        if any(space in block for space in " \t\n"):
            for match in _WORD_AND_SPACE.finditer(text):
                consumed = match.end()
                ends_line = bool(match["line_end"])
                is_line_open = not ends_line
                if ends_line:
                    line += 1
                if match["word"] or ends_line:
                    yield match["word"], ends_line
        unfinished = text[consumed:]
        if len(unfinished) > MAX_LINE_BYTES:
            raise long_line_error(name, line)
    if unfinished or is_line_open:
        yield unfinished.rstrip("\r"), True


def normalise(text: str) -> str:
    """Return a text in NFC, without soft hyphens, and with single spaces for white space and controls."""
    # Every character to be replaced is unprintable, so clean lines skip the substitutions.
    if not text.isprintable() or "  " in text:
        text = " ".join(_CONTROL.sub(" ", _INVISIBLE.sub("", text)).split())
    return unicodedata.normalize("NFC", text.strip())


def clean_control_characters(text: str) -> str:
    """Clean a text as `normalise` does, but keep its spaces, tabs and line feeds as they are."""
    if not text.isprintable():
        text = _OTHER_CONTROL.sub(" ", _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", text)
