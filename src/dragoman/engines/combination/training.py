"""Making one model of a trained phrase model and a trained Transformer, and tuning its weights."""

import random
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from dragoman.engines.base import DecodeOptions, LoadOptions, Request
from dragoman.engines.combination.engine import (
    NETWORK_FOLDER,
    PHRASE_FOLDER,
    WEIGHTS_FILE,
    CandidatePool,
    load_pooler,
)
from dragoman.engines.job import CURVES_FILE, TrainingJob
from dragoman.engines.neural.data.encoding import take_words
from dragoman.engines.neural.model import load_description
from dragoman.kernels.ragged import Array, lengths_to_offsets
from dragoman.metrics.bleu import Bleu
from dragoman.metrics.tokenisation import MetricOptions, References, TokenisedText
from dragoman.util.progress import track_progress
from dragoman.util.storage import atomic_path, write_json
from dragoman.util.threads import chunk_ranges, parallel_map

WORDS_TO_TUNE_ON = 12_000

# These are about the mean of what tuning finds for two corpora. Other features start at zero.
_PRIOR_WEIGHTS = {
    "length": 0.3,
    "phrase_behind": -0.5,
    "phrase_stems": 0.5,
    "phrase_words": 0.5,
    "phrase_pairs": 0.5,
    "phrase_triples": 0.5,
    "neural_behind": -0.2,
    "neural_words": 0.2,
    "neural_pairs": 0.2,
    "neural_triples": 0.2,
    "language_model": 0.1,
    "class_model": 0.4,
    "log_probability": 0.8,
}
_MIN_POOLS = 20
_L2_STRENGTH = 3.0  # It pulls towards the prior weights, against the gain over the whole dev set.


def tune_weights(job: TrainingJob, phrase_files: Path, network_files: Path) -> dict[str, float]:
    """Return each feature's weight, tuned on the job's dev pairs. Neither model may have learnt those."""
    options = LoadOptions(job.threads, source=job.source, target=job.target)
    pooler = load_pooler(phrase_files, network_files, options)
    limits = pooler.network.capabilities.limits
    short_enough = [
        (source, target)
        for source, target in random.Random(0).sample(job.dev, len(job.dev))
        if source.count(" ") < limits.words and len(source) <= limits.characters
    ]
    pairs = sorted(take_words(short_enough, WORDS_TO_TUNE_ON), key=lambda pair: -len(pair[0]))
    requests = [Request(source) for source, _ in pairs]
    references = [target for _, target in pairs]
    if load_description(network_files).lowercase:
        references = [reference.lower() for reference in references]
    batches = (requests[start:stop] for start, stop in chunk_ranges(len(requests), limits.requests))
    pools = []
    with track_progress("Weighing both engines", len(pairs)) as advance:
        for batch_pools in parallel_map(
            lambda batch: pooler.pool(batch, DecodeOptions()), batches, job.threads
        ):
            pools += batch_pools
            advance(len(batch_pools))
        weights = maximise_expected_bleu(pools, references, job.target, pooler.feature_names)
    return dict(zip(pooler.feature_names, weights.round(4).tolist(), strict=True))


def maximise_expected_bleu(
    pools: Sequence[CandidatePool], references: Sequence[str], language: str, feature_names: Sequence[str]
) -> Array:
    """Find weights of shape (features,) by minimum risk training (Smith and Eisner 2006)."""
    prior = np.array([_PRIOR_WEIGHTS.get(name, 0.0) for name in feature_names])
    if len(pools) < _MIN_POOLS:
        return prior
    sizes = [len(pool.hypotheses) for pool in pools]
    starts = lengths_to_offsets(sizes)[:-1]  # (pools,)
    features = np.vstack([pool.features for pool in pools])  # (candidates, features)
    gains = _bleu_gains(pools, references, language, sizes)  # (candidates,)

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        scores = features @ weights
        # This is a softmax within each pool.
        probabilities = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
        probabilities /= np.add.reduceat(probabilities, starts).repeat(sizes)
        expected_gains = np.add.reduceat(probabilities * gains, starts)  # (pools,)
        gain_gradient = (probabilities * (gains - expected_gains.repeat(sizes))) @ features
        loss = _L2_STRENGTH * ((weights - prior) ** 2).sum() - expected_gains.sum()
        return loss, 2 * _L2_STRENGTH * (weights - prior) - gain_gradient

    weights: Array = minimize(
        loss_and_gradient, prior, jac=True, method="L-BFGS-B", options={"maxiter": 200}
    ).x
    return weights


def _bleu_gains(
    pools: Sequence[CandidatePool], references: Sequence[str], language: str, sizes: list[int]
) -> Array:
    """Return what each candidate adds to corpus BLEU, when all other sentences have their pool's mean."""
    repeated = []
    for reference, size in zip(references, sizes, strict=True):
        repeated += [reference] * size
    reference_set = References([repeated], MetricOptions(language))
    bleu = Bleu(reference_set)
    texts = [hypothesis.text for pool in pools for hypothesis in pool.hypotheses]
    statistics = bleu.statistics(TokenisedText(texts, reference_set))  # (candidates, statistics)
    pool_means = np.add.reduceat(statistics, lengths_to_offsets(sizes)[:-1]) / np.array(sizes)[:, None]
    total = pool_means.sum(axis=0)
    differences = bleu.score(total + statistics - pool_means.repeat(sizes, axis=0)) - bleu.score(total)
    # At this scale, a gain of 1 is about one more matching word, whatever the size of the dev set.
    gains: Array = differences * len(pools) / 10
    return gains


def write_combined(folder: Path, phrase_files: Path, network_files: Path, weights: dict[str, float]) -> None:
    """Write a combined model's files: a copy of each part, and the weights."""
    shutil.rmtree(folder, ignore_errors=True)
    with atomic_path(folder) as staged:
        shutil.copytree(phrase_files, staged / PHRASE_FOLDER)
        shutil.copytree(network_files, staged / NETWORK_FOLDER)
        (staged / NETWORK_FOLDER / CURVES_FILE).rename(staged / CURVES_FILE)
        write_json(staged / WEIGHTS_FILE, weights)
