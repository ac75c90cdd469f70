"""Finding the candidates for fuzzy matches of very many sentences at once, by their rarest trigrams.

`FuzzyIndex` does this for one sentence at a time, with nothing to compile, and takes several times as long
for each. In both, the edit distance then decides.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.heap import HEAP_ENTRY, pop, push
from dragoman.kernels.jit import as_index, as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets

_BUCKET_BITS = 20
_BUCKETS = 1 << _BUCKET_BITS
_PADDING = "\0\0"  # With it, each character is in three trigrams.
_MAX_POSTINGS = 20_000  # A search stops before the trigram that would take it past so many.
_MIN_TRIGRAMS = 12  # It reads at least so many, however common they are.
_MAX_TRIGRAMS = 255  # A count of shared trigrams must fit into a byte.
_MAX_CANDIDATES = 32
_ROUNDING = 1e-9


class _Buffers(NamedTuple):
    last_query: Array  # int32 [bucket]: one more than the last query that had it
    shared: Array  # uint8 [row], which is all zeros between queries
    heap: Array


class TrigramSearch:
    """An inverted index of the character trigrams of some texts. Threads may share one."""

    def __init__(self, texts: Sequence[str], threshold: float) -> None:
        """`threshold` is the lowest similarity that is of interest."""
        # In order of length, the texts that can be close enough to another are a range of rows.
        self._texts = sorted(texts, key=len)
        self._lengths = np.fromiter(map(len, self._texts), np.int32, len(texts))
        self._threshold = threshold
        characters = _encode(self._texts)
        sizes = np.zeros(_BUCKETS, np.int64)
        _add_postings(characters, np.zeros(_BUCKETS, np.int32), sizes, np.empty(0, np.int32))
        offsets = lengths_to_offsets(sizes)
        self._postings = Ragged(np.empty(offsets[-1], np.int32), offsets)
        _add_postings(characters, np.zeros(_BUCKETS, np.int32), offsets.copy(), self._postings.values)

    def find_candidates(self, queries: Sequence[str]) -> Iterator[list[str]]:
        """Yield for each query the few texts that are most likely to be closest to it."""
        lengths = np.fromiter(map(len, queries), np.int64, len(queries))
        windows = np.column_stack(
            [
                np.searchsorted(self._lengths, lengths * self._threshold - _ROUNDING),
                np.searchsorted(self._lengths, lengths / self._threshold + _ROUNDING),
            ]
        )
        max_trigrams = int(lengths.max(initial=0)) + len(_PADDING)
        buffers = _Buffers(
            last_query=np.zeros(_BUCKETS, np.int32),
            shared=np.zeros(len(self._texts), np.uint8),
            heap=np.zeros(max(max_trigrams, len(self._texts)) + 1, HEAP_ENTRY),
        )
        candidates = np.full((len(queries), _MAX_CANDIDATES), -1, np.int32)
        _search(self._postings, self._lengths, _encode(queries), windows, buffers, candidates)
        for rows in candidates.tolist():
            yield [self._texts[row] for row in rows if row >= 0]


def _encode(texts: Sequence[str]) -> Ragged:
    """Return code points, in which a trigram of a text starts at each position of its row."""
    joined = _PADDING.join(["", *texts, ""])
    characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    return Ragged(characters, lengths_to_offsets([len(text) + len(_PADDING) for text in texts]))


@subkernel
def _bucket(characters: Array, position: int) -> int:
    value = as_int(0)
    for offset in range(3):
        value = (value + characters[position + offset]) * 0x2C1B3C6D & 0xFFFFFFFF
    return value >> (32 - _BUCKET_BITS)


@kernel
def _add_postings(texts: Ragged, last_row: Array, next_free: Array, rows: Array) -> None:
    """List each row once under each of its trigrams. If `rows` is empty, only count them in `next_free`."""
    for row in range(len(texts.offsets) - 1):
        for position in range(texts.offsets[row], texts.offsets[row + 1]):
            bucket = _bucket(texts.values, position)
            if last_row[bucket] <= row:
                last_row[bucket] = row + 1
                if len(rows):
                    rows[next_free[bucket]] = row
                next_free[bucket] += 1


@subkernel
def _bisect(rows: Array, start: int, stop: int, row: int) -> int:
    while start < stop:
        middle = (start + stop) >> 1
        if rows[middle] < row:
            start = middle + 1
        else:
            stop = middle
    return start


@subkernel
def _count_shared(postings: Ragged, queries: Ragged, query: int, window: Array, buffers: _Buffers) -> None:
    """Count for each row in the window how many of a query's rarest trigrams it has."""
    heap = buffers.heap
    size = as_int(0)
    for position in range(queries.offsets[query], queries.offsets[query + 1]):
        bucket = _bucket(queries.values, position)
        frequency = postings.offsets[bucket + 1] - postings.offsets[bucket]
        if frequency and buffers.last_query[bucket] <= query:
            buffers.last_query[bucket] = query + 1
            size = push(heap, size, -float(frequency), bucket)
    n_postings = 0
    for n_trigrams in range(min(size, _MAX_TRIGRAMS)):
        bucket = heap[0].item
        size = pop(heap, size)
        start = _bisect(postings.values, postings.offsets[bucket], postings.offsets[bucket + 1], window[0])
        stop = _bisect(postings.values, start, postings.offsets[bucket + 1], window[1])
        n_postings += stop - start
        if n_postings > _MAX_POSTINGS and n_trigrams >= _MIN_TRIGRAMS:
            break
        for index in range(start, stop):
            buffers.shared[as_index(postings.values[as_index(index)])] += 1


@kernel
def _search(
    postings: Ragged, lengths: Array, queries: Ragged, windows: Array, buffers: _Buffers, candidates: Array
) -> None:
    heap = buffers.heap
    for query in range(len(windows)):
        _count_shared(postings, queries, query, windows[query], buffers)
        first = windows[query, 0]
        shared = buffers.shared[first : windows[query, 1]]
        most = 0
        for index in range(len(shared)):
            most = max(most, shared[index])
        length = queries.offsets[query + 1] - queries.offsets[query] - len(_PADDING)
        size = as_int(0)
        for index in range(len(shared)):
            if shared[index] > most // 2:
                # A longer text shares more by chance, and a length that differs needs edits by itself.
                other = lengths[first + index]
                score = shared[index] / (max(length, other) + abs(length - other) / 2)
                size = push(heap, size, score, first + index)
        for rank in range(min(size, _MAX_CANDIDATES)):
            candidates[query, rank] = heap[0].item
            size = pop(heap, size)
        for index in range(len(shared)):
            shared[index] = 0
