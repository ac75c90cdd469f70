"""Finding the sentences that share words and phrases with another, in an index that can grow.

Each position links to the last one before it whose n-gram has the same hash, as in LZ77 compression. Adding a
sentence therefore takes constant time for each word, and a search meets the latest sentences first.
"""

import math
import threading
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dragoman.kernels.hashing import hash_slice
from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.text.script import split_words
from dragoman.text.vocabulary import Vocabulary

_ORDER = 3
_BUCKETS = 1 << 20
_MAX_HITS = 16  # So many sentences are compared for each n-gram.
_MAX_STEPS = 100
_VOTES = 3  # Each n-gram votes for so many of them.
_FULL_WORD = 6  # A word counts by its letters, up to so many, since short words say little about a topic.
_CONTENT_WEIGHT = 0.625  # A word of three letters or more has at least this, unless it is a common one.
_BOUNDARY = -1  # It stands between sentences, and at position 0, so that 0 can end a chain.
_SENTENCES_AT_ONCE = 10_000
_CANDIDATE = np.dtype(
    [("row", "i4"), ("similarity", "f4"), ("weight", "f4"), ("votes", "f4"), ("is_related", "?")], align=True
)


class RetrievalWeights(NamedTuple):
    """How a sentence's weight follows from its similarity and its age, which counts later sentences."""

    base: float = 0.2
    similarity: float = 5.0  # The weight grows with the exponential of this times the similarity.
    latest: float = 2.0
    latest_age: float = 3.0
    recent: float = 0.5
    recent_age: float = 100.0
    coverage: float = 3.0  # The weight grows with this power of the share of the words that were found.
    missing_pair: float = 0.15  # A word counts as so much missing if it is never followed as it is here.
    prior: float = 0.5


RETRIEVAL_WEIGHTS = RetrievalWeights()


class _Arrays(NamedTuple):
    words: Array  # int32 [position]
    rows: Array  # int32 [position]
    earlier: Array  # int32 [position, order - 1]
    latest: Array  # int32 [order - 1, bucket]
    starts: Array  # int32 [row], which is negated once the row is removed
    word_weights: Array  # float32 [word]
    # These are buffers, which are all zeros between searches.
    place_of_word: Array  # int32 [word]: one more than its position in the sentence
    candidate_of_row: Array  # int32 [row]: one more than its index among the candidates


class NgramIndex:
    """An index of sentences, which are known by their number. Threads may share one."""

    def __init__(self, common_words: Collection[str] = ()) -> None:
        self._common_words = common_words
        self._lock = threading.Lock()
        self._vocabulary = Vocabulary()
        self._n_rows = 0
        self._n_positions = 1
        empty = np.zeros(0, np.int32)
        self._arrays = _Arrays(
            words=np.full(1, _BOUNDARY, np.int32),
            rows=empty,
            earlier=np.zeros((0, _ORDER), np.int32),
            latest=np.zeros((_ORDER, _BUCKETS), np.int32),
            starts=empty,
            word_weights=np.zeros(0, np.float32),
            place_of_word=empty,
            candidate_of_row=empty,
        )

    def add(self, texts: Sequence[str]) -> None:
        """Add sentences, which get the next numbers."""
        for start in range(0, len(texts), _SENTENCES_AT_ONCE):
            with self._lock:
                self._add(texts[start : start + _SENTENCES_AT_ONCE])

    def _add(self, texts: Sequence[str]) -> None:
        n_known = len(self._vocabulary.words)
        sentences = from_lists([self._vocabulary.add(split_words(text.lower())) for text in texts])
        n_rows = self._n_rows + len(texts)
        n_positions = self._n_positions + len(sentences.values) + len(texts)
        n_words = len(self._vocabulary.words)
        old = self._arrays
        self._arrays = _Arrays(
            words=_with_room(old.words, n_positions),
            rows=_with_room(old.rows, n_positions),
            earlier=_with_room(old.earlier, n_positions),
            latest=old.latest,
            starts=_with_room(old.starts, n_rows),
            word_weights=_with_room(old.word_weights, n_words),
            place_of_word=_with_room(old.place_of_word, n_words),
            candidate_of_row=_with_room(old.candidate_of_row, n_rows),
        )
        self._arrays.word_weights[n_known:n_words] = self._weigh(self._vocabulary.words[n_known:])
        _append(self._arrays, sentences, self._n_rows, self._n_positions)
        self._n_rows = n_rows
        self._n_positions = n_positions

    def _weigh(self, words: Sequence[str]) -> list[float]:
        return [
            max(min(len(word) / _FULL_WORD, 1.0), _CONTENT_WEIGHT)
            if len(word) > 2 and word not in self._common_words
            else min(len(word), 3) / _FULL_WORD
            for word in words
        ]

    def remove(self, row: int) -> None:
        """Keep a sentence from being found."""
        with self._lock:
            self._arrays.starts[row] = -abs(self._arrays.starts[row])

    def search(self, texts: Sequence[str], most: int, min_similarity: float) -> list[Array]:
        """Return for each text the sentences that best cover its n-grams, with the weightiest first.

        Each shares a content word or two words in a row with it.
        The fields are `row`, `similarity` and `weight`.
        """
        tokens = [split_words(text.lower()) for text in texts]
        weights = from_lists(list(map(self._weigh, tokens)), np.float32)
        longest = int(weights.lengths().max(initial=0))
        candidates = np.empty(longest * _ORDER * _MAX_HITS, _CANDIDATE)
        out = Ragged(np.empty(len(texts) * most, _CANDIDATE), lengths_to_offsets([0] * len(texts)))
        buffers = _Buffers(candidates, np.empty(_VOTES + 1, np.int32), np.empty(longest, np.int32))
        with self._lock:
            sentences = from_lists(list(map(self._vocabulary.lookup, tokens)))
            query = _Query(self._n_rows, most, min_similarity, RETRIEVAL_WEIGHTS)
            if self._n_rows:
                _search(self._arrays, sentences, weights.values, query, buffers, out)
        return [out.values[start:stop] for start, stop in pairwise(out.offsets.tolist())]


