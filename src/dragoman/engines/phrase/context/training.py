"""The context network is trained by noise-contrastive estimation (Gutmann and Hyvärinen 2010).

It learns to tell a word's translation from those that the same word has elsewhere. A word's embedding is the
sum of those of its features, such as its class, stem and suffix, so what holds for common words carries over
to rare ones.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.context.network import (
    NULL_TRANSLATION,
    PADDING,
    WINDOW_RADIUS,
    WINDOW_SIZE,
    ContextNetwork,
    softsign,
)
from dragoman.engines.phrase.phrase_pairs.lexical_table import LinkedText
from dragoman.kernels.hashing import extend_hash
from dragoman.kernels.jit import as_float32, dot, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets
from dragoman.lm.word_classes import cluster_words
from dragoman.text.vocabulary import MARKERS, UNKNOWN
from dragoman.util.progress import track_progress
from dragoman.util.threads import chunk_ranges

_HIDDEN_SIZE = 32
_N_CLASSES = 64
_MIN_COUNT = 3  # A rarer source word has no embedding of its own.
_N_FUNCTION_WORDS = 80
_STEM_LENGTH = 4
_SUFFIX_LENGTH = 2

_MAX_EPOCHS = 5
_MAX_WORDS = 4_000_000
_MAX_STEPS = 8_000_000
_STEPS_PER_CALL = 100_000
_NOISE_SAMPLES = 2
_LEARNING_RATE = 0.1
_INITIAL_ACCUMULATOR = 0.1
_INITIAL_SCALE = 0.03
_DROPOUT_BITS = 3  # An input feature is dropped when this many random bits are all zero.
_DROPOUT_MASK = (1 << _DROPOUT_BITS) - 1
_KEEP_PROBABILITY = 1 - 0.5**_DROPOUT_BITS


class _Examples(NamedTuple):
    """Source tokens with their translations, sorted by source word."""

    text: Array  # int32 source words, with PADDING between sentences
    positions: Array  # [example]: where its source token is in the text
    translations: Array  # [example]
    offsets: Array  # [source word + 1]: where the word's examples begin


class _Embeddings(NamedTuple):
    """Embeddings of word features, which are trained by AdaGrad with one accumulator for each vector."""

    features: Array  # int32 [word, kind of feature]
    vectors: Array  # float32 [position in the window, feature, hidden]
    accumulators: Array  # float32 [position in the window, feature]


def train_context_network(text: LinkedText, in_domain: range, seed: int) -> ContextNetwork:
    """Train the network. Of a large text it takes a sample, in which the `in_domain` rows come first."""
    rng = np.random.default_rng(seed)
    in_domain_rows = in_domain.start + rng.permutation(len(in_domain))
    rows = np.concatenate([in_domain_rows, rng.permutation(in_domain.start)])
    rows = rows[: 1 + np.searchsorted(np.cumsum(text.source.lengths()[rows]), _MAX_WORDS)]
    source = text.source.take(rows)
    target = text.target.take(rows)
    examples = _collect_examples(source, target, text.links.take(rows), len(text.source_words))

    inputs = _allocate_embeddings(_source_features(source, text.source_words), WINDOW_SIZE)
    outputs = _allocate_embeddings(_target_features(target, text.target_words), 1)
    inputs.vectors[:] = _INITIAL_SCALE * rng.standard_normal(inputs.vectors.shape, np.float32)

    n_examples = len(examples.positions)
    n_epochs = np.clip(_MAX_STEPS // n_examples, 1, _MAX_EPOCHS)
    order = np.concatenate([rng.permutation(n_examples).astype(np.int32) for _ in range(n_epochs)])
    buffers = np.zeros((3, _HIDDEN_SIZE), np.float32)
    with track_progress("Learning from context", len(order)) as advance:
        for start, stop in chunk_ranges(len(order), _STEPS_PER_CALL):
            _train_steps(examples, order, start, stop, inputs, outputs, buffers)
            advance(stop - start)
    return ContextNetwork(_word_embeddings(inputs), _word_embeddings(outputs)[:, 0])


def _collect_examples(source: Ragged, target: Ragged, links: Ragged, vocabulary_size: int) -> _Examples:
    """Make an example of each linked target token, and of each source token that none translates."""
    sentences = links.row_indices()
    last_linked = np.full(len(target.values), -1)  # [target token]: a source token, or -1
    np.maximum.at(
        last_linked,
        target.offsets[sentences] + links.values["target"],
        source.offsets[sentences] + links.values["source"],
    )
    is_linked = last_linked >= 0
    untranslated = np.flatnonzero(np.bincount(last_linked[is_linked], minlength=len(source.values)) == 0)
    tokens = np.concatenate([last_linked[is_linked], untranslated])
    null_translations = np.full(len(untranslated), NULL_TRANSLATION, np.int32)
    translations = np.concatenate([target.values[is_linked], null_translations])

    positions = np.arange(len(source.values)) + WINDOW_RADIUS * (1 + source.row_indices())
    text = np.full(positions[-1] + 1 + WINDOW_RADIUS, PADDING, np.int32)
    text[positions] = source.values
    order = np.argsort(source.values[tokens], kind="stable")
    offsets = lengths_to_offsets(np.bincount(source.values[tokens], minlength=vocabulary_size))
    return _Examples(text, positions[tokens[order]], translations[order], offsets)


def _source_features(sentences: Ragged, words: Sequence[str]) -> list[Sequence[Hashable]]:
    """Return the identity, the class, and the case and suffix of each word."""
    word_ids = np.arange(len(words))
    counts = np.bincount(sentences.values, minlength=len(words))
    identities = np.where((counts >= _MIN_COUNT) | (word_ids < len(MARKERS)), word_ids, UNKNOWN)
    suffixes = [(word[0].isupper(), _suffix(word)) for word in words]
    return [identities.tolist(), cluster_words(sentences, words, _N_CLASSES).tolist(), suffixes]


def _target_features(sentences: Ragged, words: Sequence[str]) -> list[Sequence[Hashable]]:
    """Return the identity, the stem, the suffix and the class of each word."""
    suffixes: list[Hashable] = list(map(_suffix, words))
    # The end of a function word is no inflection, so it is shared with no other word.
    function_words = np.argsort(-np.bincount(sentences.values), kind="stable")[:_N_FUNCTION_WORDS]
    for word_id in [NULL_TRANSLATION, *function_words.tolist()]:
        suffixes[word_id] = word_id
    stems = [word[:_STEM_LENGTH].lower() for word in words]
    return [range(len(words)), stems, suffixes, cluster_words(sentences, words, _N_CLASSES).tolist()]


def _suffix(word: str) -> str:
    return "0" if word[0].isdigit() else word[-_SUFFIX_LENGTH:]


def _allocate_embeddings(values_by_kind: list[Sequence[Hashable]], n_positions: int) -> _Embeddings:
    feature_ids: dict[tuple[int, Hashable], int] = {}
    features = []  # [kind of feature, word]
    for kind, values in enumerate(values_by_kind):
        features.append([feature_ids.setdefault((kind, value), len(feature_ids)) for value in values])
    return _Embeddings(
        features=np.array(features, np.int32).T.copy(),
        vectors=np.zeros((n_positions, len(feature_ids), _HIDDEN_SIZE), np.float32),
        accumulators=np.full((n_positions, len(feature_ids)), _INITIAL_ACCUMULATOR, np.float32),
    )


def _word_embeddings(embeddings: _Embeddings) -> Array:
    """Sum the vectors of each word's features, into an array [word, position in the window, hidden]."""
    by_feature = embeddings.vectors.swapaxes(0, 1)
    return np.ascontiguousarray(sum(by_feature[features] for features in embeddings.features.T))


