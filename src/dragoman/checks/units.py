"""The check for a number that is kept, while its currency, its unit or its month changes.

A word that is not known proves nothing. So both sides must name one, and they must differ.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import msgspec

from dragoman.checks.base import AnalysedText
from dragoman.checks.language_data import LANGUAGE_CACHE_SIZE, word_list_to_regex
from dragoman.checks.number_words import number_word_parser
from dragoman.text.numbers import NUMBER, canonical_values, locale_of
from dragoman.text.script import has_unspaced_script

# Each of the Unicode CLDR's units, with its international symbols.
_UNITS = {
    "mass-microgram": "µg μg mcg", "mass-milligram": "mg", "mass-gram": "g", "mass-kilogram": "kg",
    "mass-pound": "lb lbs", "mass-ounce": "oz",
    "volume-milliliter": "ml", "volume-centiliter": "cl", "volume-deciliter": "dl", "volume-liter": "l",
    "length-millimeter": "mm", "length-centimeter": "cm", "length-meter": "m", "length-kilometer": "km",
    "length-inch": "", "length-foot": "", "length-mile": "mph",
    "digital-kilobyte": "kb kib", "digital-megabyte": "mb mib", "digital-gigabyte": "gb gib",
    "digital-terabyte": "tb tib",
    "frequency-hertz": "hz", "frequency-kilohertz": "khz", "frequency-megahertz": "mhz",
    "frequency-gigahertz": "ghz", "power-watt": "", "power-kilowatt": "kw",
    "temperature-celsius": "°c", "temperature-fahrenheit": "°f",
    "duration-millisecond": "ms", "duration-second": "", "duration-minute": "min", "duration-hour": "",
    "duration-day": "", "duration-week": "", "duration-month": "", "duration-year": "",
}  # fmt: skip
_PLURAL_EXAMPLES = (1, 2, 3, 5)  # These select each plural form.
# A letter or two after a hyphen are an ending, as in the Estonian `60-l`.
_WORD_AFTER = re.compile(r"(?:\.|st|nd|rd|th|er)?(?:\s|-(?=\w{3}))?(?:of |de )?(°\s?[CF]\b|[^\W\d_]+)")
_LAST_WORD = re.compile(r"([^\W\d_]+)\.?,?\s(?:of |de )?$")
_TOKEN = re.compile(r"[^\W\d_]+|[^\w\s.,]")
_MAX_WORD_LENGTH = 24
_WORD_CACHE_SIZE = 100_000


class _Mention(NamedTuple):
    """A word for a currency, a unit or a month, with each one that it may mean."""

    written: str
    meanings: frozenset[str]


class Substitution(NamedTuple):
    """The source's currencies, units or months that a translation lacks, and those that it has instead."""

    lost: Sequence[str]
    added: Sequence[str]


def find_changed_unit(
    source: AnalysedText, translation: AnalysedText, languages: tuple[str | None, str | None]
) -> Substitution | None:
    """Return the currencies, units or months of the source that became others, and what they became."""
    source_language, target_language = languages
    currencies = list(_find_currencies(source))
    if currencies:
        substitution = _find_substitution(currencies, list(_find_currencies(translation)))
        if substitution:
            return substitution
    source_numbers = list(_find_numbers_in_context(source))
    if not source_numbers:
        return None
    target_numbers = list(_find_numbers_in_context(translation))
    source_units = _find_units(source_numbers, source_language)
    if source_units:
        target_units = _find_units(target_numbers, target_language)
        for value, units in source_units.items():
            substitution = _find_substitution(units, target_units.get(value, []))
            if substitution:
                return substitution
    months = _find_months(source_numbers, source_language)
    return _find_substitution(months, _find_months(target_numbers, target_language)) if months else None


def _find_substitution(source: list[_Mention], target: list[_Mention]) -> Substitution | None:
    lost = _find_unmatched(source, target)
    added = _find_unmatched(target, source)
    return Substitution(lost, added) if lost and added else None


