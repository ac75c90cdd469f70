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

_CANDIDATES = 200
_MULTIPLIER = np.uint32(0x9E3779B1)
_HASH_BITS = 32
_CHARACTERS_AT_ONCE = 1 << 18
_ROUNDING = 1e-9


class _Grams(NamedTuple):
    """How the texts from one length on are indexed."""

    shortest: int
    size: int  # characters in an n-gram
    sampling: int  # One n-gram in so many is kept, by its hash, so that all texts keep the same ones.


_BANDS = (_Grams(0, 2, 1), _Grams(16, 3, 1), _Grams(40, 4, 2), _Grams(100, 5, 4))


class FuzzyIndex:
    """Threads may share one."""

    def __init__(self, texts: Sequence[str]) -> None:
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        # In order of length, the texts that can be close enough to another are a range of rows.
        self._order = np.argsort(lengths, kind="stable")
        self._lengths = lengths[self._order]
        self._texts = [texts[index] for index in self._order.tolist()]
        starts = np.searchsorted(self._lengths, [band.shortest for band in _BANDS]).tolist()
        self._rows_of_bands = list(map(range, starts, [*starts[1:], len(texts)]))
        self._postings: dict[_Grams, Array] = {}

    def find_closest(self, text: str) -> tuple[int, float] | None:
        """Give the number and similarity of the first closest text, if it reaches the threshold."""
        first = int(np.searchsorted(self._lengths, math.ceil(THRESHOLD * len(text) - _ROUNDING)))
        stop = int(np.searchsorted(self._lengths, math.floor(len(text) / THRESHOLD + _ROUNDING), "right"))
        rows: list[int] = []
        for band, band_rows in zip(_BANDS, self._rows_of_bands, strict=True):
            window = range(max(first, band_rows.start), min(stop, band_rows.stop))
            rows += window if len(window) <= _CANDIDATES else self._candidates(text, band, window)
        rows.sort(key=self._order.__getitem__)
        best = process.extractOne(
            text,
            [self._texts[row] for row in rows],
            scorer=Levenshtein.normalized_similarity,
            score_cutoff=THRESHOLD,
        )
        return None if best is None else (int(self._order[rows[best[2]]]), best[1])

    def _candidates(self, text: str, band: _Grams, window: range) -> list[int]:
        """Give the rows that share most n-grams with a text, for their length."""
        postings = self._postings_of(band)
        grams = np.unique(_postings([text], 0, band))
        starts = np.searchsorted(postings, grams + np.uint64(window.start)).tolist()
        stops = np.searchsorted(postings, grams + np.uint64(window.stop)).tolist()
        shared = np.concatenate([postings[:0], *map(postings.__getitem__, map(slice, starts, stops))])
        counts = np.bincount(shared.astype(np.uint32) - np.uint32(window.start), minlength=len(window))
        rows = np.flatnonzero(counts > counts.max() // 4)
        if len(rows) > _CANDIDATES:
            lengths = self._lengths[window.start + rows]
            # Dice's coefficient, less for a length that alone needs edits.
            scores = counts[rows] / (np.maximum(lengths, len(text)) + np.abs(lengths - len(text)) / 2)
            rows = rows[np.argpartition(-scores, _CANDIDATES)[:_CANDIDATES]]
        candidates: list[int] = (rows + window.start).tolist()
        return candidates

    def _postings_of(self, band: _Grams) -> Array:
        """Index a band when it is first needed."""
        if band not in self._postings:
            rows = self._rows_of_bands[_BANDS.index(band)]
            ends = lengths_to_offsets(self._lengths[rows.start : rows.stop])
            cuts = rows.start + np.searchsorted(ends, np.arange(0, ends[-1], _CHARACTERS_AT_ONCE))
            bounds = sorted({*cuts.tolist(), rows.stop})
            parts = [_postings(self._texts[start:stop], start, band) for start, stop in pairwise(bounds)]
            postings = np.concatenate(parts)
            postings.sort()
            self._postings[band] = postings[np.append(True, postings[1:] != postings[:-1])]
        return self._postings[band]


def _postings(texts: Sequence[str], first_row: int, band: _Grams) -> Array:
    """Give a uint64 for each n-gram that is kept: its hash in the upper half, and its row in the lower."""
    padding = " " * (band.size - 1)
    joined = padding + padding.join(texts) + padding
    characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    count = len(characters) - len(padding)
    hashes = np.zeros(count, np.uint32)
    for offset in range(band.size):
        hashes += characters[offset : offset + count]
        hashes *= _MULTIPLIER
    grams_of_each = [len(text) + len(padding) for text in texts]
    rows = np.repeat(np.arange(first_row, first_row + len(texts), dtype=np.uint32), grams_of_each)
    kept = np.flatnonzero(hashes <= np.uint32((2**_HASH_BITS - 1) // band.sampling))
    postings: Array = (hashes[kept].astype(np.uint64) << np.uint64(_HASH_BITS)) | rows[kept]
    return postings
