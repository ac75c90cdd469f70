"""A back-off n-gram model is kept as an automaton, so that a decoder's whole context is one integer.

A state is a context that matters: one that some n-gram continues, or that has a back-off weight. An arc leads
from a state to the next by one word. All probabilities are log10, as in ARPA files.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.kernels.hashing import EMPTY, empty_hash_table, find_slot
from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets
from dragoman.kernels.spilling import SpillFolder, allocate_zeros
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START, UNKNOWN

NULL_CONTEXT = 0  # This is the state in which no earlier word is known.
MAX_ORDER = 9
_NO_STATE = -1
# Models store these records, with the names of their fields.
_STATE = np.dtype(
    [
        ("backoff", "f4"),
        ("shorter", "i4"),  # the state to back off to
        ("followers", "i8"),  # Bit (word % 64) is set for each arc, which spares most failing look-ups.
    ],
    align=True,
)
_ARC = np.dtype([("key", "i8"), ("log_prob", "f4"), ("next", "i4")], align=True)


class NGrams(NamedTuple):
    """All n-grams of one order. Unigrams are indexed by word, with none left out."""

    context: Array  # int32: the n-gram without its last word, as an index into the order below
    word: Array  # int32
    log_prob: Array  # float32
    backoff: Array  # float32


class LanguageModel(NamedTuple):
    """An n-gram model in the arrays that kernels query. The fields name its `.npy` files."""

    states: Array  # _STATE, shortest contexts first
    unigrams: Array  # _ARC [word]
    arcs: Array  # _ARC, a hash table keyed by state << 32 | word
    first_states: Array  # int64: where the states of each context length begin, and then where they end

    @property
    def order(self) -> int:
        """Return the length of the longest n-grams."""
        return len(self.first_states) - 1


class SentenceWordScores(NamedTuple):
    """The scores of some sentences. Each row has one value for each word, and one for the sentence's end."""

    log_probs: Ragged
    orders: Ragged  # the length of the n-gram that matched


@subkernel
def score_word(model: LanguageModel, state: int, word: int) -> tuple[float, int, int]:
    """Return the word's log probability, the state after it, and the state in which it matched."""
    if word >= len(model.unigrams):
        word = UNKNOWN
    backoff = 0.0
    while state != NULL_CONTEXT:
        context = model.states[state]
        if (context.followers >> (word & 63)) & 1:
            arc = model.arcs[find_slot(model.arcs, state << 32 | word)]
            if arc.key != EMPTY:
                return backoff + arc.log_prob, as_int(arc.next), state
        backoff += context.backoff
        state = as_int(context.shorter)
    return backoff + model.unigrams[word].log_prob, as_int(model.unigrams[word].next), state


def build_language_model(orders: list[NGrams], spill: SpillFolder | None = None) -> LanguageModel:
    """Build the automaton from the n-grams of each order, unigrams first."""
    state_masks = [np.ones(1, bool)]  # The null context is the only one of length 0.
    for ngrams, longer in pairwise(orders):
        is_state = ngrams.backoff != 0
        is_state[longer.context] = True
        state_masks.append(is_state)
    first_states = lengths_to_offsets([int(is_state.sum()) for is_state in state_masks])
    state_masks.append(np.zeros(len(orders[-1].word), bool))
    model = LanguageModel(
        states=allocate_zeros(first_states[-1], _STATE, spill),
        unigrams=np.zeros(len(orders[0].word), _ARC),
        arcs=empty_hash_table(sum(len(ngrams.word) for ngrams in orders[1:]), _ARC, spill),
        first_states=first_states,
    )
    context_states = np.array([NULL_CONTEXT], np.int32)
    for ngrams, is_state, first in zip(orders, state_masks[1:], first_states[1:], strict=True):
        ngram_states = np.full(len(is_state), _NO_STATE, np.int32)
        ngram_states[is_state] = np.arange(first, first + is_state.sum(), dtype=np.int32)
        _add_order(model, ngrams, context_states, ngram_states)
        context_states = ngram_states
    return model


