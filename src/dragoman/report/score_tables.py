"""A comparison's figures as tables, which the terminal, the report and the exports share."""

from collections.abc import Iterator, Mapping, Sequence

from dragoman.metrics.base import Metric
from dragoman.metrics.bleu import BLEU_ORDER
from dragoman.metrics.checks import CHECK_TITLES
from dragoman.metrics.comparison import Comparison, LabelScores
from dragoman.metrics.significance import SIGNIFICANCE_LEVEL, Interval
from dragoman.report.tables import NumberCell, ReportCell, ReportTable

_MOST_METRICS_ACROSS = 3


def score_tables(comparison: Comparison) -> dict[str, ReportTable]:
    """Those that apply, the main one first."""
    return {name: table for name, table in _tables(comparison) if table.rows}


def group_table(comparison: Comparison, groups: Sequence[LabelScores], metric: str, what: str) -> ReportTable:
    kind = comparison.metrics[metric]
    rows: list[list[ReportCell]] = [
        [label, NumberCell(size, 0), *_figures(kind, [found[metric] for found in scores.values()])]
        for label, size, scores in groups
    ]
    return ReportTable(
        f"{kind.title} by {what}", [what.capitalize(), "Segments", *comparison.material.hypotheses], rows
    )


def _tables(comparison: Comparison) -> Iterator[tuple[str, ReportTable]]:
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
        rows: list[list[ReportCell]] = [
            [title, *(NumberCell(found[check], 0) for found in counts)]
            for check, title in CHECK_TITLES.items()
        ]
        yield (
            "checks",
            ReportTable("Segments that each check flags", ["Check", *comparison.material.hypotheses], rows),
        )


def _figures(
    metric: Metric, scores: Sequence[float], intervals: Sequence[Interval | None] = ()
) -> list[NumberCell]:
    best = (max if metric.higher_is_better else min)(scores) if len(set(scores)) > 1 else None
    return [
        NumberCell(score, metric.decimals, interval, score == best)
        for score, interval in zip(scores, intervals or [None] * len(scores), strict=True)
    ]


def _by_system(
    title: str,
    comparison: Comparison,
    scores: Sequence[Mapping[str, float]],
    intervals: Sequence[Mapping[str, Interval | None]],
) -> ReportTable:
    figures = {
        _heading(metric): _figures(
            metric, [one[name] for one in scores], [one.get(name) for one in intervals]
        )
        for name, metric in comparison.metrics.items()
    }
    names = list(comparison.material.hypotheses)
    if len(figures) > max(_MOST_METRICS_ACROSS, len(names)):
        return ReportTable(title, ["Metric", *names], [[metric, *cells] for metric, cells in figures.items()])
    return ReportTable(title, ["System", *figures], list(zip(names, *figures.values(), strict=True)))


def _heading(metric: Metric) -> str:
    return metric.title if metric.higher_is_better else f"{metric.title} (lower is better)"


def _differences(comparison: Comparison) -> ReportTable:
    """The better system of each pair comes first."""
    rows: list[list[ReportCell]] = []
    for name, first, second, difference, interval, p in comparison.differences:
        metric = comparison.metrics[name]
        if difference and (difference > 0) != metric.higher_is_better:
            first, second, difference = second, first, -difference
            interval = interval and (-interval[1], -interval[0])
        outcome = "unlikely" if p < SIGNIFICANCE_LEVEL else "possibly"
        figures = NumberCell(difference, metric.decimals, interval), NumberCell(max(p, 0.001), 3)
        rows.append([metric.title, first, second, *figures, outcome])
    head = ["Metric", "Ahead", "Behind", "Difference", "p", "Chance?"]
    return ReportTable(f"Differences, by paired {comparison.resampling.test}", head, rows)


def _bleu_parts(comparison: Comparison) -> ReportTable:
    parts = [system.bleu for system in comparison.systems if system.bleu]
    rows: list[list[ReportCell]] = [
        [f"{order + 1}-gram, {kind}", *(NumberCell(getattr(one, kind)[order]) for one in parts)]
        for kind in ("individual", "cumulative")
        for order in range(BLEU_ORDER)
    ]
    rows.append(["Brevity penalty", *(NumberCell(one.brevity_penalty, 3) for one in parts)])
    rows.append(["Length ratio", *(NumberCell(one.length_ratio, 3) for one in parts)])
    rows.append(["Tokens", *(NumberCell(one.length, 0) for one in parts)])
    rows.append(["Reference tokens", *(NumberCell(one.reference_length, 0) for one in parts)])
    return ReportTable("The parts of BLEU", ["Part", *comparison.material.hypotheses], rows)
