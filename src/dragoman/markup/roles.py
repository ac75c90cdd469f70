"""What each tag and variable does in its segment.

The tags that formats make up say so by their name: `<v1/>` stands for a word, `<m1/>` takes no room, and
`<br1/>`, `<tab1/>` and `<seg1/>` are breaks. Any other lone tag is judged by the spaces around it.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.markup import formulas
from dragoman.markup.grammar import Placeholder, find_placeholders, tag_name, tag_pairs
from dragoman.markup.patterns import CONTROL
from dragoman.text.rewriting import Change, Rewriting

MAX_NESTING = 100
_BLOCKS = re.compile(
    r"br\d*|tab\d+|seg\d+|p|div|li|[uod]l|d[td]|table|t[rdh]|h[1-6r]|blockquote|body|html|head"
)
_BEFORE_A_WORD, _AFTER_A_WORD = "([\"'„“«»‘", ".,;:!?)]\"'”“«»’…"
_RAISED = re.compile(r"su[bp]\d*")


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


def find_pieces(text: str, known: Collection[str] = ()) -> list[Piece]:
    """Return a text's pieces with their roles. `known` are the variables of its source."""
    return with_roles(text, find_placeholders(text, known))


def with_roles(text: str, placeholders: Sequence[Placeholder]) -> list[Piece]:
    """Give each placeholder its role. Those that are part of one value become one piece."""
    if not placeholders:
        return []
    pairs = tag_pairs(placeholders)
    openings = {closing: opening for opening, closing in pairs.items()}
    pieces: list[Piece] = []
    depth = 0
    for number, placeholder in enumerate(placeholders):
        role = Role.OPEN if number in pairs else Role.CLOSE if number in openings else None
        depth += (role is Role.OPEN) - (role is Role.CLOSE)
        if depth > MAX_NESTING:
            raise NestingError(f"a segment has tags nested over {MAX_NESTING} deep; simplify it")
        if is_break(placeholders[openings.get(number, number)]):
            role = Role.SOFT_BREAK if not role and _interrupts_sentence(text, placeholder) else Role.BREAK
        pieces.append(Piece(*placeholder[:3], role or _lone_role(text, placeholder)))
    if any(placeholder.kind == "tag" for placeholder in placeholders):
        pieces = _with_formulas_sealed(text, pieces, pairs | openings)
    path_edges = _path_edges(placeholders)
    return _with_paths_joined(text, pieces, path_edges) if path_edges else pieces


def is_break(piece: Placeholder) -> bool:
    """Tell whether a piece parts two texts, as a line feed, a block's tag and a template's condition do."""
    if piece.kind != "tag":
        return piece.kind == "break"
    return bool(_BLOCKS.fullmatch(tag_name(piece.text)) or CONTROL.fullmatch(piece.text))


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


def _path_edges(placeholders: Sequence[Placeholder]) -> set[int]:
    """Return the places where a path starts or ends with a separator."""
    words = [piece for piece in placeholders if piece.kind == "word"]
    starts = {word.start for word in words if word.text[0] in "/\\"}
    return starts | {word.end for word in words if word.text[-1] in "/\\"}


def _with_paths_joined(text: str, pieces: list[Piece], edges: set[int]) -> list[Piece]:
    """A variable in a path, as in `$HOME/work`, makes one piece with it, so that no engine can part them."""
    runs: list[list[Piece]] = []
    for piece in pieces:
        touches = bool(runs) and runs[-1][-1].end == piece.start and piece.start in edges
        if touches and {runs[-1][-1].role, piece.role} <= {Role.VARIABLE, Role.MARK}:
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return [
        Piece(run[0].start, run[-1].end, text[run[0].start : run[-1].end], Role.VARIABLE)
        if run[1:]
        else run[0]
        for run in runs
    ]


def _with_formulas_sealed(text: str, pieces: list[Piece], partners: dict[int, int]) -> list[Piece]:
    """A tag inside a value stays where it is: 10³ and H₂O are variables, and a note's number a mark."""
    skeleton = Rewriting(text, (Change(piece.start, piece.end, _sign(piece)) for piece in pieces))
    replaced: dict[int, Piece | None] = {}
    for span, is_value in formulas.formulas(skeleton.text):
        start, end = skeleton.backward(span)
        first = bisect_left(pieces, start, key=lambda piece: piece.start)
        stop = bisect_left(pieces, end, key=lambda piece: piece.start)
        # The tags at its edges may be around more than it.
        while (
            first < stop and pieces[first].start == start and not first <= partners.get(first, first) < stop
        ):
            start = pieces[first].end
            first += 1
        while (
            first < stop and pieces[stop - 1].end == end and not first <= partners.get(stop - 1, first) < stop
        ):
            stop -= 1
            end = pieces[stop].start
        for number in range(first, stop):
            replaced[number] = None
            # A tag whose partner is inside the value has to stay on its side of it.
            partner = partners.get(number, number)
            if not first <= partner < stop:
                replaced.setdefault(partner, pieces[partner]._replace(role=Role.BREAK))
        if first < stop:
            replaced[first] = Piece(start, end, text[start:end], Role.VARIABLE if is_value else Role.MARK)
    if not replaced:
        return pieces
    return list(filter(None, (replaced.get(number, piece) for number, piece in enumerate(pieces))))


def _sign(piece: Piece) -> str:
    if not piece.text.startswith("<"):
        return formulas.OTHER
    if piece.role is Role.OPEN:
        return formulas.RAISE if _RAISED.fullmatch(tag_name(piece.text)) else formulas.OPEN
    return {Role.CLOSE: formulas.CLOSE, Role.MARK: formulas.MARK}.get(piece.role, formulas.OTHER)
