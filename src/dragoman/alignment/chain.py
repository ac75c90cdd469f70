"""A Markov chain over the links of one direction: its priors, and the votes that it casts."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np

from dragoman.alignment.links import UNLINKED
from dragoman.alignment.sampler import MAX_JUMP, Grid, Model, Scratch, State, count_links, sweep
from dragoman.kernels.ragged import Array

# Powers of two, so that adding and removing counts in float32 leaves them exact.
_PAIR_PRIOR = 2.0**-13
_COGNATE_PRIOR = 1.0
_NULL_PRIOR = 2.0**-10
_FERTILITY_PRIOR = (1, 2, 1 / 2, 1 / 8, 1 / 32, 1 / 128)
# Highest for a step to the next word, which is all that a tiny corpus has to go by.
_JUMP_PRIOR = (0.01 + 8 * 0.25 ** np.abs(np.arange(-MAX_JUMP, MAX_JUMP + 1) - 1)).astype(np.float32)
_NULL_WEIGHT = 0.2
_LONG_JUMPS = 8  # about how many lengths share the count of all long jumps


class Level(IntEnum):
    IBM1 = 1
    HMM = 2
    FERTILITY = 3


class Chain:
    def __init__(self, grid: Grid, is_cognate: Array, words: int, seed: list[int]) -> None:
        self.votes: list[Array] = []
        self._grid = grid
        self._random = np.random.default_rng(seed)
        reach = 1 + max(int(side.lengths().max()) for side in (grid.given, grid.predicted))
        self._jumps = np.clip(np.arange(-reach, reach + 1), -MAX_JUMP, MAX_JUMP) + MAX_JUMP
        self._scratch = Scratch(*(np.zeros(reach, dtype) for dtype in ("f4", "f4", "i4", "i4")))
        choices = np.repeat(grid.given.lengths(), grid.predicted.lengths())
        links = self._random.integers(UNLINKED, choices).astype(np.int16)
        predicted_words = np.count_nonzero(np.bincount(grid.predicted.values))
        self._state = State(
            links,
            links.copy(),
            np.where(is_cognate, np.float32(_COGNATE_PRIOR), np.float32(_PAIR_PRIOR)),
            np.full(words, _PAIR_PRIOR * predicted_words, np.float32),
            np.array([_NULL_PRIOR] * words + [_NULL_PRIOR * predicted_words], np.float32),
            np.tile(np.array(_FERTILITY_PRIOR, np.float32), (words, 1)),
            np.zeros(2 * MAX_JUMP + 1, np.float32),
        )
        count_links(grid, self._state, self._scratch)

    def run(self, schedule: Sequence[tuple[Level, bool]]) -> Iterator[None]:
        """One sweep at a time, so that progress is shown and Ctrl-C is heard."""
        for level, vote in schedule:
            self._step(level, vote)
            yield

    def _step(self, level: Level, vote: bool) -> None:
        counts = self._state.jump_counts + _JUMP_PRIOR
        counts[[0, -1]] /= _LONG_JUMPS
        weights = counts / counts.sum() if level >= Level.HMM else np.ones_like(counts)
        self._state.jump_counts[:] = 0
        model = Model(weights[self._jumps], _NULL_WEIGHT, level >= Level.FERTILITY)
        sweep(
            self._grid,
            self._state,
            model,
            self._random.random(len(self._state.links), np.float32),
            self._scratch,
        )
        if vote:
            self.votes.append(self._state.likeliest.copy())
