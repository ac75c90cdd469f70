"""Repairing the characters that XML forbids, which translation tools export all the same."""

import codecs
import logging
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from rapidfuzz.distance import Prefix

from dragoman.text.decoding import decoding_error

log = logging.getLogger("dragoman")

_BLOCK_BYTES = 1 << 16
_MAX_CDATA_BYTES = 10 << 20  # The parser refuses a longer one.
# Word's non-breaking hyphen is a hyphen, and its optional one is nothing. Any other becomes a space.
_REPLACEMENTS = {0x1E: b"-", 0x1F: b""}
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_CONTROL = re.compile(b"[%s]" % _CONTROLS)
_NON_CHARACTER = re.compile(rb"\xef\xbf[\xbe\xbf]")
_REFERENCE = re.compile(rb"&#(x[0-9a-fA-F]{1,8}|[0-9]{1,8});")
# The group is a run of character references. CDATA is matched only so that it is skipped.
_REFERENCES = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|((?:%s)++)" % _REFERENCE.pattern, re.DOTALL)
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
# A document starts like this in each encoding whose bytes are not ASCII's. The longer starts come first.
_WIDE_ENCODING_BY_START = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    b"<\0\0\0": "utf-32-le",
    b"\0\0\0<": "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}


def replace_forbidden_characters(data: bytes, is_utf8: bool = True) -> bytes:
    """Replace the characters that XML forbids. The encoding must agree with ASCII."""
    # Each search is preceded by a much faster test, since few files need any repair.
    if len(data.translate(None, _CONTROLS)) < len(data):
        data = _CONTROL.sub(lambda control: _REPLACEMENTS.get(ord(control[0]), b" "), data)
    if is_utf8 and b"\xef" in data:
        data = _NON_CHARACTER.sub(b" ", data)
    if b"#" in data and b"&#" in data:
        data = _REFERENCES.sub(_repair_references, data)
    return data


def _repair_references(run: re.Match[bytes]) -> bytes:
    if not run[1]:
        return run[0]
    codes = [int(code[1:], 16) if code.startswith(b"x") else int(code) for code in _REFERENCE.findall(run[1])]
    if all(map(_is_allowed, codes)):
        return run[0]
    # Some tools write a character beyond U+FFFF as its two UTF-16 halves.
    text = "".join(chr(code) if code <= 0x10FFFF else " " for code in codes)
    joined = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return b"".join(
        b"&#%d;" % code if _is_allowed(code) else _REPLACEMENTS.get(code, b" ") for code in map(ord, joined)
    )


def _is_allowed(code: int) -> bool:
    """Tell whether XML 1.0 allows a code point."""
    return (
        code in (0x9, 0xA, 0xD)
        or 0x20 <= code < 0xD800
        or 0xE000 <= code < 0xFFFE
        or 0xFFFF < code <= 0x10FFFF
    )


class RepairedXmlStream:
    """An iterable over the repaired bytes of an XML file, a block at a time."""

    def __init__(self, stream: BinaryIO, path: Path) -> None:
        self._path = path
        head = stream.read(_BLOCK_BYTES)
        self._blocks: Iterator[bytes] = chain([head], iter(lambda: stream.read(_BLOCK_BYTES), b""))
        self.encoding: str | None = None  # The parser needs it if it is no longer the declared one.
        declaration = _DECLARED_ENCODING.match(head)
        declared = declaration[1].decode().lower() if declaration else "utf-8"
        wide_encoding = next(
            (name for start, name in _WIDE_ENCODING_BY_START.items() if head.startswith(start)), None
        )
        # ISO-2022-JP switches alphabets with a control character.
        if wide_encoding or declared == "iso-2022-jp":
            self._blocks = self._convert_to_utf8(self._blocks, wide_encoding or declared)
            self.encoding = "utf-8"
        self._is_utf8 = "utf-8" in (self.encoding, declared)
        self._line = 1
        self._first_repaired_line: int | None = None

    def __iter__(self) -> Iterator[bytes]:
        rest = b""
        for block in self._blocks:
            data = rest + block
            cut = _find_safe_cut(data)
            rest = data[cut:]
            yield self._repair(data[:cut])
        yield self._repair(rest)

    def warn_of_repairs(self) -> None:
        """Tell the user if anything was repaired."""
        if self._first_repaired_line:
            log.warning(
                f"{self._path} has control characters that XML forbids, from line "
                f"{self._first_repaired_line} on; they are read as spaces, or as the hyphens that Word means "
                "by them."
            )

    def _repair(self, data: bytes) -> bytes:
        repaired = replace_forbidden_characters(data, self._is_utf8)
        if self._first_repaired_line is None and repaired != data:
            self._first_repaired_line = self._line + data.count(b"\n", 0, Prefix.similarity(data, repaired))
        self._line += data.count(b"\n")
        return repaired

    def _convert_to_utf8(self, blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
        try:
            for text in codecs.iterdecode(blocks, encoding):
                yield text.encode()
        except UnicodeError as error:
            raise decoding_error(error, self._path, encoding, self._line) from None


def _find_safe_cut(data: bytes) -> int:
    """Find an end for a block that is inside no reference, character or CDATA cdata_start."""
    cut = data.rfind(b">") + 1
    cdata_start = data.rfind(b"<![CDATA[") if b"!" in data else -1
    if cdata_start >= 0 and data.find(b"]]>", cdata_start) < 0:
        cut = cdata_start
    return cut if len(data) - cut <= _MAX_CDATA_BYTES else len(data)
