"""Finding the numbers that a text states, in digits or words, and their possible forms in a translation."""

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
_MAX_NUMBER_LENGTH = 100  # Anything longer is data, and is compared as it is written.
_NOON = 12

# A form is the values that together state a number, as 20 and 30 state a time. A string is digits as written.
Form = tuple[Decimal | str, ...]


@dataclass(eq=False)
class Quantity:
    """A number in a text. A translation has it if it has all the values of any one of its forms."""

    written: str
    forms: list[Form]
    in_digits: bool
    is_sure: bool = True  # A sure quantity cannot be anything but a number.
    extra_values: list[Decimal] = field(default_factory=list)  # It can translate these, but requires none.
    end: int = 0  # This is its end's offset in the text.
    is_negative: bool = False
    has_dash: bool = False  # Something comes before it that could be a minus.
    hour: int | None = None  # It is from 0 to 23, for a time that tells morning from evening.

    def iter_values(self) -> Iterator[Decimal | str]:
        """Yield each value that it could be the translation of."""
        for form in self.forms:
            yield from form
        yield from self.extra_values


def find_quantities(analysed: AnalysedText, language: str | None) -> list[Quantity]:
    """Find the numbers of a text, in their order."""
    text = analysed.folded if analysed.folded.isascii() else analysed.folded.translate(_FULL_WIDTH)
    phrases: list[_NumberPhrase] = []
    for token, word in _find_number_tokens(text, analysed.vocabulary, number_word_parser(language)):
        if not (phrases and phrases[-1].extend(token, word)):
            phrases.append(_NumberPhrase(text, token, word, language))
    return [phrase.to_quantity(analysed.text) for phrase in phrases]


def _find_number_tokens(
    text: str, vocabulary: set[str], parser: NumberWordParser
) -> list[tuple[regex.Match[str], NumberWord | None]]:
    """Find digits and number words. It is quicker to seek the few such words than to read all."""
    tokens: list[tuple[regex.Match[str], NumberWord | None]] = []
    if has_digits(text):
        tokens += [(digits, None) for digits in _DIGITS.finditer(text)]
    for spelling in filter(parser.parse, vocabulary):
        start = text.find(spelling)
        while start >= 0:
            token = LETTER_WORD.match(text, start)
            is_inside_a_word = text[start - 1 : start].isalpha() and not parser.unspaced
            if token and token[0] == spelling and not is_inside_a_word:
                tokens.append((token, parser.parse(spelling)))
            start = text.find(spelling, token.end() if token else start + 1)
    return sorted(tokens, key=lambda pair: pair[0].start())


class _NumberPhrase:
    """Tokens that make one number together, such as `2.5 million` and `two hundred and five`."""

    def __init__(self, text: str, token: regex.Match[str], word: NumberWord | None, language: str | None):
        self._text, self._parser = text, number_word_parser(language)
        self._start, self._end = token.span()
        self._digits = "" if word else ascii_digits(token[0])
        self._values = _read_digits(self._digits, language) if self._digits else []
        self._terms: list[Decimal] = self._values[:1]
        self._token_count = 1
        self._is_sure = word.is_sure if word else True
        self._may_be_unit = False  # The `m` of `3 m` may be metres or millions.
        if word:
            for part in word.parts:
                push_stem(self._terms, part)

    def extend(self, token: regex.Match[str], word: NumberWord | None) -> bool:
        """Take in the next number token, if it goes on with this number."""
        gap = self._text[self._end : token.start()]
        if not self._terms or not _is_joining(gap, self._parser):
            return False
        parts = word.parts if word else self._digits_as_stems(token[0], gap)
        if not parts:
            return False
        if self._is_positional(parts[0]):
            self._terms = [self._terms[0] * 10 + parts[0].value]
        elif self._is_continued_by(parts, gap):
            for part in parts:
                push_stem(self._terms, part)
        else:
            return False
        self._may_be_unit = bool(word and not word.is_sure and len(token[0]) <= 3)
        self._is_sure = self._is_sure or bool(word and word.is_sure)
        self._end = token.end()
        self._token_count += 1
        return True

    def _digits_as_stems(self, digits: str, gap: str) -> tuple[NumberStem, ...]:
        """Return digits as a stem if they can go on from a numeral, as in 1万5000, or else nothing."""
        if self._parser.unspaced and not gap and digits.isdecimal() and len(digits) <= 4:
            return (NumberStem(int(digits), multiplies=False),)
        return ()

    def _is_positional(self, part: NumberStem) -> bool:
        """Tell whether numerals stand digit by digit, as in the year 二〇二五."""
        return bool(
            self._parser.unspaced and not part.multiplies and _YEAR_IN_NUMERALS.match(self._text, self._start)
        )

    def _is_continued_by(self, parts: tuple[NumberStem, ...], gap: str) -> bool:
        last = self._terms[-1]
        if parts[0].multiplies:
            return not gap.strip(f" -\xa0\u202f{GAP}") and last < parts[0].value
        if self._digits and self._token_count == 1:
            return False
        terms: list[Decimal] = []
        for part in parts:
            push_stem(terms, part)
        # French counts on from sixty and eighty, as in `soixante-douze`.
        place = 20 if gap in ("-", " et ") and last in (60, 80) else 10 ** _trailing_zeros(last)
        return sum(terms) < place

    def to_quantity(self, typed: str) -> Quantity:
        """Return the number, with its spelling from the text as typed."""
        written = typed[self._start : self._end]
        total = sum(self._terms, Decimal(0))
        if not self._digits:
            is_sure = self._is_sure and total > 1 and self._parser.is_counted(self._text, self._end)
            return Quantity(written, [(total,)], in_digits=False, is_sure=is_sure, end=self._end)
        if self._token_count == 1:
            quantity = _quantity_from_digits(self._digits, self._values, self._text, self._start, self._end)
        else:
            first = self._values[0] or Decimal(1)
            forms: list[Form] = [(total,)]
            forms += [(total / first * value,) for value in self._values[1:]]
            if self._may_be_unit:
                forms += [(value,) for value in self._values]
            quantity = Quantity(written, forms, in_digits=True, extra_values=self._values)
        quantity.end = self._end
        quantity.is_negative = bool(_MINUS.match(self._text, 0, self._start))
        quantity.has_dash = bool(_ANY_DASH.match(self._text, 0, self._start))
        quantity.written = f"-{written}" if quantity.is_negative else written
        return quantity


