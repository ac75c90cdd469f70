"""What a training run is asked to do. Its arguments are checked here, and nowhere else."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dragoman.engines.job import EngineSettings
from dragoman.engines.registry import ENGINES
from dragoman.errors import DragomanError, FileError
from dragoman.models.folder import engine_files, part_files, read_model_info
from dragoman.models.ref import ModelRef
from dragoman.text.languages import base_language, match_language, parse_language
from dragoman.training.auto import AUTO, engines_to_train, narrow_auto
from dragoman.training.settings import parse_settings
from dragoman.util.environment import require_extra, torchrun_ranks
from dragoman.util.options import option
from dragoman.util.paths import StrPath
from dragoman.util.threads import thread_count

_DEFAULT_MINUTES = 10.0
_MAX_MINUTES = 100_000


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The arguments of a training run, under the names that `dragoman.train` gives them.

    Making one checks all that can be checked without reading a file, and normalises the language tags.
    `resolve_config` checks the rest.
    """

    corpus: StrPath | Sequence[StrPath]
    source: str
    target: str
    out: StrPath
    engine: str = AUTO
    dev: StrPath | None = None
    test: StrPath | Sequence[StrPath] = ()
    mono: StrPath | Sequence[StrPath] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    minutes: float | None = None
    steps: int | None = None
    base: StrPath | None = None
    simultaneous: bool = False
    wait: int | None = None
    teacher: StrPath | None = None
    originals: bool = True
    seed: int = 1
    threads: int | None = None
    encoding: str | None = None
    force: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", parse_language(self.source))
        object.__setattr__(self, "target", parse_language(self.target))
        if self.source == self.target:
            raise DragomanError(f"{_language_options()} are both {self.source}; give two different languages")
        if self.engine.lower() not in engine_choices():
            raise DragomanError(
                f"unknown engine '{self.engine}'; {option('--engine')} takes {', '.join(engine_choices())}"
            )
        if self.minutes is not None and not 0 < self.minutes <= _MAX_MINUTES:
            raise DragomanError(f"{option('--minutes')} must be above 0, and at most {_MAX_MINUTES:,}")
        if self.steps is not None and self.steps < 1:
            raise DragomanError(f"{option('--steps')} must be at least 1")
        if self.teacher is None and not self.originals:
            raise DragomanError(
                f"{option('--no-originals', True)} leaves nothing to learn from; "
                f"add {option('--teacher', 'MODEL')}"
            )


class BaseModel(NamedTuple):
    """The model that a run fine-tunes."""

    engine: str
    lowercase: bool
    files: Path
    fingerprint: str


class ResolvedConfig(NamedTuple):
    """What follows from a `TrainConfig`, once its defaults are filled in and its base model is read."""

    engine: str  # It is still `auto` where the dev scores will decide.
    settings: dict[str, EngineSettings]  # of each engine that may be trained, in the order of training
    base: BaseModel | None
    minutes: float | None
    threads: int


def engine_choices() -> list[str]:
    """Return the values that `engine` may have."""
    return [AUTO, *ENGINES]


def trains_in_steps(engine: str) -> bool:
    """Return whether one of the `engine_choices` trains on until a limit of time or steps stops it."""
    return any(spec.trains_in_steps for spec in engines_to_train(engine))


def resolve_config(config: TrainConfig) -> ResolvedConfig:
    """Read the base model, settle the engine and its settings, and refuse what they cannot do."""
    base = None if config.base is None else _read_base(os.fspath(config.base), config.source, config.target)
    simultaneous = config.simultaneous or config.wait is not None
    engine = _select_engine(config.engine.lower(), base, simultaneous)

    values: dict[str, object] = {"lowercase": base.lowercase} if base else {}
    values.update(config.settings)
    if simultaneous:
        values["simultaneous"] = True
    if config.wait is not None:
        values["wait"] = config.wait
    settings = parse_settings(engines_to_train(engine), values)

    if config.steps and not trains_in_steps(engine):
        raise DragomanError(f"the {engine} engine does not train in steps; leave out {option('--steps')}")
    has_epochs = any(getattr(engine_settings, "epochs", None) for engine_settings in settings.values())
    minutes = config.minutes
    if minutes is None and trains_in_steps(engine) and not config.steps and not has_epochs:
        minutes = _DEFAULT_MINUTES

    threads = config.threads
    if threads is None:
        threads = thread_count(None) // torchrun_ranks().local_world_size
    return ResolvedConfig(engine, settings, base, minutes, thread_count(threads))


