"""Counting a corpus's phrase pairs in bounded memory.

Pairs are counted by parts, each with all the pairs of some source phrases, and wait on disk. What target
phrases add up to is then found by shards, each with all the pairs of some target phrases.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.features import LOG_FLOOR
from dragoman.engines.phrase.phrase_pairs.extraction import (
    PhraseSelection,
    count_pairs,
    fill_link_masks,
    sum_phrases,
)
from dragoman.engines.phrase.phrase_pairs.lexical_table import AlignedCorpus, LexicalTable, favour_topic
from dragoman.engines.phrase.phrase_pairs.pair_filter import PairFilter
from dragoman.engines.phrase.phrase_table import PhrasePairs
from dragoman.kernels.ragged import Array, gather, lengths_to_offsets
from dragoman.kernels.spilling import AppendableArray, SpillFolder
from dragoman.lm.kneser_ney import discounts
from dragoman.util.progress import Advance, track_progress
from dragoman.util.threads import chunk_ranges, parallel_map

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
    def __init__(self, corpus: AlignedCorpus, spill: SpillFolder) -> None:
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
            wanted = PhraseSelection(starts, 1 if is_word else 2, 1 if is_word else max_length, max_length)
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
            for start, stop in chunk_ranges(len(words), _TOKENS_AT_ONCE):
                own, following = words[start:stop], words.take(np.arange(start, stop) + 1, mode="wrap")
                parts[start:stop] = (
                    own % self._word_parts
                    if is_word
                    else self._word_parts + ((own * _SCATTER + following) * _SCATTER >> 8) % self._shards
                )
            yield parts


def _starts(sizes: Array) -> Array:
    return lengths_to_offsets(sizes.ravel())[:-1].reshape(sizes.shape)


def _read(pile: AppendableArray, starts: Array, lengths: Array) -> Array:
    return gather(pile.mapped(), starts, lengths).values


# From a word-aligned corpus to scored phrase pairs.


_MAX_TRANSLATIONS = 40
_LONGEST_LOOSE, _LONGEST_TIGHT = 3, 5  # source words of a pair that was seen once
_ORIENTATION_PRIOR = 0.5
_MERIT = np.array([1, 0.5, 1, 0.5], np.float32)  # weights of the four scores, for choosing what to keep


class ScoringOptions(NamedTuple):
    """The defaults give Moses's tables."""

    max_length: int = 7
    smooth: bool = False  # Kneser-Ney probabilities (Foster et al. 2006), and a fifth score for rarity
    lexical_reordering: bool = True
    fidelity: PairFilter | None = None  # to keep only the pairs for which it holds
    prune: bool = False
    in_domain: range | None = None  # the rows of the in-domain part, if the corpus has other parts too


class _Shared(NamedTuple):
    corpus: AlignedCorpus
    recipe: ScoringOptions
    lexicons: Sequence[LexicalTable]
    counts: Counts


def score_pairs(
    corpus: AlignedCorpus,
    lexicons: Sequence[LexicalTable],
    recipe: ScoringOptions,
    spill: SpillFolder,
    threads: int,
) -> Iterator[PhrasePairs]:
    """In parts. The `lexicons` predict source words, and target words."""
    shared = _Shared(corpus, recipe, lexicons, counts := Counts(corpus, spill))
    with track_progress("Extracting phrases", 2 * counts.parts) as advance:
        counts.count(recipe.max_length, recipe.in_domain, recipe.smooth, threads, advance)
        for pairs in parallel_map(
            lambda part: _score_part(*counts[part], shared), range(counts.parts), threads
        ):
            yield pairs
            advance(1)


def _score_part(pairs: Array, target: Totals, shared: _Shared) -> PhrasePairs:
    corpus, recipe = shared.corpus, shared.recipe
    source_of, sources = add_up(pairs["source_hash"], pairs, shared.counts.discounts)
    scores = _scores(pairs, sources, target, shared)
    wanted = recipe.fidelity.holds(pairs) if recipe.fidelity else np.ones(len(pairs), bool)
    usable = np.flatnonzero(wanted & ~_are_dispensable(pairs, corpus) if recipe.prune else wanted)
    merit = (scores[usable, : len(_MERIT)] * _MERIT).sum(axis=1)
    kept = usable[np.lexsort((-merit, source_of[usable]))]
    _, firsts, translations = np.unique(source_of[kept], return_index=True, return_counts=True)
    sources_at = pairs.take(kept[firsts])
    if recipe.prune:
        kept = kept[np.arange(len(kept)) - np.repeat(firsts, translations) < _MAX_TRANSLATIONS]
        translations = np.minimum(translations, _MAX_TRANSLATIONS)
    pairs = pairs.take(kept)
    targets = gather(corpus.target.sentences.values, pairs["target_at"], pairs["target_length"])
    links = np.empty(len(targets.values), np.uint8)
    fill_link_masks(corpus, pairs, links)
    shares = (pairs["orientations"] + _ORIENTATION_PRIOR) / (pairs["count"][:, None] + 3 * _ORIENTATION_PRIOR)
    return PhrasePairs(
        gather(corpus.source.sentences.values, sources_at["source_at"], sources_at["source_length"]),
        translations.astype(np.int32),
        targets,
        links,
        scores[kept],
        np.log(shares, dtype=np.float32) if recipe.lexical_reordering else np.zeros(shares.shape, np.float32),
    )


def _are_dispensable(pairs: Array, corpus: AlignedCorpus) -> Array:
    """Long pairs seen once, above all those with an unlinked word at an edge, are nearly half of a table.

    The decoder puts the same translations together from shorter pairs.
    """
    is_loose = np.zeros(len(pairs), bool)
    for side, name in zip(corpus, ("source", "target"), strict=True):
        for edge in (pairs[f"{name}_at"], pairs[f"{name}_at"] + pairs[f"{name}_length"] - 1):
            is_loose |= side.links.offsets[edge] == side.links.offsets[edge + 1]
    is_long = pairs["source_length"] > np.where(is_loose, _LONGEST_LOOSE, _LONGEST_TIGHT)
    dispensable: Array = is_long & (pairs["count"] == 1)
    return dispensable


def _scores(pairs: Array, source: Totals, target: Totals, shared: _Shared) -> Array:
    counts, (backward, forward) = pairs["count"], shared.lexicons
    remaining = counts - shared.counts.discounts[np.minimum(counts, 3)]

    def probability(predicted: Totals, given: Totals) -> Array:
        unseen = given.discounted * predicted.partners / shared.counts.distinct_pairs
        chances = (remaining + unseen) / given.occurrences
        if shared.recipe.in_domain is not None:
            chances = favour_topic(pairs["on_topic"] * remaining / counts, given.on_topic, chances)
        logs: Array = np.log(chances)
        return logs

    def lexical(lexicon: LexicalTable, at: Array, length: Array) -> Array:
        logs: Array = np.maximum(sum_phrases(lexicon.weights, at, length), LOG_FLOOR)
        return logs

    columns = [
        probability(source, target),
        lexical(backward, pairs["source_links_at"], pairs["source_length"]),
        probability(target, source),
        lexical(forward, pairs["target_at"], pairs["target_length"]),
    ]
    if shared.recipe.smooth:
        columns.append(-1 / counts)
    if shared.recipe.in_domain is not None:
        columns.append(-1.0 * (pairs["on_topic"] == 0))
    return np.stack(columns, axis=1, dtype=np.float32)
