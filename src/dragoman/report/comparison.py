"""The page that compares systems, and the parts of it that a model's page shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.metrics.bleu import BLEU_ORDER
from dragoman.metrics.comparison import Comparison, LabelScores
from dragoman.metrics.ngram_differences import NgramDifferences, NgramMatchCounter
from dragoman.metrics.verdict import rank_systems
from dragoman.report.charts import Axis, Chart, Series, category_chart, fit_axis
from dragoman.report.pages import render_page
from dragoman.report.score_output import browser_data
from dragoman.report.score_tables import group_table, score_tables
from dragoman.report.tables import NumberCell
from dragoman.util.outputs import OutputGuard
from dragoman.util.paths import StrPath
from dragoman.util.storage import write_html

_CHARTED_METRICS = 2
_LENGTH_GROUPS = 6
_SMALLEST_GROUP = 15
_MOST_CONTRASTS = 4


class SystemContrast(NamedTuple):
    ours: str
    theirs: str
    leads: NgramDifferences


class IntervalChart(NamedTuple):
    title: str
    x: Axis
    figures: dict[str, NumberCell]


def write_report(comparison: Comparison, path: StrPath, *, force: bool = False) -> None:
    """Write the result of `dragoman.score` as a page that needs no other file."""
    with OutputGuard("score", [Path(path)], force=force).transaction():
        write_html(Path(path), comparison_page(comparison))


def comparison_page(comparison: Comparison) -> str:
    return render_page("comparison.html", **comparison_context(comparison, range(comparison.segments)))


def comparison_context(comparison: Comparison, lines: Sequence[int]) -> dict[str, object]:
    """`lines` are those whose text the page holds."""
    charted = list(comparison.metrics)[:_CHARTED_METRICS]
    lengths = sorted(comparison.score_by_label(_length_labels(comparison)), key=_shortest) if charted else []
    names = list(comparison.material.hypotheses)
    length_charts = [
        category_chart(
            comparison.metrics[metric].title,
            [group.label for group in lengths],
            [Series(name, [group.scores[name][metric] for group in lengths]) for name in names],
            "Tokens in the reference",
            from_zero=False,
        )
        for metric in charted
    ]
    return {
        "comparison": comparison,
        "names": names,
        "tables": score_tables(comparison),
        "ranges": [_ranges(comparison, metric) for metric in charted],
        "ngram_charts": _ngram_charts(comparison) if "bleu" in comparison.metrics else [],
        "length_charts": length_charts if len(lengths) > 1 else [],
        "length_tables": [group_table(comparison, lengths, metric, "length") for metric in charted],
        "contrasts": _contrasts(comparison) if charted else [],
        "sentences": browser_data(comparison, lines),
    }


def _ranges(comparison: Comparison, metric: str) -> IntervalChart:
    kind = comparison.metrics[metric]
    figures = {
        one.name: NumberCell(one.scores[metric], kind.decimals, one.intervals[metric])
        for one in comparison.systems
    }
    ends = [end for figure in figures.values() for end in (figure.value, *(figure.interval or ()))]
    return IntervalChart(
        kind.title + ("" if kind.higher_is_better else ", lower is better"), fit_axis(ends), figures
    )


def _ngram_charts(comparison: Comparison) -> list[Chart]:
    orders = [f"{order}-gram" for order in range(1, BLEU_ORDER + 1)]
    titles = {
        "individual": "Individual: per cent found in the reference",
        "cumulative": "Cumulative: BLEU up to each order",
    }
    return [
        category_chart(
            title, orders, [Series(one.name, getattr(one.bleu, kind)) for one in comparison.systems]
        )
        for kind, title in titles.items()
    ]


def _length_labels(comparison: Comparison) -> list[str]:
    """Ranges of length that hold about equally many segments."""
    references = comparison.references
    lengths = references.token_ids.lengths().reshape(references.present.shape).max(axis=0)
    groups = min(_LENGTH_GROUPS, max(1, len(lengths) // _SMALLEST_GROUP))
    tops = np.unique(np.quantile(lengths, np.arange(1, groups + 1) / groups, method="lower"))
    bottoms = [lengths.min(), *(tops[:-1] + 1)]
    labels = [f"{low}–{high}" if low < high else f"{low}" for low, high in zip(bottoms, tops, strict=True)]
    return [labels[group] for group in np.searchsorted(tops, lengths)]


def _shortest(group: LabelScores) -> int:
    return int(group.label.partition("–")[0])


def _contrasts(comparison: Comparison) -> list[tuple[SystemContrast, ...]]:
    """The best system beside each of the next ones, or a lone system beside the reference."""
    counter = NgramMatchCounter(comparison.references)
    main = next(iter(comparison.metrics.items()))
    best, *others = (system.name for system in rank_systems(comparison.systems, *main)[: _MOST_CONTRASTS + 1])
    right = {name: counter.right(comparison.hypotheses[name]) for name in (best, *others)}
    if not others:
        wanted = counter.right(comparison.references.sets[0])
        return [(SystemContrast("", best, counter.leads(wanted, right[best])),)]
    return [
        tuple(
            SystemContrast(ours, theirs, counter.leads(right[ours], right[theirs]))
            for ours, theirs in ((best, other), (other, best))
        )
        for other in others
    ]
