"""From a word-aligned corpus to scored phrase pairs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.counting import Counts, Totals, add_up
from dragoman.engines.phrase.extraction import fill_link_masks, sum_phrases
from dragoman.engines.phrase.features import LOG_FLOOR
from dragoman.engines.phrase.fidelity import Fidelity
from dragoman.engines.phrase.lexicon import AlignedCorpus, Lexicon, favour_topic
from dragoman.engines.phrase.table import PhrasePairs
from dragoman.kernels.ragged import Array, gather
from dragoman.kernels.spilling import Spill
from dragoman.util.progress import stage
from dragoman.util.threads import parallel_map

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
    in_domain: range | None = None  # the rows of the in-domain part, if the corpus has other parts too


class _Shared(NamedTuple):
    corpus: AlignedCorpus
    recipe: Recipe
    lexicons: Sequence[Lexicon]
    counts: Counts


def score_pairs(
    corpus: AlignedCorpus, lexicons: Sequence[Lexicon], recipe: Recipe, spill: Spill, threads: int
) -> Iterator[PhrasePairs]:
    """In parts. The `lexicons` predict source words, and target words."""
    shared = _Shared(corpus, recipe, lexicons, counts := Counts(corpus, spill))
    with stage("Extracting phrases", 2 * counts.parts) as advance:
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

    def lexical(lexicon: Lexicon, at: Array, length: Array) -> Array:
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
