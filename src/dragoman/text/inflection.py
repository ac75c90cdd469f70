"""Whether a word is a form of a glossary's word. Snowball's stems alone join too much, and miss too much."""

import re
import unicodedata
from functools import lru_cache

from dragoman.text.languages import base_language
from dragoman.text.stems import Stemmer

# Their nouns have so many endings that a stemmer misses some. Languages without a stemmer go the same way.
_RICH = frozenset(["bs", "cs", "el", "hr", "lt", "pl", "ru", "sr", "uk"])
_AGGLUTINATING = frozenset(["et", "eu", "fi", "hu", "tr"])
_VOWELS = "aeiouyаеиоуыэюяіїьйαεηιουω"
_SOFTENED = {"k": "c", "g": "z", "h": "s", "r": "rz", "t": "c", "d": "dz", "к": "цч", "г": "зж", "х": "сш"}
_LONGEST_ENDING, _LONGEST_SUFFIXES, _SHORTEST_STEM = 3, 6, 3
_MARKS = re.compile("[\u0300-\u036f]")
_REMEMBERED = 200_000


@lru_cache(_REMEMBERED)
def folded(word: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFD", word.lower()))


class Inflection:
    def __init__(self, language: str | None) -> None:
        self._language = language and base_language(language)
        self._stemmer = Stemmer(language)
        self._longest = _LONGEST_SUFFIXES if self._language in _AGGLUTINATING else _LONGEST_ENDING

    def is_form_of(self, word: str, lemma: str) -> bool:
        word, lemma = word.lower(), lemma.lower()
        if word == lemma or not (word.isalpha() and lemma.isalpha() and len(lemma) > 1):
            return word == lemma
        if self._language == "en" or (self._language is None and (word + lemma).isascii()):
            return word in _english_forms(lemma)
        if abs(len(word) - len(lemma)) > self._longest:
            return False
        has_stemmer = self._stemmer.name.startswith("snowball")
        if has_stemmer and self._stemmer.stem(word) == self._stemmer.stem(lemma):
            return True
        is_rich = not has_stemmer or self._language in _RICH | _AGGLUTINATING
        return is_rich and any(self._has_ending(word, stem) for stem in _stems(lemma))

    def _has_ending(self, word: str, stem: str) -> bool:
        ending = folded(word[len(stem) :])
        if not word.startswith(stem) or len(ending) > self._longest:
            return False
        return not ending or ending[0] in _VOWELS + "j" or self._language in _AGGLUTINATING


def _english_forms(lemma: str) -> set[str]:
    stem = lemma.removesuffix("e")
    forms = {
        f"{lemma}s",
        f"{stem}es",
        f"{stem}ed",
        f"{stem}ing",
        f"{lemma}{lemma[-1]}ed",
        f"{lemma}{lemma[-1]}ing",
    }
    changes = {
        "y": ("ies", "ied"),
        "f": ("ves",),
        "fe": ("ves",),
        "man": ("men",),
        "ex": ("ices",),
        "is": ("es",),
    }
    return forms | {
        lemma.removesuffix(old) + new for old, news in changes.items() if lemma.endswith(old) for new in news
    }


def _stems(lemma: str) -> list[str]:
    """Without a final vowel, and softened too; or without a fleeting vowel, as in stupac, stupca."""
    if folded(lemma[-1]) in _VOWELS:
        stem = lemma[:-1]
        stems = [stem, *(stem[:-1] + sound for sound in _SOFTENED.get(stem[-1], ""))]
    else:
        stems = [lemma, lemma[:-2] + lemma[-1]] if folded(lemma[-2]) in "aeoео" else [lemma]
    return [stem for stem in stems if len(stem) >= _SHORTEST_STEM]
