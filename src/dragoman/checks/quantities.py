"""The numbers that a text states, in digits or in words, with each way in which they may be translated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

import regex

from dragoman.checks.base import GAP, AnalysedText
from dragoman.checks.number_words import (
    NumberStem,
    NumberWord,
    NumberWordParser,
    number_word_parser,
    push_stem,
)
from dragoman.text.numbers import NUMBER, ascii_digits, decimal_marks, has_digits, read_number
from dragoman.text.script import LETTER_WORD

_FULL_WIDTH = str.maketrans("，．：－−", ",.:--")
# A time, a fraction such as .5, or any other number.
_DIGITS = regex.compile(
    rf"(?=[\d.])(?:\d\d?(?:[:h][0-5]\d)++(?!\d)"
    rf"|(?<![\w.,)\]%])\.\d++(?![.,]\d)|{NUMBER.pattern})"
)
_BETWEEN_WORDS = re.compile(rf"[\s{GAP}]*|-")
_NOT_A_DIGIT = re.compile(r"\D")
_CLOCK = re.compile(r"(?:[01]?\d|2[0-4])(?:[.,:h][0-5]\d)*")
_DAY_AND_MONTH = re.compile(r"(?:[012]?\d|3[01])\.(?:0?[1-9]|1[012])\.")
_HALF_OF_DAY = re.compile(r"\s?([ap])\.?\s?m\b")
_HOUR_AFTER = re.compile(r"\.?\s?(?:h\b|uhr|uur|ur[aeio]\b|sat[ia]|heure|hora|hodin|час|時|时|点|[-–]\s?\d)")
_HOUR_BEFORE = regex.compile(
    r"(?r)\b(?:ore|alle|dalle|las|às|kell[a-z]*|klo|kl\.?|godz[a-ząę.]*|o|ob|um|u)\s"
)
# These match backwards from a number. A dash after a word or a number is a hyphen or a range.
_MINUS = regex.compile(r"(?r)(?:^|(?<!\d\W?)[\s(\[=:\"'“„«])[-–][$€£]?")
_ANY_DASH = regex.compile(
    r"(?r)[-–—‑]\s?[$€£]?|\b(?:min[uo]s|moins|men[o]s?|negativ\w*|miinus|минус)\s|マイナス|负"
)
_YEAR_BEFORE = regex.compile(r"(?r)\b(\d\d)\d\d\s?[-–/]\s?")
_DECADE = re.compile(r"'?s\b|-?er|[-.]|年代")
_YEAR_IN_NUMERALS = re.compile("[一二][〇零一二三四五六七八九]{3}年")
_LONGEST_NUMBER = 100  # characters; more is data, and is compared as it is written
_NOON = 12

Way = tuple[Decimal | str, ...]


@dataclass(eq=False)
class Quantity:
    written: str
    ways: list[Way]  # A translation is right if it offers all of the values of one of these.
    in_digits: bool
    is_sure: bool = True  # whether it can only be a number
    extras: list[Decimal] = field(default_factory=list)  # It offers these too.
    end: int = 0  # in the text
    is_negative: bool = False
    has_dash: bool = False
    hour: int | None = None  # from 0 to 23, if it is a time that tells morning from evening

    def offers(self) -> Iterator[Decimal | str]:
        """Yield each value that it could be the translation of."""
        for way in self.ways:
            yield from way
        yield from self.extras


def find_quantities(prose: AnalysedText, language: str | None) -> list[Quantity]:
    """Find the numbers of a text, in their order."""
    text = prose.folded if prose.folded.isascii() else prose.folded.translate(_FULL_WIDTH)
    runs: list[_Run] = []
    for token, word in _tokens(text, prose.vocabulary, number_word_parser(language)):
        if not (runs and runs[-1].extend(token, word)):
            runs.append(_Run(text, token, word, language))
    return [run.quantity(prose.text) for run in runs]


def _tokens(
    text: str, vocabulary: set[str], words: NumberWordParser
) -> list[tuple[regex.Match[str], NumberWord | None]]:
    """Find digits and number words. It is quicker to seek the few such words than to read all."""
    tokens: list[tuple[regex.Match[str], NumberWord | None]] = []
    if has_digits(text):
        tokens += [(digits, None) for digits in _DIGITS.finditer(text)]
    for spelling in filter(words.parse, vocabulary):
        start = text.find(spelling)
        while start >= 0:
            token = LETTER_WORD.match(text, start)
            is_inside_a_word = text[start - 1 : start].isalpha() and not words.unspaced
            if token and token[0] == spelling and not is_inside_a_word:
                tokens.append((token, words.parse(spelling)))
            start = text.find(spelling, token.end() if token else start + 1)
    return sorted(tokens, key=lambda pair: pair[0].start())


class _Run:
    """Tokens that make one number together, such as `2.5 million` and `two hundred and five`."""

    def __init__(self, text: str, token: regex.Match[str], word: NumberWord | None, language: str | None):
        self._text, self._words = text, number_word_parser(language)
        self._start, self._end = token.span()
        self._digits = "" if word else ascii_digits(token[0])
        self._readings = _readings(self._digits, language) if self._digits else []
        self._terms: list[Decimal] = self._readings[:1]
        self._tokens = 1
        self._is_sure = word.is_sure if word else True
        self._may_be_unit = False  # The `m` of `3 m` may be metres or millions.
        for part in word.parts if word else ():
            push_stem(self._terms, part)

    def extend(self, token: regex.Match[str], word: NumberWord | None) -> bool:
        """Take in the next number token, if it goes on with this number."""
        gap = self._text[self._end : token.start()]
        if not self._terms or not _is_joining(gap, self._words):
            return False
        if word:
            parts = word.parts
        elif self._words.unspaced and not gap and token[0].isdecimal() and len(token[0]) <= 4:
            parts = (NumberStem(int(token[0]), False),)  # as in 1万5000
        else:
            return False
        if self._is_positional(parts[0]):
            self._terms = [self._terms[0] * 10 + parts[0].value]
        elif self._goes_on_with(parts, gap):
            for part in parts:
                push_stem(self._terms, part)
        else:
            return False
        self._may_be_unit = bool(word and not word.is_sure and len(token[0]) <= 3)
        self._is_sure = self._is_sure or bool(word and word.is_sure)
        self._end, self._tokens = token.end(), self._tokens + 1
        return True

    def _is_positional(self, part: NumberStem) -> bool:
        """Tell whether numerals stand digit by digit, as in the year 二〇二五."""
        return bool(
            self._words.unspaced and not part.multiplies and _YEAR_IN_NUMERALS.match(self._text, self._start)
        )

    def _goes_on_with(self, parts: tuple[NumberStem, ...], gap: str) -> bool:
        last, part = self._terms[-1], parts[0]
        if part.multiplies:
            return not gap.strip(f" -\xa0\u202f{GAP}") and last < part.value
        if self._digits and self._tokens == 1:
            return False
        terms: list[Decimal] = []
        for other in parts:
            push_stem(terms, other)
        # French counts on from sixty and eighty, as in `soixante-douze`.
        place = 20 if gap in ("-", " et ") and last in (60, 80) else 10 ** _trailing_zeros(last)
        return sum(terms) < place

    def quantity(self, typed: str) -> Quantity:
        """Return the number, with its spelling from the text as typed."""
        written = typed[self._start : self._end]
        total = sum(self._terms, Decimal(0))
        if not self._digits:
            is_sure = self._is_sure and total > 1 and self._words.is_counted(self._text, self._end)
            return Quantity(written, [(total,)], False, is_sure, end=self._end)
        if self._tokens == 1:
            quantity = _in_digits(self._digits, self._readings, self._text, self._start, self._end)
        else:
            first = self._readings[0] or Decimal(1)
            ways: list[Way] = [(total,), *((total / first * other,) for other in self._readings[1:])]
            ways += [(reading,) for reading in self._readings if self._may_be_unit]
            quantity = Quantity(written, ways, True, extras=self._readings)
        quantity.end = self._end
        quantity.is_negative = bool(_MINUS.match(self._text, 0, self._start))
        quantity.has_dash = bool(_ANY_DASH.match(self._text, 0, self._start))
        quantity.written = f"-{written}" if quantity.is_negative else written
        return quantity


def _is_joining(gap: str, words: NumberWordParser) -> bool:
    return bool(_BETWEEN_WORDS.fullmatch(gap)) or gap.strip(" -") in words.joiners


def _trailing_zeros(value: Decimal) -> int:
    digits = str(int(value))
    return len(digits) - len(digits.rstrip("0"))


def _readings(digits: str, language: str | None) -> list[Decimal]:
    """Read digits as the language does, or else as any language would."""
    if len(digits) > _LONGEST_NUMBER:
        return []
    if digits.isdecimal():
        return [Decimal(digits)]
    digits = f"0{digits}" if digits.startswith(".") else digits
    for marks in (decimal_marks(language), ".,"):
        readings = [number for mark in marks if (number := read_number(digits, mark))]
        if readings:
            return [Decimal(f"{whole}.{fraction}0") for whole, fraction in readings]
    return []


def _in_digits(digits: str, readings: list[Decimal], text: str, start: int, end: int) -> Quantity:
    if len(digits) > _LONGEST_NUMBER:
        return Quantity(digits, [(digits,)], True)
    quantity = Quantity(digits, [(reading,) for reading in readings], True)
    parts = [Decimal(part) for part in _NOT_A_DIGIT.split(digits) if part]
    if not digits.isdecimal():
        # A number that was copied as it stands is the same number.
        quantity.ways.append((digits,))
    if _CLOCK.fullmatch(digits):
        _add_times(quantity, [int(part) for part in parts], text, start, end)
    elif not readings or " " in digits:
        quantity.ways.append(tuple(parts))  # It may be a date, or a list.
    if _DAY_AND_MONTH.fullmatch(text, start, end + 1):
        quantity.ways.append(tuple(parts))
    if digits.isdecimal():
        _add_years(quantity, digits, text, start, end)
    return quantity


def _add_times(quantity: Quantity, parts: list[int], text: str, start: int, end: int) -> None:
    hour, minutes = parts[0], [Decimal(part) for part in parts[1:] if part]
    half = _HALF_OF_DAY.match(text, end)
    is_time = bool(half or _HOUR_AFTER.match(text, end) or _HOUR_BEFORE.match(text, 0, start))
    is_time = is_time or ":" in quantity.written
    hours = [hour] if is_time or len(parts) > 1 else []
    if half and hour <= _NOON:
        quantity.hour = hour % _NOON + (_NOON if half[1] == "p" else 0)
        hours.append(quantity.hour)
    elif hour > _NOON and hours:
        quantity.hour = hour if is_time else None
        hours += [hour - _NOON] if is_time or len(parts) > 1 else []
    quantity.ways += [(Decimal(other), *minutes) for other in hours]
    quantity.extras += [Decimal(0)] if 0 in parts[1:] else []


def _add_years(quantity: Quantity, digits: str, text: str, start: int, end: int) -> None:
    """Let `the 1980s` be `the 80s`, `the 1800s` the 19th century, and `2018–19` be `2018–2019`."""
    if len(digits) == 4 and digits.startswith(("19", "20")) and digits[3] == "0" and _DECADE.match(text, end):
        quantity.ways.append((Decimal(digits[2:]),))
    if len(digits) == 4 and digits.endswith("00") and text.startswith(("s", "'s"), end):
        quantity.ways.append((Decimal(digits[:2]) + 1,))
    if len(digits) == 2 and (century := _YEAR_BEFORE.match(text, 0, start)):
        quantity.ways.append((Decimal(century[1] + digits),))
