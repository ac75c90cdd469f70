"""What each tag and variable does in its segment.

The tags that formats make up say so by their name: `<v1/>` stands for a word, `<m1/>` takes no room, and
`<br1/>`, `<tab1/>` and `<seg1/>` are breaks. Any other lone tag is judged by the spaces around it.
"""

import re
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.markup.grammar import Placeholder, find_placeholders, tag_name, tag_pairs

MAX_NESTING = 100
_BLOCKS = re.compile(
    r"br\d*|tab\d+|seg\d+|p|div|li|[uod]l|d[td]|table|t[rdh]|h[1-6r]|blockquote|body|html|head"
)
_BEFORE_A_WORD, _AFTER_A_WORD = "([\"'„“«»‘", ".,;:!?)]\"'”“«»’…"
_WORD_BEFORE, _WORD_AFTER = re.compile(r"\w*$"), re.compile(r"\w*")
_INDEX = re.compile(r"[\[(]?[\d*†+−-]{1,4}[\])]?")
_LONGEST_SYMBOL, _MOST_TAGS_ON_AN_INDEX = 3, 6


class NestingError(DragomanError):
    """For a caller that knows the file to name it."""


class Role(Enum):
    VARIABLE = auto()
    OPEN = auto()
    CLOSE = auto()
    MARK = auto()
    SOFT_BREAK = auto()  # inside a sentence, in place of a space
    BREAK = auto()


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    role: Role


def find_pieces(text: str) -> list[Piece]:
    found = find_placeholders(text)
    pairs = tag_pairs(found) if found else {}
    closing = set(pairs.values())
    pieces, depth = [], 0
    for number, one in enumerate(found):
        role = Role.OPEN if number in pairs else Role.CLOSE if number in closing else None
        depth += (role is Role.OPEN) - (role is Role.CLOSE)
        if depth > MAX_NESTING:
            raise NestingError(f"a segment has tags nested over {MAX_NESTING} deep; simplify it")
        if one.kind == "break" or (one.kind == "tag" and _BLOCKS.fullmatch(tag_name(one.text))):
            role = Role.SOFT_BREAK if not role and _interrupts_sentence(text, one) else Role.BREAK
        pieces.append(Piece(one.start, one.end, one.text, role or _lone_role(text, one)))
    return _with_indices_sealed(text, pieces, pairs) if pairs else pieces


def _interrupts_sentence(text: str, piece: Placeholder) -> bool:
    before, after = (
        text[max(0, piece.start - 2) : piece.start].rstrip(" "),
        text[piece.end : piece.end + 2].lstrip(" "),
    )
    is_line_break = piece.text == "\\n" or tag_name(piece.text).startswith("br")
    return is_line_break and (before[-1:].isalpha() or before.endswith(",")) and after[:1].islower()


def _lone_role(text: str, piece: Placeholder) -> Role:
    name = tag_name(piece.text).rstrip("0123456789")
    if piece.kind != "tag" or (name == "v" and piece.text.endswith("/>")):
        return Role.VARIABLE
    before, after = (
        text[max(0, piece.start - 1) : piece.start].strip(),
        text[piece.end : piece.end + 1].strip(),
    )
    return Role.VARIABLE if name != "m" and before in _BEFORE_A_WORD and after in _AFTER_A_WORD else Role.MARK


def _with_indices_sealed(text: str, pieces: list[Piece], pairs: dict[int, int]) -> list[Piece]:
    """A raised or lowered number is no part of its word: a note's number is a mark, and H₂O a variable."""
    sealed: list[Piece] = []
    at = 0
    while at < len(pieces):
        piece, last = pieces[at], pairs.get(at, at)
        group = pieces[at : last + 1] if last - at < _MOST_TAGS_ON_AN_INDEX else []
        inner = "".join(text[left.end : right.start] for left, right in pairwise(group))
        before = text[max(sealed[-1].end if sealed else 0, piece.start - 10) : piece.start]
        is_plain = all(one.role in (Role.OPEN, Role.CLOSE) for one in group)
        if is_plain and _INDEX.fullmatch(inner) and (before[-1:].isalpha() or before[-1:] in tuple(".,;)”")):
            start, end = piece.start, pieces[last].end
            left = len(_WORD_BEFORE.findall(before)[0])
            right = len(
                _WORD_AFTER.findall(
                    text[end : min([end + 10, *(one.start for one in pieces[last + 1 : last + 2])])]
                )[0]
            )
            if 0 < left <= _LONGEST_SYMBOL and right <= _LONGEST_SYMBOL:
                piece, at = (
                    Piece(start - left, end + right, text[start - left : end + right], Role.VARIABLE),
                    last,
                )
            elif not right:
                piece, at = Piece(start, end, text[start:end], Role.MARK), last
        sealed.append(piece)
        at += 1
    return sealed
