"""The models of a study's systems, and the steps that train them."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.engines.registry import ENGINES
from dragoman.errors import DragomanError
from dragoman.experiment.corpora import CorpusPlanner, CorpusVariant, numbered
from dragoman.experiment.graph import MODEL, PAIRS, StepGraph
from dragoman.experiment.steps import Artifact
from dragoman.experiment.study_file import Study, SystemConfig, as_list, describe_unknown
from dragoman.models.ref import ModelRef
from dragoman.training.config import engine_choices, engines_to_train, narrow_auto, trains_in_steps
from dragoman.training.settings import parse_settings

MOST_RUNS = 500
_SETTING = "settings."
_FOR_TRAINING = "dev", "engine", "settings", "minutes", "steps", "seeds", "base", "teacher", "simultaneous"


class StudyModel(NamedTuple):
    """It is `trained` in the study, or `given`."""

    label: list[str]
    given: str = ""
    trained: Artifact | None = None
    corpus: str = ""
    seed: int | None = None
    wait: int | None = None

    def handed_over(self, role: str) -> tuple[dict[str, Artifact], dict[str, str]]:
        """As a step's inputs and places."""
        return ({role: self.trained}, {}) if self.trained else ({}, {role: self.given})


class SystemPlanner:
    def __init__(
        self, graph: StepGraph, study: Study, corpora: CorpusPlanner, tests: Mapping[str, Artifact]
    ) -> None:
        self._graph, self._study, self._corpora, self._tests = graph, study, corpora, tests
        self._made: dict[str, list[StudyModel]] = {}

    def models(self, name: str) -> list[StudyModel]:
        if name not in self._made:
            with self._graph.resolving("system", name, self._study.systems):
                self._made[name] = list(self._models(name, self._study.systems[name]))
        return self._made[name]

    def _models(self, name: str, system: SystemConfig) -> Iterator[StudyModel]:
        if sum(map(bool, (system.train, system.model, system.outputs))) != 1:
            raise DragomanError(f"the system '{name}' needs exactly one of train, model and outputs")
        if system.train:
            return self._trained(name, system)
        if stray := [key for key in _FOR_TRAINING if getattr(system, key) != getattr(SystemConfig(), key)]:
            raise DragomanError(f"the system '{name}' is not trained, so it takes no {stray[0]}")
        is_grid = isinstance(system.model, list)
        return (
            StudyModel([ModelRef.parse(one).short_name] * is_grid, one) for one in as_list(system.model or "")
        )

    def _trained(self, name: str, system: SystemConfig) -> Iterator[StudyModel]:
        plain = "engine", "minutes", "steps", "base", "teacher", "originals"
        axes: dict[str, list[Any]] = {
            "train": [data for corpus in as_list(system.train or "") for data in self._corpora.sizes(corpus)],
            **{key: as_list(getattr(system, key)) for key in plain},
            **{_SETTING + key: as_list(value) for key, value in system.settings.items()},
            "seed": as_list(self._study.seeds if system.seeds is None else system.seeds),
        }
        if not 0 < math.prod(map(len, axes.values())) <= MOST_RUNS:
            raise DragomanError(f"the system '{name}' must make from 1 to {MOST_RUNS} runs; change its lists")
        for values in product(*axes.values()):
            chosen = dict(zip(axes, values, strict=True))
            if not chosen["teacher"] and chosen.pop("originals") != axes["originals"][0]:
                continue
            varying = {key: label_choice(key, value) for key, value in chosen.items() if len(axes[key]) > 1}
            trained = self._training(f"Train {with_labels(name, list(varying.values()))}", system, chosen)
            varying.pop("seed", None)
            yield StudyModel(
                list(varying.values()),
                "",
                trained,
                chosen["train"].label,
                chosen["seed"],
                chosen.get(f"{_SETTING}wait"),
            )

    def _training(self, title: str, system: SystemConfig, chosen: Mapping[str, Any]) -> Artifact:
        inputs, places = self._data(system, chosen["train"]), dict[str, str]()
        for role in filter(chosen.get, ("base", "teacher")):
            parts, given = self._partner(role, chosen).handed_over(role)
            inputs, places = inputs | parts, places | given
        engine, settings = _engine(system, chosen)
        has_limit = not trains_in_steps(engine) or chosen["steps"]
        options = {
            "engine": engine,
            "settings": settings,
            "minutes": chosen["minutes"] or (None if has_limit else self._study.minutes),
            "steps": chosen["steps"],
            "seed": chosen["seed"],
            "simultaneous": system.simultaneous,
            "originals": chosen.get("originals", True),
            "threads": self._study.threads,
        }
        return self._graph.add(MODEL, title, "train", options, inputs=inputs, places=places)

    def _data(self, system: SystemConfig, data: CorpusVariant) -> dict[str, Artifact]:
        dev = self._corpora.held_out(system.dev, "dev") if system.dev else data.dev
        if not data.train or set(data.train) & {*self._tests.values(), dev}:
            raise DragomanError(
                f"'{data.label}' has no pairs to train on apart from its test set; add test = N"
            )
        tests = {f"test {name}": part for name, part in self._tests.items()}
        # The members of a mix stay apart, so that training can weigh them.
        inputs = {
            "train" + f" {at + 1}" * bool(at): self._graph.add(
                PAIRS,
                f"Keep the test sets out of {data.label}" + f", part {at + 1}" * (len(data.train) > 1),
                "gather",
                {},
                inputs=numbered([part]) | tests,
            )
            for at, part in enumerate(data.train)
        }
        return inputs | {"dev": dev} if dev else inputs

    def _partner(self, role: str, ours: Mapping[str, Any]) -> StudyModel:
        """Of a teacher's or a base's grid, the one on the same corpus and with the same seed."""
        name = ours[role]
        if name not in self._study.systems and (
            ModelRef.single(name).is_downloaded or Path(name).is_absolute()
        ):
            return StudyModel([], name)
        models = self.models(name)
        models = [one for one in models if one.corpus == ours["train"].label] or models
        models = [one for one in models if one.seed == ours["seed"]] or [
            one for one in models if one.seed == models[0].seed
        ]
        if len(models) > 1 or not (models[0].trained or models[0].given):
            raise DragomanError(f"'{name}' is not one model, as a {role} must be; give that its own system")
        return models[0]


def _engine(system: SystemConfig, chosen: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """With its settings, which are checked before any work."""
    engine = chosen["engine"].lower()
    settings = {
        key.removeprefix(_SETTING): value for key, value in chosen.items() if key.startswith(_SETTING)
    }
    engine = narrow_auto(engine, simultaneous=system.simultaneous or "wait" in settings)
    if engine not in engine_choices():
        raise DragomanError(describe_unknown("engine", engine, engine_choices()))
    specs = engines_to_train(engine)
    if chosen["base"] and len(specs) > 1:  # The base, which may not exist yet, decides the engine.
        specs = list(ENGINES.values())
    parse_settings(specs, settings)
    return engine, settings


def label_choice(key: str, value: Any) -> str:
    """One choice of a grid, for a name."""
    if key in ("train", "engine"):
        return str(value.label if key == "train" else value)
    key = key.removeprefix(_SETTING)
    if isinstance(value, bool) or value == "":
        return key if value else f"no {key}"
    return f"{key} {ModelRef.parse(value).short_name if key == 'base' else value}"


def with_labels(name: str, label: list[str]) -> str:
    return f"{name} ({', '.join(label)})" if label else name
