"""BLEU (Papineni et al. 2002), smoothed as in NIST's mteval and in sacrebleu."""

from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array
from dragoman.metrics.base import Metric, ratio
from dragoman.metrics.ngrams import match_counts, ngram_counts
from dragoman.metrics.texts import Text

ORDERS = 4
_MATCHED, _COUNTED, _LENGTH, _REFERENCE_LENGTH = slice(0, ORDERS), slice(ORDERS, 2 * ORDERS), ORDERS, -1


class BleuParts(NamedTuple):
    individual: list[float]  # the precision of each order, in per cent
    cumulative: list[float]  # BLEU up to each order
    brevity_penalty: float
    length_ratio: float
    length: int
    reference_length: int


class Bleu(Metric):
    title = "BLEU"
    about = "How many runs of one to four words also occur in the reference, from 0 to 100."

    def parameters(self) -> dict[str, object]:
        return {"eff": "no", "tok": self.references.tokeniser, "smooth": "exp"}

    def statistics(self, output: Text) -> Array:
        references = self.references
        lengths = references.numbers.lengths().reshape(references.present.shape)
        # The reference that is closest in length counts; of two, the shorter.
        distances = np.where(references.present, abs(lengths - output.numbers.lengths() + 0.25), np.inf)
        closest = np.take_along_axis(lengths, distances.argmin(axis=0)[None], axis=0)[0]
        matched = match_counts(output.numbers, references.numbers, ORDERS)
        return np.column_stack([matched, ngram_counts(output.numbers, ORDERS), closest])

    def score(self, totals: Array) -> Array:
        return _cumulative(totals)[..., -1]

    def sentence_scores(self, statistics: Array) -> Array:
        """A sentence of under four words is judged on the orders that it has."""
        orders = np.clip(statistics[:, _LENGTH].astype(int), 1, ORDERS)
        return np.take_along_axis(_cumulative(statistics), orders[:, None] - 1, axis=1)[:, 0]


def bleu_parts(totals: Array) -> BleuParts:
    return BleuParts(
        (100 * ratio(totals[_MATCHED], totals[_COUNTED])).tolist(),
        _cumulative(totals).tolist(),
        float(_brevity_penalty(totals)),
        float(ratio(totals[_LENGTH], totals[_REFERENCE_LENGTH])),
        int(totals[_LENGTH]),
        int(totals[_REFERENCE_LENGTH]),
    )


def _cumulative(totals: Array) -> Array:
    matched = totals[..., _MATCHED]
    smoothed = np.where(matched > 0, matched, 0.5 ** np.cumsum(matched == 0, axis=-1))
    precisions = ratio(smoothed, totals[..., _COUNTED]) * (matched[..., :1] > 0)
    means = np.cumprod(precisions, axis=-1) ** (1 / np.arange(1, ORDERS + 1))
    return np.asarray(100 * means * _brevity_penalty(totals)[..., None])


def _brevity_penalty(totals: Array) -> Array:
    length, wanted = totals[..., _LENGTH], totals[..., _REFERENCE_LENGTH]
    return np.where(length >= wanted, 1.0, np.exp(1 - ratio(wanted, length)) * (length > 0))
