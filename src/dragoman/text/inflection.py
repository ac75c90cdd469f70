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
_ENGLISH_CHANGE = 2  # letters at the end of a word, as in index, indices
_MARKS = re.compile("[\u0300-\u036f]")
_KOREAN_PARTICLES = re.compile(
    "(?:들|씨|님)?(?:에게서?|에서|한테|께서?|부터|까지|처럼|보다|으?로|이?랑|[에와과만])?"
    "(?:입니다|이?[다야]|[은는이가을를의도아])?"
)
_REMEMBERED = 200_000


@lru_cache(_REMEMBERED)
def folded(word: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFD", word.lower()))


class Inflection:
    """One language's word forms. Threads may share it."""

    def __init__(self, language: str | None) -> None:
        self._language = language and base_language(language)
        self._stemmer = Stemmer(language)
        self._longest = _LONGEST_SUFFIXES if self._language in _AGGLUTINATING else _LONGEST_ENDING
        self._has_stemmer = self._stemmer.name.startswith("snowball")
        self._is_rich = not self._has_stemmer or self._language in _RICH | _AGGLUTINATING
        self.lemma_keys = lru_cache(_REMEMBERED)(self._lemma_keys)
        self.word_keys = lru_cache(_REMEMBERED)(self._word_keys)

    def is_form_of_name(self, word: str, name: str) -> bool:
        """Tell whether a word is this name. Where names are not declined, `Daniela` is not `Daniel`."""
        if self._is_english(word + name):
            return word.lower() == name.lower()
        if self._is_rich:
            return self.is_form_of(word, name)
        return word.lower() in (name.lower(), f"{name.lower()}s")

    def is_form_of(self, word: str, lemma: str) -> bool:
        """Tell whether a word is a form of a glossary's word, whatever their case."""
        word, lemma = word.lower(), lemma.lower()
        if word == lemma or not (word.isalpha() and lemma.isalpha() and len(lemma) > 1):
            return word == lemma
        if self._is_english(word + lemma):
            return word in _english_forms(lemma)
        if self._language == "ko":
            return word.startswith(lemma) and bool(_KOREAN_PARTICLES.fullmatch(word, len(lemma)))
        if abs(len(word) - len(lemma)) > self._longest:
            return False
        if self._has_stemmer and self._stemmer.stem(word) == self._stemmer.stem(lemma):
            return True
        return self._is_rich and any(self._has_ending(word, stem) for stem in _stems(lemma))

    def _lemma_keys(self, lemma: str) -> frozenset[str]:
        """Give keys for an index. A lemma in lower case shares one with each of its forms."""
        keys = {lemma}
        if lemma.isalpha() and len(lemma) > 1:
            if self._is_english(lemma):
                keys.add(lemma[: max(1, len(lemma) - _ENGLISH_CHANGE)])
            if self._language != "en":
                keys.update(self._stem_keys(lemma), _stems(lemma) if self._is_rich else ())
        return frozenset(keys)

    def _word_keys(self, word: str) -> frozenset[str]:
        if not word.isalpha():
            return frozenset([word])
        longest = _LONGEST_SUFFIXES if self._is_rich or self._language == "en" else 0
        beginnings = (word[:length] for length in range(max(1, len(word) - longest), len(word) + 1))
        return frozenset([*beginnings, *self._stem_keys(word)])

    def _stem_keys(self, word: str) -> list[str]:
        return [self._stemmer.stem(word)] if self._has_stemmer and self._language != "en" else []

    def _is_english(self, letters: str) -> bool:
        return self._language == "en" or (self._language is None and letters.isascii())

    def _has_ending(self, word: str, stem: str) -> bool:
        ending = folded(word[len(stem) :])
        if not word.startswith(stem) or len(ending) > self._longest:
            return False
        return not ending or ending[0] in _VOWELS + "j" or self._language in _AGGLUTINATING


@lru_cache(_REMEMBERED // 10)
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
