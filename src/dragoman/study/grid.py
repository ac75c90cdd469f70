"""From a study's file to its steps: each list of values makes a grid."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from dragoman.errors import DragomanError
from dragoman.metrics.scores import metric_names
from dragoman.metrics.texts import Options
from dragoman.study.design import Study, System, listed, unknown
from dragoman.study.steps import Part, Step
from dragoman.text.languages import parse_language
from dragoman.training.engines import AUTOMATIC, TRAINERS
from dragoman.training.settings import parse_settings
from dragoman.translation.models import HUB, short_name
from dragoman.translation.streaming.stream import parse_wait, wait_name

MOST_RUNS = 500
_PAIRS, _MODEL, _OUTPUT = "pairs.", "model/", "output"
_FOR_TRAINING = "dev", "engine", "settings", "minutes", "steps", "seeds", "base", "teacher", "simultaneous"


class Data(NamedTuple):
    """One size of a corpus."""

    label: str
    train: list[Part]
    dev: Part | None
    test: Part | None


class Model(NamedTuple):
    choices: dict[str, Any]  # of the grid
    label: list[str]
    seed: int | None
    trained: Part | None
    given: str = ""


class Run(Struct, frozen=True):
    """One system on one test set."""

    system: str
    model: str
    variant: str  # the model's name, and how it translates
    seed: int | None
    wait: str | None
    test: str
    trained: Part | None
    output: Part


class Grid:
    def __init__(self, study: Study) -> None:
        self.study, self.steps = study, dict[str, Step]()
        self.languages = {"source": parse_language(study.source), "target": parse_language(study.target)}
        study.metrics = metric_names(study.metrics)
        Options(self.languages["target"], study.tokenise, study.lowercase, study.char_order)
        self._data: dict[str, list[Data]] = {}
        self._models: dict[str, list[Model]] = {}
        self._open: list[str] = []
        self.tests = {name: self._held_out(name, "test") for name in study.tests}
        self.runs = [run for name in study.systems for run in self._runs(name)]
        if not 0 < len(self.runs) <= MOST_RUNS * len(self.tests):
            raise DragomanError(f"a study takes from 1 to {MOST_RUNS} systems and seeds; change its lists")
        self._keep_needed()

    def _add(self, part: str, title: str, kind: str, settings: Mapping[str, Any], **more: Any) -> Part:
        step = Step(title, kind, {**self.languages, **settings}, **more)
        self.steps.setdefault(step.name, step)
        return Part(step.name, part)

    def _keep_needed(self) -> None:
        needed = {part.step for part in (*self.tests.values(), *(run.output for run in self.runs))}
        for name, step in reversed(self.steps.items()):
            needed.update(part.step for part in step.inputs.values() if name in needed)
        self.steps = {name: step for name, step in self.steps.items() if name in needed}

    def _entering(self, what: str, name: str, known: Mapping[str, object]) -> None:
        if name not in known:
            raise DragomanError(unknown(what, name, known))
        if f"{what} {name}" in self._open:
            raise DragomanError(f"the {what} '{name}' depends on itself; break the circle")
        self._open.append(f"{what} {name}")

    def _corpus(self, name: str) -> list[Data]:
        if name not in self._data:
            self._entering("corpus", name, self.study.corpora)
            self._data[name] = list(self._sizes(name))
            self._open.pop()
        return self._data[name]

    def _read(self, title: str, place: str) -> Part:
        return self._add(_PAIRS, f"Read {title}", "read", {}, places={"corpus": place})

    def _sizes(self, name: str) -> Iterator[Data]:
        corpus = self.study.corpora[name]
        held = {"dev": corpus.dev, "test": corpus.test}
        counts = {part: count for part, count in held.items() if isinstance(count, int)}
        if (corpus.mix and (corpus.read or counts)) or not (
            corpus.mix or corpus.read or isinstance(corpus.test, str)
        ):
            raise DragomanError(
                f"the corpus '{name}' needs either read or mix, and only one that is read can be split"
            )
        parts = {
            part: self._read(f"{name}'s {part} set", place)
            for part, place in held.items()
            if isinstance(place, str)
        }
        whole = [self._read(name, corpus.read)] if corpus.read else []
        if counts and whole:
            step = self._add("", f"Split {name}", "split", counts, inputs={"pairs": whole[0]}).step
            whole, parts = [Part(step, "train.")], parts | {part: Part(step, f"{part}.") for part in counts}
        for members in product(*map(self._corpus, corpus.mix)):
            train = whole + [part for member in members for part in member.train]
            varying = [one.label for one, own in zip(members, corpus.mix, strict=True) if one.label != own]
            dev, test = (
                parts.get(part) or next(filter(None, (getattr(one, part) for one in members)), None)
                for part in held
            )
            for size in listed(corpus.size or 0):
                label = ", ".join([f"{name} {size:,}" if isinstance(corpus.size, list) else name, *varying])
                inputs = {f"pairs {at:03}": part for at, part in enumerate(train)}
                drawn = (
                    [
                        self._add(
                            _PAIRS, f"Draw {size:,} pairs of {name}", "sample", {"size": size}, inputs=inputs
                        )
                    ]
                    if size
                    else train
                )
                yield Data(label, drawn, dev, test)

    def _held_out(self, name: str, role: str) -> Part:
        """A corpus without that part serves whole."""
        first, *others = self._corpus(name)
        if own := first.dev if role == "dev" else first.test:
            return own
        if others or len(first.train) != 1:
            raise DragomanError(
                f"the corpus '{name}' has no {role} set; give it {role} = a number or a corpus"
            )
        return first.train[0]

    def _models_of(self, name: str) -> list[Model]:
        if name not in self._models:
            self._entering("system", name, self.study.systems)
            system = self.study.systems[name]
            if sum(map(bool, (system.train, system.model, system.outputs))) != 1:
                raise DragomanError(f"the system '{name}' needs exactly one of train, model and outputs")
            if not system.train and (
                stray := [key for key in _FOR_TRAINING if getattr(system, key) != getattr(System(), key)]
            ):
                raise DragomanError(f"the system '{name}' is not trained, so it takes no {stray[0]}")
            given = [
                Model({}, [short_name(one)] * isinstance(system.model, list), None, None, one)
                for one in listed(system.model or "")
            ]
            self._models[name] = list(self._trained(name, system)) if system.train else given
            self._open.pop()
        return self._models[name]

    def _trained(self, name: str, system: System) -> Iterator[Model]:
        axes: dict[str, list[Any]] = {
            "train": [data for corpus in listed(system.train or "") for data in self._corpus(corpus)],
            **{
                key: listed(getattr(system, key))
                for key in ("engine", "minutes", "steps", "base", "teacher", "originals")
            },
            **{f"settings.{key}": listed(value) for key, value in system.settings.items()},
            "seed": listed(self.study.seeds if system.seeds is None else system.seeds),
        }
        if not 0 < math.prod(map(len, axes.values())) <= MOST_RUNS:
            raise DragomanError(f"the system '{name}' must make from 1 to {MOST_RUNS} runs; change its lists")
        has_seeds = len(axes["seed"]) > 1
        for values in product(*axes.values()):
            chosen = dict(zip(axes, values, strict=True))
            if not chosen["teacher"] and chosen["originals"] != axes["originals"][0]:
                continue
            shown = chosen | {"train": chosen["train"].label}
            label = [
                _said(key, value)
                for key, value in shown.items()
                if len(axes[key]) > 1 and key != "seed" and (key != "originals" or chosen["teacher"])
            ]
            seed = chosen["seed"]
            title = f"Train {_named(name, [*label, *[f'seed {seed}'] * has_seeds])}"
            yield Model(shown, label, chosen["seed"], self._training(title, system, chosen, shown))

    def _training(self, title: str, system: System, chosen: dict[str, Any], shown: dict[str, Any]) -> Part:
        data, engine = chosen["train"], chosen["engine"].lower()
        settings = {
            key.removeprefix("settings."): value
            for key, value in chosen.items()
            if key.startswith("settings.")
        }
        is_streaming = system.simultaneous or "wait" in settings
        engine = "transformer" if engine == "auto" and is_streaming else engine
        if engine not in ("auto", *TRAINERS):
            raise DragomanError(unknown("engine", engine, ["auto", *TRAINERS]))
        kinds = [engine] if engine != "auto" else TRAINERS if chosen["base"] else AUTOMATIC
        parse_settings([TRAINERS[kind].settings for kind in kinds], settings)
        dev = self._held_out(system.dev, "dev") if system.dev else data.dev
        if not data.train or set(data.train) & {*self.tests.values(), dev}:
            raise DragomanError(
                f"'{data.label}' has no pairs to train on apart from its test set; add test = N"
            )
        inputs = {f"pairs {at:03}": part for at, part in enumerate(data.train)} | {
            f"test {name}": part for name, part in self.tests.items()
        }
        inputs = {
            "train": self._add(_PAIRS, f"Keep the test sets out of {data.label}", "gather", {}, inputs=inputs)
        } | ({"dev": dev} if dev else {})
        places: dict[str, str] = {}
        for role in filter(chosen.get, ("base", "teacher")):
            is_ours = (
                chosen[role] in self.study.systems
                or (role == "teacher")
                or not (chosen[role].startswith(HUB) or Path(chosen[role]).is_absolute())
            )
            other = self._partner(chosen[role], shown) if is_ours else Model({}, [], None, None, chosen[role])
            inputs |= {role: other.trained} if other.trained else {}
            places |= {} if other.trained else {role: other.given}
        options = {
            "engine": engine,
            "settings": settings,
            "minutes": chosen["minutes"]
            or (None if engine == "phrase" or chosen["steps"] else self.study.minutes),
            "steps": chosen["steps"],
            "seed": chosen["seed"],
            "simultaneous": system.simultaneous,
            "originals": chosen["originals"] or not chosen["teacher"],
            "threads": self.study.threads,
        }
        return self._add(_MODEL, title, "train", options, inputs=inputs, places=places)

    def _partner(self, name: str, ours: Mapping[str, Any]) -> Model:
        """Of a teacher's or a base's grid, the one on the same corpus and with the same seed."""
        models = self._models_of(name)
        for key in ("train", "seed"):
            models = [one for one in models if one.choices.get(key) == ours[key]] or models
        models = [one for one in models if one.seed == models[0].seed]
        if len(models) > 1 or not (models[0].trained or models[0].given):
            raise DragomanError(
                f"'{name}' is not one model, as a teacher or a base must be; give that its own system"
            )
        return models[0]

    def _runs(self, name: str) -> Iterator[Run]:
        system = self.study.systems[name]
        if strange := set(system.outputs) - set(self.tests):
            raise DragomanError(unknown("test set", min(strange), self.tests))
        if system.wait and (system.beam or system.outputs):
            raise DragomanError(f"the system '{name}' has a wait, which takes no beam and no outputs")
        axes: dict[str, list[Any]] = {
            key: listed(getattr(system, key)) for key in ("checkpoint", "beam", "wait")
        }
        for model, values, test in product(self._models_of(name), product(*axes.values()), self.tests):
            chosen = dict(zip(axes, values, strict=True))
            label = [
                *model.label,
                *(_said(key, value) for key, value in chosen.items() if len(axes[key]) > 1),
            ]
            wait = chosen["wait"] or model.choices.get("settings.wait")
            chosen["wait"] = wait and wait_name(parse_wait(wait))
            title, pairs = f"{test} with {_named(name, label)}", {"test": self.tests[test]}
            if not system.outputs:
                inputs, places = (
                    ({"model": model.trained}, {}) if model.trained else ({}, {"model": model.given})
                )
                output = self._add(
                    _OUTPUT,
                    f"Translate {title}",
                    "translate",
                    chosen | {"threads": self.study.threads},
                    inputs=pairs | inputs,
                    places=places,
                )
            elif test in system.outputs:
                output = self._add(
                    _OUTPUT, f"Take {title}", "take", {}, inputs=pairs, places={"file": system.outputs[test]}
                )
            else:
                continue
            yield Run(
                name,
                _named(name, model.label),
                _named(name, label),
                model.seed,
                chosen["wait"],
                test,
                model.trained,
                output,
            )


def _said(key: str, value: object) -> str:
    if key in ("train", "engine"):
        return str(value)
    key = key.removeprefix("settings.")
    return (
        f"no {key}"
        if value is False or value == ""
        else key
        if value is True
        else f"{key} {short_name(value) if key == 'base' and isinstance(value, str) else value}"
    )


def _named(name: str, label: list[str]) -> str:
    return f"{name} ({', '.join(label)})" if label else name
