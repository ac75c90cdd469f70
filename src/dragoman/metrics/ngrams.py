"""Matching hypotheses with references: n-grams of a fixed order, and shared runs of any length.

N-grams are matched for many segments at once, by sorting in NumPy, so that no score waits for a compiler.
"""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array, Ragged, concatenate, gather

# Sorting a block at a time keeps time linear in the number of segments, and the arrays in the CPU's cache.
_BLOCK_TOKENS = 30_000


class NgramMatches(NamedTuple):
    """The distinct n-grams of one order that hypotheses share with their references, as parallel arrays."""

    order: int
    segments: Array  # the segment of each match
    positions: Array  # where one occurrence starts in the references' values
    counts: Array  # how often the hypothesis has it, clipped to the most that any one reference has


def number_ngrams(text: Ragged, groups: Array, max_order: int) -> Iterator[tuple[Array, Array]]:
    """Yield, for each order from 1, the positions at which n-grams start and an id for each n-gram.

    `groups` has a number for each row. Two n-grams share an id if they are equal and in the same group.
    """
    lengths = text.lengths()
    starts = np.arange(len(text.values))
    tokens_left = np.repeat(text.offsets[1:], lengths) - starts
    ngram_ids = np.repeat(groups.astype(np.int64), lengths)
    n_symbols = int(text.values.max(initial=0)) + 1
    for last in range(max_order):
        fits = tokens_left[starts] > last
        starts = starts[fits]
        # An n-gram is identified by the id of its prefix and by its last token.
        _, ngram_ids = np.unique(
            ngram_ids[fits] * n_symbols + text.values[starts + last], return_inverse=True
        )
        yield starts, ngram_ids


def match_ngrams(hypotheses: Ragged, references: Ragged, max_order: int) -> Iterator[NgramMatches]:
    """Yield the clipped matches of each order, for one block of segments after another.

    `references` holds one reference set after another, each with as many rows as `hypotheses`.
    """
    n_sets = references.n_rows // hypotheses.n_rows
    tokens_so_far = np.cumsum(hypotheses.lengths() + references.lengths().reshape(n_sets, -1).sum(axis=0))
    block_starts = np.flatnonzero(np.diff(tokens_so_far // _BLOCK_TOKENS)) + 1
    all_positions = np.arange(len(references.values))
    for start, stop in pairwise([0, *block_starts, hypotheses.n_rows]):
        segments = np.arange(start, stop)
        rows = (hypotheses.n_rows * np.arange(n_sets)[:, None] + segments).ravel()
        row_starts = references.offsets[rows]
        positions = gather(all_positions, row_starts, references.offsets[rows + 1] - row_starts)
        # The block holds these segments of each reference set, and then those of the hypotheses.
        block_references = Ragged(references.values[positions.values], positions.offsets)
        block = concatenate([block_references, hypotheses.slice_rows(start, stop)])
        segment_of_row = np.tile(segments, n_sets + 1)
        segment_of_token = np.repeat(segment_of_row, block.lengths())
        set_offsets = block.offsets[:: len(segments)]
        for order, (starts, ngram_ids) in enumerate(number_ngrams(block, segment_of_row, max_order), 1):
            occurrences, counts = _clip_counts(starts, ngram_ids, set_offsets)
            yield NgramMatches(order, segment_of_token[occurrences], positions.values[occurrences], counts)


def _clip_counts(starts: Array, ngram_ids: Array, set_offsets: Array) -> tuple[Array, Array]:
    """Return a start in the references and the clipped count, for each n-gram that a block has on both sides.

    `set_offsets` bounds each reference set in the block, and last the hypotheses.
    """
    n_ids = ngram_ids.max(initial=-1) + 1
    edges = np.searchsorted(starts, set_offsets)
    *reference_counts, hypothesis_counts = (
        np.bincount(ngram_ids[low:high], minlength=n_ids) for low, high in pairwise(edges)
    )
    counts = np.minimum(hypothesis_counts, np.max(reference_counts, axis=0))
    references_end = edges[-2]
    occurrence = np.empty(n_ids, np.int64)
    occurrence[ngram_ids[:references_end]] = starts[:references_end]
    matched = np.flatnonzero(counts)
    return occurrence[matched], counts[matched]


def match_counts(hypotheses: Ragged, references: Ragged, max_order: int) -> Array:
    """Count the clipped n-gram matches, as [segment, order]."""
    totals = np.zeros((max_order, hypotheses.n_rows))
    for matches in match_ngrams(hypotheses, references, max_order):
        np.add.at(totals[matches.order - 1], matches.segments, matches.counts.astype(float))
    return totals.T


def ngram_counts(text: Ragged, max_order: int) -> Array:
    """Count the n-grams of a text, as [segment, order]."""
    return np.maximum(text.lengths()[:, None] - np.arange(max_order), 0)


class SharedRun(NamedTuple):
    """A sequence of words that a hypothesis and a reference both have."""

    hypothesis_start: int
    reference_start: int
    length: int


def shared_runs(hypothesis: Sequence[Hashable], reference: Sequence[Hashable]) -> list[SharedRun]:
    """Return the longest run that starts at each pair of positions with the same word."""
    reference_positions = defaultdict(list)
    for position, word in enumerate(reference):
        reference_positions[word].append(position)
    runs: list[SharedRun] = []
    lengths: dict[int, int] = {}  # of the runs at the hypothesis position last seen, by reference position
    for start in reversed(range(len(hypothesis))):
        positions = reference_positions.get(hypothesis[start], ())
        lengths = {position: lengths.get(position + 1, 0) + 1 for position in positions}
        runs += [SharedRun(start, position, length) for position, length in lengths.items()]
    return runs


def match_words(
    hypothesis: Sequence[Hashable], reference: Sequence[Hashable], alignment: dict[int, int]
) -> None:
    """Extend a one-to-one alignment, from hypothesis to reference positions, with pairs of equal words.

    The matching is greedy: the longest runs come first, and then those that move least.
    """
    aligned_references = set(alignment.values())
    heap = [
        (-length, abs(start - reference_start), start, reference_start)
        for start, reference_start, length in shared_runs(hypothesis, reference)
    ]
    heapq.heapify(heap)
    while heap:
        negative_length, distance, start, reference_start = heapq.heappop(heap)
        length = -negative_length
        free = 0
        while (
            free < length
            and start + free not in alignment
            and reference_start + free not in aligned_references
        ):
            free += 1
        if free == length:
            alignment.update((start + step, reference_start + step) for step in range(free))
            aligned_references.update(range(reference_start, reference_start + free))
        elif free:  # An earlier run took its end, so its start competes again as a shorter run.
            heapq.heappush(heap, (-free, distance, start, reference_start))


def run_lengths(alignment: dict[int, int]) -> list[int]:
    """Return the lengths of the runs that are contiguous on both sides, which METEOR calls chunks."""
    lengths: list[int] = []
    for position, reference_position in sorted(alignment.items()):
        if alignment.get(position - 1) == reference_position - 1:
            lengths[-1] += 1
        else:
            lengths.append(1)
    return lengths
