"""Fitting a person's translation to a segment whose tags and variables may not be those that it has.

This module decides which of the translation's placeholders stay where they are, and masks those. `repair`
then puts in the others, as it does for an engine's translation.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

import regex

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
from dragoman.markup.masking import (
    MASK_TOKEN,
    MaskedRun,
    mask_as_one_run,
    mask_codes,
    match_variables,
    stack_indices,
)
from dragoman.markup.repair import OUT_OF_ORDER, restore_markup
from dragoman.markup.roles import InlineCode, InlineRole, assign_roles, find_inline_codes, is_break
from dragoman.markup.validation import find_placeholder_error, renumber_source
from dragoman.text.editing import EditedText, TextEdit
from dragoman.text.lines import clean_control_characters
from dragoman.text.script import TOKEN

# A person may rightly change an address or an example, and drop an emphasis. Only these kinds must stay.
_REQUIRED_KINDS: tuple[PlaceholderKind, ...] = ("tag", "variable")
_LIGHT_MARKUP_KINDS: tuple[PlaceholderKind, ...] = ("open", "close")
_TEXT_KINDS: tuple[PlaceholderKind, ...] = ("literal", "word", "break")
_NUMBERED = "its variables changed places and are numbered; check that the program allows that"
_ENCLOSING_SIGN = re.compile("[`{}]")
_WORDS_IN_PLACEHOLDER = re.compile(
    r"<[^<>]*>(?P<code>.+)</[^<>]*>|<(?P<word>[^\W\d]{4,}|[^\W\da-z][^\W\d]+)>", re.DOTALL
)


class _TagStrategy(Enum):
    """The ways to place the tags, from the one that changes least to the one that always fits."""

    KEEP = auto()  # The translation's own tags stay where they are.
    PROJECT = auto()  # They are removed, and the source's are projected.
    IN_ORDER = auto()  # The source's tags are put in one by one, in their order.


def transfer_markup(old_source: str, translation: str, source: str) -> Hypothesis:
    """Fit the translation of one source to another, which has the same words and as many variables."""
    if old_source == source:
        return repair_markup(source, translation)
    old_codes = find_inline_codes(renumber_source(old_source, translation))
    new_codes = find_inline_codes(source)
    if _find_tag_positions(old_source) != _find_tag_positions(source):
        old_codes = _select_variables(old_codes)
        new_codes = _select_variables(new_codes)
    kinds = _REQUIRED_KINDS
    if _find_light_markup(old_source) != _find_light_markup(source):
        kinds += _LIGHT_MARKUP_KINDS
    located = _locate_codes(old_codes[: len(new_codes)], translation)
    new_texts, messages = _number_if_reordered([code.text for code in new_codes], list(located.values()))
    edits = [TextEdit(code.start, code.end, new_texts[index]) for code, index in located.items()]
    hypothesis = _repair(source, EditedText(translation, edits).text, kinds)
    exchanged = {code.text for code in located}
    for old, new in zip(old_codes, new_codes, strict=False):
        if old.text not in exchanged and strip_tags(old.text) != strip_tags(new.text):
            messages.append(f"it was translated for {old.text}, not {new.text}")
    return hypothesis.with_flags(Flag("markup", message) for message in messages)


def repair_markup(source: str, translation: str) -> Hypothesis:
    """Return a person's translation as it is, unless that would break the file. Its words always stay."""
    return _repair(source, translation, _REQUIRED_KINDS)


def _find_tag_positions(text: str) -> list[tuple[int, InlineRole]]:
    return [(tag.position, tag.role) for tag in mask_as_one_run(text).tags]


def _find_light_markup(text: str) -> list[str]:
    return [
        placeholder.text for placeholder in find_placeholders(text) if placeholder.kind in _LIGHT_MARKUP_KINDS
    ]


def _select_variables(codes: list[InlineCode]) -> list[InlineCode]:
    return [code for code in codes if code.role is InlineRole.VARIABLE]


def _locate_codes(source_codes: list[InlineCode], translation: str) -> dict[InlineCode, int]:
    """Find a source's inline codes in its translation, each with its index among the source's."""
    unused = stack_indices([code.text for code in source_codes])
    located = {}
    for code in find_inline_codes(translation, unused):
        indices = unused.get(code.text)
        if indices:
            # The last serves again, since a plural may have more branches than its source.
            located[code] = indices.pop() if len(indices) > 1 else indices[0]
    return located


