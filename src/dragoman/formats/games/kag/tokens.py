"""A KAG script as a row of texts, tags and line ends."""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dragoman.errors import FileError
from dragoman.formats.games.unpacking import inflate
from dragoman.formats.source import SourceFile, SourceLine

# The attributes of the engines' own tags that hold text, besides `hint`.
WORDED = {"title": ("name",), "input": ("prompt", "title"), "chara_new": ("jname",)}
WORDED |= dict.fromkeys(["ch", "hch", "glink", "ptext", "mtext", "dialog"], ("text",))
_QUOTED = r""""(?:[^"`]|`.)*+"|'(?:[^'`]|`.)*+'"""
_KAG_PIECE = re.compile(
    rf"(?P<text>(?:[^\[]|\[\[)++)|\[\s*+(?P<name>[^\s\]]++)(?:=\s*+[&%]?(?:{_QUOTED})|`.|[^\]])*+\]"
)
_TYRANO_PIECE = re.compile(
    r"""(?P<text>[^\[]++)|\[\s*+(?P<name>[^\s\]]++)(?:"[^"]*+"|'[^']*+'|\[[^\]]*+\]|[^\]])*+\]"""
)
_ATTRIBUTE = re.compile(rf"""([^\s=\]]++)\s*+=\s*+([&%]?(?:{_QUOTED})|"[^"]*+"|(?:[^\s\]`]|`.)*+)""")
_FOREIGN = re.compile(r"[\[@]\s*(iscript|html)\b|(/\*)$", re.IGNORECASE)
_ENDINGS = {"iscript": r"[\[@]\s*endscript", "html": r"[\[@]\s*endhtml", "/*": r"^\s*\*/"}
_TYRANO = re.compile(r"(?m)^#[^\n\[]{0,40}\r?$|[\[@](?:glink|chara_\w+|tb_\w+)\b")


class Token(NamedTuple):
    kind: Literal["text", "tag", "end of line", "label", "speaker", "other"]
    line: int
    start: int
    end: int
    name: str = ""  # of a tag, in lower case
    stands_alone: bool = False  # a tag on a line without text


def is_tyrano(source: SourceFile) -> bool:
    return source.encoding == "utf-8" and bool(_TYRANO.search(source.text))


def unscrambled(source: SourceFile) -> SourceFile:
    """KiriKiri can store UTF-16 with its bits stirred, or compressed."""
    data = source.data
    if data[:2] != b"\xfe\xfe" or data[3:5] != b"\xff\xfe":
        return source
    try:
        codes = struct.unpack_from(f"<{(len(data) - 5) // 2}H", data, 5)
        if data[2] == 0:
            codes = tuple(code ^ ((code & 0xFE) << 8 ^ 1) if code >= 0x20 else code for code in codes)
        elif data[2] == 1:
            codes = tuple((code & 0xAAAA) >> 1 | (code & 0x5555) << 1 for code in codes)
        plain = inflate(data[21:]) if data[2] == 2 else struct.pack(f"<{len(codes)}H", *codes)
    except zlib.error:
        raise FileError(source.path, "is damaged; unpack it from the game again") from None
    return SourceFile(source.path, b"\xff\xfe" + plain)


def read_tokens(source: SourceFile, tyrano: bool) -> Iterator[Token]:
    ending = None
    for line in source.lines():
        text = line.text.lstrip() if tyrano else line.text.lstrip("\t")
        start = line.end - len(text)
        if not ending and (foreign := _FOREIGN.match(text)) and (tyrano or foreign[1]):
            ending = re.compile(_ENDINGS[(foreign[1] or foreign[2]).lower()], re.IGNORECASE)
        if ending:
            ending = None if ending.search(text) else ending
            yield Token("other", line.number, start, line.end)
        elif text.startswith("@"):
            yield Token("tag", line.number, start, line.end, "".join(text[1:].split()[:1]).lower(), True)
        elif not text.strip() or text[0] in ";*" or (tyrano and text[0] == "#"):
            kind: Literal["label", "speaker", "other"] = (
                "label" if text[:1] == "*" else "speaker" if text[:1] == "#" else "other"
            )
            yield Token(kind, line.number, start, line.end)
        else:
            yield from _text_line(source, line, start + (tyrano and text[0] == "_"), tyrano)


def _text_line(source: SourceFile, line: SourceLine, at: int, tyrano: bool) -> Iterator[Token]:
    end = line.end - (line.text.endswith("\\") and not tyrano)
    tokens = []
    while at < end:
        if not (found := (_TYRANO_PIECE if tyrano else _KAG_PIECE).match(source.text, at, end)):
            raise FileError(
                source.path, "a tag is not closed on its line; add ], or write [[ for a bracket", line.number
            )
        tokens.append(
            Token(
                "text" if found["text"] else "tag",
                line.number,
                at,
                at := found.end(),
                (found["name"] or "").lower(),
            )
        )
    has_text = any(token.kind == "text" and source.text[token.start : token.end].strip() for token in tokens)
    yield from (
        tokens if has_text else (token._replace(stands_alone=True) for token in tokens if token.kind == "tag")
    )
    yield Token("end of line", line.number, end, line.end + len(source.newline), stands_alone=not has_text)


def attributes(text: str, tag: Token) -> dict[str, tuple[int, int]]:
    """Where each value is, with its quotation marks."""
    return {found[1].lower(): found.span(2) for found in _ATTRIBUTE.finditer(text, tag.start, tag.end)}


def value_of(written: str, tyrano: bool) -> str:
    value = written[1:-1] if written[:1] in tuple("\"'") else written
    return value.replace("&nbsp;", " ") if tyrano else re.sub("`(.)", r"\1", value)
