"""One Gibbs sweep of a Bayesian word alignment model: IBM 1, with HMM jumps, and with fertility.

The model follows Östling and Tiedemann (2016): each predicted word has at most one link to a given word,
and sparse priors keep each word's translations few.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dragoman.alignment.links import UNLINKED
from dragoman.kernels.jit import as_float32, as_index, as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged

MAX_JUMP = 24  # longer jumps are counted together
FERTILITIES = 6  # the last stands for all higher ones
_BEYOND_FERTILITIES = 0.01


class DirectedCorpus(NamedTuple):
    """Sentence pairs as one direction sees them."""

    given: Ragged
    predicted: Ragged
    cells: (
        Ragged  # int32: for each sentence pair, the word pair's number at [source position, target position]
    )
    given_is_source: bool


class SamplerState(NamedTuple):
    """The links, and the counts that follow from them. Counts include their priors."""

    links: Array  # int16, for each predicted word: a position in the given sentence, or UNLINKED
    likeliest: Array  # int16: the likeliest link at each word's last visit
    pair_counts: Array  # float32, by word pair
    given_totals: Array  # float32, by given word
    null_counts: Array  # float32, by predicted word; the last is their total
    fertility_counts: Array  # float32 [given word, fertility]
    jump_counts: Array  # float32, by jump + MAX_JUMP: what the latest sweep drew


class SweepModel(NamedTuple):
    """What a sweep takes into account."""

    jump_weights: Array  # float32, by jump + len(jump_weights) // 2; all 1 for IBM 1
    null_weight: float
    fertility: bool


class SweepBuffers(NamedTuple):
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
def count_links(grid: DirectedCorpus, state: SamplerState, scratch: SweepBuffers) -> None:
    """Add the first links to counts that hold only their priors."""
    for pair in range(len(grid.cells.offsets) - 1):
        sentence = _sentence(grid, state, scratch, pair)
        for position in range(len(sentence.links)):
            _count_link(sentence, state, position, as_float32(1))
        for position, word in enumerate(sentence.given):
            state.fertility_counts[word, min(scratch.fertilities[position], FERTILITIES - 1)] += 1


@kernel
def sweep(
    grid: DirectedCorpus, state: SamplerState, model: SweepModel, randoms: Array, scratch: SweepBuffers
) -> None:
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
def _sentence(grid: DirectedCorpus, state: SamplerState, scratch: SweepBuffers, pair: int) -> _Sentence:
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
def _count_jump(state: SamplerState, jump: int) -> None:
    state.jump_counts[max(-MAX_JUMP, min(jump, MAX_JUMP)) + MAX_JUMP] += 1


@subkernel
def _count_link(sentence: _Sentence, state: SamplerState, position: int, amount: float) -> None:
    link = as_int(sentence.links[position])
    if link == UNLINKED:
        state.null_counts[sentence.predicted[position]] += amount
        state.null_counts[-1] += amount
    else:
        state.pair_counts[_word_pair(sentence, position, link)] += amount
        state.given_totals[sentence.given[link]] += amount


@subkernel
def _change(
    sentence: _Sentence,
    state: SamplerState,
    model: SweepModel,
    scratch: SweepBuffers,
    position: int,
    amount: float,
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
def _weigh_given(
    sentence: _Sentence, state: SamplerState, model: SweepModel, scratch: SweepBuffers, position: int
) -> None:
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
    sentence: _Sentence,
    state: SamplerState,
    model: SweepModel,
    scratch: SweepBuffers,
    position: int,
    previous: int,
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


# A Markov chain over the links of one direction: its priors, and the votes that it casts.


# Powers of two, so that adding and removing counts in float32 leaves them exact.
_PAIR_PRIOR = 2.0**-13
_COGNATE_PRIOR = 1.0
_NULL_PRIOR = 2.0**-10
_FERTILITY_PRIOR = (1, 2, 1 / 2, 1 / 8, 1 / 32, 1 / 128)
# Highest for a step to the next word, which is all that a tiny corpus has to go by.
_JUMP_PRIOR = (0.01 + 8 * 0.25 ** np.abs(np.arange(-MAX_JUMP, MAX_JUMP + 1) - 1)).astype(np.float32)
_NULL_WEIGHT = 0.2
_LONG_JUMPS = 8  # about how many lengths share the count of all long jumps


class AlignmentModel(IntEnum):
    IBM1 = 1
    HMM = 2
    FERTILITY = 3


class GibbsChain:
    def __init__(self, grid: DirectedCorpus, is_cognate: Array, words: int, seed: list[int]) -> None:
        self.votes: list[Array] = []
        self._grid = grid
        self._random = np.random.default_rng(seed)
        reach = 1 + max(int(side.lengths().max()) for side in (grid.given, grid.predicted))
        self._jumps = np.clip(np.arange(-reach, reach + 1), -MAX_JUMP, MAX_JUMP) + MAX_JUMP
        self._scratch = SweepBuffers(*(np.zeros(reach, dtype) for dtype in ("f4", "f4", "i4", "i4")))
        choices = np.repeat(grid.given.lengths(), grid.predicted.lengths())
        links = self._random.integers(UNLINKED, choices).astype(np.int16)
        predicted_words = np.count_nonzero(np.bincount(grid.predicted.values))
        self._state = SamplerState(
            links,
            links.copy(),
            np.where(is_cognate, np.float32(_COGNATE_PRIOR), np.float32(_PAIR_PRIOR)),
            np.full(words, _PAIR_PRIOR * predicted_words, np.float32),
            np.array([_NULL_PRIOR] * words + [_NULL_PRIOR * predicted_words], np.float32),
            np.tile(np.array(_FERTILITY_PRIOR, np.float32), (words, 1)),
            np.zeros(2 * MAX_JUMP + 1, np.float32),
        )
        count_links(grid, self._state, self._scratch)

    def run(self, schedule: Sequence[tuple[AlignmentModel, bool]]) -> Iterator[None]:
        """One sweep at a time, so that progress is shown and Ctrl-C is heard."""
        for level, vote in schedule:
            self._step(level, vote)
            yield

    def _step(self, level: AlignmentModel, vote: bool) -> None:
        counts = self._state.jump_counts + _JUMP_PRIOR
        counts[[0, -1]] /= _LONG_JUMPS
        weights = counts / counts.sum() if level >= AlignmentModel.HMM else np.ones_like(counts)
        self._state.jump_counts[:] = 0
        model = SweepModel(weights[self._jumps], _NULL_WEIGHT, level >= AlignmentModel.FERTILITY)
        sweep(
            self._grid,
            self._state,
            model,
            self._random.random(len(self._state.links), np.float32),
            self._scratch,
        )
        if vote:
            self.votes.append(self._state.likeliest.copy())
