"""Sentence pairs as token numbers. On disk they are flat files, of which only a batch is read at a time."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.engines.neural.shape import MAX_TOKENS
from dragoman.kernels.ragged import Array, Ragged, from_lists, offsets_of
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
        return [self.take(rows) for rows in np.split(np.arange(self.source.rows), cuts) if len(rows)]

    def short_enough(self) -> "Examples":
        fits = np.maximum(self.source.lengths(), self.target.lengths()) <= MAX_TOKENS
        if fits.all():
            return self
        kept = self.take(np.flatnonzero(fits))
        return kept if len(self.links) else kept._replace(links=self.links)


NO_LINKS = np.zeros((0, 2), np.int16)


def number(sentences: Sequence[Sequence[str]], vocabulary: Vocabulary) -> Ragged:
    return from_lists([[*vocabulary.known(tokens), SENTENCE_END] for tokens in sentences])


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
        Ragged(source, offsets_of(source_lengths)),
        Ragged(target, offsets_of(target_lengths)),
        links.reshape(-1, 2),
    )
