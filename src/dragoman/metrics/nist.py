"""NIST (Doddington 2002): BLEU's matches, each weighted by how much it tells."""

import math

import numpy as np

from dragoman.kernels.ragged import Array, Ragged
from dragoman.metrics.base import Metric, ratio
from dragoman.metrics.ngrams import matches, ngram_counts, numbered_ngrams
from dragoman.metrics.texts import References, Text

_ORDERS = 5
_STEEPNESS = math.log(0.5) / math.log(2 / 3) ** 2  # Two thirds of the length halves the score.


class Nist(Metric):
    title = "NIST"
    about = "Like BLEU, but rare words count for more. From 0 up; it grows with the size of the test set."
    decimals = 4

    def __init__(self, references: References) -> None:
        super().__init__(references)
        self._information = _information(references.numbers)

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.tokeniser, "order": _ORDERS}

    def statistics(self, output: Text) -> Array:
        references = self.references
        bits = np.zeros((_ORDERS, references.segments))
        for order, segments, places, counts in matches(output.numbers, references.numbers, _ORDERS):
            np.add.at(bits[order - 1], segments, counts * self._information[order - 1, places])
        lengths = references.numbers.lengths().reshape(references.present.shape)
        mean_length = ratio(lengths.sum(axis=0), references.present.sum(axis=0))
        return np.column_stack([bits.T, ngram_counts(output.numbers, _ORDERS), mean_length])

    def score(self, totals: Array) -> Array:
        bits, counts = totals[..., :_ORDERS], totals[..., _ORDERS:-1]
        length = np.clip(ratio(counts[..., 0], totals[..., -1]), 1e-9, 1)
        return np.asarray(ratio(bits, counts).sum(axis=-1) * np.exp(_STEEPNESS * np.log(length) ** 2))


def _information(references: Ragged) -> Array:
    """Orders by places: the bits that the n-gram's last word adds to its others, over all the references."""
    bits = np.zeros((_ORDERS, len(references.values)))
    counts_of_prefix = np.full(len(references.values), len(references.values))
    for order, (starts, numbers) in enumerate(
        numbered_ngrams(references, np.zeros(references.rows), _ORDERS)
    ):
        counts = np.bincount(numbers)[numbers]
        bits[order, starts] = np.log2(counts_of_prefix[starts] / counts)
        counts_of_prefix[starts] = counts
    return bits
