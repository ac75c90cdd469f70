"""Minimum error rate training (Och 2003) makes exact line searches along axes and random directions."""

import numpy as np

from dragoman.engines.phrase.tuning.nbest_pool import (
    NBestPool,
    bleu_from_statistics,
    model_score,
    one_best_statistics,
)
from dragoman.kernels.jit import kernel
from dragoman.kernels.ragged import Array

_MAX_PASSES = 4
_RANDOM_DIRECTIONS = 6
_MIN_GAIN = 1e-3  # in BLEU
_MAX_STEP = 1.0  # The pool says little about weights far from those that filled it.
_MARGIN = 0.05  # A step stays this far inside its interval, if the interval is wide enough.
_MIN_WIDTH = 1e-5  # An interval that is narrower than the rounding error cannot be hit.
# At this step along the line, a sentence's best candidate changes from `before` to `after`.
_THRESHOLD = np.dtype([("step", "f8"), ("before", "i8"), ("after", "i8")], align=True)


def optimise(pool: NBestPool, initial: Array, is_tunable: Array, rng: np.random.Generator) -> Array:
    """Return weights under which the pool's BLEU is at a local maximum."""
    weights = initial
    l1_norm = np.abs(initial[is_tunable]).sum()
    bleu = float(bleu_from_statistics(one_best_statistics(pool, weights)))
    axes = np.eye(len(weights))[is_tunable]
    for _ in range(_MAX_PASSES):
        bleu_before_pass = bleu
        random_directions = rng.normal(size=(_RANDOM_DIRECTIONS, len(weights))) * is_tunable
        for direction in rng.permutation(np.vstack([axes, random_directions])):
            step, new_bleu = line_search(pool, weights, direction)
            if new_bleu > bleu + _MIN_GAIN:
                bleu = new_bleu
                weights = weights + step * direction
                # Scale changes no ranking, but the fixed weights must keep their strength.
                weights[is_tunable] *= l1_norm / np.abs(weights[is_tunable]).sum()
        if bleu == bleu_before_pass:
            break
    return weights


def line_search(pool: NBestPool, weights: Array, direction: Array) -> tuple[float, float]:
    """Return the shortest step along `direction` that gives the highest BLEU, and that BLEU."""
    lines = np.empty((int(np.diff(pool.offsets).max()), 2))  # [candidate, (intercept, slope)]
    leftmost = np.empty(pool.n_sentences, np.int64)
    thresholds = np.empty(len(pool.keys), _THRESHOLD)
    n_thresholds = _find_upper_envelopes(
        pool, weights.astype(np.float32), direction.astype(np.float32), lines, leftmost, thresholds
    )
    thresholds = thresholds[np.argsort(thresholds["step"][:n_thresholds], kind="stable")]

    # Between two thresholds, the statistics are constant.
    leftmost_sums = pool.statistics[leftmost].sum(axis=0, dtype=np.float64)
    changes = pool.statistics[thresholds["after"]] - pool.statistics[thresholds["before"]]
    sums = np.vstack([leftmost_sums, changes]).cumsum(axis=0)  # [interval, statistic]
    bounds = np.concatenate([[-_MAX_STEP], thresholds["step"].clip(-_MAX_STEP, _MAX_STEP), [_MAX_STEP]])
    widths = np.diff(bounds)
    bleu = np.where(widths > _MIN_WIDTH, bleu_from_statistics(sums), -1)

    margins = np.minimum(widths / 2, _MARGIN)
    steps = np.clip(0, bounds[:-1] + margins, bounds[1:] - margins)
    best = np.lexsort((np.abs(steps), -bleu))[0]
    return float(steps[best]), float(bleu[best])


@kernel
def _find_upper_envelopes(
    pool: NBestPool, weights: Array, direction: Array, lines: Array, leftmost: Array, thresholds: Array
) -> int:
    """Walk each sentence's upper envelope from the left, and record where its best candidate changes.

    Each candidate's score is a line in the step size. The number of thresholds is returned.
    """
    n_thresholds = 0
    for sentence in range(len(leftmost)):
        first = pool.offsets[sentence]
        n_lines = pool.offsets[sentence + 1] - first
        intercepts = lines[:, 0]
        slopes = lines[:, 1]
        top = 0
        for line in range(n_lines):
            intercepts[line] = model_score(pool, first + line, weights)
            slopes[line] = model_score(pool, first + line, direction)
            if slopes[line] < slopes[top] or (
                slopes[line] == slopes[top] and intercepts[line] > intercepts[top]
            ):
                top = line
        leftmost[sentence] = first + top
        while True:
            next_top = top
            nearest_step = np.inf
            for line in range(n_lines):
                if slopes[line] > slopes[top]:
                    step = (intercepts[top] - intercepts[line]) / (slopes[line] - slopes[top])
                    if step < nearest_step or (step == nearest_step and slopes[line] > slopes[next_top]):
                        next_top = line
                        nearest_step = step
            if next_top == top:
                break
            thresholds[n_thresholds].step = nearest_step
            thresholds[n_thresholds].before = first + top
            thresholds[n_thresholds].after = first + next_top
            n_thresholds += 1
            top = next_top
    return n_thresholds
