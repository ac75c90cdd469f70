"""Characters that XML forbids, and that translation tools export all the same, raw or as references."""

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
_LONGEST_CDATA = 10 << 20  # The parser refuses a longer one.
# Word's non-breaking hyphen is a hyphen, and its optional one is nothing. Any other becomes a space.
_MEANINGS = {0x1E: b"-", 0x1F: b""}
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_CONTROL = re.compile(b"[%s]" % _CONTROLS)
_NON_CHARACTER = re.compile(rb"\xef\xbf[\xbe\xbf]")
_REFERENCE = re.compile(rb"&#(x[0-9a-fA-F]{1,8}|[0-9]{1,8});")
_REFERENCES = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|((?:%s)++)" % _REFERENCE.pattern, re.DOTALL)
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
# How a document starts in each encoding whose bytes are not ASCII's. The longer starts come first.
_WIDE_STARTS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    b"<\0\0\0": "utf-32-le",
    b"\0\0\0<": "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}


def mend_characters(data: bytes, is_utf8: bool = True) -> bytes:
    """Replace the characters that XML forbids. The encoding must agree with ASCII."""
    if len(data.translate(None, _CONTROLS)) < len(data):
        data = _CONTROL.sub(lambda control: _MEANINGS.get(control[0][0], b" "), data)
    if is_utf8 and b"\xef" in data:
        data = _NON_CHARACTER.sub(b" ", data)
    if b"#" in data and b"&#" in data:
        data = _REFERENCES.sub(_mended_references, data)
    return data


def _mended_references(run: re.Match[bytes]) -> bytes:
    if not run[1]:
        return run[0]
    codes = [int(code[1:], 16) if code.startswith(b"x") else int(code) for code in _REFERENCE.findall(run[1])]
    if all(map(_is_allowed, codes)):
        return run[0]
    # Some tools write a character beyond U+FFFF as its two UTF-16 halves.
    text = "".join(chr(code) if code <= 0x10FFFF else " " for code in codes)
    joined = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return b"".join(
        b"&#%d;" % code if _is_allowed(code) else _MEANINGS.get(code, b" ") for code in map(ord, joined)
    )


def _is_allowed(code: int) -> bool:
    return (
        code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0xFFFF < code <= 0x10FFFF
    )


class XmlBlocks:
    """The bytes of an XML file, mended, a block at a time."""

    def __init__(self, stream: BinaryIO, path: Path) -> None:
        self._path = path
        head = stream.read(_BLOCK_BYTES)
        self._blocks: Iterator[bytes] = chain([head], iter(lambda: stream.read(_BLOCK_BYTES), b""))
        self.encoding: str | None = None  # for the parser, if it is no longer the declared one
        declaration = _DECLARED.match(head)
        declared = declaration[1].decode().lower() if declaration else "utf-8"
        wide = next((name for start, name in _WIDE_STARTS.items() if head.startswith(start)), None)
        # ISO-2022-JP switches alphabets with a control character.
        if wide or declared == "iso-2022-jp":
            self._blocks = self._as_utf8(self._blocks, wide or declared)
            self.encoding = declared = "utf-8"
        self._is_utf8 = declared == "utf-8"
        self._line = 1
        self._first_mended_line: int | None = None

    def __iter__(self) -> Iterator[bytes]:
        rest = b""
        for block in self._blocks:
            data = rest + block
            cut = _safe_cut(data)
            rest = data[cut:]
            yield self._mended(data[:cut])
        yield self._mended(rest)

    def warn(self) -> None:
        """Tell the user if anything was mended."""
        if self._first_mended_line:
            log.warning(
                f"{self._path} has control characters that XML forbids, from line {self._first_mended_line} "
                "on; they are read as spaces, or as the hyphens that Word means by them."
            )

    def _mended(self, data: bytes) -> bytes:
        mended = mend_characters(data, self._is_utf8)
        if self._first_mended_line is None and mended != data:
            self._first_mended_line = self._line + data.count(b"\n", 0, Prefix.similarity(data, mended))
        self._line += data.count(b"\n")
        return mended

    def _as_utf8(self, blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
        try:
            for text in codecs.iterdecode(blocks, encoding):
                yield text.encode()
        except UnicodeError as error:
            raise decoding_error(error, self._path, encoding, self._line) from None


def _safe_cut(data: bytes) -> int:
    """Find an end for a block that is inside no reference, character or CDATA section."""
    cut = data.rfind(b">") + 1
    section = data.rfind(b"<![CDATA[") if b"!" in data else -1
    if section >= 0 and data.find(b"]]>", section) < 0:
        cut = section
    return cut if len(data) - cut <= _LONGEST_CDATA else len(data)
