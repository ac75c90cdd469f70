"""Training the context network by noise-contrastive estimation (Gutmann and Hyvärinen 2010).

It learns to tell a word's translation from those that the same word has elsewhere. Words share vectors with
others of their class, stem and ending, so what holds for common words carries over to rare ones.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.context.network import NOTHING, OUTSIDE, REACH, ContextNetwork, squash
from dragoman.engines.phrase.phrase_pairs.lexical_table import LinkedText
from dragoman.kernels.hashing import extend_hash
from dragoman.kernels.jit import as_float32, dot, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets
from dragoman.lm.word_classes import cluster_words
from dragoman.text.vocabulary import MARKERS, UNKNOWN
from dragoman.util.progress import track_progress
from dragoman.util.threads import chunk_ranges

_WIDTH, _CLASSES = 32, 64
_RARE, _COMMONEST = 3, 80
_STEM, _ENDING = 4, 2
_EPOCHS, _MOST_WORDS, _MOST_STEPS = 5, 4_000_000, 8_000_000
_RIVALS = 2
_RATE, _FIRST_SQUARES, _FIRST_SIZE = 0.1, 0.1, 0.03
_DROPOUT_BITS = 3  # a clue is left out when so many random bits are all zero
_KEPT = 1 - 0.5**_DROPOUT_BITS
_STEPS_AT_ONCE = 100_000


class _Examples(NamedTuple):
    """Sorted by source word."""

    text: Array  # int32 source words, with OUTSIDE between sentences
    places: Array  # in the text
    translations: Array
    first: Array  # by source word: where its examples begin


class _Table(NamedTuple):
    """A word's vector is the sum of those of its clues. They learn by AdaGrad, with a rate for each."""

    clues: Array  # int32 [word, kind of clue]
    vectors: Array  # float32 [place, clue, feature]
    squares: Array  # float32 [place, clue]


