"""One Gibbs sweep of a Bayesian word alignment model: IBM 1, with HMM jumps, and with fertility.

The model follows Östling and Tiedemann (2016): each predicted word has at most one link to a given word,
and sparse priors keep each word's translations few.
"""

from typing import NamedTuple

from dragoman.alignment.links import UNLINKED
from dragoman.kernels.jit import as_float32, as_index, as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged

MAX_JUMP = 24  # longer jumps are counted together
FERTILITIES = 6  # the last stands for all higher ones
_BEYOND_FERTILITIES = 0.01


class Grid(NamedTuple):
    """Sentence pairs as one direction sees them."""

    given: Ragged
    predicted: Ragged
    cells: (
        Ragged  # int32: for each sentence pair, the word pair's number at [source position, target position]
    )
    given_is_source: bool


class State(NamedTuple):
    """The links, and the counts that follow from them. Counts include their priors."""

    links: Array  # int16, for each predicted word: a position in the given sentence, or UNLINKED
    likeliest: Array  # int16: the likeliest link at each word's last visit
    pair_counts: Array  # float32, by word pair
    given_totals: Array  # float32, by given word
    null_counts: Array  # float32, by predicted word; the last is their total
    fertility_counts: Array  # float32 [given word, fertility]
    jump_counts: Array  # float32, by jump + MAX_JUMP: what the latest sweep drew


class Model(NamedTuple):
    """What a sweep takes into account."""

    jump_weights: Array  # float32, by jump + len(jump_weights) // 2; all 1 for IBM 1
    null_weight: float
    fertility: bool


class Scratch(NamedTuple):
    """Buffers as long as the longest sentence, plus one."""

    weights: Array  # float32
    given_weights: Array  # float32: the part of a link's weight that depends on the given word alone
    fertilities: Array  # int32
    next_linked: Array  # int32


class _Sentence(NamedTuple):
    given: Array
    predicted: Array
    links: Array
    cells: Array
    given_step: int
    predicted_step: int


@kernel
def count_links(grid: Grid, state: State, scratch: Scratch) -> None:
    """Add the first links to counts that hold only their priors."""
    for pair in range(len(grid.cells.offsets) - 1):
        sentence = _sentence(grid, state, scratch, pair)
        for position in range(len(sentence.links)):
            _count_link(sentence, state, position, as_float32(1))
        for position, word in enumerate(sentence.given):
            state.fertility_counts[word, min(scratch.fertilities[position], FERTILITIES - 1)] += 1


@kernel
def sweep(grid: Grid, state: State, model: Model, randoms: Array, scratch: Scratch) -> None:
    """Draw every link anew, given all the others."""
    for pair in range(len(grid.cells.offsets) - 1):
        sentence, first = _sentence(grid, state, scratch, pair), grid.predicted.offsets[pair]
        links, length = sentence.links, len(sentence.given)
        for position in range(length):
            _weigh_given(sentence, state, model, scratch, position)
        previous, following = as_int(-1), length
        for position in range(len(links) - 1, -1, -1):
            scratch.next_linked[position] = following
            following = following if links[position] == UNLINKED else links[position]
        for position in range(len(links)):
            _change(sentence, state, model, scratch, position, as_float32(-1))
            threshold = (
                _weigh_links(sentence, state, model, scratch, position, previous) * randoms[first + position]
            )
            links[position], state.likeliest[first + position] = _draw(scratch.weights, length, threshold)
            _change(sentence, state, model, scratch, position, as_float32(1))
            if links[position] != UNLINKED:
                _count_jump(state, links[position] - previous)
                previous = as_int(links[position])
        _count_jump(state, length - previous)


