"""Stack decoding of one sentence (Koehn 2010, chapter 6) with cube pruning (Huang and Chiang 2007).

Stack n holds the hypotheses that cover n source words. Those with the same coverage and end form a group;
a group and a span that may follow it form a cube, with hypotheses along one side and options along the
other, both best first. Cells wait in one queue under a guess at the language models' scores, and only a cell
that leaves the queue pays for the real one.
"""

from typing import Any, NamedTuple

import numpy as np

from dragoman.engines.phrase.decoding.translation_options import (
    DecoderModel,
    TranslationOptions,
    weigh_fluency,
)
from dragoman.engines.phrase.features import DISCONTINUOUS, DISTORTION, MONOTONE, SWAP
from dragoman.kernels.hashing import EMPTY, HASH_START, extend_hash, find_slot
from dragoman.kernels.heap import pop, push
from dragoman.kernels.jit import as_float32, as_int, subkernel
from dragoman.kernels.ragged import Array
from dragoman.lm.ngram_model import advance
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START

NOBODY = -1
ROOT = 0
MAX_DISTORTION = MAX_SPAN = 30  # coverage past the first gap must fit in 31 bits
BUILT_PER_SURVIVOR = 3  # only the best third of a stack is extended

_COVERAGE = [
    ("covered", "i8"),  # bit k stands for source word gap + k
    ("gap", "i2"),  # the first source word that is not covered
    ("start", "i2"),  # the latest phrase's source span, with its end excluded
    ("end", "i2"),
    ("future", "f4"),  # the estimate for the words that are left
    ("outlook", "f4"),  # that, and guesses at the reordering scores to come
]
HYPOTHESIS = np.dtype(
    [
        *_COVERAGE,
        ("score", "f4"),
        ("of_words", "f4"),  # the latest phrase's log10 probability in each language model
        ("of_classes", "f4"),
        ("word_state", "i4"),
        ("class_state", "i4"),
        ("option", "i4"),
        ("previous", "i4"),
        ("rival", "i4"),  # the next best hypothesis that was recombined with this one
        ("next_in_group", "i4"),
    ],
    align=True,
)
CUBE = np.dtype([*_COVERAGE, ("first_option", "i4"), ("last_option", "i4")], align=True)
CELL = np.dtype([("cube", "i4"), ("hypothesis", "i4"), ("option", "i4"), ("score", "f4")], align=True)
SLOT = np.dtype([("key", "i8"), ("hypothesis", "i4")], align=True)


class Stacks(NamedTuple):
    hypotheses: Array  # HYPOTHESIS
    groups: Array  # int32 [stack, group]: the group's best hypothesis
    group_counts: Array  # int32, by stack
    cubes: Array  # CUBE, for the stack that is being filled
    cells: Array  # CELL, likewise
    queue: Array  # HEAP_ENTRY
    slots: Array  # SLOT: a hash table, for recombining and then for grouping


@subkernel
def search(model: DecoderModel, words: int, found: TranslationOptions, stacks: Stacks) -> int:
    """Return the best complete hypothesis. All other complete ones are its rivals."""
    root = stacks.hypotheses[ROOT]
    root.covered = root.gap = root.start = root.end = root.option = 0
    root.score, root.future = 0, found.futures[0, words]
    root.previous = root.rival = root.next_in_group = NOBODY
    root.word_state = model.fluency.words.unigrams[SENTENCE_START].next
    root.class_state = model.fluency.classes.unigrams[SENTENCE_START].next
    stacks.groups[0, 0], stacks.group_counts[0] = ROOT, 1
    for stack in range(1, words + 1):
        cubes = _open_cubes(model, words, found, stacks, stack)
        _fill_stack(model, words, found, stacks, stack, cubes)
        _group(stacks, stack)
    return as_int(stacks.groups[words, 0])


@subkernel
def orientation(before: Any, start: int, end: int) -> int:
    return MONOTONE if start == before.end else SWAP if end == before.start else DISCONTINUOUS


