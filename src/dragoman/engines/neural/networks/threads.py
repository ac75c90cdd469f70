"""PyTorch's own threads are kept off. They meet after every small operation, and crawl on a busy machine.

Work is spread as whole parts of a batch instead.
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
    before = torch.get_num_threads()
    torch.set_num_threads(1)  # even if it reads 1: CTranslate2 lowers OpenMP's number, but not MKL's
    try:
        yield
    finally:
        torch.set_num_threads(before)


def map_on_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """For a caller inside `one_torch_thread`."""

    def alone(item: Item) -> Result:
        if torch.get_num_threads() > 1:  # setting it empties oneDNN's caches
            torch.set_num_threads(1)
        return work(item)

    return list(parallel_map(alone, items, threads))
