"""Training one engine, and scoring it."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from dragoman.corpus.prepare import PreparedData
from dragoman.engines.job import EngineSettings, Trained, TrainingJob
from dragoman.engines.neural.settings import NeuralSettings
from dragoman.kernels import clock
from dragoman.models.folder import ModelInfo
from dragoman.training.engines import trainer_module
from dragoman.training.evaluation import HeldOut, Tested, evaluate, words_in
from dragoman.training.synthesis import back_translated

log = logging.getLogger("dragoman")

# A smaller share of the data is not worth a second training.
_REJOIN_SHARE = 0.02


class Candidate(NamedTuple):
    files: Path
    info: ModelInfo
    tested: list[Tested]
    before_dev: Path  # the files as they were before any dev pairs rejoined


def train_candidate(
    job: TrainingJob, settings: EngineSettings, data: PreparedData, info: ModelInfo, sets: list[HeldOut]
) -> Candidate:
    started, trainer = clock.now(), trainer_module(job.engine)
    dev, tests = ([one for one in sets if one.role == role] for role in ("dev", "test"))
    enlarged = back_translated(job, settings) if job.mono and isinstance(settings, NeuralSettings) else job
    words = job.words_to_score + words_in(sets)
    trained: Trained = trainer.train(replace(enlarged, words_to_score=words), settings)
    trained = trained._replace(pairs=min(trained.pairs, len(job.pairs)))  # Real pairs come first in line.
    before_dev = trained.files
    info = msgspec.structs.replace(info, engine=job.engine, settings=msgspec.to_builtins(trained.settings))
    has_time = job.deadline is None or 2 * clock.now() - started < job.deadline
    can_retrain = hasattr(trainer, "retrain") and has_time and trained.pairs == len(job.pairs)
    # Only pairs that were given for training rejoin. A user's own dev set stays fit for measuring.
    rejoins = can_retrain and data.dev_set_aside and len(data.dev) > _REJOIN_SHARE * len(data.train)
    if rejoins:
        tested = evaluate(info, trained.files, dev, job.threads)
        log.info(f"Tuning is over, so the {len(data.dev):,} dev pairs rejoin the training data.")
        whole = replace(job, pairs=[*job.pairs, *job.dev], scratch=job.scratch / "with-dev")
        trained = trainer.retrain(whole, settings, trained.files)
        tested += evaluate(info, trained.files, tests, job.threads)
    else:
        tested = evaluate(info, trained.files, dev + tests, job.threads)
    assert info.data is not None
    # A teacher's translations are no further pairs of the corpus.
    taught = max(0, len(job.pairs) - len(data.train))
    used = trained.pairs - round(taught * min(1, trained.pairs / len(job.pairs)))
    summary = msgspec.structs.replace(
        info.data, trained_on=used, set_aside=info.data.set_aside - len(data.dev) * rejoins
    )
    if unused := summary.unused:
        log.warning(
            f"The {job.engine} engine had no time for {unused:,} of the pairs; a longer run would use them."
        )
    info = msgspec.structs.replace(info, data=summary, evaluations=[one.evaluation for one in tested])
    return Candidate(trained.files, info, tested, before_dev)
