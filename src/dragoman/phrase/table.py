"""The phrase table, with its reordering scores, in the arrays that the decoder reads."""

from typing import Any, NamedTuple

import numpy as np

from dragoman.kernels.hashing import empty_table, find_slot, hash_rows
from dragoman.kernels.jit import kernel
from dragoman.kernels.ragged import Array, Ragged, concatenate, offsets_of
from dragoman.kernels.threads import ranges, spread
from dragoman.phrase.fluency import Fluency

LINK_BITS = 8
_PAIRS_AT_ONCE = 100_000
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


def join_pairs(parts: list[PhrasePairs]) -> PhrasePairs:
    """Empties `parts`, so that each column is freed as soon as it is joined."""
    columns: list[Any] = list(zip(*parts, strict=True))
    parts.clear()
    joined: list[Any] = []
    while columns:
        joined.append((concatenate if isinstance(columns[0][0], Ragged) else np.concatenate)(columns.pop(0)))
    return PhrasePairs(*joined)


def build_table(pairs: PhrasePairs, fluency: Fluency, threads: int = 1) -> PhraseTable:
    index = empty_table(pairs.sources.rows, _ENTRY)
    _fill_index(hash_rows(pairs.sources), offsets_of(pairs.translation_counts), index)
    sizes = (pairs.sources.lengths(), pairs.targets.lengths(), pairs.translation_counts)
    longest = np.array([size.max(initial=1) for size in sizes], np.int64)
    parts = ranges(pairs.targets.rows, _PAIRS_AT_ONCE) or [(0, 0)]
    estimates = list(spread(lambda part: fluency.estimates(pairs.targets.part(*part)), parts, threads))
    return PhraseTable(pairs, index, np.concatenate(estimates), longest)


@kernel
def _fill_index(hashes: Array, first_pairs: Array, index: Array) -> None:
    for source, key in enumerate(hashes):
        entry = index[find_slot(index, key)]
        entry.key, entry.first = key, first_pairs[source]
        entry.count = first_pairs[source + 1] - first_pairs[source]
