"""Standing a known word in for an unknown form of it, such as `include` for `includes`."""

from bisect import bisect_left
from functools import cached_property

from dragoman.text.vocabulary import UNKNOWN, Vocabulary

_SHORTEST_STEM = 5
_LONGEST_ENDING = 3


class Relatives:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(filter(str.isalpha, self._vocabulary))

    def closest(self, word: str) -> int:
        """The word that shares the longest stem; of several, the one that training met first."""
        for length in range(len(word), max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING) - 1, -1):
            stem = word[:length]
            family = self._sorted[
                bisect_left(self._sorted, stem) : bisect_left(self._sorted, stem + "\U0010ffff")
            ]
            if close := [known for known in family if len(known) <= length + _LONGEST_ENDING]:
                return min(self._vocabulary.known(close))
        return UNKNOWN
