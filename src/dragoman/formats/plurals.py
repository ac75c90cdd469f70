"""Gettext's plural rules."""

import gettext
import re
from typing import NamedTuple

from dragoman.text.languages import base_language

MOST_FORMS = 12
_COUNT, _RULE = re.compile(r"nplurals\s*=\s*(\d{1,2})\b"), re.compile(r"plural\s*=([^;]+)")
# Small and typical numbers first. Some forms begin only at a hundred or a million.
_EXAMPLES = (1, 2, 5, 3, *range(4, 130), 0, 1000, 1_000_000)


class Form(NamedTuple):
    example: int
    only_one: bool  # whether no number but 1 selects it


def plural_forms(header_value: str) -> list[Form] | None:
    """None for a rule that cannot be read, such as a template's."""
    count = _COUNT.search(header_value)
    if not count or not 1 <= int(count[1]) <= MOST_FORMS or not (chosen := _choices(header_value)):
        return None
    numbers = [[number for number in _EXAMPLES if chosen[number] == form] for form in range(int(count[1]))]
    return [Form(found[0] if found else 5, set(found) - {0} == {1}) for found in numbers]


def form_of(number: int, header_value: str) -> int:
    """In Slovene the singular may not be the first."""
    return _choices(header_value).get(number, int(number != 1))


def _choices(header_value: str) -> dict[int, int]:
    rule = _RULE.search(header_value)
    try:
        return dict(zip(_EXAMPLES, map(gettext.c2py(rule[1]), _EXAMPLES), strict=True)) if rule else {}
    except (ValueError, ArithmeticError, SyntaxError):
        return {}


def rule_of(language: str | None) -> str:
    from babel.messages.plurals import PLURALS, get_plural

    codes = ((language or "").replace("-", "_"), base_language(language or ""))
    return get_plural(next((code for code in codes if code in PLURALS), "en")).plural_forms
