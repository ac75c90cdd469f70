"""An engine's confidence is calibrated here, by what training found for its model."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from typing_extensions import override

from dragoman.engines.base import DecodeOptions
from dragoman.hypothesis import Hypothesis, WordConfidence
from dragoman.kernels.ragged import Array
from dragoman.models.folder import Calibration
from dragoman.text.script import split_words
from dragoman.translate.stage import Stage, StageInput, Translate

_MIN_SENTENCES = 30
_PRIOR_SENTENCES = 20  # The engine's own scale counts as much as so many held-out sentences do.
_MIN_SLOPE = 0.2  # A higher confidence stays the higher one, whatever a small dev set says.
_NEWTON_STEPS = 8
_EDGE = 1e-4


class CalibrationStage(Stage):
    """Puts the confidence of each translation and each word on the model's own scale."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration

    @override
    def translate(
        self, inputs: Sequence[StageInput], options: DecodeOptions, next_stage: Translate
    ) -> list[list[Hypothesis]]:
        results = next_stage(inputs, options)
        return (
            [list(map(self._calibrate, hypotheses)) for hypotheses in results]
            if options.confidence
            else results
        )

    def _calibrate(self, hypothesis: Hypothesis) -> Hypothesis:
        if hypothesis.confidence in (None, 1.0):  # Nothing is surer than a copy of a text without words.
            return hypothesis
        assert hypothesis.confidence is not None
        annotations = [
            WordConfidence(annotation.target, _rescale(annotation.confidence, *self._calibration.word))
            if isinstance(annotation, WordConfidence)
            else annotation
            for annotation in hypothesis.annotations
        ]
        confidence = _rescale(hypothesis.confidence, *self._calibration.sentence)
        return replace(hypothesis, annotations=annotations, confidence=confidence)


def _rescale(probability: float, slope: float, bias: float) -> float:
    probability = min(max(probability, _EDGE), 1 - _EDGE)
    return 1 / (1 + math.exp(-slope * math.log(probability / (1 - probability)) - bias))


def judge_words(hypothesis: Hypothesis, reference: str) -> list[tuple[float, bool]]:
    """Return each word's confidence, and whether a person's translation has that word."""
    right = set(split_words(reference.lower()))
    return [
        (confidence, right.issuperset(split_words(hypothesis.text[start:end].lower())))
        for (start, end), confidence in hypothesis.word_confidences
    ]


def fit_calibration(
    hypotheses: Sequence[Hypothesis], references: Sequence[str], scores: Sequence[float]
) -> Calibration | None:
    """Fit a calibration to held-out translations with their scores from 0 to 1, if there are enough."""
    sentences = [
        (hypothesis.confidence, score)
        for hypothesis, score in zip(hypotheses, scores, strict=True)
        if hypothesis.confidence not in (None, 1.0)
    ]
    words = [word for pair in zip(hypotheses, references, strict=True) for word in judge_words(*pair)]
    if len(sentences) < _MIN_SENTENCES or not words:
        return None
    typical = round(float(np.mean([score for _, score in sentences])), 3)
    return Calibration(_fit_platt(np.array(sentences)), _fit_platt(np.array(words, float)), typical)


def _fit_platt(rows: Array) -> tuple[float, float]:
    """Fit Platt's scaling to rows of a probability and its outcome, by Newton's method."""
    probabilities = np.clip(rows[:, 0], _EDGE, 1 - _EDGE)
    features = np.column_stack([np.log(probabilities / (1 - probabilities)), np.ones(len(rows))])
    identity = np.array([1.0, 0.0])
    prior_strength = 0.05 * _PRIOR_SENTENCES
    weights = identity.copy()
    for _ in range(_NEWTON_STEPS):
        predicted = 1 / (1 + np.exp(-np.clip(features @ weights, -20, 20)))
        gradient = features.T @ (rows[:, 1] - predicted) - prior_strength * (weights - identity)
        hessian = (features.T * predicted * (1 - predicted)) @ features + prior_strength * np.eye(2)
        weights += np.clip(np.linalg.solve(hessian, gradient), -1, 1)
    return round(max(float(weights[0]), _MIN_SLOPE), 3), round(float(weights[1]), 3)
