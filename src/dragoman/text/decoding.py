"""Bytes to text."""

import codecs
import logging
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from dragoman.errors import DragomanError, FileError
from dragoman.util.paths import StrPath

log = logging.getLogger("dragoman")
# Its warning about replaced characters is an error of ours.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

ENCODING_HINT = "save it as UTF-8, or name its encoding with --encoding"


def decode(data: bytes, name: StrPath, encoding: str | None = None, declared: str | None = None) -> str:
    """The text of a file. `encoding` is the user's word; `declared` is what the file says of itself."""
    if encoding is None:
        text, _ = detect_and_decode(data, name, declared=declared)
        return text
    try:
        text = data.decode(codec_name(encoding))
    except UnicodeError as error:
        raise decoding_error(error, name, encoding) from None
    if codec_name(encoding) not in ("utf-8", "utf-8-sig") and _is_mostly_utf8(data):
        log.warning(f"{name} looks like UTF-8, but is read as {encoding} because --encoding says so.")
    return text.removeprefix("\ufeff")


def detect_and_decode(
    data: bytes, name: StrPath, first_line: int = 1, declared: str | None = None
) -> tuple[str, str]:
    """The text and the name of its encoding."""
    from bs4 import UnicodeDammit  # Takes 0.1 s, which UTF-8 on standard input never pays.

    found = UnicodeDammit(data, user_encodings=["utf-8", declared] if declared else ["utf-8"])
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    guessed = not encoding.startswith("utf")
    # One damaged byte must not turn every accent of a UTF-8 file into two wrong letters.
    if found.contains_replacement_characters or (guessed and _is_mostly_utf8(data)):
        try:
            found.markup.decode(encoding := found.detector.sniffed_encoding or "utf-8")
        except UnicodeError as error:
            raise decoding_error(error, name, encoding, first_line) from None
    refuse_binary(text, name, first_line)
    if guessed and encoding != declared:
        log.warning(f"{name} is not UTF-8 and is read as {encoding}; if that is wrong, use --encoding.")
    return text, encoding


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # Refuses codecs that are not for text, such as hex.
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise DragomanError(
            f"unknown encoding '{encoding}'; give --encoding a name such as utf-8, utf-16 or windows-1250"
        ) from None


def decoding_error(error: UnicodeError, name: StrPath, encoding: str, first_line: int = 1) -> FileError:
    if isinstance(error, UnicodeDecodeError):
        wide = codec_name(encoding).startswith(("utf-16", "utf-32"))
        before = error.object[: error.start].decode(error.encoding if wide else "latin-1", "replace")
        first_line += before.count("\n")
    return FileError(name, f"not valid {encoding} text; {ENCODING_HINT}", first_line)


def refuse_binary(text: str, name: StrPath, first_line: int) -> None:
    """UTF-16 without a byte order mark often passes for UTF-8, with a control byte beside every letter."""
    start = text[:4096]
    if sum(map(start.count, "\0\1\2\3\4\5\6")) > max(2, len(start) // 4):
        problem = f"not text, or UTF-16 without a byte order mark; {ENCODING_HINT} (such as utf-16-le)"
        raise FileError(name, problem, first_line)


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode("utf-8", "replace")
    damaged = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    return sound > 2 * damaged


# Text from a pipe, decoded as it arrives.


MAX_LINE_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 16
# A stream cannot wait for more evidence, and on less than this one guess in twenty is wrong.
_MIN_BYTES_TO_GUESS = 50
# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def stream_text(stream: BinaryIO, name: str, encoding: str | None, ends: bytes = b"\n") -> Iterator[str]:
    """Pieces of text. None is held back once one of the `ends` has followed it."""
    read = getattr(stream, "read1", stream.read)
    blocks: Iterator[bytes] = iter(lambda: read(_BLOCK_BYTES), b"")
    if encoding is not None:
        return _decode_as(codec_name(encoding), blocks, name, 1)
    head = b""
    for block in blocks:
        head += block
        if not any(mark.startswith(head) for mark in _MARKS):
            break
    blocks = chain([head], blocks)
    for mark, marked in _MARKS.items():
        if head.startswith(mark):
            return _decode_as(marked, blocks, name, 1)
    return _decode_unmarked(_cut_at(ends, blocks, name), name)


def long_line_error(name: str, line: int) -> FileError:
    return FileError(name, f"the line is over {MAX_LINE_BYTES >> 20} MB long; break it into lines", line)


def _decode_as(encoding: str, blocks: Iterator[bytes], name: str, line: int) -> Iterator[str]:
    try:
        for text in codecs.iterdecode(blocks, encoding):
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        raise decoding_error(error, name, encoding, line) from None


def _decode_unmarked(blocks: Iterator[bytes], name: str) -> Iterator[str]:
    """UTF-8, unless the first block that is not ASCII proves otherwise."""
    line = 1
    for block in blocks:
        try:
            text = block.decode()
        except UnicodeDecodeError as error:
            if len(block) < _MIN_BYTES_TO_GUESS:
                problem = f"not UTF-8, and too short to tell what it is; {ENCODING_HINT}"
                raise FileError(name, problem, line + block.count(b"\n", 0, error.start)) from None
            _, encoding = detect_and_decode(block, name, line)
        else:
            refuse_binary(text, name, line)
            if text.isascii():
                line += text.count("\n")
                yield text
                continue
            encoding = "utf-8"
        yield from _decode_as(encoding, chain([block], blocks), name, line)


def _cut_at(ends: bytes, blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """So that no character is judged by half of its bytes."""
    unfinished = bytearray()
    line = 1
    for block in blocks:
        end = max(map(block.rfind, ends)) + 1
        if end:
            yield bytes(unfinished) + block[:end]
            unfinished.clear()
            line += block.count(b"\n")
        unfinished += block[end:]
        if len(unfinished) > MAX_LINE_BYTES:
            raise long_line_error(name, line)
    yield bytes(unfinished)
