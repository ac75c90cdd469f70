"""Repairing a memory's match for a text that differs only in its placeables or its final mark."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from dragoman.hypothesis import Flag, Hypothesis
from dragoman.markup.grammar import find_placeholders
from dragoman.markup.masking import MASK_TOKEN, mask_as_one_run
from dragoman.markup.transfer import transfer_markup
from dragoman.text.editing import EditedText, Span, TextEdit
from dragoman.text.lines import clean_control_characters, normalise
from dragoman.text.numbers import NUMBER, canonical_values
from dragoman.text.script import final_marks
from dragoman.translate.memory.final_marks import final_mark_edits, is_question
from dragoman.translate.memory.number_formats import LanguagePair, format_number_like

_PLACEABLE = regex.compile(f"{MASK_TOKEN.pattern}|{NUMBER.pattern}")
_DIGITS = re.compile(r"\d+")
_ANY_VARIABLE = "{}"


class Placeable(NamedTuple):
    """A part of a text that is copied and not translated: a number, a variable or an address."""

    span: Span
    raw: str
    meaning: str  # It is the same for all variables. For a mask token, it is what the token stands for.
    is_placeholder: bool

    @property
    def is_number(self) -> bool:
        """Tell whether it is written in digits."""
        return bool(NUMBER.fullmatch(self.raw))


class _Substitution(NamedTuple):
    """A placeable of the memory's source, and the one that the new text has in its position."""

    old: Placeable
    new: Placeable


class ParsedText(NamedTuple):
    """A text in the parts by which matches are compared. Its tags are in none of them."""

    raw: str
    words: tuple[str, ...]  # The stretches before, between and after the placeables.
    placeables: list[Placeable]
    mark: str  # The punctuation with which it ends.
    mark_span: Span  # It includes any space before the mark.

    @property
    def signature(self) -> tuple[str, ...]:
        """Return what an exact match has in common with the text, besides the words."""
        return (*(placeable.meaning for placeable in self.placeables), self.mark)


def parse_text(text: str, variables: Sequence[str] = ()) -> ParsedText:
    """Split a text into its parts. `variables` are those for which it already has mask tokens."""
    raw = clean_control_characters(text).strip()
    run = mask_as_one_run(raw)
    mark = final_marks(run.text)
    body = run.text.removesuffix(mark).rstrip()

    def raw_span(span: Span) -> Span:
        return run.masking.map_backward(span) if run.masking else span

    words = []
    placeables = []
    position = len(body) - len(body.lstrip("¿¡"))
    for match in _PLACEABLE.finditer(body):
        words.append(body[position : match.start()])
        position = match.end()
        start, end = raw_span(match.span())
        if MASK_TOKEN.fullmatch(match[0]):
            placeholder = _unmask_token(match[0], run.variables)
            placeables.append(Placeable((start, end), placeholder, _meaning(placeholder, variables), True))
        else:
            # Masking has turned a no-break space between its digits into an ordinary one.
            number = raw[start:end] if NUMBER.fullmatch(raw, start, end) else match[0]
            placeables.append(Placeable((start, end), number, match[0], False))
    if mark:
        mark_start, mark_end = raw_span((len(run.text) - len(mark), len(run.text)))
        mark_start = len(raw[:mark_start].rstrip())
    elif body:
        _, mark_end = raw_span((len(body) - 1, len(body)))
        mark_start = mark_end
    else:
        mark_start = mark_end = 0
    return ParsedText(raw, (*words, body[position:]), placeables, mark, (mark_start, mark_end))


def _unmask_token(text: str, variables: Sequence[str]) -> str:
    """Return the variable that a mask token stands for, or any other text as it is."""
    token = MASK_TOKEN.fullmatch(text)
    if token and int(token[1]) < len(variables):
        return variables[int(token[1])]
    return text


def _meaning(placeholder: str, variables: Sequence[str]) -> str:
    text = _unmask_token(placeholder, variables)
    kinds = [part.kind for part in find_placeholders(text)]
    is_variable = kinds in (["variable"], ["tag"]) or not any(map(str.isalnum, text))
    return _ANY_VARIABLE if is_variable else text


