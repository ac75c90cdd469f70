"""Tuning in rounds: translate the dev set, add its candidates to the pool, and optimise on the pool."""

from typing import NamedTuple

import numpy as np

from dragoman.kernels.hashing import hash_rows
from dragoman.kernels.ragged import Array, Ragged
from dragoman.kernels.threads import ranges, spread
from dragoman.phrase.decoder import decode
from dragoman.phrase.features import UNKNOWN_PENALTY
from dragoman.phrase.options import Model
from dragoman.phrase.tuning import mert, mira
from dragoman.phrase.tuning.bleu import statistics
from dragoman.phrase.tuning.pool import Pool, join, merge
from dragoman.progress import stage

_OPTIMISERS = {"mira": mira.optimise, "mert": mert.optimise}
_BATCH = 32
_N_BEST = 100
_RUNS = 2


class DevSet(NamedTuple):
    sources: Ragged
    copies: Array  # each source word's number as a target word
    references: Ragged


def tune(model: Model, dev: DevSet, method: str, rounds: int, seed: int, threads: int) -> Array:
    pool = None
    with stage("Tuning", rounds) as advance:
        for number in range(rounds):
            found = _candidates(model, dev, threads)
            pool = found if pool is None else merge(pool, found)
            weights = _optimise(pool, model.weights, method, [seed, number], threads)
            model = model._replace(weights=weights.astype(np.float32))
            advance(1)
    return model.weights


def _optimise(pool: Pool, start: Array, method: str, seed: list[int], threads: int) -> Array:
    """The mean of independent runs, which is steadier than any one of them (Cettolo et al. 2011)."""
    tunable = np.asarray(pool.features.any(axis=0))
    tunable[UNKNOWN_PENALTY] = False

    def run(number: int) -> Array:
        return _OPTIMISERS[method](
            pool, start.astype(np.float64), tunable, np.random.default_rng([*seed, number])
        )

    mean: Array = np.mean(list(spread(run, range(_RUNS), threads)), axis=0)
    return mean


def _candidates(model: Model, dev: DevSet, threads: int) -> Pool:
    def translate(batch: tuple[int, int]) -> Pool:
        start, stop = batch
        sources = dev.sources.part(start, stop)
        copies = dev.copies[dev.sources.offsets[start] : dev.sources.offsets[stop]]
        found = decode(model, sources, copies, _N_BEST)
        words = found.words.values
        copied = np.flatnonzero(words < 0)
        sentence = np.searchsorted(found.words.offsets[found.first], copied, side="right") - 1
        words[copied] = copies[sources.offsets[sentence] - 1 - words[copied]]
        features = found.features.astype(np.float32)
        rounded = np.round(features * 100).astype(np.int32)
        keys = hash_rows(found.words) ^ hash_rows(
            Ragged(rounded.ravel(), np.arange(0, rounded.size + 1, rounded.shape[1]))
        )
        return Pool(
            found.first,
            features,
            statistics(found.words, found.first, dev.references.part(start, stop)),
            keys,
        )

    return join(list(spread(translate, ranges(dev.sources.rows, _BATCH), threads)))
