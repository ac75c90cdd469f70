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
from dragoman.markup.grammar import Placeholder, find_placeholders, find_tag_pairs, tag_name
from dragoman.markup.patterns import CONTROL
from dragoman.text.editing import EditedText, TextEdit

MAX_NESTING = 100
_BLOCKS = re.compile(
    r"br\d*|tab\d+|seg\d+|p|div|li|[uod]l|d[td]|table|t[rdh]|h[1-6r]|blockquote|body|html|head"
)
_BEFORE_A_WORD, _AFTER_A_WORD = "([\"'„“«»‘", ".,;:!?)]\"'”“«»’…"
_RAISED = re.compile(r"su[bp]\d*")


class NestingError(DragomanError):
    """For a caller that knows the file to name it."""


class InlineRole(Enum):
    VARIABLE = auto()
    OPEN = auto()
    CLOSE = auto()
    MARK = auto()
    SOFT_BREAK = auto()  # inside a sentence, in place of a space
    BREAK = auto()


class InlineCode(NamedTuple):
    start: int
    end: int
    text: str
    role: InlineRole


def find_inline_codes(text: str, known: Collection[str] = ()) -> list[InlineCode]:
    """Return a text's pieces with their roles. `known` are the variables of its source."""
    return assign_roles(text, find_placeholders(text, known))


def assign_roles(text: str, placeholders: Sequence[Placeholder]) -> list[InlineCode]:
    """Give each placeholder its role. Those that are part of one value become one piece."""
    if not placeholders:
        return []
    pairs = find_tag_pairs(placeholders)
    openings = {closing: opening for opening, closing in pairs.items()}
    pieces: list[InlineCode] = []
    depth = 0
    for number, placeholder in enumerate(placeholders):
        role = InlineRole.OPEN if number in pairs else InlineRole.CLOSE if number in openings else None
        depth += (role is InlineRole.OPEN) - (role is InlineRole.CLOSE)
        if depth > MAX_NESTING:
            raise NestingError(f"a segment has tags nested over {MAX_NESTING} deep; simplify it")
        if is_break(placeholders[openings.get(number, number)]):
            role = (
                InlineRole.SOFT_BREAK
                if not role and _interrupts_sentence(text, placeholder)
                else InlineRole.BREAK
            )
        pieces.append(InlineCode(*placeholder[:3], role or _lone_role(text, placeholder)))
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


def _lone_role(text: str, piece: Placeholder) -> InlineRole:
    name = tag_name(piece.text).rstrip("0123456789")
    if piece.kind != "tag" or (name == "v" and piece.text.endswith("/>")):
        return InlineRole.VARIABLE
    before, after = (
        text[max(0, piece.start - 1) : piece.start].strip(),
        text[piece.end : piece.end + 1].strip(),
    )
    return (
        InlineRole.VARIABLE
        if name != "m" and before in _BEFORE_A_WORD and after in _AFTER_A_WORD
        else InlineRole.MARK
    )


def _path_edges(placeholders: Sequence[Placeholder]) -> set[int]:
    """Return the places where a path starts or ends with a separator."""
    words = [piece for piece in placeholders if piece.kind == "word"]
    starts = {word.start for word in words if word.text[0] in "/\\"}
    return starts | {word.end for word in words if word.text[-1] in "/\\"}


def _with_paths_joined(text: str, pieces: list[InlineCode], edges: set[int]) -> list[InlineCode]:
    """A variable in a path, as in `$HOME/work`, makes one piece with it, so that no engine can part them."""
    runs: list[list[InlineCode]] = []
    for piece in pieces:
        touches = bool(runs) and runs[-1][-1].end == piece.start and piece.start in edges
        if touches and {runs[-1][-1].role, piece.role} <= {InlineRole.VARIABLE, InlineRole.MARK}:
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return [
        InlineCode(run[0].start, run[-1].end, text[run[0].start : run[-1].end], InlineRole.VARIABLE)
        if run[1:]
        else run[0]
        for run in runs
    ]


def _with_formulas_sealed(text: str, pieces: list[InlineCode], partners: dict[int, int]) -> list[InlineCode]:
    """A tag inside a value stays where it is: 10³ and H₂O are variables, and a note's number a mark."""
    skeleton = EditedText(text, (TextEdit(piece.start, piece.end, _sign(piece)) for piece in pieces))
    replaced: dict[int, InlineCode | None] = {}
    for span, is_value in formulas.find_formulas(skeleton.text):
        start, end = skeleton.map_backward(span)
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
                replaced.setdefault(partner, pieces[partner]._replace(role=InlineRole.BREAK))
        if first < stop:
            replaced[first] = InlineCode(
                start, end, text[start:end], InlineRole.VARIABLE if is_value else InlineRole.MARK
            )
    if not replaced:
        return pieces
    return list(filter(None, (replaced.get(number, piece) for number, piece in enumerate(pieces))))


def _sign(piece: InlineCode) -> str:
    if not piece.text.startswith("<"):
        return formulas.OTHER
    if piece.role is InlineRole.OPEN:
        return formulas.RAISE if _RAISED.fullmatch(tag_name(piece.text)) else formulas.OPEN
    return {InlineRole.CLOSE: formulas.CLOSE, InlineRole.MARK: formulas.MARK}.get(piece.role, formulas.OTHER)
