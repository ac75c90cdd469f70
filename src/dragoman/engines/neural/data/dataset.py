"""Sentence pairs as token numbers. On disk they are flat files, of which only a batch is read at a time."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.engines.neural.config import MAX_TOKENS
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.text.vocabulary import SENTENCE_END, Vocabulary

_FILES = {
    "source": np.int32,
    "source-lengths": np.int16,
    "target": np.int32,
    "target-lengths": np.int16,
    "links": np.int16,
}


class Examples(NamedTuple):
    """Each sentence ends with the end marker."""

    source: Ragged
    target: Ragged
    # int16 [target token, 2]: the first and the end of the source tokens that it translates, or two zeros.
    # It may stop short of the later sentences.
    links: Array

    def take(self, rows: Array) -> "Examples":
        starts, target = self.target.offsets[rows], self.target.take(rows)
        places = np.repeat(starts - target.offsets[:-1], target.lengths()) + np.arange(len(target.values))
        links = np.zeros((len(places), 2), np.int16)
        linked = places < len(self.links)
        links[linked] = self.links[places[linked]]
        return Examples(self.source.take(rows), target, links)

    def split(self, parts: int) -> list["Examples"]:
        """Into about equal amounts of work, none empty."""
        filled = (self.source.offsets + self.target.offsets)[:-1]
        cuts = np.searchsorted(
            filled, np.arange(1, parts) * (len(self.source.values) + len(self.target.values)) / parts
        )
        return [self.take(rows) for rows in np.split(np.arange(self.source.n_rows), cuts) if len(rows)]

    def short_enough(self) -> "Examples":
        fits = np.maximum(self.source.lengths(), self.target.lengths()) <= MAX_TOKENS
        if fits.all():
            return self
        kept = self.take(np.flatnonzero(fits))
        return kept if len(self.links) else kept._replace(links=self.links)


NO_LINKS = np.zeros((0, 2), np.int16)


def numericalise(sentences: Sequence[Sequence[str]], vocabulary: Vocabulary) -> Ragged:
    return from_lists([[*vocabulary.lookup(tokens), SENTENCE_END] for tokens in sentences])


def save_examples(parts: Iterable[Examples], folder: Path) -> None:
    """Parts with links come first."""
    folder.mkdir()
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("wb")) for name in _FILES}
        for part in parts:
            sides = chain.from_iterable((side.values, side.lengths()) for side in part[:2])
            for (name, kind), array in zip(_FILES.items(), [*sides, part.links], strict=True):
                files[name].write(array.astype(kind).tobytes())


def load_examples(folder: Path) -> Examples:
    source, source_lengths, target, target_lengths, links = (
        np.asarray(np.memmap(folder / name, kind, "r"))
        if (folder / name).stat().st_size
        else np.zeros(0, kind)
        for name, kind in _FILES.items()
    )
    return Examples(
        Ragged(source, lengths_to_offsets(source_lengths)),
        Ragged(target, lengths_to_offsets(target_lengths)),
        links.reshape(-1, 2),
    )


# Which pairs make each batch. A batch follows from its number and the seed, so a run can resume anywhere.


class BatchSampler:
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
