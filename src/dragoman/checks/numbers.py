"""The check for numbers that are lost, added or changed. Corpus filters compare numbers with it too."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import regex

from dragoman.checks.base import AnalysedText, Finding, format_word_list
from dragoman.checks.conversions import find_conversions
from dragoman.checks.language_data import data_code
from dragoman.checks.number_words import number_word_parser
from dragoman.checks.quantities import Form, Quantity, find_quantities
from dragoman.checks.units import find_changed_unit
from dragoman.text.numbers import NUMBER, ascii_digits, has_digits

_SIGNED_NUMBER = regex.compile(rf"[-–−.]?(?:{NUMBER.pattern})(?:\s?[ap]\.?m\b)?")
_ROMAN = re.compile(r"(X{0,3})(IX|IV|V?I{0,3})")
_ROMAN_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_DIGITS = re.compile(r"\d+")
_MAX_SMALL_NUMBER = 12  # A number up to this is often spelt out, or stands for a word.
_MAX_HINTED_NUMBER = 1_000_000
_MAX_HINT_SEARCHES = 20
_MIN_PHONE_DIGITS = 7


class NumberDifference(NamedTuple):
    """The source's numbers that a translation lacks, and its own that the source lacks."""

    lost: Sequence[Quantity] = ()
    added: Sequence[Quantity] = ()


class _TextNumbers:
    """The numbers on one side of a segment, and whatever else there could stand for a number."""

    def __init__(self, text: AnalysedText, language: str | None) -> None:
        self.text = text
        self.parser = number_word_parser(language)
        self.quantities = find_quantities(text, language)
        self._values = {value for quantity in self.quantities for value in quantity.iter_values()}
        self._has_hint: dict[int, bool] = {}

    def lacks(self, quantity: Quantity) -> bool:
        """Tell whether nothing here could be the translation of a number."""
        if any(self._values.issuperset(form) for form in quantity.forms):
            return False
        if not quantity.in_digits and self._has_verbatim(quantity.written):
            return False  # It is part of a name, or the check for untranslated words has it.
        return not any(all(map(self._has_value, form)) for form in quantity.forms)

    def _has_verbatim(self, written: str) -> bool:
        words = AnalysedText(written)
        return words.vocabulary <= self.text.vocabulary and words.folded in self.text.folded

    def _has_value(self, value: Decimal | str) -> bool:
        if value in self._values or value in self._indirect_values:
            return True
        if isinstance(value, str) or value > _MAX_HINTED_NUMBER or value % 1:
            return False
        number = int(value)
        # Each search reads the whole text, so a very long one gets only a few.
        if number not in self._has_hint and len(self._has_hint) < _MAX_HINT_SEARCHES:
            self._has_hint[number] = self.parser.has_hint(number, self.text.folded, self.text.vocabulary)
        return self._has_hint.get(number, False)

    @cached_property
    def _indirect_values(self) -> set[Decimal | str]:
        """Return the values of Roman numerals, and of digits in code that may be prose on the other side."""
        values: set[Decimal | str] = set()
        for numeral in filter(None, map(_ROMAN.fullmatch, self.text.words)):
            # A lone "I" is usually the English pronoun.
            if numeral[0] != "I" or "I." in self.text.text or "-" in self.text.text:
                values.add(Decimal(10 * len(numeral[1]) + _ROMAN_UNITS.index(numeral[2])))
        for placeholder in self.text.placeholders:
            if placeholder.kind == "word":
                values.update(map(Decimal, _DIGITS.findall(placeholder.text)))
                values.update(number[0] for number in NUMBER.finditer(placeholder.text))
        return values

    def count_forms(self) -> Counter[Form]:
        """Count how often each number comes, by its first form."""
        return Counter(quantity.forms[0] for quantity in self.quantities)


class NumberCheck:
    """Compares the numbers of a source and its translation by value, however each language writes them."""

    def __init__(self, source: str | None, target: str | None) -> None:
        self._source = source
        self._target = target

    def check(
        self, source: AnalysedText, translation: AnalysedText, references: Sequence[AnalysedText] = ()
    ) -> Finding | None:
        """Report the numbers that differ, except where a reference differs in the same way."""
        difference = self.compare(source, translation)
        if difference.lost or difference.added:
            for reference in references:
                difference = _subtract(difference, self.compare(source, reference))
            difference = _drop_harmless(difference)
        lost, added = difference
        if not lost and not added:
            return self._check_units(source, translation, references)
        is_hard = bool(lost and added) or any(map(self._cannot_be_reworded, [*lost, *added]))
        detail = _describe([number.written for number in lost], [number.written for number in added])
        return Finding("numbers", detail, is_hard)

    def compare(self, source: AnalysedText, translation: AnalysedText) -> NumberDifference:
        """Return the numbers of each side for which the other has nothing."""
        if self._is_plainly_right(source, translation):
            return NumberDifference()
        source_numbers = _TextNumbers(source, self._source)
        target_numbers = _TextNumbers(translation, self._target)
        lost = _find_unmatched(source_numbers, target_numbers)
        added = _find_unmatched(target_numbers, source_numbers)
        if lost or added:
            if _is_regrouped(source, translation):
                return NumberDifference()
            lost, added = self._drop_conversions(
                NumberDifference(lost, added), source_numbers, target_numbers
            )
        if added and not lost:
            lost = _find_replaced(source_numbers, target_numbers)
        if lost or added:
            return NumberDifference(lost, added)
        return _find_altered(source_numbers.quantities, target_numbers.quantities)

    def _drop_conversions(
        self, difference: NumberDifference, source: _TextNumbers, target: _TextNumbers
    ) -> tuple[list[Quantity], list[Quantity]]:
        """Return the lost and added numbers without those that are one measure in two units."""
        english, other = (source, target) if data_code(self._source) == "en" else (target, source)
        converted = set(find_conversions(english.text, english.quantities, other.text, other.quantities))
        lost = [number for number in difference.lost if number not in converted]
        added = [number for number in difference.added if number not in converted]
        return lost, added

    def _is_plainly_right(self, source: AnalysedText, translation: AnalysedText) -> bool:
        """Settle the usual cases quickly: no numbers at all, or the same digits and no number words."""
        if _has_number_word(source, self._source) or _has_number_word(translation, self._target):
            return False
        if not has_digits(source.text):
            return not has_digits(translation.text)
        return sorted(_SIGNED_NUMBER.findall(source.folded)) == sorted(
            _SIGNED_NUMBER.findall(translation.folded)
        )

    def _check_units(
        self, source: AnalysedText, translation: AnalysedText, references: Sequence[AnalysedText]
    ) -> Finding | None:
        if not has_digits(source.text) and not _has_number_word(source, self._source):
            return None
        languages = self._source, self._target
        change = find_changed_unit(source, translation, languages)
        if not change or any(find_changed_unit(source, reference, languages) for reference in references):
            return None
        return Finding("numbers", _describe(change.lost, change.added), is_hard=True)

    def _cannot_be_reworded(self, quantity: Quantity) -> bool:
        may_be_spelt_out = _is_small(quantity) and not number_word_parser(self._target).is_known
        return quantity.in_digits and not may_be_spelt_out and not _is_at_most(quantity, 1)


