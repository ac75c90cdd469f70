"""Language codes: the user's, and the labels found in files."""

import locale
import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache, lru_cache
from itertools import takewhile
from typing import Any

from langcodes import Language
from langcodes.registry_parser import parse_registry

from dragoman.errors import DragomanError

_REMEMBERED = 10_000  # A server is asked about any code at all.
_GETTEXT_SCRIPTS = {"latin": "Latn", "latn": "Latn", "cyrillic": "Cyrl"}


class LanguageMatch(IntEnum):
    """How well a label serves the language asked for. Lower is better."""

    SAME = 0
    NO_REGION = 1
    OTHER_REGION = 2
    OTHER_SCRIPT = 3


def parse_language(code: str) -> str:
    """The canonical tag: `en-US` for `EN_us`, `en` for `eng`."""
    if tag := _canonical(code):
        return tag
    named = language_code_for_name(code)
    example = f"its code, {named}" if named else "a code such as en, hr or pt-BR"
    raise DragomanError(f"'{code}' is not a language code; use {example}")


def base_language(tag: str) -> str:
    return re.split("[-_]", tag)[0].lower()


@lru_cache(_REMEMBERED)
def parse_language_label(label: str) -> str | None:
    """The tag meant by a label in a file, such as `SL-01`, `hr_HR.UTF-8` or `sr@latin`."""
    code, _, modifier = label.strip().partition("@")
    language, *rest = re.split("[-_]", code.partition(".")[0])
    if script := _GETTEXT_SCRIPTS.get(modifier.lower()):
        rest.insert(0, script)
    # Euramis numbers the variants of a language where a region belongs.
    return _canonical("-".join([language, *(part for part in rest if not re.fullmatch(r"\d\d", part))]))


def language_code_for_name(name: str) -> str | None:
    """The code of a language from its English name, or from its own for a few common ones."""
    return _codes_by_name().get(name.strip().casefold())


def language_name(tag: str) -> str:
    """In English, or the tag itself for a language without a two-letter code."""
    names = (
        entry["Description"][0] for entry in _two_letter_languages() if entry["Subtag"] == base_language(tag)
    )
    name = next(names, tag).partition(" (")[0]
    return f"{name} ({tag})" if "-" in tag and name != tag else name


def is_right_to_left(tag: str) -> bool:
    return Language.get(tag).maximize().script in ("Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm")


@lru_cache(_REMEMBERED)
def match_language(label: str, wanted: str) -> LanguageMatch | None:
    """None if the label is of another language, or is known to be in another script."""
    tag = parse_language_label(label)
    if tag is None or _family(tag) != _family(wanted):
        return None
    found, asked = Language.get(tag), Language.get(wanted)
    if found.maximize().script != asked.maximize().script:
        return None if "-" in tag and "-" in wanted else LanguageMatch.OTHER_SCRIPT
    if asked.territory in (None, found.territory):
        return LanguageMatch.SAME
    return LanguageMatch.OTHER_REGION if found.territory else LanguageMatch.NO_REGION


def best_language_labels(labels: Iterable[str], wanted: str) -> list[str]:
    """The labels that serve best: none, one, or several that are equally good."""
    ranks = {
        label: (how, parse_language_label(label) != wanted)
        for label in labels
        if (how := match_language(label, wanted)) is not None
    }
    best = min(ranks.values(), default=None)
    return [label for label, rank in ranks.items() if rank == best]


def _family(tag: str) -> str:
    """Files call Norwegian Bokmål both `nb` and `no`."""
    return "no" if base_language(tag) == "nb" else base_language(tag)


def _canonical(code: str) -> str | None:
    try:
        language = Language.get(code.strip())
    except ValueError:
        return None
    known = language.language and language.is_valid() and len(language.language) <= 3
    return language.to_tag() if known else None


def _two_letter_languages() -> Iterable[dict[str, Any]]:
    """The registry opens with these; the thousands after them are named like ordinary words."""
    return takewhile(lambda entry: len(entry["Subtag"]) == 2, parse_registry())  # type: ignore[no-untyped-call]


@cache
def _codes_by_name() -> dict[str, str]:
    codes = {
        name: alias[:2]
        for name, alias in locale.locale_alias.items()
        if name.isalpha() and len(name) > 4 and alias[2:3] == "_"
    }
    for entry in _two_letter_languages():
        if "Deprecated" not in entry:
            codes |= {name.partition(" (")[0].casefold(): entry["Subtag"] for name in entry["Description"]}
    return codes
