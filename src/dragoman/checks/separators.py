"""Giving a segment's numbers the same decimal and group separators, so that no two values read alike."""

import re
from collections import defaultdict, deque
from typing import NamedTuple

import regex

from dragoman.checks.base import AnalysedText, Finding, format_word_list
from dragoman.text.editing import TextEdit
from dragoman.text.numbers import (
    NUMBER,
    NumberSeparators,
    decimal_marks,
    is_ambiguous,
    number_separators,
    read_number,
)

_HAS_SEPARATOR = re.compile(r"[0-9][.,][0-9]|[0-9][ \xa0\u202f'’][0-9]{3}")
_NOT_A_DIGIT = re.compile(r"\D")
# A number beside one of these is part of a formula, a code, a date or a time.
_CODE_BEFORE = regex.compile(r"(?r)[\p{Latin}_#=\\]|\w[(\[]|\d[:/]|[,;]")
_CODE_AFTER = regex.compile(r"[:/]\d|[,;]\d|\s?(?:[ap]\.?m\b|o'clock|Uhr\b)", regex.IGNORECASE)
_UNIT = regex.compile(
    r"\s?(?:[%‰°€$£¥]|(?:[kMGT]i?B|[kMG]?Hz|[kcdmµ]?[mgl]|mL|[km]?[WV]|kWh|pt|lbs?|oz|ft"
    r"|inch(?:es)?|per ?cent|[mb]illion)\b)"
)
_CURRENCY = regex.compile(r"(?r)(?:\p{Sc}|\b(?:EUR|USD|GBP|CHF))\s?")
_GROUP_SIZE = 3


_Reading = tuple[str, str]  # These are the digits before the decimal mark, and those after it.


class _Number(NamedTuple):
    start: int
    end: int
    text: str

    @property
    def digits(self) -> str:
        return _NOT_A_DIGIT.sub("", self.text)


def find_separator_edits(
    source: AnalysedText, translation: AnalysedText, languages: tuple[str | None, str | None]
) -> list[TextEdit]:
    """Return the changes to a translation, as typed, that make its separators right and consistent."""
    if not _HAS_SEPARATOR.search(source.typed) or not _HAS_SEPARATOR.search(translation.typed):
        return []
    pairs = _pair_numbers(source, translation)
    source_language, target_language = languages
    convention = number_separators(target_language)
    if convention and source_language:
        spellings = _spell_by_convention(pairs, source.typed, decimal_marks(source_language), convention)
    else:
        spellings = _spell_as_source(pairs)
    return [
        TextEdit(translated.start, translated.end, spelling)
        for (_, translated), spelling in zip(pairs, spellings, strict=True)
        if spelling != translated.text
    ]


def check_unconverted_numbers(text: AnalysedText, languages: tuple[str | None, str | None]) -> Finding | None:
    """Report the numbers of a text that is passed through, if the target language reads other values."""
    changes = [
        f"{text.typed[start:end]} should be {spelling}"
        for start, end, spelling in find_separator_edits(text, text, languages)
        if is_ambiguous(text.typed[start:end])
    ]
    return Finding("numbers", f"if it is a quantity, {format_word_list(changes)}") if changes else None


def _find_numbers(analysed: AnalysedText) -> list[_Number]:
    """Find the numbers that are outside code, versions and the like."""
    text = analysed.typed
    masked: set[int] = set()
    for placeholder in analysed.placeholders:
        masked.update(range(placeholder.start, placeholder.end))
    return [
        _Number(*match.span(), match[0])
        for match in NUMBER.finditer(text)
        if match.start() not in masked and _NOT_A_DIGIT.sub("", match[0]).isascii()
    ]


def _pair_numbers(source: AnalysedText, translation: AnalysedText) -> list[tuple[_Number, _Number]]:
    """Pair the numbers that have the same digits, in their order."""
    unpaired: dict[str, deque[_Number]] = defaultdict(deque)
    for number in _find_numbers(source):
        if not number.text.isdecimal():
            unpaired[number.digits].append(number)
    spellings = {number.text for numbers in unpaired.values() for number in numbers}
    pairs = []
    for translated in _find_numbers(translation):
        candidates = unpaired[translated.digits]
        if translated.text.isdecimal() or not candidates:
            continue
        original = candidates.popleft()
        # Of 1.500 and 1,500 in one source, the order tells which is which. Else the marks must be in place.
        if _shape(original.text) == _shape(translated.text) or translated.text in spellings:
            pairs.append((original, translated))
    return pairs


def _shape(number: str) -> str:
    return _NOT_A_DIGIT.sub(".", number)


def _spell_as_source(pairs: list[tuple[_Number, _Number]]) -> list[str]:
    """Return the source's spellings if only some of the numbers were converted, or else the translation's."""
    is_mixed = len({original.text == translated.text for original, translated in pairs}) > 1
    return [original.text if is_mixed else translated.text for original, translated in pairs]


def _spell_by_convention(
    pairs: list[tuple[_Number, _Number]], source: str, marks: str, convention: NumberSeparators
) -> list[str]:
    """Return the spelling of each translated number by the target's convention, where that is safe."""
    readings = []
    # A lone 2.75 misleads nobody, and may be a label. So a segment changes only with a reason.
    has_reason = False
    for original, translated in pairs:
        reading = _certain_reading(original, source, marks)
        if reading is None and len(_possible_readings(original, marks)) > 1:
            return _spell_as_source(pairs)
        if reading and (original.text != translated.text or _is_plainly_a_quantity(original, source)):
            has_reason = True
        readings.append(reading)
    spellings = []
    for (_, translated), reading in zip(pairs, readings, strict=True):
        if has_reason and reading and read_number(translated.text, convention.decimal) != reading:
            is_grouped = not _shape(translated.text).startswith(reading[0])
            spellings.append(_format_number(reading, is_grouped, convention))
        else:
            spellings.append(translated.text)
    return spellings


def _possible_readings(number: _Number, marks: str) -> set[_Reading]:
    readings = (read_number(number.text, mark) for mark in marks)
    return {reading for reading in readings if reading}


def _certain_reading(number: _Number, source: str, marks: str) -> _Reading | None:
    """Return the digits before and after the decimal mark, if the source leaves no doubt about them."""
    if _CODE_BEFORE.match(source, 0, number.start) or _CODE_AFTER.match(source, number.end):
        return None
    readings = _possible_readings(number, marks)
    return readings.pop() if len(readings) == 1 else None


def _is_plainly_a_quantity(number: _Number, source: str) -> bool:
    """Tell whether a number has a unit, or three digits after a mark, which languages read differently."""
    if any(len(part) == _GROUP_SIZE for part in _NOT_A_DIGIT.split(number.text)[1:]):
        return True
    return bool(_UNIT.match(source, number.end) or _CURRENCY.match(source, 0, number.start))


def _format_number(reading: _Reading, is_grouped: bool, convention: NumberSeparators) -> str:
    whole, fraction = reading
    if is_grouped:
        first = len(whole) % _GROUP_SIZE or _GROUP_SIZE
        groups = [whole[:first]]
        groups += [whole[start : start + _GROUP_SIZE] for start in range(first, len(whole), _GROUP_SIZE)]
        whole = convention.group.join(groups)
    return f"{whole}{convention.decimal}{fraction}" if fraction else whole
