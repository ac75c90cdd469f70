"""The phrase table, with its reordering scores, in the arrays that the decoder reads."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.language_models import TargetLanguageModels
from dragoman.kernels.hashing import empty_hash_table, find_slot, hash_rows
from dragoman.kernels.jit import kernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets
from dragoman.kernels.spilling import AppendableArray, SpillFolder, save_parts
from dragoman.util.storage import load_arrays
from dragoman.util.threads import parallel_map

LINK_BITS = 8
_ENTRY = np.dtype([("key", "i8"), ("first", "i4"), ("count", "i4")], align=True)


class PhrasePairs(NamedTuple):
    """Pairs, grouped by source phrase."""

    sources: Ragged  # int32 words, each phrase once
    translation_counts: Array  # int32: how many pairs each source phrase has
    targets: Ragged  # int32 words, for each pair
    links: Array  # uint8, for each of targets.values: a bit for each source word that it is linked to
    scores: Array  # float32 [pair, column], natural logarithms
    reordering: Array  # float32 [pair, 6], natural logarithms; zeros where there is no such model


class PhraseTable(NamedTuple):
    pairs: PhrasePairs
    lookup: Array  # _ENTRY: a hash table from a source phrase's hash to its pairs
    estimates: Array  # float32 [pair, 2]: see Fluency.estimates
    longest: Array  # int64: the most source words, target words, and pairs for one source phrase


def build_table(pairs: PhrasePairs, fluency: TargetLanguageModels) -> PhraseTable:
    """In memory."""
    index = empty_hash_table(pairs.sources.n_rows, _ENTRY)
    _fill_index(hash_rows(pairs.sources), lengths_to_offsets(pairs.translation_counts), index)
    return PhraseTable(pairs, index, fluency.estimates(pairs.targets), _longest(pairs))


def write_table(
    parts: Iterable[PhrasePairs],
    fluency: Callable[[], TargetLanguageModels],
    folder: Path,
    spill: SpillFolder,
    threads: int,
) -> None:
    """The same on disk, with one part at a time in memory."""
    sizes, longest = [], []

    def measured(part: PhrasePairs) -> PhrasePairs:
        sizes.append((part.sources.n_rows, part.targets.n_rows))
        longest.append(_longest(part))
        return part

    save_parts(map(measured, parts), folder / "pairs")
    np.save(folder / "longest.npy", np.max(longest, axis=0))
    sources, pairs = (lengths_to_offsets(column).tolist() for column in zip(*sizes, strict=True))

    def saved() -> PhrasePairs:
        """Mapped anew for each part, so that its pages are let go."""
        return load_arrays(PhrasePairs, folder / "pairs")

    index = empty_hash_table(sources[-1], _ENTRY, spill)
    for (start, stop), first_pair in zip(pairwise(sources), pairs, strict=False):
        own = saved()
        first_pairs = first_pair + lengths_to_offsets(own.translation_counts[start:stop])
        _fill_index(hash_rows(own.sources.slice_rows(start, stop)), first_pairs, index)
    np.save(folder / "lookup.npy", index)
    del index
    estimates, models = AppendableArray(folder / "estimates.npy"), fluency()
    for rows in parallel_map(
        lambda part: models.estimates(saved().targets.slice_rows(*part)), pairwise(pairs), threads
    ):
        estimates.add(rows)


def _longest(pairs: PhrasePairs) -> Array:
    sizes = (pairs.sources.lengths(), pairs.targets.lengths(), pairs.translation_counts)
    return np.array([size.max(initial=1) for size in sizes], np.int64)


@kernel
def _fill_index(hashes: Array, first_pairs: Array, index: Array) -> None:
    for source, key in enumerate(hashes):
        entry = index[find_slot(index, key)]
        entry.key, entry.first = key, first_pairs[source]
        entry.count = first_pairs[source + 1] - first_pairs[source]
