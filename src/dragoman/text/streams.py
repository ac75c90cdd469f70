"""Text from a pipe, decoded as it arrives."""

import codecs
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from dragoman.errors import FileError
from dragoman.text.decoding import ENCODING_HINT, codec_name, detect, refuse_binary, undecodable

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


def line_too_long(name: str, line: int) -> FileError:
    return FileError(name, f"the line is over {MAX_LINE_BYTES >> 20} MB long; break it into lines", line)


def _decode_as(encoding: str, blocks: Iterator[bytes], name: str, line: int) -> Iterator[str]:
    try:
        for text in codecs.iterdecode(blocks, encoding):
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        raise undecodable(error, name, encoding, line) from None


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
            _, encoding = detect(block, name, line)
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
            raise line_too_long(name, line)
    yield bytes(unfinished)
