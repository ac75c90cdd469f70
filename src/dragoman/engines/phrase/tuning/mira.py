"""Batch k-best MIRA (Cherry and Foster 2012)."""

from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.tuning.nbest_pool import (
    REFERENCE_LENGTH,
    NBestPool,
    log_bleu,
    model_score,
    one_best_statistics,
)
from dragoman.kernels.jit import kernel, subkernel
from dragoman.kernels.ragged import Array

_EPOCHS = 15
_LONGEST_STEP = 0.01
_DECAY = 0.999


class _Learner(NamedTuple):
    weights: Array  # float32
    total: Array  # of the weights after each sentence so far
    tunable: Array  # bool
    background: Array  # the BLEU statistics of recent choices


def optimise(pool: NBestPool, start: Array, tunable: Array, random: np.random.Generator) -> Array:
    """The average of the weights over all steps."""
    learner = _Learner(
        start.astype(np.float32), np.zeros(len(start)), tunable, one_best_statistics(pool, start)
    )
    sentences = len(pool.first) - 1
    for _ in range(_EPOCHS):
        _epoch(pool, random.permutation(sentences), learner)
    return learner.total / (_EPOCHS * sentences)


@kernel
def _epoch(pool: NBestPool, order: Array, learner: _Learner) -> None:
    weights, background = learner.weights, learner.background
    for sentence in order:
        hope, fear, chosen, loss = _contenders(pool, sentence, weights, background)
        hoped, feared, norm = pool.features[hope], pool.features[fear], 0.0
        for feature in range(len(weights)):
            norm += learner.tunable[feature] * (hoped[feature] - feared[feature]) ** 2
        step = min(_LONGEST_STEP, loss / norm) if loss > 0 and norm > 0 else 0.0
        for feature in range(len(weights)):
            weights[feature] += step * learner.tunable[feature] * (hoped[feature] - feared[feature])
            learner.total[feature] += weights[feature]
        for column in range(len(background)):
            background[column] = _DECAY * background[column] + pool.statistics[chosen, column]


@subkernel
def _contenders(
    pool: NBestPool, sentence: int, weights: Array, background: Array
) -> tuple[int, int, int, float]:
    """The hope, fear and preferred candidates, and by how much the hope fails to beat the fear.

    A candidate's gain is the BLEU that it and recent choices have together, scaled to their length.
    """
    hope = fear = chosen = pool.first[sentence]
    scale = background[REFERENCE_LENGTH] + pool.statistics[hope, REFERENCE_LENGTH]
    most_hoped = most_feared = highest = -np.inf
    hope_margin = 0.0
    for candidate in range(pool.first[sentence], pool.first[sentence + 1]):
        score = model_score(pool, candidate, weights)
        gain = scale * np.exp(log_bleu(background, pool.statistics[candidate]))
        if score + gain > most_hoped:
            hope, most_hoped, hope_margin = candidate, score + gain, score - gain
        if score - gain > most_feared:
            fear, most_feared = candidate, score - gain
        if score > highest:
            chosen, highest = candidate, score
    return hope, fear, chosen, most_feared - hope_margin
