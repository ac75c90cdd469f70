"""A segment taken apart, so that engines see only words and cannot damage the rest.

Breaks and the tags at the edges make a frame. Between them are the passages: plain text in which a stand-in,
such as `{0}`, takes the place of each variable, and from which the other tags are lifted out.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from dragoman.markup.grammar import Placeholder, find_placeholders
from dragoman.markup.roles import InlineCode, InlineRole, assign_roles, find_inline_codes
from dragoman.text.editing import EditedText, Span, TextEdit
from dragoman.text.lines import clean_control_characters

MASK_TOKEN = re.compile(r"\{ ?([0-9]{1,6}) ?\}")  # as it may come back
_BULLET = re.compile(r"\s*(?:[-–—•*♪#>]{1,3}\s+)?")
_ODD_SPACE = re.compile(r"\s\s+|[^\S ]")


class LiftedTag(NamedTuple):
    position: int  # in the passage's text
    text: str
    role: InlineRole


@dataclass(frozen=True, slots=True)
class MaskedRun:
    raw: str
    text: str
    variables: Sequence[str] = ()
    tags: Sequence[LiftedTag] = ()
    masking: EditedText | None = None  # from `typed` to `text`


class MaskedSegment(NamedTuple):
    frame: list[str]  # before, between and after the passages
    runs: list[MaskedRun]

    @property
    def text(self) -> str:
        return " ".join(passage.text for passage in self.runs)

    def fill_frame(self, texts: Sequence[str]) -> str:
        return "".join(map(str.__add__, self.frame, [*texts, ""]))


def mask(text: str, find_terms: Callable[[str], Sequence[Span]] | None = None) -> MaskedSegment:
    """Cut a segment into its frame and the passages that an engine translates.

    `find_terms` gives the places, in order, of words that must be translated even if they look like code.
    """
    text = clean_control_characters(text)
    placeholders = find_placeholders(text)
    if find_terms and any(piece.kind == "word" for piece in placeholders):
        terms = find_terms(text)
        placeholders = [piece for piece in placeholders if not _is_in_term(piece, terms)]
    pieces = assign_roles(text, placeholders)
    frame: list[str] = []
    passages: list[MaskedRun] = []
    at = 0
    for stretch in _stretches(text, pieces):
        for start, end, inside in _items(text, *_trimmed(text, *stretch)):
            if start < end:
                frame.append(text[at:start])
                passages.append(_passage(text, start, end, inside))
                at = end
    return MaskedSegment([*frame, text[at:]], passages)


def mask_as_one_run(text: str) -> MaskedRun:
    """Mask a text without giving it a frame."""
    return mask_codes(text, find_inline_codes(text))


def mask_codes(text: str, pieces: Sequence[InlineCode]) -> MaskedRun:
    """Mask these pieces of a text. Breaks are lifted out like tags, but for a bar, which a reader sees."""
    lifted = [
        piece._replace(role=InlineRole.SOFT_BREAK) if piece.role is InlineRole.BREAK else piece
        for piece in pieces
        if piece.text != "|" or piece.role is not InlineRole.BREAK
    ]
    return _passage(text, 0, len(text), lifted)


def mask_pair(source: str, target: str) -> tuple[str, str]:
    """Return normalised texts as an engine learns them: no tags, and one stand-in for one variable."""
    source_pieces, target_pieces = find_placeholders(source), find_placeholders(target)
    if not source_pieces and not target_pieces:
        return source, target
    source_words, target_words = (
        [piece.text for piece in pieces if piece.kind == "word"] for pieces in (source_pieces, target_pieces)
    )
    if source_words != target_words:
        target_pieces = find_placeholders(target, source_words)
        # The engine will see the source masked by itself, so the target follows that.
        target_pieces = [piece for piece in target_pieces if source_words or piece.kind != "word"]
    ours = mask_codes(source, assign_roles(source, source_pieces))
    theirs = mask_codes(target, assign_roles(target, target_pieces))
    numbers = match_variables(ours.variables, theirs.variables)
    # A translator may have translated an example, such as a file's name.
    taken = set(numbers)
    examples = (
        number for number, text in enumerate(ours.variables) if number not in taken and text in source_words
    )
    spare = count(len(ours.variables))
    stand_ins = []
    for text, number in zip(theirs.variables, numbers, strict=True):
        if number is None and text in target_words:
            number = next(examples, None)
        stand_ins.append(f"{{{next(spare) if number is None else number}}}")
    return ours.text, MASK_TOKEN.sub(lambda match: "".join(stand_ins[int(match[1]) :][:1]), theirs.text)


def match_variables(ours: Sequence[str], theirs: Sequence[str]) -> list[int | None]:
    """For each of theirs, the number of an equal one of ours. None is used twice."""
    free: dict[str, list[int]] = {}
    for number, variable in reversed(list(enumerate(ours))):
        free.setdefault(variable, []).append(number)
    return [free[variable].pop() if free.get(variable) else None for variable in theirs]


def _is_in_term(piece: Placeholder, terms: Sequence[Span]) -> bool:
    following = bisect_right(terms, piece.start, key=lambda span: span[0])
    return piece.kind == "word" and following > 0 and piece.end <= terms[following - 1][1]


def _stretches(text: str, pieces: list[InlineCode]) -> Iterator[tuple[int, int, list[InlineCode]]]:
    """What lies between breaks. A tag whose partner is beyond one counts as a mark."""
    start, inside = 0, list[InlineCode]()
    opened: list[int] = []
    for piece in [*pieces, InlineCode(len(text), len(text), "", InlineRole.BREAK)]:
        if piece.role is InlineRole.BREAK:
            for number in opened:
                inside[number] = inside[number]._replace(role=InlineRole.MARK)
            yield start, piece.start, inside
            start, inside, opened = piece.end, [], []
            continue
        if piece.role is InlineRole.OPEN:
            opened.append(len(inside))
        elif piece.role is InlineRole.CLOSE:
            piece = piece if opened else piece._replace(role=InlineRole.MARK)
            del opened[-1:]
        inside.append(piece)


def _trimmed(text: str, start: int, end: int, pieces: list[InlineCode]) -> tuple[int, int, list[InlineCode]]:
    """Without the spaces, bullet and tags at its edges."""
    partners, opened = {}, []
    for number, piece in enumerate(pieces):
        if piece.role is InlineRole.OPEN:
            opened.append(number)
        elif piece.role is InlineRole.CLOSE:
            partners[opened.pop()] = number
    first, last = 0, len(pieces) - 1
    while True:
        start = (
            bullet.end()
            if (bullet := _BULLET.match(text, start, pieces[first].start if first <= last else end))
            else start
        )
        while end > start and text[end - 1].isspace():
            end -= 1
        opens, closes = (
            first <= last and pieces[first].start == start,
            first <= last and pieces[last].end == end,
        )
        wraps = opens and closes and partners.get(first) == last
        drops_first, drops_last = wraps or (opens and pieces[first].role is InlineRole.MARK), wraps
        if not drops_first and not (drops_last := closes and pieces[last].role is InlineRole.MARK):
            return start, end, pieces[first : last + 1]
        if drops_first:
            start, first = pieces[first].end, first + 1
        if drops_last:
            end, last = pieces[last].start, last - 1


def _items(
    text: str, start: int, end: int, pieces: list[InlineCode]
) -> list[tuple[int, int, list[InlineCode]]]:
    """A row of labels with no word between them, as in a menu, is not one sentence."""
    items: list[tuple[int, int, list[InlineCode]]] = []
    depth, first, at = 0, 0, start
    for number, piece in enumerate(pieces):
        depth += (piece.role is InlineRole.OPEN) - (piece.role is InlineRole.CLOSE)
        if piece.role is InlineRole.OPEN and depth == 1:
            first = number
        elif piece.role is InlineRole.CLOSE and depth == 0:
            opening, gap = pieces[first], text[at : pieces[first].start]
            item = _trimmed(text, opening.start, piece.end, pieces[first : number + 1])
            letters = filter(str.isalpha, mask_as_one_run(text[item[0] : item[1]]).text)
            if any(map(str.isalnum, gap)) or (items and not gap) or not next(letters, "").isupper():
                return [(start, end, pieces)]
            items.append(item)
            at = piece.end
    if len(items) < 2 or any(map(str.isalnum, text[at:end])):
        return [(start, end, pieces)]
    return [part for item in items for part in _items(text, *item)]


def _passage(text: str, start: int, end: int, pieces: list[InlineCode]) -> MaskedRun:
    typed = text[start:end]
    if not pieces and typed == " ".join(typed.split()):
        return MaskedRun(typed, typed)
    pieces = [piece._replace(start=piece.start - start, end=piece.end - start) for piece in pieces]
    changes: list[TextEdit] = []
    variables: list[str] = []
    tags: list[LiftedTag] = []
    shift = 0
    for first, last, group in _groups(typed, pieces):
        if group and group[0].role is InlineRole.VARIABLE:
            new = f"{{{len(variables)}}}"
            variables.append(group[0].text)
        else:
            new = " " * (first > 0 and last < len(typed) and _parts_words(typed, first, last, group))
            side = 0
            for piece in _with_own_space(
                typed, first, last, group
            ):  # Each stays with the word that it belongs to.
                leans_right = piece.role is InlineRole.OPEN or (
                    piece.role is InlineRole.MARK and typed[piece.start - 1].isspace()
                )
                side = max(side, len(new) * leans_right)
                tags.append(LiftedTag(first + shift + side, piece.text, piece.role))
        changes.append(TextEdit(first, last, new))
        shift += len(new) - (last - first)
    masking = EditedText(typed, changes)
    return MaskedRun(typed, masking.text, variables, tags, masking)


def _with_own_space(text: str, start: int, end: int, tags: list[InlineCode]) -> list[InlineCode]:
    """An empty pair that stands apart, as an icon does, takes along the space that would else be lost."""
    if len(tags) != 2 or (tags[0].role, tags[1].role) != (InlineRole.OPEN, InlineRole.CLOSE):
        return tags
    opening, closing = tags
    before, after = text[start : opening.start], text[closing.end : end]
    if end == len(text):
        return [opening._replace(text=before + opening.text), closing]
    return [opening, closing._replace(text=closing.text + after)] if before or not start else tags


def _groups(text: str, pieces: list[InlineCode]) -> Iterator[tuple[int, int, list[InlineCode]]]:
    """Each variable; each run of tags with the spaces around them; and other spaces that are not single."""
    at = number = 0
    while True:
        group = pieces[number : number + 1]
        start, end = group[0][:2] if group else (len(text), len(text))
        number += 1
        if not group or group[0].role is not InlineRole.VARIABLE:
            start = at + len(text[at:start].rstrip())
            while True:
                following = pieces[number].start if number < len(pieces) else len(text)
                end = following - len(text[end:following].lstrip())
                if end < following or number >= len(pieces) or pieces[number].role is InlineRole.VARIABLE:
                    break
                group.append(pieces[number])
                end, number = pieces[number].end, number + 1
        if not at and (lead := start - len(text[:start].lstrip())):
            yield 0, (at := lead), []
        yield from ((*space.span(), []) for space in _ODD_SPACE.finditer(text, at, start))
        if start < end:
            yield start, end, group
        if not group:
            return
        at = end


def _parts_words(text: str, start: int, end: int, tags: list[InlineCode]) -> bool:
    has_space = end - start > sum(len(tag.text) for tag in tags) or any(
        tag.role is InlineRole.SOFT_BREAK for tag in tags
    )
    # As in `<b>Name:</b>Value`. Otherwise the tags are inside a word.
    return has_space or ((text[start - 1].islower() or text[start - 1] in ".!?:") and text[end].isupper())
