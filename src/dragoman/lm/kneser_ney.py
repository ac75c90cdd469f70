"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), with KenLM's conventions.

The work goes by parts, each with the n-grams that begin with certain words.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.kernels.hashing import hash_rows
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets
from dragoman.kernels.spilling import SpillFolder
from dragoman.lm.ngram_model import NGrams, build_language_model, score_sentences
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START
from dragoman.util.threads import chunk_ranges

_FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)
_TOKENS_PER_PART = 2_000_000
_NONE = -1


class DomainMixture(NamedTuple):
    """Text of several kinds. Each kind gets its own probabilities, and the model has their weighted mean."""

    kinds: Array  # uint8, by sentence
    shares: Array  # by kind


class _Counted(NamedTuple):
    """The distinct n-grams of one order; `context` and `suffix` index the order below."""

    context: Array
    suffix: Array
    word: Array
    counts: Array  # [n-gram, kind]. Below the highest order: of the different words to its left
    bounds: list[int]  # of the parts


def estimate_ngrams(
    sentences: Ragged,
    vocabulary_size: int,
    order: int,
    spill: SpillFolder,
    mixture: DomainMixture | None = None,
) -> list[NGrams]:
    kinds, shares = mixture or (np.zeros(sentences.n_rows, np.uint8), np.ones(1))
    text = with_markers(sentences), np.repeat(kinds, sentences.lengths() + 2)
    counted = list(_count(*text, len(shares), vocabulary_size, order, spill))
    orders: list[NGrams] = []
    lower = np.full((1, len(shares)), 1 / (vocabulary_size - 1))  # <s> is never predicted
    backoffs = np.zeros(1, np.float32)
    while counted:
        grams = counted.pop(0)
        parts = [slice(*part) for part in pairwise(grams.bounds if orders else (0, vocabulary_size))]
        by_kind = [discounts(grams.counts[part, kind] for part in parts) for kind in range(len(shares))]
        own, log_probs = spill.pile(), spill.pile()
        for part in parts:
            if part.stop > part.start or not own.rows:
                probabilities = _interpolate(grams, part, by_kind, lower, shares, backoffs)
                own.add(probabilities.astype(np.float32))
                log_probs.add(np.log10(probabilities @ shares).astype(np.float32))
        lower, backoffs = own.mapped(), spill.zeros(own.rows, np.float32)
        orders.append(NGrams(grams.context, grams.word, log_probs.mapped(), backoffs))
    orders[0].log_prob[SENTENCE_START] = 0
    return orders


def _interpolate(
    grams: _Counted, part: slice, discount: list[Array], lower: Array, shares: Array, backoffs: Array
) -> Array:
    """Each kind's probabilities of a part's n-grams. Their contexts' `backoffs` are filled in."""
    is_first = np.diff(grams.context[part], prepend=_NONE) > 0
    context, below = np.cumsum(is_first) - 1, lower[grams.suffix[part]]
    probabilities, own_backoffs, unseen = np.empty(below.shape), [], []
    for kind, counts in enumerate(grams.counts[part].T):
        taken, totals = discount[kind][np.minimum(counts, 3)], np.bincount(context, counts)
        backoff = np.where(totals > 0, np.bincount(context, taken) / np.maximum(totals, 1), 1)
        probabilities[:, kind] = (counts - taken) / np.maximum(totals, 1)[context]
        probabilities[:, kind] += backoff[context] * below[:, kind]
        own_backoffs.append(backoff)
        unseen.append(shares[kind] * np.maximum(1 - np.bincount(context, below[:, kind]), 1e-9))
    # Weighted by what each kind leaves to the words that never follow, so that the mixture sums to one.
    backoffs[grams.context[part][is_first]] = np.log10(np.average(own_backoffs, axis=0, weights=unseen))
    return probabilities


def discounts(counts: Iterable[Array]) -> Array:
    """What to take from counts of 0, 1, 2, and 3 or more (equation 26), given all counts in parts.

    Small or repetitive text leaves the formula undefined or out of range, and gets fixed values.
    """
    having = np.sum([np.bincount(np.minimum(part, 5), minlength=6) for part in counts], axis=0)
    if not having[1:5].all():
        return np.array(_FALLBACK_DISCOUNTS)
    y = having[1] / (having[1] + 2 * having[2])
    found = [count - (count + 1) * y * having[count + 1] / having[count] for count in (1, 2, 3)]
    return np.array([0.0, *found] if min(found) > 0 else _FALLBACK_DISCOUNTS)