def learn_context(text: LinkedText, in_domain: range, seed: int) -> ContextNetwork:
    """Train the network. Of a large text it takes a sample, in which the `in_domain` rows come first."""
    source, target, links, words = text
    chance = np.random.default_rng(seed)
    rows = np.concatenate(
        [in_domain.start + chance.permutation(len(in_domain)), chance.permutation(in_domain.start)]
    )
    rows = rows[: 1 + np.searchsorted(np.cumsum(source.lengths()[rows]), _MOST_WORDS)]
    source, target = source.take(rows), target.take(rows)
    examples = _examples(source, target, links.take(rows), len(words[0]))
    inputs = _table(_source_clues(source, words[0]), 2 * REACH + 1)
    outputs = _table(_target_clues(target, words[1]), 1)
    inputs.vectors[:] = _FIRST_SIZE * chance.standard_normal(inputs.vectors.shape, np.float32)
    count = len(examples.places)
    order = np.concatenate(
        [chance.permutation(count).astype(np.int32) for _ in range(np.clip(_MOST_STEPS // count, 1, _EPOCHS))]
    )
    buffers = np.zeros((3, _WIDTH), np.float32)
    with track_progress("Learning from context", len(order)) as advance:
        for start, stop in chunk_ranges(len(order), _STEPS_AT_ONCE):
            _learn(examples, order, start, stop, inputs, outputs, buffers)
            advance(stop - start)
    return ContextNetwork(_by_word(inputs), _by_word(outputs)[:, 0])


def _examples(source: Ragged, target: Ragged, links: Ragged, vocabulary_size: int) -> _Examples:
    pair, owners = links.row_indices(), np.full(len(target.values), -1)
    np.maximum.at(
        owners, target.offsets[pair] + links.values["target"], source.offsets[pair] + links.values["source"]
    )
    idle = np.flatnonzero(np.bincount(owners[owners >= 0], minlength=len(source.values)) == 0)
    tokens = np.concatenate([owners[owners >= 0], idle])
    translations = np.concatenate([target.values[owners >= 0], np.full(len(idle), NOTHING, np.int32)])
    places = np.arange(len(source.values)) + REACH * (1 + source.row_indices())
    text = np.full(places[-1] + 1 + REACH, OUTSIDE, np.int32)
    text[places] = source.values
    order = np.argsort(source.values[tokens], kind="stable")
    first = lengths_to_offsets(np.bincount(source.values[tokens], minlength=vocabulary_size))
    return _Examples(text, places[tokens[order]], translations[order], first)


def _source_clues(sentences: Ragged, words: Sequence[str]) -> list[Sequence[Hashable]]:
    numbers, counts = np.arange(len(words)), np.bincount(sentences.values, minlength=len(words))
    own = np.where((counts >= _RARE) | (numbers < len(MARKERS)), numbers, UNKNOWN)
    endings = [(word[0].isupper(), _ending(word)) for word in words]
    return [own.tolist(), cluster_words(sentences, words, _CLASSES).tolist(), endings]


def _target_clues(sentences: Ragged, words: Sequence[str]) -> list[Sequence[Hashable]]:
    endings: list[Hashable] = list(map(_ending, words))
    # The end of a function word is no inflection.
    for word in [NOTHING, *np.argsort(-np.bincount(sentences.values), kind="stable")[:_COMMONEST].tolist()]:
        endings[word] = word
    stems = [word[:_STEM].lower() for word in words]
    return [range(len(words)), stems, endings, cluster_words(sentences, words, _CLASSES).tolist()]


def _ending(word: str) -> str:
    return "0" if word[0].isdigit() else word[-_ENDING:]


def _table(kinds: list[Sequence[Hashable]], places: int) -> _Table:
    numbers: dict[tuple[int, Hashable], int] = {}
    clues = [
        [numbers.setdefault((kind, clue), len(numbers)) for clue in own] for kind, own in enumerate(kinds)
    ]
    return _Table(
        np.array(clues, np.int32).T.copy(),
        np.zeros((places, len(numbers), _WIDTH), np.float32),
        np.full((places, len(numbers)), _FIRST_SQUARES, np.float32),
    )


def _by_word(table: _Table) -> Array:
    return np.ascontiguousarray(sum(table.vectors.swapaxes(0, 1)[clues] for clues in table.clues.T))


@kernel
def _learn(
    examples: _Examples, order: Array, start: int, stop: int, inputs: _Table, outputs: _Table, buffers: Array
) -> None:
    state, slope, output = buffers[0], buffers[1], buffers[2]
    for step in range(start, stop):
        example, rate, dropout = (
            order[step],
            as_float32(_RATE * (1 - step / len(order))),
            extend_hash(step, -1),
        )
        window = examples.text[examples.places[example] - REACH : examples.places[example] + REACH + 1]
        first, end = examples.first[window[REACH]], examples.first[window[REACH] + 1]
        if end - first == 1:
            continue
        _read(inputs, window, dropout, state)
        _clear(slope)
        size = dot(state, state)
        for rival in range(1 + _RIVALS):
            word = examples.translations[
                first + extend_hash(step, rival << 48) % (end - first) if rival else example
            ]
            _clear(output)
            for clue in outputs.clues[word]:
                _add(output, as_float32(1), outputs.vectors[0, clue])
            error = as_float32((rival == 0) - 1 / (1 + _RIVALS * np.exp(-dot(state, output))))
            _add(slope, error, output)
            for clue in outputs.clues[word]:
                _climb(outputs, 0, clue, rate * error, state, error * error * size)
        for feature in range(_WIDTH):
            flatness = as_float32(1) - abs(state[feature])
            slope[feature] *= flatness * flatness
        size = dot(slope, slope)
        for place, word in enumerate(window):
            for clue in inputs.clues[word]:
                if dropout & (1 << _DROPOUT_BITS) - 1:
                    _climb(inputs, place, clue, rate, slope, size)
                dropout >>= _DROPOUT_BITS


@subkernel
def _read(inputs: _Table, window: Array, dropout: int, state: Array) -> None:
    _clear(state)
    for place, word in enumerate(window):
        for clue in inputs.clues[word]:
            if dropout & (1 << _DROPOUT_BITS) - 1:
                _add(state, as_float32(1 / _KEPT), inputs.vectors[place, clue])
            dropout >>= _DROPOUT_BITS
    for feature in range(len(state)):
        state[feature] = squash(state[feature])


@subkernel
def _climb(table: _Table, place: int, clue: int, rate: float, direction: Array, square: float) -> None:
    table.squares[place, clue] += square / as_float32(_WIDTH)
    _add(table.vectors[place, clue], rate / np.sqrt(table.squares[place, clue]), direction)


@subkernel
def _add(total: Array, factor: float, vector: Array) -> None:
    for feature in range(len(total)):
        total[feature] += factor * vector[feature]


@subkernel
def _clear(vector: Array) -> None:
    for feature in range(len(vector)):
        vector[feature] = 0
