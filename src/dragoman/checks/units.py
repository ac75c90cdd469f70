"""A number that is kept, while its currency, its unit or its month changes.

A word that is not known proves nothing. So both sides must name one, and they must differ.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import msgspec

from dragoman.checks.base import AnalysedText
from dragoman.checks.language_data import LANGUAGE_CACHE_SIZE, word_list_to_regex
from dragoman.checks.number_words import number_word_parser
from dragoman.checks.quantities import Quantity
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
_COUNTS = (1, 2, 3, 5)  # These select each plural form.
# A letter or two after a hyphen are an ending, as in the Estonian `60-l`.
_WORD_AFTER = re.compile(r"(?:\.|st|nd|rd|th|er)?(?:\s|-(?=\w{3}))?(?:of |de )?(°\s?[CF]\b|[^\W\d_]+)")
_LAST_WORD = re.compile(r"([^\W\d_]+)\.?,?\s(?:of |de )?$")
_TOKEN = re.compile(r"[^\W\d_]+|[^\w\s.,]")
_LONGEST_WORD = 24
_WORDS_REMEMBERED = 100_000


class _Mention(NamedTuple):
    written: str
    meanings: frozenset[str]


class Substitution(NamedTuple):
    lost: Sequence[str]
    added: Sequence[str]


def find_changed_unit(
    source: AnalysedText, translation: AnalysedText, languages: tuple[str | None, str | None]
) -> Substitution | None:
    """Return the currencies, units or months of the source that became others, and what they became."""
    currencies = list(_currencies(source))
    if currencies and (change := _change(currencies, list(_currencies(translation)))):
        return change
    wanted = list(_numbers_with_words(source))
    if not wanted:
        return None
    written = list(_numbers_with_words(translation))
    if wanted_units := _units(wanted, languages[0]):
        written_units = _units(written, languages[1])
        for value, units in wanted_units.items():
            if change := _change(units, written_units.get(value, [])):
                return change
    months = _months(wanted, languages[0])
    return _change(months, _months(written, languages[1])) if months else None


def _change(wanted: list[_Mention], written: list[_Mention]) -> Substitution | None:
    lost, added = _unmatched(wanted, written), _unmatched(written, wanted)
    return Substitution(lost, added) if lost and added else None


def _unmatched(mentions: list[_Mention], others: list[_Mention]) -> list[str]:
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


@lru_cache(_WORDS_REMEMBERED)
def _currency_codes(token: str) -> frozenset[str]:
    if token.isupper() and any(token in codes for codes in _currency_names()):
        return frozenset([token])
    match = _currency_pattern().fullmatch(token.lower())
    return list(_currency_names())[match.lastindex - 1] if match and match.lastindex else frozenset()


def _currencies(prose: AnalysedText) -> Iterator[_Mention]:
    for token in _TOKEN.findall(prose.text):
        if codes := _currency_codes(token[:_LONGEST_WORD]):
            yield _Mention(token, codes)


class _Neighbours(NamedTuple):
    before: str
    number: str
    after: str


def _numbers_with_words(prose: AnalysedText) -> Iterator[_Neighbours]:
    for number in NUMBER.finditer(prose.text):
        start, end = number.span()
        before = _LAST_WORD.search(prose.text, max(0, start - _LONGEST_WORD), start)
        after = _WORD_AFTER.match(prose.text, end, end + _LONGEST_WORD)
        if before or after:
            yield _Neighbours(before[1] if before else "", number[0], after[1] if after else "")


def _units(numbers: list[_Neighbours], language: str | None) -> dict[tuple[str, ...], list[_Mention]]:
    """Return the units that follow each value."""
    units = defaultdict(list)
    for _, number, word in numbers:
        if meanings := _unit_names(language).get(word.lower().replace(" ", "")):
            units[tuple(canonical_values(number))].append(_Mention(f"{number} {word}", meanings))
    return units


@lru_cache(LANGUAGE_CACHE_SIZE)
def _unit_names(language: str | None) -> dict[str, frozenset[str]]:
    from babel.units import format_unit

    locale = locale_of(language)
    names = defaultdict(set)
    for unit, symbols in _UNITS.items():
        spellings = symbols.split()
        for count in _COUNTS if locale else ():
            spellings.append(format_unit(count, unit, "long", locale=locale).replace(str(count), ""))
        # Other scripts have symbols of their own.
        if locale and not spellings[-1].isascii():
            spellings.append(format_unit(1, unit, "short", locale=locale).replace("1", ""))
        for spelling in spellings:
            names[spelling.strip().lower()].add(unit)
    return {name: frozenset(units) for name, units in names.items()}


def _months(numbers: list[_Neighbours], language: str | None) -> list[_Mention]:
    """Return the months that stand beside a number."""
    words = [word for before, _, after in numbers for word in (before, after) if word]
    return [_Mention(word, months) for word in words if (months := _months_named(word.lower(), language))]


@lru_cache(_WORDS_REMEMBERED)
def _months_named(word: str, language: str | None) -> frozenset[str]:
    return frozenset(month for month, pattern in _month_patterns(language).items() if pattern.fullmatch(word))


@lru_cache(LANGUAGE_CACHE_SIZE)
def _month_patterns(language: str | None) -> dict[str, re.Pattern[str]]:
    months = number_word_parser(language).months
    return {str(month): re.compile(word_list_to_regex(names)) for month, names in months.items()}


# Measures that a translator rightly converts, such as miles to kilometres.


# For each English unit, what one of it is in the metric units that a translation may choose.
_FACTORS = {
    r"(?:square |sq\.? ?)mi(?:les?)?": [2.59],
    r"(?:square |sq\.? ?)f(?:ee|oo)?t": [0.0929],
    r"miles?|mph|mi": [1.609],
    r"inch(?:es)?|in\)": [2.54, 25.4],
    r"f(?:ee|oo)?t": [0.3048, 30.48],
    r"yards?|yds?": [0.9144],
    r"pounds?|lbs?": [0.4536],
    r"ounces?|oz": [28.35],
    r"gallons?": [3.785, 4.546],
    r"acres?": [0.4047],
}
_FAHRENHEIT = r"(?:[°º] ?f|degrees|fahrenheit)"
_REST_OF_RANGE = r"(?:\s?(?:to|and|or|by|x|[-–])\s?[\d.,]+)?[\s-]?"
_METRIC = (
    r"\d[\s-]?(?:[kcm]?m|k?g|l|ha|[кс]?м|кг|[°º] ?c)\b|m[eèé]{1,2}t[eraěi]|kilo|gram|lit[erai]|he[ck]t"
    r"|cel[sz]|метр|грамм|メートル|キロ|センチ|米|公[里斤]"
)
_TOLERANCE = 0.12  # Translators round.
_DEGREES_OF_TOLERANCE = 1.5


@cache
def _pattern(unit: str) -> re.Pattern[str]:
    return re.compile(rf"{_REST_OF_RANGE}(?:{unit})(?!\w)")


def find_conversions(
    english: AnalysedText, measures: Sequence[Quantity], other: AnalysedText, numbers: Sequence[Quantity]
) -> list[Quantity]:
    """Return each English measure that the other text has in metric units, and its number there."""
    if not re.search(_METRIC, other.folded):
        return []
    valued = sorted((number for number in numbers if isinstance(number.ways[0][0], Decimal)), key=_value)
    converted: list[Quantity] = []
    for measure in measures:
        for lowest, highest in _metric_ranges(measure, english.folded):
            first = bisect_left(valued, lowest, key=_value)
            near = [number for number in valued[first : first + 3] if _value(number) <= highest]
            converted += [measure, *near] if near else []
    return converted


def _value(quantity: Quantity) -> float:
    return float(quantity.ways[0][0])


def _metric_ranges(measure: Quantity, text: str) -> list[tuple[float, float]]:
    if not isinstance(measure.ways[0][0], Decimal):
        return []
    if _pattern(_FAHRENHEIT).match(text, measure.end):
        celsius = abs(_value(measure) - 32) * 5 / 9
        return [(celsius - _DEGREES_OF_TOLERANCE, celsius + _DEGREES_OF_TOLERANCE)]
    factors = next(
        (factors for unit, factors in _FACTORS.items() if _pattern(unit).match(text, measure.end)), []
    )
    values = [_value(measure) * factor for factor in factors]
    return [(value * (1 - _TOLERANCE), value * (1 + _TOLERANCE)) for value in values]
