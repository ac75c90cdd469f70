"""All of a campaign's figures, as `review report --json` prints them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.errors import DragomanError
from dragoman.human_eval.campaign import Campaign, Category
from dragoman.human_eval.results.agreement import measure_agreement
from dragoman.human_eval.results.correlation import MetricScores, correlate
from dragoman.human_eval.results.judgement_table import JudgementTable, group_rows, keep_judged
from dragoman.human_eval.results.significance import Figures, compare_systems, confidence_interval, summarise
from dragoman.human_eval.tagsets import find_category
from dragoman.kernels.ragged import Array
from dragoman.metrics.registry import DEFAULT_METRICS
from dragoman.text.lines import normalise


class AnalysisOptions(NamedTuple):
    metrics: Sequence[str] = DEFAULT_METRICS
    branches: Sequence[str] = ()  # to correlate for each system, and to draw
    all_sentences: bool = False  # even those of which raters saw different texts


class CampaignAnalysis(NamedTuple):
    figures: Figures
    table: JudgementTable
    automatic: MetricScores
    targets: Mapping[str, Array]  # what is drawn against each metric, as [system, item]


def analyse_campaign(campaign: Campaign, wishes: AnalysisOptions) -> CampaignAnalysis:
    """Work out all of a campaign's figures."""
    unfinished = len(campaign.unfinished)
    campaign = keep_judged(campaign)
    design, items = campaign.design, campaign.items
    branches = [find_category(name, design.categories) or _unknown(name) for name in wishes.branches]
    values, automatic = JudgementTable(campaign, campaign.judgements), MetricScores(campaign, wishes.metrics)
    labels = dict.fromkeys(items[one.item].label for one in campaign.judgements)
    by_label = {
        label: JudgementTable(
            campaign, [one for one in campaign.judgements if items[one.item].label == label]
        )
        for label in (labels if any(labels) else ())
    }
    figures = {"title": design.title, "task": design.task, **_figures(values, automatic, branches, wishes)}
    figures["by"] = {label: _figures(part, automatic, branches, wishes) for label, part in by_label.items()}
    figures["sentences"] = _sentences(values, automatic)
    figures["different_texts"] = [
        items[at].key for at in values.item_numbers[values.items_with_different_texts]
    ]
    figures["unfinished"] = unfinished
    return CampaignAnalysis(figures, values, automatic, _targets(values, [(), *branches]))


def _unknown(name: str) -> Category:
    raise DragomanError(f"this campaign has no category '{name}'; give --branch a name from its report")


def _figures(
    values: JudgementTable, automatic: MetricScores, branches: Sequence[Category], wishes: AnalysisOptions
) -> Figures:
    raters = values.campaign.raters
    return {
        "judgements": len(values.judgements),
        "judged_sentences": len(values.item_numbers),
        "systems": _systems(values, automatic),
        "differences": [one for measure in values.measures for one in compare_systems(values, measure)],
        "raters": [
            {"name": raters[values.rater[rows[0]]].name, "systems": _of_each_system(values, rows)}
            for rows in group_rows(values.rater)
            if values.design.raters_known
        ],
        "groups": _groups(values),
        "agreement": measure_agreement(values, wishes.all_sentences),
        "correlations": _correlations(values, automatic, branches),
    }


def _described(values: JudgementTable, rows: Array, with_categories: bool = True) -> Figures:
    found: Figures = {
        "summary": {measure.name: summarise(measure.values[rows]) for measure in values.measures}
    }
    if values.design.task != "mqm":
        return found
    words, errors = (
        sum(len(values.texts[row].split()) for row in rows),
        int(values.branch_errors[()][rows].sum()),
    )
    if not with_categories:
        return found | {"errors": errors}
    counts = {
        "/".join(key): (int(own[rows].sum()), int(values.branch_errors[key][rows].sum()))
        for key, own in values.own_errors.items()
    }
    return found | {
        "words": words,
        "errors": errors,
        "errors_per_1000_words": 1000 * errors / max(words, 1),
        "severities": Counter(
            one.severity or "none" for row in rows for one in values.judgements[row].verdict.errors
        ),
        "categories": {
            name: {"label": own, "branch": branch, "per_1000_words": 1000 * branch / max(words, 1)}
            for name, (own, branch) in counts.items()
            if branch
        },
    }


