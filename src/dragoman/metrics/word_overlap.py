"""Overlap of words: METEOR (Banerjee and Lavie 2005), GTM (Turian et al. 2003), ROUGE (Lin 2004)."""

import math
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import LCSseq

from dragoman.kernels.ragged import Array
from dragoman.metrics.base import MeanMetric, SegmentMetric, Words, safe_divide
from dragoman.metrics.ngrams import match_words, run_lengths
from dragoman.metrics.tokenisation import References, TokenisedText
from dragoman.text.morphology import Stemmer

_METEOR_ALPHA, _METEOR_BETA, _METEOR_GAMMA = 0.9, 3, 0.5


class Meteor(MeanMetric):
    title = "METEOR (exact+stem)"
    about = (
        "Words that match exactly or by their stem, with a penalty for broken order, from 0 to 1. "
        "It knows no synonyms, so it does not compare with Meteor 1.5."
    )
    max_tokens = 1000

    def __init__(self, references: References) -> None:
        super().__init__(references)
        self._stemmer = Stemmer(references.options.language)

    def parameters(self) -> dict[str, object]:
        matching = {"match": "exact+stem", "stem": self._stemmer.name, "synonyms": "no"}
        weights = {"alpha": _METEOR_ALPHA, "beta": _METEOR_BETA, "gamma": _METEOR_GAMMA}
        return {"case": "lc", "tok": self.references.tokeniser, **matching, **weights}

    def units(self, text: TokenisedText) -> Sequence[Words]:
        return [[token.lower() for token in tokens] for tokens in text.tokens]

    def segment_score(self, output: Words, reference: Words) -> float:
        paired: dict[int, int] = {}
        match_words(output, reference, paired)
        match_words(list(map(self._stemmer.stem, output)), list(map(self._stemmer.stem, reference)), paired)
        if not paired:
            return 0.0
        mean = len(paired) / (_METEOR_ALPHA * len(reference) + (1 - _METEOR_ALPHA) * len(output))
        return mean * (1 - _METEOR_GAMMA * (len(run_lengths(paired)) / len(paired)) ** _METEOR_BETA)


class Gtm(SegmentMetric):
    title = "GTM"
    about = "The balance of precision and recall of words, from 0 to 1."
    decimals = 4
    max_tokens = 1000
    exponent = 1

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.tokeniser, "exponent": self.exponent}

    def statistics(self, output: TokenisedText) -> Array:
        rows = []
        for words, references in self.pair_segments(output):
            each = [(self._size(words, theirs), len(words) + len(theirs)) for theirs in references or [[]]]
            rows.append(max(each, key=lambda row: row[0] / max(row[1], 1)))
        return np.array(rows)

    def score(self, totals: Array) -> Array:
        return 2 * safe_divide(totals[..., 0], totals[..., 1])

    def _size(self, output: Words, reference: Words) -> float:
        paired: dict[int, int] = {}
        match_words(output, reference, paired)
        return float(sum(length**self.exponent for length in run_lengths(paired)) ** (1 / self.exponent))


class Gtm2(Gtm):
    title = "GTM-2"
    about = "The balance of precision and recall of words, with long runs counting for more, from 0 to 1."
    exponent = 2


class RougeL(MeanMetric):
    title = "ROUGE-L"
    about = "The longest sequence of words shared with the reference, gaps allowed, from 0 to 1."
    max_tokens = 100_000

    def parameters(self) -> dict[str, object]:
        return {"case": "lc", "tok": self.references.tokeniser, "punct": "no", "measure": "f1"}

    def units(self, text: TokenisedText) -> Sequence[Words]:
        return [[token.lower() for token in tokens if any(map(str.isalnum, token))] for tokens in text.tokens]

    def segment_score(self, output: Words, reference: Words) -> float:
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


# RIBES (Isozaki et al. 2010): how well the shared words keep the reference's order.


_RIBES_ALPHA, _RIBES_BETA = 0.25, 0.10


class Ribes(MeanMetric):
    title = "RIBES"
    about = "How well the word order agrees with the reference, from 0 to 1."
    max_tokens = 500

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.tokeniser, "alpha": _RIBES_ALPHA, "beta": _RIBES_BETA}

    def segment_score(self, output: Words, reference: Words) -> float:
        symbols = {word: chr(number) for number, word in enumerate({*output, *reference})}
        ours, theirs = ("".join(map(symbols.__getitem__, words)) for words in (output, reference))
        places = [place for at in range(len(ours)) if (place := _place(ours, theirs, at)) is not None]
        if len(places) < min(2, len(reference)) or not places:
            return 0.0
        brevity = min(1.0, math.exp(1 - len(reference) / len(output)))
        return float(
            _ascending_share(places) * (len(places) / len(output)) ** _RIBES_ALPHA * brevity**_RIBES_BETA
        )


def _place(output: str, reference: str, at: int) -> int | None:
    """Where a word stands in the reference, by the least context that is unique in both sentences."""
    for reach in range(len(output)):
        contexts = [(at - reach, at + 1), (at, at + reach + 1)]
        shared = [
            (start, stop)
            for start, stop in contexts
            if start >= 0 and stop <= len(output) and output[start:stop] in reference
        ]
        if not shared:
            break
        for start, stop in shared:
            context = output[start:stop]
            if all(text.find(context) == text.rfind(context) for text in (output, reference)):
                return reference.find(context) + at - start
    return None


def _ascending_share(places: list[int]) -> float:
    """Kendall's tau, on a scale from 0 to 1."""
    earlier: list[int] = []
    ascending = 0
    for place in places:
        ascending += bisect_left(earlier, place)
        insort(earlier, place)
    return ascending / math.comb(len(places), 2) if len(places) > 1 else 1.0