def _number_if_reordered(texts: list[str], order: list[int]) -> tuple[list[str], list[str]]:
    """Return variables, numbered if a translation has them in another order, and any flags' messages."""
    positional = [index for index in order if is_positional(texts[index])]
    if positional == sorted(positional):
        return texts, []
    numbered = number_variables(texts)
    if any(is_positional(numbered[index]) for index in positional):
        return texts, [OUT_OF_ORDER]
    return numbered, [_NUMBERED]


def _repair(source: str, translation: str, kinds: Sequence[PlaceholderKind]) -> Hypothesis:
    """Give a translation its source's placeholders of these kinds, with the least change that does so."""
    error = _find_error(source, translation, kinds)
    if not error:
        return Hypothesis(translation, 0.0)
    if not _has_text(translation) and _has_text(source):
        return Hypothesis(source, 0.0, [Flag("markup", f"left untranslated, as it had no words: {error}")])
    # Only a person can tell which branch of a message a placeholder belongs in.
    if not has_choice(source) and not has_choice(translation):
        cleaned = clean_control_characters(translation).strip(" ")
        renumbered_source = renumber_source(clean_control_characters(source), cleaned)
        attempts = [(cleaned, strategy) for strategy in _TagStrategy]
        # Stray signs can swallow a placeholder that is put between them.
        attempts.append((_ENCLOSING_SIGN.sub(" ", cleaned), _TagStrategy.IN_ORDER))
        for target, strategy in attempts:
            run, masked = _mask_both(renumbered_source, target, kinds, strategy)
            text = restore_markup(
                run, Hypothesis(masked, 0.0), pad_variables=strategy is _TagStrategy.IN_ORDER
            ).text
            if not _find_error(source, text, kinds):
                with_outer_spaces = translation.replace(translation.strip(" "), text, 1)
                return Hypothesis(with_outer_spaces, 0.0, [Flag("markup", f"repaired: {error}")])
    return Hypothesis(translation, 0.0, [Flag("markup", f"could not be repaired: {error}")])


def _has_text(text: str) -> bool:
    edits = [
        TextEdit(placeholder.start, placeholder.end, _salvage_words(placeholder, _TagStrategy.KEEP))
        for placeholder in find_placeholders(text)
        if placeholder.kind in _REQUIRED_KINDS
    ]
    return bool(EditedText(text, edits).text.strip())


def _find_error(source: str, translation: str, kinds: Sequence[PlaceholderKind]) -> str | None:
    error = find_placeholder_error(source, translation, kinds)
    if error or has_choice(source):
        return error
    # Tags that end a block or a sentence cannot move past each other.
    breaks = [tag.text for tag in find_placeholders(source) if tag.kind == "tag" and is_break(tag)]
    if not breaks:
        return None
    # Each search uses the iterator up to its match, so the breaks have to come in order.
    remaining = (placeholder.text for placeholder in find_placeholders(translation))
    return None if all(text in remaining for text in breaks) else "tags are out of order"


def _mask_both(
    source: str, target: str, kinds: Sequence[PlaceholderKind], strategy: _TagStrategy
) -> tuple[MaskedRun, str]:
    """Mask a source and its translation, with a mask token for each placeholder that stays where it is."""
    source_placeholders = find_placeholders(source)
    target_placeholders = find_placeholders(target)
    matches = _match_placeholders(source_placeholders, target_placeholders, kinds, strategy)
    codes, omitted_starts = _assign_source_roles(source, source_placeholders, set(matches.values()), kinds)
    if strategy is _TagStrategy.IN_ORDER:
        codes = [_unpair(code) for code in codes]
    variables = _select_variables(codes)
    number_at = {variable.start: number for number, variable in enumerate(variables)}
    variable_texts = ["" if variable.start in omitted_starts else variable.text for variable in variables]
    harmless = find_false_placeholders(source_placeholders, target_placeholders)
    edits = []
    for index, placeholder in enumerate(target_placeholders):
        if index in matches:
            original = source_placeholders[matches[index]]
            replacement = f"{{{number_at[original.start]}}}"
        elif placeholder.kind not in kinds or placeholder.text in harmless:
            replacement = f"{{{len(variable_texts)}}}"
            variable_texts.append(placeholder.text)
        else:
            replacement = _salvage_words(placeholder, strategy)
        edits.append(TextEdit(placeholder.start, placeholder.end, replacement))
    run = replace(mask_codes(source, codes), variables=variable_texts)
    return run, _mask_untagged_formulas(EditedText(target, edits).text, variables)


