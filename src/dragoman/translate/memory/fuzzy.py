"""Finding the text that needs the fewest edits among many, through an inverted index of character n-grams.

The index only proposes candidates, whose edit distance then decides. A similarity is therefore always
exact, but in a large memory a match near the threshold can be missed.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dragoman.kernels.ragged import Array, lengths_to_offsets

THRESHOLD = 0.7

_MAX_CANDIDATES = 200
_HASH_MULTIPLIER = np.uint32(0x9E3779B1)
_HASH_BITS = 32
_CHARACTERS_AT_ONCE = 1 << 18
_ROUNDING = 1e-9


class _LengthBand(NamedTuple):
    """How the texts from one length on are indexed."""

    min_length: int
    order: int  # The number of characters in an n-gram.
    sampling: int  # One n-gram in so many is kept, by its hash, so that all texts keep the same ones.


_BANDS = (_LengthBand(0, 2, 1), _LengthBand(16, 3, 1), _LengthBand(40, 4, 2), _LengthBand(100, 5, 4))


class FuzzyIndex:
    """An index of texts for fuzzy matching. Threads may share one."""

    def __init__(self, texts: Sequence[str]) -> None:
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        # In order of length, the texts that can be close enough to another are a range of rows.
        self._order = np.argsort(lengths, kind="stable")
        self._lengths = lengths[self._order]
        self._texts = [texts[index] for index in self._order.tolist()]
        starts = np.searchsorted(self._lengths, [band.min_length for band in _BANDS]).tolist()
        self._rows_of_bands = list(map(range, starts, [*starts[1:], len(texts)]))
        self._postings: dict[_LengthBand, Array] = {}

    def build(self) -> None:
        """Index every band that is too large to scan, which a search otherwise does when it needs one."""
        for band, rows in zip(_BANDS, self._rows_of_bands, strict=True):
            if len(rows) > _MAX_CANDIDATES:
                self._postings_of(band)

    def find_closest(self, text: str) -> tuple[int, float] | None:
        """Return the index and similarity of the first closest text, if it reaches the threshold."""
        return next(iter(self.find_close(text, 1)), None)

    def find_close(self, text: str, limit: int) -> list[tuple[int, float]]:
        """Return the index and similarity of the closest texts that reach the threshold, the best first."""
        first = int(np.searchsorted(self._lengths, math.ceil(THRESHOLD * len(text) - _ROUNDING)))
        stop = int(np.searchsorted(self._lengths, math.floor(len(text) / THRESHOLD + _ROUNDING), "right"))
        rows: list[int] = []
        for band, band_rows in zip(_BANDS, self._rows_of_bands, strict=True):
            window = range(max(first, band_rows.start), min(stop, band_rows.stop))
            if len(window) <= _MAX_CANDIDATES:
                rows += window
            else:
                rows += self._find_candidates(text, band, window)
        rows.sort(key=self._order.__getitem__)
        close = find_close_by_scan(text, [self._texts[row] for row in rows], limit)
        return [(int(self._order[rows[position]]), similarity) for position, similarity in close]

    def _find_candidates(self, text: str, band: _LengthBand, window: range) -> list[int]:
        """Return the rows that share most n-grams with a text, for their length."""
        postings = self._postings_of(band)
        ngrams = np.unique(_make_postings([text], 0, band))
        starts = np.searchsorted(postings, ngrams + np.uint64(window.start)).tolist()
        stops = np.searchsorted(postings, ngrams + np.uint64(window.stop)).tolist()
        posting_lists = [postings[start:stop] for start, stop in zip(starts, stops, strict=True)]
        shared = np.concatenate([postings[:0], *posting_lists])
        # The lower half of a posting is its row.
        counts = np.bincount(shared.astype(np.uint32) - np.uint32(window.start), minlength=len(window))
        rows = np.flatnonzero(counts > counts.max() // 4)
        if len(rows) > _MAX_CANDIDATES:
            lengths = self._lengths[window.start + rows]
            # This is Dice's coefficient, lowered for a length that alone needs edits.
            scores = counts[rows] / (np.maximum(lengths, len(text)) + np.abs(lengths - len(text)) / 2)
            rows = rows[np.argpartition(-scores, _MAX_CANDIDATES)[:_MAX_CANDIDATES]]
        candidates: list[int] = (rows + window.start).tolist()
        return candidates

    def _postings_of(self, band: _LengthBand) -> Array:
        """Index a band when it is first needed."""
        if band not in self._postings:
            rows = self._rows_of_bands[_BANDS.index(band)]
            ends = lengths_to_offsets(self._lengths[rows.start : rows.stop])
            cuts = rows.start + np.searchsorted(ends, np.arange(0, ends[-1], _CHARACTERS_AT_ONCE))
            bounds = sorted({*cuts.tolist(), rows.stop})
            parts = [_make_postings(self._texts[start:stop], start, band) for start, stop in pairwise(bounds)]
            postings = np.concatenate(parts)
            postings.sort()
            self._postings[band] = postings[np.append(True, postings[1:] != postings[:-1])]
        return self._postings[band]


def find_closest_by_scan(text: str, others: Sequence[str]) -> tuple[int, float] | None:
    """Return the index and similarity of the first closest of some texts, if it reaches the threshold."""
    best = process.extractOne(text, others, scorer=Levenshtein.normalized_similarity, score_cutoff=THRESHOLD)
    return None if best is None else (best[2], best[1])


def find_close_by_scan(text: str, others: Sequence[str], limit: int) -> list[tuple[int, float]]:
    """Return the index and similarity of the closest of some texts that reach the threshold, in order."""
    if limit == 1:  # This is quicker, since each candidate raises the threshold for the next.
        best = find_closest_by_scan(text, others)
        return [best] if best else []
    scorer = Levenshtein.normalized_similarity
    close = process.extract(text, others, scorer=scorer, score_cutoff=THRESHOLD, limit=limit)
    return [(index, similarity) for _, similarity, index in close]


def _make_postings(texts: Sequence[str], first_row: int, band: _LengthBand) -> Array:
    """Return a uint64 for each n-gram that is kept: its hash in the upper half, and its row in the lower."""
    padding = " " * (band.order - 1)
    joined = padding + padding.join(texts) + padding
    characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    count = len(characters) - len(padding)
    hashes = np.zeros(count, np.uint32)
    for offset in range(band.order):
        hashes += characters[offset : offset + count]
        hashes *= _HASH_MULTIPLIER
    ngram_counts = [len(text) + len(padding) for text in texts]
    rows = np.repeat(np.arange(first_row, first_row + len(texts), dtype=np.uint32), ngram_counts)
    sampled = np.flatnonzero(hashes <= np.uint32((2**_HASH_BITS - 1) // band.sampling))
    postings: Array = (hashes[sampled].astype(np.uint64) << np.uint64(_HASH_BITS)) | rows[sampled]
    return postings
