"""A small network reads the source on both sides of a word, and scores that word's translations.

A phrase table forgets what stood outside a phrase, such as the preposition that decides a noun's case. The
network's score is the log of how much likelier a translation is here than it is for that word anywhere.
A target word counts as the translation of the last source word that it is linked to.
"""

from typing import NamedTuple

import numpy as np

from dragoman.kernels.jit import as_float32, as_int, dot, subkernel
from dragoman.kernels.ragged import Array
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START

WINDOW_RADIUS = 3  # words on each side
WINDOW_SIZE = 2 * WINDOW_RADIUS + 1
PADDING = SENTENCE_END  # This source word stands beyond both ends of a sentence.
NULL_TRANSLATION = SENTENCE_START  # This target word stands for having no translation.


class ContextNetwork(NamedTuple):
    """The embeddings of a network with one hidden layer. The fields name its `.npy` files."""

    inputs: Array  # float32 [source word, position in the window, hidden]
    outputs: Array  # float32 [target word, hidden]

    @property
    def width(self) -> int:
        """Return the size of the hidden layer, which is 0 if the model has no network."""
        return int(self.outputs.shape[1])


def empty_context_network() -> ContextNetwork:
    """Return a network that scores everything 0, for a model that has none."""
    return ContextNetwork(np.zeros((0, WINDOW_SIZE, 0), np.float32), np.zeros((0, 0), np.float32))


@subkernel
def softsign(value: float) -> float:
    """Apply the hidden layer's activation function, which is much cheaper than tanh."""
    return value / (as_float32(1) + abs(value))


@subkernel
def encode_sentence(network: ContextNetwork, words: Array, states: Array) -> None:
    """Write the hidden layer for the window around each source word into `states` [position, hidden]."""
    if not states.shape[1]:
        return
    for position in range(len(words)):
        state = states[position]
        for unit in range(len(state)):
            state[unit] = 0
        for window_position in range(WINDOW_SIZE):
            neighbour = position + window_position - WINDOW_RADIUS
            word = words[neighbour] if 0 <= neighbour < len(words) else PADDING
            embedding = network.inputs[word, window_position]
            for unit in range(len(state)):
                state[unit] += embedding[unit]
        for unit in range(len(state)):
            state[unit] = softsign(state[unit])


@subkernel
def score_phrase(network: ContextNetwork, states: Array, target_words: Array, link_masks: Array) -> float:
    """Score the translation of a source phrase whose words have these hidden states."""
    score = as_float32(0)
    if not states.shape[1]:
        return score
    translated_mask = as_int(0)
    for position in range(len(target_words)):
        if link_masks[position]:
            last_linked = as_int(0)
            while link_masks[position] >> last_linked > 1:
                last_linked += 1
            score += dot(states[last_linked], network.outputs[target_words[position]])
            translated_mask |= 1 << last_linked
    for position in range(len(states)):
        if not (translated_mask >> position) & 1:
            score += dot(states[position], network.outputs[NULL_TRANSLATION])
    return score
