"""The ways to translate each span of one sentence, and what the best of them promise."""

from typing import Any, NamedTuple

import numpy as np

from dragoman.engines.phrase.context.network import ContextNetwork, read_sentence, score_phrase
from dragoman.engines.phrase.features import (
    CLASS_MODEL,
    CONTEXT_MODEL,
    COPY_COST,
    LANGUAGE_MODEL,
    LN_10,
    NEXT,
    PHRASE_PENALTY,
    REORDERING,
    TRANSLATION,
    UNKNOWN_PENALTY,
    WORD_PENALTY,
)
from dragoman.engines.phrase.language_models import TargetLanguageModels
from dragoman.engines.phrase.phrase_table import PhraseTable
from dragoman.kernels.hashing import EMPTY, HASH_START, extend_hash, find_slot
from dragoman.kernels.jit import as_float32, as_int, subkernel
from dragoman.kernels.ragged import Array, Ragged
from dragoman.lm.ngram_model import NO_CONTEXT, advance
from dragoman.text.vocabulary import UNKNOWN

COPIED = -1
# All scores here are weighted.
OPTION = np.dtype(
    [
        ("pair", "i4"),  # in the table, or COPIED
        ("first_word", "i4"),
        ("first_class", "i4"),
        ("length", "i4"),  # of the target phrase
        ("words_at", "i8"),  # in the table's target words
        ("score", "f4"),  # what does not depend on the phrases around it
        ("fluency", "f4"),  # a guess at the language models' scores
        ("estimate", "f4"),  # score, and guesses at the rest
        ("previous", "f4", (3,)),  # by orientation
        ("next", "f4", (3,)),
        ("next_key", "i4"),  # equal where `next` is equal
        ("best_next", "f4"),
    ],
    align=True,
)
SPAN = np.dtype([("first", "i4"), ("count", "i4")], align=True)


class DecoderModel(NamedTuple):
    table: PhraseTable
    fluency: TargetLanguageModels
    context: ContextNetwork
    weights: Array  # float32
    distortion_limit: int
    beam: int  # hypotheses built for each number of source words covered
    table_limit: int  # options for each span


class SourceBatch(NamedTuple):
    """Sentences to translate. None may be empty."""

    words: Ragged  # int32
    copies: Array  # int32, for each of words.values: its number as a target word, in case it is copied
    walls: Array  # bool, likewise: no word may be moved across this one

    def part(self, start: int, stop: int) -> "SourceBatch":
        tokens = slice(self.words.offsets[start], self.words.offsets[stop])
        return SourceBatch(self.words.slice_rows(start, stop), self.copies[tokens], self.walls[tokens])


class TranslationOptions(NamedTuple):
    options: Array  # OPTION, each span's best first; the first stands for the start of the sentence
    spans: Array  # SPAN [start, length - 1]
    futures: Array  # float32 [start, end]: the best estimate for translating those words
    next_walls: Array  # int32, by position: where the first wall from there on is
    states: Array  # float32 [position, feature]: the context network's


@subkernel
def weigh_fluency(weights: Array, of_words: float, of_classes: float) -> float:
    return as_float32(
        as_float32(LN_10) * (weights[LANGUAGE_MODEL] * of_words + weights[CLASS_MODEL] * of_classes)
    )


@subkernel
def collect_options(
    model: DecoderModel, words: Array, copies: Array, walls: Array, found: TranslationOptions
) -> None:
    wall = len(words)
    for position in range(len(words) - 1, -1, -1):
        wall = found.next_walls[position] = position if walls[position] else wall
    read_sentence(model.context, words, found.states)
    count = 1
    for start in range(len(words)):
        key = HASH_START
        for length in range(1, min(found.spans.shape[1], len(words) - start) + 1):
            key = extend_hash(key, words[start + length - 1])
            entry, span = (
                model.table.lookup[find_slot(model.table.lookup, key)],
                found.spans[start, length - 1],
            )
            span.first, span.count = count, 0
            if entry.key != EMPTY:
                states, best = found.states[start : start + length], found.options[count:]
                span.count = _keep_best(model, states, as_int(entry.first), as_int(entry.count), best)
            elif length == 1:
                _describe_copy(model, as_int(copies[start]), found.options[count])
                span.count = 1
            count += span.count
    _estimate_futures(len(words), found)


