"""Writing a translation as Markdown that says just what the translation says.

Whether a character is markup depends on its neighbours. So a text is first written in the plainest style and
read back. Only if that changes it is it written with more escapes, or with HTML for its emphasis.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from dragoman.formats.inline import NativeCode, TextFragment
from dragoman.formats.markdown.blocks import Block, BlockKind, BlockLayout
from dragoman.formats.markdown.inline import Caption, InlineContent

Parts = Sequence[str | NativeCode]
SourceSlice = Callable[[int, int], str]  # It returns the file's markup between two offsets.

_SPECIAL = re.compile(r"&(?=#?\w++;)|(?<![^\W_])_|_(?![^\W_])|\{(?=[{%])|[\\`*\[\]<~]")
_POSSIBLY_SPECIAL = re.compile(rf"{_SPECIAL.pattern}|[{{$#:&]")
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
_KINDS_AT_LINE_START = (BlockKind.PARAGRAPH, BlockKind.SETEXT_HEADING, BlockKind.FIRST_CELL)
_CELL_ESCAPES = {"|": "\\|", "\\\\": "&#92;"}
_SOFT_SPACE = "\0"  # Until lines are broken, this marks the spaces that are not in code.
_WHITESPACE = re.compile(r"[ \t\r\n\f]+")
_LOOKAHEAD = 40  # characters, to see what a new line would start with


class WritingStyle(NamedTuple):
    """How cautiously a translation is written."""

    escapes_all: bool = False
    uses_asterisks: bool = False  # in place of underscores, which do not work inside a word
    uses_html: bool = False


# They are tried in this order.
STYLES = (
    WritingStyle(),
    WritingStyle(uses_asterisks=True),
    WritingStyle(escapes_all=True, uses_asterisks=True),
    WritingStyle(uses_html=True),
    WritingStyle(escapes_all=True, uses_html=True),
)


def normalise_spaces(parts: Parts) -> list[str | NativeCode]:
    """Return the parts with single spaces, which stand outside emphasis and not beside a line's end."""
    normalised: list[str | NativeCode] = []
    is_space_pending = False
    for part in parts:
        if isinstance(part, str):
            text = _WHITESPACE.sub(" ", part.replace("\0", "\ufffd"))
            if text.startswith(" "):
                is_space_pending = True
            if text.strip(" "):
                _append_part(normalised, text.strip(" "), is_space_pending)
                is_space_pending = text.endswith(" ")
        elif _is_emphasis(part) and part.shape == "close":
            normalised.append(part)
        else:
            _append_part(normalised, part, is_space_pending)
            is_space_pending = False
    return _join_texts(normalised)


def _append_part(parts: list[str | NativeCode], part: str | NativeCode, is_after_space: bool) -> None:
    """Append a part. The space before it goes in front of any emphasis that has just been opened."""
    if is_after_space:
        index = len(parts)
        while index > 0 and _opens_emphasis(parts[index - 1]):
            index -= 1
        if index > 0 and not _is_break(parts[index - 1]) and not _is_break(part):
            parts.insert(index, " ")
    parts.append(part)


def _join_texts(parts: Parts) -> list[str | NativeCode]:
    joined: list[str | NativeCode] = []
    for is_text, group in groupby(parts, lambda part: isinstance(part, str)):
        if is_text:
            joined.append("".join(map(str, group)))
        else:
            joined.extend(group)
    return joined


def _opens_emphasis(part: str | NativeCode) -> bool:
    return isinstance(part, NativeCode) and _is_emphasis(part) and part.shape == "open"


def _is_emphasis(code: NativeCode) -> bool:
    return code.identity in ("em", "strong", "s")


def _is_break(part: str | NativeCode) -> bool:
    return isinstance(part, NativeCode) and part.name == "br"


def canonical_form(fragment: TextFragment, text: str) -> list[str | tuple[str, str]]:
    """Return what must be equal in a translation and in what is read back."""
    parts = normalise_spaces(list(fragment.parts(text)))
    return [
        " ".join(part.split()) if isinstance(part, str) else (part.shape, part.identity) for part in parts
    ]


