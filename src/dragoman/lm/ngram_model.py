"""A back-off n-gram model as an automaton, so that a decoder's whole context is one integer.

A state is a context that matters: one that some n-gram continues, or that has a back-off weight.
All probabilities are log10, as in ARPA files.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.kernels.hashing import EMPTY, empty_hash_table, find_slot
from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets
from dragoman.kernels.spilling import SpillFolder
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START, UNKNOWN

NO_CONTEXT = 0
MAX_ORDER = 9
_NO_STATE = -1
_STATE = np.dtype(
    [
        ("backoff", "f4"),
        ("shorter", "i4"),  # the state to back off to
        ("followers", "i8"),  # bit (word % 64) is set for each arc, which spares most failing look-ups
    ],
    align=True,
)
_ARC = np.dtype([("key", "i8"), ("log_prob", "f4"), ("next", "i4")], align=True)


class NGrams(NamedTuple):
    """All n-grams of one order. Unigrams are listed by word, with none left out."""

    context: Array  # int32: the n-gram without its last word, as an index into the order below
    word: Array  # int32
    log_prob: Array  # float32
    backoff: Array  # float32


class LanguageModel(NamedTuple):
    states: Array  # _STATE, shortest contexts first
    unigrams: Array  # _ARC, by word
    arcs: Array  # _ARC, a hash table keyed by state << 32 | word
    first_states: Array  # int64: where the states of each context length begin, and then where they end

    @property
    def order(self) -> int:
        return len(self.first_states) - 1


class WordScores(NamedTuple):
    """For each sentence, one value for each word and one for its end."""

    log_probs: Ragged
    orders: Ragged  # the length of the n-gram that matched


@subkernel
def advance(model: LanguageModel, state: int, word: int) -> tuple[float, int, int]:
    """The word's log probability, the state after it, and the state in which it matched."""
    if word >= len(model.unigrams):
        word = UNKNOWN
    backoff = 0.0
    while state != NO_CONTEXT:
        context = model.states[state]
        if (context.followers >> (word & 63)) & 1:
            arc = model.arcs[find_slot(model.arcs, state << 32 | word)]
            if arc.key != EMPTY:
                return backoff + arc.log_prob, as_int(arc.next), state
        backoff += context.backoff
        state = as_int(context.shorter)
    return backoff + model.unigrams[word].log_prob, as_int(model.unigrams[word].next), state


def build_language_model(orders: list[NGrams], spill: SpillFolder | None = None) -> LanguageModel:
    is_state = [np.ones(1, bool)]
    for grams, longer in pairwise(orders):
        matters = grams.backoff != 0
        matters[longer.context] = True
        is_state.append(matters)
    first_states = lengths_to_offsets([int(matters.sum()) for matters in is_state])
    is_state.append(np.zeros(len(orders[-1].word), bool))
    model = LanguageModel(
        (spill or np).zeros(first_states[-1], _STATE),
        np.zeros(len(orders[0].word), _ARC),
        empty_hash_table(sum(len(grams.word) for grams in orders[1:]), _ARC, spill),
        first_states,
    )
    state_below = np.array([NO_CONTEXT], np.int32)
    for grams, matters, first in zip(orders, is_state[1:], first_states[1:], strict=True):
        own_state = np.full(len(matters), _NO_STATE, np.int32)
        own_state[matters] = np.arange(first, first + matters.sum(), dtype=np.int32)
        _add_order(model, grams, state_below, own_state)
        state_below = own_state
    return model


@kernel
def _add_order(model: LanguageModel, grams: NGrams, state_below: Array, own_state: Array) -> None:
    for gram in range(len(grams.word)):
        context, word = as_int(state_below[grams.context[gram]]), as_int(grams.word[gram])
        if context == NO_CONTEXT:
            arc, shorter = model.unigrams[word], NO_CONTEXT
        else:
            shorter = advance(model, as_int(model.states[context].shorter), word)[1]
            arc = model.arcs[find_slot(model.arcs, context << 32 | word)]
            model.states[context].followers |= 1 << (word & 63)
        arc.key, arc.log_prob, arc.next = context << 32 | word, grams.log_prob[gram], shorter
        if own_state[gram] != _NO_STATE:
            arc.next = own_state[gram]
            model.states[arc.next].backoff = grams.backoff[gram]
            model.states[arc.next].shorter = shorter


def list_ngrams(model: LanguageModel) -> list[NGrams]:
    """The inverse of `build_model`."""
    longer = np.sort(model.arcs[model.arcs["key"] != EMPTY], order="key")
    arcs = np.concatenate([model.unigrams, longer])
    contexts = arcs["key"] >> 32
    bounds = np.searchsorted(contexts, model.first_states)
    gram_of_state = np.zeros(len(model.states), np.int32)
    orders = []
    for length in range(model.order):
        here = slice(bounds[length], bounds[length + 1])
        after = arcs["next"][here]
        is_state = after >= model.first_states[length + 1]
        gram_of_state[after[is_state]] = np.flatnonzero(is_state)
        words = (arcs["key"][here] & 0xFFFFFFFF).astype(np.int32)
        backoffs = np.where(is_state, model.states["backoff"][after], np.float32(0))
        orders.append(NGrams(gram_of_state[contexts[here]], words, arcs["log_prob"][here].copy(), backoffs))
    return orders


def score_sentences(model: LanguageModel, sentences: Ragged) -> WordScores:
    offsets = lengths_to_offsets(sentences.lengths() + 1)
    log_probs, matched = np.empty(offsets[-1]), np.empty(offsets[-1], np.int32)
    _score_sentences(model, sentences, log_probs, matched)
    orders = np.searchsorted(model.first_states, matched, side="right")
    return WordScores(Ragged(log_probs, offsets), Ragged(orders, offsets))


@kernel
def _score_sentences(model: LanguageModel, sentences: Ragged, log_probs: Array, matched: Array) -> None:
    for sentence in range(len(sentences.offsets) - 1):
        state, end = as_int(model.unigrams[SENTENCE_START].next), sentences.offsets[sentence + 1]
        for position in range(sentences.offsets[sentence], end + 1):
            word = sentences.values[position] if position < end else SENTENCE_END
            log_probs[position + sentence], state, matched[position + sentence] = advance(model, state, word)


def score_phrases(model: LanguageModel, phrases: Ragged) -> Array:
    """The log probability of each phrase with nothing before it: an estimate for any context."""
    log_probs = np.zeros(phrases.n_rows, np.float32)
    _score_phrases(model, phrases, log_probs)
    return log_probs


@kernel
def _score_phrases(model: LanguageModel, phrases: Ragged, log_probs: Array) -> None:
    for phrase in range(len(log_probs)):
        state = NO_CONTEXT
        for position in range(phrases.offsets[phrase], phrases.offsets[phrase + 1]):
            log_prob, state, _ = advance(model, state, as_int(phrases.values[position]))
            log_probs[phrase] += log_prob
