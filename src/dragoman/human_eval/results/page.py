"""A campaign's report."""

import random
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dragoman.human_eval.results import tables
from dragoman.human_eval.results.analysis import CampaignAnalysis
from dragoman.human_eval.results.judgement_table import HumanMeasure
from dragoman.human_eval.results.significance import Figures
from dragoman.human_eval.results.tables import title_of
from dragoman.human_eval.results.verdict import describe_campaign_outcome, unfinished_note
from dragoman.report.charts import (
    Chart,
    ChartPoint,
    PieChart,
    Series,
    XyChart,
    category_chart,
    fit_axis,
    pie_chart,
    xy_chart,
)
from dragoman.report.comparison import IntervalChart
from dragoman.report.pages import render_page
from dragoman.report.tables import NumberCell, ReportTable

_MOST_ROWS, _MOST_POINTS, _MOST_SLICES, _MOST_BARS, _BINS = 500, 600, 8, 10, 5
_MOST_GROUPS = 20  # A question with more different answers has them listed, without their scores.


def review_page(results: CampaignAnalysis) -> str:
    figures, design, measures = results.figures, results.table.design, results.table.measures
    names = [one["name"] for one in figures["systems"]]
    items = {(item.label, item.key): item for item in results.table.campaign.items}
    sentences = [
        (
            (one["sentence"], items[one["label"], one["sentence"]].outputs.get(one["system"], "")),
            {"systems": [{"name": one["system"], **one}]},
        )
        for one in figures["sentences"][:_MOST_ROWS]
    ]
    raters = [((one["name"],), one) for one in figures["raters"]][: _MOST_ROWS // max(1, len(names))]
    main = [one for one in figures["correlations"] if one["against"] in results.targets and not one["system"]]
    rest = [one for one in figures["correlations"] if one not in main]
    return render_page(
        "review.html",
        figures=figures,
        names=names,
        verdict=describe_campaign_outcome(figures, measures[0]),
        unfinished=unfinished_note(design.task, figures["unfinished"]),
        ranges=[
            _ranges(figures, measure)
            for measure in measures
            if any(one[measure.name] is not None for one in figures["systems"])
        ],
        whole=_tables(figures, results, names),
        spreads=[_distribution(figures, measure) for measure in measures if names and design.task != "mqm"],
        bars=_bars(figures) if design.task == "mqm" else [],
        pies=_pies(figures) if design.task == "mqm" else [],
        correlations=[
            tables.correlations_table(*one)
            for one in (("Correlations", main), ("By system and category", rest))
            if one[1]
        ],
        scatters=_scatters(results, names),
        groups=_background_tables(figures, measures),
        raters=[tables.breakdown("by rater", ["Rater"], raters, one) for one in measures if raters],
        by_sentence=[
            tables.breakdown("by sentence", ["Sentence", "Translation"], sentences, one) for one in measures
        ],
        is_cut=len(figures["sentences"]) > _MOST_ROWS or len(raters) < len(figures["raters"]),
        label_charts=[
            _by_label(figures, measure, names) for measure in measures if 0 < len(figures["by"]) <= _MOST_BARS
        ],
        labels={label: _tables(part, results, names) for label, part in figures["by"].items()},
    )


def _background_tables(figures: Figures, measures: Sequence[HumanMeasure]) -> list[ReportTable]:
    by_question: dict[str, list[Figures]] = {}
    for group in figures["groups"]:
        by_question.setdefault(group["question"], []).append(group)
    scored = []
    listed = []
    for question, groups in by_question.items():
        if len(groups) > _MOST_GROUPS:
            listed.append(tables.answers_table(question, groups))
        else:
            scored += [
                ((question, group["answer"], NumberCell(group["raters"], 0)), group) for group in groups
            ]
    head = ["Question", "Answer", "Raters"]
    return [
        tables.breakdown("by background", head, scored, measure) for measure in measures if scored
    ] + listed


def _tables(
    figures: Figures, results: CampaignAnalysis, names: Sequence[str]
) -> dict[str, list[ReportTable]]:
    design, measures = results.table.design, results.table.measures
    judged = [name for name in names if any(one["name"] == name for one in figures["systems"])]
    keys = ("branch", "per_1000_words") if design.task == "mqm" else ()
    found = {
        "systems": [tables.systems_table(figures, measure) for measure in measures],
        "differences": [tables.differences_table(figures)],
        "errors": [tables.errors_table(figures, judged, design.categories, key) for key in keys],
        "agreement": tables.agreement_tables(figures),
        "correlations": [
            tables.correlations_table(
                "Correlations", [one for one in figures["correlations"] if one["against"] in results.targets]
            )
        ],
    }
    return {name: [table for table in some if table.rows] for name, some in found.items()}


def _ranges(figures: Figures, measure: HumanMeasure) -> IntervalChart:
    shown = {
        one["name"]: NumberCell(
            one[measure.name], 2, one["intervals"][measure.name] and tuple(one["intervals"][measure.name])
        )
        for one in figures["systems"]
        if one[measure.name] is not None
    }
    x = fit_axis(value for one in shown.values() for value in (one.value, *(one.interval or ())))
    return IntervalChart(
        f"{title_of(measure.name)}: {'higher' if measure.higher_is_better else 'lower'} is better", x, shown
    )


def _distribution(figures: Figures, measure: HumanMeasure) -> Chart:
    given = np.nan_to_num(measure.values, nan=np.nanmin([*measure.values, np.inf]))
    edges = (
        np.array([*measure.steps, np.inf])
        if measure.steps
        else np.histogram_bin_edges(given[np.isfinite(given)], _BINS)
    )
    names = [f"{low:g}" if measure.steps else f"{low:.3g}–{high:.3g}" for low, high in pairwise(edges)]
    series = []
    for one in figures["systems"]:
        found = one["summary"][measure.name].get("distribution", {})
        counts = np.histogram(list(map(float, found)), edges, weights=list(found.values()))[0]
        series.append(Series(one["name"], (100 * counts / max(1, counts.sum())).tolist()))
    return category_chart(f"{title_of(measure.name)}: per cent of the answers", names, series)


def _commonest(figures: Figures, most: int) -> list[str]:
    totals: dict[str, int] = {}
    for one in figures["systems"]:
        for name, counts in one["categories"].items():
            totals[name] = totals.get(name, 0) + counts["label"]
    return [name for name in sorted(totals, key=lambda name: -totals[name]) if totals[name]][:most]


def _bars(figures: Figures) -> list[tuple[str, list[tuple[str, float, str]]]]:
    """For each of the commonest labels, each system's errors per 1,000 words."""
    return [
        (
            name,
            [
                (
                    one["name"],
                    round(1000 * one["categories"].get(name, {}).get("label", 0) / max(1, one["words"]), 1),
                    f"c{at % 8}",
                )
                for at, one in enumerate(figures["systems"])
            ],
        )
        for name in _commonest(figures, 6)
    ]


def _pies(figures: Figures) -> list[PieChart]:
    names, found = _commonest(figures, _MOST_SLICES - 1), []
    for one in figures["systems"]:
        counts = {name: one["categories"].get(name, {}).get("label", 0) for name in names}
        if one["errors"]:
            found.append(
                pie_chart(one["name"], counts | {"All others": one["errors"] - sum(counts.values())})
            )
    return found


def _by_label(figures: Figures, measure: HumanMeasure, names: Sequence[str]) -> Chart:
    scores = [{one["name"]: one[measure.name] for one in part["systems"]} for part in figures["by"].values()]
    series = [Series(name, [own.get(name) or 0 for own in scores]) for name in names]
    return category_chart(f"{title_of(measure.name)} by label", list(figures["by"]), series)


def _scatters(results: CampaignAnalysis, names: Sequence[str]) -> list[XyChart]:
    charts, values = [], results.table
    for metric, each in results.automatic.sentences.items():
        ours = each[:, values.item_numbers]
        for target, theirs in results.targets.items():
            places = np.argwhere(~np.isnan(ours + theirs)).tolist()
            points: dict[str, list[ChartPoint]] = {name: [] for name in names}
            for system, item in random.Random(1).sample(places, min(len(places), _MOST_POINTS)):
                key = values.campaign.items[values.item_numbers[item]].key
                points[values.design.systems[system]].append(
                    ChartPoint(ours[system, item], theirs[system, item], f"sentence {key}")
                )
            drawn = f", {_MOST_POINTS} sentences at random" * (len(places) > _MOST_POINTS)
            charts += [xy_chart(f"{title_of(target)}{drawn}", points, title_of(metric))] if places else []
    return charts