class BlockWriter:
    """Writes the translations of one block."""

    def __init__(self, block: Block, inline: InlineContent, layout: BlockLayout, source_text: str) -> None:
        self._kind = block.kind
        self._text = layout.text
        self._link_endings = inline.link_endings
        self._line_ends: list[tuple[int, str]] = []  # how far into the block each is, and how it is written
        self._length = 0
        self._unescaped_characters: set[str] = set()
        spellings: dict[str, str] = {}
        for token in inline.tokens:
            markup = layout.text[token.start : token.end]
            if token.name == "softbreak" and not token.protection:
                self._line_ends.append((self._length, source_text[token.start : token.end]))
                markup = " "
            elif token.content == markup:
                self._unescaped_characters.update(markup)
            elif token.content:
                spellings[token.content] = markup
            self._length += len(markup)
        # A character that the source always escapes is escaped in the same way.
        self._spellings = {
            character: markup
            for character, markup in spellings.items()
            if len(character) == 1 and character not in self._unescaped_characters
        }

    def write(self, parts: Parts, style: WritingStyle, source_slice: SourceSlice, *, wrap: bool) -> str:
        """Return the Markdown for parts from `normalise_spaces`. `wrap` restores the block's line breaks."""
        pieces: list[str] = []
        for index, part in enumerate(parts):
            if isinstance(part, NativeCode):
                pieces.append(self._write_code(part, style, source_slice))
                continue
            is_last = index == len(parts) - 1
            # Before a link, an exclamation mark would make it an image.
            if part.endswith("!") and not is_last and _opens_link(parts[index + 1]):
                text = self._escape(part[:-1], style) + "\\!"
            else:
                text = self._escape(part, style)
            # After a footnote's mark, a bracket would make it a link.
            if text.startswith("(") and pieces and pieces[-1].endswith("]"):
                text = "\\" + text
            if self._kind in _KINDS_AT_LINE_START and (index == 0 or _is_break(parts[index - 1])):
                text = _escape_line_start(text, is_last)
            pieces.append(text.replace(" ", _SOFT_SPACE))
        markup = "".join(pieces)
        if wrap:
            markup = self._wrap(markup)
        return markup.replace(_SOFT_SPACE, " ")

    def _write_code(self, code: NativeCode, style: WritingStyle, source_slice: SourceSlice) -> str:
        start, end = code.native
        markup = self._text[start:end]
        if _is_emphasis(code) and _DELIMITER.fullmatch(markup):
            if style.uses_html:
                return f"<{code.identity}>" if code.shape == "open" else f"</{code.identity}>"
            return markup.replace("_", "*") if style.uses_asterisks else markup
        if style.uses_html and _HARD_BREAK.match(markup):
            return "<br>"
        if start in self._link_endings and code.shape != "open":
            return self._link_endings[start] + markup.removeprefix("]").removeprefix("[]")
        return source_slice(start, end)

    def _escape(self, text: str, style: WritingStyle) -> str:
        def escape(match: re.Match[str]) -> str:
            character = match[0]
            if character in self._unescaped_characters and not style.escapes_all and character != "{":
                return character
            return self._spellings.get(character, "\\" + character)

        special = _POSSIBLY_SPECIAL if style.escapes_all else _SPECIAL
        if self._spellings:
            special = re.compile(f"{special.pattern}|[{''.join(map(re.escape, self._spellings))}]")
        text = special.sub(escape, text)
        if self._kind in (BlockKind.CELL, BlockKind.FIRST_CELL):
            # A table is cut into cells before any escape is read.
            text = re.sub(r"\\\\(?=\||$)|(\\.)|\|", lambda match: match[1] or _CELL_ESCAPES[match[0]], text)
        elif style.escapes_all:
            text = re.sub(r"(\\.)|\|", lambda match: match[1] or "&#124;", text)
        if self._kind is BlockKind.LABEL:
            text = re.sub(r"^\{", r"\\{", text.replace('"', "&quot;"))
        return text

    def _wrap(self, text: str) -> str:
        """Break the text into as many lines as the block had, of about the same lengths."""
        gaps = _find_break_points(text)
        pieces = []
        position = 0
        first_unused = 0
        for length, line_end in self._line_ends:
            ideal_offset = length * len(text) / self._length
            following = bisect_left(gaps, ideal_offset, first_unused)
            candidates = range(max(first_unused, following - 1), min(len(gaps), following + 1))
            if not candidates:
                break
            nearest = min(candidates, key=lambda index: abs(gaps[index] - ideal_offset))
            pieces += [text[position : gaps[nearest]], line_end]
            position = gaps[nearest] + 1
            first_unused = nearest + 1
        return "".join([*pieces, text[position:]])


def _find_break_points(text: str) -> list[int]:
    """Return the offsets of the spaces at which a line may end without starting a new block."""
    offsets = []
    for space in re.finditer(rf"(?<![\\\s]){_SOFT_SPACE}", text):
        next_line = text[space.end() : space.end() + _LOOKAHEAD].replace(_SOFT_SPACE, " ")
        if not _UNSAFE_AT_LINE_START.match(next_line):
            offsets.append(space.start())
    return offsets


def _escape_line_start(text: str, is_whole_line: bool) -> str:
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


def build_snippet(kind: BlockKind, markup: str) -> str:
    """Return a small file in which a block's text has the surroundings that matter."""
    markup = re.sub(r"(?:\r\n?|\n)[ \t>]*", "\n", markup)
    if kind is BlockKind.CELL:
        return f"|{markup}|\n|-|"
    if kind is BlockKind.FIRST_CELL:
        return f"{markup}|1\n-|-"
    if kind is BlockKind.SETEXT_HEADING:
        return f"\n{markup}\n---"
    return f"\n{markup}" if kind is BlockKind.PARAGRAPH else f"# {markup}"


def write_caption(caption: Caption, text: str, original: str) -> str:
    """Return the Markdown for a description or a title. Code and templates stay as `original` has them."""
    if caption.before:
        quotes = re.escape(caption.before + caption.after)
        special = re.compile(rf"[\\|{quotes}]|&(?=#?\w++;)|\{{(?=[{{%])")
    else:
        special = re.compile(r"[\\|\[\]`<$]|&(?=#?\w++;)|\{(?=[{%])|^[\^@]")
    one_line = " ".join(text.replace("\0", "\ufffd").split())
    pieces = []
    for index, piece in enumerate(_VERBATIM.split(one_line)):
        is_verbatim = index % 2 == 1 and piece in original
        pieces.append(piece if is_verbatim else special.sub(_escape_in_caption, piece))
    return caption.before + "".join(pieces) + caption.after


def _escape_in_caption(match: re.Match[str]) -> str:
    return "&#92;" if match[0] == "\\" else "\\" + match[0]
