"""Splitting a KAG script into texts, tags, labels and line ends."""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dragoman.errors import FileError
from dragoman.formats.games.archives import inflate
from dragoman.formats.source import SourceFile, SourceLine

# These attributes of the engines' own tags hold text. So does `hint`, in any tag.
TEXT_ATTRIBUTES = {"title": ("name",), "input": ("prompt", "title"), "chara_new": ("jname",)}
TEXT_ATTRIBUTES |= dict.fromkeys(["ch", "hch", "glink", "ptext", "mtext", "dialog"], ("text",))

_QUOTED = r""""(?:[^"`]|`.)*+"|'(?:[^'`]|`.)*+'"""
_KAG_TOKEN = re.compile(
    rf"(?P<text>(?:[^\[]|\[\[)++)|\[\s*+(?P<name>[^\s\]]++)(?:=\s*+[&%]?(?:{_QUOTED})|`.|[^\]])*+\]"
)
_TYRANO_TOKEN = re.compile(
    r"""(?P<text>[^\[]++)|\[\s*+(?P<name>[^\s\]]++)(?:"[^"]*+"|'[^']*+'|\[[^\]]*+\]|[^\]])*+\]"""
)
_ATTRIBUTE = re.compile(rf"""([^\s=\]]++)\s*+=\s*+([&%]?(?:{_QUOTED})|"[^"]*+"|(?:[^\s\]`]|`.)*+)""")
# A block holds code, HTML or, in TyranoScript only, a comment.
_BLOCK_START = re.compile(r"[\[@]\s*(?P<tag>iscript|html)\b|(?P<comment>/\*)$", re.IGNORECASE)
_BLOCK_ENDS = {"iscript": r"[\[@]\s*endscript", "html": r"[\[@]\s*endhtml", "/*": r"^\s*\*/"}
_TYRANO_SYNTAX = re.compile(r"(?m)^#[^\n\[]{0,40}\r?$|[\[@](?:glink|chara_\w+|tb_\w+)\b")

# A scrambled file starts with FE FE, one of these modes, and UTF-16's byte order mark.
_XORED, _BITS_SWAPPED, _COMPRESSED = range(3)
_SCRAMBLED_HEADER_BYTES = 5
_SIZE_FIELD_BYTES = 16  # Compressed data starts with its sizes, packed and unpacked.


class Token(NamedTuple):
    """A span of a script. The kind "other" is a blank line, a comment or a line of a block."""

    kind: Literal["text", "tag", "end of line", "label", "speaker", "other"]
    line: int
    start: int
    end: int
    name: str = ""  # of a tag, in lower case
    stands_alone: bool = False  # It is on a line without text.


def is_tyrano_script(source: SourceFile) -> bool:
    """Tell whether a script uses syntax that TyranoScript has and KAG lacks."""
    return source.encoding == "utf-8" and bool(_TYRANO_SYNTAX.search(source.text))


def unscramble(source: SourceFile) -> SourceFile:
    """Decode a script that KiriKiri stores as scrambled or compressed UTF-16. Return any other as it is."""
    data = source.data
    if data[:2] != b"\xfe\xfe" or data[3:5] != b"\xff\xfe":
        return source
    mode = data[2]
    body = data[_SCRAMBLED_HEADER_BYTES:]
    if mode == _COMPRESSED:
        try:
            plain = inflate(body[_SIZE_FIELD_BYTES:])
        except zlib.error:
            raise FileError(source.path, "is damaged; unpack it from the game again") from None
    else:
        codes = struct.unpack_from(f"<{len(body) // 2}H", body)
        if mode == _XORED:
            codes = tuple(code ^ ((code & 0xFE) << 8 ^ 1) if code >= 0x20 else code for code in codes)
        elif mode == _BITS_SWAPPED:
            codes = tuple((code & 0xAAAA) >> 1 | (code & 0x5555) << 1 for code in codes)
        plain = struct.pack(f"<{len(codes)}H", *codes)
    return SourceFile(source.path, b"\xff\xfe" + plain)


def read_tokens(source: SourceFile, is_tyrano: bool) -> Iterator[Token]:
    """Yield a script's tokens in order, and raise a `FileError` at a tag that is not closed."""
    block_end = None
    for line in source.lines():
        text = line.text.lstrip() if is_tyrano else line.text.lstrip("\t")
        start = line.end - len(text)
        block_end = block_end or _find_block_end(text, is_tyrano)
        if block_end:
            if block_end.search(text):
                block_end = None
            yield Token("other", line.number, start, line.end)
        elif text.startswith("@"):
            name = "".join(text[1:].split()[:1]).lower()
            yield Token("tag", line.number, start, line.end, name, stands_alone=True)
        elif text.startswith("*"):
            yield Token("label", line.number, start, line.end)
        elif is_tyrano and text.startswith("#"):
            yield Token("speaker", line.number, start, line.end)
        elif not text.strip() or text.startswith(";"):
            yield Token("other", line.number, start, line.end)
        else:
            yield from _read_text_line(source, line, start, is_tyrano)


def _find_block_end(line: str, is_tyrano: bool) -> re.Pattern[str] | None:
    """Return the pattern that ends the block that a line starts, if it starts one."""
    match = _BLOCK_START.match(line)
    if not match or (match["comment"] and not is_tyrano):
        return None
    return re.compile(_BLOCK_ENDS[(match["tag"] or match["comment"]).lower()], re.IGNORECASE)


def _read_text_line(source: SourceFile, line: SourceLine, start: int, is_tyrano: bool) -> Iterator[Token]:
    end = line.end
    if is_tyrano and source.text[start] == "_":  # This keeps the spaces that follow it.
        start += 1
    if not is_tyrano and line.text.endswith("\\"):  # This joins the line to the next.
        end -= 1
    tokens = list(_split_line(source, line.number, start, end, _TYRANO_TOKEN if is_tyrano else _KAG_TOKEN))
    has_text = any(token.kind == "text" and source.text[token.start : token.end].strip() for token in tokens)
    if has_text:
        yield from tokens
    else:
        yield from (token._replace(stands_alone=True) for token in tokens if token.kind == "tag")
    yield Token("end of line", line.number, end, line.end + len(source.newline), stands_alone=not has_text)


def _split_line(
    source: SourceFile, line: int, start: int, end: int, pattern: re.Pattern[str]
) -> Iterator[Token]:
    while start < end:
        match = pattern.match(source.text, start, end)
        if not match:
            raise FileError(
                source.path, "a tag is not closed on its line; add ], or write [[ for a bracket", line
            )
        if match["text"]:
            yield Token("text", line, start, match.end())
        else:
            yield Token("tag", line, start, match.end(), match["name"].lower())
        start = match.end()


def find_attributes(text: str, tag: Token) -> dict[str, tuple[int, int]]:
    """Return the span of each attribute's value, with its quotation marks, by the attribute's name."""
    return {match[1].lower(): match.span(2) for match in _ATTRIBUTE.finditer(text, tag.start, tag.end)}


def is_text_attribute(tag: str, attribute: str) -> bool:
    """Tell whether an attribute is known to hold text for the player, and nothing else."""
    return attribute == "hint" or attribute in TEXT_ATTRIBUTES.get(tag, ())


def unquote_value(quoted: str, is_tyrano: bool) -> str:
    """Return an attribute's value without its quotation marks and escapes."""
    value = quoted[1:-1] if quoted.startswith(('"', "'")) else quoted
    return value.replace("&nbsp;", " ") if is_tyrano else re.sub("`(.)", r"\1", value)
