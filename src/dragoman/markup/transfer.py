"""A person's translation, for a segment whose tags and variables may not be those that it has.

This only says which of the person's pieces stay where they are. `repair.py` puts in the others.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from dragoman.hypothesis import Flag, Hypothesis
from dragoman.markup.arguments import is_positional, number_variables
from dragoman.markup.grammar import (
    Placeholder,
    PlaceholderKind,
    find_false_placeholders,
    find_placeholders,
    find_tag_pairs,
    strip_tags,
)
from dragoman.markup.icu import has_choice
from dragoman.markup.masking import MASK_TOKEN, MaskedRun, mask_as_one_run, mask_codes, match_variables
from dragoman.markup.repair import OUT_OF_ORDER, restore_markup
from dragoman.markup.roles import InlineCode, InlineRole, assign_roles, find_inline_codes, is_break
from dragoman.markup.validation import find_placeholder_error, renumber_source
from dragoman.text.editing import EditedText, TextEdit
from dragoman.text.lines import clean_control_characters
from dragoman.text.script import TOKEN

# A person may rightly change an address or an example, and drop an emphasis.
_BINDING: tuple[PlaceholderKind, ...] = ("tag", "variable")
_LIGHT: tuple[PlaceholderKind, ...] = ("open", "close")
_NUMBERED = "its variables changed places and are numbered; check that the program allows that"
_ENCLOSING_SIGN = re.compile("[`{}]")
_WORDS_IN_A_PIECE = re.compile(
    r"<[^<>]*>(?P<code>.+)</[^<>]*>|<(?P<word>[^\W\d]{4,}|[^\W\da-z][^\W\d]+)>", re.DOTALL
)


class _Tags(Enum):
    """The ways to place the tags, from the one that changes least to the one that always fits."""

    KEPT = auto()
    PROJECTED = auto()
    IN_ORDER = auto()


def transfer_markup(old_source: str, translation: str, source: str) -> Hypothesis:
    """Fit the translation of one source to another, which has the same words and as many variables."""
    if old_source == source:
        return repair_markup(source, translation)
    old, new = find_inline_codes(renumber_source(old_source, translation)), find_inline_codes(source)
    kinds = _BINDING
    if _tag_places(old_source) != _tag_places(source):
        old, new = ([piece for piece in pieces if piece.role is InlineRole.VARIABLE] for pieces in (old, new))
    if _light_markup(old_source) != _light_markup(source):
        kinds += _LIGHT
    places = _places_of(old[: len(new)], translation)
    texts, doubts = _in_translations_order([piece.text for piece in new], list(places.values()))
    changes = (TextEdit(piece.start, piece.end, texts[index]) for piece, index in places.items())
    result = _conformed(source, EditedText(translation, changes).text, kinds)
    exchanged = {piece.text for piece in places}
    doubts += [
        f"it was translated for {before.text}, not {after.text}"
        for before, after in zip(old, new, strict=False)
        if before.text not in exchanged and strip_tags(before.text) != strip_tags(after.text)
    ]
    return result.with_flags(Flag("markup", doubt) for doubt in doubts)


def repair_markup(source: str, translation: str) -> Hypothesis:
    """Return a person's translation as it is, unless that would break the file. Its words always stay."""
    return _conformed(source, translation, _BINDING)


def _places_of(pieces: list[InlineCode], translation: str) -> dict[InlineCode, int]:
    """Find a source's pieces in its translation, each with its index among the source's."""
    waiting: dict[str, list[int]] = {}
    for index, piece in reversed(list(enumerate(pieces))):
        waiting.setdefault(piece.text, []).append(index)
    places = {}
    for piece in find_inline_codes(translation, waiting):
        if indices := waiting.get(piece.text):
            # The last serves again, since a plural may have more branches than its source.
            places[piece] = indices.pop() if len(indices) > 1 else indices[0]
    return places


def _in_translations_order(texts: list[str], order: list[int]) -> tuple[list[str], list[str]]:
    """Number the variables that a program fills in their order, if a translation has them in another."""
    positional = [index for index in order if is_positional(texts[index])]
    if positional == sorted(positional):
        return texts, []
    with_numbers = number_variables(texts)
    if any(is_positional(with_numbers[index]) for index in positional):
        return texts, [OUT_OF_ORDER]
    return with_numbers, [_NUMBERED]


def _conformed(source: str, translation: str, kinds: Sequence[PlaceholderKind]) -> Hypothesis:
    fault = _fault(source, translation, kinds)
    if not fault:
        return Hypothesis(translation, 0.0)
    if not _has_text(translation) and _has_text(source):
        return Hypothesis(source, 0.0, [Flag("markup", f"left untranslated, as it had no words: {fault}")])
    # Only a person can tell which branch of a message a piece belongs in.
    if not has_choice(source) and not has_choice(translation):
        core = clean_control_characters(translation).strip(" ")
        wanted = renumber_source(clean_control_characters(source), core)
        attempts = [(core, way) for way in _Tags]
        # Stray signs can swallow a piece that is put between them.
        attempts.append((_ENCLOSING_SIGN.sub(" ", core), _Tags.IN_ORDER))
        for words, way in attempts:
            passage, masked = _masked(wanted, words, kinds, way)
            text = restore_markup(passage, Hypothesis(masked, 0.0), way is _Tags.IN_ORDER).text
            if not _fault(source, text, kinds):
                text = translation.replace(translation.strip(" "), text, 1)
                return Hypothesis(text, 0.0, [Flag("markup", f"repaired: {fault}")])
    return Hypothesis(translation, 0.0, [Flag("markup", f"could not be repaired: {fault}")])


