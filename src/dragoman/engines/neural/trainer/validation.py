"""Validation on the dev set: the learning curves, and the best weights so far."""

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
from dragoman.util.options import option
from dragoman.util.storage import atomic_text_file

log = logging.getLogger("dragoman")

_STEPS_BETWEEN_AVERAGING = 4
_AVERAGED_SHARE = 0.05  # The moving average spans about this share of the steps so far.
_PERCENT_PER_NAT = 10


class CurvePoint(msgspec.Struct, frozen=True):
    """A row of curves.csv. Its training figures cover the steps since the last row, with dropout on."""

    step: int
    epoch: float
    tokens: int
    train_perplexity: float
    train_accuracy: float
    dev_perplexity: float | None = None
    dev_accuracy: float | None = None

    @property
    def score(self) -> float:
        """Return the early stopping metric. Without a dev set, a later point is better.

        It includes accuracy, since perplexity turns back while translations are still getting better.
        """
        if self.dev_perplexity is None or self.dev_accuracy is None:
            return self.step
        return self.dev_accuracy - _PERCENT_PER_NAT * math.log(self.dev_perplexity)


class Validator:
    """Validates a moving average of the weights, which is steadier and better than the latest ones."""

    def __init__(self, train_step: TrainStep, dev: BatchSampler | None) -> None:
        self._train_step = train_step
        self._dev = dev
        self.average = train_step.weights.values.clone()
        self.best = train_step.weights.values.clone()
        self._train_totals = torch.zeros(4, device=self.average.device)
        self.curve: list[CurvePoint] = []

    def state(self) -> dict[str, Tensor]:
        """Return the tensors that a resumed run must restore in place."""
        return {"average": self.average, "best": self.best, "totals": self._train_totals}

    def record_step(self, totals: Tensor) -> None:
        """Add a training step's totals, and update the moving average if that is due."""
        self._train_totals += totals
        steps = self._train_step.steps
        if steps % _STEPS_BETWEEN_AVERAGING == 0:
            share = min(1.0, _STEPS_BETWEEN_AVERAGING / (_AVERAGED_SHARE * steps))
            self.average.lerp_(self._train_step.weights.values, share)

    def validate(self, is_last: bool) -> None:
        """Add a point to the curve, and keep its weights if they are the best so far."""
        train_step = self._train_step
        tokens = int(self._train_totals[0])
        if self.curve:
            tokens += self.curve[-1].tokens
        perplexity, accuracy = _perplexity_and_accuracy(self._train_totals)
        self._train_totals.zero_()
        point = CurvePoint(train_step.steps, round(train_step.epochs, 2), tokens, perplexity, accuracy)
        # Once the rate has come down, the latest weights are usually the better ones.
        candidates = [train_step.weights.values, self.average] if is_last else [self.average]
        results = [(self._with_dev_figures(point, weights), weights) for weights in candidates]
        point, weights = max(results, key=lambda result: result[0].score)
        self.curve.append(point)
        if self.validations_since_best == 0:
            self.best.copy_(weights)
        dev_figures = f"; dev {point.dev_perplexity:.2f}, {point.dev_accuracy:.1f}%" if self._dev else ""
        log.info(
            f"Step {point.step:,}, epoch {point.epoch:.1f}: perplexity and accuracy in training "
            f"{point.train_perplexity:.2f}, {point.train_accuracy:.1f}%{dev_figures}"
        )

    def _with_dev_figures(self, point: CurvePoint, weights: Tensor) -> CurvePoint:
        if self._dev is None:
            return point
        perplexity, accuracy = _perplexity_and_accuracy(self._train_step.evaluate(weights, self._dev))
        return msgspec.structs.replace(point, dev_perplexity=perplexity, dev_accuracy=accuracy)

    @property
    def validations_since_best(self) -> int:
        """Return how many points of the curve come after its best one."""
        best_point = max(self.curve, key=lambda point: point.score)
        return len(self.curve) - 1 - self.curve.index(best_point)

    def write_curves(self, path: Path) -> None:
        """Write the curve as a CSV file with a header."""
        with atomic_text_file(path) as file:
            rows = [CurvePoint.__struct_fields__, *map(msgspec.structs.astuple, self.curve)]
            csv.writer(file, lineterminator="\n").writerows(rows)


def _perplexity_and_accuracy(totals: Tensor) -> tuple[float, float]:
    tokens, nll, n_correct, _ = totals.tolist()
    if not math.isfinite(nll):
        raise DragomanError(
            "training broke down, as the weights grew without bound; "
            f"lower learning_rate with {option('--set')}"
        )
    return round(math.exp(nll / tokens), 4), round(100 * n_correct / tokens, 3)
