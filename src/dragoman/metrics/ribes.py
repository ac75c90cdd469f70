"""RIBES (Isozaki et al. 2010): how well the shared words keep the reference's order."""

import math
from bisect import bisect_left, insort

from dragoman.metrics.base import MeanMetric, Words

_ALPHA, _BETA = 0.25, 0.10


class Ribes(MeanMetric):
    title = "RIBES"
    about = "How well the word order agrees with the reference, from 0 to 1."
    longest = 500

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.tokeniser, "alpha": _ALPHA, "beta": _BETA}

    def compare(self, output: Words, reference: Words) -> float:
        symbols = {word: chr(number) for number, word in enumerate({*output, *reference})}
        ours, theirs = ("".join(map(symbols.__getitem__, words)) for words in (output, reference))
        places = [place for at in range(len(ours)) if (place := _place(ours, theirs, at)) is not None]
        if len(places) < min(2, len(reference)) or not places:
            return 0.0
        brevity = min(1.0, math.exp(1 - len(reference) / len(output)))
        return float(_ascending_share(places) * (len(places) / len(output)) ** _ALPHA * brevity**_BETA)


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
