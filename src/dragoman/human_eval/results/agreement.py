"""How far raters agree beyond chance. Each table is [rater, unit], with NaN where nothing was said."""

import numpy as np
from scipy import stats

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
