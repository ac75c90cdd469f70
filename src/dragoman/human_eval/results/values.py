"""Judgements as numbers: one row for each, with a column for each thing measured."""

from collections.abc import Iterator
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from dragoman.human_eval.campaign import MQM, RANK, Campaign, Category, Judgement
from dragoman.kernels.ragged import Array

_SAME_TEXT = 0.95
_MOST_STEPS = 11  # of a scale on which two raters could be expected to give the very same answer


class Measure(NamedTuple):
    name: str
    values: Array  # NaN where there is none
    higher_is_better: bool
    steps: list[float]  # all that it can be, unless there are many


class Values:
    def __init__(self, campaign: Campaign, judgements: list[Judgement]) -> None:
        self.campaign, self.design, self.judgements = campaign, campaign.design, judgements
        numbers = {name: at for at, name in enumerate(self.design.systems)}
        self.item_numbers, self.item = np.unique(
            np.array([one.item for one in judgements], int), return_inverse=True
        )
        self.rater = np.array([one.rater for one in judgements], int)
        self.system = np.array([numbers[one.system] for one in judgements], int)
        self.texts = list(map(campaign.text_of, judgements))

    @cached_property
    def measures(self) -> list[Measure]:
        if self.design.task == "mqm":
            penalties = [sum(error.penalty for error in one.verdict.errors) for one in self.judgements]
            return [Measure(MQM, np.where(self._saw_nothing, np.nan, np.round(penalties, 6)), False, [])]
        if self.design.task == "ranking":
            return [Measure(RANK, self._ranks(), False, list(range(1, len(self.design.systems) + 1)))]
        measures = []
        for scale in self.design.scales:
            values, steps = (
                self._scores(scale.name),
                np.arange(scale.low, min(scale.high, scale.low + _MOST_STEPS) + 1),
            )
            has_steps = len(steps) <= _MOST_STEPS and np.isin(values[~np.isnan(values)], steps).all()
            measures.append(
                Measure(scale.name, values, scale.higher_is_better, steps.tolist() if has_steps else [])
            )
        return measures

    def _scores(self, name: str) -> Array:
        return np.array([one.verdict.scores.get(name, np.nan) for one in self.judgements], float)

    def _ranks(self) -> Array:
        """One more than the systems that were put above, so that 1, 1, 2 and 1, 1, 3 say the same."""
        given, ranks = self._scores(RANK), np.full(len(self.judgements), np.nan)
        for rows in self.screens():
            ranks[rows] = 1 + (given[rows, None] > given[rows]).sum(axis=1)
        return ranks

    def screens(self) -> Iterator[Array]:
        """The rows of each rater and item."""
        return groups(self.item * len(self.campaign.raters) + self.rater)

    @cached_property
    def _saw_nothing(self) -> Array:
        """An empty cell, where another rater had a text, is no flawless translation."""
        return np.array([one.verdict.text == "" and not one.verdict.errors for one in self.judgements], bool)

    @cached_property
    def own_errors(self) -> dict[Category, Array]:
        counts = {category: np.zeros(len(self.judgements), np.int32) for category in self.design.categories}
        for row, one in enumerate(self.judgements):
            for error in one.verdict.errors:
                counts[error.category][row] += 1
        return counts

    @cached_property
    def used_categories(self) -> set[Category]:
        """Those that anyone has marked in the whole campaign, and those above them."""
        marked = {
            error.category for judgement in self.campaign.judgements for error in judgement.verdict.errors
        }
        return {category[:depth] for category in marked for depth in range(1, len(category) + 1)}

    @cached_property
    def branch_errors(self) -> dict[Category, Array]:
        """With those below. The empty path has them all."""
        counts = {(): np.zeros(len(self.judgements), np.int32)} | {
            key: own.copy() for key, own in self.own_errors.items()
        }
        for category in reversed(self.design.categories):
            counts[category[:-1]] += counts[category]
        return counts

    def means(self, values: Array) -> Array:
        """Average over raters, into [system, item]."""
        given = ~np.isnan(values)
        sums, counts = np.zeros((2, len(self.design.systems), len(self.item_numbers)))
        np.add.at(sums, (self.system[given], self.item[given]), values[given])
        np.add.at(counts, (self.system[given], self.item[given]), 1)
        means: Array = sums / np.where(counts, counts, np.nan)
        return means

    def score(self, measure: Measure, rows: Array) -> float | None:
        """Average one system's rows over raters, and then over sentences."""
        rows = rows[~np.isnan(measure.values[rows])]
        if not len(rows):
            return None
        sentence = np.unique(self.item[rows], return_inverse=True)[1]
        return fmean(np.bincount(sentence, measure.values[rows]) / np.bincount(sentence))

    @cached_property
    def damaged(self) -> Array:
        """The items of which raters were shown different texts. A slip of the keyboard is no difference."""
        first: dict[tuple[int, str], str] = {}
        differs = [
            Indel.normalized_similarity(first.setdefault((one.item, one.system), text), text) < _SAME_TEXT
            for one, text in zip(self.judgements, self.texts, strict=True)
        ]
        return np.unique(self.item[np.array(differs, bool)])

    @cached_property
    def unit(self) -> Array:
        """What was judged. Systems whose one text was shown once are one unit."""
        numbers: dict[tuple[int, str], int] = {}
        keys = ((judgement.item, self.campaign.judged_as(judgement)) for judgement in self.judgements)
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def groups(keys: Array) -> Iterator[Array]:
    """The rows of each key, in the keys' order."""
    order = np.argsort(keys, kind="stable")
    return iter(np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else ())
