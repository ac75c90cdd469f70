"""Hashes, and the open-addressed table: any record array with an int64 field `key`."""

import numpy as np

from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged
from dragoman.kernels.spilling import SpillFolder

EMPTY = -1  # keys are never negative
HASH_START = 0x243F6A8885A308D3
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SPREAD = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


def empty_hash_table(entries: int, dtype: np.dtype[np.void], spill: SpillFolder | None = None) -> Array:
    table = (spill or np).zeros(entries * 8 // 5 + 2, dtype)
    table["key"] = EMPTY
    return table


@subkernel
def extend_hash(so_far: int, value: int) -> int:
    """Extend a hash by one value. It has 63 bits, so it can stand for the sequence that it came from."""
    bits = (np.uint64(so_far) ^ np.uint64(value)) * _GOLDEN
    bits = (bits ^ (bits >> _HALF)) * _SPREAD
    return as_int((bits ^ (bits >> _HALF)) >> np.uint64(1))


@subkernel
def hash_slice(values: Array, start: int, stop: int) -> int:
    so_far = HASH_START
    for position in range(start, stop):
        so_far = extend_hash(so_far, values[position])
    return so_far


@subkernel
def find_slot(table: Array, key: int) -> int:
    """The slot that holds `key`, or else the empty slot where it belongs."""
    scattered = (np.uint64(key) * _GOLDEN) >> _HALF
    slot = as_int((scattered * np.uint64(len(table))) >> _HALF)
    while table[slot].key != key and table[slot].key != EMPTY:
        slot = slot + 1 if slot + 1 < len(table) else 0
    return slot


def hash_rows(rows: Ragged) -> Array:
    hashes = np.empty(rows.n_rows, np.int64)
    _hash_rows(rows, hashes)
    return hashes


@kernel
def _hash_rows(rows: Ragged, hashes: Array) -> None:
    for row in range(len(hashes)):
        hashes[row] = hash_slice(rows.values, rows.offsets[row], rows.offsets[row + 1])
