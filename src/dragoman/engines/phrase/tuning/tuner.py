"""Tuning in rounds: translate the dev set, add its candidates to the pool, and optimise on the pool."""

from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.decoding.decoder import decode
from dragoman.engines.phrase.decoding.translation_options import DecoderModel, SourceBatch
from dragoman.engines.phrase.features import UNKNOWN_PENALTY, WORD_PENALTY
from dragoman.engines.phrase.tuning import mert, mira
from dragoman.engines.phrase.tuning.nbest_pool import (
    NBestPool,
    bleu_from_statistics,
    bleu_statistics,
    concatenate_pools,
    merge_pools,
    one_best_statistics,
)
from dragoman.kernels.hashing import hash_rows
from dragoman.kernels.ragged import Array, Ragged
from dragoman.util.progress import track_progress
from dragoman.util.threads import chunk_ranges, parallel_map

_OPTIMISERS = {"mira": mira.optimise, "mert": mert.optimise}
_BATCH = 32
_N_BEST = 100
_RUNS = 2
_WORTH_OF_START = 500  # in dev sentences


class DevSet(NamedTuple):
    sources: SourceBatch
    references: Ragged


class Tuned(NamedTuple):
    weights: Array
    curve: list[float]  # the dev set's BLEU as each round began


def tune(model: DecoderModel, dev: DevSet, method: str, rounds: int, seed: int, threads: int) -> Tuned:
    start = model.weights
    batches = chunk_ranges(dev.references.n_rows, _BATCH)
    parts: list[NBestPool] = []
    curve = []
    with track_progress("Tuning", rounds * dev.references.n_rows) as advance:
        for number in range(rounds):
            earlier, parts = parts, []
            for part in parallel_map(
                partial(_add_candidates, model, dev), zip_longest(batches, earlier), threads
            ):
                parts.append(part)
                advance(len(part.first) - 1)
            pool = concatenate_pools(parts)
            curve.append(float(bleu_from_statistics(one_best_statistics(pool, model.weights))))
            tunable = np.asarray(pool.features.any(axis=0))
            tunable[UNKNOWN_PENALTY] = False
            optimise = partial(_OPTIMISERS[method], pool, model.weights.astype(np.float64), tunable)
            randoms = [np.random.default_rng([seed, number, run]) for run in range(_RUNS)]
            # The mean of independent runs is steadier than any one of them (Cettolo et al. 2011).
            weights = np.mean(list(parallel_map(optimise, randoms, threads)), axis=0)
            model = model._replace(weights=_temper(weights, start, tunable, pool).astype(np.float32))
    return Tuned(model.weights, curve)


def _temper(weights: Array, start: Array, tunable: Array, pool: NBestPool) -> Array:
    """Draw weights back towards the start, since they overfit a small dev set; then fit the length alone."""
    weights[tunable] *= np.abs(start[tunable]).sum() / np.abs(weights[tunable]).sum()
    sentences = len(pool.first) - 1
    blend: Array = (sentences * weights + _WORTH_OF_START * start) / (sentences + _WORTH_OF_START)
    blend[WORD_PENALTY] += mert.line_search(pool, blend, np.eye(len(blend))[WORD_PENALTY])[0]
    return blend


def _add_candidates(
    model: DecoderModel, dev: DevSet, batch: tuple[tuple[int, int], NBestPool | None]
) -> NBestPool:
    sentences, earlier = batch
    sources = dev.sources.part(*sentences)
    found = decode(model, sources, _N_BEST)
    words = found.words.values
    copied = np.flatnonzero(words < 0)
    sentence = np.searchsorted(found.words.offsets[found.first], copied, side="right") - 1
    words[copied] = sources.copies[sources.words.offsets[sentence] - 1 - words[copied]]
    features = found.features.astype(np.float32)
    rounded = np.round(features * 100).astype(np.int32)
    rows = Ragged(rounded.ravel(), np.arange(0, rounded.size + 1, rounded.shape[1]))
    matches = bleu_statistics(found.words, found.first, dev.references.slice_rows(*sentences))
    pool = NBestPool(found.first, features, matches, hash_rows(found.words) ^ hash_rows(rows))
    return pool if earlier is None else merge_pools(earlier, pool)
