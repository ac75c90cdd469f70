"""Making one model of a trained phrase model and a trained network, and tuning its weights."""

import random
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from dragoman.corpus.parts import Pairs, take_words
from dragoman.engines.base import DecodeOptions, LoadOptions, Request
from dragoman.engines.combination.engine import (
    PHRASE_FOLDER,
    WEIGHTS_FILE,
    CandidatePool,
    NetworkFiles,
    load_pooler,
)
from dragoman.engines.job import CURVES_FILE, TrainingJob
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
# With these, the network's own best translation always wins.
_NETWORK_ONLY_WEIGHTS = {"neural_found": 1.0, "neural_behind": -1.0}
_MIN_POOLS = 20
_FOLDS = 5
_L2_STRENGTH = 3.0  # It pulls towards the prior weights, against the gain over the whole dev set.


class DevPools(NamedTuple):
    """Both engines' candidates for pairs that neither has learnt."""

    pools: list[CandidatePool]
    references: list[str]
    language: str
    feature_names: list[str]

    def tune(self) -> dict[str, float]:
        """Return each feature's weight."""
        weights = maximise_expected_bleu(*self)
        return dict(zip(self.feature_names, weights.round(4).tolist(), strict=True))

    def network_only_weights(self) -> dict[str, float]:
        """Return weights under which the phrase engine only adds alternatives."""
        return {name: _NETWORK_ONLY_WEIGHTS.get(name, 0.0) for name in self.feature_names}

    def best_of(self, engine: str) -> list[str]:
        """Return what the "phrase" or the "neural" engine would choose alone."""
        column = self.feature_names.index(f"{engine}_behind")
        return [pool.hypotheses[pool.features[:, column].argmin()].text for pool in self.pools]

    def cross_validate(self) -> list[str]:
        """Return each pool's choice under weights that were tuned without it."""
        choices = [""] * len(self.pools)
        for fold in range(_FOLDS):
            others = [index for index in range(len(self.pools)) if index % _FOLDS != fold]
            pools = [self.pools[index] for index in others]
            references = [self.references[index] for index in others]
            weights = maximise_expected_bleu(pools, references, self.language, self.feature_names)
            for index in range(fold, len(self.pools), _FOLDS):
                pool = self.pools[index]
                choices[index] = pool.hypotheses[(pool.features @ weights).argmax()].text
        return choices


def pool_dev_pairs(
    job: TrainingJob, dev: Pairs, phrase_files: Path, network: NetworkFiles, lowercase: bool
) -> DevPools:
    """Translate masked pairs with both engines. With `lowercase`, the engines write no capitals."""
    pooler = load_pooler(
        phrase_files, network, LoadOptions(job.threads, source=job.source, target=job.target)
    )
    limits = pooler.network.capabilities.limits
    short_enough = [
        (source, target)
        for source, target in random.Random(0).sample(dev, len(dev))
        if source.count(" ") < limits.words and len(source) <= limits.characters
    ]
    pairs = sorted(take_words(short_enough, WORDS_TO_TUNE_ON), key=lambda pair: -len(pair[0]))
    requests = [Request(source) for source, _ in pairs]
    batches = (requests[start:stop] for start, stop in chunk_ranges(len(requests), limits.requests))
    pools = []
    with track_progress("Weighing both engines", len(pairs)) as advance:
        for batch_pools in parallel_map(
            lambda batch: pooler.pool(batch, DecodeOptions()), batches, job.threads
        ):
            pools += batch_pools
            advance(len(batch_pools))
    references = [target.lower() if lowercase else target for _, target in pairs]
    return DevPools(pools, references, job.target, pooler.feature_names)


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


def write_combined(
    folder: Path, phrase_files: Path, network: NetworkFiles, weights: dict[str, float]
) -> None:
    """Write a combined model's files: a copy of each part, and the weights."""
    shutil.rmtree(folder, ignore_errors=True)
    with atomic_path(folder) as staged:
        shutil.copytree(phrase_files, staged / PHRASE_FOLDER)
        shutil.copytree(network.files, staged / network.engine)
        if (network.files / CURVES_FILE).exists():  # A base model that was not fine-tuned has none.
            (staged / network.engine / CURVES_FILE).rename(staged / CURVES_FILE)
        write_json(staged / WEIGHTS_FILE, weights)
