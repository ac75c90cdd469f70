"""Writing a number as a translator wrote another: with the same separators, zeros and digits."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from dragoman.text.numbers import ascii_digits, canonical_values

_SEPARATOR = re.compile(r"\D")


class LanguagePair(NamedTuple):
    """The languages of a memory, where they are known."""

    source: str | None = None
    target: str | None = None


def format_number_like(number: str, old: str, translated: str, languages: LanguagePair) -> str | None:
    """Do to a number what made `translated` of `old`. Return None if its separators cannot be known."""
    # The translation may use another script's digits.
    zero = chr(ord(translated[0]) - unicodedata.decimal(translated[0]))
    number, old, translated = map(ascii_digits, (number, old, translated))
    if number.isdecimal() and old.isdecimal() and translated.isdecimal() and old != translated:
        # The translator added or dropped leading zeros.
        formatted = number.lstrip("0") or "0"
        if len(translated) > len(old):
            formatted = formatted.zfill(len(translated))
    elif number.isdecimal() or (old == translated and not old.isdecimal()):
        formatted = number
    else:
        separators = _locale_separators(number, languages) | _observed_separators(old, translated)
        if not set(_SEPARATOR.findall(number)) <= separators.keys():
            return None
        formatted = _SEPARATOR.sub(lambda separator: separators[separator[0]], number)
    if canonical_values(formatted) != canonical_values(number) and not _keeps_separators_apart(
        formatted, number
    ):
        return None
    return formatted.translate({ord("0") + digit: ord(zero) + digit for digit in range(10)})


def _keeps_separators_apart(formatted: str, number: str) -> bool:
    """Tell whether a number's different separators have stayed different."""
    return len(set(_SEPARATOR.findall(formatted))) == len(set(_SEPARATOR.findall(number)))


def _observed_separators(old: str, translated: str) -> dict[str, str]:
    """Return what became of each separator. One that was dropped became an empty string."""
    if _SEPARATOR.sub("", old) != _SEPARATOR.sub("", translated):
        return {}
    after = _separators_by_position(translated)
    return {
        separator: after.get(position, "") for position, separator in _separators_by_position(old).items()
    }


def _separators_by_position(number: str) -> dict[int, str]:
    """Return each separator by the count of digits before it."""
    return {match.start() - index: match[0] for index, match in enumerate(_SEPARATOR.finditer(number))}


def _locale_separators(number: str, languages: LanguagePair) -> dict[str, str]:
    if len(canonical_values(number)) > 1:  # A date or a section's number keeps its points.
        return {separator: separator for separator in _SEPARATOR.findall(number)}
    source, target = map(_symbols, languages)
    spaces = {space: space for space in " \xa0\u202f"}
    return spaces | dict(zip(source, target, strict=False))


@lru_cache
def _symbols(language: str | None) -> tuple[str, ...]:
    """Return a language's decimal and group separators, if they are known."""
    from babel import Locale, UnknownLocaleError, numbers  # It is slow to import, and seldom needed.

    try:
        locale = Locale.parse(language or "", sep="-")
    except (UnknownLocaleError, ValueError, TypeError):
        return ()
    return numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)
