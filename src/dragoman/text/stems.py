"""Stems, so that two forms of one word compare as equal."""

from functools import lru_cache

import snowballstemmer

from dragoman.text.languages import base_language, language_named

_PREFIX = 5
_REMEMBERED = 200_000
_SAME_RULES = {"hr": "sr", "bs": "sr", "nb": "no", "nn": "no"}


class Stemmer:
    """Snowball's, or for a language that it lacks, the first letters. Not for several threads at once."""

    def __init__(self, language: str | None) -> None:
        code = base_language(language or "und")
        algorithms = {language_named(name): name for name in snowballstemmer.algorithms()}
        algorithm = algorithms.get(_SAME_RULES.get(code, code))
        self.name = f"snowball-{algorithm}" if algorithm else f"first-{_PREFIX}-letters"
        stem = snowballstemmer.stemmer(algorithm).stemWord if algorithm else _first_letters
        self.stem = lru_cache(_REMEMBERED)(stem)


def _first_letters(word: str) -> str:
    return word[:_PREFIX] if word.isalpha() else word
