"""Averages and spreads, and whether the differences between systems could be chance."""

from collections import Counter
from itertools import combinations, product
from statistics import fmean, median, multimode
from typing import Any

import numpy as np
from scipy import stats

from dragoman.human_eval.results.judgement_table import HumanMeasure, JudgementTable
from dragoman.kernels.ragged import Array
from dragoman.metrics.significance import SIGNIFICANCE_LEVEL
from dragoman.util.threads import chunk_ranges

Figures = dict[str, Any]

_RESAMPLES, _MOST_TO_ENUMERATE, _SIGNS_AT_ONCE = 4096, 12, 2_000_000


def summarise(values: Array) -> Figures:
    """`sd` divides by n, and `sample_sd` by one less."""
    given = values[~np.isnan(values)].tolist()
    if not given:
        return {"n": 0}
    mean = fmean(given)
    squares = sum((value - mean) ** 2 for value in given)
    return {
        "n": len(given),
        "mean": mean,
        "sd": (squares / len(given)) ** 0.5,
        "sample_sd": (squares / (len(given) - 1)) ** 0.5 if len(given) > 1 else None,
        "median": median(given),
        "modes": sorted(multimode(given)),
        "distribution": {f"{value:g}": count for value, count in sorted(Counter(given).items())},
    }


def confidence_interval(sentence_means: Array) -> list[float] | None:
    """Give the 95% interval of a system's score, with its sentences as the sample."""
    sample = sentence_means[~np.isnan(sentence_means)]
    if len(sample) < 2:
        return None
    margin = float(
        stats.t.ppf(1 - SIGNIFICANCE_LEVEL / 2, len(sample) - 1) * sample.std(ddof=1) / np.sqrt(len(sample))
    )
    return [fmean(sample) - margin, fmean(sample) + margin]


def compare_systems(values: JudgementTable, measure: HumanMeasure) -> list[Figures]:
    """`p` asks whether other sentences would say the same, and `p_raters` whether other raters would."""
    names, by_item = values.design.systems, values.means(measure.values)
    pairs = list(combinations(range(len(names)), 2))
    leads = [by_item[first] - by_item[second] for first, second in pairs]
    rater_leads = [_leads_by_rater(values, measure, *pair) for pair in pairs]
    rows = zip(
        pairs,
        leads,
        rater_leads,
        randomisation_p_values(leads),
        randomisation_p_values(rater_leads),
        strict=True,
    )
    return [
        {
            "measure": measure.name,
            "first": names[first],
            "second": names[second],
            "difference": float(np.nanmean(lead)),
            "sentences": int((~np.isnan(lead)).sum()),
            "p": p,
            "p_raters": p_raters if values.design.raters_known and (~np.isnan(by_rater)).sum() > 1 else None,
        }
        for (first, second), lead, by_rater, p, p_raters in rows
        if not np.isnan(lead).all()
    ]


def _leads_by_rater(values: JudgementTable, measure: HumanMeasure, first: int, second: int) -> Array:
    """Over the sentences of which a rater judged both translations."""
    count, screens = len(values.campaign.raters), values.item * len(values.campaign.raters) + values.rater
    ours, theirs = (
        np.flatnonzero((values.system == one) & ~np.isnan(measure.values)) for one in (first, second)
    )
    _, left, right = np.intersect1d(screens[ours], screens[theirs], return_indices=True)
    raters, leads = values.rater[ours[left]], measure.values[ours[left]] - measure.values[theirs[right]]
    counts = np.bincount(raters, minlength=count)
    means: Array = np.bincount(raters, leads, count) / np.where(counts, counts, np.nan)
    return means


def randomisation_p_values(leads: list[Array]) -> list[float]:
    """A two-sided paired randomisation test, which is exact where few pairs differ."""
    if not leads:
        return []
    table = np.nan_to_num(np.column_stack(leads))
    observed = abs(table.sum(axis=0)) - 1e-9
    # Only the sizes matter. Sorted, they meet the same random signs in whatever order they were judged.
    table = np.sort(abs(table), axis=0)
    table = table[(table > 1e-12).any(axis=1)]
    chance = np.random.default_rng(1)
    beyond = np.ones(len(leads))
    for start, stop in chunk_ranges(_RESAMPLES, max(1, _SIGNS_AT_ONCE // max(1, len(table)))):
        signs = 2.0 * chance.integers(2, size=(stop - start, len(table)), dtype=bool) - 1
        beyond += (abs(signs @ table) >= observed).sum(axis=0)
    found = (beyond / (_RESAMPLES + 1)).tolist()
    for at, column in enumerate(table.T):
        if len(differing := column[abs(column) > 1e-12]) <= _MOST_TO_ENUMERATE:
            every = np.array(list(product((-1.0, 1.0), repeat=len(differing))))
            found[at] = float((abs(every @ differing) >= observed[at]).mean())
    return list(found)
