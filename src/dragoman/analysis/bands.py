"""Putting each sentence of a job into its band: a match with the memory, a repetition, or new text."""

import math
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property

from dragoman.analysis.counting import Count, Sentence, count_sentence, split_sentences
from dragoman.analysis.inputs import SourceUnit
from dragoman.translate.memory.fuzzy import FuzzyIndex
from dragoman.translate.memory.memory import TranslationMemory


class Band(StrEnum):
    """A class of sentences that have one price. The values are the keys in JSON."""

    REPETITIONS = "repetitions"
    EXACT = "100"
    HIGH_FUZZY = "95-99"
    MEDIUM_FUZZY = "85-94"
    LOW_FUZZY = "75-84"
    NEW = "new"


_LOWEST_PERCENTS = {Band.HIGH_FUZZY: 95, Band.MEDIUM_FUZZY: 85, Band.LOW_FUZZY: 75}
_REPAIRED = "repaired"  # The memory's flags begin so if it had to change a match.


class BandSorter:
    """Sorts the units of a job in their order, and remembers their sentences in order to see repetitions."""

    def __init__(self, memory: TranslationMemory | None, language: str | None) -> None:
        """`language` is that of the memory's sources."""
        self._memory = memory
        self._language = language
        self._seen: set[tuple[str | None, str]] = set()
        self._match_bands: dict[str, Band | None] = {}

    def sort(
        self, unit: SourceUnit, source: str | None, target: str | None
    ) -> Iterator[tuple[Sentence, Count, Band]]:
        """Yield each sentence of a unit that has words, with its size and its band."""
        unit_band = Band.EXACT if unit.is_translated else self._match_band(unit.text)
        for sentence in split_sentences(unit.text, source):
            size = count_sentence(sentence)
            if not size.words:
                continue
            # The same text for another target language is new work.
            is_repeated = (target, sentence.wording) in self._seen
            self._seen.add((target, sentence.wording))
            match_band = unit_band if unit_band is Band.EXACT else self._match_band(sentence.raw) or unit_band
            if match_band is Band.EXACT:
                yield sentence, size, Band.EXACT
            elif is_repeated:
                yield sentence, size, Band.REPETITIONS
            else:
                yield sentence, size, match_band or self._fuzzy_band(sentence)

    def _match_band(self, text: str) -> Band | None:
        """Return the band of a text that `translate` takes from the memory, or None for any other."""
        if self._memory is None:
            return None
        if text not in self._match_bands:
            match = self._memory.match(text)
            if match is None:
                self._match_bands[text] = None
            elif any(doubt.startswith(_REPAIRED) for doubt in match.doubts):
                self._match_bands[text] = Band.HIGH_FUZZY
            else:
                self._match_bands[text] = Band.EXACT
        return self._match_bands[text]

    def _fuzzy_band(self, sentence: Sentence) -> Band:
        closest = self._fuzzy_index.find_closest(sentence.masked) if self._memory else None
        if closest is None:
            return Band.NEW
        _, similarity = closest
        percent = math.floor(100 * similarity)
        return next((band for band, lowest in _LOWEST_PERCENTS.items() if percent >= lowest), Band.NEW)

    @cached_property
    def _fuzzy_index(self) -> FuzzyIndex:
        """Index the memory's sources and each of their sentences, since a job is compared by sentence."""
        assert self._memory is not None
        texts: dict[str, None] = {}
        for masked, (source, _) in self._memory.masked_pairs():
            texts[masked] = None
            for sentence in split_sentences(source, self._language):
                texts[sentence.masked] = None
        return FuzzyIndex(list(texts))
