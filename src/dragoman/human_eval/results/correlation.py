"""How well automatic scores follow people's."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from dragoman.human_eval.campaign import Campaign
from dragoman.human_eval.results.significance import Figures
from dragoman.kernels.ragged import Array
from dragoman.metrics.registry import METRICS, check_segment_lengths
from dragoman.metrics.tokenisation import MetricOptions, References, TokenisedText
from dragoman.text.lines import normalise

_FEWEST = 3


class MetricScores:
    """Sentence scores, each [system, item]. A system that is the reference has none."""

    def __init__(self, campaign: Campaign, metrics: Sequence[str]) -> None:
        items, systems = campaign.items, campaign.design.systems
        imported = dict.fromkeys(
            name for item in items for scores in item.metrics.values() for name in scores
        )
        self.sentences = {
            name: np.array(
                [[item.metrics.get(system, {}).get(name, np.nan) for item in items] for system in systems]
            )
            for name in imported
        }
        self._statistics: dict[str, dict[int, Array]] = {}
        if not any(item.reference for item in items):
            return
        references = References(
            [[normalise(item.reference) for item in items]], MetricOptions(campaign.design.target)
        )
        self._metrics = {name: METRICS[name](references) for name in metrics if name not in imported}
        for name in self._metrics:
            self.sentences[name], self._statistics[name] = np.full((len(systems), len(items)), np.nan), {}
        for number, system in enumerate(systems):
            scored = references.covered & np.array([system in item.outputs for item in items])
            if all(
                item.outputs.get(system, item.reference) == item.reference for item in items if item.reference
            ):
                continue
            text = TokenisedText([normalise(item.outputs.get(system, "")) for item in items], references)
            check_segment_lengths(system, text, list(self._metrics))
            for name, metric in self._metrics.items():
                statistics = self._statistics[name][number] = metric.statistics(text)
                self.sentences[name][number, scored] = metric.sentence_scores(statistics)[scored]

    def of_system(self, name: str, system: int, items: Array) -> float:
        """Over these items: as a corpus, or for imported scores their mean."""
        items = items[~np.isnan(self.sentences[name][system, items])]
        if not len(items):
            return np.nan
        if name not in self._statistics:
            return float(self.sentences[name][system, items].mean())
        return float(self._metrics[name].score(self._statistics[name][system][items].sum(axis=0)))


def correlate(ours: Array, theirs: Array, about: Mapping[str, object]) -> list[Figures]:
    """None if either side never varies."""
    both = ~np.isnan(ours + theirs)
    x, y = ours[both], theirs[both]
    if len(x) < _FEWEST or min(np.ptp(x), np.ptp(y)) < 1e-9:
        return []
    tests = {
        "pearson": stats.pearsonr(x, y),
        "spearman": stats.spearmanr(x, y),
        "kendall": stats.kendalltau(x, y),
    }
    figures = {name: float(test.statistic) for name, test in tests.items()}
    return [
        {**about, "n": len(x), **figures, "p": {name: float(test.pvalue) for name, test in tests.items()}}
    ]
