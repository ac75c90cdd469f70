"""Parsing numbers that are spelt out, such as `thirty`, `einundzwanzig` and `三十`."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from dragoman.checks.language_data import (
    LANGUAGE_CACHE_SIZE,
    compile_word_list,
    load_language_data,
    word_list_to_regex,
)
from dragoman.text.numbers import locale_of

_VALUE = re.compile(r"x?[0-9]+")
_WORD_CACHE_SIZE = 100_000
_MAX_WORD_LENGTH = 60
_MIN_PREFIX_LENGTH = 3


class NumberStem(NamedTuple):
    """A part of a number word. It adds its value, as `five` does, or multiplies, as `hundred` does."""

    value: int
    multiplies: bool


class NumberWord(NamedTuple):
    """A word that spells a number, as its stems in order."""

    parts: tuple[NumberStem, ...]
    is_sure: bool  # A sure word cannot be anything but this number.


def _parse_table(table: str) -> Iterator[tuple[NumberStem, str]]:
    """Yield each word of a table such as `2 two twice x100 hundred`, with the value that precedes it."""
    part = NumberStem(0, False)
    for entry in table.split():
        if _VALUE.fullmatch(entry):
            part = NumberStem(int(entry.lstrip("x")), entry.startswith("x"))
        else:
            yield part, entry


class NumberWordParser:
    """Reads one language's number words. `parse` and `is_above_one` cache their results for each word."""

    def __init__(self, language: str | None) -> None:
        data = load_language_data(language)
        self._language = language
        self._data = data.numbers
        self.unspaced = data.unspaced
        self._stems = {stem: part for part, stem in _parse_table(data.numbers.words)}
        self.joiners = frozenset(data.numbers.joiners.split())
        self.is_known = bool(self._stems)
        stems = word_list_to_regex(" ".join(sorted(self._stems, key=len, reverse=True)))
        joiner = word_list_to_regex(data.numbers.joiners)
        ending = word_list_to_regex(data.numbers.endings)
        self._compound = regex.compile(rf"(?P<stem>{stems})(?:(?:{joiner})?(?P<stem>{stems}))*(?:{ending})?")
        self._prefixes = {stem[:2] for stem in self._stems}
        self.parse = lru_cache(_WORD_CACHE_SIZE)(self._parse)
        self.is_above_one = lru_cache(_WORD_CACHE_SIZE)(self._is_above_one)

    def _parse(self, word: str) -> NumberWord | None:
        """Read a word in lower case."""
        if len(word) > _MAX_WORD_LENGTH or not (word[:2] in self._prefixes or word[:1] in self._prefixes):
            return None
        match = self._compound.fullmatch(word)
        if not match:
            return None
        stems = match.captures("stem")
        # An abbreviation such as `m` is part of no word.
        if len(stems[0]) == 1 and len(word) > 1:
            return None
        parts = tuple(self._stems[stem] for stem in stems)
        return NumberWord(parts, not compile_word_list(self._data.unsure).fullmatch(word))

    def _is_above_one(self, word: str) -> bool:
        """Tell whether a word surely is a number above one. The word for one is often an article."""
        number = self._parse(word)
        return bool(number and number.is_sure and max(number.parts).value > 1)

    def is_counted(self, text: str, end: int) -> bool:
        """Tell whether a numeral is followed by what it counts, where it might else be part of a word."""
        return not self.unspaced or bool(compile_word_list(self._data.counters, True).match(text, end))

    def has_hint(self, value: int, text: str, words: Iterable[str]) -> bool:
        """Tell whether a word could stand for the value, such as `both`, a compound or a month."""
        hints = " ".join(hint for part, hint in _parse_table(self._data.hints) if part.value == value)
        if hints and compile_word_list(hints, self.unspaced).search(text):
            return True
        if any(self._read_prefix(word) == value for word in words if not self.parse(word)):
            return True
        return 1 <= value <= 12 and bool(compile_word_list(self.months.get(value, "")).search(text))

    def _read_prefix(self, word: str) -> int | None:
        """Read the number at the start of a word such as `zweijährig`."""
        match = self._compound.match(word[:_MAX_WORD_LENGTH])
        if not match or match.end("stem") < _MIN_PREFIX_LENGTH:
            return None
        terms: list[Decimal] = []
        for stem in match.captures("stem"):
            push_stem(terms, self._stems[stem])
        return int(sum(terms))

    @cached_property
    def months(self) -> dict[int, str]:
        """Return a word list for the name of each month, by its number."""
        locale = locale_of(self._language)
        if not locale:
            return {}
        names = locale.months["format"]
        months: dict[int, str] = {}
        for month in range(1, 13):
            name = names["wide"][month].lower()
            stem = name[: max(3, len(name) - 2)]
            abbreviation = names["abbreviated"][month].lower().rstrip(".")
            forms = []
            if stem.isalpha():
                forms.append(f"{stem}~")
            if abbreviation.isalpha():
                forms.append(abbreviation)
            months[month] = " ".join(forms)
        return months


def push_stem(terms: list[Decimal], part: NumberStem) -> None:
    """Add a part to the terms of a number: `two hundred five thousand` ends as the one term 205000."""
    if not part.multiplies:
        terms.append(Decimal(part.value))
        return
    factor = Decimal(0)
    while terms and terms[-1] < part.value:
        factor += terms.pop()
    terms.append((factor or Decimal(1)) * part.value)


@lru_cache(LANGUAGE_CACHE_SIZE)
def number_word_parser(language: str | None) -> NumberWordParser:
    """Return the shared parser of a language's number words."""
    return NumberWordParser(language)
