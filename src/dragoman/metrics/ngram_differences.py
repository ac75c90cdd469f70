"""The words and phrases that one system matches more often than another, or that a system often misses."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array
from dragoman.metrics.ngrams import match_ngrams, number_ngrams
from dragoman.metrics.tokenisation import References, TokenisedText

_MAX_ORDER = 3
_MAX_LISTED = 10
_LARGE_TEST_SET = 100  # In more segments than this, a lead of one match is not listed.


class NgramDifference(NamedTuple):
    """An n-gram of the references, and how often each of two systems matches it."""

    text: str
    first_count: int
    second_count: int

    @property
    def lead(self) -> int:
        """Return how many more matches the first system has."""
        return self.first_count - self.second_count


class NgramDifferences(NamedTuple):
    """The unigrams and the longer n-grams in which one system leads another most, the largest lead first."""

    words: list[NgramDifference]
    phrases: list[NgramDifference]


class NgramMatchCounter:
    """Counts how often a system matches each distinct n-gram of the references."""

    def __init__(self, references: References) -> None:
        self._references = references
        tokens = references.token_ids
        self._ngram_id_at = np.zeros((_MAX_ORDER, len(tokens.values)), np.int64)  # [order, position]
        self._occurrences: list[Array] = []  # For each order, a position at which each n-gram starts.
        single_group = np.zeros(tokens.n_rows)
        for order_index, (starts, ngram_ids) in enumerate(number_ngrams(tokens, single_group, _MAX_ORDER)):
            self._ngram_id_at[order_index, starts] = ngram_ids
            occurrences = np.empty(ngram_ids.max(initial=-1) + 1, np.int64)
            occurrences[ngram_ids] = starts
            self._occurrences.append(occurrences)

    def count_matches(self, hypotheses: TokenisedText) -> list[Array]:
        """Return, for each order, the clipped matches of each n-gram id over the whole test set."""
        counts = [np.zeros(len(occurrences), np.int64) for occurrences in self._occurrences]
        for matches in match_ngrams(hypotheses.token_ids, self._references.token_ids, _MAX_ORDER):
            ngram_ids = self._ngram_id_at[matches.order - 1, matches.positions]
            np.add.at(counts[matches.order - 1], ngram_ids, matches.counts)
        return counts

    def compare(self, first: list[Array], second: list[Array]) -> NgramDifferences:
        """List the n-grams in which the first system leads most, from two results of `count_matches`."""
        words, *longer = (
            self._largest_leads(order_index, first[order_index], second[order_index])
            for order_index in range(_MAX_ORDER)
        )
        phrases: list[NgramDifference] = []
        # Of equal leads the longer phrase comes first, and then hides the phrases inside it.
        for phrase in sorted(chain(*reversed(longer)), key=lambda phrase: -phrase.lead):
            if not any(f" {phrase.text} " in f" {listed.text} " for listed in phrases):
                phrases.append(phrase)
        return NgramDifferences(words[:_MAX_LISTED], phrases[:_MAX_LISTED])

    def _largest_leads(self, order_index: int, first: Array, second: Array) -> list[NgramDifference]:
        references = self._references
        min_lead = 2 if references.n_segments > _LARGE_TEST_SET else 1
        candidates = np.flatnonzero(first - second >= min_lead)
        # A lead counts for less in a common word, where some of it is chance.
        salience = (first - second)[candidates] / np.sqrt((first + second)[candidates] + 4)
        differences: list[NgramDifference] = []
        for ngram_id in candidates[np.argsort(-salience, kind="stable")]:
            start = self._occurrences[order_index][ngram_id]
            token_ids = references.token_ids.values[start : start + order_index + 1]
            tokens = [references.vocabulary.words[token_id] for token_id in token_ids]
            if all(any(map(str.isalpha, token)) for token in tokens):
                differences.append(
                    NgramDifference(" ".join(tokens), int(first[ngram_id]), int(second[ngram_id]))
                )
            if len(differences) == _MAX_LISTED:
                break
        return sorted(differences, key=lambda difference: -difference.lead)
