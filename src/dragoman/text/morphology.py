"""Stems, so that two forms of one word compare as equal."""

import re
import threading
import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache

import snowballstemmer

from dragoman.text.languages import base_language, language_code_for_name

_PREFIX = 5
_STEM_CACHE_SIZE = 200_000
_SAME_RULES = {"hr": "sr", "bs": "sr", "nb": "no", "nn": "no"}


class Stemmer:
    """Snowball's, or for a language that it lacks, the first letters. Threads may share one."""

    def __init__(self, language: str | None) -> None:
        code = base_language(language or "und")
        algorithms = {language_code_for_name(name): name for name in snowballstemmer.algorithms()}
        algorithm = algorithms.get(_SAME_RULES.get(code, code))
        self.name = f"snowball-{algorithm}" if algorithm else f"first-{_PREFIX}-letters"
        self._snowball = snowballstemmer.stemmer(algorithm) if algorithm else None
        self._lock = threading.Lock()
        self.stem = lru_cache(_STEM_CACHE_SIZE)(self._stem)

    def _stem(self, word: str) -> str:
        if self._snowball is None:
            return word[:_PREFIX] if word.isalpha() else word
        # Snowball keeps the word that it is working on in the stemmer itself.
        with self._lock:
            return str(self._snowball.stemWord(word))


# Whether a word is a form of a glossary's word. Snowball's stems alone join too much, and miss too much.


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
_WORD_CACHE_SIZE = 200_000


@lru_cache(_WORD_CACHE_SIZE)
def fold_case_and_accents(word: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFD", word.lower()))


class Inflection:
    """One language's word forms. Threads may share it."""

    def __init__(self, language: str | None) -> None:
        self._language = language and base_language(language)
        self._stemmer = Stemmer(language)
        self._longest = _LONGEST_SUFFIXES if self._language in _AGGLUTINATING else _LONGEST_ENDING
        self._has_stemmer = self._stemmer.name.startswith("snowball")
        self._is_rich = not self._has_stemmer or self._language in _RICH | _AGGLUTINATING
        self.lemma_keys = lru_cache(_WORD_CACHE_SIZE)(self._lemma_keys)
        self.word_keys = lru_cache(_WORD_CACHE_SIZE)(self._word_keys)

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
        ending = fold_case_and_accents(word[len(stem) :])
        if not word.startswith(stem) or len(ending) > self._longest:
            return False
        return not ending or ending[0] in _VOWELS + "j" or self._language in _AGGLUTINATING


@lru_cache(_WORD_CACHE_SIZE // 10)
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
    if fold_case_and_accents(lemma[-1]) in _VOWELS:
        stem = lemma[:-1]
        stems = [stem, *(stem[:-1] + sound for sound in _SOFTENED.get(stem[-1], ""))]
    else:
        stems = [lemma, lemma[:-2] + lemma[-1]] if fold_case_and_accents(lemma[-2]) in "aeoео" else [lemma]
    return [stem for stem in stems if len(stem) >= _SHORTEST_STEM]


# Finding a known form of an unknown word, such as `include` for `includes`.
#
# A word that only starts alike is no relative: `thirteen` is none of `thirty`, nor `contrast` of `contract`.
#


_MIN_SHARED_PREFIX = 5
_MAX_DIFFERING_SUFFIX = 3
# An ending in these languages can say "not" or "without".
_ENDINGS_CHANGE_MEANING = frozenset(["az", "et", "eu", "fi", "hu", "kk", "ky", "tr", "uz"])
# In these, a noun in -a and one in -o are different words, as puerta and puerto are.
_GENDER_CHANGES_MEANING = frozenset(["es", "gl", "it", "pt"])
_FEMININE = ("a", "as")
_MASCULINE = ("o", "os", "i")
# These English words look like forms of another word, and have a meaning of their own.
_OWN_MEANING = frozenset({
    "arrears", "bearing", "bearings", "belongings", "briefs", "clothes", "contents", "customs", "damages",
    "earnings", "economics", "ethics", "evening", "glasses", "graphics", "greens", "grounds",
    "manners", "minutes", "morals", "physics", "politics", "premises", "proceeds", "provided", "quarters",
    "regarding", "remains", "savings", "shorts", "spectacles", "spirits", "stocking", "supposed", "tights",
})  # fmt: skip
# Such a word doubles its last letter, so `striped` is no form of `strip`.
_SHORT_SYLLABLE = re.compile(r"[^aeiou]+[aeiou][^aeiouwxy]")


class KnownForms:
    def __init__(self, words: Collection[str], language: str | None) -> None:
        """Take the known words, with those to be preferred first."""
        self._words = words
        self._language = language and base_language(language)
        self._inflection = Inflection(language)

    @cached_property
    def _sorted(self) -> list[tuple[str, int]]:
        return sorted((word, rank) for rank, word in enumerate(self._words) if word.isalpha())

    def has_other_form(self, word: str) -> bool:
        """Tell whether another form of a word in lower case is known."""
        return any(self._relatives(word))

    def find_substitute(self, word: str) -> str | None:
        """Return a known form of a word in lower case that can be translated in its place."""
        if self._language in _ENDINGS_CHANGE_MEANING:
            return None
        return next(self._relatives(word), None)

    def _relatives(self, word: str) -> Iterator[str]:
        """Those that share the longest stem come first."""
        shortest = max(_MIN_SHARED_PREFIX, len(word) - _MAX_DIFFERING_SUFFIX)
        for length in range(len(word), shortest - 1, -1):
            stem = word[:length]
            first = bisect_left(self._sorted, (stem,))
            end = bisect_left(self._sorted, (stem + "\U0010ffff",))
            for known, _ in sorted(self._sorted[first:end], key=lambda entry: entry[1]):
                if len(known) <= length + _MAX_DIFFERING_SUFFIX and self._are_forms(word, known, stem):
                    yield known

    def _are_forms(self, word: str, known: str, stem: str) -> bool:
        if self._language in ("en", None):
            lemmas = (word, known, stem, f"{stem}e", f"{stem}y")
            return any(self._is_english(word, lemma) and self._is_english(known, lemma) for lemma in lemmas)
        if self._language in _GENDER_CHANGES_MEANING and _differ_in_gender(word, known):
            return False
        return self._inflection.is_form_of(word, known) or self._inflection.is_form_of(known, word)

    def _is_english(self, word: str, lemma: str) -> bool:
        if word == lemma:
            return True
        if word in _OWN_MEANING:
            return False
        if _SHORT_SYLLABLE.fullmatch(lemma) and word.removeprefix(lemma) in ("ed", "ing"):
            return False
        if word == f"{lemma}es" and not lemma.endswith(("s", "x", "z", "ch", "sh", "o")):
            return False
        return self._inflection.is_form_of(word, lemma)


def _differ_in_gender(word: str, other: str) -> bool:
    return any(
        first.endswith(_FEMININE) and second.endswith(_MASCULINE)
        for first, second in ((word, other), (other, word))
    )
