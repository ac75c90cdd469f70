"""A max-heap of (score, item) in a fixed array. Its user keeps the size."""

import numpy as np

from dragoman.kernels.jit import subkernel
from dragoman.kernels.ragged import Array

HEAP_ENTRY = np.dtype([("score", "f4"), ("item", "i4")], align=True)


@subkernel
def push(heap: Array, size: int, score: float, item: int) -> int:
    hole = size
    while hole > 0 and heap[(hole - 1) >> 1].score < score:
        heap[hole] = heap[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole].score = score
    heap[hole].item = item
    return size + 1


@subkernel
def pop(heap: Array, size: int) -> int:
    """Remove the best entry, which the caller has read from `heap[0]`."""
    size -= 1
    score, item = heap[size].score, heap[size].item
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += heap[child + 1].score > heap[child].score
        if heap[child].score <= score:
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole].score = score
    heap[hole].item = item
    return size
