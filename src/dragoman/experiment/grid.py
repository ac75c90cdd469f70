"""From a study's file to its steps: each list of values makes a grid."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from msgspec import Struct

from dragoman.errors import DragomanError
from dragoman.experiment.corpora import CorpusPlanner
from dragoman.experiment.graph import OUTPUT, StepGraph
from dragoman.experiment.steps import Artifact
from dragoman.experiment.study_file import Study, SystemConfig, as_list, describe_unknown
from dragoman.experiment.systems import MOST_RUNS, StudyModel, SystemPlanner, label_choice, with_labels
from dragoman.metrics.registry import parse_metric_names
from dragoman.metrics.tokenisation import MetricOptions
from dragoman.text.languages import parse_language
from dragoman.translate.streaming.stream import format_wait, parse_wait


class SystemRun(Struct, frozen=True):
    """One system on one test set."""

    system: str
    model: str
    variant: str  # the model's name, and how it translates
    seed: int | None
    wait: str | None
    test: str
    trained: Artifact | None
    output: Artifact


class StudyGrid:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.languages = {"source": parse_language(study.source), "target": parse_language(study.target)}
        study.metrics = parse_metric_names(study.metrics)
        MetricOptions(
            self.languages["target"], study.tokenise, study.lowercase, study.char_order
        )  # checks them
        self._graph = StepGraph(self.languages)
        corpora = CorpusPlanner(self._graph, study.corpora)
        self.tests = {name: corpora.held_out(name, "test") for name in study.tests}
        systems = SystemPlanner(self._graph, study, corpora, self.tests)
        self.runs = [
            run
            for name, system in study.systems.items()
            for run in self._runs(name, system, systems.models(name))
        ]
        if not 0 < len(self.runs) <= MOST_RUNS * len(self.tests):
            raise DragomanError(f"a study takes from 1 to {MOST_RUNS} systems and seeds; change its lists")
        self.steps = self._graph.leading_to([*self.tests.values(), *(run.output for run in self.runs)])

    def _runs(self, name: str, system: SystemConfig, models: list[StudyModel]) -> Iterator[SystemRun]:
        if strange := set(system.outputs) - set(self.tests):
            raise DragomanError(describe_unknown("test set", min(strange), self.tests))
        if system.wait and (system.beam or system.outputs):
            raise DragomanError(f"the system '{name}' has a wait, which takes no beam and no outputs")
        axes: dict[str, list[Any]] = {
            key: as_list(getattr(system, key)) for key in ("checkpoint", "beam", "wait")
        }
        for model, values, test in product(models, product(*axes.values()), system.outputs or self.tests):
            chosen = dict(zip(axes, values, strict=True))
            variant = with_labels(
                name, [*model.label, *(label_choice(*one) for one in chosen.items() if len(axes[one[0]]) > 1)]
            )
            wait = chosen["wait"] = (
                format_wait(parse_wait(words)) if (words := chosen["wait"] or model.wait) else None
            )
            if system.outputs:
                verb, settings, inputs, places = (
                    "take",
                    {},
                    dict[str, Artifact](),
                    {"file": system.outputs[test]},
                )
            else:
                verb, settings = "translate", chosen | {"threads": self.study.threads}
                inputs, places = model.handed_over("model")
            title, inputs = f"{verb.title()} {test} with {variant}", {"test": self.tests[test], **inputs}
            output = self._graph.add(OUTPUT, title, verb, settings, inputs=inputs, places=places)
            yield SystemRun(
                name, with_labels(name, model.label), variant, model.seed, wait, test, model.trained, output
            )