def repair_match(
    old: ParsedText, translation: str, new: ParsedText, languages: LanguagePair
) -> Hypothesis | None:
    """Turn the translation of `old` into one of `new`, which has the same words, unless that is unsafe."""
    if "\n" not in new.raw and re.search("[\n\t\r]", translation):
        translation = normalise(translation)
    if old.raw == new.raw:
        return transfer_markup(old.raw, translation, new.raw)
    target = parse_text(translation)
    replacements: dict[Placeable, Placeable] = {}
    for before, after in zip(old.placeables, new.placeables, strict=True):
        if before.raw == after.raw:
            continue
        if before.is_number or not after.is_placeholder:
            replacements[before] = after
        elif before.meaning not in (after.meaning, _ANY_VARIABLE) and before.raw not in target.raw:
            # `transfer_markup` exchanges placeholders, but only those that it can find in the translation.
            return None
    target_edits = _placeable_edits(old, target, replacements, languages) if replacements else []
    if target_edits is None:
        return None
    source_edits = [TextEdit(*before.span, after.raw) for before, after in replacements.items()]
    if old.mark != new.mark:
        source_edits.append(TextEdit(*old.mark_span, new.mark))
        target_edits += final_mark_edits(target.raw, target.mark_span, old.mark, new.mark, languages.target)
    edited_source = EditedText(old.raw, source_edits).text
    edited_target = EditedText(target.raw, sorted(target_edits)).text
    hypothesis = transfer_markup(edited_source, edited_target, new.raw)
    return hypothesis.edited(hypothesis.text, [*_repair_flags(old, new), *hypothesis.annotations])


def _repair_flags(old: ParsedText, new: ParsedText) -> list[Flag]:
    changes = [
        f"{_describe(before)} to {_describe(after)}"
        for before, after in zip(old.placeables, new.placeables, strict=True)
        if before.meaning != after.meaning
    ]
    repairs = []
    if changes:
        repairs.append(f"the memory's match is changed from {' and '.join(dict.fromkeys(changes))}")
    if is_question(old.mark) and not is_question(new.mark):
        repairs.append("the memory's match is a question, and this is none")
    elif is_question(new.mark) and not is_question(old.mark):
        repairs.append("the memory's match is no question, and this is one")
    elif old.mark != new.mark:
        repairs.append("the memory has another final mark")
    return [Flag("memory", f"repaired: {repair}") for repair in repairs]


def _describe(placeable: Placeable) -> str:
    return "a variable" if placeable.meaning == _ANY_VARIABLE else placeable.meaning


def _placeable_edits(
    old: ParsedText,
    target: ParsedText,
    replacements: dict[Placeable, Placeable],
    languages: LanguagePair,
) -> list[TextEdit] | None:
    """Replace whole placeables, or else the parts of dates and times, which a translation may reorder."""
    substitutions = [_Substitution(before, replacements.get(before, before)) for before in old.placeables]
    edits = _substitute(substitutions, target.placeables, languages)
    if edits is not None:
        return edits
    group_substitutions = []
    for before, after in substitutions:
        if _DIGITS.split(before.raw) != _DIGITS.split(after.raw):
            return None
        groups = zip(_digit_groups(before), _digit_groups(after), strict=True)
        group_substitutions += [_Substitution(*pair) for pair in groups]
    target_groups = [group for placeable in target.placeables for group in _digit_groups(placeable)]
    return _substitute(group_substitutions, target_groups, languages)


def _digit_groups(placeable: Placeable) -> list[Placeable]:
    if not placeable.is_number:
        return [placeable]
    offset, _ = placeable.span
    return [
        Placeable((offset + digits.start(), offset + digits.end()), digits[0], digits[0], False)
        for digits in _DIGITS.finditer(placeable.raw)
    ]


def _substitute(
    substitutions: list[_Substitution], targets: list[Placeable], languages: LanguagePair
) -> list[TextEdit] | None:
    """Find each old placeable in the translation by its value, wherever it stands and however written."""
    changed = _unambiguous_changes(substitutions, targets)
    if changed is None:
        return None
    edits = []
    for target in targets:
        if _value(target) not in changed:
            continue
        old, new = changed[_value(target)]
        if new.is_placeholder or not old.is_number:
            edits.append(TextEdit(*target.span, new.raw))
            continue
        number = format_number_like(new.raw, old.raw, target.raw, languages)
        if number is None:
            return None
        edits.append(TextEdit(*target.span, number))
    return edits


def _unambiguous_changes(
    substitutions: list[_Substitution], targets: list[Placeable]
) -> dict[tuple[str, ...], _Substitution] | None:
    """Return the substitutions that change something, by their old value, or None if any is in doubt."""
    by_value: dict[tuple[str, ...], _Substitution] = {}
    for substitution in substitutions:
        first = by_value.setdefault(_value(substitution.old), substitution)
        if first.new.raw != substitution.new.raw:
            return None  # Nothing tells which of two equal values became which.
    changed = {value: pair for value, pair in by_value.items() if pair.old.raw != pair.new.raw}
    source_counts = Counter(_value(substitution.old) for substitution in substitutions)
    target_counts = Counter(map(_value, targets))
    if any(source_counts[value] != target_counts[value] for value in changed):
        return None
    # A number that only the translation has may be worked out from an old one, as centimetres from inches.
    changes_meaning = any(old.meaning != new.meaning for old, new in substitutions)
    if changes_meaning and any(
        target.is_number and _value(target) not in source_counts for target in targets
    ):
        return None
    return changed


def _value(placeable: Placeable) -> tuple[str, ...]:
    return tuple(canonical_values(placeable.raw)) if placeable.is_number else (placeable.raw,)
