"""Signs of whether the two sides of a pair translate each other, by what its corpus teaches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.alignment.sentences import dictionary
from dragoman.alignment.sentences.bead_scores import length_distance, length_evidence
from dragoman.alignment.sentences.lattice import BEAD_SHAPES, GAPS, make_band, word_evidence
from dragoman.kernels.ragged import Array, Ragged, gather

_DOUBTFUL_ODDS = -2.0
_TAIL = 0.6  # where the last part of a sentence starts


class StemmedTexts(NamedTuple):
    words: Ragged
    lengths: Array

    def take(self, rows: Array) -> "StemmedTexts":
        return StemmedTexts(self.words.take(rows), self.lengths[rows])


class PairScorer:
    def __init__(self, pairs: Sequence[tuple[str, str]], trusted: Array, threads: int) -> None:
        self._stems = dictionary.Stems()
        self.source, self.target = (self.encode([pair[side] for pair in pairs]) for side in (0, 1))
        self._ratio = float(np.median(((self.target.lengths + 1) / (self.source.lengths + 1))[trusted]))
        odds = length_evidence(self.source.lengths, self.target.lengths, self._ratio)
        for _ in range(2):  # The second time, it learns without the pairs that the first found wrong.
            rows = np.flatnonzero(trusted & (odds > _DOUBTFUL_ODDS))
            taught = self.source.take(rows).words, self.target.take(rows).words
            self._tables = dictionary.tables(
                self.source.words, self.target.words, taught, len(self._stems.numbers) + 1, threads
            )
            odds = self.log_odds(self.source, self.target)

    def encode(self, texts: Sequence[str]) -> StemmedTexts:
        """Later on, only for the corpus's own words."""
        return StemmedTexts(self._stems.of(texts), np.array([len(text) - text.count(" ") for text in texts]))

    def log_odds(self, source: StemmedTexts, target: StemmedTexts) -> Array:
        """Of each pair against chance, as a logarithm."""
        steps = np.arange(source.words.n_rows + 1)
        words = word_evidence(
            source.words, target.words, self._tables, make_band(steps, steps + 1), BEAD_SHAPES[: GAPS + 1]
        )
        odds: Array = words[1:, GAPS] + length_evidence(source.lengths, target.lengths, self._ratio)
        return odds

    def length_excess(self, source: StemmedTexts, target: StemmedTexts) -> Array:
        """By how many standard deviations each target is too long."""
        return length_distance(source.lengths, target.lengths, self._ratio)[0]

    def features(self, source: StemmedTexts, target: StemmedTexts) -> list[Array]:
        sizes = [side.words.lengths() + 1 for side in (source, target)]
        return [
            self.log_odds(source, target) / np.sqrt(sum(sizes)),
            np.arcsinh(self.length_excess(source, target)),
            *map(np.log, sizes),
            *_unmet(source.words, target.words, self._tables[0]),
            *_unmet(target.words, source.words, self._tables[1]),
        ]


def _unmet(own: Ragged, other: Ragged, table: dictionary.Table) -> list[Array]:
    """How surprising the words without a translation are: in all, and in the last part. Then their share."""
    size, rows = len(table.unknown), own.row_indices().astype(np.int64)
    wanted = gather(
        table.translations.values,
        table.translations.offsets[own.values],
        table.translations.lengths()[own.values],
    )
    asking = wanted.row_indices()
    is_there = np.isin(
        rows[asking] * size + wanted.values, other.row_indices().astype(np.int64) * size + other.values
    )
    # A translation that is rare for its word, or common anywhere, proves little.
    gains = gather(table.gains, table.translations.offsets[own.values], wanted.lengths()).values
    is_unmet = np.bincount(asking, is_there * gains, len(rows)) < 2
    surprise = -np.log(table.unknown[own.values])
    is_late = np.arange(len(rows)) + 1 - own.offsets[rows] > _TAIL * own.lengths()[rows]
    unmet, late, whole = (
        np.bincount(rows, surprise * chosen, own.n_rows) for chosen in (is_unmet, is_unmet & is_late, 1)
    )
    return [np.log1p(unmet), np.log1p(late), unmet / (whole + 1)]
