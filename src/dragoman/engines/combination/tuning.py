"""The weights under which the pools' expected BLEU is highest (Smith and Eisner 2006)."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from dragoman.engines.combination.engine import NAMES, Pool
from dragoman.kernels.ragged import Array, offsets_of
from dragoman.metrics.bleu import Bleu
from dragoman.metrics.texts import Options, References, Text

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
    first, rows = offsets_of(sizes)[:-1], np.vstack([pool.features for pool in pools])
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
        [[text for text, size in zip(references, sizes, strict=True) for _ in range(size)]], Options(language)
    )
    bleu = Bleu(repeated)
    statistics = bleu.statistics(Text([one.text for pool in pools for one in pool.hypotheses], repeated))
    means = np.add.reduceat(statistics, offsets_of(sizes)[:-1]) / np.array(sizes)[:, None]
    total = means.sum(axis=0)
    gains: Array = (
        (bleu.score(total + statistics - means.repeat(sizes, axis=0)) - bleu.score(total)) * len(pools) / 10
    )
    return gains
