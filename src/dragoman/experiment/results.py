"""A study's figures, as `results.json` has them."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from dragoman.experiment.steps import StepRecord, StepTask, read_record
from dragoman.metrics.comparison import Comparison
from dragoman.metrics.evaluation_set import EvaluationSet
from dragoman.metrics.latency import corpus_latency, read_instances
from dragoman.metrics.tokenisation import MetricOptions
from dragoman.models.folder import read_model_info
from dragoman.text.lines import read_lines
from dragoman.training.report import read_curves

Figures = dict[str, Any]


class StudyResults:
    def __init__(self, task: StepTask) -> None:
        self._task, told = task, task.settings
        self._runs = [{**run, "number": number} for number, run in enumerate(told["runs"])]
        self._options = MetricOptions(told["target"], told["tokenise"], told["lowercase"], told["char_order"])
        self.comparisons: dict[str, Comparison] = {}
        tests = {test: self._test(test) for test in dict.fromkeys(run["test"] for run in self._runs)}
        versions: dict[str, set[str]] = {}
        for role in task.inputs:
            for name, version in self._record(role).versions.items():
                versions.setdefault(name, set()).add(version)
        self.figures: Figures = {key: told[key] for key in ("title", "source", "target", "failed")} | {
            "tests": tests,
            "models": list(self._models()),
            "signatures": next(iter(self.comparisons.values())).signatures,
            "versions": {name: sorted(some) for name, some in versions.items()},
        }

    def _record(self, role: str) -> StepRecord:
        record = read_record(Path(self._task.inputs[role]).parent)
        assert record
        return record

    def _output(self, run: Figures, ending: str) -> Path:
        return Path(self._task.inputs[f"output {run['number']}"] + ending)

    def _test(self, test: str) -> Figures:
        """Intervals and tests are those of each system's first seed."""
        role, by_name = f"test {test}", dict[str, list[Figures]]()
        for run in self._runs:
            if run["test"] == test:
                by_name.setdefault(run["variant"], []).append(run)
        source, reference = (
            read_lines(self._task.file(role, side), "utf-8") for side in ("source", "target")
        )
        firsts = {name: read_lines(self._output(runs[0], ".txt"), "utf-8") for name, runs in by_name.items()}
        comparison = self.comparisons[test] = Comparison(
            EvaluationSet(firsts, {"reference": reference}, source),
            self._options,
            self._task.settings["metrics"],
        )
        systems = []
        for system in comparison.systems:
            runs = by_name[system.name]
            others = (read_lines(self._output(run, ".txt"), "utf-8") for run in runs[1:])
            seeds = [
                system.scores,
                *(
                    {name: metric.corpus_score(lines) for name, metric in comparison.metrics.items()}
                    for lines in others
                ),
            ]
            lags = [
                corpus_latency([one.timing() for one in read_instances(self._output(run, ".log"))])
                for run in runs
                if run["wait"]
            ]
            records = [self._record(f"output {run['number']}") for run in runs]
            systems.append(
                {key: runs[0][key] for key in ("model", "wait")}
                | {
                    "name": system.name,
                    "scores": {name: fmean(one[name] for one in seeds) for name in system.scores},
                    "spread": {
                        name: stdev(one[name] for one in seeds) for name in system.scores if len(seeds) > 1
                    },
                    "seeds": [
                        {"seed": run["seed"], "scores": own} for run, own in zip(runs, seeds, strict=True)
                    ],
                    "intervals": system.intervals,
                    "latency": {name: fmean(one[name] for one in lags) for name in (lags[0] if lags else ())},
                    "seconds": fmean(record.seconds for record in records),
                    "megabytes": records[0].megabytes,
                }
            )
        return {
            "segments": len(source),
            "fingerprint": self._record(role).digest_of(self._task.inputs[role].rpartition("/")[2]),
            "systems": systems,
            "differences": [one._asdict() for one in comparison.differences],
            "verdict": " ".join(comparison.verdict),
        }

    def _models(self) -> Iterator[Figures]:
        trained = {
            (run["model"], run["seed"]): role
            for run in self._runs
            if (role := f"model {run['number']}") in self._task.inputs
        }
        for (name, seed), role in trained.items():
            folder, record = Path(self._task.inputs[role]), self._record(role)
            info = read_model_info(folder)
            assert info.data
            yield {
                "name": name,
                "seed": seed,
                "folder": Path(*folder.parts[-3:]).as_posix(),
                "engine": info.engine,
                "settings": info.settings,
                "pairs": info.data.trained_on,
                "fingerprint": info.data.fingerprints["train"],
                "model_megabytes": sum(info.files.values()) / 1e6,
                "curves": read_curves(folder / info.engine_folder),
            } | {key: getattr(record, key) for key in ("seconds", "cpu_seconds", "megabytes")}
