"""The page that compares systems, and the parts of it that a model's page shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.metrics.bleu import ORDERS
from dragoman.metrics.comparison import Comparison, Group
from dragoman.metrics.phrases import Leads, PhraseCounter
from dragoman.metrics.verdict import ranked
from dragoman.report.charts import Axis, Chart, Series, axis, by_category
from dragoman.report.pages import render
from dragoman.report.score_tables import group_table, score_tables
from dragoman.report.sentences import browser_data
from dragoman.report.tables import Figure
from dragoman.util.outputs import Outputs
from dragoman.util.paths import Name
from dragoman.util.storage import write_page

_CHARTED_METRICS = 2
_LENGTH_GROUPS = 6
_SMALLEST_GROUP = 15
_MOST_CONTRASTS = 4


class Contrast(NamedTuple):
    ours: str
    theirs: str
    leads: Leads


class Ranges(NamedTuple):
    title: str
    x: Axis
    figures: dict[str, Figure]


def write_report(comparison: Comparison, path: Name, *, force: bool = False) -> None:
    """Write the result of `dragoman.score` as a page that needs no other file."""
    with Outputs("score", [Path(path)], force=force).writing():
        write_page(Path(path), comparison_page(comparison))


def comparison_page(comparison: Comparison) -> str:
    return render("comparison.html", **comparison_parts(comparison, range(comparison.segments)))


def comparison_parts(comparison: Comparison, lines: Sequence[int]) -> dict[str, object]:
    """`lines` are those whose text the page holds."""
    charted = list(comparison.metrics)[:_CHARTED_METRICS]
    lengths = sorted(comparison.grouped(_length_labels(comparison)), key=_shortest) if charted else []
    names = list(comparison.material.outputs)
    length_charts = [
        by_category(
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


def _ranges(comparison: Comparison, metric: str) -> Ranges:
    kind = comparison.metrics[metric]
    figures = {
        one.name: Figure(one.scores[metric], kind.decimals, one.intervals[metric])
        for one in comparison.systems
    }
    ends = [end for figure in figures.values() for end in (figure.value, *(figure.interval or ()))]
    return Ranges(kind.title + ("" if kind.higher_is_better else ", lower is better"), axis(ends), figures)


def _ngram_charts(comparison: Comparison) -> list[Chart]:
    orders = [f"{order}-gram" for order in range(1, ORDERS + 1)]
    titles = {
        "individual": "Individual: per cent found in the reference",
        "cumulative": "Cumulative: BLEU up to each order",
    }
    return [
        by_category(title, orders, [Series(one.name, getattr(one.bleu, kind)) for one in comparison.systems])
        for kind, title in titles.items()
    ]


def _length_labels(comparison: Comparison) -> list[str]:
    """Ranges of length that hold about equally many segments."""
    references = comparison.references
    lengths = references.numbers.lengths().reshape(references.present.shape).max(axis=0)
    groups = min(_LENGTH_GROUPS, max(1, len(lengths) // _SMALLEST_GROUP))
    tops = np.unique(np.quantile(lengths, np.arange(1, groups + 1) / groups, method="lower"))
    bottoms = [lengths.min(), *(tops[:-1] + 1)]
    labels = [f"{low}–{high}" if low < high else f"{low}" for low, high in zip(bottoms, tops, strict=True)]
    return [labels[group] for group in np.searchsorted(tops, lengths)]


def _shortest(group: Group) -> int:
    return int(group.label.partition("–")[0])


def _contrasts(comparison: Comparison) -> list[tuple[Contrast, ...]]:
    """The best system beside each of the next ones, or a lone system beside the reference."""
    counter = PhraseCounter(comparison.references)
    main = next(iter(comparison.metrics.items()))
    best, *others = (system.name for system in ranked(comparison.systems, *main)[: _MOST_CONTRASTS + 1])
    right = {name: counter.right(comparison.outputs[name]) for name in (best, *others)}
    if not others:
        wanted = counter.right(comparison.references.sets[0])
        return [(Contrast("", best, counter.leads(wanted, right[best])),)]
    return [
        tuple(
            Contrast(ours, theirs, counter.leads(right[ours], right[theirs]))
            for ours, theirs in ((best, other), (other, best))
        )
        for other in others
    ]
