"""How often a model leaves each word without a link, which tells function words from content words."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dragoman.engines.phrase.decoding.overlay import row_of
from dragoman.engines.phrase.phrase_table import LINK_BITS, PhrasePairs
from dragoman.kernels.jit import as_int, kernel
from dragoman.kernels.ragged import Array, lengths_to_offsets

_SAMPLED_PHRASES = 100_000
_PRIOR_COUNT = 20  # A rare word is taken to be linked so many more times.


class UnlinkedShares:
    """The share of a word's occurrences in the phrase table that have no link. Threads may share one."""

    def __init__(self, pairs: PhrasePairs, n_source_words: int, n_target_words: int) -> None:
        self._pairs = pairs
        self._sizes = n_source_words, n_target_words

    def of_source(self, words: Array | Sequence[int]) -> Array:
        """Return the share of each source word."""
        return self._shares[0].take(words, mode="clip")

    def of_target(self, words: Array | Sequence[int]) -> Array:
        """Return the share of each target word, which is 0 for one that is past the vocabulary."""
        return self._shares[1].take(words, mode="clip")

    @cached_property
    def _shares(self) -> list[Array]:
        # Each row has how often a word is linked, and how often it is not. The last is for any new word.
        source, target = (np.zeros((size + 1, 2)) for size in self._sizes)
        step = self._pairs.sources.n_rows // _SAMPLED_PHRASES + 1
        _count(self._pairs, lengths_to_offsets(self._pairs.translation_counts), step, source, target)
        return [counts[:, 1] / (counts.sum(axis=1) + _PRIOR_COUNT) for counts in (source, target)]


@kernel
def _count(pairs: PhrasePairs, first_pairs: Array, step: int, source: Array, target: Array) -> None:
    for phrase in range(0, len(pairs.translation_counts), step):
        words = row_of(pairs.sources, phrase)
        # One pair of each phrase counts, or the phrases that have many translations would decide.
        pair = first_pairs[phrase]
        linked = 0
        for place in range(pairs.targets.offsets[pair], pairs.targets.offsets[pair + 1]):
            linked |= pairs.links[place]
            target[pairs.targets.values[place], as_int(pairs.links[place] == 0)] += 1
        if linked:
            for position in range(min(len(words), LINK_BITS)):
                source[words[position], 1 - (linked >> position & 1)] += 1
