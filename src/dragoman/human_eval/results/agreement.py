"""How far raters agree beyond chance. Each table is [rater, unit], with NaN where nothing was said."""

from itertools import combinations

import numpy as np
from scipy import stats

from dragoman.human_eval.campaign import RANK
from dragoman.human_eval.results.judgement_table import JudgementTable
from dragoman.human_eval.results.significance import Figures
from dragoman.kernels.ragged import Array


def cohens_kappa(table: Array) -> float | None:
    """With over two raters, the mean of each pair's, weighted by the units that they share."""
    given = (~np.isnan(table)).astype(float)
    shared = given @ given.T
    agreed, chance = np.zeros_like(shared), np.zeros_like(shared)
    for value in np.unique(table[given > 0]):
        chosen = (table == value).astype(float)
        agreed += chosen @ chosen.T
        chance += (times := chosen @ given.T) * times.T
    defined = np.triu(shared**2 > chance, 1)
    if not defined.any():
        return None
    kappas = (agreed * shared - chance)[defined] / (shared**2 - chance)[defined]
    return float(np.average(kappas, weights=shared[defined]))


def krippendorffs_alpha(table: Array, ordinal: bool = False) -> float | None:
    """For intervals, and for two classes. The ordinal distance is that between mid-ranks."""
    table = table[:, (~np.isnan(table)).sum(axis=0) > 1]
    given = ~np.isnan(table)
    if len(np.unique(table[given])) < 2:
        return None
    if ordinal:
        table[given] = stats.rankdata(table[given])
    counts, total = given.sum(axis=0), given.sum()
    within = (np.nanvar(table, axis=0, ddof=1) * counts).sum() / total
    return float(1 - within / table[given].var(ddof=1))


# Agreement between a campaign's raters.


class _Overlap:
    """The chosen judgements of the units that several raters judged."""

    def __init__(self, rater: Array, unit: Array, chosen: Array) -> None:
        pairs = np.unique(np.column_stack([unit[chosen], rater[chosen]]), axis=0)
        units, counts = np.unique(pairs[:, 0], return_counts=True)
        self._rows = np.flatnonzero(chosen & np.isin(unit, units[counts > 1]))
        raters, self._rater = np.unique(rater[self._rows], return_inverse=True)
        units, self._unit = np.unique(unit[self._rows], return_inverse=True)
        self.raters, self.units = len(raters), len(units)

    def table(self, values: Array) -> Array:
        table = np.full((self.raters, self.units), np.nan)
        table[self._rater, self._unit] = values[self._rows]
        return table


def measure_agreement(values: JudgementTable, all_sentences: bool) -> Figures | None:
    sound = ~np.isin(values.item, [] if all_sentences else values.items_with_different_texts)
    overlap, known = _Overlap(values.rater, values.unit, sound), values.design.raters_known
    if not overlap.units:
        return None
    measures = {}
    for measure in values.measures:
        table = overlap.table(measure.values)
        kappa = (
            cohens_kappa(_preferences(values, measure.values) if measure.name == RANK else table)
            if measure.steps and known
            else None
        )
        measures[measure.name] = {
            "kappa": kappa,
            "alpha": krippendorffs_alpha(table, ordinal=bool(measure.steps)),
        }
    found: Figures = {"raters": overlap.raters, "translations": overlap.units, "measures": measures}
    if values.design.task == "mqm":
        found["categories"] = _categories(values, overlap)
        found["systems"] = {
            name: _categories(values, _Overlap(values.rater, values.unit, sound & (values.system == number)))
            for number, name in enumerate(values.design.systems)
        }
    return found


def _categories(values: JudgementTable, overlap: _Overlap) -> dict[str, Figures]:
    """Whether a translation has this very label; has it or one below it; and each of those, pooled."""
    # Labels that nobody has used would add only agreement, and more of it the larger the tagset is.
    own = {
        key: overlap.table(counts > 0)
        for key, counts in values.own_errors.items()
        if key in values.used_categories
    }
    found = {}
    for branch, counts in values.branch_errors.items():
        if counts.any():
            table, below = (
                overlap.table(counts > 0),
                [one for key, one in own.items() if key[: len(branch)] == branch],
            )
            found["/".join(branch)] = {
                "label": cohens_kappa(own[branch]) if branch else None,
                "branch": cohens_kappa(table),
                "pooled": cohens_kappa(np.hstack(below)),
                "alpha": krippendorffs_alpha(table),
            }
    return found


def _preferences(values: JudgementTable, ranks: Array) -> Array:
    """For each pair of translations, which was put above, as WMT counts agreement."""
    pairs: dict[tuple[int, int], int] = {}
    said = []
    for rows in values.screens():
        ranked = sorted(dict(zip(values.unit[rows].tolist(), ranks[rows].tolist(), strict=True)).items())
        for (one, ours), (other, theirs) in combinations(ranked, 2):
            said.append(
                (values.rater[rows[0]], pairs.setdefault((one, other), len(pairs)), np.sign(ours - theirs))
            )
    rater, unit, signs = np.array(said).reshape(-1, 3).T
    return _Overlap(rater, unit, np.ones(len(said), bool)).table(signs)