def _is_joining(gap: str, parser: NumberWordParser) -> bool:
    return bool(_BETWEEN_WORDS.fullmatch(gap)) or gap.strip(" -") in parser.joiners


def _trailing_zeros(value: Decimal) -> int:
    digits = str(int(value))
    return len(digits) - len(digits.rstrip("0"))


def _read_digits(digits: str, language: str | None) -> list[Decimal]:
    """Read digits as the language does, or else as any language would."""
    if len(digits) > _MAX_NUMBER_LENGTH:
        return []
    if digits.isdecimal():
        return [Decimal(digits)]
    digits = f"0{digits}" if digits.startswith(".") else digits
    for marks in (decimal_marks(language), ".,"):
        readings = list(filter(None, (read_number(digits, mark) for mark in marks)))
        if readings:
            return [Decimal(f"{whole}.{fraction}0") for whole, fraction in readings]
    return []


def _quantity_from_digits(digits: str, values: list[Decimal], text: str, start: int, end: int) -> Quantity:
    if len(digits) > _MAX_NUMBER_LENGTH:
        return Quantity(digits, [(digits,)], in_digits=True)
    quantity = Quantity(digits, [(value,) for value in values], in_digits=True)
    parts = [Decimal(part) for part in _NOT_A_DIGIT.split(digits) if part]
    if not digits.isdecimal():
        # A number that was copied as it stands is the same number.
        quantity.forms.append((digits,))
    if _CLOCK.fullmatch(digits):
        _add_times(quantity, [int(part) for part in parts], text, start, end)
    elif not values or " " in digits:
        quantity.forms.append(tuple(parts))  # It may be a date, or a list.
    if _DAY_AND_MONTH.fullmatch(text, start, end + 1):
        quantity.forms.append(tuple(parts))
    if digits.isdecimal():
        _add_years(quantity, digits, text, start, end)
    return quantity


def _add_times(quantity: Quantity, parts: list[int], text: str, start: int, end: int) -> None:
    """Let a number that may be a time be written by the 12-hour or the 24-hour clock, and without `:00`."""
    half_of_day = _HALF_OF_DAY.match(text, end)
    is_time = bool(half_of_day) or ":" in quantity.written or _has_hour_word(text, start, end)
    if not is_time and len(parts) == 1:
        return
    hour = parts[0]
    hours = [hour]
    if hour > _NOON:
        quantity.hour = hour if is_time else None
        hours.append(hour - _NOON)
    elif half_of_day:
        quantity.hour = hour % _NOON + (_NOON if half_of_day[1] == "p" else 0)
        hours.append(quantity.hour)
    minutes = [Decimal(part) for part in parts[1:] if part]
    quantity.forms += [(Decimal(clock_hour), *minutes) for clock_hour in hours]
    if 0 in parts[1:]:
        quantity.extra_values.append(Decimal(0))


def _has_hour_word(text: str, start: int, end: int) -> bool:
    return bool(_HOUR_AFTER.match(text, end) or _HOUR_BEFORE.match(text, 0, start))


def _add_years(quantity: Quantity, digits: str, text: str, start: int, end: int) -> None:
    """Let `the 1980s` be `the 80s`, `the 1800s` the 19th century, and `2018–19` be `2018–2019`."""
    if len(digits) == 4 and digits.startswith(("19", "20")) and digits[3] == "0" and _DECADE.match(text, end):
        quantity.forms.append((Decimal(digits[2:]),))
    if len(digits) == 4 and digits.endswith("00") and text.startswith(("s", "'s"), end):
        quantity.forms.append((Decimal(digits[:2]) + 1,))
    century = _YEAR_BEFORE.match(text, 0, start) if len(digits) == 2 else None
    if century:
        quantity.forms.append((Decimal(century[1] + digits),))
