"""The phrase table and its reordering scores are kept in flat arrays, which the decoder maps from disk.

The fields of these tuples and records are the names under which models store them.
"""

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

LINK_BITS = 8  # Links are kept for this many words of a source phrase.
_ENTRY = np.dtype([("key", "i8"), ("first", "i4"), ("count", "i4")], align=True)


class PhrasePairs(NamedTuple):
    """Scored phrase pairs, grouped by source phrase."""

    sources: Ragged  # int32 words, with each phrase once
    translation_counts: Array  # int32 [source phrase]: how many pairs it has
    targets: Ragged  # int32 words, with a row for each pair
    links: Array  # uint8, for each of targets.values: a bit for each source word that it is linked to
    scores: Array  # float32 [pair, column], natural logarithms
    reordering: Array  # float32 [pair, 6], natural logarithms, or zeros where there is no such model


class PhraseTable(NamedTuple):
    """Phrase pairs, with what the decoder needs to find and rank them."""

    pairs: PhrasePairs
    lookup: Array  # _ENTRY: a hash table from a source phrase's hash to its pairs
    estimates: Array  # float32 [pair, 2]: see `TargetLanguageModels.estimate_phrases`
    longest: Array  # int64 [3]: the most source words, target words, and pairs for one source phrase


def build_table(pairs: PhrasePairs, language_models: TargetLanguageModels) -> PhraseTable:
    """Index phrase pairs that are all in memory."""
    lookup = empty_hash_table(pairs.sources.n_rows, _ENTRY)
    _fill_lookup(hash_rows(pairs.sources), lengths_to_offsets(pairs.translation_counts), lookup)
    return PhraseTable(pairs, lookup, language_models.estimate_phrases(pairs.targets), _max_sizes(pairs))


def write_table(
    parts: Iterable[PhrasePairs],
    get_language_models: Callable[[], TargetLanguageModels],
    folder: Path,
    spill: SpillFolder,
    threads: int,
) -> None:
    """Write a table to `folder`, with one part at a time in memory.

    The language models are asked for last, so they can be trained while the parts are made.
    """
    source_counts = []
    pair_counts = []
    max_sizes = []

    def record_sizes(part: PhrasePairs) -> PhrasePairs:
        source_counts.append(part.sources.n_rows)
        pair_counts.append(part.targets.n_rows)
        max_sizes.append(_max_sizes(part))
        return part

    def map_pairs() -> PhrasePairs:
        # The files are mapped anew for each part, so that the pages of earlier parts are let go.
        return load_arrays(PhrasePairs, folder / "pairs")

    save_parts(map(record_sizes, parts), folder / "pairs")
    np.save(folder / "longest.npy", np.max(max_sizes, axis=0))
    source_offsets = lengths_to_offsets(source_counts).tolist()
    pair_offsets = lengths_to_offsets(pair_counts).tolist()

    lookup = empty_hash_table(source_offsets[-1], _ENTRY, spill)
    for (start, stop), first_pair in zip(pairwise(source_offsets), pair_offsets[:-1], strict=True):
        pairs = map_pairs()
        first_pairs = first_pair + lengths_to_offsets(pairs.translation_counts[start:stop])
        _fill_lookup(hash_rows(pairs.sources.slice_rows(start, stop)), first_pairs, lookup)
    np.save(folder / "lookup.npy", lookup)
    del lookup

    estimates = AppendableArray(folder / "estimates.npy")
    language_models = get_language_models()

    def estimate_part(rows: tuple[int, int]) -> Array:
        return language_models.estimate_phrases(map_pairs().targets.slice_rows(*rows))

    for part_estimates in parallel_map(estimate_part, pairwise(pair_offsets), threads):
        estimates.append(part_estimates)


def _max_sizes(pairs: PhrasePairs) -> Array:
    sizes = (pairs.sources.lengths(), pairs.targets.lengths(), pairs.translation_counts)
    return np.array([size.max(initial=1) for size in sizes], np.int64)


@kernel
def _fill_lookup(hashes: Array, first_pairs: Array, lookup: Array) -> None:
    for source, key in enumerate(hashes):
        entry = lookup[find_slot(lookup, key)]
        entry.key = key
        entry.first = first_pairs[source]
        entry.count = first_pairs[source + 1] - first_pairs[source]