def _assign_source_roles(
    source: str, placeholders: Sequence[Placeholder], kept: set[int], kinds: Sequence[PlaceholderKind]
) -> tuple[list[InlineCode], set[int]]:
    """Return the source's inline codes, with a variable for each placeholder that is not to be projected.

    The second result is the offsets of those that the person was free to leave out, which are not put back.
    """
    adjusted = []
    omitted_starts = set()
    for index, placeholder in enumerate(placeholders):
        is_optional = placeholder.kind not in kinds and placeholder.kind != "break"
        if is_optional and index not in kept:
            omitted_starts.add(placeholder.start)
        adjusted.append(
            placeholder._replace(kind="variable") if is_optional or index in kept else placeholder
        )
    return assign_roles(source, adjusted), omitted_starts


def _unpair(code: InlineCode) -> InlineCode:
    return code._replace(role=InlineRole.MARK) if code.role in (InlineRole.OPEN, InlineRole.CLOSE) else code


def _match_placeholders(
    source: Sequence[Placeholder],
    target: Sequence[Placeholder],
    kinds: Sequence[PlaceholderKind],
    strategy: _TagStrategy,
) -> dict[int, int]:
    """Map the index of each target placeholder that stays to that of the source's that it is or replaces."""
    source_pairs = _find_pairs(source, kinds)
    target_pairs = _find_pairs(target, kinds)

    def match(source_indices: list[int], target_indices: list[int], may_replace: bool) -> dict[int, int]:
        source_texts = [source[index].text for index in source_indices]
        target_texts = [target[index].text for index in target_indices]
        matched = {}
        for index, position in zip(target_indices, match_variables(source_texts, target_texts), strict=True):
            if position is not None:
                matched[index] = source_indices[position]
        if may_replace:
            lost = sorted(set(source_indices) - set(matched.values()))
            added = [index for index in target_indices if index not in matched]
            matched.update(zip(added, lost, strict=False))
        return matched

    def match_unpaired(of_kinds: Sequence[PlaceholderKind], may_replace: bool) -> dict[int, int]:
        source_indices = _find_unpaired(source, source_pairs, of_kinds)
        target_indices = _find_unpaired(target, target_pairs, of_kinds)
        return match(source_indices, target_indices, may_replace)

    matches = match_unpaired(["variable"], may_replace=True) | match_unpaired(_TEXT_KINDS, may_replace=False)
    if strategy is _TagStrategy.KEEP:
        matches |= match_unpaired(["tag"], may_replace=True)
        openings = match(list(source_pairs), list(target_pairs), may_replace=True)
        for target_opening, source_opening in openings.items():
            matches[target_opening] = source_opening
            matches[target_pairs[target_opening]] = source_pairs[source_opening]
    return matches


def _find_pairs(placeholders: Sequence[Placeholder], kinds: Sequence[PlaceholderKind]) -> dict[int, int]:
    pairs = find_tag_pairs(placeholders)
    return {opening: closing for opening, closing in pairs.items() if placeholders[opening].kind in kinds}


def _find_unpaired(
    placeholders: Sequence[Placeholder], pairs: dict[int, int], kinds: Sequence[PlaceholderKind]
) -> list[int]:
    paired = {*pairs, *pairs.values()}
    return [
        index
        for index, placeholder in enumerate(placeholders)
        if placeholder.kind in kinds and index not in paired
    ]


def _salvage_words(placeholder: Placeholder, strategy: _TagStrategy) -> str:
    """Return what stays of a surplus placeholder: the text of a code element, or a word in angle brackets."""
    if match := _WORDS_IN_PLACEHOLDER.fullmatch(placeholder.text):
        return re.sub("[{}]", " ", match["code"] or match["word"])
    is_inline = placeholder.kind != "variable" and not is_break(placeholder)
    return "" if is_inline and strategy is not _TagStrategy.IN_ORDER else " "


def _mask_untagged_formulas(masked: str, variables: Sequence[InlineCode]) -> str:
    """Take a formula that the person typed without its tags, such as H2O, for the source's."""
    present = set(MASK_TOKEN.findall(masked))
    unused: dict[str, list[int]] = {}
    for number, variable in reversed(list(enumerate(variables))):
        untagged = strip_tags(variable.text)
        if str(number) not in present and untagged != variable.text:
            unused.setdefault(untagged, []).append(number)

    def mask_word(word: regex.Match[str]) -> str:
        numbers = unused.get(word[0])
        return f"{{{numbers.pop()}}}" if numbers else word[0]

    return TOKEN.sub(mask_word, masked)