@kernel
def _add_order(model: LanguageModel, ngrams: NGrams, context_states: Array, ngram_states: Array) -> None:
    """Add an arc for each n-gram. The orders below must be in the model already."""
    for ngram in range(len(ngrams.word)):
        context = as_int(context_states[ngrams.context[ngram]])
        word = as_int(ngrams.word[ngram])
        if context == NULL_CONTEXT:
            arc = model.unigrams[word]
            shorter = NULL_CONTEXT
        else:
            _, shorter, _ = score_word(model, as_int(model.states[context].shorter), word)
            arc = model.arcs[find_slot(model.arcs, context << 32 | word)]
            model.states[context].followers |= 1 << (word & 63)
        arc.key = context << 32 | word
        arc.log_prob = ngrams.log_prob[ngram]
        if ngram_states[ngram] == _NO_STATE:
            arc.next = shorter
        else:
            arc.next = ngram_states[ngram]
            model.states[arc.next].backoff = ngrams.backoff[ngram]
            model.states[arc.next].shorter = shorter


def list_ngrams(model: LanguageModel) -> list[NGrams]:
    """Recover the n-grams of each order. This is the inverse of `build_language_model`."""
    longer = np.sort(model.arcs[model.arcs["key"] != EMPTY], order="key")
    arcs = np.concatenate([model.unigrams, longer])
    contexts = arcs["key"] >> 32
    bounds = np.searchsorted(contexts, model.first_states)
    ngram_of_state = np.zeros(len(model.states), np.int32)
    orders = []
    for context_length in range(model.order):
        rows = slice(bounds[context_length], bounds[context_length + 1])
        next_states = arcs["next"][rows]
        is_state = next_states >= model.first_states[context_length + 1]
        ngram_of_state[next_states[is_state]] = np.flatnonzero(is_state)
        words = (arcs["key"][rows] & 0xFFFFFFFF).astype(np.int32)
        backoffs = np.where(is_state, model.states["backoff"][next_states], np.float32(0))
        orders.append(NGrams(ngram_of_state[contexts[rows]], words, arcs["log_prob"][rows].copy(), backoffs))
    return orders


def score_sentences(model: LanguageModel, sentences: Ragged) -> SentenceWordScores:
    """Score each word of whole sentences, which are given without `<s>` and `</s>`."""
    offsets = lengths_to_offsets(sentences.lengths() + 1)
    log_probs = np.empty(offsets[-1])
    matched_states = np.empty(offsets[-1], np.int32)
    _score_sentences(model, sentences, log_probs, matched_states)
    orders = np.searchsorted(model.first_states, matched_states, side="right")
    return SentenceWordScores(Ragged(log_probs, offsets), Ragged(orders, offsets))


@kernel
def _score_sentences(
    model: LanguageModel, sentences: Ragged, log_probs: Array, matched_states: Array
) -> None:
    for sentence in range(len(sentences.offsets) - 1):
        state = as_int(model.unigrams[SENTENCE_START].next)
        end = sentences.offsets[sentence + 1]
        for position in range(sentences.offsets[sentence], end + 1):
            word = sentences.values[position] if position < end else SENTENCE_END
            index = position + sentence  # Each earlier sentence has one more score than it has words.
            log_probs[index], state, matched_states[index] = score_word(model, state, word)


def score_phrases(model: LanguageModel, phrases: Ragged) -> Array:
    """Return the log probability of each phrase with nothing before it, as an estimate for any context."""
    log_probs = np.zeros(phrases.n_rows, np.float32)
    _score_phrases(model, phrases, log_probs)
    return log_probs


@kernel
def _score_phrases(model: LanguageModel, phrases: Ragged, log_probs: Array) -> None:
    for phrase in range(len(log_probs)):
        state = NULL_CONTEXT
        for position in range(phrases.offsets[phrase], phrases.offsets[phrase + 1]):
            log_prob, state, _ = score_word(model, state, as_int(phrases.values[position]))
            log_probs[phrase] += log_prob
