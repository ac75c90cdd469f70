"""Writing a number as a translator wrote another: with the same separators, zeros and digits."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from dragoman.text.numbers import ascii_digits, canonical_values

_SEPARATOR = re.compile(r"\D")


class LanguagePair(NamedTuple):
    source: str | None = None
    target: str | None = None


def format_number_like(number: str, old: str, translated: str, languages: LanguagePair) -> str | None:
    """Do to a number what made `translated` of `old`. Return None if its separators cannot be known."""
    zero = chr(ord(translated[0]) - unicodedata.decimal(translated[0]))
    number, old, translated = map(ascii_digits, (number, old, translated))
    if number.isdecimal() and old.isdecimal() and translated.isdecimal() and old != translated:
        written = (number.lstrip("0") or "0").zfill(len(translated) if len(translated) > len(old) else 0)
    elif number.isdecimal() or (old == translated and not old.isdecimal()):
        written = number
    else:
        separators = _usual_separators(number, languages) | _seen_separators(old, translated)
        if not set(_SEPARATOR.findall(number)) <= separators.keys():
            return None
        written = _SEPARATOR.sub(lambda separator: separators[separator[0]], number)
    if canonical_values(written) != canonical_values(number) and not _is_clear(written, number):
        return None
    return written.translate({ord("0") + digit: ord(zero) + digit for digit in range(10)})


def _is_clear(written: str, number: str) -> bool:
    """Tell whether a number's different separators have stayed different."""
    return len(set(_SEPARATOR.findall(written))) == len(set(_SEPARATOR.findall(number)))


def _seen_separators(old: str, translated: str) -> dict[str, str]:
    """Give what became of each separator. One that was dropped became an empty string."""
    if _SEPARATOR.sub("", old) != _SEPARATOR.sub("", translated):
        return {}
    after = _by_digits_before(translated)
    return {separator: after.get(place, "") for place, separator in _by_digits_before(old).items()}


def _by_digits_before(number: str) -> dict[int, str]:
    return {match.start() - index: match[0] for index, match in enumerate(_SEPARATOR.finditer(number))}


def _usual_separators(number: str, languages: LanguagePair) -> dict[str, str]:
    if len(canonical_values(number)) > 1:  # A date or a section's number keeps its points.
        return {separator: separator for separator in _SEPARATOR.findall(number)}
    source, target = map(_symbols, languages)
    spaces = {space: space for space in " \xa0\u202f"}
    return spaces | dict(zip(source, target, strict=False))


@lru_cache
def _symbols(language: str | None) -> tuple[str, ...]:
    """Give a language's decimal and group separators, if they are known."""
    from babel import Locale, UnknownLocaleError, numbers  # Slow to import, and seldom needed.

    try:
        locale = Locale.parse(language or "", sep="-")
    except (UnknownLocaleError, ValueError, TypeError):
        return ()
    return numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)
