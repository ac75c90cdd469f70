"""How far scores could move by chance: bootstrap intervals, and paired tests between systems."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array
from dragoman.metrics.base import Metric
from dragoman.util.threads import chunk_ranges

SIGNIFICANCE_LEVEL = 0.05
TESTS = ("randomisation", "bootstrap")
MIN_SEGMENTS = 10  # Resampling fewer gives an interval that is far too narrow.
_FEWEST_RESAMPLES, _MOST_RESAMPLES = 100, 100_000
_WEIGHTS_AT_ONCE = 2_000_000
_ROUNDING = 1e-9

Interval = tuple[float, float]


@dataclass(frozen=True)
class ResamplingOptions:
    resamples: int = 1000
    test: str = TESTS[0]
    seed: int = 1

    def __post_init__(self) -> None:
        if not _FEWEST_RESAMPLES <= self.resamples <= _MOST_RESAMPLES:
            raise DragomanError(f"--resamples must be from {_FEWEST_RESAMPLES} to {_MOST_RESAMPLES:,}")
        if self.test not in TESTS:
            raise DragomanError(f"unknown test '{self.test}'; --test takes {' or '.join(TESTS)}")
        if self.seed < 0:
            raise DragomanError("--seed must be at least 0")


class SystemStatistics(NamedTuple):
    metric: Metric
    statistics: Array


class PairedTest:
    """One set of draws for all systems and metrics, which is what makes the tests paired."""

    def __init__(self, measured: Sequence[SystemStatistics], resampling: ResamplingOptions) -> None:
        self._measured, self._resampling = measured, resampling
        self._table = np.hstack([one.statistics for one in measured])
        bounds = accumulate((one.statistics.shape[1] for one in measured), initial=0)
        self._columns = [slice(*pair) for pair in pairwise(bounds)]
        self._totals = self._table.sum(axis=0)

    def interval(self, which: int) -> Interval | None:
        return self._middle(self._bootstrap_scores[which])

    def interval_of_difference(self, first: int, second: int) -> Interval | None:
        return self._middle(self._bootstrap_scores[first] - self._bootstrap_scores[second])

    def p_value(self, first: int, second: int) -> float:
        """Two-sided. A draw that only equals the real difference counts, so equal systems get 1."""
        metric, ours, theirs = self._measured[first].metric, self._columns[first], self._columns[second]
        observed = metric.score(self._totals[ours]) - metric.score(self._totals[theirs])
        if self._resampling.test == "bootstrap":  # Koehn 2004, shifted to a mean of no difference
            drawn = self._bootstrap_scores[first] - self._bootstrap_scores[second] - observed
        else:  # Riezler and Maxwell 2005: the systems swap a random half of their sentences
            swapped = self._random_halves[:, theirs] - self._random_halves[:, ours]
            drawn = metric.score(self._totals[ours] + swapped) - metric.score(self._totals[theirs] - swapped)
        estimate = (np.count_nonzero(abs(drawn) >= abs(observed) - _ROUNDING) + 1) / (len(drawn) + 1)
        # With few differing segments, even a win on each of them is as likely as this.
        differing = np.count_nonzero((self._table[:, ours] != self._table[:, theirs]).any(axis=1))
        return float(min(1.0, max(estimate, 2.0 ** (1 - int(differing)))))

    def _middle(self, drawn: Array) -> Interval | None:
        if len(self._table) < MIN_SEGMENTS:
            return None
        low, high = np.quantile(drawn, [SIGNIFICANCE_LEVEL / 2, 1 - SIGNIFICANCE_LEVEL / 2])
        return float(low), float(high)

    @cached_property
    def _bootstrap_scores(self) -> list[Array]:
        sums = []
        for random, shape in self._draws(0):
            drawn = random.integers(shape[1], size=shape) + shape[1] * np.arange(shape[0])[:, None]
            sums.append(np.bincount(drawn.ravel(), minlength=drawn.size).reshape(shape) @ self._table)
        totals = np.vstack(sums)
        return [
            one.metric.score(totals[:, at]) for one, at in zip(self._measured, self._columns, strict=True)
        ]

    @cached_property
    def _random_halves(self) -> Array:
        chosen = (random.integers(2, size=shape, dtype=bool) for random, shape in self._draws(1))
        return np.vstack([half.astype(float) @ self._table for half in chosen])

    def _draws(self, purpose: int) -> Iterator[tuple[np.random.Generator, tuple[int, int]]]:
        random, segments = np.random.default_rng([self._resampling.seed, purpose]), len(self._table)
        for start, stop in chunk_ranges(self._resampling.resamples, max(20, _WEIGHTS_AT_ONCE // segments)):
            yield random, (stop - start, segments)
