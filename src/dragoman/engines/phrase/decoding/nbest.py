"""The best paths through a finished search, in order.

Each path is an earlier one with one more detour: at some stack it takes a rival of the hypothesis there.
Detours only ever go further back in the sentence, so each path is found once.
"""

from typing import Any, NamedTuple

import numpy as np

from dragoman.engines.phrase.decoding.search import NOBODY, ROOT, orientation
from dragoman.engines.phrase.decoding.translation_options import (
    COPIED,
    DecoderModel,
    TranslationOptions,
    context_score,
)
from dragoman.engines.phrase.features import (
    CLASS_MODEL,
    CONTEXT_MODEL,
    COPY_COST,
    DISTORTION,
    LANGUAGE_MODEL,
    LN_10,
    NEXT,
    PHRASE_PENALTY,
    REORDERING,
    TRANSLATION,
    UNKNOWN_PENALTY,
    WORD_PENALTY,
)
from dragoman.kernels.hashing import EMPTY, HASH_START, extend_hash, find_slot
from dragoman.kernels.heap import pop, push
from dragoman.kernels.jit import as_float32, as_int, subkernel
from dragoman.kernels.ragged import Array, Ragged

STEP = np.dtype([("pair", "i4"), ("start", "i2"), ("end", "i2")], align=True)
PATH = np.dtype([("parent", "i4"), ("stack", "i4"), ("hypothesis", "i4"), ("score", "f4")], align=True)


class Derivations(NamedTuple):
    """Translations of several sentences, each sentence's best first."""

    first: Array  # int64: sentence s has derivations first[s] to first[s + 1]
    words: Ragged  # int32 target words; -1 - p stands for a copy of source word p
    steps: Ragged  # STEP: the phrase pairs, in target order
    features: Array  # float64 [derivation, feature]


class Paths(NamedTuple):
    wanted: int
    tries: int  # how many paths to look at, since many spell the same translation
    paths: Array  # PATH
    queue: Array  # HEAP_ENTRY
    chosen: Array  # int32, by stack: the current path's hypothesis, or NOBODY where it skips the stack
    seen: Array  # a hash table of translations


@subkernel
def list_best(
    model: DecoderModel,
    found: TranslationOptions,
    hypotheses: Array,
    goal: int,
    words: int,
    walk: Paths,
    out: Derivations,
    count: int,
) -> int:
    """Append a sentence's best derivations to the `count` that `out` has, and return the new count."""
    for slot in range(len(walk.seen)):
        walk.seen[slot].key = EMPTY
    enough, paths, size = count + walk.wanted, as_int(1), as_int(0)
    size = _offer(walk, as_int(0), size, (as_int(NOBODY), words, goal), as_float32(hypotheses[goal].score))
    for _ in range(walk.tries):
        number = as_int(walk.queue[0].item)
        size = pop(walk.queue, size)
        _follow(hypotheses, words, walk, number, goal)
        key = _write_words(model, found, hypotheses, words, walk.chosen, out, count)
        seen = walk.seen[find_slot(walk.seen, key)]
        if seen.key == EMPTY:
            seen.key = key
            _write_steps(model, found, hypotheses, words, walk.chosen, out, count)
            count += 1
        if count == enough:
            break
        path = walk.paths[number]
        for stack in range(path.stack, 0, -1):
            if walk.chosen[stack] == NOBODY or hypotheses[walk.chosen[stack]].rival == NOBODY:
                continue
            here = hypotheses[walk.chosen[stack]]
            parent = as_int(path.parent) if stack == path.stack else number
            score = as_float32(path.score - here.score + hypotheses[here.rival].score)
            size = _offer(walk, paths, size, (parent, stack, as_int(here.rival)), score)
            paths += 1
        if size == 0:
            break
    return count


@subkernel
def _offer(walk: Paths, number: int, size: int, detour: tuple[int, int, int], score: float) -> int:
    path = walk.paths[number]
    path.parent, path.stack, path.hypothesis = detour
    path.score = score
    return push(walk.queue, size, score, number)


@subkernel
def _follow(hypotheses: Array, words: int, walk: Paths, number: int, goal: int) -> None:
    for stack in range(words + 1):
        walk.chosen[stack] = NOBODY
    while number != NOBODY:
        walk.chosen[walk.paths[number].stack] = walk.paths[number].hypothesis
        number = walk.paths[number].parent
    stack, best = words, goal
    while stack > 0:
        if walk.chosen[stack] == NOBODY:
            walk.chosen[stack] = best
        here = hypotheses[walk.chosen[stack]]
        stack, best = stack - (here.end - here.start), here.previous


@subkernel
def _write_words(
    model: DecoderModel,
    found: TranslationOptions,
    hypotheses: Array,
    words: int,
    chosen: Array,
    out: Derivations,
    row: int,
) -> int:
    """Return the hash of the words."""
    at, key = out.words.offsets[row], HASH_START
    for stack in range(1, words + 1):
        if chosen[stack] == NOBODY:
            continue
        here = hypotheses[chosen[stack]]
        option = found.options[here.option]
        for position in range(option.length):
            if option.pair == COPIED:
                out.words.values[at] = -1 - here.start
            else:
                out.words.values[at] = model.table.pairs.targets.values[option.words_at + position]
            key = extend_hash(key, out.words.values[at])
            at += 1
    out.words.offsets[row + 1] = at
    return key


@subkernel
def _write_steps(
    model: DecoderModel,
    found: TranslationOptions,
    hypotheses: Array,
    words: int,
    chosen: Array,
    out: Derivations,
    row: int,
) -> None:
    at, before, pair_before = out.steps.offsets[row], hypotheses[ROOT], as_int(COPIED)
    for stack in range(1, words + 1):
        if chosen[stack] == NOBODY:
            continue
        here = hypotheses[chosen[stack]]
        option, step = found.options[here.option], out.steps.values[at]
        step.pair, step.start, step.end = option.pair, here.start, here.end
        _add_features(model, before, pair_before, here, option, out.features[row])
        if option.pair != COPIED:
            states = found.states[here.start : here.end]
            out.features[row, CONTEXT_MODEL] += context_score(model, states, as_int(option.pair))
        at, before, pair_before = at + 1, here, as_int(option.pair)
    out.steps.offsets[row + 1] = at


@subkernel
def _add_features(
    model: DecoderModel, before: Any, pair_before: int, here: Any, option: Any, features: Array
) -> None:
    pairs, side = model.table.pairs, orientation(before, here.start, here.end)
    features[LANGUAGE_MODEL] += here.of_words * LN_10
    features[CLASS_MODEL] += here.of_classes * LN_10
    features[DISTORTION] -= abs(here.start - before.end)
    features[WORD_PENALTY] -= option.length
    features[PHRASE_PENALTY] += 1
    if pair_before != COPIED:
        features[REORDERING + NEXT + side] += pairs.reordering[pair_before, NEXT + side]
    if option.pair == COPIED:
        features[UNKNOWN_PENALTY] += COPY_COST
        return
    features[REORDERING + side] += pairs.reordering[option.pair, side]
    for column in range(pairs.scores.shape[1]):
        features[TRANSLATION + column] += pairs.scores[option.pair, column]