def _select_engine(engine: str, base: BaseModel | None, simultaneous: bool) -> str:
    if base:
        if engine not in (AUTO, base.engine):
            raise DragomanError(
                f"the {option('--base')} model's engine is {base.engine}; leave out {option('--engine')}"
            )
        engine = base.engine
    engine = narrow_auto(engine, simultaneous)
    if engine == AUTO:
        _check_processes(can_train_distributed=False)
        return engine

    spec = ENGINES[engine]
    if simultaneous and not spec.can_train_simultaneous:
        capable = [name.title() for name, other in ENGINES.items() if other.can_train_simultaneous]
        raise DragomanError(
            f"only a {_join_alternatives(capable)} trains to wait; "
            f"a {engine} model streams without {option('--simultaneous')}"
        )
    if spec.needs_base and not base:
        raise DragomanError(f"say which {engine} model to fine-tune, with {option('--base', 'hub:NAME')}")
    _check_processes(spec.can_train_distributed)
    if spec.training_extra:
        require_extra(spec.training_extra, f"training the {engine} engine")
    return engine


def _check_processes(can_train_distributed: bool) -> None:
    if torchrun_ranks().world_size > 1 and not can_train_distributed:
        capable = [name for name, spec in ENGINES.items() if spec.can_train_distributed]
        raise DragomanError(
            "only a network trains in several processes; "
            f"add {option('--engine')} {_join_alternatives(capable)}"
        )


def _read_base(name: str, source: str, target: str) -> BaseModel:
    if ModelRef.single(name).is_downloaded:
        return _read_hub_base(name, source, target)
    return _read_folder_base(Path(name), source, target)


def _read_hub_base(name: str, source: str, target: str) -> BaseModel:
    ref = ModelRef.single(name).resolve(source, target)
    assert ref.spec is not None
    model_source, model_target = ref.own_languages()
    for language, requested in ((model_source, source), (model_target, target)):
        if language and match_language(language, requested) is None:
            raise DragomanError(
                f"{name} translates {model_source} to {model_target}; give the same {_language_options()}"
            )
    files = ref.download()
    return BaseModel(ref.spec.name, lowercase=False, files=files, fingerprint=files.name)


def _read_folder_base(folder: Path, source: str, target: str) -> BaseModel:
    info = read_model_info(folder)
    if info.engine not in ENGINES:
        raise FileError(folder, f"has the engine '{info.engine}', which this release lacks; upgrade Dragoman")
    # Of a model with several parts, the one that can be fine-tuned is taken.
    engine = next((spec.name for spec in ENGINES[info.engine].components() if spec.can_fine_tune), None)
    if engine is None:
        raise FileError(
            folder,
            f"is a {info.engine} model, which {option('--base')} cannot fine-tune; "
            "train on both corpora at once",
        )
    for language, requested in ((info.source, source), (info.target, target)):
        if base_language(language or "und") != base_language(requested):
            raise FileError(
                folder, f"translates {info.source} to {info.target}; give the same {_language_options()}"
            )
    files = engine_files(folder, info)
    digest = hashlib.sha256()
    for name in sorted(info.files):
        digest.update((files / name).read_bytes())
    part = part_files(folder, info, engine)
    assert part is not None
    return BaseModel(engine, info.settings["lowercase"], part, digest.hexdigest())


def _language_options() -> str:
    return f"{option('--from')} and {option('--to')}"


def _join_alternatives(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last
