"""What the engines share in estimating confidence: logistic models, and agreement in an n-best list."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dragoman.hypothesis import Hypothesis, WordConfidence
from dragoman.kernels.ragged import Array
from dragoman.text.editing import Span
from dragoman.text.script import split_tokens


def logistic(weights: Mapping[str, float], features: Mapping[str, Array | float]) -> Array:
    """Return the probabilities that a logistic model gives. Its weight `bias` needs no feature."""
    log_odds = weights["bias"] + sum(weights[name] * values for name, values in features.items())
    probabilities: Array = 1 / (1 + np.exp(-np.clip(log_odds, -20, 20)))
    return probabilities


def with_confidence(
    hypothesis: Hypothesis, sentence: float, words: Iterable[tuple[Span, float]]
) -> Hypothesis:
    """Add the confidence of a translation, and that of each of its tokens which is a word or a number."""
    text = hypothesis.text
    added = [WordConfidence(span, value) for span, value in words if text[span[0] : span[0] + 1].isalnum()]
    return replace(hypothesis, annotations=[*hypothesis.annotations, *added], confidence=sentence)


def word_agreement(texts: Sequence[str], scores: Sequence[float]) -> defaultdict[str, float]:
    """Return each word's posterior in an n-best list whose scores are log-probabilities."""
    shares = np.exp(np.array(scores) - max(scores))
    posteriors: defaultdict[str, float] = defaultdict(float)
    for text, share in zip(texts, (shares / shares.sum()).tolist(), strict=True):
        for word in set(split_tokens(text)):
            posteriors[word] += share
    return posteriors
