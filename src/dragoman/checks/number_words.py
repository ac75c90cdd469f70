"""Numbers that are spelt out, such as `thirty`, `einundzwanzig` and `三十`."""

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
_WORDS_REMEMBERED = 100_000
_LONGEST_WORD = 60
_SHORTEST_IN_A_COMPOUND = 3


class NumberStem(NamedTuple):
    value: int
    multiplies: bool


class NumberWord(NamedTuple):
    parts: tuple[NumberStem, ...]
    is_sure: bool  # whether it cannot be anything but this number


def _by_value(table: str) -> Iterator[tuple[NumberStem, str]]:
    part = NumberStem(0, False)
    for entry in table.split():
        if _VALUE.fullmatch(entry):
            part = NumberStem(int(entry.lstrip("x")), entry.startswith("x"))
        else:
            yield part, entry


class NumberWordParser:
    def __init__(self, language: str | None) -> None:
        data = load_language_data(language)
        self._language, self._data, self.unspaced = language, data.numbers, data.unspaced
        self._stems = {stem: part for part, stem in _by_value(data.numbers.words)}
        self.joiners = frozenset(data.numbers.joiners.split())
        self.is_known = bool(self._stems)
        stems = word_list_to_regex(" ".join(sorted(self._stems, key=len, reverse=True)))
        joiner = word_list_to_regex(data.numbers.joiners)
        self._compound = regex.compile(
            rf"(?P<stem>{stems})(?:(?:{joiner})?(?P<stem>{stems}))*(?:{word_list_to_regex(data.numbers.endings)})?"
        )
        self._openings = {stem[:2] for stem in self._stems}
        self.parse = lru_cache(_WORDS_REMEMBERED)(self._parse)
        self.counts = lru_cache(_WORDS_REMEMBERED)(self._counts)

    def _parse(self, word: str) -> NumberWord | None:
        """Read a word in lower case."""
        if len(word) > _LONGEST_WORD or not (word[:2] in self._openings or word[:1] in self._openings):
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

    def _counts(self, word: str) -> bool:
        """Tell whether a word surely is a number above one. The word for one is often an article."""
        number = self._parse(word)
        return bool(number and number.is_sure and max(number.parts).value > 1)

    def is_counted(self, text: str, end: int) -> bool:
        """Tell whether a numeral is followed by what it counts, where it might else be part of a word."""
        return not self.unspaced or bool(compile_word_list(self._data.counters, True).match(text, end))

    def hinted(self, value: int, text: str, words: Iterable[str]) -> bool:
        """Tell whether a word could stand for the value, such as `both`, a compound or a month."""
        hints = " ".join(hint for part, hint in _by_value(self._data.hints) if part.value == value)
        if hints and compile_word_list(hints, self.unspaced).search(text):
            return True
        if any(self._opening_value(word) == value for word in words if not self.parse(word)):
            return True
        return 1 <= value <= 12 and bool(compile_word_list(self.months.get(value, "")).search(text))

    def _opening_value(self, word: str) -> int | None:
        """Read the number at the start of a word such as `zweijährig`."""
        match = self._compound.match(word[:_LONGEST_WORD])
        if not match or match.end("stem") < _SHORTEST_IN_A_COMPOUND:
            return None
        stack: list[Decimal] = []
        for stem in match.captures("stem"):
            push_stem(stack, self._stems[stem])
        return int(sum(stack))

    @cached_property
    def months(self) -> dict[int, str]:
        """A word list for the name of each month."""
        locale = locale_of(self._language)
        if not locale:
            return {}
        names = locale.months
        months: dict[int, str] = {}
        for month in range(1, 13):
            wide, short = (names["format"][width][month].lower() for width in ("wide", "abbreviated"))
            forms = [(wide[: max(3, len(wide) - 2)], "~"), (short.rstrip("."), "")]
            months[month] = " ".join(form + ending for form, ending in forms if form.isalpha())
        return months


def push_stem(stack: list[Decimal], part: NumberStem) -> None:
    """Add a part to the terms of a number: `two hundred five thousand` ends as the one term 205000."""
    if not part.multiplies:
        stack.append(Decimal(part.value))
        return
    factor = Decimal(0)
    while stack and stack[-1] < part.value:
        factor += stack.pop()
    stack.append((factor or Decimal(1)) * part.value)


@lru_cache(LANGUAGE_CACHE_SIZE)
def number_word_parser(language: str | None) -> NumberWordParser:
    """Return the reader of a language's number words."""
    return NumberWordParser(language)