@subkernel
def _open_cubes(
    model: DecoderModel, words: int, found: TranslationOptions, stacks: Stacks, stack: int
) -> int:
    count = 0
    for length in range(1, min(stack, found.spans.shape[1]) + 1):
        for group in range(stacks.group_counts[stack - length]):
            best = stacks.groups[stack - length, group]
            before = stacks.hypotheses[best]
            # A phrase that leaves a gap behind must end within reach of that gap, and before any wall.
            reach = min(before.gap + model.distortion_limit, found.next_walls[before.gap])
            last_start = min(max(before.gap, reach - length), words - length)
            for start in range(before.gap, last_start + 1):
                span = found.spans[start, length - 1]
                taken = ((1 << length) - 1) << (start - before.gap)
                if (
                    span.count
                    and not taken & before.covered
                    and abs(start - before.end) <= model.distortion_limit
                ):
                    cube = stacks.cubes[count]
                    cube.first_option, cube.last_option = span.first, span.first + span.count - 1
                    cube.start, cube.end, cube.covered = start, start + length, before.covered | taken
                    _look_ahead(model, words, found.futures, before, cube)
                    cell = stacks.cells[count]
                    cell.cube, cell.hypothesis, cell.option = count, best, span.first
                    count += 1
    return count


@subkernel
def _look_ahead(model: DecoderModel, words: int, futures: Array, before: Any, cube: Any) -> None:
    """Move the cube's coverage window up to its first gap, and estimate what the rest will cost."""
    gap, left, right = as_int(before.gap), as_int(cube.start), as_int(cube.end)
    while left > gap and not (before.covered >> (left - 1 - gap)) & 1:
        left -= 1
    if before.covered >> (right - gap):
        while not (before.covered >> (right - gap)) & 1:
            right += 1
    else:
        right = words
    cube.future = before.future - futures[left, right] + futures[left, cube.start] + futures[cube.end, right]
    while cube.covered & 1:
        cube.covered >>= 1
        gap += 1
    cube.gap = gap
    # The least distortion still to come (Moore and Quirk 2007): back to the gap, then over what is covered.
    jumps, beyond = abs(cube.end - gap) if gap < words else 0, cube.covered
    while beyond:
        beyond &= beyond - 1
        jumps += 1
    cube.outlook = cube.future - model.weights[DISTORTION] * jumps


@subkernel
def _enqueue(model: DecoderModel, found: TranslationOptions, stacks: Stacks, number: int, size: int) -> int:
    cell = stacks.cells[number]
    cube, before, option = (
        stacks.cubes[cell.cube],
        stacks.hypotheses[cell.hypothesis],
        found.options[cell.option],
    )
    side = orientation(before, cube.start, cube.end)
    cell.score = (
        before.score
        + option.score
        + option.previous[side]
        + found.options[before.option].next[side]
        - model.weights[DISTORTION] * as_float32(abs(cube.start - before.end))
    )
    return push(stacks.queue, size, cell.score + option.fluency + option.best_next + cube.outlook, number)


@subkernel
def _fill_stack(
    model: DecoderModel, words: int, found: TranslationOptions, stacks: Stacks, stack: int, cells: int
) -> None:
    for slot in range(len(stacks.slots)):
        stacks.slots[slot].key = EMPTY
    size = as_int(0)
    for number in range(cells):
        size = _enqueue(model, found, stacks, number, size)
    for new in range(1 + (stack - 1) * model.beam, 1 + stack * model.beam):
        if size == 0:
            break
        number = as_int(stacks.queue[0].item)
        size = pop(stacks.queue, size)
        cell = stacks.cells[number]
        cube, below = stacks.cubes[cell.cube], stacks.hypotheses[cell.hypothesis].next_in_group
        _extend(model, found, stacks, cell, stacks.hypotheses[new], stack == words)
        _recombine(found, stacks, new, stack == words)
        # Moving down only in the first column reaches each cell by one way.
        if cell.option == cube.first_option and below != NOBODY:
            other = stacks.cells[cells]
            other.cube, other.hypothesis, other.option = cell.cube, below, cell.option
            size = _enqueue(model, found, stacks, cells, size)
            cells += 1
        if cell.option < cube.last_option:
            cell.option += 1
            size = _enqueue(model, found, stacks, number, size)


