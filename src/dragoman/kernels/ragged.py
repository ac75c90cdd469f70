"""A ragged array keeps rows of different lengths, such as sentences or phrases, in two flat arrays."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


class Ragged(NamedTuple):
    """Rows of different lengths, of which row r is `values[offsets[r] : offsets[r + 1]]`.

    Kernels can read the two fields, but cannot call the methods.
    """

    values: Array
    offsets: Array  # int64 [rows + 1]

    @property
    def n_rows(self) -> int:
        """Return the number of rows."""
        return len(self.offsets) - 1

    def lengths(self) -> Array:
        """Return the length of each row."""
        return np.diff(self.offsets)

    def row(self, row: int) -> Array:
        """Return a view of one row."""
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def row_indices(self) -> Array:
        """Return, for each value, the index of the row that it is in."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.lengths())

    def slice_rows(self, start: int, stop: int) -> "Ragged":
        """Return the rows from `start` up to `stop`, without copying their values."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def take(self, rows: Array) -> "Ragged":
        """Copy the rows with these indices, in this order."""
        starts = self.offsets[rows]
        return gather(self.values, starts, self.offsets[rows + 1] - starts)

    def to_lists(self) -> list[list[Any]]:
        """Convert the rows to lists of Python values."""
        values = self.values.tolist()
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def lengths_to_offsets(lengths: Array | Sequence[int]) -> Array:
    """Return where rows of these lengths start, followed by where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def from_lists(rows: Sequence[Sequence[Any]], dtype: DTypeLike = np.int32) -> Ragged:
    """Build a ragged array from Python sequences."""
    offsets = lengths_to_offsets([len(row) for row in rows])
    return Ragged(np.fromiter(chain.from_iterable(rows), dtype, offsets[-1]), offsets)


def gather(values: Array, starts: Array, lengths: Array) -> Ragged:
    """Copy slices of `values`, each given by its start and its length, into the rows of a ragged array."""
    offsets = lengths_to_offsets(lengths)
    positions = np.repeat(starts - offsets[:-1], lengths)
    positions += np.arange(offsets[-1])
    return Ragged(values.take(positions, axis=0), offsets)


def concatenate(parts: Iterable[Ragged]) -> Ragged:
    """Join the rows of one or more ragged arrays."""
    values, lengths = zip(*((part.values, part.lengths()) for part in parts), strict=True)
    return Ragged(np.concatenate(values), lengths_to_offsets(np.concatenate(lengths)))
