"""BLEU over word numbers, as statistics that add up across sentences."""

import numpy as np

from dragoman.kernels.hashing import EMPTY, HASH_START, empty_table, find_slot, mix
from dragoman.kernels.jit import kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged

ORDERS = 4
MATCHES, TOTALS, REFERENCE_LENGTH, STATISTICS = 0, ORDERS, 2 * ORDERS, 2 * ORDERS + 1
_SMOOTHING = 0.01  # keeps the score above zero when a tiny dev set has no matching 4-gram
_NGRAM = np.dtype([("key", "i8"), ("count", "i4"), ("used", "i4"), ("used_by", "i4")], align=True)


def statistics(candidates: Ragged, first: Array, references: Ragged) -> Array:
    """One row for each candidate; sentence s has candidates first[s] to first[s + 1]."""
    found = np.zeros((candidates.rows, STATISTICS), np.float32)
    table = empty_table(2 * ORDERS * int(references.lengths().max()), _NGRAM)
    _count_matches(candidates, first, references, table, found)
    return found


def bleu(sums: Array) -> Array:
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
                    key = mix(key, words[start + order])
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
            key = mix(key, words[position])
            gram = table[find_slot(table, key)]
            gram.key, gram.count = key, gram.count + 1
