"""Numbers that are lost, added or changed. This is the one comparison of numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import regex

from dragoman.checks.base import AnalysedText, Finding, format_word_list
from dragoman.checks.language_data import data_code
from dragoman.checks.number_words import number_word_parser
from dragoman.checks.quantities import Quantity, find_quantities
from dragoman.checks.units import find_changed_unit, find_conversions
from dragoman.text.numbers import NUMBER, ascii_digits, has_digits

_SIGNED_NUMBER = regex.compile(rf"[-–−.]?(?:{NUMBER.pattern})(?:\s?[ap]\.?m\b)?")
_ROMAN = re.compile(r"(X{0,3})(IX|IV|V?I{0,3})")
_ROMAN_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_DIGITS = re.compile(r"\d+")
_LARGEST_SPELT_OUT = 12
_LARGEST_HINTED = 1_000_000
_DIGITS_IN_A_PHONE_NUMBER = 7
_MOST_HINTS_SOUGHT = 20


class NumberDifference(NamedTuple):
    lost: Sequence[Quantity] = ()
    added: Sequence[Quantity] = ()


class _Side:
    def __init__(self, prose: AnalysedText, language: str | None) -> None:
        self.prose, self.words = prose, number_word_parser(language)
        self.quantities = find_quantities(prose, language)
        self._offered = {value for quantity in self.quantities for value in quantity.offers()}
        self._hinted: dict[int, bool] = {}

    def lacks(self, quantity: Quantity) -> bool:
        """Tell whether nothing here could be the translation of a number."""
        if any(self._offered.issuperset(way) for way in quantity.ways):
            return False
        if not quantity.in_digits and self._has_verbatim(quantity.written):
            return False  # It is part of a name, or the check for untranslated words has it.
        return not any(all(map(self._has, way)) for way in quantity.ways)

    def _has_verbatim(self, written: str) -> bool:
        spelt = AnalysedText(written)
        return spelt.vocabulary <= self.prose.vocabulary and spelt.folded in self.prose.folded

    def _has(self, value: Decimal | str) -> bool:
        if value in self._offered or value in self._elsewhere:
            return True
        if isinstance(value, str) or value > _LARGEST_HINTED or value % 1:
            return False
        number = int(value)
        # Each search reads the whole text, so a very long one gets only a few.
        if number not in self._hinted and len(self._hinted) < _MOST_HINTS_SOUGHT:
            self._hinted[number] = self.words.hinted(number, self.prose.folded, self.prose.vocabulary)
        return self._hinted.get(number, False)

    @cached_property
    def _elsewhere(self) -> set[Decimal | str]:
        """Return the values of Roman numerals, and of digits in code that may be prose on the other side."""
        values: set[Decimal | str] = set()
        for match in filter(None, map(_ROMAN.fullmatch, self.prose.words)):
            if match[0] != "I" or self.prose.text.count("I.") or "-" in self.prose.text:
                values.add(Decimal(10 * len(match[1]) + _ROMAN_UNITS.index(match[2])))
        for placeholder in self.prose.placeholders:
            if placeholder.kind == "word":
                values.update(map(Decimal, _DIGITS.findall(placeholder.text)))
                values.update(number[0] for number in NUMBER.finditer(placeholder.text))
        return values

    def counted(self) -> Counter[tuple[Decimal | str, ...]]:
        """Count how often each number comes."""
        return Counter(quantity.ways[0] for quantity in self.quantities)


class NumberCheck:
    def __init__(self, source: str | None, target: str | None) -> None:
        self._source, self._target = source, target

    def compare(self, source: AnalysedText, translation: AnalysedText) -> NumberDifference:
        """Return the numbers of each side for which the other has nothing."""
        if self._is_plainly_right(source, translation):
            return NumberDifference()
        wanted, written = _Side(source, self._source), _Side(translation, self._target)
        lost, added = _unmatched(wanted, written), _unmatched(written, wanted)
        if (lost or added) and _is_regrouped(source, translation):
            return NumberDifference()
        if lost or added:
            converted = self._converted(wanted, written)
            lost, added = ([number for number in side if number not in converted] for side in (lost, added))
        if added and not lost:
            lost = _replaced(wanted, written)
        if not lost and not added:
            return _altered(wanted.quantities, written.quantities)
        return NumberDifference(lost, added)

    def _converted(self, wanted: _Side, written: _Side) -> set[Quantity]:
        """Return the numbers that are one measure in two units."""
        english, other = (wanted, written) if data_code(self._source) == "en" else (written, wanted)
        return set(find_conversions(english.prose, english.quantities, other.prose, other.quantities))

    def _is_plainly_right(self, source: AnalysedText, translation: AnalysedText) -> bool:
        """Settle the usual cases quickly: no numbers at all, or the same digits and no number words."""
        if any(map(number_word_parser(self._source).counts, source.vocabulary)):
            return False
        if any(map(number_word_parser(self._target).counts, translation.vocabulary)):
            return False
        if not has_digits(source.text):
            return not has_digits(translation.text)
        wanted, written = (_SIGNED_NUMBER.findall(side.folded) for side in (source, translation))
        return sorted(wanted) == sorted(written)

    def check(
        self, source: AnalysedText, translation: AnalysedText, references: Sequence[AnalysedText] = ()
    ) -> Finding | None:
        """Report the numbers that differ, except where a reference differs in the same way."""
        lost, added = self.compare(source, translation)
        for reference in references if lost or added else ():
            allowed = self.compare(source, reference)
            lost, added = _other_than(lost, allowed.lost), _other_than(added, allowed.added)
        if not lost:
            # A language may count what another does not, and a small number may stand for a word.
            added = [quantity for quantity in added if not _is_small(quantity)]
        if not added:
            lost = [quantity for quantity in lost if quantity.in_digits or not _is_at_most(quantity, 2)]
        if not lost and not added:
            return self._denomination_finding(source, translation, references)
        sides = (("lost", lost), ("added", added))
        detail = "; ".join(
            f"{verb} {format_word_list(number.written for number in side)}" for verb, side in sides if side
        )
        return Finding(
            "numbers", detail, bool(lost and added) or any(map(self._cannot_be_reworded, [*lost, *added]))
        )

    def _denomination_finding(
        self, source: AnalysedText, translation: AnalysedText, references: Sequence[AnalysedText]
    ) -> Finding | None:
        if not has_digits(source.text) and not any(
            map(number_word_parser(self._source).counts, source.vocabulary)
        ):
            return None
        languages = self._source, self._target
        change = find_changed_unit(source, translation, languages)
        if not change or any(find_changed_unit(source, other, languages) for other in references):
            return None
        return Finding(
            "numbers",
            f"lost {format_word_list(change.lost)}; added {format_word_list(change.added)}",
            is_hard=True,
        )

    def _cannot_be_reworded(self, quantity: Quantity) -> bool:
        may_be_spelt_out = _is_small(quantity) and not number_word_parser(self._target).is_known
        return quantity.in_digits and not may_be_spelt_out and not _is_at_most(quantity, 1)


def _unmatched(side: _Side, other: _Side) -> list[Quantity]:
    return [
        quantity
        for quantity in side.quantities
        # A number in words can be missed only where the other language's words are known.
        if quantity.is_sure and (quantity.in_digits or other.words.is_known) and other.lacks(quantity)
    ]


def _replaced(wanted: _Side, written: _Side) -> list[Quantity]:
    """Find what an added number may have replaced: one of two equal numbers, or the word for one."""
    fewer = wanted.counted() - written.counted()
    return [
        quantity
        for quantity in wanted.quantities
        if quantity.ways[0] in fewer
        and (quantity.in_digits or (quantity.ways == [(Decimal(1),)] and written.lacks(quantity)))
    ]


def _other_than(numbers: Sequence[Quantity], allowed: Sequence[Quantity]) -> list[Quantity]:
    values = {quantity.ways[0] for quantity in allowed}
    return [quantity for quantity in numbers if quantity.ways[0] not in values]


def _is_at_most(quantity: Quantity, limit: int) -> bool:
    return all(isinstance(value, Decimal) and value <= limit and not value % 1 for value in quantity.ways[0])


def _is_small(quantity: Quantity) -> bool:
    return _is_at_most(quantity, _LARGEST_SPELT_OUT)


def _is_regrouped(source: AnalysedText, translation: AnalysedText) -> bool:
    """Tell whether a telephone number or the like only has its spaces and dashes in other places."""
    wanted, written = (
        re.findall(r"\d[\d.,]*", re.sub(r"(?<=\d)[-–/() ]{1,2}(?=\d)", "", ascii_digits(side.text)))
        for side in (source, translation)
    )
    wanted, written = ([number.rstrip(".,") for number in side] for side in (wanted, written))
    return wanted == written and bool(wanted) and min(map(len, wanted)) >= _DIGITS_IN_A_PHONE_NUMBER


def _altered(wanted: list[Quantity], written: list[Quantity]) -> NumberDifference:
    """Find numbers that kept their digits, but changed their sign or their half of the day."""
    lost, added = _without_sign(wanted, written), _without_sign(written, wanted)
    if lost or added:
        return NumberDifference(lost, added)
    wanted_hours = {quantity.hour: quantity for quantity in wanted if quantity.hour is not None}
    written_hours = {quantity.hour: quantity for quantity in written if quantity.hour is not None}
    for hour, quantity in wanted_hours.items():
        opposite = (hour + 12) % 24
        if hour not in written_hours and opposite in written_hours and opposite not in wanted_hours:
            return NumberDifference([quantity], [written_hours[opposite]])
    return NumberDifference()


def _without_sign(side: list[Quantity], other: list[Quantity]) -> list[Quantity]:
    dashed = {value for quantity in other if quantity.has_dash for value in quantity.offers()}
    return [
        quantity
        for quantity in side
        if quantity.is_negative and not any(map(dashed.issuperset, quantity.ways))
    ]