@subkernel
def _extend(
    model: DecoderModel, found: TranslationOptions, stacks: Stacks, cell: Any, new: Any, complete: bool
) -> None:
    cube, option = stacks.cubes[cell.cube], found.options[cell.option]
    before, fluency = stacks.hypotheses[cell.hypothesis], model.fluency
    word, word_state, of_words = as_int(option.first_word), as_int(before.word_state), 0.0
    word_class, class_state, of_classes = as_int(option.first_class), as_int(before.class_state), 0.0
    for position in range(option.length + complete):
        if position == option.length:
            word = word_class = SENTENCE_END
        elif position:
            word = model.table.pairs.targets.values[option.words_at + position]
            word_class = fluency.class_of[word]
        of_word, word_state, _ = advance(fluency.words, word_state, word)
        of_class, class_state, _ = advance(fluency.classes, class_state, word_class)
        of_words, of_classes = of_words + of_word, of_classes + of_class
    new.covered, new.gap, new.start, new.end = cube.covered, cube.gap, cube.start, cube.end
    new.future, new.outlook = cube.future, cube.outlook + option.best_next
    new.of_words, new.of_classes, new.word_state, new.class_state = (
        of_words,
        of_classes,
        word_state,
        class_state,
    )
    new.score = cell.score + weigh_fluency(model.weights, new.of_words, new.of_classes)
    new.option, new.previous = cell.option, cell.hypothesis
    new.rival = new.next_in_group = NOBODY


@subkernel
def _group_key(hypothesis: Any) -> int:
    return extend_hash(HASH_START, hypothesis.covered << 32 | as_int(hypothesis.gap) << 16 | hypothesis.end)


@subkernel
def _recombine(found: TranslationOptions, stacks: Stacks, number: int, complete: bool) -> None:
    """Hypotheses whose futures cannot differ share a slot, in a chain from the best to the worst."""
    new = stacks.hypotheses[number]
    key = as_int(0)
    if not complete:
        # Where the phrase began matters only if the next one can end there, which is a swap.
        can_swap = new.start > new.gap and not (new.covered >> (new.start - 1 - new.gap)) & 1
        key = extend_hash(_group_key(new), as_int(new.word_state) << 32 | new.class_state)
        key = extend_hash(
            key, as_int(found.options[new.option].next_key) << 16 | (new.start if can_swap else 0)
        )
    slot = stacks.slots[find_slot(stacks.slots, key)]
    if slot.key == EMPTY:
        slot.key, slot.hypothesis = key, number
    elif new.score > stacks.hypotheses[slot.hypothesis].score:
        new.rival, slot.hypothesis = slot.hypothesis, number
    else:
        better = stacks.hypotheses[slot.hypothesis]
        while better.rival != NOBODY and stacks.hypotheses[better.rival].score >= new.score:
            better = stacks.hypotheses[better.rival]
        new.rival, better.rival = better.rival, number


@subkernel
def _group(stacks: Stacks, stack: int) -> None:
    """Chain the most promising of the stack's hypotheses into groups, each from its best to its worst."""
    size = as_int(0)
    for number in range(len(stacks.slots)):
        slot = stacks.slots[number]
        if slot.key != EMPTY:
            winner = stacks.hypotheses[slot.hypothesis]
            size = push(stacks.queue, size, winner.score + winner.outlook, as_int(slot.hypothesis))
            slot.key = EMPTY
    groups = 0
    for _ in range(min(size, stacks.groups.shape[1])):
        number = stacks.queue[0].item
        size = pop(stacks.queue, size)
        key = _group_key(stacks.hypotheses[number])
        slot = stacks.slots[find_slot(stacks.slots, key)]
        if slot.key == EMPTY:
            stacks.groups[stack, groups] = number
            groups += 1
        else:
            stacks.hypotheses[slot.hypothesis].next_in_group = number
        slot.key, slot.hypothesis = key, number
    stacks.group_counts[stack] = groups
