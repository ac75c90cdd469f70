"""Word classes by the exchange algorithm (Kneser and Ney 1993).

A model over classes sees patterns, such as agreement in case and gender, that are too sparse among words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.jit import kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets
from dragoman.kernels.spilling import count_keys
from dragoman.lm.kneser_ney import with_markers
from dragoman.text.vocabulary import MARKERS, UNKNOWN
from dragoman.util.threads import chunk_ranges

_FIRST = len(MARKERS)  # the markers are classes of their own
_RARE = 3  # words seen less often have too few neighbours to go by, and move together by their endings
_ENDING = 3
_PASSES = 10
_TABULATED = 1 << 16
_TOKENS_AT_ONCE = 2_000_000


class _Side(NamedTuple):
    """Bigrams, seen from their first word or from their second."""

    neighbours: Ragged  # for each unit, the units beside it
    counts: Array  # for each of neighbours.values
    between: Array  # int64 [the neighbour's class, own class]
    of_unit: Array  # int64, by the neighbour's class: the bigrams of the unit that is being moved


class _Clustering(NamedTuple):
    class_of: Array  # by unit
    unit_counts: Array
    class_counts: Array
    gains: Array  # float64, by class
    n_log_n: Array


def cluster_words(sentences: Ragged, words: Sequence[str], classes: int) -> Array:
    """Each word's class, as a word of a vocabulary of classes. UNKNOWN gets the class of most rare words."""
    counts = np.bincount(sentences.values, minlength=len(words))
    numbers: dict[object, int] = {}
    unit_of = np.array(
        [
            numbers.setdefault(number if number < _FIRST or count >= _RARE else _shape(word), len(numbers))
            for number, (word, count) in enumerate(zip(words, counts.tolist(), strict=True))
        ]
    )
    text = unit_of.astype(np.int32)[with_markers(sentences)]
    class_of: Array = _cluster(text, len(numbers), classes)[unit_of].astype(np.int32)
    rarest = counts[_FIRST:] <= max(1, int(counts[_FIRST:].min()))
    class_of[UNKNOWN] = np.bincount(class_of[_FIRST:][rarest]).argmax()
    return class_of


def _shape(word: str) -> tuple[bool, str]:
    return word[0].isupper(), "0" if word[0].isdigit() else word[-_ENDING:]


def _cluster(text: Array, units: int, classes: int) -> Array:
    unit_counts, size = np.bincount(text, minlength=units), _FIRST + classes
    by_frequency = _FIRST + np.argsort(-unit_counts[_FIRST:], kind="stable")
    class_of = np.arange(units)
    class_of[by_frequency] = _FIRST + np.arange(len(by_frequency)) % classes

    def side(own: Array, other: Array) -> _Side:
        keys, counts = count_keys(own[a:b].astype(np.int64) * units + other[a:b] for a, b in parts)
        neighbours = Ragged(keys % units, lengths_to_offsets(np.bincount(keys // units, minlength=units)))
        between = np.zeros((size, size), np.int64)
        np.add.at(between, (class_of[keys % units], class_of[keys // units]), counts)
        return _Side(neighbours, counts, between, np.zeros(size, np.int64))

    parts = chunk_ranges(len(text) - 1, _TOKENS_AT_ONCE)
    sides = side(text[:-1], text[1:]), side(text[1:], text[:-1])
    small = np.arange(_TABULATED)
    class_counts = np.bincount(class_of, unit_counts, size).astype(np.int64)
    state = _Clustering(
        class_of, unit_counts, class_counts, np.zeros(size), small * np.log(np.maximum(small, 1))
    )
    for _ in range(_PASSES):
        _exchange(by_frequency, sides, state)
    return class_of


@kernel
def _exchange(units: Array, sides: tuple[_Side, _Side], state: _Clustering) -> None:
    for unit in units:
        doubled = 0  # bigrams of the unit with itself
        for side in sides:
            for number in range(len(side.of_unit)):
                side.of_unit[number] = 0
            for entry in range(side.neighbours.offsets[unit], side.neighbours.offsets[unit + 1]):
                if side.neighbours.values[entry] == unit:
                    doubled = side.counts[entry]
                else:
                    side.of_unit[state.class_of[side.neighbours.values[entry]]] += side.counts[entry]
        for sign in (-1, 1):
            if sign > 0:
                state.class_of[unit] = _best_class(unit, doubled, sides, state)
            _move(unit, doubled, sign, sides, state)


@subkernel
def _move(unit: int, doubled: int, sign: int, sides: tuple[_Side, _Side], state: _Clustering) -> None:
    own = state.class_of[unit]
    state.class_counts[own] += sign * state.unit_counts[unit]
    for number in range(2):
        side, opposite = sides[number], sides[1 - number]
        side.between[own, own] += sign * doubled
        for other, count in enumerate(side.of_unit):
            if count:
                side.between[other, own] += sign * count
                opposite.between[own, other] += sign * count


@subkernel
def _best_class(unit: int, doubled: int, sides: tuple[_Side, _Side], state: _Clustering) -> int:
    """Where the unit adds most to the likelihood of a bigram model over classes."""
    gains = state.gains
    for own in range(len(gains)):
        inside, after, before = sides[0].between[own, own], sides[0].of_unit[own], sides[1].of_unit[own]
        gains[own] = -2 * _growth(state, state.class_counts[own], state.unit_counts[unit])
        # Bigrams inside the class grow from both sides at once, which the loop below takes one by one.
        gains[own] += _growth(state, inside + after, before + doubled) - _growth(state, inside, before)
    for side in sides:
        for other, count in enumerate(side.of_unit):
            if count:
                for own in range(len(gains)):
                    gains[own] += _growth(state, side.between[other, own], count)
    best = _FIRST
    for own in range(_FIRST, len(gains)):
        best = own if gains[own] > gains[best] else best
    return best


@subkernel
def _growth(state: _Clustering, count: int, more: int) -> float:
    if count + more < _TABULATED:
        return float(state.n_log_n[count + more] - state.n_log_n[count])
    return float((count + more) * np.log(count + more) - count * np.log(max(count, 1)))
