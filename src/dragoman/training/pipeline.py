"""The main job: read, train, tune, test, publish."""

import gc
import hashlib
import importlib
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from dragoman.engine import EngineSettings, TrainingJob
from dragoman.errors import DragomanError
from dragoman.kernels.threads import thread_count
from dragoman.preparation.prepare import SET_ASIDE, Corpus, Limits, PreparedData, prepare
from dragoman.progress import stage
from dragoman.text.languages import parse_language
from dragoman.training.evaluation import HeldOut, evaluate
from dragoman.training.settings import parse_settings
from dragoman.training.workshop import workshop
from dragoman.translation.folder import DataSummary, ModelInfo, check_destination, publish

log = logging.getLogger("dragoman")

# Each module has `Settings`, `train(job, settings) -> folder` and `retrain(job, settings, tuned) -> folder`.
_TRAINER_MODULES = {"phrase": "dragoman.phrase.training"}
_AUTOMATIC_ENGINE = "phrase"
# A smaller share of the data is not worth a second training.
_REJOIN_SHARE = 0.02


def train(
    corpus: Corpus | Sequence[Corpus],
    *,
    source: str,
    target: str,
    out: str | os.PathLike[str],
    engine: str = "auto",
    dev: Corpus | None = None,
    test: Corpus | Sequence[Corpus] = (),
    mono: Corpus | Sequence[Corpus] = (),
    settings: Mapping[str, object] | None = None,
    seed: int = 1,
    threads: int | None = None,
    encoding: str | None = None,
    force: bool = False,
) -> ModelInfo:
    """Train a model into the folder `out`, and return what its `model.json` says."""
    source, target, engine = parse_language(source), parse_language(target), _engine_name(engine)
    if source == target:
        raise DragomanError(f"--from and --to are both {source}; give two different languages")
    check_destination(Path(out), force)
    trainer = importlib.import_module(_TRAINER_MODULES[engine])
    chosen: EngineSettings = parse_settings(trainer.Settings, settings or {})
    with stage("Reading"):
        data = prepare(
            _several(corpus),
            source,
            target,
            dev=dev,
            tests=_several(test),
            mono=[Path(path) for path in _several(mono)],
            limits=Limits(chosen.min_words, chosen.max_words, chosen.max_ratio),
            seed=seed,
            encoding=encoding,
        )
    log.info(f"Training on {len(data.train):,} of the {data.read:,} pairs read.")
    info = ModelInfo(
        source=source,
        target=target,
        engine=engine,
        settings=msgspec.to_builtins(chosen),
        seed=seed,
        data=_summarise(data),
    )
    with workshop(Path(out), _fingerprint([version("dragoman"), repr(info)])[:16]) as scratch:
        job = TrainingJob(
            source, target, data.train, data.dev, data.mono, seed, thread_count(threads), scratch
        )
        files, info = _train_and_judge(
            trainer, job, chosen, data, info, SET_ASIDE if dev is None else os.fspath(dev)
        )
        if os.name == "nt":
            gc.collect()  # Windows cannot move files that are still mapped.
        check_destination(Path(out), force)
        return publish(files, info, Path(out))


def _train_and_judge(
    trainer: Any,
    job: TrainingJob,
    settings: EngineSettings,
    data: PreparedData,
    info: ModelInfo,
    dev_name: str,
) -> tuple[Path, ModelInfo]:
    files = trainer.train(job, settings)
    dev = [HeldOut(dev_name, "dev", data.dev)] if data.dev else []
    tests = [HeldOut(name, "test", pairs) for name, pairs in data.tests.items()]
    if _dev_rejoins(data):
        evaluations = evaluate(info, files, dev, job.threads)
        log.info(f"Tuning is over, so the {len(data.dev):,} dev pairs rejoin the training data.")
        whole = replace(job, pairs=[*data.train, *data.dev], dev=[], scratch=job.scratch / "with-dev")
        files = trainer.retrain(whole, settings, files)
        evaluations += evaluate(info, files, tests, job.threads)
    else:
        evaluations = evaluate(info, files, dev + tests, job.threads)
    return files, msgspec.structs.replace(info, evaluations=evaluations)


def _dev_rejoins(data: PreparedData) -> bool:
    """Only pairs that were given for training do. A user's own dev set stays fit for measuring."""
    return data.dev_set_aside and len(data.dev) > _REJOIN_SHARE * len(data.train)


def _engine_name(asked: str) -> str:
    name = _AUTOMATIC_ENGINE if asked.lower() == "auto" else asked.lower()
    if name not in _TRAINER_MODULES:
        raise DragomanError(f"unknown engine '{asked}'; --engine takes auto or {', '.join(_TRAINER_MODULES)}")
    return name


def _several(given: Corpus | Sequence[Corpus]) -> list[Corpus]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _summarise(data: PreparedData) -> DataSummary:
    trained_on = len(data.train) + len(data.dev) * _dev_rejoins(data)
    sets = {"train": data.train, "dev": data.dev, "test": chain.from_iterable(data.tests.values())}
    fingerprints = {name: _fingerprint(chain.from_iterable(pairs)) for name, pairs in sets.items()}
    set_aside = data.read - trained_on - sum(data.dropped.values())
    fingerprints["mono"] = _fingerprint(data.mono)
    return DataSummary(data.read, data.dropped, set_aside, trained_on, len(data.mono), fingerprints)


def _fingerprint(texts: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for text in texts:
        digest.update(f"{text}\n".encode())
    return digest.hexdigest()