@kernel
def _train_steps(
    examples: _Examples,
    order: Array,
    start: int,
    stop: int,
    inputs: _Embeddings,
    outputs: _Embeddings,
    buffers: Array,
) -> None:
    """Make one update for each example in `order[start:stop]`. Hashes of the step serve as random bits."""
    hidden = buffers[0]
    gradient = buffers[1]  # of the log likelihood, with respect to the hidden layer
    output = buffers[2]
    for step in range(start, stop):
        example = order[step]
        learning_rate = as_float32(_LEARNING_RATE * (1 - step / len(order)))
        dropout_bits = extend_hash(step, -1)
        centre = examples.positions[example]
        window = examples.text[centre - WINDOW_RADIUS : centre + WINDOW_RADIUS + 1]
        first_example = examples.offsets[window[WINDOW_RADIUS]]
        n_examples = examples.offsets[window[WINDOW_RADIUS] + 1] - first_example
        if n_examples == 1:  # The noise could only be the true translation.
            continue
        _forward(inputs, window, dropout_bits, hidden)
        _clear(gradient)
        squared_norm = dot(hidden, hidden)
        # The first sample is the true translation, and the others are drawn from the word's examples.
        for sample in range(1 + _NOISE_SAMPLES):
            if sample == 0:
                label = 1.0
                word = examples.translations[example]
            else:
                label = 0.0
                word = examples.translations[first_example + extend_hash(step, sample << 48) % n_examples]
            _clear(output)
            for feature in outputs.features[word]:
                _add_scaled(output, as_float32(1), outputs.vectors[0, feature])
            error = as_float32(label - 1 / (1 + _NOISE_SAMPLES * np.exp(-dot(hidden, output))))
            _add_scaled(gradient, error, output)
            for feature in outputs.features[word]:
                _adagrad_step(
                    outputs, 0, feature, learning_rate * error, hidden, error * error * squared_norm
                )
        _backward(inputs, window, dropout_bits, hidden, gradient, learning_rate)


