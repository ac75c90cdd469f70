"""Signs of whether the two sides of a pair translate each other, by what its corpus teaches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.alignment import lexicon
from dragoman.alignment.sentences.evidence import length_distance, length_evidence
from dragoman.alignment.sentences.lattice import GAPS, SHAPES, band_between, word_evidence
from dragoman.kernels.ragged import Array, Ragged, gather

_DOUBTFUL_ODDS = -2.0
_TAIL = 0.6  # where the last part of a sentence starts


class Texts(NamedTuple):
    words: Ragged
    lengths: Array

    def at(self, rows: Array) -> "Texts":
        return Texts(self.words.take(rows), self.lengths[rows])


class PairModel:
    def __init__(self, pairs: Sequence[tuple[str, str]], trusted: Array, threads: int) -> None:
        self._stems = lexicon.Stems()
        self.source, self.target = (self.read([pair[side] for pair in pairs]) for side in (0, 1))
        self._ratio = float(np.median(((self.target.lengths + 1) / (self.source.lengths + 1))[trusted]))
        odds = length_evidence(self.source.lengths, self.target.lengths, self._ratio)
        for _ in range(2):  # The second time, it learns without the pairs that the first found wrong.
            rows = np.flatnonzero(trusted & (odds > _DOUBTFUL_ODDS))
            taught = self.source.at(rows).words, self.target.at(rows).words
            self._tables = lexicon.tables(
                self.source.words, self.target.words, taught, len(self._stems.numbers) + 1, threads
            )
            odds = self.odds(self.source, self.target)

    def read(self, texts: Sequence[str]) -> Texts:
        """Later on, only for the corpus's own words."""
        return Texts(self._stems.of(texts), np.array([len(text) - text.count(" ") for text in texts]))

    def odds(self, source: Texts, target: Texts) -> Array:
        """Of each pair against chance, as a logarithm."""
        steps = np.arange(source.words.rows + 1)
        words = word_evidence(
            source.words, target.words, self._tables, band_between(steps, steps + 1), SHAPES[: GAPS + 1]
        )
        odds: Array = words[1:, GAPS] + length_evidence(source.lengths, target.lengths, self._ratio)
        return odds

    def excess(self, source: Texts, target: Texts) -> Array:
        """By how many standard deviations each target is too long."""
        return length_distance(source.lengths, target.lengths, self._ratio)[0]

    def signs(self, source: Texts, target: Texts) -> list[Array]:
        sizes = [side.words.lengths() + 1 for side in (source, target)]
        return [
            self.odds(source, target) / np.sqrt(sum(sizes)),
            np.arcsinh(self.excess(source, target)),
            *map(np.log, sizes),
            *_unmet(source.words, target.words, self._tables[0]),
            *_unmet(target.words, source.words, self._tables[1]),
        ]


def _unmet(own: Ragged, other: Ragged, table: lexicon.Table) -> list[Array]:
    """How surprising the words without a translation are: in all, and in the last part. Then their share."""
    size, rows = len(table.unknown), own.row_of_each_value().astype(np.int64)
    wanted = gather(
        table.translations.values,
        table.translations.offsets[own.values],
        table.translations.lengths()[own.values],
    )
    asking = wanted.row_of_each_value()
    is_there = np.isin(
        rows[asking] * size + wanted.values, other.row_of_each_value().astype(np.int64) * size + other.values
    )
    # A translation that is rare for its word, or common anywhere, proves little.
    gains = gather(table.gains, table.translations.offsets[own.values], wanted.lengths()).values
    is_unmet = np.bincount(asking, is_there * gains, len(rows)) < 2
    surprise = -np.log(table.unknown[own.values])
    is_late = np.arange(len(rows)) + 1 - own.offsets[rows] > _TAIL * own.lengths()[rows]
    unmet, late, whole = (
        np.bincount(rows, surprise * chosen, own.rows) for chosen in (is_unmet, is_unmet & is_late, 1)
    )
    return [np.log1p(unmet), np.log1p(late), unmet / (whole + 1)]
