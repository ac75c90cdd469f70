"""The pool holds the dev set's candidate translations from all rounds of tuning, with their BLEU statistics.

BLEU (Papineni et al. 2002) is computed here over word ids, from statistics that add up across sentences.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.hashing import EMPTY, HASH_START, empty_hash_table, extend_hash, find_slot
from dragoman.kernels.jit import kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets

BLEU_ORDER = 4
# A row of statistics has the matching n-grams of each order, all n-grams of each order, and one length.
MATCHES = 0
TOTALS = BLEU_ORDER
REFERENCE_LENGTH = 2 * BLEU_ORDER
N_STATISTICS = 2 * BLEU_ORDER + 1
_ZERO_STATISTICS = np.zeros(N_STATISTICS)
_SMOOTHING = 0.01  # This keeps the score above zero when a tiny dev set has no matching 4-gram.
# An n-gram of the reference, and how often the latest candidate that has it has used it.
_NGRAM = np.dtype([("key", "i8"), ("count", "i4"), ("used", "i4"), ("used_by", "i4")], align=True)


class NBestPool(NamedTuple):
    """The candidate translations of some sentences, reduced to what the optimisers need."""

    offsets: (
        Array  # int64 [sentences + 1]: sentence s has the candidates from offsets[s] up to offsets[s + 1]
    )
    features: Array  # float32 [candidate, feature]
    statistics: Array  # float32 [candidate, N_STATISTICS]
    keys: Array  # int64 [candidate]: a hash, which is equal for a candidate that is found again

    @property
    def n_sentences(self) -> int:
        """Return the number of source sentences."""
        return len(self.offsets) - 1


def concatenate_pools(parts: Sequence[NBestPool]) -> NBestPool:
    """Return one pool for the sentences of all parts, in order."""
    return NBestPool(
        offsets=lengths_to_offsets(np.concatenate([np.diff(part.offsets) for part in parts])),
        features=np.concatenate([part.features for part in parts]),
        statistics=np.concatenate([part.statistics for part in parts]),
        keys=np.concatenate([part.keys for part in parts]),
    )


def merge_pools(old: NBestPool, new: NBestPool) -> NBestPool:
    """Unite two pools for the same sentences, keeping each candidate once."""
    keys = np.concatenate([old.keys, new.keys])
    sentences = np.concatenate(
        [np.repeat(np.arange(pool.n_sentences), np.diff(pool.offsets)) for pool in (old, new)]
    )
    # With the sentence in the high bits and 44 bits of the hash below it, one sort orders and deduplicates.
    _, kept = np.unique(sentences << 44 | keys >> 19, return_index=True)
    return NBestPool(
        offsets=lengths_to_offsets(np.bincount(sentences[kept])),
        features=np.concatenate([old.features, new.features])[kept],
        statistics=np.concatenate([old.statistics, new.statistics])[kept],
        keys=keys[kept],
    )


def one_best_statistics(pool: NBestPool, weights: Array) -> Array:
    """Sum the BLEU statistics of each sentence's best candidate under these weights."""
    best_candidates = np.empty(pool.n_sentences, np.int64)
    _find_best_candidates(pool, weights.astype(np.float32), best_candidates)
    sums: Array = pool.statistics[best_candidates].sum(axis=0, dtype=np.float64)
    return sums


@subkernel
def model_score(pool: NBestPool, candidate: int, weights: Array) -> float:
    """Return the weighted sum of a candidate's features."""
    score = np.float32(0)
    for feature in range(len(weights)):
        score += pool.features[candidate, feature] * weights[feature]
    return float(score)


@kernel
def _find_best_candidates(pool: NBestPool, weights: Array, best_candidates: Array) -> None:
    for sentence in range(len(best_candidates)):
        best_score = -np.inf
        for candidate in range(pool.offsets[sentence], pool.offsets[sentence + 1]):
            score = model_score(pool, candidate, weights)
            if score > best_score:
                best_score = score
                best_candidates[sentence] = candidate


def bleu_statistics(candidates: Ragged, offsets: Array, references: Ragged) -> Array:
    """Return a row of statistics for each candidate. `offsets` assigns them to sentences, as in a pool."""
    statistics = np.zeros((candidates.n_rows, N_STATISTICS), np.float32)
    table = empty_hash_table(2 * BLEU_ORDER * int(references.lengths().max()), _NGRAM)
    _count_matches(candidates, offsets, references, table, statistics)
    return statistics


def bleu_from_statistics(sums: Array) -> Array:
    """Return the score from 0 to 100 for each row of summed statistics."""
    rows = np.ascontiguousarray(sums, np.float64).reshape(-1, N_STATISTICS)
    log_scores = np.empty(len(rows))
    _score_rows(rows, log_scores)
    return 100 * np.exp(log_scores).reshape(sums.shape[:-1])


@subkernel
def log_bleu(sums: Array, added: Array) -> float:
    """Return the logarithm of BLEU, on a scale from 0 to 1, for the sum of two rows of statistics."""
    matches = 1.0
    totals = 1.0
    for order in range(BLEU_ORDER):
        matches *= sums[MATCHES + order] + added[MATCHES + order] + _SMOOTHING
        totals *= sums[TOTALS + order] + added[TOTALS + order] + _SMOOTHING
    length = sums[TOTALS] + added[TOTALS] + _SMOOTHING
    log_brevity_penalty = 1 - (sums[REFERENCE_LENGTH] + added[REFERENCE_LENGTH]) / length
    return float(np.log(matches / totals) / BLEU_ORDER + min(log_brevity_penalty, 0.0))


@kernel
def _score_rows(rows: Array, log_scores: Array) -> None:
    for row in range(len(rows)):
        log_scores[row] = log_bleu(rows[row], _ZERO_STATISTICS)


@kernel
def _count_matches(
    candidates: Ragged, offsets: Array, references: Ragged, table: Array, statistics: Array
) -> None:
    for sentence in range(len(offsets) - 1):
        reference = references.values[references.offsets[sentence] : references.offsets[sentence + 1]]
        _index_ngrams(reference, table)
        for candidate in range(offsets[sentence], offsets[sentence + 1]):
            words = candidates.values[candidates.offsets[candidate] : candidates.offsets[candidate + 1]]
            statistics[candidate, REFERENCE_LENGTH] = len(reference)
            for order in range(BLEU_ORDER):
                statistics[candidate, TOTALS + order] = max(0, len(words) - order)
            for start in range(len(words)):
                key = HASH_START
                for order in range(min(BLEU_ORDER, len(words) - start)):
                    key = extend_hash(key, words[start + order])
                    ngram = table[find_slot(table, key)]
                    if ngram.key == EMPTY:
                        break
                    ngram.used = ngram.used + 1 if ngram.used_by == candidate else 1
                    ngram.used_by = candidate
                    if ngram.used <= ngram.count:
                        statistics[candidate, MATCHES + order] += 1


@subkernel
def _index_ngrams(words: Array, table: Array) -> None:
    """Replace the table's contents with the counts of a reference's n-grams."""
    for slot in range(len(table)):
        table[slot].key = EMPTY
        table[slot].count = 0
        table[slot].used_by = -1
    for start in range(len(words)):
        key = HASH_START
        for position in range(start, min(start + BLEU_ORDER, len(words))):
            key = extend_hash(key, words[position])
            ngram = table[find_slot(table, key)]
            ngram.key = key
            ngram.count += 1
