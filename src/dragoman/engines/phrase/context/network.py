"""A small network that reads the source on both sides of a word, and weighs that word's translations.

A phrase table forgets what stood outside a phrase, such as the preposition that decides a noun's case. The
network's score is the log of how much likelier a translation is here than it is for that word anywhere.
"""

from typing import NamedTuple

import numpy as np

from dragoman.kernels.jit import as_float32, as_int, dot, subkernel
from dragoman.kernels.ragged import Array
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START

REACH = 3  # words on each side
OUTSIDE = SENTENCE_END  # stands beyond both ends of a sentence
NOTHING = SENTENCE_START  # the translation of a source word to which no target word belongs


class ContextNetwork(NamedTuple):
    """A target word belongs to the last source word that it is linked to."""

    inputs: Array  # float32 [source word, place in the window, feature]
    outputs: Array  # float32 [target word, feature]

    @property
    def width(self) -> int:
        return int(self.outputs.shape[1])


def no_context() -> ContextNetwork:
    return ContextNetwork(np.zeros((0, 2 * REACH + 1, 0), np.float32), np.zeros((0, 0), np.float32))


@subkernel
def squash(value: float) -> float:
    return value / (as_float32(1) + abs(value))


@subkernel
def read_sentence(context: ContextNetwork, words: Array, states: Array) -> None:
    if not states.shape[1]:
        return
    for position in range(len(words)):
        state = states[position]
        for feature in range(len(state)):
            state[feature] = 0
        for place in range(2 * REACH + 1):
            other = position + place - REACH
            row = context.inputs[words[other] if 0 <= other < len(words) else OUTSIDE, place]
            for feature in range(len(state)):
                state[feature] += row[feature]
        for feature in range(len(state)):
            state[feature] = squash(state[feature])


@subkernel
def score_phrase(context: ContextNetwork, states: Array, words: Array, links: Array) -> float:
    """`states` are those of the source phrase; `words` and `links` are its translation's."""
    score, translated = as_float32(0), as_int(0)
    if not states.shape[1]:
        return score
    for position in range(len(words)):
        if links[position]:
            owner = as_int(0)
            while links[position] >> owner > 1:
                owner += 1
            score += dot(states[owner], context.outputs[words[position]])
            translated |= 1 << owner
    for position in range(len(states)):
        if not translated >> position & 1:
            score += dot(states[position], context.outputs[NOTHING])
    return score