@subkernel
def context_score(model: DecoderModel, states: Array, pair: int) -> float:
    pairs = model.table.pairs
    first, end = pairs.targets.offsets[pair], pairs.targets.offsets[pair + 1]
    return score_phrase(model.context, states, pairs.targets.values[first:end], pairs.links[first:end])


@subkernel
def _keep_best(model: DecoderModel, states: Array, first: int, count: int, best: Array) -> int:
    pairs, weights = model.table.pairs, model.weights
    kept = 0
    for pair in range(first, first + count):
        length = pairs.targets.offsets[pair + 1] - pairs.targets.offsets[pair]
        score = weights[PHRASE_PENALTY] - weights[WORD_PENALTY] * length
        score += weights[CONTEXT_MODEL] * context_score(model, states, pair)
        for column in range(pairs.scores.shape[1]):
            score += weights[TRANSLATION + column] * pairs.scores[pair, column]
        estimate = score + weigh_fluency(
            weights, model.table.estimates[pair, 0], model.table.estimates[pair, 1]
        )
        place = kept
        while place > 0 and best[place - 1].estimate < estimate:
            best[place].pair, best[place].score = best[place - 1].pair, best[place - 1].score
            best[place].estimate = best[place - 1].estimate
            place -= 1
        best[place].pair, best[place].score, best[place].estimate = pair, score, estimate
        kept = min(kept + 1, model.table_limit)
    for place in range(kept):
        _describe_pair(model, best[place])
    return kept


@subkernel
def _describe_pair(model: DecoderModel, option: Any) -> None:
    pairs, weights = model.table.pairs, model.weights
    option.words_at = pairs.targets.offsets[option.pair]
    option.length = pairs.targets.offsets[option.pair + 1] - option.words_at
    option.first_word = pairs.targets.values[option.words_at]
    option.first_class = model.fluency.class_of[option.first_word]
    option.fluency = option.estimate - option.score
    key = HASH_START
    for side in range(NEXT):
        option.previous[side] = weights[REORDERING + side] * pairs.reordering[option.pair, side]
        option.next[side] = weights[REORDERING + NEXT + side] * pairs.reordering[option.pair, NEXT + side]
        key = extend_hash(key, as_int(option.next[side] * 1e5))
    option.next_key = key
    option.best_next = max(option.next[0], option.next[1], option.next[2])
    option.estimate += option.best_next + max(option.previous[0], option.previous[1], option.previous[2])


@subkernel
def _describe_copy(model: DecoderModel, word: int, option: Any) -> None:
    weights = model.weights
    option.pair, option.first_word, option.length, option.next_key, option.best_next = COPIED, word, 1, 0, 0
    option.score = weights[PHRASE_PENALTY] - weights[WORD_PENALTY] + weights[UNKNOWN_PENALTY] * COPY_COST
    option.first_class = model.fluency.class_of[UNKNOWN]
    of_word = advance(model.fluency.words, as_int(NO_CONTEXT), word)[0]
    of_class = advance(model.fluency.classes, as_int(NO_CONTEXT), as_int(option.first_class))[0]
    option.fluency = weigh_fluency(weights, as_float32(of_word), as_float32(of_class))
    option.estimate = option.score + option.fluency
    for side in range(NEXT):
        option.previous[side] = option.next[side] = 0


@subkernel
def _estimate_futures(words: int, found: TranslationOptions) -> None:
    """Koehn 2010, section 6.3.3."""
    for end in range(words + 1):
        found.futures[end, end] = 0
        for start in range(end - 1, -1, -1):
            best = -np.inf
            for length in range(1, min(found.spans.shape[1], end - start) + 1):
                span = found.spans[start, length - 1]
                if span.count:
                    best = max(best, found.options[span.first].estimate + found.futures[start + length, end])
            found.futures[start, end] = best
