"""BLEU over word numbers, as statistics that add up across sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.hashing import EMPTY, HASH_START, empty_hash_table, extend_hash, find_slot
from dragoman.kernels.jit import kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets

ORDERS = 4
MATCHES, TOTALS, REFERENCE_LENGTH, STATISTICS = 0, ORDERS, 2 * ORDERS, 2 * ORDERS + 1
_SMOOTHING = 0.01  # keeps the score above zero when a tiny dev set has no matching 4-gram
_NGRAM = np.dtype([("key", "i8"), ("count", "i4"), ("used", "i4"), ("used_by", "i4")], align=True)


def bleu_statistics(candidates: Ragged, first: Array, references: Ragged) -> Array:
    """One row for each candidate; sentence s has candidates first[s] to first[s + 1]."""
    found = np.zeros((candidates.n_rows, STATISTICS), np.float32)
    table = empty_hash_table(2 * ORDERS * int(references.lengths().max()), _NGRAM)
    _count_matches(candidates, first, references, table, found)
    return found


def bleu_from_statistics(sums: Array) -> Array:
    """The score from 0 to 100 for each row of summed statistics."""
    rows = np.ascontiguousarray(sums, np.float64).reshape(-1, STATISTICS)
    scores = np.empty(len(rows))
    _score_rows(rows, scores)
    return 100 * np.exp(scores).reshape(sums.shape[:-1])


@subkernel
def log_bleu(sums: Array, more: Array) -> float:
    """Of the sum of two rows of statistics."""
    matches = totals = 1.0
    for order in range(ORDERS):
        matches *= sums[MATCHES + order] + more[MATCHES + order] + _SMOOTHING
        totals *= sums[TOTALS + order] + more[TOTALS + order] + _SMOOTHING
    length = sums[TOTALS] + more[TOTALS] + _SMOOTHING
    brevity = 1 - (sums[REFERENCE_LENGTH] + more[REFERENCE_LENGTH]) / length
    return float(np.log(matches / totals) / ORDERS + min(brevity, 0.0))


_NOTHING = np.zeros(STATISTICS)


@kernel
def _score_rows(rows: Array, scores: Array) -> None:
    for row in range(len(rows)):
        scores[row] = log_bleu(rows[row], _NOTHING)


@kernel
def _count_matches(candidates: Ragged, first: Array, references: Ragged, table: Array, found: Array) -> None:
    for sentence in range(len(first) - 1):
        reference = references.values[references.offsets[sentence] : references.offsets[sentence + 1]]
        _index_ngrams(reference, table)
        for candidate in range(first[sentence], first[sentence + 1]):
            words = candidates.values[candidates.offsets[candidate] : candidates.offsets[candidate + 1]]
            found[candidate, REFERENCE_LENGTH] = len(reference)
            for order in range(ORDERS):
                found[candidate, TOTALS + order] = max(0, len(words) - order)
            for start in range(len(words)):
                key = HASH_START
                for order in range(min(ORDERS, len(words) - start)):
                    key = extend_hash(key, words[start + order])
                    gram = table[find_slot(table, key)]
                    if gram.key == EMPTY:
                        break
                    gram.used = gram.used + 1 if gram.used_by == candidate else 1
                    gram.used_by = candidate
                    found[candidate, MATCHES + order] += gram.used <= gram.count


@subkernel
def _index_ngrams(words: Array, table: Array) -> None:
    for slot in range(len(table)):
        table[slot].key, table[slot].count, table[slot].used_by = EMPTY, 0, -1
    for start in range(len(words)):
        key = HASH_START
        for position in range(start, min(start + ORDERS, len(words))):
            key = extend_hash(key, words[position])
            gram = table[find_slot(table, key)]
            gram.key, gram.count = key, gram.count + 1


# The candidate translations of the dev set, gathered over all rounds of tuning.


class NBestPool(NamedTuple):
    first: Array  # int64: sentence s has candidates first[s] to first[s + 1]
    features: Array  # float32 [candidate, feature]
    statistics: Array  # float32 [candidate, BLEU statistic]
    keys: Array  # int64: equal for a candidate that is found again


def concatenate_pools(parts: Sequence[NBestPool]) -> NBestPool:
    """One pool for the sentences of all parts, in order."""
    first = lengths_to_offsets(np.concatenate([np.diff(part.first) for part in parts]))
    return NBestPool(first, *(np.concatenate(column) for column in list(zip(*parts, strict=True))[1:]))


def merge_pools(old: NBestPool, new: NBestPool) -> NBestPool:
    """Both pools' candidates for the same sentences, each once."""
    keys = np.concatenate([old.keys, new.keys])
    sentences = np.concatenate(
        [np.repeat(np.arange(len(pool.first) - 1), np.diff(pool.first)) for pool in (old, new)]
    )
    kept = np.unique(sentences << 44 | keys >> 19, return_index=True)[1]
    first = lengths_to_offsets(np.bincount(sentences[kept]))
    return NBestPool(
        first, *(np.concatenate(column)[kept] for column in list(zip(old, new, strict=True))[1:])
    )


def one_best_statistics(pool: NBestPool, weights: Array) -> Array:
    """The summed statistics of the candidates that these weights prefer."""
    chosen = np.empty(len(pool.first) - 1, np.int64)
    _choose(pool, weights.astype(np.float32), chosen)
    sums: Array = pool.statistics[chosen].sum(axis=0, dtype=np.float64)
    return sums


@subkernel
def model_score(pool: NBestPool, candidate: int, weights: Array) -> float:
    score = np.float32(0)
    for feature in range(len(weights)):
        score += pool.features[candidate, feature] * weights[feature]
    return float(score)


@kernel
def _choose(pool: NBestPool, weights: Array, chosen: Array) -> None:
    for sentence in range(len(chosen)):
        best = -np.inf
        for candidate in range(pool.first[sentence], pool.first[sentence + 1]):
            score = model_score(pool, candidate, weights)
            if score > best:
                best, chosen[sentence] = score, candidate
