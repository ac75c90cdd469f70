"""Stems, so that two forms of one word compare as equal."""

import threading
from functools import lru_cache

import snowballstemmer

from dragoman.text.languages import base_language, language_named

_PREFIX = 5
_REMEMBERED = 200_000
_SAME_RULES = {"hr": "sr", "bs": "sr", "nb": "no", "nn": "no"}


class Stemmer:
    """Snowball's, or for a language that it lacks, the first letters. Threads may share one."""

    def __init__(self, language: str | None) -> None:
        code = base_language(language or "und")
        algorithms = {language_named(name): name for name in snowballstemmer.algorithms()}
        algorithm = algorithms.get(_SAME_RULES.get(code, code))
        self.name = f"snowball-{algorithm}" if algorithm else f"first-{_PREFIX}-letters"
        self._snowball = snowballstemmer.stemmer(algorithm) if algorithm else None
        self._lock = threading.Lock()
        self.stem = lru_cache(_REMEMBERED)(self._stem)

    def _stem(self, word: str) -> str:
        if self._snowball is None:
            return word[:_PREFIX] if word.isalpha() else word
        # Snowball keeps the word that it is working on in the stemmer itself.
        with self._lock:
            return str(self._snowball.stemWord(word))
