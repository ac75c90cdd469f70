"""BLEU (Papineni et al. 2002), smoothed as in NIST's mteval and in sacrebleu."""

import math
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array, Ragged
from dragoman.metrics.base import Metric, safe_divide
from dragoman.metrics.ngrams import match_counts, match_ngrams, ngram_counts, number_ngrams
from dragoman.metrics.tokenisation import References, TokenisedText

BLEU_ORDER = 4
_MATCHED, _COUNTED, _LENGTH, _REFERENCE_LENGTH = (
    slice(0, BLEU_ORDER),
    slice(BLEU_ORDER, 2 * BLEU_ORDER),
    BLEU_ORDER,
    -1,
)


class BleuDetails(NamedTuple):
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

    def statistics(self, output: TokenisedText) -> Array:
        references = self.references
        lengths = references.token_ids.lengths().reshape(references.present.shape)
        # The reference that is closest in length counts; of two, the shorter.
        distances = np.where(references.present, abs(lengths - output.token_ids.lengths() + 0.25), np.inf)
        closest = np.take_along_axis(lengths, distances.argmin(axis=0)[None], axis=0)[0]
        matched = match_counts(output.token_ids, references.token_ids, BLEU_ORDER)
        return np.column_stack([matched, ngram_counts(output.token_ids, BLEU_ORDER), closest])

    def score(self, totals: Array) -> Array:
        return _cumulative_bleu(totals)[..., -1]

    def sentence_scores(self, statistics: Array) -> Array:
        """A sentence of under four words is judged on the orders that it has."""
        orders = np.clip(statistics[:, _LENGTH].astype(int), 1, BLEU_ORDER)
        return np.take_along_axis(_cumulative_bleu(statistics), orders[:, None] - 1, axis=1)[:, 0]


def bleu_details(totals: Array) -> BleuDetails:
    return BleuDetails(
        (100 * safe_divide(totals[_MATCHED], totals[_COUNTED])).tolist(),
        _cumulative_bleu(totals).tolist(),
        float(_brevity_penalty(totals)),
        float(safe_divide(totals[_LENGTH], totals[_REFERENCE_LENGTH])),
        int(totals[_LENGTH]),
        int(totals[_REFERENCE_LENGTH]),
    )


def _cumulative_bleu(totals: Array) -> Array:
    matched = totals[..., _MATCHED]
    smoothed = np.where(matched > 0, matched, 0.5 ** np.cumsum(matched == 0, axis=-1))
    precisions = safe_divide(smoothed, totals[..., _COUNTED]) * (matched[..., :1] > 0)
    means = np.cumprod(precisions, axis=-1) ** (1 / np.arange(1, BLEU_ORDER + 1))
    return np.asarray(100 * means * _brevity_penalty(totals)[..., None])


def _brevity_penalty(totals: Array) -> Array:
    length, wanted = totals[..., _LENGTH], totals[..., _REFERENCE_LENGTH]
    return np.where(length >= wanted, 1.0, np.exp(1 - safe_divide(wanted, length)) * (length > 0))


# NIST (Doddington 2002): BLEU's matches, each weighted by how much it tells.


_NIST_ORDER = 5
_NIST_BETA = math.log(0.5) / math.log(2 / 3) ** 2  # Two thirds of the length halves the score.


class Nist(Metric):
    title = "NIST"
    about = "Like BLEU, but rare words count for more. From 0 up; it grows with the size of the test set."
    decimals = 4

    def __init__(self, references: References) -> None:
        super().__init__(references)
        self._information = _information_weights(references.token_ids)

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.tokeniser, "order": _NIST_ORDER}

    def statistics(self, output: TokenisedText) -> Array:
        references = self.references
        bits = np.zeros((_NIST_ORDER, references.segments))
        for order, segments, places, counts in match_ngrams(
            output.token_ids, references.token_ids, _NIST_ORDER
        ):
            np.add.at(bits[order - 1], segments, counts * self._information[order - 1, places])
        lengths = references.token_ids.lengths().reshape(references.present.shape)
        mean_length = safe_divide(lengths.sum(axis=0), references.present.sum(axis=0))
        return np.column_stack([bits.T, ngram_counts(output.token_ids, _NIST_ORDER), mean_length])

    def score(self, totals: Array) -> Array:
        bits, counts = totals[..., :_NIST_ORDER], totals[..., _NIST_ORDER:-1]
        length = np.clip(safe_divide(counts[..., 0], totals[..., -1]), 1e-9, 1)
        return np.asarray(safe_divide(bits, counts).sum(axis=-1) * np.exp(_NIST_BETA * np.log(length) ** 2))


def _information_weights(references: Ragged) -> Array:
    """Orders by places: the bits that the n-gram's last word adds to its others, over all the references."""
    bits = np.zeros((_NIST_ORDER, len(references.values)))
    counts_of_prefix = np.full(len(references.values), len(references.values))
    for order, (starts, numbers) in enumerate(
        number_ngrams(references, np.zeros(references.n_rows), _NIST_ORDER)
    ):
        counts = np.bincount(numbers)[numbers]
        bits[order, starts] = np.log2(counts_of_prefix[starts] / counts)
        counts_of_prefix[starts] = counts
    return bits
