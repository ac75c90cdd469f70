"""The outcome of a comparison, in plain words.

The best system is tested against each of the others, and wins only if it passes every test. That needs no
correction for the number of systems (Hung and Fithian 2019).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from dragoman.metrics.base import Metric
from dragoman.metrics.significance import SIGNIFICANCE_LEVEL, Interval

_FEW_SEGMENTS = 200


class ScoreDifference(NamedTuple):
    metric: str
    first: str
    second: str
    difference: float  # the first system's score minus the second's
    interval: Interval | None
    p: float


class ScoredSystem(Protocol):
    name: str
    scores: dict[str, float]
    intervals: dict[str, Interval | None]


class _Standing(NamedTuple):
    metric: Metric
    best: str
    score: float
    rivals: list[tuple[str, float, float]]  # name, how far behind, p; the nearest first

    @property
    def is_clear(self) -> bool:
        return all(p < SIGNIFICANCE_LEVEL for _, _, p in self.rivals)


def describe_outcome(
    metrics: Mapping[str, Metric],
    systems: Sequence[ScoredSystem],
    differences: Sequence[ScoreDifference],
    segments: int,
) -> list[str]:
    if not metrics:
        return ["There is no reference, so these are checks and not scores."]
    if len(systems) == 1:
        sentences = _alone(systems[0], *next(iter(metrics.items())))
    else:
        main, *others = (_standing(name, metric, systems, differences) for name, metric in metrics.items())
        sentences = _together(main, others)
    if segments < _FEW_SEGMENTS:
        size = f"{segments} segments is" if segments > 1 else "One segment is"
        sentences.append(f"{size} a small test set: only large differences show. A thousand is usual.")
    return sentences


def rank_systems(systems: Sequence[ScoredSystem], name: str, metric: Metric) -> list[ScoredSystem]:
    return sorted(systems, key=lambda system: system.scores[name], reverse=metric.higher_is_better)


def format_p_value(p: float) -> str:
    return "1" if p == 1 else f"{max(p, 0.001):.3f}" if p < 0.1 else f"{min(p, 0.99):.2f}"


def _alone(system: ScoredSystem, name: str, metric: Metric) -> list[str]:
    digits = metric.decimals - 1
    sentences = [f"{system.name} scores {system.scores[name]:.{digits}f} {metric.title}."]
    if interval := system.intervals[name]:
        low, high = (f"{bound:.{digits}f}" for bound in interval)
        sentences.append(f"On more text of this kind, expect {low} to {high}.")
    return sentences


def _standing(
    name: str, metric: Metric, systems: Sequence[ScoredSystem], differences: Sequence[ScoreDifference]
) -> _Standing:
    best, *rest = rank_systems(systems, name, metric)
    p = {frozenset((one.first, one.second)): one.p for one in differences if one.metric == name}
    rivals = [
        (other.name, abs(best.scores[name] - other.scores[name]), p[frozenset((best.name, other.name))])
        for other in rest
    ]
    return _Standing(metric, best.name, best.scores[name], rivals)


def _together(main: _Standing, others: list[_Standing]) -> list[str]:
    title, (second, lead, _) = main.metric.title, main.rivals[0]
    doubted, _, p = max(main.rivals, key=lambda rival: rival[2])
    leads = f"leads {second} by {lead:.{main.metric.decimals}f} {title}"
    opposed = [other for other in others if other.is_clear and other.best != main.best]
    if lead == 0:
        sentences = [
            "No clear winner.",
            f"{main.best} and {second} have the same {title} (p = {format_p_value(p)}).",
        ]
    elif main.is_clear:
        headline = "The metrics disagree." if opposed else f"{main.best} wins."
        sentences = [
            headline,
            f"{main.best} {leads}, and that is unlikely to be chance (p = {format_p_value(p)}).",
        ]
    else:
        whose = "that" if doubted == second else f"its lead over {doubted}"
        sentences = [
            "No clear winner.",
            f"{main.best} {leads}, but {whose} could be chance (p = {format_p_value(p)}).",
        ]
    if not main.is_clear and (behind := [name for name, _, p in main.rivals if p < SIGNIFICANCE_LEVEL]):
        sentences.append(f"It is clearly ahead of {_listed(behind)}.")
    return sentences + _second_opinions(main, others)


def _second_opinions(main: _Standing, others: list[_Standing]) -> list[str]:
    by_winner: dict[str | None, list[str]] = {}
    for other in others:
        by_winner.setdefault(other.best if other.is_clear else None, []).append(other.metric.title)
    sentences = []
    for winner, titles in by_winner.items():
        if winner == (main.best if main.is_clear else None):
            sentences.append(f"{_listed(titles)} {'agree' if len(titles) > 1 else 'agrees'}.")
        elif winner:
            sentences.append(f"By {_listed(titles)}, {winner} is clearly the best.")
        else:
            sentences.append(f"By {_listed(titles)}, no system is clearly the best.")
    return sentences


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
