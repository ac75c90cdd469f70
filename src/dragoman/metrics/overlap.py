"""Overlap of words: METEOR (Banerjee and Lavie 2005), GTM (Turian et al. 2003), ROUGE (Lin 2004)."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import LCSseq

from dragoman.kernels.ragged import Array
from dragoman.metrics.base import MeanMetric, SegmentMetric, Words, ratio
from dragoman.metrics.runs import pair_words, run_lengths
from dragoman.metrics.texts import References, Text
from dragoman.text.stems import Stemmer

_ALPHA, _BETA, _GAMMA = 0.9, 3, 0.5


class Meteor(MeanMetric):
    title = "METEOR (exact+stem)"
    about = (
        "Words that match exactly or by their stem, with a penalty for broken order, from 0 to 1. "
        "It knows no synonyms, so it does not compare with Meteor 1.5."
    )
    longest = 1000

    def __init__(self, references: References) -> None:
        super().__init__(references)
        self._stemmer = Stemmer(references.options.language)

    def parameters(self) -> dict[str, object]:
        matching = {"match": "exact+stem", "stem": self._stemmer.name, "synonyms": "no"}
        weights = {"alpha": _ALPHA, "beta": _BETA, "gamma": _GAMMA}
        return {"case": "lc", "tok": self.references.tokeniser, **matching, **weights}

    def read(self, text: Text) -> Sequence[Words]:
        return [[token.lower() for token in tokens] for tokens in text.tokens]

    def compare(self, output: Words, reference: Words) -> float:
        paired: dict[int, int] = {}
        pair_words(output, reference, paired)
        pair_words(list(map(self._stemmer.stem, output)), list(map(self._stemmer.stem, reference)), paired)
        if not paired:
            return 0.0
        mean = len(paired) / (_ALPHA * len(reference) + (1 - _ALPHA) * len(output))
        return mean * (1 - _GAMMA * (len(run_lengths(paired)) / len(paired)) ** _BETA)


class Gtm(SegmentMetric):
    title = "GTM"
    about = "The balance of precision and recall of words, from 0 to 1."
    decimals = 4
    longest = 1000
    exponent = 1

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.tokeniser, "exponent": self.exponent}

    def statistics(self, output: Text) -> Array:
        rows = []
        for words, references in self.segments(output):
            each = [(self._size(words, theirs), len(words) + len(theirs)) for theirs in references or [[]]]
            rows.append(max(each, key=lambda row: row[0] / max(row[1], 1)))
        return np.array(rows)

    def score(self, totals: Array) -> Array:
        return 2 * ratio(totals[..., 0], totals[..., 1])

    def _size(self, output: Words, reference: Words) -> float:
        paired: dict[int, int] = {}
        pair_words(output, reference, paired)
        return float(sum(length**self.exponent for length in run_lengths(paired)) ** (1 / self.exponent))


class GtmOfRuns(Gtm):
    title = "GTM-2"
    about = "The balance of precision and recall of words, with long runs counting for more, from 0 to 1."
    exponent = 2


class RougeL(MeanMetric):
    title = "ROUGE-L"
    about = "The longest sequence of words shared with the reference, gaps allowed, from 0 to 1."
    longest = 100_000

    def parameters(self) -> dict[str, object]:
        return {"case": "lc", "tok": self.references.tokeniser, "punct": "no", "measure": "f1"}

    def read(self, text: Text) -> Sequence[Words]:
        return [[token.lower() for token in tokens if any(map(str.isalnum, token))] for tokens in text.tokens]

    def compare(self, output: Words, reference: Words) -> float:
        return 1.0 if output == reference else self.overlap(output, reference)

    def overlap(self, output: Words, reference: Words) -> float:
        return 2 * LCSseq.similarity(output, reference) / (len(output) + len(reference))


class Rouge1(RougeL):
    title = "ROUGE-1"
    about = "Words shared with the reference, from 0 to 1."
    order = 1

    def overlap(self, output: Words, reference: Words) -> float:
        ours, theirs = (
            Counter(zip(*(words[skip:] for skip in range(self.order)), strict=False))
            for words in (output, reference)
        )
        return 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)


class Rouge2(Rouge1):
    title = "ROUGE-2"
    about = "Pairs of words shared with the reference, from 0 to 1."
    order = 2
