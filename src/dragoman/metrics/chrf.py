"""chrF and chrF++, as sacreBLEU computes them."""

import string
from functools import cache
from itertools import chain

import numpy as np
from typing_extensions import override

from dragoman.kernels.ragged import Array, Ragged, from_lists
from dragoman.metrics.base import Metric, safe_divide
from dragoman.metrics.ngrams import match_counts, ngram_counts
from dragoman.metrics.tokenisation import References, TokenisedText
from dragoman.text.vocabulary import Vocabulary

_BETA = 2  # Recall weighs this many times as much as precision.


class Chrf(Metric):
    """chrF (Popović 2015), the F-score of character n-grams.

    chrF = 100 * (1 + β²) * P * R / (β² * P + R), where precision P and recall R are means over the orders.
    The statistics are the matches, the hypothesis n-grams and the reference n-grams of each order.
    """

    title = "chrF"
    description = (
        "Overlap with the reference in runs of letters, from 0 to 100. A wrong ending costs only a little."
    )

    def __init__(self, references: References, word_order: int = 0) -> None:
        super().__init__(references)
        self._char_order = references.options.char_order
        self._word_order = word_order
        vocabulary = Vocabulary()
        self._word_ids = cache(lambda word: vocabulary.add(_split_off_punctuation(word)))
        self._reference_sets = [self._symbol_sequences(text) for text in references.sets]

    @override
    def parameters(self) -> dict[str, object]:
        return {"eff": "yes", "nc": self._char_order, "nw": self._word_order, "space": "no"}

    @override
    def statistics(self, hypotheses: TokenisedText) -> Array:
        symbols = self._symbol_sequences(hypotheses)
        by_set = np.stack(  # [reference set, segment, statistic]
            [self._match_statistics(symbols, references) for references in self._reference_sets]
        )
        best_set = np.where(self.references.present, self.score(by_set), -1).argmax(axis=0)
        return np.asarray(by_set[best_set, np.arange(len(best_set))])

    @override
    def score(self, totals: Array) -> Array:
        matches, hypothesis_ngrams, reference_ngrams = np.split(totals, 3, axis=-1)
        effective_order = ((hypothesis_ngrams > 0) & (reference_ngrams > 0)).sum(axis=-1)
        precision = safe_divide(safe_divide(matches, hypothesis_ngrams).sum(axis=-1), effective_order)
        recall = safe_divide(safe_divide(matches, reference_ngrams).sum(axis=-1), effective_order)
        return 100 * safe_divide((1 + _BETA**2) * precision * recall, _BETA**2 * precision + recall)

    def _symbol_sequences(self, text: TokenisedText) -> list[Ragged]:
        """Return the text as characters and, if word n-grams count, also as word ids."""
        if not self._word_order:
            return [text.characters]
        words = [list(chain.from_iterable(map(self._word_ids, line.split()))) for line in text.lines]
        return [text.characters, from_lists(words)]

    def _match_statistics(self, hypotheses: list[Ragged], references: list[Ragged]) -> Array:
        """Return the statistics against one reference set, as [segment, statistic]."""
        orders = (self._char_order, self._word_order)
        matches = np.hstack(list(map(match_counts, hypotheses, references, orders)))
        hypothesis_ngrams = np.hstack(list(map(ngram_counts, hypotheses, orders)))
        reference_ngrams = np.hstack(list(map(ngram_counts, references, orders)))
        # As in sacreBLEU, an order that the reference is too short for does not count against the hypothesis.
        return np.hstack([matches, hypothesis_ngrams * (reference_ngrams > 0), reference_ngrams])


class ChrfPlusPlus(Chrf):
    """chrF++ (Popović 2017), which adds word n-grams to chrF's orders."""

    title = "chrF++"
    description = (
        "Overlap with the reference in runs of letters and of words, from 0 to 100. "
        "A wrong ending costs less than in BLEU."
    )

    def __init__(self, references: References) -> None:
        super().__init__(references, references.options.word_order)


def _split_off_punctuation(word: str) -> list[str]:
    """Tokenise as chrF++ does: split off at most one ASCII mark, from the end by preference."""
    if len(word) > 1 and word[-1] in string.punctuation:
        return [word[:-1], word[-1]]
    if len(word) > 1 and word[0] in string.punctuation:
        return [word[0], word[1:]]
    return [word]
