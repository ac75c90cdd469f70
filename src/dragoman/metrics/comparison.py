"""Several systems on one test set: their scores, intervals, differences, groups and checks."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array
from dragoman.metrics.base import Metric
from dragoman.metrics.bleu import BleuDetails, bleu_details
from dragoman.metrics.checks import CHECK_TITLES, LineFinding, run_checks
from dragoman.metrics.evaluation_set import EvaluationSet
from dragoman.metrics.registry import DEFAULT_METRICS, METRICS, check_segment_lengths
from dragoman.metrics.significance import Interval, PairedTest, ResamplingOptions, SystemStatistics
from dragoman.metrics.tokenisation import MetricOptions, References, TokenisedText
from dragoman.metrics.verdict import ScoreDifference, describe_outcome
from dragoman.util.progress import Advance, hide_progress, track_progress

_DONE_IN_A_MOMENT = 5000  # segments


@dataclass
class SystemResult:
    name: str
    scores: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, Interval | None] = field(default_factory=dict)
    sentence_average: dict[str, float] = field(default_factory=dict)
    sentence_scores: dict[str, list[float | None]] = field(
        default_factory=dict, repr=False
    )  # None: no reference
    bleu: BleuDetails | None = None
    findings: list[LineFinding] | None = field(default=None, repr=False)

    @property
    def checks(self) -> dict[str, int]:
        """How many segments each check flags."""
        found = [finding.check for finding in self.findings or ()]
        return {} if self.findings is None else {name: found.count(name) for name in CHECK_TITLES}


class LabelScores(NamedTuple):
    label: str
    segments: int
    scores: dict[str, dict[str, float]]  # by system, then metric


class Comparison:
    def __init__(
        self,
        eval_set: EvaluationSet,
        options: MetricOptions,
        metrics: Sequence[str] = DEFAULT_METRICS,
        resampling: ResamplingOptions | None = None,
    ) -> None:
        self.material, self.options, self.resampling = eval_set, options, resampling or ResamplingOptions()
        self.segments = eval_set.segments
        self.systems = [SystemResult(name) for name in eval_set.hypotheses]
        self.metrics: dict[str, Metric] = {}
        self.differences: list[ScoreDifference] = []
        self.warnings: list[str] = []
        self._statistics: dict[tuple[str, str], Array] = {}
        if eval_set.references:
            with self._stage("Scoring", len(self.systems) * len(metrics)) as advance:
                self._measure(metrics, advance)
                self._weigh_chance()
        if eval_set.source is not None:
            with self._stage("Checking"):
                references, outputs = [*eval_set.references.values()], [*eval_set.hypotheses.values()]
                found = run_checks(eval_set.source, references, outputs, options.language)
            for system, findings in zip(self.systems, found, strict=True):
                system.findings = findings

    def __repr__(self) -> str:
        return f"Comparison({ {system.name: system.scores for system in self.systems} })"

    @cached_property
    def references(self) -> References:
        return References(list(self.material.references.values()), self.options)

    @cached_property
    def hypotheses(self) -> dict[str, TokenisedText]:
        return {
            name: TokenisedText(lines, self.references) for name, lines in self.material.hypotheses.items()
        }

    @property
    def scores(self) -> dict[str, float]:
        """Those of the only system."""
        if len(self.systems) > 1:
            raise DragomanError("there are several systems; read the scores of each in .systems")
        return self.systems[0].scores

    @property
    def signatures(self) -> dict[str, str]:
        return {name: metric.signature for name, metric in self.metrics.items()}

    @property
    def verdict(self) -> list[str]:
        """Who wins and whether that could be chance, then what qualifies it."""
        return describe_outcome(self.metrics, self.systems, self.differences, self.segments)

    @cached_property
    def groups(self) -> list[LabelScores]:
        return [] if self.material.labels is None else self.score_by_label(self.material.labels)

    def score_by_label(self, labels: Sequence[str]) -> list[LabelScores]:
        """Each label's segments scored as a corpus, in the order that the labels first occur."""
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        group_of = np.array([numbers[label] for label in labels])
        groups = [
            LabelScores(label, size, {system.name: {} for system in self.systems})
            for label, size in zip(numbers, np.bincount(group_of).tolist(), strict=True)
        ]
        for (system, metric), statistics in self._statistics.items():
            totals = np.column_stack([np.bincount(group_of, column) for column in statistics.T])
            for group, score in zip(groups, self.metrics[metric].score(totals).tolist(), strict=True):
                group.scores[system][metric] = score
        return groups

    def as_json(self) -> dict[str, object]:
        given = self.material.path_or_name
        return {
            "segments": self.segments,
            "systems": list(map(self._describe, self.systems)),
            "signatures": self.signatures,
            "differences": [
                one._replace(first=given(one.first), second=given(one.second))._asdict()
                for one in self.differences
            ],
            "resampling": vars(self.resampling),
            "verdict": " ".join(self.verdict),
            "warnings": self.warnings,
        }

    def _describe(self, system: SystemResult) -> dict[str, object]:
        optional = {
            "bleu": system.bleu and system.bleu._asdict(),
            "checks": system.checks,
            "by": {
                group.label: {"segments": group.segments, "scores": group.scores[system.name]}
                for group in self.groups
            },
        }
        always = {key: getattr(system, key) for key in ("scores", "intervals", "sentence_average")}
        return (
            {"name": self.material.path_or_name(system.name)}
            | always
            | {key: value for key, value in optional.items() if value}
        )

    def _stage(self, name: str, total: int | None = None) -> AbstractContextManager[Advance]:
        return track_progress(name, total) if self.segments > _DONE_IN_A_MOMENT else hide_progress()

    def _measure(self, names: Sequence[str], advance: Advance) -> None:
        for name, text in [
            *zip(self.material.references, self.references.sets, strict=True),
            *self.hypotheses.items(),
        ]:
            check_segment_lengths(name, text, names)
        self.metrics = {name: METRICS[name](self.references) for name in names}
        covered = self.references.covered
        for system in self.systems:
            for name, metric in self.metrics.items():
                statistics = self._statistics[system.name, name] = metric.statistics(
                    self.hypotheses[system.name]
                )
                each = metric.sentence_scores(statistics)
                system.scores[name] = float(metric.score(statistics.sum(axis=0)))
                system.sentence_average[name] = float(each[covered].mean())
                system.sentence_scores[name] = np.where(covered, each, np.array(None)).tolist()
                advance(1)
            if "bleu" in self.metrics:
                system.bleu = bleu_details(self._statistics[system.name, "bleu"].sum(axis=0))

    def _weigh_chance(self) -> None:
        number = {key: at for at, key in enumerate(self._statistics)}
        measured = [
            SystemStatistics(self.metrics[name], rows) for (_, name), rows in self._statistics.items()
        ]
        chance = PairedTest(measured, self.resampling)
        for metric in self.metrics:
            for system in self.systems:
                system.intervals[metric] = chance.interval(number[system.name, metric])
            for first, second in combinations(self.systems, 2):
                pair = number[first.name, metric], number[second.name, metric]
                lead = first.scores[metric] - second.scores[metric]
                figures = lead, chance.interval_of_difference(*pair), chance.p_value(*pair)
                self.differences.append(ScoreDifference(metric, first.name, second.name, *figures))
