"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), with KenLM's conventions."""

from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array, Ragged, offsets_of
from dragoman.lm.model import NGrams
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START

_FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)


class _Counted(NamedTuple):
    """The distinct n-grams of one order; `context` and `suffix` index the order below."""

    context: Array
    suffix: Array
    word: Array
    occurrences: Array
    opens_sentence: Array


def estimate(sentences: Ragged, vocabulary_size: int, order: int) -> list[NGrams]:
    counted = _count(with_markers(sentences), vocabulary_size, order)
    orders: list[NGrams] = []
    lower = np.array([1 / (vocabulary_size - 1)])  # uniform over all but <s>, which is never predicted
    for grams, longer in zip(counted, [*counted[1:], None], strict=True):
        counts = grams.occurrences
        if longer is not None:
            words_to_the_left = np.bincount(longer.suffix, minlength=len(counts))
            counts = np.where(grams.opens_sentence, counts, words_to_the_left)
        if not orders:
            counts[SENTENCE_START] = 0
        discount = discounts(counts)[np.minimum(counts, 3)]
        totals = np.bincount(grams.context, counts, len(lower))
        freed = np.bincount(grams.context, discount, len(lower))
        backoff = np.divide(freed, totals, out=np.ones(len(lower)), where=totals > 0)
        if orders:
            orders[-1].backoff[:] = np.log10(backoff)
        lower = (counts - discount) / totals[grams.context] + backoff[grams.context] * lower[grams.suffix]
        log_probs = np.log10(lower).astype(np.float32)
        orders.append(NGrams(grams.context, grams.word, log_probs, np.zeros_like(log_probs)))
    orders[0].log_prob[SENTENCE_START] = 0
    return orders


def discounts(counts: Array) -> Array:
    """What to take from counts of 0, 1, 2, and 3 or more (equation 26).

    Small or repetitive text leaves the formula undefined or out of range, and gets fixed values.
    """
    having = np.bincount(np.minimum(counts, 5), minlength=6)
    if not having[1:5].all():
        return np.array(_FALLBACK_DISCOUNTS)
    y = having[1] / (having[1] + 2 * having[2])
    found = [count - (count + 1) * y * having[count + 1] / having[count] for count in (1, 2, 3)]
    return np.array([0.0, *found] if min(found) > 0 else _FALLBACK_DISCOUNTS)


def with_markers(sentences: Ragged) -> Array:
    offsets = offsets_of(sentences.lengths() + 2)
    text = np.full(offsets[-1], -1, np.int32)
    text[offsets[:-1]] = SENTENCE_START
    text[offsets[1:] - 1] = SENTENCE_END
    text[text < 0] = sentences.values
    return text


def _count(text: Array, vocabulary_size: int, order: int) -> list[_Counted]:
    words = np.arange(vocabulary_size, dtype=np.int32)
    nothing = np.zeros_like(words)
    occurrences = np.bincount(text, minlength=vocabulary_size)
    counted = [_Counted(nothing, nothing, words, occurrences, words == SENTENCE_START)]
    ending_at = text.copy()  # the n-gram of the latest order that ends at each position
    ends = np.arange(len(text))
    for _ in range(1, order):
        ends = ends[text[ends] != SENTENCE_END] + 1
        keys = ending_at[ends - 1].astype(np.int64) * vocabulary_size + text[ends]
        keys, grams, occurrences = np.unique(keys, return_inverse=True, return_counts=True)
        context, word = (part.astype(np.int32) for part in np.divmod(keys, vocabulary_size))
        suffix = np.empty_like(context)
        suffix[grams] = ending_at[ends]
        ending_at[ends] = grams
        counted.append(_Counted(context, suffix, word, occurrences, counted[-1].opens_sentence[context]))
    return counted
