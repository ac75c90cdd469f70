"""Rows of different lengths in two flat arrays: sentences, links, phrases."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


class Ragged(NamedTuple):
    values: Array
    offsets: Array  # int64, one more than there are rows: row r is values[offsets[r]:offsets[r + 1]]

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def row(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def row_indices(self) -> Array:
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.lengths())

    def slice_rows(self, start: int, stop: int) -> "Ragged":
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def take(self, rows: Array) -> "Ragged":
        starts = self.offsets[rows]
        return gather(self.values, starts, self.offsets[rows + 1] - starts)

    def to_lists(self) -> list[list[Any]]:
        values = self.values.tolist()
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def lengths_to_offsets(lengths: Array | Sequence[int]) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def from_lists(rows: Sequence[Sequence[Any]], dtype: DTypeLike = np.int32) -> Ragged:
    offsets = lengths_to_offsets([len(row) for row in rows])
    return Ragged(np.fromiter(chain.from_iterable(rows), dtype, offsets[-1]), offsets)


def gather(values: Array, starts: Array, lengths: Array) -> Ragged:
    """One row for each given stretch of `values`."""
    offsets = lengths_to_offsets(lengths)
    positions = np.repeat(starts - offsets[:-1], lengths)
    positions += np.arange(offsets[-1])
    return Ragged(values.take(positions, axis=0), offsets)


def concatenate(parts: Iterable[Ragged]) -> Ragged:
    values, lengths = zip(*((part.values, part.lengths()) for part in parts), strict=True)
    return Ragged(np.concatenate(values), lengths_to_offsets(np.concatenate(lengths)))