def _of_each_system(values: JudgementTable, rows: Array) -> list[Figures]:
    return [_of_system(values, rows[part]) for part in group_rows(values.system[rows])]


def _of_system(values: JudgementTable, rows: Array) -> Figures:
    scores = {measure.name: values.score(measure, rows) for measure in values.measures}
    return {"name": values.design.systems[values.system[rows[0]]], **scores, **_described(values, rows)}


def _systems(values: JudgementTable, automatic: MetricScores) -> list[Figures]:
    """The best first."""
    means = {measure.name: values.means(measure.values) for measure in values.measures}
    systems = []
    for rows in group_rows(values.system):
        number, items = values.system[rows[0]], values.item_numbers[np.unique(values.item[rows])]
        metrics = {name: automatic.of_system(name, number, items) for name in automatic.sentences}
        systems.append(
            _of_system(values, rows)
            | {"intervals": {name: confidence_interval(each[number]) for name, each in means.items()}}
            | {"sentences": len(items)}
            | {"metrics": {name: score for name, score in metrics.items() if not np.isnan(score)}}
        )
    main = values.measures[0]
    sign = -1 if main.higher_is_better else 1
    return sorted(
        systems, key=lambda one: np.inf if one[main.name] is None else round(sign * one[main.name], 9)
    )


def _groups(values: JudgementTable) -> list[Figures]:
    """The raters who gave each answer to each background question."""
    figures = []
    for question in values.design.questions:
        given = [normalise(rater.background.get(question.text, "")) for rater in values.campaign.raters]
        spellings = {answer.casefold(): answer for answer in [*question.options, *given[::-1]]}
        places = {key: place for place, key in enumerate(spellings)}
        group_of_rater = np.array([places[answer.casefold()] for answer in given], int)
        for rows in group_rows(group_of_rater[values.rater]):
            if answer := spellings[given[values.rater[rows[0]]].casefold()]:
                figures.append(
                    {
                        "question": question.text,
                        "answer": answer,
                        "raters": len(np.unique(values.rater[rows])),
                        "systems": _of_each_system(values, rows),
                    }
                )
    return figures


def _sentences(values: JudgementTable, automatic: MetricScores) -> list[Figures]:
    found = []
    for rows in group_rows(values.item * len(values.design.systems) + values.system):
        one, system = values.judgements[rows[0]], values.system[rows[0]]
        item, metrics = (
            values.campaign.items[one.item],
            {name: each[system, one.item] for name, each in automatic.sentences.items()},
        )
        found.append(
            {"sentence": item.key, "label": item.label, "system": one.system}
            | _described(values, rows, with_categories=False)
            | {"metrics": {name: float(score) for name, score in metrics.items() if not np.isnan(score)}}
        )
    return found


def _targets(values: JudgementTable, branches: Sequence[Category]) -> dict[str, Array]:
    targets = {measure.name: values.means(measure.values) for measure in values.measures}
    for branch in branches if values.design.task == "mqm" else ():
        counts = np.where(np.isnan(values.measures[0].values), np.nan, values.branch_errors[branch])
        targets[f"errors: {'/'.join(branch)}" if branch else "errors"] = values.means(counts)
    return targets


def _correlations(
    values: JudgementTable, automatic: MetricScores, branches: Sequence[Category]
) -> list[Figures]:
    if not automatic.sentences or not values.judgements:
        return []
    chosen = _targets(values, [(), *branches])
    every = _targets(values, [key for key, counts in values.branch_errors.items() if counts.any()]) | chosen
    found, names = [], values.design.systems
    for metric, each in automatic.sentences.items():
        ours = each[:, values.item_numbers]
        for target, theirs in every.items():
            about = {"metric": metric, "against": target, "level": "sentence", "system": None}
            found += correlate(ours, theirs, about)
            for number, name in enumerate(names if target in chosen else ()):
                found += correlate(ours[number], theirs[number], about | {"system": name})
            if target in chosen:
                judged = ~np.isnan(theirs)
                totals = [
                    automatic.of_system(metric, at, values.item_numbers[rows])
                    for at, rows in enumerate(judged)
                ]
                means = np.nansum(theirs, axis=1) / np.maximum(judged.sum(axis=1), 1)
                found += correlate(np.array(totals), means, about | {"level": "system"})
    return found
