"""From a word-aligned corpus to scored phrase pairs.

The work goes by parts, each with the source phrases that begin with certain words. Only the totals of target
phrases are shared between parts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array, gather, offsets_of
from dragoman.kernels.threads import spread
from dragoman.lm.estimation import discounts
from dragoman.phrase.extraction import AlignedCorpus, count_pairs, fill_link_masks
from dragoman.phrase.features import LOG_FLOOR
from dragoman.phrase.fidelity import Fidelity
from dragoman.phrase.lexicon import count_lexicon
from dragoman.phrase.table import PhrasePairs
from dragoman.progress import stage

_TOKENS_PER_PART = 30_000
_MAX_PARTS = 64
_SHARDS = 16
_MAX_TRANSLATIONS = 40
_LONGEST_LOOSE, _LONGEST_TIGHT = 3, 5  # source words of a pair that was seen once
_ORIENTATION_PRIOR = 0.5
_MERIT = np.array([1, 0.5, 1, 0.5], np.float32)  # weights of the four scores, for choosing what to keep


class Recipe(NamedTuple):
    """The defaults give Moses's tables."""

    max_length: int = 7
    smooth: bool = False  # Kneser-Ney probabilities (Foster et al. 2006), and a fifth score for rarity
    lexical_reordering: bool = True
    fidelity: Fidelity | None = None  # to keep only the pairs for which it holds
    prune: bool = False


class _Totals(NamedTuple):
    """For each of some pairs, sums over all pairs that share one of its two phrases."""

    occurrences: Array
    partners: Array
    discounted: Array


class _Shared(NamedTuple):
    corpus: AlignedCorpus
    recipe: Recipe
    lexical_sums: Sequence[Array]  # running sums of the log lexical weights of source and of target tokens
    discounts: Array
    distinct_pairs: int


def score_pairs(corpus: AlignedCorpus, recipe: Recipe, threads: int) -> list[PhrasePairs]:
    count = min(1 + len(corpus.source.positions) // _TOKENS_PER_PART, _MAX_PARTS)
    with stage("Extracting phrases", 2 * count) as advance:
        weights = spread(lambda sides: count_lexicon(*sides)[1], (corpus, corpus[::-1]), threads)
        lexical_sums = [np.concatenate([[0], np.cumsum(logs)]) for logs in weights]
        parts = []
        for part in spread(
            lambda part: count_pairs(corpus, recipe.max_length, part, count), range(count), threads
        ):
            parts.append(part)
            advance(1)
        counts = np.concatenate([part["count"] for part in parts])
        discount = discounts(counts) if recipe.smooth else np.zeros(4)
        shared = _Shared(corpus, recipe, lexical_sums, discount, len(counts))
        targets = _add_up_in_shards(
            np.concatenate([part["target_hash"] for part in parts]), counts, discount, threads
        )
        bounds = offsets_of(list(map(len, parts)))

        def score(number: int) -> PhrasePairs:
            pairs, parts[number] = parts[number], np.empty(0)  # frees the part
            return _score_part(pairs, _Totals(*targets[:, bounds[number] : bounds[number + 1]]), shared)

        scored = []
        for pairs in spread(score, range(count), threads):
            scored.append(pairs)
            advance(1)
        return scored


def _add_up(hashes: Array, counts: Array, discount: Array) -> tuple[Array, _Totals]:
    """For each pair, a number for its phrase, and that phrase's totals."""
    phrase = np.unique(hashes, return_inverse=True)[1]
    weights = (counts, None, discount[np.minimum(counts, 3)])
    return phrase, _Totals(*(np.bincount(phrase, weight).astype(np.float32)[phrase] for weight in weights))


def _add_up_in_shards(hashes: Array, counts: Array, discount: Array, threads: int) -> Array:
    totals = np.empty((len(_Totals._fields), len(hashes)), np.float32)
    shards = hashes.astype(np.uint8) % _SHARDS

    def add_up(shard: int) -> None:
        members = np.flatnonzero(shards == shard)
        totals[:, members] = _add_up(hashes[members], counts[members], discount)[1]

    list(spread(add_up, range(_SHARDS), threads))
    return totals


def _score_part(pairs: Array, target: _Totals, shared: _Shared) -> PhrasePairs:
    corpus, recipe = shared.corpus, shared.recipe
    source_of, sources = _add_up(pairs["source_hash"], pairs["count"], shared.discounts)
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


def _scores(pairs: Array, source: _Totals, target: _Totals, shared: _Shared) -> Array:
    counts = pairs["count"]
    remaining = counts - shared.discounts[np.minimum(counts, 3)]

    def probability(predicted: _Totals, given: _Totals) -> Array:
        logs: Array = np.log(
            (remaining + given.discounted * predicted.partners / shared.distinct_pairs) / given.occurrences
        )
        return logs

    def lexical(sums: Array, at: Array, length: Array) -> Array:
        logs: Array = np.maximum(sums[at + length] - sums[at], LOG_FLOOR)
        return logs

    columns = [
        probability(source, target),
        lexical(shared.lexical_sums[0], pairs["source_links_at"], pairs["source_length"]),
        probability(target, source),
        lexical(shared.lexical_sums[1], pairs["target_at"], pairs["target_length"]),
    ]
    if shared.recipe.smooth:
        columns.append(-1 / counts)
    return np.stack(columns, axis=1, dtype=np.float32)