def _has_text(text: str) -> bool:
    pieces = (piece for piece in find_placeholders(text) if piece.kind in _BINDING)
    return bool(
        EditedText(
            text, (TextEdit(*piece[:2], _words_in(piece, _Tags.KEPT)) for piece in pieces)
        ).text.strip()
    )


def _fault(source: str, translation: str, kinds: Sequence[PlaceholderKind]) -> str | None:
    fault = find_placeholder_error(source, translation, kinds)
    if fault or has_choice(source):
        return fault
    # Tags that end a block or a sentence cannot move past each other.
    breaks = [piece.text for piece in find_placeholders(source) if piece.kind == "tag" and is_break(piece)]
    found = iter(piece.text for piece in find_placeholders(translation))
    return None if all(text in found for text in breaks) else "tags are out of order"


def _masked(
    source: str, translation: str, kinds: Sequence[PlaceholderKind], way: _Tags
) -> tuple[MaskedRun, str]:
    """The two texts as an engine's would be, with a stand-in for each piece that stays where it is."""
    ours, theirs = find_placeholders(source), find_placeholders(translation)
    partners = _partners(ours, theirs, kinds, way)
    kept = set(partners.values())
    free = [piece.kind not in kinds and piece.kind != "break" for piece in ours]
    frozen = [
        piece._replace(kind="variable") if number in kept or free[number] else piece
        for number, piece in enumerate(ours)
    ]
    pieces = assign_roles(source, frozen)
    if way is _Tags.IN_ORDER:
        pieces = [
            piece._replace(role=InlineRole.MARK)
            if piece.role in (InlineRole.OPEN, InlineRole.CLOSE)
            else piece
            for piece in pieces
        ]
    passage = mask_codes(source, pieces)
    variables = [piece for piece in pieces if piece.role is InlineRole.VARIABLE]
    stand_ins = {piece.start: number for number, piece in enumerate(variables)}
    # What the person was free to leave out is not put back.
    left_out = {piece.start for number, piece in enumerate(ours) if free[number] and number not in kept}
    texts = ["" if piece.start in left_out else piece.text for piece in variables]
    harmless = find_false_placeholders(ours, theirs)
    changes = []
    for number, piece in enumerate(theirs):
        if number in partners:
            text = f"{{{stand_ins[ours[partners[number]].start]}}}"
        elif piece.kind not in kinds or piece.text in harmless:
            text = f"{{{len(texts)}}}"
            texts.append(piece.text)
        else:
            text = _words_in(piece, way)
        changes.append(TextEdit(piece.start, piece.end, text))
    return replace(passage, variables=texts), _with_formulas(EditedText(translation, changes).text, variables)


def _partners(
    ours: Sequence[Placeholder], theirs: Sequence[Placeholder], kinds: Sequence[PlaceholderKind], way: _Tags
) -> dict[int, int]:
    """For each of the translation's pieces that stays, the number of the source's that it is or replaces."""
    our_pairs, their_pairs = (
        {
            opening: closing
            for opening, closing in find_tag_pairs(pieces).items()
            if pieces[opening].kind in kinds
        }
        for pieces in (ours, theirs)
    )

    def match(our_numbers: list[int], their_numbers: list[int], replacing: bool) -> dict[int, int]:
        equals = match_variables([ours[n].text for n in our_numbers], [theirs[n].text for n in their_numbers])
        matches = {
            n: our_numbers[index] for n, index in zip(their_numbers, equals, strict=True) if index is not None
        }
        if replacing:
            lost = sorted(set(our_numbers) - set(matches.values()))
            matches |= zip([number for number in their_numbers if number not in matches], lost, strict=False)
        return matches

    def lone(
        pieces: Sequence[Placeholder], pairs: dict[int, int], wanted: Sequence[PlaceholderKind]
    ) -> list[int]:
        paired = {*pairs, *pairs.values()}
        return [
            number for number, piece in enumerate(pieces) if piece.kind in wanted and number not in paired
        ]

    partners = match(lone(ours, our_pairs, ["variable"]), lone(theirs, their_pairs, ["variable"]), True)
    free: list[PlaceholderKind] = ["literal", "word", "break"]
    partners |= match(lone(ours, {}, free), lone(theirs, {}, free), False)
    if way is _Tags.KEPT:
        partners |= match(lone(ours, our_pairs, ["tag"]), lone(theirs, their_pairs, ["tag"]), True)
        for their_number, our_number in match(list(our_pairs), list(their_pairs), True).items():
            partners[their_number] = our_number
            partners[their_pairs[their_number]] = our_pairs[our_number]
    return partners


def _words_in(piece: Placeholder, way: _Tags) -> str:
    """What stays of a piece too many: the text of a code element, or a word in angle brackets."""
    if match := _WORDS_IN_A_PIECE.fullmatch(piece.text):
        return re.sub("[{}]", " ", match["code"] or match["word"])
    is_inline = piece.kind != "variable" and not is_break(piece)
    return "" if is_inline and way is not _Tags.IN_ORDER else " "


def _with_formulas(masked: str, variables: Sequence[InlineCode]) -> str:
    """A formula that the person typed without its tags, as H2O, is the source's."""
    present = set(MASK_TOKEN.findall(masked))
    waiting: dict[str, list[int]] = {}
    for number, piece in reversed(list(enumerate(variables))):
        if str(number) not in present and strip_tags(piece.text) != piece.text:
            waiting.setdefault(strip_tags(piece.text), []).append(number)
    return TOKEN.sub(
        lambda word: f"{{{waiting[word[0]].pop()}}}" if waiting.get(word[0]) else word[0], masked
    )


def _tag_places(text: str) -> list[tuple[int, InlineRole]]:
    return [(tag.position, tag.role) for tag in mask_as_one_run(text).tags]


def _light_markup(text: str) -> list[str]:
    return [piece.text for piece in find_placeholders(text) if piece.kind in _LIGHT]
