"""The weights under which the pools' expected BLEU is highest (Smith and Eisner 2006)."""

import random
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from dragoman.engines.base import DecodeOptions, LoadOptions, Request
from dragoman.engines.combination.engine import NAMES, PHRASE, TRANSFORMER, WEIGHTS, Pool, Pooler
from dragoman.engines.job import CURVES_FILE, TrainingJob
from dragoman.engines.neural.data.encoding import take_words
from dragoman.kernels.ragged import Array, lengths_to_offsets
from dragoman.metrics.bleu import Bleu
from dragoman.metrics.tokenisation import MetricOptions, References, TokenisedText
from dragoman.util.progress import track_progress
from dragoman.util.storage import atomic_path, write_json
from dragoman.util.threads import chunk_ranges, parallel_map

# About the mean of what tuning finds for two corpora.
_USUAL = {
    "length": 0.3,
    "language_model": 0.1,
    "class_model": 0.4,
    "log_probability": 0.8,
    "phrase_behind": -0.5,
}
_USUAL |= {"neural_behind": -0.2} | dict.fromkeys(["neural_words", "neural_pairs", "neural_triples"], 0.2)
_USUAL |= dict.fromkeys(["phrase_stems", "phrase_words", "phrase_pairs", "phrase_triples"], 0.5)
_START = np.array([_USUAL.get(name, 0.0) for name in NAMES])
_FEWEST_POOLS = 20
_PULL = 3.0  # towards the start, against the gain over the whole dev set


def tune(pools: Sequence[Pool], references: Sequence[str], language: str) -> Array:
    if len(pools) < _FEWEST_POOLS:
        return _START
    sizes = [len(pool.hypotheses) for pool in pools]
    first, rows = lengths_to_offsets(sizes)[:-1], np.vstack([pool.features for pool in pools])
    gains = _gains(pools, references, language, sizes)

    def loss(weights: Array) -> tuple[float, Array]:
        scores = rows @ weights
        chances = np.exp(scores - np.maximum.reduceat(scores, first).repeat(sizes))
        chances /= np.add.reduceat(chances, first).repeat(sizes)
        expected = np.add.reduceat(chances * gains, first)
        slope = (chances * (gains - expected.repeat(sizes))) @ rows
        return _PULL * ((weights - _START) ** 2).sum() - expected.sum(), 2 * _PULL * (
            weights - _START
        ) - slope

    weights: Array = minimize(loss, _START, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x
    return weights


def _gains(pools: Sequence[Pool], references: Sequence[str], language: str, sizes: list[int]) -> Array:
    """What each candidate adds to the corpus's BLEU, in matching words or so."""
    repeated = References(
        [[text for text, size in zip(references, sizes, strict=True) for _ in range(size)]],
        MetricOptions(language),
    )
    bleu = Bleu(repeated)
    statistics = bleu.statistics(
        TokenisedText([one.text for pool in pools for one in pool.hypotheses], repeated)
    )
    means = np.add.reduceat(statistics, lengths_to_offsets(sizes)[:-1]) / np.array(sizes)[:, None]
    total = means.sum(axis=0)
    gains: Array = (
        (bleu.score(total + statistics - means.repeat(sizes, axis=0)) - bleu.score(total)) * len(pools) / 10
    )
    return gains


# Making one model of a trained phrase model and a trained Transformer.


WORDS_TO_TUNE_ON = 12_000


def tune_weights(job: TrainingJob, phrase_files: Path, network_files: Path) -> dict[str, float]:
    """Return each feature's weight, tuned on the job's dev pairs. Neither model may have learnt those."""
    options = LoadOptions(job.threads, source=job.source, target=job.target)
    pooler = Pooler(phrase_files, network_files, options)
    limits = pooler.neural.capabilities.limits
    short_enough = [
        (source, target)
        for source, target in random.Random(0).sample(job.dev, len(job.dev))
        if source.count(" ") < limits.words and len(source) <= limits.characters
    ]
    pairs = sorted(take_words(short_enough, WORDS_TO_TUNE_ON), key=lambda pair: -len(pair[0]))
    batches = (
        [Request(source) for source, _ in pairs[start:stop]]
        for start, stop in chunk_ranges(len(pairs), limits.requests)
    )
    pools = []
    with track_progress("Weighing both engines", len(pairs)) as advance:
        for batch_pools in parallel_map(lambda batch: pooler(batch, DecodeOptions()), batches, job.threads):
            pools += batch_pools
            advance(len(batch_pools))
        references = [target.lower() if pooler.is_lowercase else target for _, target in pairs]
        return dict(zip(NAMES, tune(pools, references, job.target).round(4).tolist(), strict=True))


def write_combined(folder: Path, phrase_files: Path, network_files: Path, weights: dict[str, float]) -> None:
    """Write a combined model's files: a copy of each part, and the weights."""
    shutil.rmtree(folder, ignore_errors=True)
    with atomic_path(folder) as draft:
        shutil.copytree(phrase_files, draft / PHRASE)
        shutil.copytree(network_files, draft / TRANSFORMER)
        (draft / TRANSFORMER / CURVES_FILE).rename(draft / CURVES_FILE)
        write_json(draft / WEIGHTS, weights)
