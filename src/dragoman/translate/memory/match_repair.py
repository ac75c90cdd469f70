"""Fitting a memory's pair to a text that differs from it only in its values or its final mark."""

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

_VALUE = regex.compile(f"{MASK_TOKEN.pattern}|{NUMBER.pattern}")
_DIGITS = re.compile(r"\d+")
_ANY_VARIABLE = "{}"


class Value(NamedTuple):
    """A number, a variable, or something to be copied, such as an address."""

    span: Span
    typed: str
    meaning: str  # the same for all variables, and for a stand-in, what it stands for
    is_placeholder: bool

    @property
    def is_number(self) -> bool:
        return bool(NUMBER.fullmatch(self.typed))


class ParsedText(NamedTuple):
    """A text in the parts by which matches are compared. Its tags are in none of them."""

    typed: str
    words: tuple[str, ...]  # what stands around the values
    values: list[Value]
    mark: str  # with which it ends
    mark_span: Span  # with any space before the mark

    @property
    def details(self) -> tuple[str, ...]:
        """What an exact match has in common with it besides the words."""
        return (*(value.meaning for value in self.values), self.mark)


def parse_text(text: str, variables: Sequence[str] = ()) -> ParsedText:
    """Take a text apart. `variables` are those for which it already has stand-ins."""
    typed = clean_control_characters(text).strip()
    passage = mask_as_one_run(typed)
    mark = final_marks(passage.text)
    body = passage.text.removesuffix(mark).rstrip()

    def as_typed(span: Span) -> Span:
        return passage.masking.map_backward(span) if passage.masking else span

    words, values = [], []
    end = len(body) - len(body.lstrip("¿¡"))
    for match in _VALUE.finditer(body):
        words.append(body[end : match.start()])
        end = match.end()
        span = as_typed(match.span())
        if stand_in := MASK_TOKEN.fullmatch(match[0]):
            piece = "".join(passage.variables[int(stand_in[1]) :][:1]) or match[0]
            values.append(Value(span, piece, _meaning(piece, variables), True))
        else:
            # A no-break space between its digits is an ordinary one in the passage.
            number = typed[slice(*span)] if NUMBER.fullmatch(typed, *span) else match[0]
            values.append(Value(span, number, match[0], False))
    if mark:
        mark_start, mark_end = as_typed((len(passage.text) - len(mark), len(passage.text)))
        mark_span = len(typed[:mark_start].rstrip()), mark_end
    else:
        mark_span = (as_typed((len(body) - 1, len(body)))[1] if body else 0,) * 2
    return ParsedText(typed, (*words, body[end:]), values, mark, mark_span)


def _meaning(piece: str, variables: Sequence[str]) -> str:
    stand_in = MASK_TOKEN.fullmatch(piece)
    if stand_in and int(stand_in[1]) < len(variables):
        piece = variables[int(stand_in[1])]
    kinds = [placeholder.kind for placeholder in find_placeholders(piece)]
    is_variable = kinds in (["variable"], ["tag"]) or not any(map(str.isalnum, piece))
    return _ANY_VARIABLE if is_variable else piece


def repair_match(
    old: ParsedText, translation: str, new: ParsedText, languages: LanguagePair
) -> Hypothesis | None:
    """Make the translation of one text that of another with the same words, unless that is not safe."""
    if "\n" not in new.typed and re.search("[\n\t\r]", translation):
        translation = normalise(translation)
    if old.typed == new.typed:
        return transfer_markup(old.typed, translation, new.typed)
    target = parse_text(translation)
    changed = [pair for pair in zip(old.values, new.values, strict=True) if pair[0].typed != pair[1].typed]
    # `carry` puts one placeholder in place of another, unless the first is a number.
    swapped = [(was, now) for was, now in changed if was.is_number or not now.is_placeholder]
    carried = [was for was, now in changed if (was, now) not in swapped and was.meaning != now.meaning]
    if any(was.meaning != _ANY_VARIABLE and was.typed not in target.typed for was in carried):
        return None
    changes = _value_changes(old, new, target, dict(swapped), languages) if swapped else []
    if changes is None:
        return None
    source_changes = [TextEdit(*was.span, now.typed) for was, now in swapped]
    if old.mark != new.mark:
        source_changes.append(TextEdit(*old.mark_span, new.mark))
        changes += final_mark_edits(target.typed, target.mark_span, old.mark, new.mark, languages.target)
    source = EditedText(old.typed, source_changes).text
    hypothesis = transfer_markup(source, EditedText(target.typed, sorted(changes)).text, new.typed)
    flags = [Flag("memory", doubt) for doubt in _doubts(old, new)]
    return hypothesis.edited(hypothesis.text, [*flags, *hypothesis.annotations])


