"""Converting between language codes and the names that Ren'Py games give their translations."""

import re
from functools import lru_cache

from langcodes import Language

from dragoman.text.languages import base_language, language_code_for_name, language_name, parse_language_label

UNKNOWN_LANGUAGE = "translated"
# Games use these names besides the languages' usual English ones.
_CODES_BY_NAME = {
    "schinese": "zh-Hans",
    "tchinese": "zh-Hant",
    "simplified_chinese": "zh-Hans",
    "traditional_chinese": "zh-Hant",
    "brazilian": "pt-BR",
    "portuguese_br": "pt-BR",
    "greek": "el",
    "slovene": "sl",
    "polski": "pl",
    "espanol": "es",
    "francais": "fr",
    "deutsch": "de",
    "italiano": "it",
    "portugues": "pt",
}


def renpy_language_name(language: str | None) -> str:
    """Return the name for a new translation into a language, such as `polish` or `portuguese_br`."""
    if language is None:
        return UNKNOWN_LANGUAGE
    if base_language(language) == "zh":
        return "tchinese" if Language.get(language).maximize().script == "Hant" else "schinese"
    name = language_name(base_language(language)).lower().removeprefix("modern ")
    subtags = language.lower().split("-")[1:]
    return re.sub(r"[^a-z0-9]+", "_", " ".join([name, *subtags]))


@lru_cache(256)
def renpy_language_code(name: str) -> str | None:
    """Return the language code that a translation's name stands for, if it can be told."""
    if name.lower() in _CODES_BY_NAME:
        return _CODES_BY_NAME[name.lower()]
    first_word, _, rest = name.lower().partition("_")
    code = language_code_for_name(name.replace("_", " ")) or language_code_for_name(first_word)
    if code:
        return parse_language_label(f"{code}-{rest}") or code
    return parse_language_label(name) if len(first_word) == 2 else None
