"""Writing the numbers of one segment by one convention, so that different values never read alike."""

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
_GROUP = 3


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
    pairs = _paired(source, translation)
    convention = number_separators(languages[1])
    if convention and languages[0]:
        spellings = _by_convention(pairs, source.typed, decimal_marks(languages[0]), convention)
    else:
        spellings = _as_in_the_source(pairs)
    return [
        TextEdit(written.start, written.end, spelling)
        for (_, written), spelling in zip(pairs, spellings, strict=True)
        if spelling != written.text
    ]


def check_unconverted_numbers(text: AnalysedText, languages: tuple[str | None, str | None]) -> Finding | None:
    """Report the numbers of a text that is passed through, if the target language reads other values."""
    changes = [
        f"{text.typed[start:end]} should be {spelling}"
        for start, end, spelling in find_separator_edits(text, text, languages)
        if is_ambiguous(text.typed[start:end])
    ]
    return Finding("numbers", f"if it is a quantity, {format_word_list(changes)}") if changes else None


def _numbers(prose: AnalysedText) -> list[_Number]:
    """Find the numbers that are outside code, versions and the like."""
    text = prose.typed
    masked = {index for piece in prose.placeholders for index in range(piece.start, piece.end)}
    return [
        _Number(*match.span(), match[0])
        for match in NUMBER.finditer(text)
        if match.start() not in masked and _NOT_A_DIGIT.sub("", match[0]).isascii()
    ]


def _paired(source: AnalysedText, translation: AnalysedText) -> list[tuple[_Number, _Number]]:
    """Pair the numbers that have the same digits, in their order."""
    waiting: dict[str, deque[_Number]] = defaultdict(deque)
    for number in _numbers(source):
        if not number.text.isdecimal():
            waiting[number.digits].append(number)
    spellings = {number.text for numbers in waiting.values() for number in numbers}
    pairs = []
    for written in _numbers(translation):
        candidates = waiting[written.digits]
        if written.text.isdecimal() or not candidates:
            continue
        original = candidates.popleft()
        # Of 1.500 and 1,500 in one source, the order tells which is which. Else the marks must be in place.
        if _shape(original.text) == _shape(written.text) or written.text in spellings:
            pairs.append((original, written))
    return pairs


def _shape(number: str) -> str:
    return _NOT_A_DIGIT.sub(".", number)


def _as_in_the_source(pairs: list[tuple[_Number, _Number]]) -> list[str]:
    """Without a convention to go by, a mixture goes back to the source's spelling."""
    is_mixed = len({original.text == written.text for original, written in pairs}) > 1
    return [original.text if is_mixed else written.text for original, written in pairs]


def _by_convention(
    pairs: list[tuple[_Number, _Number]], source: str, marks: str, convention: NumberSeparators
) -> list[str]:
    readings = [_reading(original, source, marks) for original, _ in pairs]
    if any(
        reading is None and len(_readings(original, marks)) > 1
        for (original, _), reading in zip(pairs, readings, strict=True)
    ):
        return _as_in_the_source(pairs)
    # A lone 2.75 misleads nobody, and may be a label. So a segment changes only with a reason.
    has_reason = any(
        reading and (original.text != written.text or _is_plainly_a_quantity(original, source))
        for (original, written), reading in zip(pairs, readings, strict=True)
    )
    spellings = []
    for (_, written), reading in zip(pairs, readings, strict=True):
        if has_reason and reading and read_number(written.text, convention.decimal) != reading:
            spellings.append(_spelt(reading, not _shape(written.text).startswith(reading[0]), convention))
        else:
            spellings.append(written.text)
    return spellings


def _readings(number: _Number, marks: str) -> set[tuple[str, str]]:
    return {reading for mark in marks if (reading := read_number(number.text, mark))}


def _reading(number: _Number, source: str, marks: str) -> tuple[str, str] | None:
    """Return the digits before and after the decimal mark, if the source leaves no doubt about them."""
    if _CODE_BEFORE.match(source, 0, number.start) or _CODE_AFTER.match(source, number.end):
        return None
    readings = _readings(number, marks)
    return readings.pop() if len(readings) == 1 else None


def _is_plainly_a_quantity(number: _Number, source: str) -> bool:
    """Tell whether it has a unit, or three digits after a mark, which languages read differently."""
    if any(len(part) == _GROUP for part in _NOT_A_DIGIT.split(number.text)[1:]):
        return True
    return bool(_UNIT.match(source, number.end) or _CURRENCY.match(source, 0, number.start))


def _spelt(reading: tuple[str, str], is_grouped: bool, convention: NumberSeparators) -> str:
    whole, fraction = reading
    if is_grouped:
        first = len(whole) % _GROUP or _GROUP
        groups = [
            whole[:first],
            *(whole[start : start + _GROUP] for start in range(first, len(whole), _GROUP)),
        ]
        whole = convention.group.join(groups)
    return f"{whole}{convention.decimal}{fraction}" if fraction else whole
