"""Wait-k (Ma et al. 2019) in words: how much of its source each target token is chosen by.

A word is known to be whole only when the token after it opens another. That token is therefore chosen twice
in a stream: first by what the word before it might see, and then by what its own may. Training tosses a coin
between the two at every token, so that what a network sees never gives away where a word ends.
"""

import random
from collections.abc import Sequence

import numpy as np

from dragoman.engines.neural.config import MAX_TOKENS
from dragoman.engines.neural.data.dataset import Examples
from dragoman.engines.neural.text.symbols import SPACE
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser
from dragoman.kernels.ragged import Array, Ragged

# One for each batch (Elbayad et al. 2020). The last is the whole sentence.
_WAITS = (1, 2, 3, 3, 4, 4, 5, 5, 6, 7, 9, 12, MAX_TOKENS, MAX_TOKENS)
_ALIKE = 1.15  # as a ratio of two languages' words
_APART = np.int64(MAX_TOKENS + 1)


def find_word_starts(spellings: Sequence[str]) -> Array:
    """For each token, whether it opens a word."""
    return np.array([token.startswith(SPACE) for token in spellings])


def estimate_pace(pairs: Sequence[tuple[str, str]]) -> float:
    """Word for word, a terser language would run ahead of the speaker, and a wordier one fall behind."""
    source, target = (sum(pair[side].count(" ") + 1 for pair in pairs) for side in (0, 1))
    return 1.0 if 1 / _ALIKE < source / target < _ALIKE else round(source / target, 2)


class WaitKPolicy:
    def __init__(self, tokens: NetworkTokeniser, wait: int | None, pace: float = 1.0) -> None:
        """Without a `wait`, for every one."""
        self._source, self._target = (
            find_word_starts(tokens.source.words),
            find_word_starts(tokens.target.words),
        )
        self._waits, self._pace = (wait,) if wait else _WAITS, pace

    def sample_wait(self, seed: str) -> int:
        return random.Random(seed).choice(self._waits)

    def wait_k_mask(self, batch: Examples, wait: int, seed: str | None) -> Array:
        """For each target token, a number of source tokens. Without a seed, no coin is tossed."""
        source, target = batch.source, batch.target
        opens = self._target[target.values]
        before = _words_begun(target, opens) - opens
        coins = np.random.default_rng(random.Random(seed).getrandbits(63)).random(len(opens)) < 0.5
        is_last = np.arange(1, len(opens) + 1) == target.offsets[target.row_indices() + 1]
        written = np.maximum(before - 1 + (coins if seed else opens | is_last), 0)
        words = wait + (written * self._pace).astype(np.int64)
        # The end marker comes with the last word.
        places = _words_begun(source, self._source[source.values]) + source.row_indices() * _APART
        rows = target.row_indices()
        ends = np.searchsorted(places, np.minimum(words, MAX_TOKENS) + rows * _APART, "right")
        sight: Array = np.maximum(ends - source.offsets[rows], 1)
        return sight


def _words_begun(sentences: Ragged, opens: Array) -> Array:
    """Within its sentence, up to and with each token."""
    totals = np.concatenate([[0], np.cumsum(opens)])
    begun: Array = totals[1:] - totals[sentences.offsets[sentences.row_indices()]]
    return begun
