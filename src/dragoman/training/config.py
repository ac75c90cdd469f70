"""What a training run is asked to do. Its arguments are checked here, and nowhere else."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dragoman.engines.job import EngineSettings
from dragoman.engines.registry import ENGINES, EngineSpec
from dragoman.errors import DragomanError
from dragoman.models.auto import catalogue_engine, fetch_best_model, model_name
from dragoman.text.languages import parse_language
from dragoman.training.auto import AUTO, engines_to_train, narrow_auto
from dragoman.training.base_model import NO_BASE, BaseModel, language_options, read_base
from dragoman.training.settings import parse_settings, setting_name, setting_names
from dragoman.util.environment import require_extra, torchrun_ranks
from dragoman.util.options import option
from dragoman.util.paths import StrPath
from dragoman.util.threads import thread_count

log = logging.getLogger("dragoman")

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
    # A study sets this, so that a system with a base is that base fine-tuned, whatever else might score more.
    fine_tunes_only: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", parse_language(self.source))
        object.__setattr__(self, "target", parse_language(self.target))
        if self.source == self.target:
            raise DragomanError(f"{language_options()} are both {self.source}; give two different languages")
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
    """Read the base model, settle the engine and its settings, and refuse what they cannot do.

    A base that the catalogue is to choose counts as none here. See `with_catalogue_base`.
    """
    base = None
    if config.base is not None and _base_keyword(config) is None:
        base = read_base(os.fspath(config.base), config.source, config.target)
    simultaneous = config.simultaneous or config.wait is not None
    engine = _select_engine(config, base, simultaneous)
    specs = engines_to_train(engine, base.engine if base else None)
    if asks_for_catalogue(config):
        specs = [*specs, catalogue_engine()]

    values: dict[str, object] = {"lowercase": base.lowercase} if base else {}
    values.update(config.settings)
    if simultaneous:
        values["simultaneous"] = True
    if config.wait is not None:
        values["wait"] = config.wait
    settings = parse_settings(specs, values)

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


def with_catalogue_base(config: TrainConfig) -> TrainConfig:
    """Fetch the catalogue's best model, and return a config that names it as the base.

    If there is none to be had, say why, and return a config without a base.
    """
    try:
        _check_that_base_suits(config)
        entry = fetch_best_model(config.source, config.target)
    except DragomanError as error:
        if config.engine.lower() == catalogue_engine().name:
            raise
        log.warning(f"Training from scratch, as {error}.")
        own_keys = setting_names(engines_to_train(config.engine.lower()))
        settings = {key: value for key, value in config.settings.items() if setting_name(key) in own_keys}
        return replace(config, base=NO_BASE, settings=settings)
    return replace(config, base=model_name(entry))


def _base_keyword(config: TrainConfig) -> str | None:
    """Return `auto` or `none` if that is the base. A `Path` is always a folder."""
    word = config.base.lower() if isinstance(config.base, str) else None
    return word if word in (AUTO, NO_BASE) else None


def asks_for_catalogue(config: TrainConfig) -> bool:
    """Tell whether the base is `auto`, which it is by default when the engine is."""
    if config.base is None:
        return narrow_auto(config.engine.lower(), config.simultaneous or config.wait is not None) == AUTO
    return _base_keyword(config) == AUTO


def _check_that_base_suits(config: TrainConfig) -> None:
    """Refuse to choose a base for a run whose other options are about a model from scratch."""
    if config.base is None and config.teacher is not None:
        raise DragomanError(f"{option('--teacher')} is for making a small model")
    specs = engines_to_train(config.engine.lower(), catalogue_engine().name)
    for key in config.settings:
        if setting_name(key) not in setting_names(specs):
            raise DragomanError(f"a pretrained model has no setting {key}")
    if any(settings.lowercase for settings in parse_settings(specs, config.settings).values()):
        raise DragomanError("a pretrained model keeps its letter case")


def _select_engine(config: TrainConfig, base: BaseModel | None, simultaneous: bool) -> str:
    engine = config.engine.lower()
    is_base_auto = _base_keyword(config) == AUTO
    if base or is_base_auto:
        base_spec = ENGINES[base.engine] if base else catalogue_engine()
        engine = _engine_for_base(engine, base_spec, config.fine_tunes_only or simultaneous)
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
    if spec.needs_base and not base and not is_base_auto:
        raise DragomanError(f"say which {engine} model to fine-tune, with {option('--base', 'hub:NAME')}")
    _check_processes(spec.can_train_distributed)
    if spec.training_extra:
        require_extra(spec.training_extra, f"training the {engine} engine")
    return engine


def _engine_for_base(engine: str, base_spec: EngineSpec, fine_tunes_only: bool) -> str:
    if engine == AUTO:
        # A model of Dragoman's own has had its parts chosen already, and so is only trained further.
        return base_spec.name if fine_tunes_only or not base_spec.needs_base else AUTO
    is_combination = bool(ENGINES[engine].parts) and base_spec.can_rescore
    if engine != base_spec.name and not is_combination:
        raise DragomanError(
            f"the {option('--base')} model's engine is {base_spec.name}; leave out {option('--engine')}"
        )
    return engine


def _check_processes(can_train_distributed: bool) -> None:
    if torchrun_ranks().world_size > 1 and not can_train_distributed:
        capable = [name for name, spec in ENGINES.items() if spec.can_train_distributed]
        raise DragomanError(
            "only a network trains in several processes; "
            f"add {option('--engine')} {_join_alternatives(capable)}"
        )


def _join_alternatives(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last