def _has_number_word(text: AnalysedText, language: str | None) -> bool:
    return any(map(number_word_parser(language).is_above_one, text.vocabulary))


def _describe(lost: Sequence[str], added: Sequence[str]) -> str:
    clauses = []
    if lost:
        clauses.append(f"lost {format_word_list(lost)}")
    if added:
        clauses.append(f"added {format_word_list(added)}")
    return "; ".join(clauses)


def _find_unmatched(side: _TextNumbers, other: _TextNumbers) -> list[Quantity]:
    return [
        quantity
        for quantity in side.quantities
        # A number in words can be missed only where the other language's words are known.
        if quantity.is_sure and (quantity.in_digits or other.parser.is_known) and other.lacks(quantity)
    ]


def _find_replaced(source: _TextNumbers, target: _TextNumbers) -> list[Quantity]:
    """Find what an added number may have replaced: one of two equal numbers, or the word for one."""
    fewer = source.count_forms() - target.count_forms()
    replaced = []
    for quantity in source.quantities:
        if quantity.forms[0] not in fewer:
            continue
        if quantity.in_digits or (quantity.forms == [(Decimal(1),)] and target.lacks(quantity)):
            replaced.append(quantity)
    return replaced


def _subtract(difference: NumberDifference, allowed: NumberDifference) -> NumberDifference:
    return NumberDifference(
        _exclude(difference.lost, allowed.lost), _exclude(difference.added, allowed.added)
    )


def _exclude(numbers: Sequence[Quantity], allowed: Sequence[Quantity]) -> list[Quantity]:
    forms = {quantity.forms[0] for quantity in allowed}
    return [quantity for quantity in numbers if quantity.forms[0] not in forms]


def _drop_harmless(difference: NumberDifference) -> NumberDifference:
    """Allow for a language that counts what another does not, and for small numbers that stand for words."""
    lost, added = difference
    if not lost:
        added = [quantity for quantity in added if not _is_small(quantity)]
    if not added:
        lost = [quantity for quantity in lost if quantity.in_digits or not _is_at_most(quantity, 2)]
    return NumberDifference(lost, added)


def _is_at_most(quantity: Quantity, limit: int) -> bool:
    return all(isinstance(value, Decimal) and value <= limit and not value % 1 for value in quantity.forms[0])


def _is_small(quantity: Quantity) -> bool:
    return _is_at_most(quantity, _MAX_SMALL_NUMBER)


def _is_regrouped(source: AnalysedText, translation: AnalysedText) -> bool:
    """Tell whether a telephone number or the like only has its spaces and dashes in other places."""
    numbers = _find_ungrouped_numbers(source.text)
    if not numbers or min(map(len, numbers)) < _MIN_PHONE_DIGITS:
        return False
    return numbers == _find_ungrouped_numbers(translation.text)


def _find_ungrouped_numbers(text: str) -> list[str]:
    ungrouped = re.sub(r"(?<=\d)[-–/() ]{1,2}(?=\d)", "", ascii_digits(text))
    return [number.rstrip(".,") for number in re.findall(r"\d[\d.,]*", ungrouped)]


def _find_altered(source: list[Quantity], target: list[Quantity]) -> NumberDifference:
    """Find numbers that kept their digits, but changed their sign or their half of the day."""
    lost = _find_unmatched_negatives(source, target)
    added = _find_unmatched_negatives(target, source)
    if lost or added:
        return NumberDifference(lost, added)
    source_hours = {quantity.hour: quantity for quantity in source if quantity.hour is not None}
    target_hours = {quantity.hour: quantity for quantity in target if quantity.hour is not None}
    for hour, quantity in source_hours.items():
        opposite = (hour + 12) % 24
        if hour not in target_hours and opposite in target_hours and opposite not in source_hours:
            return NumberDifference([quantity], [target_hours[opposite]])
    return NumberDifference()


def _find_unmatched_negatives(side: list[Quantity], other: list[Quantity]) -> list[Quantity]:
    dashed = {value for quantity in other if quantity.has_dash for value in quantity.iter_values()}
    return [
        quantity
        for quantity in side
        if quantity.is_negative and not any(map(dashed.issuperset, quantity.forms))
    ]
