"""The names that Ren'Py games give their languages."""

import re
from functools import lru_cache

from langcodes import Language

from dragoman.text.languages import base_language, language_code_for_name, language_name, parse_language_label

UNKNOWN = "translated"
_OWN = {
    "schinese": "zh-Hans",
    "tchinese": "zh-Hant",
    "simplified_chinese": "zh-Hans",
    "traditional_chinese": "zh-Hant",
}
_OWN |= {"brazilian": "pt-BR", "portuguese_br": "pt-BR", "greek": "el", "slovene": "sl"}
_OWN |= {
    "polski": "pl",
    "espanol": "es",
    "francais": "fr",
    "deutsch": "de",
    "italiano": "it",
    "portugues": "pt",
}


def renpy_language_name(language: str | None) -> str:
    if language is None:
        return UNKNOWN
    if base_language(language) == "zh":
        return "tchinese" if Language.get(language).maximize().script == "Hant" else "schinese"
    name = language_name(base_language(language)).lower().removeprefix("modern ")
    return re.sub(r"[^a-z0-9]+", "_", " ".join([name, *language.lower().split("-")[1:]]))


@lru_cache(256)
def renpy_language_code(name: str) -> str | None:
    first, _, rest = name.lower().partition("_")
    if own := _OWN.get(name.lower()):
        return own
    if code := language_code_for_name(name.replace("_", " ")) or language_code_for_name(first):
        return parse_language_label(f"{code}-{rest}") or code
    return parse_language_label(name) if len(first) == 2 else None
