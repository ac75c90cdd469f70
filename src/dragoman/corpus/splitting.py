"""`corpus split`: training, dev and test sets that share no sentence."""

import random
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from dragoman.corpus.holding_out import usual_size
from dragoman.corpus.likeness import Likes
from dragoman.corpus.reading import Corpus, Pair
from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array

PARTS = ("train", "dev", "test", "left-out")
_TRAIN, _DEV, _TEST, _LEFT_OUT = range(4)
_FEWEST_DOCUMENTS = 3


def split(
    corpus: Corpus, documents: Sequence[int] | None, dev: int | None, test: int | None, seed: int | None
) -> Array:
    """Each pair's place in PARTS. Without a seed, the test set is the end, with the dev set before it."""
    count = len(corpus)
    sizes = [max(1, usual_size(count)) if size is None else size for size in (test, dev)]
    if sum(sizes) >= count:
        raise DragomanError(f"the corpus has only {count:,} pairs; ask for fewer with --dev and --test")
    groups = np.arange(count) if documents is None else np.array(documents)
    members = np.bincount(groups)
    order = list(range(len(members)))[::-1]
    if seed is not None:
        random.Random(seed).shuffle(order)
    parts, held = np.zeros(count, np.int8), Likes()
    for part, size in zip((_TEST, _DEV), sizes, strict=True):
        own: list[Pair] = []
        while len(own) < size and len(order) > 1:
            chosen = _take(order, members, size - len(own), seed is not None and not own)
            parts[mask := np.isin(groups, chosen)] = part
            for at, pair in zip(
                np.flatnonzero(mask).tolist(), map(Pair.normalised, compress(corpus, mask)), strict=True
            ):
                if all(pair) and pair not in held:
                    own.append(pair)
                else:
                    parts[at] = _LEFT_OUT
            if len(own) >= size * 0.9:  # Each round reads the corpus again.
                break
        held.add(own)
    for at, pair in enumerate(map(Pair.normalised, corpus)):
        if parts[at] == _TRAIN and pair in held:
            parts[at] = _LEFT_OUT
    if not (parts == _TRAIN).any() or any(
        size and not (parts == part).any() for part, size in zip((_TEST, _DEV), sizes, strict=True)
    ):
        raise DragomanError(
            "too few different sentences or documents to fill each set; ask for fewer with --dev and --test"
        )
    return parts


def _take(order: list[int], members: Array, wanted: int, may_skip: bool) -> list[int]:
    """Removes them from `order`. Where there is a choice, a document that is far too large is passed over."""
    chosen, total = [], 0
    for group in order[:-1]:
        if total >= wanted:
            break
        if not may_skip or total + members[group] <= 1.5 * wanted:
            chosen.append(group)
            total += members[group]
    taken = set(chosen or [min(order, key=members.__getitem__)])
    order[:] = [group for group in order if group not in taken]
    return list(taken)


def numbered_documents(names: Iterator[str]) -> list[int] | None:
    """None if there are too few to split by."""
    numbers: dict[str, int] = {}
    documents = [numbers.setdefault(name, len(numbers)) for name in names]
    return documents if len(numbers) >= _FEWEST_DOCUMENTS else None
