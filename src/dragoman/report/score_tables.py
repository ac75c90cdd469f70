"""A comparison's figures as tables, which the terminal, the report and the exports share."""

from collections.abc import Iterator, Mapping, Sequence

from dragoman.metrics.base import Metric
from dragoman.metrics.bleu import ORDERS
from dragoman.metrics.checks import CHECKS
from dragoman.metrics.comparison import Comparison, Group
from dragoman.metrics.significance import LEVEL, Interval
from dragoman.report.tables import Cell, Figure, Table

_MOST_METRICS_ACROSS = 3


def score_tables(comparison: Comparison) -> dict[str, Table]:
    """Those that apply, the main one first."""
    return {name: table for name, table in _tables(comparison) if table.rows}


def group_table(comparison: Comparison, groups: Sequence[Group], metric: str, what: str) -> Table:
    kind = comparison.metrics[metric]
    rows: list[list[Cell]] = [
        [label, Figure(size, 0), *_figures(kind, [found[metric] for found in scores.values()])]
        for label, size, scores in groups
    ]
    return Table(
        f"{kind.title} by {what}", [what.capitalize(), "Segments", *comparison.material.outputs], rows
    )


def _tables(comparison: Comparison) -> Iterator[tuple[str, Table]]:
    systems = comparison.systems
    if comparison.metrics:
        scores, intervals = [system.scores for system in systems], [system.intervals for system in systems]
        title = "Scores, with 95% intervals" if any(intervals[0].values()) else "Scores"
        yield "scores", _by_system(title, comparison, scores, intervals)
        yield "differences", _differences(comparison)
        averages = [system.sentence_average for system in systems]
        yield (
            "averages",
            _by_system("Averages of the sentence scores", comparison, averages, [{}] * len(systems)),
        )
    if "bleu" in comparison.metrics:
        yield "bleu", _bleu_parts(comparison)
    for metric in comparison.metrics:
        yield f"by-{metric}", group_table(comparison, comparison.groups, metric, "label")
    if comparison.material.source is not None:
        counts = [system.checks for system in systems]
        rows: list[list[Cell]] = [
            [title, *(Figure(found[check], 0) for found in counts)] for check, title in CHECKS.items()
        ]
        yield "checks", Table("Segments that each check flags", ["Check", *comparison.material.outputs], rows)


def _figures(
    metric: Metric, scores: Sequence[float], intervals: Sequence[Interval | None] = ()
) -> list[Figure]:
    best = (max if metric.higher_is_better else min)(scores) if len(set(scores)) > 1 else None
    return [
        Figure(score, metric.decimals, interval, score == best)
        for score, interval in zip(scores, intervals or [None] * len(scores), strict=True)
    ]


def _by_system(
    title: str,
    comparison: Comparison,
    scores: Sequence[Mapping[str, float]],
    intervals: Sequence[Mapping[str, Interval | None]],
) -> Table:
    figures = {
        _heading(metric): _figures(
            metric, [one[name] for one in scores], [one.get(name) for one in intervals]
        )
        for name, metric in comparison.metrics.items()
    }
    names = list(comparison.material.outputs)
    if len(figures) > max(_MOST_METRICS_ACROSS, len(names)):
        return Table(title, ["Metric", *names], [[metric, *cells] for metric, cells in figures.items()])
    return Table(title, ["System", *figures], list(zip(names, *figures.values(), strict=True)))


def _heading(metric: Metric) -> str:
    return metric.title if metric.higher_is_better else f"{metric.title} (lower is better)"


def _differences(comparison: Comparison) -> Table:
    """The better system of each pair comes first."""
    rows: list[list[Cell]] = []
    for name, first, second, difference, interval, p in comparison.differences:
        metric = comparison.metrics[name]
        if difference and (difference > 0) != metric.higher_is_better:
            first, second, difference = second, first, -difference
            interval = interval and (-interval[1], -interval[0])
        outcome = "unlikely" if p < LEVEL else "possibly"
        figures = Figure(difference, metric.decimals, interval), Figure(max(p, 0.001), 3)
        rows.append([metric.title, first, second, *figures, outcome])
    head = ["Metric", "Ahead", "Behind", "Difference", "p", "Chance?"]
    return Table(f"Differences, by paired {comparison.resampling.test}", head, rows)


def _bleu_parts(comparison: Comparison) -> Table:
    parts = [system.bleu for system in comparison.systems if system.bleu]
    rows: list[list[Cell]] = [
        [f"{order + 1}-gram, {kind}", *(Figure(getattr(one, kind)[order]) for one in parts)]
        for kind in ("individual", "cumulative")
        for order in range(ORDERS)
    ]
    rows.append(["Brevity penalty", *(Figure(one.brevity_penalty, 3) for one in parts)])
    rows.append(["Length ratio", *(Figure(one.length_ratio, 3) for one in parts)])
    rows.append(["Tokens", *(Figure(one.length, 0) for one in parts)])
    rows.append(["Reference tokens", *(Figure(one.reference_length, 0) for one in parts)])
    return Table("The parts of BLEU", ["Part", *comparison.material.outputs], rows)
