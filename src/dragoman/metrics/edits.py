"""Edits for each word of the reference: TER (Snover et al. 2006), WER and PER."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence

import numpy as np
import sacrebleu
from rapidfuzz.distance import Levenshtein

from dragoman.kernels.ragged import Array
from dragoman.metrics.base import SegmentMetric, Words, ratio
from dragoman.metrics.texts import References, Text


class EditRate(SegmentMetric):
    higher_is_better = False

    @abstractmethod
    def edits(self, output: Words, references: list[Words]) -> tuple[float, float]:
        """How many, and the length that they are counted against."""

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.word_tokeniser}

    def read(self, text: Text) -> Sequence[Words]:
        return text.words

    def statistics(self, output: Text) -> Array:
        rows = [self.edits(words, references or [[]]) for words, references in self.segments(output)]
        return np.array(rows, float)

    def score(self, totals: Array) -> Array:
        edits, length = totals[..., 0], totals[..., 1]
        return 100 * np.where(length > 0, ratio(edits, length), edits > 0)


class Ter(EditRate):
    title = "TER"
    about = "Words to add, drop, change or move, for every 100 words of the reference."
    longest = 500

    def __init__(self, references: References) -> None:
        super().__init__(references)
        self._ter = sacrebleu.TER()

    def parameters(self) -> dict[str, object]:
        return {"case": "lc", **super().parameters(), "sacrebleu": sacrebleu.__version__}

    def edits(self, output: Words, references: list[Words]) -> tuple[float, float]:
        found = self._ter.sentence_score(" ".join(output), list(map(" ".join, references)))
        return found.num_edits, found.ref_length


class Wer(EditRate):
    title = "WER"
    about = "Words to add, drop or change, for every 100 words of the reference."
    longest = 100_000

    def edits(self, output: Words, references: list[Words]) -> tuple[float, float]:
        return min((Levenshtein.distance(output, reference), len(reference)) for reference in references)


class Per(EditRate):
    title = "PER"
    about = "Words to add, drop or change for every 100 words of the reference, if order does not matter."

    def edits(self, output: Words, references: list[Words]) -> tuple[float, float]:
        return min(
            (max(len(output), len(words)) - (Counter(output) & Counter(words)).total(), len(words))
            for words in references
        )
