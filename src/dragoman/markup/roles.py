"""Deciding what each placeholder does in its segment: stand for a word, mark words up, or break the text.

The tags that file formats generate say so by their name: `<v1/>` stands for a word, `<m1/>` takes no room,
and `<br1/>`, `<tab1/>` and `<seg1/>` are breaks. Any other unpaired tag is judged by the spaces around it.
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
from dragoman.text.editing import EditedText, Span, TextEdit

MAX_NESTING = 100
_BLOCK_TAG = re.compile(
    r"br\d*|tab\d+|seg\d+|p|div|li|[uod]l|d[td]|table|t[rdh]|h[1-6r]|blockquote|body|html|head"
)
_OPENING_PUNCTUATION = "([\"'„“«»‘"
_CLOSING_PUNCTUATION = ".,;:!?)]\"'”“«»’…"
_SCRIPT_TAG = re.compile(r"su[bp]\d*")


class NestingError(DragomanError):
    """A segment's tags are nested too deeply. A caller that knows the file adds its name."""


class InlineRole(Enum):
    """How masking treats an inline code."""

    VARIABLE = auto()  # It stands for a word, and becomes a mask token.
    OPEN = auto()  # It begins a pair of tags, which is lifted out and projected onto the translation.
    CLOSE = auto()
    MARK = auto()  # It is an unpaired tag that takes no room, and stays beside its word.
    SOFT_BREAK = auto()  # It is a line break inside a sentence, in place of a space.
    BREAK = auto()  # It separates two texts that are translated apart.


class InlineCode(NamedTuple):
    """A placeholder with its role, or several that belong together, as those of `H<sub>2</sub>O` do."""

    start: int
    end: int
    text: str
    role: InlineRole


def find_inline_codes(text: str, known: Collection[str] = ()) -> list[InlineCode]:
    """Return a text's inline codes in order. `known` is as for `find_placeholders`."""
    return assign_roles(text, find_placeholders(text, known))


def assign_roles(text: str, placeholders: Sequence[Placeholder]) -> list[InlineCode]:
    """Give each placeholder its role. Those that are part of one formula or path become one code."""
    if not placeholders:
        return []
    closing_of = find_tag_pairs(placeholders)
    opening_of = {closing: opening for opening, closing in closing_of.items()}
    codes: list[InlineCode] = []
    depth = 0
    for index, placeholder in enumerate(placeholders):
        if index in closing_of:
            depth += 1
            if depth > MAX_NESTING:
                raise NestingError(f"a segment has tags nested over {MAX_NESTING} deep; simplify it")
            role = InlineRole.BREAK if is_break(placeholder) else InlineRole.OPEN
        elif index in opening_of:
            depth -= 1
            role = InlineRole.BREAK if is_break(placeholders[opening_of[index]]) else InlineRole.CLOSE
        else:
            role = _choose_unpaired_role(text, placeholder)
        codes.append(InlineCode(placeholder.start, placeholder.end, placeholder.text, role))
    if any(placeholder.kind == "tag" for placeholder in placeholders):
        codes = _merge_formulas(text, codes, closing_of | opening_of)
    path_edges = _find_path_edges(placeholders)
    return _merge_paths(text, codes, path_edges) if path_edges else codes


def is_break(placeholder: Placeholder) -> bool:
    """Tell whether a placeholder separates two texts, as a line feed, a block's tag or a condition does."""
    if placeholder.kind != "tag":
        return placeholder.kind == "break"
    return bool(_BLOCK_TAG.fullmatch(tag_name(placeholder.text)) or CONTROL.fullmatch(placeholder.text))


def _choose_unpaired_role(text: str, placeholder: Placeholder) -> InlineRole:
    if is_break(placeholder):
        return InlineRole.SOFT_BREAK if _interrupts_sentence(text, placeholder) else InlineRole.BREAK
    if placeholder.kind != "tag":
        return InlineRole.VARIABLE
    name = tag_name(placeholder.text).rstrip("0123456789")
    if name == "v" and placeholder.text.endswith("/>"):
        return InlineRole.VARIABLE
    # A space or the edge of the text leaves an empty string, which passes both tests.
    before = text[max(0, placeholder.start - 1) : placeholder.start].strip()
    after = text[placeholder.end : placeholder.end + 1].strip()
    stands_like_a_word = before in _OPENING_PUNCTUATION and after in _CLOSING_PUNCTUATION
    return InlineRole.VARIABLE if stands_like_a_word and name != "m" else InlineRole.MARK


