"""Choosing the length reward. Left alone, a network's translations are too short."""

from collections.abc import Sequence

import numpy as np

from dragoman.engines.base import DecodeOptions, Request
from dragoman.engines.neural.engine import DEFAULT_NEURAL_BEAM, NeuralEngine
from dragoman.hypothesis import Hypothesis
from dragoman.metrics.bleu import Bleu
from dragoman.metrics.tokenisation import MetricOptions, References
from dragoman.util.threads import chunk_ranges, parallel_map

DEFAULT_LENGTH_REWARD = 1.0
_REWARDS = np.arange(0, 3.01, 0.5)
_SMOOTHING = 0.4  # the spread of the rewards whose scores are averaged, since BLEU jumps about
_FEWEST_PAIRS = 20


def translate_n_best(engine: NeuralEngine, sources: Sequence[str], threads: int) -> list[list[Hypothesis]]:
    """For sources in order of length."""
    requests, search = list(map(Request, sources)), DecodeOptions(n_best=DEFAULT_NEURAL_BEAM, details=True)
    batches = (
        requests[start:stop]
        for start, stop in chunk_ranges(len(requests), engine.capabilities.limits.requests)
    )
    return [
        found
        for answers in parallel_map(lambda batch: engine.translate(batch, search), batches, threads)
        for found in answers
    ]


def tune_length_reward(
    found: Sequence[Sequence[Hypothesis]], references: Sequence[str], language: str
) -> float:
    """`found` is scored with the usual reward. The search itself does not depend on one."""
    if len(found) < _FEWEST_PAIRS:
        return DEFAULT_LENGTH_REWARD
    bleu = Bleu(References([references], MetricOptions(language)))
    bleus = [bleu.corpus_score([_best(some, reward) for some in found]) for reward in _REWARDS]
    nearness = np.exp(-0.5 * ((_REWARDS[:, None] - _REWARDS) / _SMOOTHING) ** 2)
    # Of equally good rewards, the one nearest the usual.
    merits = nearness @ bleus / nearness.sum(1) - 1e-6 * abs(_REWARDS - DEFAULT_LENGTH_REWARD)
    return float(_REWARDS[merits.argmax()])


def _best(hypotheses: Sequence[Hypothesis], reward: float) -> str:
    return max(
        hypotheses, key=lambda one: one.score + (reward - DEFAULT_LENGTH_REWARD) * one.features["length"]
    ).text
