"""Examples steer a network through their nearest neighbours (Khandelwal et al. 2021; Dai et al. 2023).

The decoder reads an example's translation once, and its state before each token is kept. Where a search comes
to a state much like one of those, that token gets a share of the probability.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.kernels.int8 import quantise
from dragoman.kernels.jit import dot, kernel
from dragoman.kernels.ragged import Array, lengths_to_offsets

_MIN_LOG_PROBABILITY = -16.0
_MIN_USUAL_DISTANCE = 0.05


class NeighbourWeights(NamedTuple):
    """The log-odds of a neighbour's token against the network's own choice, fitted by maximum likelihood."""

    bias: float = 1.9
    distance: float = -10.4  # It is the cosine distance, over the usual one between two states.
    example_weight: float = 0.52  # for the log of the example's weight
    # These two favour a token that surprised the network in the example, and is no less likely here.
    log_probability_here: float = 0.46
    log_probability_there: float = -0.33
    max_odds: float = 22.0  # The network keeps some say, however close the neighbours are.


NEIGHBOUR_WEIGHTS = NeighbourWeights()


class ExampleStates(NamedTuple):
    """What a network made of one example."""

    keys: Array  # int8 (tokens, width), the direction of each state
    scales: Array  # float32 (tokens,)
    columns: Array  # int64 (tokens,), the column in the logits of the token that followed
    log_probabilities: Array  # float32 (tokens,), which the network gave to that token


class Datastore(NamedTuple):
    """The states of each sentence's examples."""

    keys: Array  # float32 (states, width), of length 1
    columns: Array  # int64 (states,)
    log_odds: Array  # float64 (states,), the terms that do not depend on the search
    offsets: Array  # int64 (sentences + 1,)
    usual_distances: Array  # float64 (sentences,), the mean between any two of a sentence's states


def directions(states: Array) -> Array:
    """Scale each row of (rows, width) to length 1."""
    scaled: Array = states / (np.linalg.norm(states, axis=1, keepdims=True) + np.float32(1e-9))
    return scaled


def keep_states(keys: Array, columns: Array, log_probabilities: Array) -> ExampleStates:
    """Pack an example's states, in a quarter of their size."""
    return ExampleStates(*quantise(keys), columns, np.maximum(log_probabilities, _MIN_LOG_PROBABILITY))


def build_datastore(
    examples: Sequence[Sequence[ExampleStates]], weights: Sequence[Sequence[float]]
) -> Datastore:
    """Join the states of each sentence's examples, of which there must be one at least."""
    flat = [states for of_sentence in examples for states in of_sentence]
    values, scales, columns, log_probabilities = map(np.concatenate, zip(*flat, strict=True))
    keys = values * scales[:, None]
    log_weights = np.log([weight + 1e-9 for of_sentence in weights for weight in of_sentence])
    by = NEIGHBOUR_WEIGHTS
    log_odds = (by.bias + by.example_weight * log_weights).repeat([len(states.columns) for states in flat])
    offsets = lengths_to_offsets(
        [sum(len(states.columns) for states in of_sentence) for of_sentence in examples]
    )
    usual_distances = np.array([_mean_distance(keys[start:stop]) for start, stop in pairwise(offsets)])
    return Datastore(
        keys, columns, log_odds + by.log_probability_there * log_probabilities, offsets, usual_distances
    )


def _mean_distance(keys: Array) -> float:
    """Return the mean cosine distance between different rows, which follows from the length of their mean."""
    if len(keys) < 2:
        return _MIN_USUAL_DISTANCE
    mean = keys.mean(axis=0)
    return max(float(1 - mean @ mean) * len(keys) / (len(keys) - 1), _MIN_USUAL_DISTANCE)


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
            distance = (1 - dot(queries[row], datastore.keys[state])) / datastore.usual_distances[
                sentences[row]
            ]
            here = max(logits[row, datastore.columns[state]] - normalisers[row], _MIN_LOG_PROBABILITY)
            log_odds = (
                datastore.log_odds[state] + weights.distance * distance + weights.log_probability_here * here
            )
            odds[state] = math.exp(log_odds)
            total += odds[state]
        shrinkage = 1 / (1 + total / weights.max_odds)
        for state in states:
            column = datastore.columns[state]
            probability = math.exp(logits[row, column] - normalisers[row]) + shrinkage * odds[state]
            logits[row, column] = math.log(probability + 1e-30) + normalisers[row]
        normalisers[row] += math.log(1 + shrinkage * total)
