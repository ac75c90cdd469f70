"""Splitting a corpus into training, dev and test sets that share no sentence.

`train` uses `draw_held_out_sets` on pairs in memory. `corpus split` uses `split_corpus`, which streams the
corpus, keeps documents whole, and also keeps near duplicates apart.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TypeVar

import numpy as np

from dragoman.corpus.dedup import NearDuplicateIndex
from dragoman.corpus.pairs import Corpus, Pair
from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array
from dragoman.util.options import option

Item = TypeVar("Item")

SPLIT_NAMES = ("train", "dev", "test", "left-out")
_TRAIN, _DEV, _TEST, _LEFT_OUT = range(len(SPLIT_NAMES))

MIN_SOURCES_TO_SPLIT = 200
_HELD_OUT_SHARE = 0.05
_MAX_HELD_OUT_SIZE = 1000
_MIN_DOCUMENTS = 3
# A set is full at the first share of its size, as each further round reads the corpus again.
# A document that would fill it beyond the second share is passed over if possible.
_MIN_FILL = 0.9
_MAX_FILL = 1.5


def sample_in_order(items: Sequence[Item], size: int, seed: int) -> list[Item]:
    """Return a random sample of the items, in their original order."""
    indices = random.Random(seed).sample(range(len(items)), size)
    return [items[index] for index in sorted(indices)]


def default_held_out_size(pair_count: int) -> int:
    """Return the size of a dev or test set for a corpus, if the user gives none."""
    return min(round(_HELD_OUT_SHARE * pair_count), _MAX_HELD_OUT_SIZE)


def draw_held_out_sets(
    pairs: Sequence[Pair], source_keys: Sequence[str], set_count: int, seed: int
) -> list[list[Pair]]:
    """Draw sets among which no source occurs twice. They are empty if the corpus is too small."""
    first_index_by_key: dict[str, int] = {}
    for index, key in enumerate(source_keys):
        first_index_by_key.setdefault(key, index)
    candidates = list(first_index_by_key.values())
    size = default_held_out_size(len(candidates)) if len(candidates) >= MIN_SOURCES_TO_SPLIT else 0
    indices = random.Random(seed).sample(candidates, set_count * size)
    return [[pairs[index] for index in sorted(indices[offset::set_count])] for offset in range(set_count)]


def number_documents(names: Iterator[str]) -> list[int] | None:
    """Return the number of each pair's document, or None if there are too few documents to split by."""
    numbers: dict[str, int] = {}
    documents = [numbers.setdefault(name, len(numbers)) for name in names]
    return documents if len(numbers) >= _MIN_DOCUMENTS else None


def split_corpus(
    corpus: Corpus, documents: Sequence[int] | None, dev: int | None, test: int | None, seed: int | None
) -> Array:
    """Return each pair's index in `SPLIT_NAMES`, as an array of shape (pairs,).

    `documents` gives each pair's document, and `dev` and `test` give the sizes of the sets. Without a seed,
    the test set is the end of the corpus, and the dev set comes before it.
    """
    default_size = max(1, default_held_out_size(len(corpus)))
    sizes = {_TEST: default_size if test is None else test, _DEV: default_size if dev is None else dev}
    remedy = f"ask for fewer with {option('--dev')} and {option('--test')}"
    if sum(sizes.values()) >= len(corpus):
        raise DragomanError(f"the corpus has only {len(corpus):,} pairs; {remedy}")

    splitter = _Splitter(corpus, documents, seed)
    for split, size in sizes.items():
        splitter.hold_out(split, size)
    splitter.drop_leaks_from_training()

    needed_splits = [_TRAIN, *(split for split, size in sizes.items() if size)]
    if not all((splitter.splits == split).any() for split in needed_splits):
        raise DragomanError(f"too few different sentences or documents to fill each set; {remedy}")
    return splitter.splits


class _Splitter:
    """Moves whole documents out of the training set. Without documents, each pair counts as one."""

    def __init__(self, corpus: Corpus, documents: Sequence[int] | None, seed: int | None) -> None:
        self.splits = np.full(len(corpus), _TRAIN, np.int8)
        self._corpus = corpus
        self._documents = np.arange(len(corpus)) if documents is None else np.array(documents)
        self._document_sizes = np.bincount(self._documents)
        self._held_out = NearDuplicateIndex()
        self._is_shuffled = seed is not None
        self._queue = list(reversed(range(len(self._document_sizes))))
        if self._is_shuffled:
            random.Random(seed).shuffle(self._queue)

    def hold_out(self, split: int, size: int) -> None:
        """Fill one set, without blank pairs and near duplicates of the sets that were filled before."""
        pairs: list[Pair] = []
        while len(pairs) < size * _MIN_FILL and len(self._queue) > 1:
            documents = self._take_documents(size - len(pairs), may_skip=self._is_shuffled and not pairs)
            is_taken = np.isin(self._documents, documents)
            self.splits[is_taken] = split
            taken_pairs = map(Pair.normalised, compress(self._corpus, is_taken))
            for index, pair in zip(np.flatnonzero(is_taken).tolist(), taken_pairs, strict=True):
                if pair.source and pair.target and pair not in self._held_out:
                    pairs.append(pair)
                else:
                    self.splits[index] = _LEFT_OUT
        self._held_out.add(pairs)

    def drop_leaks_from_training(self) -> None:
        """Leave out the training pairs that are near duplicates of held-out ones."""
        for index, pair in enumerate(map(Pair.normalised, self._corpus)):
            if self.splits[index] == _TRAIN and pair in self._held_out:
                self.splits[index] = _LEFT_OUT

    def _take_documents(self, wanted_pairs: int, may_skip: bool) -> list[int]:
        """Remove documents from the queue until they have enough pairs, and leave at least one."""
        documents = set()
        pair_count = 0
        for document in self._queue[:-1]:
            if pair_count >= wanted_pairs:
                break
            size = self._document_sizes[document]
            if not may_skip or pair_count + size <= _MAX_FILL * wanted_pairs:
                documents.add(document)
                pair_count += size
        if not documents:
            documents.add(min(self._queue, key=lambda document: self._document_sizes[document]))
        self._queue = [document for document in self._queue if document not in documents]
        return list(documents)