def _find_unmatched(mentions: list[_Mention], others: list[_Mention]) -> list[str]:
    offered = {meaning for other in others for meaning in other.meanings}
    return [mention.written for mention in mentions if offered.isdisjoint(mention.meanings)]


@cache
def _currency_names() -> dict[frozenset[str], str]:
    data = files(__package__).joinpath("data/currencies.toml").read_bytes()
    return {frozenset(codes.split()): names for codes, names in msgspec.toml.decode(data).items()}


@cache
def _currency_pattern() -> re.Pattern[str]:
    """Compile one pattern for a whole token, with a group for each entry."""
    groups = []
    for names in _currency_names().values():
        anywhere = (f"~{name}~" if has_unspaced_script(name) else name for name in names.split())
        groups.append(f"({word_list_to_regex(' '.join(anywhere))})")
    return re.compile("|".join(groups))


@lru_cache(_WORD_CACHE_SIZE)
def _currency_codes(token: str) -> frozenset[str]:
    if token.isupper() and any(token in codes for codes in _currency_names()):
        return frozenset([token])
    match = _currency_pattern().fullmatch(token.lower())
    return list(_currency_names())[match.lastindex - 1] if match and match.lastindex else frozenset()


def _find_currencies(analysed: AnalysedText) -> Iterator[_Mention]:
    for token in _TOKEN.findall(analysed.text):
        codes = _currency_codes(token[:_MAX_WORD_LENGTH])
        if codes:
            yield _Mention(token, codes)


class _NumberInContext(NamedTuple):
    before: str
    number: str
    after: str


def _find_numbers_in_context(analysed: AnalysedText) -> Iterator[_NumberInContext]:
    for number in NUMBER.finditer(analysed.text):
        start, end = number.span()
        before = _LAST_WORD.search(analysed.text, max(0, start - _MAX_WORD_LENGTH), start)
        after = _WORD_AFTER.match(analysed.text, end, end + _MAX_WORD_LENGTH)
        if before or after:
            yield _NumberInContext(before[1] if before else "", number[0], after[1] if after else "")


def _find_units(
    numbers: list[_NumberInContext], language: str | None
) -> dict[tuple[str, ...], list[_Mention]]:
    """Return the units that follow each value."""
    units = defaultdict(list)
    for _, number, word in numbers:
        meanings = _unit_names(language).get(word.lower().replace(" ", ""))
        if meanings:
            units[tuple(canonical_values(number))].append(_Mention(f"{number} {word}", meanings))
    return units


@lru_cache(LANGUAGE_CACHE_SIZE)
def _unit_names(language: str | None) -> dict[str, frozenset[str]]:
    from babel.units import format_unit

    locale = locale_of(language)
    names = defaultdict(set)
    for unit, symbols in _UNITS.items():
        spellings = symbols.split()
        if locale:
            for count in _PLURAL_EXAMPLES:
                spellings.append(format_unit(count, unit, "long", locale=locale).replace(str(count), ""))
            # Other scripts have symbols of their own.
            if not spellings[-1].isascii():
                spellings.append(format_unit(1, unit, "short", locale=locale).replace("1", ""))
        for spelling in spellings:
            names[spelling.strip().lower()].add(unit)
    return {name: frozenset(units) for name, units in names.items()}


def _find_months(numbers: list[_NumberInContext], language: str | None) -> list[_Mention]:
    """Return the months that stand beside a number."""
    mentions = []
    for before, _, after in numbers:
        for word in filter(None, (before, after)):
            months = _months_named(word.lower(), language)
            if months:
                mentions.append(_Mention(word, months))
    return mentions


@lru_cache(_WORD_CACHE_SIZE)
def _months_named(word: str, language: str | None) -> frozenset[str]:
    return frozenset(month for month, pattern in _month_patterns(language).items() if pattern.fullmatch(word))


@lru_cache(LANGUAGE_CACHE_SIZE)
def _month_patterns(language: str | None) -> dict[str, re.Pattern[str]]:
    months = number_word_parser(language).months
    return {str(month): re.compile(word_list_to_regex(names)) for month, names in months.items()}
