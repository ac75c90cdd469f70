"""Which pairs make each batch. A batch follows from its number and the seed, so a run can resume anywhere."""

from functools import lru_cache

import numpy as np

from dragoman.engines.neural.data.examples import Examples
from dragoman.kernels.ragged import Array


class Batches:
    """About `tokens` target tokens each. `by_length` puts like lengths together, for networks that pad."""

    def __init__(self, examples: Examples, tokens: int, by_length: bool, seed: int) -> None:
        self._examples, self._by_length, self._seed = examples, by_length, seed
        source, target = examples.source.lengths(), examples.target.lengths()
        self._key = (target * (source.max() + 1) + source).astype(np.int32)
        # Both sides count, or a batch of terse translations could hold any amount of source text.
        self._sizes = ((source + target) * (target.sum() / (source.sum() + target.sum()))).astype(np.float32)
        self.per_epoch = int(np.clip(round(target.sum() / tokens), 1, len(target)))
        self._epoch = lru_cache(1)(self._shuffle)

    def __getitem__(self, number: int) -> Examples:
        epoch, place = divmod(number, self.per_epoch)
        return self._examples.take(self._epoch(epoch)[place])

    def _shuffle(self, epoch: int) -> list[Array]:
        chance = np.random.default_rng([self._seed, epoch])
        order = chance.permutation(len(self._key))
        if self._by_length:
            order = order[np.argsort(self._key[order], kind="stable")]
        filled = np.cumsum(self._sizes[order], dtype=np.float64)
        numbers = np.arange(1, self.per_epoch)
        cuts = np.searchsorted(filled, numbers * filled[-1] / self.per_epoch)
        # No batch may be empty, even where one pair is larger than a batch.
        cuts = np.maximum.accumulate(np.clip(cuts - numbers, 0, len(order) - self.per_epoch)) + numbers
        batches = np.split(order, cuts)
        return [batches[place] for place in chance.permutation(len(batches))]