def _interrupts_sentence(text: str, placeholder: Placeholder) -> bool:
    """Tell whether a line break comes after a word or a comma, and before a lower-case letter."""
    before = text[max(0, placeholder.start - 2) : placeholder.start].rstrip(" ")
    after = text[placeholder.end : placeholder.end + 2].lstrip(" ")
    is_line_break = placeholder.text == "\\n" or tag_name(placeholder.text).startswith("br")
    return is_line_break and (before[-1:].isalpha() or before.endswith(",")) and after[:1].islower()


def _find_path_edges(placeholders: Sequence[Placeholder]) -> set[int]:
    """Return the offsets at which a path starts or ends with a separator."""
    words = [placeholder for placeholder in placeholders if placeholder.kind == "word"]
    starts = {word.start for word in words if word.text[0] in "/\\"}
    ends = {word.end for word in words if word.text[-1] in "/\\"}
    return starts | ends


def _merge_paths(text: str, codes: list[InlineCode], edges: set[int]) -> list[InlineCode]:
    """Merge a variable with the path around it, as in `$HOME/work`, so that no engine can separate them."""
    merged: list[InlineCode] = []
    for code in codes:
        touches = bool(merged) and merged[-1].end == code.start and code.start in edges
        if touches and {merged[-1].role, code.role} <= {InlineRole.VARIABLE, InlineRole.MARK}:
            start = merged.pop().start
            merged.append(InlineCode(start, code.end, text[start : code.end], InlineRole.VARIABLE))
        else:
            merged.append(code)
    return merged


def _merge_formulas(text: str, codes: list[InlineCode], partners: dict[int, int]) -> list[InlineCode]:
    """Make one variable of each value such as 10³ or H₂O, and one mark of each footnote's number.

    `partners` maps the index of each paired tag to that of the other tag of its pair.
    """
    skeleton = EditedText(text, [TextEdit(code.start, code.end, _skeleton_character(code)) for code in codes])
    replacements: dict[int, InlineCode | None] = {}  # None removes a code.
    for span, is_value in formulas.find_formulas(skeleton.text):
        start, end, inside = _trim_formula(skeleton.map_backward(span), codes, partners)
        if not inside:
            continue
        for index in inside:
            replacements[index] = None
            # A tag whose partner is inside the value has to stay on its side of it.
            partner = partners.get(index, index)
            if partner not in inside:
                replacements.setdefault(partner, codes[partner]._replace(role=InlineRole.BREAK))
        role = InlineRole.VARIABLE if is_value else InlineRole.MARK
        replacements[inside.start] = InlineCode(start, end, text[start:end], role)
    if not replacements:
        return codes
    replaced = (replacements.get(index, code) for index, code in enumerate(codes))
    return [code for code in replaced if code is not None]


def _trim_formula(span: Span, codes: list[InlineCode], partners: dict[int, int]) -> tuple[int, int, range]:
    """Drop the tags at a formula's edges that enclose more than it. Return its span and code indices."""
    start, end = span
    first = bisect_left(codes, start, key=lambda code: code.start)
    stop = bisect_left(codes, end, key=lambda code: code.start)

    def has_partner_outside(index: int) -> bool:
        return index in partners and not first <= partners[index] < stop

    while first < stop and codes[first].start == start and has_partner_outside(first):
        start = codes[first].end
        first += 1
    while first < stop and codes[stop - 1].end == end and has_partner_outside(stop - 1):
        stop -= 1
        end = codes[stop].start
    return start, end, range(first, stop)


def _skeleton_character(code: InlineCode) -> str:
    if not code.text.startswith("<"):
        return formulas.OTHER
    if code.role is InlineRole.OPEN:
        return formulas.RAISE if _SCRIPT_TAG.fullmatch(tag_name(code.text)) else formulas.OPEN
    if code.role is InlineRole.CLOSE:
        return formulas.CLOSE
    return formulas.MARK if code.role is InlineRole.MARK else formulas.OTHER
