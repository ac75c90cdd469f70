"""A binary max-heap of (score, item) lives in a fixed array, and its caller keeps track of the size."""

import numpy as np

from dragoman.kernels.jit import subkernel
from dragoman.kernels.ragged import Array

HEAP_ENTRY = np.dtype([("score", "f4"), ("item", "i4")], align=True)


@subkernel
def push(heap: Array, size: int, score: float, item: int) -> int:
    """Add an entry, and return the new size. The array must have room for it."""
    hole = size
    while hole > 0 and heap[(hole - 1) >> 1].score < score:
        heap[hole] = heap[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole].score = score
    heap[hole].item = item
    return size + 1


@subkernel
def pop(heap: Array, size: int) -> int:
    """Remove the best entry, which the caller has read from `heap[0]`, and return the new size."""
    size -= 1
    score = heap[size].score
    item = heap[size].item
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        # Adding the comparison picks the better child without a branch.
        child += heap[child + 1].score > heap[child].score
        if heap[child].score <= score:
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole].score = score
    heap[hole].item = item
    return size
