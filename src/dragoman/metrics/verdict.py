"""The outcome of a comparison, in plain words.

The best system is tested against each of the others, and wins only if it passes every test. That needs no
correction for the number of systems (Hung and Fithian 2019).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from dragoman.metrics.base import Metric
from dragoman.metrics.significance import SIGNIFICANCE_LEVEL, Interval

_SMALL_TEST_SET = 200  # segments


class ScoreDifference(NamedTuple):
    """A paired test of two systems in one metric. The field names are keys of `score --json`."""

    metric: str
    first: str
    second: str
    difference: float  # the first system's score minus the second's
    interval: Interval | None
    p: float


class ScoredSystem(Protocol):
    """A system with its scores and their confidence intervals, by metric name."""

    name: str
    scores: dict[str, float]
    intervals: dict[str, Interval | None]


class _Challenger(NamedTuple):
    name: str
    gap: float  # how far it is behind the best system
    p: float


class _Ranking(NamedTuple):
    metric: Metric
    best: str
    challengers: list[_Challenger]  # the nearest first

    @property
    def winner(self) -> str | None:
        """Return the best system if it beats all others significantly."""
        is_significant = all(challenger.p < SIGNIFICANCE_LEVEL for challenger in self.challengers)
        return self.best if is_significant else None


def describe_outcome(
    metrics: Mapping[str, Metric],
    systems: Sequence[ScoredSystem],
    differences: Sequence[ScoreDifference],
    n_segments: int,
) -> list[str]:
    """Say in a few sentences which system wins by the first metric. The first sentence is the headline."""
    if not metrics:
        return ["There is no reference, so these are checks and not scores."]
    if len(systems) == 1:
        name, metric = next(iter(metrics.items()))
        sentences = _describe_single_system(systems[0], name, metric)
    else:
        main, *others = (_rank(name, metric, systems, differences) for name, metric in metrics.items())
        sentences = _describe_main_metric(main, others) + _describe_other_metrics(main, others)
    if n_segments < _SMALL_TEST_SET:
        size = f"{n_segments} segments is" if n_segments > 1 else "One segment is"
        sentences.append(f"{size} a small test set: only large differences show. A thousand is usual.")
    return sentences


def rank_systems(systems: Sequence[ScoredSystem], name: str, metric: Metric) -> list[ScoredSystem]:
    """Sort systems by the metric of this name, the best first."""
    return sorted(systems, key=lambda system: system.scores[name], reverse=metric.higher_is_better)


def format_p_value(p: float) -> str:
    """Format a p-value so that rounding never makes it 0 or 1."""
    if p == 1:
        return "1"
    if p < 0.1:
        return f"{max(p, 0.001):.3f}"
    return f"{min(p, 0.99):.2f}"


def _describe_single_system(system: ScoredSystem, name: str, metric: Metric) -> list[str]:
    digits = metric.decimals - 1
    sentences = [f"{system.name} scores {system.scores[name]:.{digits}f} {metric.title}."]
    interval = system.intervals[name]
    if interval:
        low, high = interval
        sentences.append(f"On more text of this kind, expect {low:.{digits}f} to {high:.{digits}f}.")
    return sentences


def _rank(
    name: str, metric: Metric, systems: Sequence[ScoredSystem], differences: Sequence[ScoreDifference]
) -> _Ranking:
    best, *others = rank_systems(systems, name, metric)
    p_values = {frozenset((pair.first, pair.second)): pair.p for pair in differences if pair.metric == name}
    challengers = []
    for other in others:
        gap = abs(best.scores[name] - other.scores[name])
        challengers.append(_Challenger(other.name, gap, p_values[frozenset((best.name, other.name))]))
    return _Ranking(metric, best.name, challengers)


def _describe_main_metric(main: _Ranking, others: list[_Ranking]) -> list[str]:
    title = main.metric.title
    runner_up = main.challengers[0]
    least_significant = max(main.challengers, key=lambda challenger: challenger.p)
    p = format_p_value(least_significant.p)
    lead = f"{main.best} leads {runner_up.name} by {runner_up.gap:.{main.metric.decimals}f} {title}"
    if runner_up.gap == 0:
        sentences = ["No clear winner.", f"{main.best} and {runner_up.name} have the same {title} (p = {p})."]
    elif main.winner is not None:
        is_disputed = any(other.winner not in (None, main.best) for other in others)
        headline = "The metrics disagree." if is_disputed else f"{main.best} wins."
        sentences = [headline, f"{lead}, and that is unlikely to be chance (p = {p})."]
    else:
        subject = "that" if least_significant is runner_up else f"its lead over {least_significant.name}"
        sentences = ["No clear winner.", f"{lead}, but {subject} could be chance (p = {p})."]
    beaten = [challenger.name for challenger in main.challengers if challenger.p < SIGNIFICANCE_LEVEL]
    if main.winner is None and beaten:
        sentences.append(f"It is clearly ahead of {_join_names(beaten)}.")
    return sentences


def _describe_other_metrics(main: _Ranking, others: list[_Ranking]) -> list[str]:
    titles_by_winner: dict[str | None, list[str]] = {}
    for other in others:
        titles_by_winner.setdefault(other.winner, []).append(other.metric.title)
    sentences = []
    for winner, titles in titles_by_winner.items():
        if winner == main.winner:
            sentences.append(f"{_join_names(titles)} {'agree' if len(titles) > 1 else 'agrees'}.")
        elif winner:
            sentences.append(f"By {_join_names(titles)}, {winner} is clearly the best.")
        else:
            sentences.append(f"By {_join_names(titles)}, no system is clearly the best.")
    return sentences


def _join_names(names: list[str]) -> str:
    """Join names as in `A, B and C`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
