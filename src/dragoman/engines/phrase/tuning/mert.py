"""Minimum error rate training (Och 2003): exact line searches along the axes and in random directions."""

import numpy as np

from dragoman.engines.phrase.tuning.nbest_pool import (
    NBestPool,
    bleu_from_statistics,
    model_score,
    one_best_statistics,
)
from dragoman.kernels.jit import kernel
from dragoman.kernels.ragged import Array

_PASSES = 4
_RANDOM_DIRECTIONS = 6
_LEAST_GAIN = 1e-3
_REACH = 1.0  # the pool says little about weights far from those that filled it
_MARGIN = 0.05
_CROSSING = np.dtype([("step", "f8"), ("before", "i8"), ("after", "i8")], align=True)


def optimise(pool: NBestPool, start: Array, tunable: Array, random: np.random.Generator) -> Array:
    weights, size = start, np.abs(start[tunable]).sum()
    score = float(bleu_from_statistics(one_best_statistics(pool, weights)))
    for _ in range(_PASSES):
        before = score
        slanted = random.normal(size=(_RANDOM_DIRECTIONS, len(weights))) * tunable
        for direction in random.permutation(np.vstack([np.eye(len(weights))[tunable], slanted])):
            step, reached = line_search(pool, weights, direction)
            if reached > score + _LEAST_GAIN:
                weights, score = weights + step * direction, reached
                # Scale changes no ranking, but the fixed weights must keep their strength.
                weights[tunable] *= size / np.abs(weights[tunable]).sum()
        if score == before:
            break
    return weights


def line_search(pool: NBestPool, weights: Array, direction: Array) -> tuple[float, float]:
    """The shortest step along `direction` that gives the highest BLEU, and that BLEU."""
    lines = np.empty((int(np.diff(pool.first).max()), 2))
    leftmost, crossings = np.empty(len(pool.first) - 1, np.int64), np.empty(len(pool.keys), _CROSSING)
    count = _envelopes(
        pool, weights.astype(np.float32), direction.astype(np.float32), lines, leftmost, crossings
    )
    crossings = crossings[np.argsort(crossings["step"][:count], kind="stable")]
    changes = pool.statistics[crossings["after"]] - pool.statistics[crossings["before"]]
    sums = np.vstack([pool.statistics[leftmost].sum(axis=0, dtype=np.float64), changes]).cumsum(axis=0)
    bounds = np.concatenate([[-_REACH], crossings["step"].clip(-_REACH, _REACH), [_REACH]])
    widths = np.diff(bounds)
    scores = np.where(
        widths > 1e-5, bleu_from_statistics(sums), -1
    )  # an interval narrower than rounding error cannot be hit
    margins = np.minimum(widths / 2, _MARGIN)
    steps = np.clip(0, bounds[:-1] + margins, bounds[1:] - margins)
    best = np.lexsort((np.abs(steps), -scores))[0]
    return float(steps[best]), float(scores[best])


@kernel
def _envelopes(
    pool: NBestPool, weights: Array, direction: Array, lines: Array, leftmost: Array, crossings: Array
) -> int:
    """Walk each sentence's upper envelope from the left, and record where its best candidate changes."""
    count = 0
    for sentence in range(len(leftmost)):
        first, size = pool.first[sentence], pool.first[sentence + 1] - pool.first[sentence]
        heights, slopes, top = lines[:, 0], lines[:, 1], 0
        for line in range(size):
            heights[line] = model_score(pool, first + line, weights)
            slopes[line] = model_score(pool, first + line, direction)
            if slopes[line] < slopes[top] or (slopes[line] == slopes[top] and heights[line] > heights[top]):
                top = line
        leftmost[sentence] = first + top
        while True:
            following, nearest = top, np.inf
            for line in range(size):
                if slopes[line] > slopes[top]:
                    step = (heights[top] - heights[line]) / (slopes[line] - slopes[top])
                    if step < nearest or (step == nearest and slopes[line] > slopes[following]):
                        following, nearest = line, step
            if following == top:
                break
            crossings[count].step, crossings[count].before = nearest, first + top
            crossings[count].after, top = first + following, following
            count += 1
    return count
