"""Runs of words that two sentences share."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple


class Run(NamedTuple):
    ours: int
    theirs: int
    length: int


def shared_runs(output: Sequence[Hashable], reference: Sequence[Hashable]) -> list[Run]:
    """For each pair of places with the same word, the longest run that starts there."""
    places = defaultdict(list)
    for place, word in enumerate(reference):
        places[word].append(place)
    runs: list[Run] = []
    following: dict[int, int] = {}
    for ours in reversed(range(len(output))):
        following = {theirs: following.get(theirs + 1, 0) + 1 for theirs in places.get(output[ours], ())}
        runs += [Run(ours, theirs, length) for theirs, length in following.items()]
    return runs


def pair_words(output: Sequence[Hashable], reference: Sequence[Hashable], paired: dict[int, int]) -> None:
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