def _doubts(old: ParsedText, new: ParsedText) -> list[str]:
    def shown(value: Value) -> str:
        return "a variable" if value.meaning == _ANY_VARIABLE else value.meaning

    pairs = zip(old.values, new.values, strict=True)
    changes = [f"{shown(was)} to {shown(now)}" for was, now in pairs if was.meaning != now.meaning]
    doubts = (
        [f"repaired: the memory's match is changed from {' and '.join(dict.fromkeys(changes))}"]
        if changes
        else []
    )
    if is_question(old.mark) != is_question(new.mark):
        kind = "a question, and this is none" if is_question(old.mark) else "no question, and this is one"
        doubts.append(f"repaired: the memory's match is {kind}")
    elif old.mark != new.mark:
        doubts.append("repaired: the memory has another final mark")
    return doubts


def _value_changes(
    old: ParsedText, new: ParsedText, target: ParsedText, swapped: dict[Value, Value], languages: LanguagePair
) -> list[TextEdit] | None:
    """Swap whole values, or else the parts of dates and times, which a translation may order anew."""
    pairs = [(was, swapped.get(was, was)) for was in old.values]
    changes = _swaps(pairs, target.values, languages)
    if changes is not None:
        return changes
    parts: list[tuple[Value, Value]] = []
    for was, now in pairs:
        if _DIGITS.split(was.typed) != _DIGITS.split(now.typed):
            return None
        parts += zip(_digit_groups(old, was), _digit_groups(new, now), strict=True)
    places = [part for value in target.values for part in _digit_groups(target, value)]
    return _swaps(parts, places, languages)


def _digit_groups(text: ParsedText, value: Value) -> list[Value]:
    if not value.is_number:
        return [value]
    start = value.span[0]
    return [
        Value((start + digits.start(), start + digits.end()), digits[0], digits[0], False)
        for digits in _DIGITS.finditer(value.typed)
    ]


def _swaps(
    pairs: list[tuple[Value, Value]], places: list[Value], languages: LanguagePair
) -> list[TextEdit] | None:
    """Find each old value in the translation by what it is, wherever it stands and however it is written."""
    successors: dict[tuple[str, ...], tuple[Value, Value]] = {}
    for was, now in pairs:
        # Nothing tells which of two equal values became which.
        if successors.setdefault(_identity(was), (was, now))[1].typed != now.typed:
            return None
    wanted, found = Counter(_identity(was) for was, _ in pairs), Counter(map(_identity, places))
    changed = {identity for identity, (was, now) in successors.items() if was.typed != now.typed}
    if any(wanted[identity] != found[identity] for identity in changed):
        return None
    # A number that only the translation has may be worked out from an old one, as centimetres from inches.
    differs = any(was.meaning != now.meaning for was, now in pairs)
    if differs and any(place.is_number and _identity(place) not in wanted for place in places):
        return None
    changes = []
    for place in places:
        if _identity(place) in changed:
            was, now = successors[_identity(place)]
            is_copied = now.is_placeholder or not was.is_number
            written = (
                now.typed if is_copied else format_number_like(now.typed, was.typed, place.typed, languages)
            )
            if written is None:
                return None
            changes.append(TextEdit(*place.span, written))
    return changes


def _identity(value: Value) -> tuple[str, ...]:
    return tuple(canonical_values(value.typed)) if value.is_number else (value.typed,)
