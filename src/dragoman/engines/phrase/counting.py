"""Counting a corpus's phrase pairs in bounded memory.

Pairs are counted by parts, each with all the pairs of some source phrases, and wait on disk. What target
phrases add up to is then found by shards, each with all the pairs of some target phrases.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.extraction import Wanted, count_pairs
from dragoman.engines.phrase.lexicon import AlignedCorpus
from dragoman.kernels.ragged import Array, gather, offsets_of
from dragoman.kernels.spilling import Pile, Spill
from dragoman.lm.estimation import discounts
from dragoman.util.progress import Advance
from dragoman.util.threads import parallel_map, ranges

_TOKENS_PER_PART = 30_000, 150_000  # fewer in a small corpus, so that threads have work to share
_USUAL_PARTS = 16
_TOKENS_AT_ONCE = 2_000_000
_SCATTER = np.uint32(0x9E3779B1)


class Totals(NamedTuple):
    """For each of some pairs, sums over all pairs that share one of its two phrases."""

    occurrences: Array
    partners: Array
    discounted: Array
    on_topic: Array


def add_up(hashes: Array, pairs: Array, discount: Array) -> tuple[Array, Totals]:
    """For each pair, a number for its phrase, and that phrase's totals."""
    phrase = np.unique(hashes, return_inverse=True)[1]
    weights = pairs["count"], None, discount[np.minimum(pairs["count"], 3)], pairs["on_topic"]
    return phrase, Totals(*(np.bincount(phrase, weight).astype(np.float32)[phrase] for weight in weights))


class Counts:
    def __init__(self, corpus: AlignedCorpus, spill: Spill) -> None:
        self._corpus, self._pairs, self._totals = corpus, spill.pile(), spill.pile()
        tokens, (fewest, most) = len(corpus.source.positions), _TOKENS_PER_PART
        self._shards = 1 + tokens // min(max(fewest, tokens // _USUAL_PARTS), most)
        self._word_parts = 1 + self._shards // 4
        self.parts = self._word_parts + self._shards
        self.discounts = np.zeros(4)

    @property
    def distinct_pairs(self) -> int:
        return self._pairs.rows

    def count(
        self, max_length: int, in_domain: range | None, smooth: bool, threads: int, advance: Advance
    ) -> None:
        """Count all phrase pairs. In a mixed corpus, `in_domain` has the rows of its last, in-domain part."""
        first_on_topic = int(
            self._corpus.source.sentences.offsets[0 if in_domain is None else in_domain.start]
        )
        by_word, by_two_words = self._parts_of_tokens()

        def count_part(part: int) -> tuple[Array, Array]:
            # Longer phrases go by two words, or those that begin with "the" would not fit in any part.
            is_word = part < self._word_parts
            starts = np.flatnonzero((by_word if is_word else by_two_words) == part)
            wanted = Wanted(starts, 1 if is_word else 2, 1 if is_word else max_length, max_length)
            pairs = count_pairs(self._corpus, wanted, first_on_topic)
            shards = (pairs["target_hash"] % self._shards).astype(np.uint16)
            return pairs.take(np.argsort(shards, kind="stable")), np.bincount(shards, minlength=self._shards)

        sizes = []
        for pairs, by_shard in parallel_map(count_part, range(self.parts), threads):
            self._pairs.add(pairs)
            sizes.append(by_shard)
            advance(1)
        self._sizes = np.array(sizes)  # [part, shard]
        self._pairs_at, self._totals_at = _starts(self._sizes), _starts(self._sizes.T).T
        if smooth:
            self.discounts = discounts(self._part(part)["count"] for part in range(self.parts))
        for totals in parallel_map(self._add_up_shard, range(self._shards), threads):
            self._totals.add(totals)

    def __getitem__(self, part: int) -> tuple[Array, Totals]:
        """A part's pairs, and the totals of their target phrases."""
        totals = _read(self._totals, self._totals_at[part], self._sizes[part])
        return self._part(part), Totals(*totals.T)

    def _part(self, part: int) -> Array:
        return self._pairs.mapped()[self._pairs_at[part, 0] :][: self._sizes[part].sum()]

    def _add_up_shard(self, shard: int) -> Array:
        pairs = _read(self._pairs, self._pairs_at[:, shard], self._sizes[:, shard])
        return np.stack(add_up(pairs["target_hash"], pairs, self.discounts)[1], axis=1)

    def _parts_of_tokens(self) -> Iterator[Array]:
        words = self._corpus.source.sentences.values.view(np.uint32)
        for is_word in (True, False):
            parts = np.empty(len(words), np.uint16)
            for start, stop in ranges(len(words), _TOKENS_AT_ONCE):
                own, following = words[start:stop], words.take(np.arange(start, stop) + 1, mode="wrap")
                parts[start:stop] = (
                    own % self._word_parts
                    if is_word
                    else self._word_parts + ((own * _SCATTER + following) * _SCATTER >> 8) % self._shards
                )
            yield parts


def _starts(sizes: Array) -> Array:
    return offsets_of(sizes.ravel())[:-1].reshape(sizes.shape)


def _read(pile: Pile, starts: Array, lengths: Array) -> Array:
    return gather(pile.mapped(), starts, lengths).values
