"""Sets pairs aside, and keeps the sets apart."""

import random
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TypeVar

import numpy as np

from dragoman.corpus.dedup import NearDuplicateIndex
from dragoman.corpus.reading import Corpus, Pair
from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array

MIN_SOURCES_TO_SPLIT = 200
_SHARE_SET_ASIDE = 0.05
_MAX_SET_ASIDE = 1000

Item = TypeVar("Item")


def sample_in_order(items: Sequence[Item], size: int, seed: int) -> list[Item]:
    """A random choice, in the order of the whole."""
    return [items[index] for index in sorted(random.Random(seed).sample(range(len(items)), size))]


def default_held_out_size(pairs: int) -> int:
    return min(round(_SHARE_SET_ASIDE * pairs), _MAX_SET_ASIDE)


def set_aside(pairs: Sequence[Pair], keys: Sequence[str], sets: int, seed: int) -> list[list[Pair]]:
    """Sets in which no source occurs twice. They are empty if the corpus is too small to spare them."""
    first_with_key: dict[str, int] = {}
    for index, key in enumerate(keys):
        first_with_key.setdefault(key, index)
    sources = len(first_with_key)
    size = default_held_out_size(sources) if sources >= MIN_SOURCES_TO_SPLIT else 0
    chosen = random.Random(seed).sample(list(first_with_key.values()), sets * size)
    return [[pairs[index] for index in sorted(chosen[part::sets])] for part in range(sets)]


# `corpus split`: training, dev and test sets that share no sentence.


SPLIT_NAMES = ("train", "dev", "test", "left-out")
_TRAIN, _DEV, _TEST, _LEFT_OUT = range(4)
_FEWEST_DOCUMENTS = 3


def split_corpus(
    corpus: Corpus, documents: Sequence[int] | None, dev: int | None, test: int | None, seed: int | None
) -> Array:
    """Each pair's place in PARTS. Without a seed, the test set is the end, with the dev set before it."""
    count = len(corpus)
    sizes = [max(1, default_held_out_size(count)) if size is None else size for size in (test, dev)]
    if sum(sizes) >= count:
        raise DragomanError(f"the corpus has only {count:,} pairs; ask for fewer with --dev and --test")
    groups = np.arange(count) if documents is None else np.array(documents)
    members = np.bincount(groups)
    order = list(range(len(members)))[::-1]
    if seed is not None:
        random.Random(seed).shuffle(order)
    parts, held = np.zeros(count, np.int8), NearDuplicateIndex()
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


def number_documents(names: Iterator[str]) -> list[int] | None:
    """None if there are too few to split by."""
    numbers: dict[str, int] = {}
    documents = [numbers.setdefault(name, len(numbers)) for name in names]
    return documents if len(numbers) >= _FEWEST_DOCUMENTS else None
