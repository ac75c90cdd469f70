"""The main job: read, train, tune, test, publish."""

import gc
import hashlib
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from dragoman.corpus.faults import masked
from dragoman.corpus.prepare import SET_ASIDE, Limits, PreparedData, prepare
from dragoman.engines.job import TrainingJob
from dragoman.errors import DragomanError
from dragoman.kernels import clock
from dragoman.models.folder import COMBINED, DataSummary, ModelInfo, Teaching, check_destination, publish
from dragoman.text.languages import parse_language
from dragoman.training.advice import failure
from dragoman.training.candidate import Candidate, train_candidate
from dragoman.training.choosing import choose
from dragoman.training.engines import TRAINERS, engines_to_train, read_base, trainer_module
from dragoman.training.evaluation import held_out_sets
from dragoman.training.reporting import training_report
from dragoman.training.settings import parse_settings
from dragoman.training.synthesis import distilled
from dragoman.training.workshop import workshop
from dragoman.translate.translator import load
from dragoman.util.launch import place
from dragoman.util.paths import Name, several
from dragoman.util.progress import stage
from dragoman.util.threads import thread_count

log = logging.getLogger("dragoman")

_USUAL_MINUTES, _MOST_MINUTES = 10.0, 100_000


def train(
    corpus: Name | Sequence[Name],
    *,
    source: str,
    target: str,
    out: Name,
    engine: str = "auto",
    dev: Name | None = None,
    test: Name | Sequence[Name] = (),
    mono: Name | Sequence[Name] = (),
    settings: Mapping[str, object] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    base: Name | None = None,
    simultaneous: bool = False,
    wait: int | None = None,
    teacher: Name | None = None,
    originals: bool = True,
    seed: int = 1,
    threads: int | None = None,
    encoding: str | None = None,
    force: bool = False,
) -> ModelInfo:
    """Train a model into the folder `out`, and return what its `model.json` says.

    Under `torchrun` only the first process writes it. The others help, and then exit.
    """
    started = clock.now()
    source, target = parse_language(source), parse_language(target)
    if source == target:
        raise DragomanError(f"--from and --to are both {source}; give two different languages")
    base_model = None if base is None else read_base(os.fspath(base), source, target)
    streaming = (
        {"simultaneous": True, **({} if wait is None else {"wait": wait})}
        if simultaneous or wait is not None
        else {}
    )
    engines = engines_to_train(engine, base_model, bool(streaming))
    inherited = {"lowercase": base_model.lowercase} if base_model else {}
    parsed = parse_settings(
        [TRAINERS[name].settings for name in engines], {**inherited, **(settings or {}), **streaming}
    )
    minutes = _checked_minutes(minutes, steps, engines, by_epochs=bool(getattr(parsed[-1], "epochs", None)))
    threads = thread_count(thread_count(None) // place().processes_here if threads is None else threads)
    if place().rank:
        trainer_module(engines[0]).assist(parsed[0])
        raise SystemExit(0)
    check_destination(Path(out), force)
    if teacher is None and not originals:
        raise DragomanError("--no-originals leaves nothing to learn from; add --teacher MODEL")
    tutor = None if teacher is None else load(teacher, threads=threads, source=source, target=target)
    with stage("Reading"):
        data = prepare(
            several(corpus),
            source,
            target,
            dev=dev,
            tests=several(test),
            mono=[Path(path) for path in several(mono)],
            limits=Limits(parsed[0].min_words, parsed[0].max_words, parsed[0].max_ratio),
            seed=seed,
            encoding=encoding,
        )
    log.info(f"Training on {len(data.train):,} of the {data.read:,} pairs read.")
    info = ModelInfo(
        source=source,
        target=target,
        engine=engines[0],
        seed=seed,
        minutes=minutes,
        steps=steps,
        base=base_model.fingerprint if base_model else None,
        teacher=Teaching(tutor.fingerprint, originals) if tutor else None,
        data=_summarise(data),
    )
    identity = _fingerprint([version("dragoman"), repr(info), repr(parsed), str(data.off_topic)])
    with workshop(Path(out), identity[:16]) as scratch:
        tuning = [pair for pair in masked(data.dev) if all(pair)]
        job = TrainingJob(engines[0], source, target, data.train, tuning, data.mono, seed, threads, scratch)
        job = replace(
            job,
            deadline=minutes and started + 60 * minutes,
            steps=steps,
            base=base_model.files if base_model else None,
            off_topic=data.off_topic,
        )
        if tutor:
            job = distilled(job, tutor, originals)
        sets = held_out_sets(data, SET_ASIDE if dev is None else os.fspath(dev))

        def train_engine(own: TrainingJob) -> Candidate:
            return train_candidate(own, parsed[engines.index(own.engine)], data, info, sets)

        must_combine = engine.lower() == COMBINED
        kept = choose(job, train_engine, sets, must_combine) if len(engines) > 1 else train_engine(job)
        report = training_report(kept, data.train)
        if os.name == "nt":
            gc.collect()  # Windows cannot move files that are still mapped.
        check_destination(Path(out), force)
        published = publish(kept.files, kept.info, Path(out), report)
    if problem := failure(published):
        log.warning(problem)
    return published


def _checked_minutes(
    minutes: float | None, steps: int | None, engines: list[str], by_epochs: bool
) -> float | None:
    if minutes is not None and not 0 < minutes <= _MOST_MINUTES:
        raise DragomanError(f"--minutes must be above 0, and at most {_MOST_MINUTES:,}")
    if steps is not None and steps < 1:
        raise DragomanError("--steps must be at least 1")
    if steps and engines == ["phrase"]:
        raise DragomanError("the phrase engine does not train in steps; leave out --steps")
    return minutes or (None if steps or by_epochs or engines == ["phrase"] else _USUAL_MINUTES)


def _summarise(data: PreparedData) -> DataSummary:
    sets = {"train": data.train, "dev": data.dev, "test": chain.from_iterable(data.tests.values())}
    fingerprints = {name: _fingerprint(chain.from_iterable(pairs)) for name, pairs in sets.items()}
    set_aside = data.read - len(data.train) - sum(data.dropped.values())
    fingerprints["mono"] = _fingerprint(data.mono)
    return DataSummary(data.read, data.dropped, set_aside, len(data.train), len(data.mono), fingerprints)


def _fingerprint(texts: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for text in texts:
        digest.update(f"{text}\n".encode())
    return digest.hexdigest()