@subkernel
def _sentence(grid: Grid, state: State, scratch: Scratch, pair: int) -> _Sentence:
    """Also counts the sentence's fertilities."""
    start, stop = grid.predicted.offsets[pair], grid.predicted.offsets[pair + 1]
    given, links = (
        grid.given.values[grid.given.offsets[pair] : grid.given.offsets[pair + 1]],
        state.links[start:stop],
    )
    for position in range(len(given)):
        scratch.fertilities[position] = 0
    for link in links:
        if link != UNLINKED:
            scratch.fertilities[link] += 1
    given_step, predicted_step = (len(links), 1) if grid.given_is_source else (1, len(given))
    cells = grid.cells.values[grid.cells.offsets[pair] :]
    return _Sentence(given, grid.predicted.values[start:stop], links, cells, given_step, predicted_step)


@subkernel
def _word_pair(sentence: _Sentence, position: int, link: int) -> int:
    return as_index(sentence.cells[as_index(position * sentence.predicted_step + link * sentence.given_step)])


@subkernel
def _count_jump(state: State, jump: int) -> None:
    state.jump_counts[max(-MAX_JUMP, min(jump, MAX_JUMP)) + MAX_JUMP] += 1


@subkernel
def _count_link(sentence: _Sentence, state: State, position: int, amount: float) -> None:
    link = as_int(sentence.links[position])
    if link == UNLINKED:
        state.null_counts[sentence.predicted[position]] += amount
        state.null_counts[-1] += amount
    else:
        state.pair_counts[_word_pair(sentence, position, link)] += amount
        state.given_totals[sentence.given[link]] += amount


@subkernel
def _change(
    sentence: _Sentence, state: State, model: Model, scratch: Scratch, position: int, amount: float
) -> None:
    """Take a predicted word's link out of the counts, or put it in."""
    _count_link(sentence, state, position, amount)
    link = as_int(sentence.links[position])
    if link != UNLINKED:
        state.fertility_counts[sentence.given[link], min(scratch.fertilities[link], FERTILITIES - 1)] -= 1
        scratch.fertilities[link] += as_int(amount)
        state.fertility_counts[sentence.given[link], min(scratch.fertilities[link], FERTILITIES - 1)] += 1
        _weigh_given(sentence, state, model, scratch, link)


@subkernel
def _weigh_given(sentence: _Sentence, state: State, model: Model, scratch: Scratch, position: int) -> None:
    word, fertility = sentence.given[position], scratch.fertilities[position]
    above, below = as_float32(1), state.given_totals[word]
    if model.fertility and fertility >= FERTILITIES - 1:
        above = as_float32(_BEYOND_FERTILITIES)
    elif model.fertility:
        above = state.fertility_counts[word, fertility + 1]
        below *= state.fertility_counts[word, fertility] - as_float32(1)
    scratch.given_weights[position] = above / below


@subkernel
def _weigh_links(
    sentence: _Sentence, state: State, model: Model, scratch: Scratch, position: int, previous: int
) -> float:
    """Fill in the weight of a link to each given word, then of no link, and return their sum."""
    jumps, no_jump, following = (
        model.jump_weights,
        len(model.jump_weights) // 2,
        scratch.next_linked[position],
    )
    null = state.null_counts[sentence.predicted[position]] / state.null_counts[-1]
    total = as_float32(model.null_weight * null * jumps[no_jump + following - previous])
    scratch.weights[len(sentence.given)] = total
    for link in range(len(sentence.given)):
        weight = state.pair_counts[_word_pair(sentence, position, link)] * scratch.given_weights[link]
        weight *= jumps[as_index(no_jump + link - previous)] * jumps[as_index(no_jump + following - link)]
        scratch.weights[link] = weight
        total += weight
    return total


@subkernel
def _draw(weights: Array, length: int, threshold: float) -> tuple[int, int]:
    """The link at which the running sum of weights passes the threshold, and the heaviest link."""
    drawn, heaviest, most, running = 0, UNLINKED, weights[length], as_float32(0)
    for link in range(length):
        running += weights[link]
        drawn += running <= threshold
        heaviest = link if weights[link] > most else heaviest
        most = max(most, weights[link])
    return drawn if drawn < length else UNLINKED, heaviest
