"""Training one engine, and scoring it on the held-out pairs."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from dragoman.corpus.prepare import PreparedData
from dragoman.engines.job import EngineSettings, Retrainer, TrainingJob
from dragoman.engines.registry import ENGINES
from dragoman.kernels import clock
from dragoman.models.folder import ModelInfo
from dragoman.training.backtranslation import add_back_translations
from dragoman.training.evaluation import HeldOut, HeldOutResult, count_source_words, evaluate, with_role

log = logging.getLogger("dragoman")

# A dev set that is a smaller share of the data is not worth a second training.
_MIN_SHARE_TO_REJOIN = 0.02


class Candidate(NamedTuple):
    """A model that has been trained and scored, and is not yet published."""

    files: Path
    info: ModelInfo
    results: list[HeldOutResult]
    files_without_dev: Path  # the files as they were before any dev pairs rejoined the training data


def train_candidate(
    job: TrainingJob, settings: EngineSettings, data: PreparedData, info: ModelInfo, sets: list[HeldOut]
) -> Candidate:
    """Train the job's engine, score it on `sets`, and return it with `info` filled in."""
    started = clock.now()
    spec = ENGINES[job.engine]
    trainer = spec.load_trainer()
    full_job = job
    if job.mono and spec.back_translator:
        full_job = add_back_translations(job, ENGINES[spec.back_translator], settings.max_words)
    trained = trainer.train(replace(full_job, budget=job.budget.reserve(count_source_words(sets))), settings)
    # Synthetic pairs are not counted. When time is short, they are among the first to be left out.
    pair_count = min(trained.pair_count, len(job.pairs))
    files = trained.files
    info = msgspec.structs.replace(info, engine=job.engine, settings=msgspec.to_builtins(trained.settings))

    assert info.data is not None
    set_aside = info.data.set_aside
    if isinstance(trainer, Retrainer) and pair_count == len(job.pairs) and _should_dev_rejoin(data):
        trained_at = clock.now()
        results = evaluate(info, files, with_role(sets, "dev"), job.threads)
        seconds_to_test = _estimate_test_seconds(sets, seconds_on_dev=clock.now() - trained_at)
        # The second training is not tuned, and so takes no longer than the first.
        if job.budget.allows(trained_at - started + seconds_to_test):
            log.info(f"Tuning is over, so the {len(data.dev):,} dev pairs rejoin the training data.")
            corpus = replace(job.corpus, in_domain=[*job.corpus.in_domain, *job.dev])
            job_with_dev = replace(job, corpus=corpus, scratch=job.scratch / "with-dev")
            retrained = trainer.retrain(job_with_dev, settings, files)
            files = retrained.files
            pair_count = retrained.pair_count
            set_aside -= len(data.dev)
        results += evaluate(info, files, with_role(sets, "test"), job.threads)
    else:
        results = evaluate(info, files, sets, job.threads)

    # A teacher's translations are not further pairs of the corpus, so their share is taken off.
    teacher_pairs = max(0, len(job.pairs) - len(data.train))
    trained_on = pair_count - round(teacher_pairs * min(1, pair_count / len(job.pairs)))
    summary = msgspec.structs.replace(info.data, trained_on=trained_on, set_aside=set_aside)
    if summary.unused:
        log.warning(
            f"The {job.engine} engine had no time for {summary.unused:,} of the pairs; "
            "a longer run would use them."
        )
    info = msgspec.structs.replace(info, data=summary, evaluations=[result.evaluation for result in results])
    return Candidate(files, info, results, files_without_dev=trained.files)


def _should_dev_rejoin(data: PreparedData) -> bool:
    # Only pairs that were given for training rejoin. A user's own dev set stays fit for measuring.
    return data.dev_set_aside and len(data.dev) > _MIN_SHARE_TO_REJOIN * len(data.train)


def _estimate_test_seconds(sets: list[HeldOut], seconds_on_dev: float) -> float:
    dev_words = count_source_words(with_role(sets, "dev"))
    return seconds_on_dev * count_source_words(with_role(sets, "test")) / max(dev_words, 1)
