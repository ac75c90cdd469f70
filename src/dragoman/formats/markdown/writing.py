"""A translation as Markdown that says just what the translation says.

Whether a sign is markup depends on its neighbours. So a text is written in the plainest way first, and read
back, and only if that fails with more escapes, or with HTML for its emphasis.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dragoman.formats.inline import NativeCode, TextFragment
from dragoman.formats.markdown.blocks import Block, Kind, Layout
from dragoman.formats.markdown.inline import Caption, Inline

Parts = Sequence[str | NativeCode]
Native = Callable[[int, int], str]

_SIGN = re.compile(r"&(?=#?\w++;)|(?<![^\W_])_|_(?![^\W_])|\{(?=[{%])|[\\`*\[\]<~]")
_ANY_SIGN = re.compile(rf"{_SIGN.pattern}|[{{$#:&]")
_OPENS_BLOCK = re.compile(
    r"""(?:[-+*]|\#{1,6}|:|\d{1,9}[.)])(?:\s|$) | [-=_*|:\s]++$ | > | ~~~ | ``` | ::: | !!! | \?\?\? | ===
    | \$\$ | \[[ xX]\]""",
    re.VERBOSE,
)
# A line is not broken before any of these.
_UNSAFE_AT_LINE_START = re.compile(rf"{_OPENS_BLOCK.pattern} | [-=_*|:]++\s | [<|\s] | $", re.VERBOSE)
_DELIMITER = re.compile(r"\*\*?|__?|~~")
_HARD_BREAK = re.compile(r"(?: ++|\\)\n")
_VERBATIM = re.compile(r"(\{\{[^\n`]*?\}\}+|\{%[^\n`]*?%\}|`[^`]++`)")
_OPENING_A_LINE = (Kind.PARAGRAPH, Kind.UNDERLINED, Kind.FIRST_CELL)
_IN_CELL = {"|": "\\|", "\\\\": "&#92;"}
_SOFT_SPACE = "\0"  # stands for a space in the text, as opposed to one in code, until lines are broken


class Style(NamedTuple):
    escapes_all: bool
    asterisks: bool  # in place of underscores, which do not work inside a word
    html: bool


STYLES = (
    Style(False, False, False),
    Style(False, True, False),
    Style(True, True, False),
    Style(False, False, True),
    Style(True, False, True),
)


def tidied(parts: Parts) -> list[str | NativeCode]:
    """Return the parts with single spaces, which stand outside emphasis and not beside a line's end."""
    result: list[str | NativeCode] = []
    has_space = False
    for part in parts:
        words = re.sub(r"[ \t\r\n\f]+", " ", part.replace("\0", "\ufffd")) if isinstance(part, str) else ""
        has_space = has_space or words.startswith(" ")
        if isinstance(part, str) and not words.strip(" "):
            continue
        if isinstance(part, NativeCode) and _is_emphasis(part) and part.shape == "close":
            result.append(part)
            continue
        index = len(result)
        while (
            index
            and isinstance(last := result[index - 1], NativeCode)
            and _is_emphasis(last)
            and last.shape == "open"
        ):
            index -= 1
        if has_space and index and not any(map(_is_break, [result[index - 1], part])):
            result.insert(index, " ")
        result.append(part if isinstance(part, NativeCode) else words.strip(" "))
        has_space = words.endswith(" ")
    return _joined(result)


def _joined(parts: Parts) -> list[str | NativeCode]:
    result: list[str | NativeCode] = []
    for is_text, group in groupby(parts, lambda part: isinstance(part, str)):
        members = list(group)
        result += ["".join(map(str, members))] if is_text else members
    return result


def _is_emphasis(code: NativeCode) -> bool:
    return code.identity in ("em", "strong", "s")


def _is_break(part: str | NativeCode) -> bool:
    return isinstance(part, NativeCode) and part.name == "br"


def meaning(place: TextFragment, text: str) -> list[str | tuple[str, str]]:
    """Return what must be equal in a translation and in what is read back."""
    parts = tidied(list(place.parts(text)))
    return [
        " ".join(part.split()) if isinstance(part, str) else (part.shape, part.identity) for part in parts
    ]


class Writer:
    """Writes the translations of one block."""

    def __init__(self, block: Block, inline: Inline, layout: Layout, source_text: str) -> None:
        self._kind = block.kind
        self._text = layout.text
        self._endings = inline.endings
        self._line_ends: list[tuple[int, str]] = []  # how far into the block each is, and how it is written
        self._length = 0
        self._literal: set[str] = set()
        spellings: dict[str, str] = {}
        for token in inline.tokens:
            written = layout.text[token.start : token.end]
            if token.name == "softbreak" and not token.kept:
                self._line_ends.append((self._length, source_text[token.start : token.end]))
                written = " "
            elif token.content == written:
                self._literal.update(written)
            elif token.content:
                spellings[token.content] = written
            self._length += len(written)
        # A sign that the source always escapes is escaped in the same way.
        self._spellings = {
            sign: written
            for sign, written in spellings.items()
            if len(sign) == 1 and sign not in self._literal
        }

    def write(self, parts: Parts, style: Style, native: Native, wraps: bool) -> str:
        """Write tidied parts. `native` gives a stretch of the file."""
        pieces = []
        for index, part in enumerate(parts):
            if isinstance(part, NativeCode):
                pieces.append(self._code(part, style, native))
                continue
            is_last = index == len(parts) - 1
            # Before a link, an exclamation mark would make it a picture.
            if part.endswith("!") and not is_last and _opens_link(parts[index + 1]):
                text = self._escaped(part[:-1], style) + "\\!"
            else:
                text = self._escaped(part, style)
            # After a footnote's mark, a bracket would make it a link.
            if text.startswith("(") and pieces and pieces[-1].endswith("]"):
                text = "\\" + text
            if self._kind in _OPENING_A_LINE and (index == 0 or _is_break(parts[index - 1])):
                text = _at_line_start(text, is_last)
            pieces.append(text.replace(" ", _SOFT_SPACE))
        written = "".join(pieces)
        return (self._wrapped(written) if wraps else written).replace(_SOFT_SPACE, " ")

    def _code(self, code: NativeCode, style: Style, native: Native) -> str:
        start, end = code.native
        written = self._text[start:end]
        if _is_emphasis(code) and _DELIMITER.fullmatch(written):
            if style.html:
                return f"<{code.identity}>" if code.shape == "open" else f"</{code.identity}>"
            return written.replace("_", "*") if style.asterisks else written
        if style.html and _HARD_BREAK.match(written):
            return "<br>"
        if start in self._endings and code.shape != "open":
            return self._endings[start] + written.removeprefix("]").removeprefix("[]")
        return native(start, end)

    def _escaped(self, text: str, style: Style) -> str:
        def escape(sign: re.Match[str]) -> str:
            is_needless = sign[0] in self._literal and not style.escapes_all and sign[0] != "{"
            return sign[0] if is_needless else self._spellings.get(sign[0], "\\" + sign[0])

        signs = _ANY_SIGN if style.escapes_all else _SIGN
        spelled = "".join(map(re.escape, self._spellings))
        if spelled:
            signs = re.compile(f"{signs.pattern}|[{spelled}]")
        text = signs.sub(escape, text)
        if self._kind in (Kind.CELL, Kind.FIRST_CELL):
            # A table is cut into cells before any escape is read.
            text = re.sub(r"\\\\(?=\||$)|(\\.)|\|", lambda sign: sign[1] or _IN_CELL[sign[0]], text)
        elif style.escapes_all:
            text = re.sub(r"(\\.)|\|", lambda sign: sign[1] or "&#124;", text)
        if self._kind is Kind.LABEL:
            text = re.sub(r"^\{", r"\\{", text.replace('"', "&quot;"))
        return text

    def _wrapped(self, text: str) -> str:
        """Break the text into as many lines as the block had, of about the same lengths."""
        gaps = [
            gap.start()
            for gap in re.finditer(rf"(?<![\\\s]){_SOFT_SPACE}", text)
            if not _UNSAFE_AT_LINE_START.match(text[gap.end() : gap.end() + 40].replace(_SOFT_SPACE, " "))
        ]
        pieces = []
        position = 0
        first = 0
        for length, line_end in self._line_ends:
            wanted = length * len(text) / self._length
            near = bisect_left(gaps, wanted, first)
            choices = range(max(first, near - 1), min(len(gaps), near + 1))
            if not choices:
                break
            best = min(choices, key=lambda index: abs(gaps[index] - wanted))
            pieces += [text[position : gaps[best]], line_end]
            position = gaps[best] + 1
            first = best + 1
        return "".join([*pieces, text[position:]])


def _at_line_start(text: str, is_whole_line: bool) -> str:
    if not _OPENS_BLOCK.match(text if is_whole_line else text + "x"):
        return text
    digits = len(text) - len(text.lstrip("0123456789"))
    return f"{text[:digits]}\\{text[digits:]}"


def _opens_link(part: str | NativeCode) -> bool:
    return (
        isinstance(part, NativeCode)
        and part.shape != "close"
        and part.identity.startswith(("a href=", " text=[", "code text=["))
    )


def snippet_of(kind: Kind, written: str) -> str:
    """Return a small file in which a block's text has the surroundings that matter."""
    written = re.sub(r"(?:\r\n?|\n)[ \t>]*", "\n", written)
    if kind is Kind.CELL:
        return f"|{written}|\n|-|"
    if kind is Kind.FIRST_CELL:
        return f"{written}|1\n-|-"
    if kind is Kind.UNDERLINED:
        return f"\n{written}\n---"
    return f"\n{written}" if kind is Kind.PARAGRAPH else f"# {written}"


def write_caption(caption: Caption, text: str, original: str) -> str:
    """Write a description or a title. Code and templates stay as the original has them."""
    signs = re.compile(rf"[\\|{re.escape(caption.before + caption.after)}]|&(?=#?\w++;)|\{{(?=[{{%])")
    if not caption.before:
        signs = re.compile(r"[\\|\[\]`<$]|&(?=#?\w++;)|\{(?=[{%])|^[\^@]")
    pieces = _VERBATIM.split(" ".join(text.replace("\0", "\ufffd").split()))
    written = "".join(_caption_pieces(pieces, signs, original))
    return caption.before + written + caption.after


def _caption_pieces(pieces: list[str], signs: re.Pattern[str], original: str) -> Iterator[str]:
    for index, piece in enumerate(pieces):
        if index % 2 and piece in original:
            yield piece
        else:
            yield signs.sub(lambda sign: "&#92;" if sign[0] == "\\" else "\\" + sign[0], piece)
