"""What a number is, in every script and with any language's separators."""

import re
import unicodedata
from collections import Counter

import regex

NUMBER = regex.compile(r"\d{1,3}+(?:([., \xa0\u202f'’٬])\d{3}(?!\d))++(?:[.,٫]\d++)?|\d++(?:[.,٫]\d++)*+")
_DIGIT = re.compile(r"\d")
_THOUSANDS = regex.compile(r"(?<=^[1-9]\d{0,2}(?:\D\d{3})*)\D(?=\d{3}(?!\d))")


def ascii_digits(text: str) -> str:
    """Write the digits of any script as 0 to 9."""
    if text.isascii():
        return text
    return "".join(str(unicodedata.decimal(character, character)) for character in text)


def values_of(number: str) -> list[str]:
    """Spell a number in one way: `1.000,5` and `1,000.5` are the same, and a date is its parts."""
    parts = regex.split(r"\D", _THOUSANDS.sub("", ascii_digits(number)))
    return [".".join(parts)] if len(parts) == 2 else [part.lstrip("0") or "0" for part in parts]


def number_values(text: str) -> Counter[str]:
    """Count the values of the numbers that a text writes in digits."""
    if not _DIGIT.search(text):
        return Counter()
    return Counter(value for number in NUMBER.finditer(text) for value in values_of(number[0]))
