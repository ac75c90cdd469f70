"""chrF (Popović 2015) and, with word n-grams as well, chrF++ (Popović 2017), as sacrebleu computes them."""

import string
from functools import cache
from itertools import chain

import numpy as np

from dragoman.kernels.ragged import Array, Ragged, from_lists
from dragoman.metrics.base import Metric, safe_divide
from dragoman.metrics.ngrams import match_counts, ngram_counts
from dragoman.metrics.tokenisation import References, TokenisedText
from dragoman.text.vocabulary import Vocabulary

_BETA = 2


class Chrf(Metric):
    title = "chrF"
    about = (
        "Overlap with the reference in runs of letters, from 0 to 100. A wrong ending costs only a little."
    )

    def __init__(self, references: References, word_order: int = 0) -> None:
        super().__init__(references)
        self._orders = references.options.char_order, word_order
        vocabulary = Vocabulary()
        self._number = cache(lambda chunk: vocabulary.add(_split_off_mark(chunk)))
        self._sets = [self._symbols(text) for text in references.sets]

    def parameters(self) -> dict[str, object]:
        return {"eff": "yes", "nc": self._orders[0], "nw": self._orders[1], "space": "no"}

    def statistics(self, output: TokenisedText) -> Array:
        ours = self._symbols(output)
        each = np.stack([self._against(ours, theirs) for theirs in self._sets])
        best = np.where(self.references.present, self.score(each), -1).argmax(axis=0)
        return np.asarray(each[best, np.arange(len(best))])

    def score(self, totals: Array) -> Array:
        matched, ours, theirs = np.split(totals, 3, axis=-1)
        orders = ((ours > 0) & (theirs > 0)).sum(axis=-1)
        precision, recall = (
            safe_divide(safe_divide(matched, side).sum(axis=-1), orders) for side in (ours, theirs)
        )
        return 100 * safe_divide((1 + _BETA**2) * precision * recall, _BETA**2 * precision + recall)

    def _symbols(self, text: TokenisedText) -> list[Ragged]:
        if not self._orders[1]:
            return [text.characters]
        words = [list(chain.from_iterable(map(self._number, line.split()))) for line in text.lines]
        return [text.characters, from_lists(words)]

    def _against(self, output: list[Ragged], reference: list[Ragged]) -> Array:
        matched = np.hstack(list(map(match_counts, output, reference, self._orders)))
        ours, theirs = (
            np.hstack(list(map(ngram_counts, text, self._orders))) for text in (output, reference)
        )
        return np.hstack([matched, ours * (theirs > 0), theirs])


class ChrfPlusPlus(Chrf):
    title = "chrF++"
    about = (
        "Overlap with the reference in runs of letters and of words, from 0 to 100. "
        "A wrong ending costs less than in BLEU."
    )

    def __init__(self, references: References) -> None:
        super().__init__(references, references.options.word_order)


def _split_off_mark(chunk: str) -> list[str]:
    """The metric's own tokenising: one ASCII mark at most, from the end if there is one."""
    if len(chunk) > 1 and chunk[-1] in string.punctuation:
        return [chunk[:-1], chunk[-1]]
    return [chunk[0], chunk[1:]] if len(chunk) > 1 and chunk[0] in string.punctuation else [chunk]
