"""Finding and reading numbers in digits, in every script and with any language's separators."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import regex

from dragoman.text.languages import base_language

if TYPE_CHECKING:
    from babel import Locale

# A number has groups of three digits and perhaps a fraction, or is any digits with points and commas.
NUMBER = regex.compile(r"\d{1,3}+(?:[., \xa0\u202f'’٬]\d{3}(?!\d))++(?:[.,٫]\d++)?|\d++(?:[.,٫]\d++)*+")
_DIGIT = re.compile(r"\d")
# This matches a separator that has only whole groups of three before it, and one such group after it.
_GROUP_SEPARATOR = regex.compile(r"(?<=^[1-9]\d{0,2}(?:\D\d{3})*)\D(?=\d{3}(?!\d))")
# India groups all but the last three digits in twos.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?=(\D))(?:(?:\1\d{3})+|(?:\1\d\d)+\1\d{3})")


class NumberSeparators(NamedTuple):
    """The decimal mark and the thousands separator of a language."""

    decimal: str
    group: str


def ascii_digits(text: str) -> str:
    """Write the digits of any script as 0 to 9."""
    if text.isascii():
        return text
    return "".join(str(unicodedata.decimal(character, character)) for character in text)


def canonical_values(number: str) -> list[str]:
    """Spell a number in one way, so that `1.000,5` equals `1,000.5`. A date gives one value for each part."""
    parts = regex.split(r"\D", _GROUP_SEPARATOR.sub("", ascii_digits(number)))
    if len(parts) == 2:
        return [".".join(parts)]
    return [part.lstrip("0") or "0" for part in parts]


def has_digits(text: str) -> bool:
    """Tell whether a text has a digit of any script."""
    return bool(_DIGIT.search(text))


def number_values(text: str) -> Counter[str]:
    """Count the values of the numbers that a text writes in digits."""
    if not has_digits(text):
        return Counter()
    return Counter(value for number in NUMBER.finditer(text) for value in canonical_values(number[0]))


def is_ambiguous(number: str) -> bool:
    """Tell whether a number has one value with a decimal point and another with a comma, as `1,500` has."""
    readings = {read_number(number, mark) for mark in ".,"}
    return len(readings) > 1 and None not in readings


def has_ambiguous_number(text: str) -> bool:
    """Tell whether a text has a number that languages read differently."""
    return any(map(is_ambiguous, NUMBER.findall(text)))


def read_number(number: str, decimal_mark: str) -> tuple[str, str] | None:
    """Return the digits before and after the decimal mark, if the number is well formed with that mark."""
    whole, _, fraction = ascii_digits(number).replace("٫", decimal_mark).partition(decimal_mark)
    if fraction and not fraction.isdecimal():
        return None
    if whole.isdecimal():
        return whole, fraction
    grouped = _GROUPED.fullmatch(whole)
    return (whole.replace(grouped[1], ""), fraction) if grouped else None


@lru_cache(256)
def locale_of(language: str | None) -> "Locale | None":
    """Return the Unicode CLDR's data for a language, if it has any."""
    import babel

    if not language:
        return None
    for tag in (language, base_language(language)):
        with suppress(ValueError, babel.UnknownLocaleError):
            return babel.Locale.parse(tag, sep="-")
    return None


@lru_cache(256)
def number_separators(language: str | None) -> NumberSeparators | None:
    """Return the marks with which a language writes numbers, if they are known."""
    from babel.numbers import get_decimal_symbol, get_group_symbol

    locale = locale_of(language)
    return NumberSeparators(get_decimal_symbol(locale), get_group_symbol(locale)) if locale else None


def decimal_marks(language: str | None) -> str:
    """Return each decimal mark that a text in the language may have."""
    separators = number_separators(language)
    # Half of the countries that speak Spanish write a point.
    return separators.decimal if separators and language != "es" else ".,"
