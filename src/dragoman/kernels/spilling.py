"""Arrays that grow with the corpus. They are made in parts, and lie on disk until their pages are used."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from dragoman.kernels.ragged import Array, Ragged
from dragoman.util.threads import chunk_ranges

_MOST_BYTES_IN_MEMORY = 1 << 26


class AppendableArray:
    """A `.npy` file to which rows are added."""

    def __init__(self, path: Path) -> None:
        self._path, self.rows = path, 0
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")

    def add(self, rows: Array) -> None:
        rows = np.ascontiguousarray(rows)
        self.rows += len(rows)
        with self._path.open("r+b") as file:
            # NumPy leaves room in the header for the number of rows to grow.
            header = npy.header_data_from_array_1_0(rows) | {"shape": (self.rows, *rows.shape[1:])}
            npy.write_array_header_1_0(file, header)
            file.seek(0, 2)
            file.write(rows.reshape(-1).view(np.uint8).data)

    def mapped(self) -> Array:
        """What is read through it counts as this process's memory, until it is dropped."""
        return np.asarray(np.load(self._path, mmap_mode="r+"))


class SpillFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def pile(self) -> AppendableArray:
        return AppendableArray(self.folder() / "rows.npy")

    def zeros(self, length: int, dtype: DTypeLike) -> Array:
        at_once = _MOST_BYTES_IN_MEMORY // np.dtype(dtype).itemsize
        if length <= at_once:
            return np.zeros(length, dtype)
        # Written out, since a full disk would kill a process that fills a sparse file through a map.
        pile = self.pile()
        for start, stop in chunk_ranges(length, at_once):
            pile.add(np.zeros(stop - start, dtype))
        return pile.mapped().view(dtype)  # The file forgets that a record is aligned, and Numba minds.


@contextmanager
def open_spill_folder(parent: Path | None = None) -> Iterator[SpillFolder]:
    """Room on disk until the block ends. Arrays that are mapped by then stay usable."""
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".spill-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield SpillFolder(Path(folder))


def save_parts(parts: Iterable[tuple[Any, ...]], folder: Path) -> None:
    """Write named tuples of arrays end to end, as `save_arrays` would write them joined."""
    piles: dict[Path, AppendableArray] = {}

    def pile(path: Path) -> AppendableArray:
        if path not in piles:
            piles[path] = AppendableArray(path.with_suffix(".npy"))
        return piles[path]

    def add(field: Any, path: Path) -> None:
        if isinstance(field, Ragged):
            values, offsets = pile(path / "values"), pile(path / "offsets")
            offsets.add(field.offsets[bool(offsets.rows) :] + values.rows)
            values.add(field.values)
        elif isinstance(field, tuple):
            for name, inner in zip(field._fields, field, strict=True):  # type: ignore[attr-defined]
                add(inner, path / name)
        else:
            pile(path).add(field)

    for part in parts:
        add(part, folder)


def count_keys(parts: Iterable[Array]) -> tuple[Array, Array]:
    """The distinct integers of all parts, in order, and how often each occurs."""
    keys, counts = np.empty(0, np.int64), np.empty(0, np.int64)
    for part in parts:
        found, times = np.unique(part, return_counts=True)
        places = np.searchsorted(keys, found)
        is_known = places < len(keys)
        is_known[is_known] = keys[places[is_known]] == found[is_known]
        counts[places[is_known]] += times[is_known]
        keys = np.insert(keys, places[~is_known], found[~is_known])
        counts = np.insert(counts, places[~is_known], times[~is_known])
    return keys, counts
