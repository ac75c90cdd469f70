"""Matching the n-grams of all segments at once, by sorting. No score waits for a compiler."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array, Ragged, concatenate, gather

# Sorting a block at a time keeps time linear in the number of segments, and the arrays in the cache.
_BLOCK = 30_000


class NgramMatches(NamedTuple):
    """The distinct n-grams of one order that translations share with their own references."""

    order: int
    segments: Array
    places: Array  # of one occurrence in the references' values
    counts: Array  # clipped to the most that any one reference has


def number_ngrams(text: Ragged, groups: Array, orders: int) -> Iterator[tuple[Array, Array]]:
    """For each order, where n-grams start, and numbers that equal ones share within a group of rows."""
    lengths, starts = text.lengths(), np.arange(len(text.values))
    room, numbers = np.repeat(text.offsets[1:], lengths) - starts, np.repeat(groups.astype(np.int64), lengths)
    symbols = int(text.values.max(initial=0)) + 1
    for last in range(orders):
        fits = room[starts] > last
        starts = starts[fits]
        numbers = np.unique(numbers[fits] * symbols + text.values[starts + last], return_inverse=True)[1]
        yield starts, numbers


def match_ngrams(output: Ragged, references: Ragged, orders: int) -> Iterator[NgramMatches]:
    """`references` holds one set after another, each with as many rows as `output`."""
    sets = references.n_rows // output.n_rows
    sizes = np.cumsum(output.lengths() + references.lengths().reshape(sets, -1).sum(axis=0))
    cuts = np.flatnonzero(np.diff(sizes // _BLOCK)) + 1
    every_place = np.arange(len(references.values))
    for start, stop in pairwise([0, *cuts, output.n_rows]):
        segments = np.arange(start, stop)
        rows = (output.n_rows * np.arange(sets)[:, None] + segments).ravel()
        first = references.offsets[rows]
        places = gather(every_place, first, references.offsets[rows + 1] - first)
        block = concatenate(
            [Ragged(references.values[places.values], places.offsets), output.slice_rows(start, stop)]
        )
        segment_at = np.repeat(np.tile(segments, sets + 1), block.lengths())
        bounds = block.offsets[:: len(segments)]
        for order, (starts, numbers) in enumerate(
            number_ngrams(block, np.tile(segments, sets + 1), orders), 1
        ):
            kinds, edges = numbers.max(initial=-1) + 1, np.searchsorted(starts, bounds)
            *theirs, ours = (np.bincount(numbers[low:high], minlength=kinds) for low, high in pairwise(edges))
            counts = np.minimum(ours, np.max(theirs, axis=0))
            occurrence = np.empty(kinds, np.int64)
            occurrence[numbers[: edges[sets]]] = starts[: edges[sets]]
            shared = np.flatnonzero(counts)
            found = occurrence[shared]
            yield NgramMatches(order, segment_at[found], places.values[found], counts[shared])


def match_counts(output: Ragged, references: Ragged, orders: int) -> Array:
    """Segments by orders."""
    totals = np.zeros((orders, output.n_rows))
    for found in match_ngrams(output, references, orders):
        np.add.at(totals[found.order - 1], found.segments, found.counts.astype(float))
    return totals.T


def ngram_counts(text: Ragged, orders: int) -> Array:
    """Segments by orders."""
    return np.maximum(text.lengths()[:, None] - np.arange(orders), 0)


# Runs of words that two sentences share.


class SharedRun(NamedTuple):
    ours: int
    theirs: int
    length: int


def shared_runs(output: Sequence[Hashable], reference: Sequence[Hashable]) -> list[SharedRun]:
    """For each pair of places with the same word, the longest run that starts there."""
    places = defaultdict(list)
    for place, word in enumerate(reference):
        places[word].append(place)
    runs: list[SharedRun] = []
    following: dict[int, int] = {}
    for ours in reversed(range(len(output))):
        following = {theirs: following.get(theirs + 1, 0) + 1 for theirs in places.get(output[ours], ())}
        runs += [SharedRun(ours, theirs, length) for theirs, length in following.items()]
    return runs


def match_words(output: Sequence[Hashable], reference: Sequence[Hashable], paired: dict[int, int]) -> None:
    """Add pairs of equal words that are still free: longest runs first, then those that move least."""
    taken = set(paired.values())
    waiting = [
        (-length, abs(ours - theirs), ours, theirs) for ours, theirs, length in shared_runs(output, reference)
    ]
    heapq.heapify(waiting)
    while waiting:
        minus_length, distance, ours, theirs = heapq.heappop(waiting)
        free = 0
        while free < -minus_length and ours + free not in paired and theirs + free not in taken:
            free += 1
        if free == -minus_length:
            paired.update((ours + step, theirs + step) for step in range(free))
            taken.update(range(theirs, theirs + free))
        elif free:
            heapq.heappush(waiting, (-free, distance, ours, theirs))


def run_lengths(paired: dict[int, int]) -> list[int]:
    lengths: list[int] = []
    for ours, theirs in sorted(paired.items()):
        if paired.get(ours - 1) == theirs - 1:
            lengths[-1] += 1
        else:
            lengths.append(1)
    return lengths
