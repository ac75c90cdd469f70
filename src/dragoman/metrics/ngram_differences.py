"""The words and phrases that tell two systems apart, or that one system gets wrong most often."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array
from dragoman.metrics.ngrams import match_ngrams, number_ngrams
from dragoman.metrics.tokenisation import References, TokenisedText

_ORDERS = 3
_LISTED = 10
_LEAST_LEAD = 2


class NgramDifference(NamedTuple):
    text: str
    ours: int
    theirs: int


class NgramDifferences(NamedTuple):
    words: list[NgramDifference]
    phrases: list[NgramDifference]


class NgramMatchCounter:
    """Counts are arrays with a place for each distinct n-gram of the references."""

    def __init__(self, references: References) -> None:
        self._references = references
        tokens = references.token_ids
        self._kind_at = np.zeros((_ORDERS, len(tokens.values)), np.int64)
        self._places: list[Array] = []
        for order, (starts, numbers) in enumerate(number_ngrams(tokens, np.zeros(tokens.n_rows), _ORDERS)):
            self._kind_at[order, starts] = numbers
            self._places.append(np.empty(numbers.max(initial=-1) + 1, np.int64))
            self._places[-1][numbers] = starts

    def right(self, output: TokenisedText) -> list[Array]:
        """For each order, how often each n-gram is in a translation whose reference has it too."""
        counts = [np.zeros(len(places), np.int64) for places in self._places]
        for order, _, places, times in match_ngrams(output.token_ids, self._references.token_ids, _ORDERS):
            np.add.at(counts[order - 1], self._kind_at[order - 1, places], times)
        return counts

    def leads(self, ours: list[Array], theirs: list[Array]) -> NgramDifferences:
        words, *longer = (self._best(order, ours[order], theirs[order]) for order in range(_ORDERS))
        phrases: list[NgramDifference] = []
        for lead in sorted(chain(*longer[::-1]), key=lambda lead: lead.theirs - lead.ours):
            if not any(f" {lead.text} " in f" {other.text} " for other in phrases):
                phrases.append(lead)
        return NgramDifferences(words[:_LISTED], phrases[:_LISTED])

    def _best(self, order: int, ours: Array, theirs: Array) -> list[NgramDifference]:
        # A lead counts for less in a common word, where some of it is chance.
        ahead = np.flatnonzero(ours - theirs >= (_LEAST_LEAD if self._references.segments > 100 else 1))
        merit = (ours - theirs)[ahead] / np.sqrt((ours + theirs)[ahead] + 4)
        leads: list[NgramDifference] = []
        for kind in ahead[np.argsort(-merit, kind="stable")]:
            start = self._places[order][kind]
            numbers = self._references.token_ids.values[start : start + order + 1]
            tokens = [self._references.vocabulary.words[number] for number in numbers]
            if all(any(map(str.isalpha, token)) for token in tokens):
                leads.append(NgramDifference(" ".join(tokens), int(ours[kind]), int(theirs[kind])))
            if len(leads) == _LISTED:
                break
        return sorted(leads, key=lambda lead: lead.theirs - lead.ours)
