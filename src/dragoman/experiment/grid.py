"""From a study's file to its steps: each list of values makes a grid."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from msgspec import Struct

from dragoman.errors import DragomanError
from dragoman.experiment.corpora import Corpora
from dragoman.experiment.design import Study, System, listed, unknown
from dragoman.experiment.graph import OUTPUT, Graph
from dragoman.experiment.steps import Part
from dragoman.experiment.systems import MOST_RUNS, Model, Systems, named, said
from dragoman.metrics.scores import metric_names
from dragoman.metrics.texts import Options
from dragoman.text.languages import parse_language
from dragoman.translate.streaming.stream import parse_wait, wait_name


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
        self.study = study
        self.languages = {"source": parse_language(study.source), "target": parse_language(study.target)}
        study.metrics = metric_names(study.metrics)
        Options(self.languages["target"], study.tokenise, study.lowercase, study.char_order)  # checks them
        self._graph = Graph(self.languages)
        corpora = Corpora(self._graph, study.corpora)
        self.tests = {name: corpora.held_out(name, "test") for name in study.tests}
        systems = Systems(self._graph, study, corpora, self.tests)
        self.runs = [
            run
            for name, system in study.systems.items()
            for run in self._runs(name, system, systems.models(name))
        ]
        if not 0 < len(self.runs) <= MOST_RUNS * len(self.tests):
            raise DragomanError(f"a study takes from 1 to {MOST_RUNS} systems and seeds; change its lists")
        self.steps = self._graph.leading_to([*self.tests.values(), *(run.output for run in self.runs)])

    def _runs(self, name: str, system: System, models: list[Model]) -> Iterator[Run]:
        if strange := set(system.outputs) - set(self.tests):
            raise DragomanError(unknown("test set", min(strange), self.tests))
        if system.wait and (system.beam or system.outputs):
            raise DragomanError(f"the system '{name}' has a wait, which takes no beam and no outputs")
        axes: dict[str, list[Any]] = {
            key: listed(getattr(system, key)) for key in ("checkpoint", "beam", "wait")
        }
        for model, values, test in product(models, product(*axes.values()), system.outputs or self.tests):
            chosen = dict(zip(axes, values, strict=True))
            variant = named(
                name, [*model.label, *(said(*one) for one in chosen.items() if len(axes[one[0]]) > 1)]
            )
            wait = chosen["wait"] = (
                wait_name(parse_wait(words)) if (words := chosen["wait"] or model.wait) else None
            )
            if system.outputs:
                verb, settings, inputs, places = "take", {}, dict[str, Part](), {"file": system.outputs[test]}
            else:
                verb, settings = "translate", chosen | {"threads": self.study.threads}
                inputs, places = model.handed_over("model")
            title, inputs = f"{verb.title()} {test} with {variant}", {"test": self.tests[test], **inputs}
            output = self._graph.add(OUTPUT, title, verb, settings, inputs=inputs, places=places)
            yield Run(name, named(name, model.label), variant, model.seed, wait, test, model.trained, output)