class _Query(NamedTuple):
    n_rows: int
    most: int
    min_similarity: float
    weights: RetrievalWeights


class _Buffers(NamedTuple):
    candidates: Array  # _CANDIDATE
    best: Array  # int32: the candidates that one n-gram votes for
    last_rows: Array  # int32 [position]: the last row that was seen to have this word of the sentence


def _with_room(array: Array, size: int) -> Array:
    if size <= len(array):
        return array
    larger = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


@kernel
def _append(arrays: _Arrays, sentences: Ragged, first_row: int, position: int) -> None:
    for sentence in range(len(sentences.offsets) - 1):
        stop = sentences.offsets[sentence + 1]
        arrays.starts[first_row + sentence] = position
        for start in range(sentences.offsets[sentence], stop):
            arrays.words[position] = sentences.values[start]
            arrays.rows[position] = first_row + sentence
            for order in range(min(_ORDER, stop - start)):
                bucket = hash_slice(sentences.values, start, start + order + 1) % _BUCKETS
                arrays.earlier[position, order] = arrays.latest[order, bucket]
                arrays.latest[order, bucket] = position
            position += 1
        arrays.words[position] = _BOUNDARY
        position += 1


@kernel
def _search(
    arrays: _Arrays, sentences: Ragged, word_weights: Array, query: _Query, buffers: _Buffers, out: Ragged
) -> None:
    for sentence in range(len(sentences.offsets) - 1):
        words = sentences.values[sentences.offsets[sentence] : sentences.offsets[sentence + 1]]
        weights = word_weights[sentences.offsets[sentence] : sentences.offsets[sentence + 1]]
        for position in range(len(words)):
            arrays.place_of_word[words[position]] = position + 1
            buffers.last_rows[position] = -1
        n_candidates = as_int(0)
        missing = 0.0
        for start in range(len(words)):
            for order in range(min(_ORDER, len(words) - start)):
                n_candidates, n_hits = _vote(
                    arrays, words, weights, start, order, query, buffers, n_candidates
                )
                if not n_hits:
                    missing += weights[start] ** 2 * (
                        1 if order == 0 else query.weights.missing_pair * (order == 1)
                    )
                    break
        for word in words:
            arrays.place_of_word[word] = 0
        # Where few of its long words occur, the index is about something else.
        total = query.weights.prior
        for weight in weights:
            total += weight**2
        relevance = (1 - missing / total) ** query.weights.coverage
        first = out.offsets[sentence]
        n_chosen = _choose(arrays, buffers.candidates[:n_candidates], query, relevance, out.values[first:])
        out.offsets[sentence + 1] = first + n_chosen


