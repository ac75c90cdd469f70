"""The candidate translations of the dev set, gathered over all rounds of tuning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.jit import kernel, subkernel
from dragoman.kernels.ragged import Array, offsets_of


class Pool(NamedTuple):
    first: Array  # int64: sentence s has candidates first[s] to first[s + 1]
    features: Array  # float32 [candidate, feature]
    statistics: Array  # float32 [candidate, BLEU statistic]
    keys: Array  # int64: equal for a candidate that is found again


def join(parts: Sequence[Pool]) -> Pool:
    """One pool for the sentences of all parts, in order."""
    first = offsets_of(np.concatenate([np.diff(part.first) for part in parts]))
    return Pool(first, *(np.concatenate(column) for column in list(zip(*parts, strict=True))[1:]))


def merge(old: Pool, new: Pool) -> Pool:
    """Both pools' candidates for the same sentences, each once."""
    keys = np.concatenate([old.keys, new.keys])
    sentences = np.concatenate(
        [np.repeat(np.arange(len(pool.first) - 1), np.diff(pool.first)) for pool in (old, new)]
    )
    kept = np.unique(sentences << 44 | keys >> 19, return_index=True)[1]
    first = offsets_of(np.bincount(sentences[kept]))
    return Pool(first, *(np.concatenate(column)[kept] for column in list(zip(old, new, strict=True))[1:]))


def chosen_statistics(pool: Pool, weights: Array) -> Array:
    """The summed statistics of the candidates that these weights prefer."""
    chosen = np.empty(len(pool.first) - 1, np.int64)
    _choose(pool, weights.astype(np.float32), chosen)
    sums: Array = pool.statistics[chosen].sum(axis=0, dtype=np.float64)
    return sums


@subkernel
def model_score(pool: Pool, candidate: int, weights: Array) -> float:
    score = np.float32(0)
    for feature in range(len(weights)):
        score += pool.features[candidate, feature] * weights[feature]
    return float(score)


@kernel
def _choose(pool: Pool, weights: Array, chosen: Array) -> None:
    for sentence in range(len(chosen)):
        best = -np.inf
        for candidate in range(pool.first[sentence], pool.first[sentence + 1]):
            score = model_score(pool, candidate, weights)
            if score > best:
                best, chosen[sentence] = score, candidate
