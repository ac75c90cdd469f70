"""Edits for each word of the reference: TER (Snover et al. 2006), WER and PER."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence

import numpy as np
import sacrebleu
from rapidfuzz.distance import Levenshtein, Prefix

from dragoman.kernels.ragged import Array
from dragoman.metrics.base import MeanMetric, SegmentMetric, Words, safe_divide
from dragoman.metrics.ngrams import shared_runs
from dragoman.metrics.tokenisation import References, TokenisedText


class EditRate(SegmentMetric):
    higher_is_better = False

    @abstractmethod
    def edits(self, output: Words, references: list[Words]) -> tuple[float, float]:
        """How many, and the length that they are counted against."""

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.word_tokeniser}

    def units(self, text: TokenisedText) -> Sequence[Words]:
        return text.words

    def statistics(self, output: TokenisedText) -> Array:
        rows = [self.edits(words, references or [[]]) for words, references in self.pair_segments(output)]
        return np.array(rows, float)

    def score(self, totals: Array) -> Array:
        edits, length = totals[..., 0], totals[..., 1]
        return 100 * np.where(length > 0, safe_divide(edits, length), edits > 0)


class Ter(EditRate):
    title = "TER"
    about = "Words to add, drop, change or move, for every 100 words of the reference."
    max_tokens = 500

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
    max_tokens = 100_000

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


# CharacTER (Wang et al. 2016): words are moved as in TER, and the other edits are counted in letters.


class CharacTer(MeanMetric):
    title = "CharacTER"
    about = "Letters to change and words to move, for each letter of the translation, from 0 to 1."
    higher_is_better = False
    max_tokens = 500

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.word_tokeniser}

    def units(self, text: TokenisedText) -> Sequence[Words]:
        return text.words

    def segment_score(self, output: Words, reference: Words) -> float:
        if not output:
            return 1.0
        # A character stands for each word, in alphabetical order, since that order settles ties.
        symbols = {word: chr(rank) for rank, word in enumerate(sorted({*output, *reference}))}
        words = dict(zip(symbols.values(), symbols, strict=True))
        before = "".join(map(symbols.__getitem__, output))
        after = _rearrange(before, "".join(map(symbols.__getitem__, reference)))
        text = " ".join(map(words.__getitem__, after))
        moves = sum(sum(len(words[symbol]) for symbol in run) / len(run) for run in _moved(before, after))
        return min(1.0, (Levenshtein.distance(text, " ".join(reference)) + moves) / len(text))


def _rearrange(output: str, reference: str) -> str:
    """Move runs to where the reference has them, for as long as the best such move saves an edit."""
    distance = Levenshtein.distance(output, reference)
    while distance:
        candidates = set()
        for ours, theirs, length in shared_runs(output, reference):
            if ours != theirs:
                rest = output[:ours] + output[ours + length :]
                candidates.add(rest[:theirs] + output[ours : ours + length] + rest[theirs:])
        saved, best = max(
            ((distance - Levenshtein.distance(moved, reference), moved) for moved in candidates),
            default=(0, ""),
        )
        if saved <= 0:
            break
        output, distance = best, distance - saved
    return output


def _moved(before: str, after: str) -> list[str]:
    """The runs that now stand further right. Each costs the mean length of its words."""
    runs, at = [], 0
    while at < len(before):
        found = -1 if before[at] == after[at] else after.find(before[at], at + 1)
        if found >= 0:
            runs.append(before[at : at + Prefix.similarity(before[at:], after[found:])])
        at += len(runs[-1]) if found >= 0 else 1
    return runs