@subkernel
def _vote(
    arrays: _Arrays,
    words: Array,
    weights: Array,
    start: int,
    order: int,
    query: _Query,
    buffers: _Buffers,
    n_candidates: int,
) -> tuple[int, int]:
    """Let an n-gram vote for the weightiest sentences that have it. Count the candidates and the hits."""
    candidates = buffers.candidates
    position = as_int(arrays.latest[order, hash_slice(words, start, start + order + 1) % _BUCKETS])
    n_hits = n_best = as_int(0)
    last_row = -1
    for _ in range(_MAX_STEPS):
        if position == 0 or n_hits == _MAX_HITS:
            break
        n_equal = 0
        while n_equal <= order and arrays.words[position + n_equal] == words[start + n_equal]:
            n_equal += 1
        row = as_int(arrays.rows[position])
        position = as_int(arrays.earlier[position, order])
        if n_equal <= order or arrays.starts[row] < 0 or row == last_row:
            continue
        last_row = row
        n_hits += 1
        if not arrays.candidate_of_row[row]:
            _compare(arrays, row, words, weights, query, buffers, n_candidates)
            n_candidates += 1
            arrays.candidate_of_row[row] = n_candidates
        index = arrays.candidate_of_row[row] - 1
        # The latest translation of a long word may be a correction, so it is found however unlike it is.
        if order == 0 and n_hits == 1:
            age = query.n_rows - 1 - row
            candidates[index].votes += weights[start] ** 2 / (1 + age / query.weights.recent_age)
        rank = n_best
        while rank and candidates[buffers.best[rank - 1]].weight < candidates[index].weight:
            buffers.best[rank] = buffers.best[rank - 1]
            rank -= 1
        buffers.best[rank] = index
        n_best = min(n_best + 1, _VOTES)
    importance = (weights[start : start + order + 1].sum() / (order + 1)) ** 2
    for rank in range(n_best):
        candidates[buffers.best[rank]].votes += importance / (rank + 1) ** 2
    return n_candidates, n_hits


@subkernel
def _compare(
    arrays: _Arrays, row: int, words: Array, weights: Array, query: _Query, buffers: _Buffers, index: int
) -> None:
    """Fill in a candidate. Its similarity is Dice's coefficient over words and word pairs."""
    candidate = buffers.candidates[index]
    candidate.row = row
    candidate.votes = 0
    candidate.is_related = False
    total = weights.sum()
    shared = 0.0
    first = position = as_int(arrays.starts[row])
    while arrays.words[position] != _BOUNDARY:
        word = arrays.words[position]
        total += arrays.word_weights[word]
        place = arrays.place_of_word[word] - 1
        if place >= 0 and buffers.last_rows[place] != row:
            buffers.last_rows[place] = row
            follows_alike = arrays.words[position - 1] == words[place - 1] if place else position == first
            shared += weights[place] * (1 + follows_alike)
            candidate.is_related |= weights[place] >= _CONTENT_WEIGHT or (follows_alike and place > 0)
        position += 1
    candidate.similarity = shared / total
    candidate.weight = _weight(query, candidate, 1.0)


@subkernel
def _weight(query: _Query, candidate: Any, relevance: float) -> float:
    """Weigh a candidate. What was added just now counts even where the rest is about something else."""
    by = query.weights
    age = query.n_rows - 1 - candidate.row
    recency = relevance * (1 + by.recent / (1 + age / by.recent_age)) + by.latest * math.exp(
        -age / by.latest_age
    )
    return float(by.base * math.exp(by.similarity * candidate.similarity) * recency)


@subkernel
def _choose(arrays: _Arrays, candidates: Array, query: _Query, relevance: float, out: Array) -> int:
    """Write the candidates with the most votes into `out`, by their weights, and return how many."""
    n_voted = 0
    for index in range(len(candidates)):
        arrays.candidate_of_row[candidates[index].row] = 0
        candidate = candidates[index]
        if candidate.votes and candidate.is_related and candidate.similarity >= query.min_similarity:
            candidates[n_voted] = candidates[index]
            n_voted += 1
    n_chosen = min(n_voted, query.most)
    for chosen in range(n_chosen):
        best = 0
        for index in range(n_voted):
            if candidates[index].votes > candidates[best].votes:
                best = index
        candidates[best].votes = 0
        candidates[best].weight = _weight(query, candidates[best], relevance)
        rank = chosen
        while rank and out[rank - 1].weight < candidates[best].weight:
            out[rank] = out[rank - 1]
            rank -= 1
        out[rank] = candidates[best]
    return n_chosen
