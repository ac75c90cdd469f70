"""Judgements as numbers: one row for each, with a column for each thing measured."""

import re
from collections.abc import Iterator
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from rapidfuzz.distance import Indel

from dragoman.human_eval.campaign import MQM, RANK, Campaign, Category, Judgement
from dragoman.kernels.ragged import Array

_SAME_TEXT = 0.95
_MOST_STEPS = 11  # of a scale on which two raters could be expected to give the very same answer


class HumanMeasure(NamedTuple):
    name: str
    values: Array  # NaN where there is none
    higher_is_better: bool
    steps: list[float]  # all that it can be, unless there are many


class JudgementTable:
    def __init__(self, campaign: Campaign, judgements: list[Judgement]) -> None:
        self.campaign, self.design, self.judgements = campaign, campaign.design, judgements
        numbers = {name: at for at, name in enumerate(self.design.systems)}
        self.item_numbers, self.item = np.unique(
            np.array([one.item for one in judgements], int), return_inverse=True
        )
        self.rater = np.array([one.rater for one in judgements], int)
        self.system = np.array([numbers[one.system] for one in judgements], int)
        self.texts = list(map(campaign.judged_text, judgements))

    @cached_property
    def measures(self) -> list[HumanMeasure]:
        if self.design.task == "mqm":
            penalties = [sum(error.penalty for error in one.annotation.errors) for one in self.judgements]
            return [HumanMeasure(MQM, np.where(self._saw_nothing, np.nan, np.round(penalties, 6)), False, [])]
        if self.design.task == "ranking":
            return [HumanMeasure(RANK, self._ranks(), False, list(range(1, len(self.design.systems) + 1)))]
        measures = []
        for scale in self.design.scales:
            values, steps = (
                self._scores(scale.name),
                np.arange(scale.low, min(scale.high, scale.low + _MOST_STEPS) + 1),
            )
            has_steps = len(steps) <= _MOST_STEPS and np.isin(values[~np.isnan(values)], steps).all()
            measures.append(
                HumanMeasure(scale.name, values, scale.higher_is_better, steps.tolist() if has_steps else [])
            )
        return measures

    def _scores(self, name: str) -> Array:
        return np.array([one.annotation.scores.get(name, np.nan) for one in self.judgements], float)

    def _ranks(self) -> Array:
        """One more than the systems that were put above, so that 1, 1, 2 and 1, 1, 3 say the same."""
        given, ranks = self._scores(RANK), np.full(len(self.judgements), np.nan)
        for rows in self.screens():
            ranks[rows] = 1 + (given[rows, None] > given[rows]).sum(axis=1)
        return ranks

    def screens(self) -> Iterator[Array]:
        """The rows of each rater and item."""
        return group_rows(self.item * len(self.campaign.raters) + self.rater)

    @cached_property
    def _saw_nothing(self) -> Array:
        """An empty cell, where another rater had a text, is no flawless translation."""
        return np.array(
            [one.annotation.text == "" and not one.annotation.errors for one in self.judgements], bool
        )

    @cached_property
    def own_errors(self) -> dict[Category, Array]:
        counts = {category: np.zeros(len(self.judgements), np.int32) for category in self.design.categories}
        for row, one in enumerate(self.judgements):
            for error in one.annotation.errors:
                counts[error.category][row] += 1
        return counts

    @cached_property
    def used_categories(self) -> set[Category]:
        """Those that anyone has marked in the whole campaign, and those above them."""
        marked = {
            error.category for judgement in self.campaign.judgements for error in judgement.annotation.errors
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

    def score(self, measure: HumanMeasure, rows: Array) -> float | None:
        """Average one system's rows over raters, and then over sentences."""
        rows = rows[~np.isnan(measure.values[rows])]
        if not len(rows):
            return None
        sentence = np.unique(self.item[rows], return_inverse=True)[1]
        return fmean(np.bincount(sentence, measure.values[rows]) / np.bincount(sentence))

    @cached_property
    def items_with_different_texts(self) -> Array:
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


def group_rows(keys: Array) -> Iterator[Array]:
    """The rows of each key, in the keys' order."""
    order = np.argsort(keys, kind="stable")
    return iter(np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else ())


# The part of a campaign that figures may rest on, which is the part that an export carries.


def keep_judged(campaign: Campaign) -> Campaign:
    """Leave out what nobody has judged, and put the rest in an order that no file's order of rows changes."""
    systems_of: dict[int, set[str]] = {}
    for judgement in campaign.judgements:
        systems_of.setdefault(judgement.item, set()).add(judgement.system)

    item_order = sorted(systems_of)
    keys = [campaign.items[number].key for number in item_order]
    if all(map(str.isdecimal, keys)) and len(set(keys)) == len(keys):
        item_order.sort(key=lambda number: _natural(campaign.items[number].key))
    items = []
    for number in item_order:
        item = campaign.items[number]
        outputs = {system: text for system, text in item.outputs.items() if system in systems_of[number]}
        items.append(replace(item, outputs=outputs))

    rater_order = sorted(
        {judgement.rater for judgement in campaign.judgements},
        key=lambda number: _natural(campaign.raters[number].name),
    )
    judged_systems = {judgement.system for judgement in campaign.judgements}
    systems = [system for system in campaign.design.systems if system in judged_systems]

    item_places = {number: place for place, number in enumerate(item_order)}
    rater_places = {number: place for place, number in enumerate(rater_order)}
    part = Campaign(
        replace(campaign.design, systems=systems),
        items,
        [campaign.raters[number] for number in rater_order],
        [
            Judgement(rater_places[rater], item_places[item], system, verdict)
            for rater, item, system, verdict in campaign.judgements
        ],
    )
    part.judgements = part.ordered_judgements()
    return part


def _natural(name: str) -> str:
    """A key by which `rater 2` comes before `rater 10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
