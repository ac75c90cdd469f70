"""Tuning the length reward, without which a network's translations are too short."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from dragoman.engines.base import DecodeOptions, Request
from dragoman.engines.neural.engine import DEFAULT_NEURAL_BEAM, NeuralEngine
from dragoman.hypothesis import Hypothesis
from dragoman.metrics.bleu import Bleu
from dragoman.metrics.tokenisation import MetricOptions, References
from dragoman.util.threads import chunk_ranges, parallel_map

DEFAULT_LENGTH_REWARD = 1.0
_REWARDS = np.arange(0, 3.01, 0.5)
_SMOOTHING_WIDTH = 0.4  # BLEU is noisy, so it is averaged over nearby rewards with a Gaussian this wide.
_MIN_PAIRS = 20


def translate_n_best(engine: NeuralEngine, sources: Sequence[str], threads: int) -> list[list[Hypothesis]]:
    """Return the whole beam for each source. Sources should be sorted by length, to batch well."""
    requests = [Request(source) for source in sources]
    options = DecodeOptions(n_best=DEFAULT_NEURAL_BEAM, details=True)
    batch_size = engine.capabilities.limits.requests
    batches = [requests[start:stop] for start, stop in chunk_ranges(len(requests), batch_size)]
    results = parallel_map(lambda batch: engine.translate(batch, options), batches, threads)
    return list(chain.from_iterable(results))


def tune_length_reward(
    n_best_lists: Sequence[Sequence[Hypothesis]], references: Sequence[str], language: str
) -> float:
    """Return the reward that gives the best BLEU, by reranking lists that were scored with the default.

    One search is enough, since the search itself does not depend on the reward.
    """
    if len(n_best_lists) < _MIN_PAIRS:
        return DEFAULT_LENGTH_REWARD
    bleu = Bleu(References([references], MetricOptions(language)))
    scores = []
    for reward in _REWARDS:
        scores.append(bleu.corpus_score([_best_text(hypotheses, reward) for hypotheses in n_best_lists]))
    weights = np.exp(-0.5 * ((_REWARDS[:, None] - _REWARDS) / _SMOOTHING_WIDTH) ** 2)  # (rewards, rewards)
    smoothed = weights @ scores / weights.sum(1)
    # Of equally good rewards, the one nearest to the default wins.
    smoothed -= 1e-6 * abs(_REWARDS - DEFAULT_LENGTH_REWARD)
    return float(_REWARDS[smoothed.argmax()])


def _best_text(hypotheses: Sequence[Hypothesis], reward: float) -> str:
    def score(hypothesis: Hypothesis) -> float:
        return hypothesis.score + (reward - DEFAULT_LENGTH_REWARD) * hypothesis.features["length"]

    return max(hypotheses, key=score).text
