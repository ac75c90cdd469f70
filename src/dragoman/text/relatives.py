"""Finding a known form of an unknown word, such as `include` for `includes`.

A word that only starts alike is no relative: `thirteen` is none of `thirty`, nor `contrast` of `contract`.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cached_property

from dragoman.text.inflection import Inflection
from dragoman.text.languages import base_language

_SHORTEST_STEM = 5
_LONGEST_ENDING = 3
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


class Relatives:
    def __init__(self, words: Collection[str], language: str | None) -> None:
        """Take the known words, with those to be preferred first."""
        self._words = words
        self._language = language and base_language(language)
        self._inflection = Inflection(language)

    @cached_property
    def _sorted(self) -> list[tuple[str, int]]:
        return sorted((word, rank) for rank, word in enumerate(self._words) if word.isalpha())

    def has_relative(self, word: str) -> bool:
        """Tell whether another form of a word in lower case is known."""
        return any(self._relatives(word))

    def stand_in(self, word: str) -> str | None:
        """Return a known form of a word in lower case that can be translated in its place."""
        if self._language in _ENDINGS_CHANGE_MEANING:
            return None
        return next(self._relatives(word), None)

    def _relatives(self, word: str) -> Iterator[str]:
        """Those that share the longest stem come first."""
        shortest = max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING)
        for length in range(len(word), shortest - 1, -1):
            stem = word[:length]
            first = bisect_left(self._sorted, (stem,))
            end = bisect_left(self._sorted, (stem + "\U0010ffff",))
            for known, _ in sorted(self._sorted[first:end], key=lambda entry: entry[1]):
                if len(known) <= length + _LONGEST_ENDING and self._are_forms(word, known, stem):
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
