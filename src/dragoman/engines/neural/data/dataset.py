"""Sentence pairs as token ids, and batches of them. On disk they are flat files, which are memory-mapped."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.engines.neural.config import MAX_TOKENS
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.text.vocabulary import SENTENCE_END, Vocabulary

NO_LINKS = np.zeros((0, 2), np.int16)
_FILE_DTYPES = {
    "source": np.int32,
    "source-lengths": np.int16,
    "target": np.int32,
    "target-lengths": np.int16,
    "links": np.int16,
}


class Examples(NamedTuple):
    """Sentence pairs as token ids. Each sentence ends with the end-of-sentence token."""

    source: Ragged
    target: Ragged
    # This is int16 (target tokens, 2): the start and end of the source tokens that each token translates,
    # or two zeros. It may stop short of the later sentences.
    links: Array

    def take(self, rows: Array) -> "Examples":
        """Return the pairs with these indices, with a row of links for every target token."""
        target = self.target.take(rows)
        shifts = self.target.offsets[rows] - target.offsets[:-1]  # (pairs,)
        token_indices = np.repeat(shifts, target.lengths()) + np.arange(len(target.values))
        has_links = token_indices < len(self.links)
        links = np.zeros((len(token_indices), 2), np.int16)
        links[has_links] = self.links[token_indices[has_links]]
        return Examples(self.source.take(rows), target, links)

    def split(self, parts: int) -> list["Examples"]:
        """Split the pairs into at most `parts` parts with about equally many tokens. None is empty."""
        tokens_before = (self.source.offsets + self.target.offsets)[:-1]
        total_tokens = len(self.source.values) + len(self.target.values)
        cuts = np.searchsorted(tokens_before, np.arange(1, parts) * total_tokens / parts)
        return [self.take(rows) for rows in np.split(np.arange(self.source.n_rows), cuts) if len(rows)]

    def drop_too_long(self) -> "Examples":
        """Return the pairs in which neither side has over `MAX_TOKENS` tokens."""
        fits = np.maximum(self.source.lengths(), self.target.lengths()) <= MAX_TOKENS
        if fits.all():
            return self
        kept = self.take(np.flatnonzero(fits))
        return kept if len(self.links) else kept._replace(links=self.links)


def numericalise(sentences: Sequence[Sequence[str]], vocabulary: Vocabulary) -> Ragged:
    """Turn each sentence's tokens into ids, and add the end-of-sentence token."""
    return from_lists([[*vocabulary.lookup(tokens), SENTENCE_END] for tokens in sentences])


def save_examples(parts: Iterable[Examples], folder: Path) -> None:
    """Write examples into a new folder. The parts that have links must come first."""
    folder.mkdir()
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("wb")) for name in _FILE_DTYPES}
        for source, target, links in parts:
            arrays = source.values, source.lengths(), target.values, target.lengths(), links
            for (name, dtype), array in zip(_FILE_DTYPES.items(), arrays, strict=True):
                files[name].write(array.astype(dtype).tobytes())


def load_examples(folder: Path) -> Examples:
    """Map the files that `save_examples` wrote, so that only a batch at a time is read."""

    def load(name: str) -> Array:
        if not (folder / name).stat().st_size:  # An empty file cannot be mapped.
            return np.zeros(0, _FILE_DTYPES[name])
        return np.asarray(np.memmap(folder / name, _FILE_DTYPES[name], "r"))

    return Examples(
        Ragged(load("source"), lengths_to_offsets(load("source-lengths"))),
        Ragged(load("target"), lengths_to_offsets(load("target-lengths"))),
        load("links").reshape(-1, 2),
    )


class BatchSampler:
    """Gives shuffled batches of about `batch_tokens` target tokens.

    A batch follows from its index and the seed, so a run can resume anywhere. With `by_length`, a batch has
    sentences of like length, for networks that pad.
    """

    def __init__(self, examples: Examples, batch_tokens: int, by_length: bool, seed: int) -> None:
        self._examples = examples
        self._by_length = by_length
        self._seed = seed
        source_lengths = examples.source.lengths()
        target_lengths = examples.target.lengths()
        self._sort_keys = (target_lengths * (source_lengths.max() + 1) + source_lengths).astype(np.int32)
        # Both sides count, or a batch of terse translations could hold any amount of source text.
        target_share = target_lengths.sum() / (source_lengths.sum() + target_lengths.sum())
        self._sizes = ((source_lengths + target_lengths) * target_share).astype(np.float32)
        self.per_epoch = int(np.clip(round(target_lengths.sum() / batch_tokens), 1, len(target_lengths)))
        self._batches_of_epoch = lru_cache(1)(self._shuffle)

    def __getitem__(self, index: int) -> Examples:
        epoch, index_in_epoch = divmod(index, self.per_epoch)
        return self._examples.take(self._batches_of_epoch(epoch)[index_in_epoch])

    def _shuffle(self, epoch: int) -> list[Array]:
        rng = np.random.default_rng([self._seed, epoch])
        order = rng.permutation(len(self._sort_keys))
        if self._by_length:
            order = order[np.argsort(self._sort_keys[order], kind="stable")]
        running_size = np.cumsum(self._sizes[order], dtype=np.float64)
        cut_numbers = np.arange(1, self.per_epoch)
        cuts = np.searchsorted(running_size, cut_numbers * running_size[-1] / self.per_epoch)
        # No batch may be empty, even where one pair is larger than a batch.
        spare_pairs = np.clip(cuts - cut_numbers, 0, len(order) - self.per_epoch)
        batches = np.split(order, np.maximum.accumulate(spare_pairs) + cut_numbers)
        return [batches[index] for index in rng.permutation(len(batches))]