def with_markers(sentences: Ragged) -> Array:
    offsets = lengths_to_offsets(sentences.lengths() + 2)
    text = np.full(offsets[-1], _NONE, np.int32)
    text[offsets[:-1]] = SENTENCE_START
    text[offsets[1:] - 1] = SENTENCE_END
    text[text < 0] = sentences.values
    return text


def _count(
    text: Array, kind_at: Array, kinds: int, vocabulary_size: int, order: int, spill: SpillFolder
) -> Iterator[_Counted]:
    """An order's counts are complete only once the next order has been counted."""

    def tally(grams: Array, places: Array | slice, size: int) -> Array:
        cells = grams.astype(np.int64) * kinds + kind_at[places]
        return np.bincount(cells, minlength=size * kinds).astype(np.int32).reshape(size, kinds)

    stretches = [slice(*stretch) for stretch in chunk_ranges(len(text), _TOKENS_PER_PART)]
    counts = np.zeros((vocabulary_size, kinds), np.int32)
    for part in stretches:
        counts += tally(text[part], part, vocabulary_size)
    cuts = np.searchsorted(np.cumsum(counts.sum(axis=1)), [part.start for part in stretches[1:]])
    counts[SENTENCE_START if order == 1 else slice(None)] = 0
    words = np.arange(vocabulary_size, dtype=np.int32)
    below = _Counted(0 * words, 0 * words, words, counts, [0, *cuts.tolist(), vocabulary_size])
    yield below
    ending_at = text  # the n-gram of the latest order that ends at each position
    for length in range(2, order + 1):
        piles, bounds, longer_at = [spill.pile() for _ in range(4)], [0], spill.zeros(len(text), np.int32)
        longer_at[:] = _NONE
        for first, end in pairwise(below.bounds):
            ends = np.flatnonzero((first <= ending_at) & (ending_at < end))
            ends = ends[text[ends] != SENTENCE_END] + 1
            keys = ending_at[ends - 1].astype(np.int64) * vocabulary_size + text[ends]
            keys, grams = np.unique(keys, return_inverse=True)
            context, word = (column.astype(np.int32) for column in np.divmod(keys, vocabulary_size))
            suffix = np.empty_like(context)
            suffix[grams], longer_at[ends] = ending_at[ends], grams + bounds[-1]
            counts = tally(grams, ends, len(keys))
            for kind in range(kinds):
                np.add.at(below.counts[:, kind], suffix[counts[:, kind] > 0], np.int32(1))
            if length < order:  # Nothing stands to the left of <s>, so such n-grams keep their own counts.
                counts[grams[text[ends - length + 1] != SENTENCE_START]] = 0
            for pile, column in zip(piles, (context, suffix, word, counts), strict=True):
                pile.add(column)
            bounds.append(bounds[-1] + len(keys))
        context, suffix, word, counts = (pile.mapped() for pile in piles)
        below, ending_at = _Counted(context, suffix, word, counts, bounds), longer_at
        yield below


# How much each kind of text should count in a language model (Jelinek and Mercer 1980).


_ORDER = 3  # enough to tell kinds of text apart
_MOST_SENTENCES = 200_000  # of each kind
_ROUNDS = 30
_WORTH_OF_EQUAL_SHARES = 20  # in words of the wanted text


def fit_mixture(
    sentences: Ragged, kinds: Array, wanted: Ragged, vocabulary_size: int, spill: SpillFolder
) -> DomainMixture | None:
    """The shares under which the `wanted` text is likeliest; None if there is nothing to choose."""
    present, kinds = np.unique(kinds, return_inverse=True)
    if len(present) < 2 or not wanted.n_rows:
        return None
    columns, is_wanted = [], np.isin(hash_rows(sentences), hash_rows(wanted))
    for kind in range(len(present)):
        rows = np.flatnonzero(kinds == kind)
        # A kind would take the whole share if it had the wanted text itself.
        rows = rows if is_wanted[rows].all() else rows[~is_wanted[rows]]
        sample = sentences.take(rows[:: 1 + len(rows) // _MOST_SENTENCES])
        model = build_language_model(estimate_ngrams(sample, vocabulary_size, _ORDER, spill))
        columns.append(10 ** score_sentences(model, wanted).log_probs.values)
    chances, shares = np.stack(columns, axis=1), np.ones(len(present))
    for _ in range(_ROUNDS):
        explained = shares * (chances / (chances @ shares)[:, None]).sum(axis=0) + _WORTH_OF_EQUAL_SHARES
        shares = explained / explained.sum()
    return DomainMixture(kinds.astype(np.uint8), shares)
