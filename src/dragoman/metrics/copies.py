"""Telling a word that was left untranslated from one that both languages have, such as `question`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

_SHORTEST = 4
_FEWEST_TO_LEARN_SPELLING = 500
_LEAST_EVIDENCE = 0.5  # nats for each letter

Words = Sequence[str]


class Copies:
    def __init__(
        self,
        source: Sequence[Words],
        references: Iterable[Sequence[Words]],
        outputs: Iterable[Sequence[Words]],
    ) -> None:
        self._ordinary = {word for words in source for word in words if word.islower()}
        self._native = {word.lower() for lines in references for words in lines for word in words}
        for lines in outputs:  # What was written without being in the source is no copy.
            for ours, theirs in zip(source, lines, strict=True):
                self._native |= set(map(str.lower, theirs)).difference(map(str.lower, ours))
        self._spellings = [Counter(_trigrams(words)) for words in (self._ordinary, self._native)]
        self._totals = [spelling.total() + 1 for spelling in self._spellings]

    def among(self, output: Words, source: Words) -> list[str]:
        shared = set(source)
        # A capital usually marks a name, but not on a first word that the source also has in lower case.
        return [
            word
            for place, word in enumerate(output)
            if word in shared
            and (word.islower() or (not place and word.istitle() and word.lower() in self._ordinary))
            and self._is_foreign(word.lower())
        ]

    def _is_foreign(self, word: str) -> bool:
        if len(word) < _SHORTEST or word in self._native:
            return False
        if len(self._native) < _FEWEST_TO_LEARN_SPELLING:
            return True
        foreign, native = (
            sum(math.log((spelling[trigram] + 0.5) / total) for trigram in _trigrams([word]))
            for spelling, total in zip(self._spellings, self._totals, strict=True)
        )
        return foreign - native > _LEAST_EVIDENCE * len(word)


def _trigrams(words: Iterable[str]) -> Iterator[str]:
    return (f" {word} "[at : at + 3] for word in words for at in range(len(word)))
