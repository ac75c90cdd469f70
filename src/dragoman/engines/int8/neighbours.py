"""Examples steer a network through their nearest neighbours (Khandelwal et al. 2021; Dai et al. 2023).

The decoder reads an example's translation once, and its state before each token is kept. Where a search comes
to a state much like one of those, that token gets a share of the probability.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.int8 import quantise
from dragoman.kernels.jit import dot, kernel
from dragoman.kernels.ragged import Array, lengths_to_offsets


class NeighbourWeights(NamedTuple):
    """How the similarity of two states, which is a cosine, becomes a probability."""

    sharpness: float = 20.0
    threshold: float = (
        0.7  # A neighbour this similar, from an example of weight 1, counts as much as the network.
    )
    example_weight: float = 0.5  # the power of an example's weight
    max_odds: float = 10.0  # The network keeps some say, however close the neighbours are.


NEIGHBOUR_WEIGHTS = NeighbourWeights()


class ExampleStates(NamedTuple):
    """What a network made of one example."""

    keys: Array  # int8 (tokens, width), the direction of each state
    scales: Array  # float32 (tokens,)
    columns: Array  # int64 (tokens,), the column in the logits of the token that followed


class Datastore(NamedTuple):
    """The states of each sentence's examples."""

    keys: Array  # float32 (states, width), of length 1
    columns: Array  # int64 (states,)
    log_weights: Array  # float32 (states,)
    offsets: Array  # int64 (sentences + 1,)


def directions(states: Array) -> Array:
    """Scale each row of (rows, width) to length 1."""
    scaled: Array = states / (np.linalg.norm(states, axis=1, keepdims=True) + np.float32(1e-9))
    return scaled


def keep_states(keys: Array, columns: Array) -> ExampleStates:
    """Pack an example's states, in a quarter of their size."""
    return ExampleStates(*quantise(keys), columns)


def build_datastore(
    examples: Sequence[Sequence[ExampleStates]], weights: Sequence[Sequence[float]]
) -> Datastore:
    """Join the states of each sentence's examples, of which there must be one at least."""
    flat = [states for of_sentence in examples for states in of_sentence]
    keys, scales, columns = map(np.concatenate, zip(*flat, strict=True))
    log_weights = np.log(
        [weight + 1e-9 for of_sentence in weights for weight in of_sentence], dtype=np.float32
    )
    sizes = [sum(len(states.columns) for states in of_sentence) for of_sentence in examples]
    return Datastore(
        keys * scales[:, None],
        columns,
        log_weights.repeat([len(states.columns) for states in flat]),
        lengths_to_offsets(sizes),
    )


def mix_in_neighbours(
    datastore: Datastore, queries: Array, sentences: Array, logits: Array, normalisers: Array
) -> None:
    """Change each row's logits and log-normaliser in place, given its state's direction and its sentence."""
    odds = np.empty(len(datastore.columns))
    _mix(datastore, NEIGHBOUR_WEIGHTS, queries, sentences, odds, logits, normalisers)


@kernel
def _mix(
    datastore: Datastore,
    weights: NeighbourWeights,
    queries: Array,
    sentences: Array,
    odds: Array,
    logits: Array,
    normalisers: Array,
) -> None:
    for row in range(len(queries)):
        states = range(datastore.offsets[sentences[row]], datastore.offsets[sentences[row] + 1])
        total = 0.0
        for state in states:
            similarity = dot(queries[row], datastore.keys[state])
            log_odds = weights.sharpness * (similarity - weights.threshold)
            odds[state] = math.exp(log_odds + weights.example_weight * datastore.log_weights[state])
            total += odds[state]
        shrinkage = 1 / (1 + total / weights.max_odds)
        for state in states:
            column = datastore.columns[state]
            probability = math.exp(logits[row, column] - normalisers[row]) + shrinkage * odds[state]
            logits[row, column] = math.log(probability + 1e-30) + normalisers[row]
        normalisers[row] += math.log(1 + shrinkage * total)
