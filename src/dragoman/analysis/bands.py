"""Putting each sentence of a job into its band: a match with the memory, a repetition, or new text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from dragoman.analysis.counting import Count, Sentence, count_sentence, split_sentences
from dragoman.analysis.inputs import SourceUnit
from dragoman.markup.grammar import find_placeholders
from dragoman.text.languages import base_language
from dragoman.text.script import sentence_spans
from dragoman.translate.memory.fuzzy import FuzzyIndex, find_closest_by_scan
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
# From so many sentences on, the compiled search gains more time than loading it takes.
_MIN_FOR_COMPILED_SEARCH = 2000
_QUERIES_AT_ONCE = 5000


@dataclass(slots=True)
class BandedSentence:
    """A sentence that has words, with its size and its band."""

    sentence: Sentence
    size: Count
    band: Band
    is_translated: bool


class BandSorter:
    """Sorts a job's units in their order. `find_fuzzy_matches` then moves new ones into the fuzzy bands."""

    def __init__(self, memory: TranslationMemory | None, language: str | None) -> None:
        """`language` is that of the memory's sources."""
        self._memory = memory
        self._language = language
        self._seen: set[tuple[str | None, str]] = set()
        self._match_bands: dict[str, Band | None] = {}
        self._new: list[BandedSentence] = []

    def sort(self, unit: SourceUnit, source: str | None, target: str | None) -> list[BandedSentence]:
        """Return the sentences of the next unit, in the bands that need no search."""
        unit_band = Band.EXACT if unit.is_translated else self._match_band(unit.text)
        banded = []
        for sentence in split_sentences(unit.text, source):
            size = count_sentence(sentence)
            if not size.words:
                continue
            band = unit_band if unit_band is Band.EXACT else self._match_band(sentence.raw) or unit_band
            # The same text for another target language is new work.
            if band is not Band.EXACT and (target, sentence.wording) in self._seen:
                band = Band.REPETITIONS
            self._seen.add((target, sentence.wording))
            banded.append(BandedSentence(sentence, size, band or Band.NEW, unit.is_translated))
            if band is None:
                self._new.append(banded[-1])
        return banded

    def find_fuzzy_matches(self) -> None:
        """Give each sentence that is new so far the band of the closest one in the memory."""
        if self._memory is None or not self._new:
            return
        texts = _list_memory_texts(self._memory, self._language)
        similarities = _find_similarities([banded.sentence.masked for banded in self._new], texts)
        for banded, similarity in zip(self._new, similarities, strict=True):
            percent = math.floor(100 * similarity)
            reached = (band for band, lowest in _LOWEST_PERCENTS.items() if percent >= lowest)
            banded.band = next(reached, Band.NEW)
        self._new = []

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


def _list_memory_texts(memory: TranslationMemory, language: str | None) -> list[str]:
    """List the memory's masked sources and each of their sentences, since a job is compared by sentence."""
    base = base_language(language or "und")
    texts: dict[str, None] = {}
    for masked, (source, _) in memory.masked_pairs():
        texts[masked] = None
        # Most sources are one plain sentence, and cutting is slow.
        is_plain = masked == source and source[0].isalnum() and not find_placeholders(source)
        if not is_plain or len(sentence_spans(source, base)) > 1:
            texts.update(dict.fromkeys(sentence.masked for sentence in split_sentences(source, language)))
    return list(texts)


def _find_similarities(queries: Sequence[str], texts: Sequence[str]) -> list[float]:
    """Return each query's similarity to the closest text, or 0 if none is close."""
    if len(queries) < _MIN_FOR_COMPILED_SEARCH:
        matches = list(map(FuzzyIndex(texts).find_closest, queries))
    else:
        from dragoman.analysis.trigram_search import TrigramSearch  # Numba is slow to import.

        search = TrigramSearch(texts, _LOWEST_PERCENTS[Band.LOW_FUZZY] / 100)
        matches = []
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            batch = queries[start : start + _QUERIES_AT_ONCE]
            matches += map(find_closest_by_scan, batch, search.find_candidates(batch))
    return [match[1] if match else 0.0 for match in matches]
