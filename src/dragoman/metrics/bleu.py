"""BLEU and NIST, the two metrics of clipped n-gram precision."""

import math
from typing import NamedTuple

import numpy as np
from typing_extensions import override

from dragoman.kernels.ragged import Array, Ragged
from dragoman.metrics.base import Metric, safe_divide
from dragoman.metrics.ngrams import match_counts, match_ngrams, ngram_counts, number_ngrams
from dragoman.metrics.tokenisation import References, TokenisedText

BLEU_ORDER = 4
# These are the columns of BLEU's statistics. The hypothesis length is its number of unigrams.
_MATCHES = slice(0, BLEU_ORDER)
_NGRAMS = slice(BLEU_ORDER, 2 * BLEU_ORDER)
_HYPOTHESIS_LENGTH = BLEU_ORDER
_REFERENCE_LENGTH = -1

_NIST_ORDER = 5
_NIST_BETA = math.log(0.5) / math.log(2 / 3) ** 2  # Two thirds of the reference length halves the score.


class BleuDetails(NamedTuple):
    """The components of a corpus's BLEU. The field names are keys of `score --json`."""

    individual: list[float]  # the precision of each order, in per cent
    cumulative: list[float]  # BLEU up to each order
    brevity_penalty: float
    length_ratio: float
    length: int
    reference_length: int


class Bleu(Metric):
    """BLEU (Papineni et al. 2002), with the exponential smoothing of NIST's mteval and of sacreBLEU.

    BLEU = 100 * brevity penalty * the geometric mean of the clipped 1-gram to 4-gram precisions.
    """

    title = "BLEU"
    description = "How many runs of one to four words also occur in the reference, from 0 to 100."

    @override
    def parameters(self) -> dict[str, object]:
        return {"eff": "no", "tok": self.references.tokeniser, "smooth": "exp"}

    @override
    def statistics(self, hypotheses: TokenisedText) -> Array:
        references = self.references
        lengths = references.lengths()  # [reference set, segment]
        # The reference that is closest in length counts. Adding 0.25 breaks a tie in favour of the shorter.
        distances = np.where(references.present, abs(lengths - hypotheses.token_ids.lengths() + 0.25), np.inf)
        closest_length = np.take_along_axis(lengths, distances.argmin(axis=0)[None], axis=0)[0]
        matches = match_counts(hypotheses.token_ids, references.token_ids, BLEU_ORDER)
        return np.column_stack([matches, ngram_counts(hypotheses.token_ids, BLEU_ORDER), closest_length])

    @override
    def score(self, totals: Array) -> Array:
        return _cumulative_bleu(totals)[..., -1]

    @override
    def sentence_scores(self, statistics: Array) -> Array:
        """Score each segment with sacreBLEU's effective order: a short one uses the orders that it has."""
        orders = np.clip(statistics[:, _HYPOTHESIS_LENGTH].astype(int), 1, BLEU_ORDER)
        return np.take_along_axis(_cumulative_bleu(statistics), orders[:, None] - 1, axis=1)[:, 0]


def bleu_details(totals: Array) -> BleuDetails:
    """Break BLEU down into its components, from one row of summed statistics."""
    return BleuDetails(
        individual=(100 * safe_divide(totals[_MATCHES], totals[_NGRAMS])).tolist(),
        cumulative=_cumulative_bleu(totals).tolist(),
        brevity_penalty=float(_brevity_penalty(totals)),
        length_ratio=float(safe_divide(totals[_HYPOTHESIS_LENGTH], totals[_REFERENCE_LENGTH])),
        length=int(totals[_HYPOTHESIS_LENGTH]),
        reference_length=int(totals[_REFERENCE_LENGTH]),
    )


def _cumulative_bleu(totals: Array) -> Array:
    """Return BLEU up to each order, as [..., order]."""
    matches = totals[..., _MATCHES]
    # The k-th order without any match counts as having 1 / 2^k matches.
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    has_unigram_match = matches[..., :1] > 0
    precisions = safe_divide(smoothed, totals[..., _NGRAMS]) * has_unigram_match
    geometric_means = np.cumprod(precisions, axis=-1) ** (1 / np.arange(1, BLEU_ORDER + 1))
    return np.asarray(100 * geometric_means * _brevity_penalty(totals)[..., None])


def _brevity_penalty(totals: Array) -> Array:
    """Return exp(1 - r / c) for a hypothesis length c below the reference length r, and otherwise 1."""
    length = totals[..., _HYPOTHESIS_LENGTH]
    reference_length = totals[..., _REFERENCE_LENGTH]
    penalty = np.exp(1 - safe_divide(reference_length, length)) * (length > 0)
    return np.where(length >= reference_length, 1.0, penalty)


class Nist(Metric):
    """NIST (Doddington 2002), which weights each matched n-gram by its information in the references.

    NIST = the sum over orders of (matched information / hypothesis n-grams) * exp(beta * log²(length ratio)).
    The statistics are the information of each order, the n-grams of each order and the mean reference length.
    """

    title = "NIST"
    description = (
        "Like BLEU, but rare words count for more. From 0 up; it grows with the size of the test set."
    )
    decimals = 4

    def __init__(self, references: References) -> None:
        super().__init__(references)
        self._weights = _information_weights(references.token_ids)

    @override
    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.tokeniser, "order": _NIST_ORDER}

    @override
    def statistics(self, hypotheses: TokenisedText) -> Array:
        references = self.references
        information = np.zeros((_NIST_ORDER, references.n_segments))
        for matches in match_ngrams(hypotheses.token_ids, references.token_ids, _NIST_ORDER):
            weights = self._weights[matches.order - 1, matches.positions]
            np.add.at(information[matches.order - 1], matches.segments, matches.counts * weights)
        mean_length = safe_divide(references.lengths().sum(axis=0), references.present.sum(axis=0))
        return np.column_stack([information.T, ngram_counts(hypotheses.token_ids, _NIST_ORDER), mean_length])

    @override
    def score(self, totals: Array) -> Array:
        information = totals[..., :_NIST_ORDER]
        ngrams = totals[..., _NIST_ORDER:-1]
        length_ratio = np.clip(safe_divide(ngrams[..., 0], totals[..., _REFERENCE_LENGTH]), 1e-9, 1)
        brevity_penalty = np.exp(_NIST_BETA * np.log(length_ratio) ** 2)
        return np.asarray(safe_divide(information, ngrams).sum(axis=-1) * brevity_penalty)


def _information_weights(references: Ragged) -> Array:
    """Return the information of the n-gram that starts at each token, as [order, position].

    Info(w1..wn) = log2(count(w1..wn-1) / count(w1..wn)), with counts over all the references.
    """
    n_tokens = len(references.values)
    weights = np.zeros((_NIST_ORDER, n_tokens))
    prefix_counts = np.full(n_tokens, n_tokens)
    single_group = np.zeros(references.n_rows)
    for order_index, (starts, ngram_ids) in enumerate(number_ngrams(references, single_group, _NIST_ORDER)):
        counts = np.bincount(ngram_ids)[ngram_ids]
        weights[order_index, starts] = np.log2(prefix_counts[starts] / counts)
        prefix_counts[starts] = counts
    return weights
