"""Batch k-best MIRA (Cherry and Foster 2012) moves the weights towards hope and away from fear candidates."""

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
_MAX_STEP = 0.01  # The paper calls this C.
_BACKGROUND_DECAY = 0.999


class _MiraState(NamedTuple):
    weights: Array  # float32 [feature]
    weight_sums: Array  # float64 [feature]: the sum of the weights after each sentence so far
    is_tunable: Array  # bool [feature]
    background: Array  # the decaying sum of the BLEU statistics of recent one-best candidates


def optimise(pool: NBestPool, initial: Array, is_tunable: Array, rng: np.random.Generator) -> Array:
    """Run MIRA over the pool, and return the average of the weights over all updates."""
    state = _MiraState(
        weights=initial.astype(np.float32),
        weight_sums=np.zeros(len(initial)),
        is_tunable=is_tunable,
        background=one_best_statistics(pool, initial),
    )
    for _ in range(_EPOCHS):
        _run_epoch(pool, rng.permutation(pool.n_sentences), state)
    return state.weight_sums / (_EPOCHS * pool.n_sentences)


@kernel
def _run_epoch(pool: NBestPool, order: Array, state: _MiraState) -> None:
    weights = state.weights
    background = state.background
    for sentence in order:
        hope, fear, one_best, loss = _find_hope_and_fear(pool, sentence, weights, background)
        hope_features = pool.features[hope]
        fear_features = pool.features[fear]
        squared_norm = 0.0
        for feature in range(len(weights)):
            if state.is_tunable[feature]:
                squared_norm += (hope_features[feature] - fear_features[feature]) ** 2
        step = 0.0
        if loss > 0 and squared_norm > 0:
            step = min(_MAX_STEP, loss / squared_norm)
        for feature in range(len(weights)):
            if state.is_tunable[feature]:
                weights[feature] += step * (hope_features[feature] - fear_features[feature])
            state.weight_sums[feature] += weights[feature]
        for column in range(len(background)):
            background[column] = _BACKGROUND_DECAY * background[column] + pool.statistics[one_best, column]


@subkernel
def _find_hope_and_fear(
    pool: NBestPool, sentence: int, weights: Array, background: Array
) -> tuple[int, int, int, float]:
    """Return the hope, fear and one-best candidates, and the hinge loss between the first two.

    A candidate's gain is the BLEU that it has together with the background, scaled by their length.
    The hope has the highest model score plus gain, and the fear the highest model score minus gain.
    """
    hope = fear = one_best = pool.offsets[sentence]
    scale = background[REFERENCE_LENGTH] + pool.statistics[hope, REFERENCE_LENGTH]
    best_hope_score = best_fear_score = best_score = -np.inf
    fear_score_of_hope = 0.0
    for candidate in range(pool.offsets[sentence], pool.offsets[sentence + 1]):
        score = model_score(pool, candidate, weights)
        gain = scale * np.exp(log_bleu(background, pool.statistics[candidate]))
        if score + gain > best_hope_score:
            hope = candidate
            best_hope_score = score + gain
            fear_score_of_hope = score - gain
        if score - gain > best_fear_score:
            fear = candidate
            best_fear_score = score - gain
        if score > best_score:
            one_best = candidate
            best_score = score
    return hope, fear, one_best, best_fear_score - fear_score_of_hope
