"""Threads for PyTorch, each of which takes a whole part of a batch.

PyTorch's own threads are kept off. They meet after every small operation, and so crawl on a busy machine.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

from dragoman.util.threads import parallel_map

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Keep PyTorch from starting threads of its own inside this block."""
    previous = torch.get_num_threads()
    torch.set_num_threads(1)  # It may read 1 already, since CTranslate2 lowers OpenMP's number but not MKL's.
    try:
        yield
    finally:
        torch.set_num_threads(previous)


def map_on_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Apply a function to the items in parallel. The caller must be inside `one_torch_thread`."""

    def call_single_threaded(item: Item) -> Result:
        if torch.get_num_threads() > 1:  # Setting the number empties oneDNN's caches.
            torch.set_num_threads(1)
        return function(item)

    return list(parallel_map(call_single_threaded, items, threads))