@subkernel
def _forward(inputs: _Embeddings, window: Array, dropout_bits: int, hidden: Array) -> None:
    _clear(hidden)
    for position, word in enumerate(window):
        for feature in inputs.features[word]:
            if dropout_bits & _DROPOUT_MASK:
                _add_scaled(hidden, as_float32(1 / _KEEP_PROBABILITY), inputs.vectors[position, feature])
            dropout_bits >>= _DROPOUT_BITS
    for unit in range(len(hidden)):
        hidden[unit] = softsign(hidden[unit])


@subkernel
def _backward(
    inputs: _Embeddings,
    window: Array,
    dropout_bits: int,
    hidden: Array,
    gradient: Array,
    learning_rate: float,
) -> None:
    """Take the gradient back through the activation, and update the inputs that were not dropped."""
    for unit in range(_HIDDEN_SIZE):
        headroom = as_float32(1) - abs(hidden[unit])
        gradient[unit] *= headroom * headroom  # This is the derivative of softsign.
    squared_norm = dot(gradient, gradient)
    for position, word in enumerate(window):
        for feature in inputs.features[word]:
            if dropout_bits & _DROPOUT_MASK:
                _adagrad_step(inputs, position, feature, learning_rate, gradient, squared_norm)
            dropout_bits >>= _DROPOUT_BITS


@subkernel
def _adagrad_step(
    embeddings: _Embeddings, position: int, feature: int, rate: float, direction: Array, squared_norm: float
) -> None:
    embeddings.accumulators[position, feature] += squared_norm / as_float32(_HIDDEN_SIZE)
    step_size = rate / np.sqrt(embeddings.accumulators[position, feature])
    _add_scaled(embeddings.vectors[position, feature], step_size, direction)


@subkernel
def _add_scaled(total: Array, factor: float, vector: Array) -> None:
    for unit in range(len(total)):
        total[unit] += factor * vector[unit]


@subkernel
def _clear(vector: Array) -> None:
    for unit in range(len(vector)):
        vector[unit] = 0
