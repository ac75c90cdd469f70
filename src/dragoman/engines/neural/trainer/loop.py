"""The training loop: how far it has come, when it checks and saves, and when it stops."""

import logging
import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np
import torch

from dragoman.engines.neural.model import checkpoint_path, load_weights, save_weights
from dragoman.engines.neural.planning import TrainingPlan
from dragoman.engines.neural.trainer.distributed import ProcessGroup
from dragoman.engines.neural.trainer.optimisers import learning_rate
from dragoman.engines.neural.trainer.step import TrainStep
from dragoman.engines.neural.trainer.validation import CurvePoint, Validator
from dragoman.kernels import clock
from dragoman.kernels.ragged import Array
from dragoman.util.progress import track_progress

log = logging.getLogger("dragoman")

SECONDS_BETWEEN_SAVES = 45
_CHECKS = 20
_EPOCHS_BETWEEN_CHECKS, _FEWEST_STEPS_BETWEEN_CHECKS = 2, 25
_REHEARSE_AT, _REHEARSE_AGAIN_AT = 0.4, 0.85
_WORTH_REHEARSING_AGAIN, _MOST_KEPT_BACK_AT_FIRST = 0.08, 0.4  # as shares of the time
_STOP = -1.0

# Given weights, how many seconds the work after training will take.
Rehearsal = Callable[[dict[str, Array]], float]


class _Record(msgspec.Struct):
    seconds_allowed: float | None  # for this loop and all that follows it
    seconds_used: float = 0.0
    seconds_kept_back: float | None = None
    rehearsals: int = 0
    progress: float = 0.0
    progress_at_check: float = 0.0
    curve: list[CurvePoint] = []
    finished: bool = False


class Trainer:
    def __init__(
        self, learner: TrainStep, watch: Validator, plan: TrainingPlan, saved: Path, seconds: float | None
    ) -> None:
        """`seconds` counts only for a new run: one that is resumed has what it had left."""
        self._learner, self._watch, self._plan, self._saved = learner, watch, plan, saved
        self._record = _Record(seconds)
        by_epochs = plan.epochs and math.ceil(
            plan.epochs * learner.batches.per_epoch / learner.batches_per_step
        )
        self._last_step = min(plan.steps or math.inf, by_epochs or math.inf)
        if saved.exists():
            state = load_weights(saved)
            learner.restore(state)
            for name, tensor in watch.state().items():
                tensor.copy_(torch.from_numpy(state[name]))
            self._record = msgspec.json.decode(state["record"].tobytes(), type=_Record)
            log.info(f"Going on from step {learner.steps:,}.")
        watch.curve = self._record.curve

    def save(self) -> None:
        tensors = self._learner.state() | self._watch.state()
        record = np.frombuffer(msgspec.json.encode(self._record), np.uint8)
        save_weights(
            {name: tensor.cpu().numpy() for name, tensor in tensors.items()} | {"record": record}, self._saved
        )

    def run(self, team: ProcessGroup, folder: Path, rehearse: Rehearsal) -> dict[str, Array]:
        """Returns the weights to keep. Checkpoints go into `folder`."""
        record, shown = self._record, self._record.progress
        saved_at = clock.now()
        started = saved_at - record.seconds_used
        with track_progress("Training", 1 - shown) as advance, _defer_interrupt() as interrupted:
            while not record.finished:
                self._step(team, folder)
                self._rehearse_if_due(rehearse)
                record.seconds_used = clock.now() - started
                record.progress = self._progress()
                self._check_if_due()
                advance(record.progress - shown)
                shown = record.progress
                overdue = clock.now() - saved_at > SECONDS_BETWEEN_SAVES
                if record.finished or overdue or interrupted.is_set():
                    self.save()
                    saved_at = clock.now()
                if interrupted.is_set():
                    raise KeyboardInterrupt
        team.leaders(_STOP)
        return self._conclude()

    def _step(self, team: ProcessGroup, folder: Path) -> None:
        learner, every = self._learner, self._plan.checkpoint_epochs
        before = int(learner.epochs)
        rate = team.leaders(learning_rate(self._plan, learner.steps + 1, self._record.progress))
        self._watch.note(learner.step(rate))
        for epoch in range(before + 1, int(learner.epochs) + 1):
            if every and epoch % every == 0:
                save_weights(learner.named(learner.weights.values), checkpoint_path(folder, epoch))

    def _rehearse_if_due(self, rehearse: Rehearsal) -> None:
        """An early network may ramble, and so translate far more slowly than the finished one will."""
        record, allowed = self._record, self._record.seconds_allowed
        if allowed is None:
            return
        first = record.rehearsals == 0 and record.progress > _REHEARSE_AT
        costly = (record.seconds_kept_back or 0) > _WORTH_REHEARSING_AGAIN * allowed
        if first or (record.rehearsals == 1 and costly and record.progress > _REHEARSE_AGAIN_AT):
            seconds = rehearse(self._learner.named(self._watch.average))
            record.seconds_kept_back = min(seconds, _MOST_KEPT_BACK_AT_FIRST * allowed) if first else seconds
            record.rehearsals += 1

    def _progress(self) -> float:
        record, by_time = self._record, 0.0
        if allowed := record.seconds_allowed:
            kept_back = record.seconds_kept_back or self._plan.seconds_after
            # A late model is of more use than an untrained one.
            by_time = record.seconds_used / max(allowed - kept_back, allowed / 4)
        return min(1.0, max(by_time, self._learner.steps / self._last_step))

    def _check_if_due(self) -> None:
        record, learner = self._record, self._learner
        step, epoch = (record.curve[-1].step, record.curve[-1].epoch) if record.curve else (0, 0.0)
        due = (
            record.progress - record.progress_at_check >= 1 / _CHECKS
            or learner.epochs - epoch >= _EPOCHS_BETWEEN_CHECKS
        )
        if record.progress == 1 or (due and learner.steps - step >= _FEWEST_STEPS_BETWEEN_CHECKS):
            self._watch.check(is_last=record.progress == 1)
            overfits = self._plan.early_stopping and self._watch.checks_since_best >= self._plan.patience
            record.progress_at_check, record.finished = record.progress, record.progress == 1 or overfits

    def _conclude(self) -> dict[str, Array]:
        record, last = self._record, self._record.curve[-1]
        speed = last.tokens / max(record.seconds_used, 1e-3)
        log.info(f"Trained for {last.step:,} steps, at {speed:,.0f} target tokens a second.")
        if not self._plan.early_stopping:
            return self._learner.named(self._learner.weights.values)
        if record.progress < 1:
            log.info("Training stopped early: the dev set was no longer getting better.")
        if since := self._watch.checks_since_best:
            log.info(
                f"The dev set did best at step {record.curve[-1 - since].step:,}, so those weights are kept."
            )
        return self._learner.named(self._watch.best)


def follow_leader(learner: TrainStep, team: ProcessGroup) -> None:
    """A helper's part: the same steps as the leader's, on other batches."""
    while (rate := team.leaders(_STOP)) != _STOP:
        learner.step(rate)


# Ctrl-C in the middle of an update would leave the weights half changed.


@contextmanager
def _defer_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, so that the step can end and be saved. A second acts at once."""
    asked = threading.Event()
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield asked
        return

    def defer(*_: object) -> None:
        asked.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, defer)
    try:
        yield asked
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
