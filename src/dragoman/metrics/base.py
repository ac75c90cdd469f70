"""A metric is statistics for each segment, and a function from their sums to a score.

Resampling and grouping then only add rows up, and never read the text again.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version

import numpy as np

from dragoman.kernels.ragged import Array
from dragoman.metrics.tokenisation import References, TokenisedText

Words = Sequence[str]


class Metric(ABC):
    title: str
    about: str  # for a reader who has not met it
    higher_is_better = True
    decimals = 2
    max_tokens: int | None = None  # tokens in a segment, where time grows faster than length

    def __init__(self, references: References) -> None:
        self.references = references

    @abstractmethod
    def statistics(self, output: TokenisedText) -> Array:
        """A row for each segment."""

    @abstractmethod
    def score(self, totals: Array) -> Array:
        """From sums of rows, which lie along the last axis."""

    @abstractmethod
    def parameters(self) -> dict[str, object]: ...

    def sentence_scores(self, statistics: Array) -> Array:
        return self.score(statistics)

    def corpus_score(self, lines: Sequence[str]) -> float:
        """The corpus score of normalised translations."""
        return float(self.score(self.statistics(TokenisedText(lines, self.references)).sum(axis=0)))

    @property
    def signature(self) -> str:
        case = "lc" if self.references.options.lowercase else "mixed"
        fields = {"nrefs": self.references.count, "case": case, **self.parameters(), "version": _version()}
        return "|".join(f"{key}:{value}" for key, value in fields.items())


class SegmentMetric(Metric):
    """One that takes the segments one at a time."""

    def units(self, text: TokenisedText) -> Sequence[Words]:
        return text.tokens

    def pair_segments(self, output: TokenisedText) -> Iterator[tuple[Words, list[Words]]]:
        """Each translation, with the references that it has."""
        sets = [self.units(text) for text in self.references.sets]
        for number, words in enumerate(self.units(output)):
            present = self.references.present[:, number]
            yield words, [lines[number] for lines, is_there in zip(sets, present, strict=True) if is_there]


class MeanMetric(SegmentMetric):
    """From 0 to 1: the mean over segments, each scored against the reference that suits it best."""

    decimals = 4

    @abstractmethod
    def segment_score(self, output: Words, reference: Words) -> float: ...

    def statistics(self, output: TokenisedText) -> Array:
        best = max if self.higher_is_better else min
        scores = [
            best((self.segment_score(words, reference) for reference in references), default=0.0)
            for words, references in self.pair_segments(output)
        ]
        return np.column_stack([scores, self.references.covered])

    def score(self, totals: Array) -> Array:
        return safe_divide(totals[..., 0], totals[..., 1])


def safe_divide(part: Array, whole: Array) -> Array:
    """Zero where the whole is."""
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), 0.0)


@cache
def _version() -> str:
    return f"dragoman-{version('dragoman')}"
