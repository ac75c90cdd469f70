"""Watching the dev set: the learning curves, the best weights so far, and the start of overfitting."""

import csv
import logging
import math
from pathlib import Path

import msgspec
import torch
from torch import Tensor

from dragoman.engines.neural.data.dataset import BatchSampler
from dragoman.engines.neural.trainer.step import TrainStep
from dragoman.errors import DragomanError
from dragoman.util.storage import atomic_text_file

log = logging.getLogger("dragoman")

_STEPS_BETWEEN_AVERAGING = 4
_AVERAGED_SHARE = 0.05  # of the steps so far
_PERCENT_PER_NAT = 10


class CurvePoint(msgspec.Struct, frozen=True):
    """Training figures are over the steps since the last point, with dropout on."""

    step: int
    epoch: float
    tokens: int
    train_perplexity: float
    train_accuracy: float
    dev_perplexity: float | None = None
    dev_accuracy: float | None = None

    @property
    def merit(self) -> float:
        """Perplexity alone turns back while translations are still getting better."""
        if self.dev_perplexity is None or self.dev_accuracy is None:
            return self.step
        return self.dev_accuracy - _PERCENT_PER_NAT * math.log(self.dev_perplexity)


class Validator:
    """It judges a running average of the weights, which is steadier and better than the latest ones."""

    def __init__(self, learner: TrainStep, dev: BatchSampler | None) -> None:
        self._learner, self._dev = learner, dev
        self.average, self.best = learner.weights.values.clone(), learner.weights.values.clone()
        self._totals = torch.zeros(4, device=self.average.device)
        self.curve: list[CurvePoint] = []

    def state(self) -> dict[str, Tensor]:
        return {"average": self.average, "best": self.best, "totals": self._totals}

    def note(self, totals: Tensor) -> None:
        self._totals += totals
        if (steps := self._learner.steps) % _STEPS_BETWEEN_AVERAGING == 0:
            share = min(1.0, _STEPS_BETWEEN_AVERAGING / (_AVERAGED_SHARE * steps))
            self.average.lerp_(self._learner.weights.values, share)

    def check(self, is_last: bool) -> None:
        learner = self._learner
        tokens = int(self._totals[0]) + (self.curve[-1].tokens if self.curve else 0)
        trained = CurvePoint(learner.steps, round(learner.epochs, 2), tokens, *_figures(self._totals))
        self._totals.zero_()
        # Once the rate has come down, the latest weights are usually the better ones.
        candidates = [learner.weights.values] * is_last + [self.average]
        point, weights = max(
            ((self._judged(trained, w), w) for w in candidates), key=lambda pair: pair[0].merit
        )
        self.curve.append(point)
        if self.checks_since_best == 0:
            self.best.copy_(weights)
        dev = f"; dev {point.dev_perplexity:.2f}, {point.dev_accuracy:.1f}%" if self._dev else ""
        log.info(
            f"Step {point.step:,}, epoch {point.epoch:.1f}: perplexity and accuracy in training "
            f"{point.train_perplexity:.2f}, {point.train_accuracy:.1f}%{dev}"
        )

    def _judged(self, point: CurvePoint, weights: Tensor) -> CurvePoint:
        if self._dev is None:
            return point
        perplexity, accuracy = _figures(self._learner.evaluate(weights, self._dev))
        return msgspec.structs.replace(point, dev_perplexity=perplexity, dev_accuracy=accuracy)

    @property
    def checks_since_best(self) -> int:
        return len(self.curve) - 1 - self.curve.index(max(self.curve, key=lambda point: point.merit))

    def write_curves(self, path: Path) -> None:
        with atomic_text_file(path) as file:
            rows = [CurvePoint.__struct_fields__, *map(msgspec.structs.astuple, self.curve)]
            csv.writer(file, lineterminator="\n").writerows(rows)


def _figures(totals: Tensor) -> tuple[float, float]:
    tokens, surprise, right, _ = totals.tolist()
    if not math.isfinite(surprise):
        raise DragomanError(
            "training broke down, as the weights grew without bound; lower --set learning_rate"
        )
    return round(math.exp(surprise / tokens), 4), round(100 * right / tokens, 3)
