"""A batch of sentences is decoded in buffers that are sized here, since kernels allocate nothing."""

import math

import numpy as np

from dragoman.engines.phrase.decoding.nbest import PATH, STEP, Derivations, NBestBuffers, extract_n_best
from dragoman.engines.phrase.decoding.search import (
    BUILT_PER_SURVIVOR,
    CELL,
    CUBE,
    HYPOTHESIS,
    SLOT,
    Stacks,
    search,
)
from dragoman.engines.phrase.decoding.translation_options import (
    OPTION,
    SPAN,
    DecoderModel,
    SourceBatch,
    TranslationOptions,
    collect_options,
)
from dragoman.kernels.hashing import empty_hash_table
from dragoman.kernels.heap import HEAP_ENTRY
from dragoman.kernels.jit import kernel
from dragoman.kernels.ragged import Ragged

_PATHS_PER_TRANSLATION = 20  # Moses calls this the n-best factor.


def decode(model: DecoderModel, sources: SourceBatch, n_best: int = 1) -> Derivations:
    """Return the best derivation of each of up to `n_best` distinct translations of each sentence."""
    max_source_phrase, max_target_phrase, max_translations = model.table.longest.tolist()
    model = model._replace(table_limit=min(model.table_limit or max_translations, max_translations))
    max_words = int(sources.words.lengths().max(initial=1))
    options = _allocate_options(model, max_words, max_source_phrase)
    out = _allocate_derivations(sources.words, n_best, max_target_phrase, len(model.weights))
    stacks = _allocate_stacks(model, max_words, max_source_phrase)
    _decode(model, sources, options, stacks, _allocate_n_best(max_words, n_best), out)
    n_rows = int(out.offsets[-1])
    return Derivations(
        out.offsets,
        _copy_rows(out.words, n_rows),
        _copy_rows(out.steps, n_rows),
        out.features[:n_rows].copy(),
    )


def _copy_rows(buffer: Ragged, n_rows: int) -> Ragged:
    """Copy the rows that were filled, so that the rest of the buffer can be freed."""
    values, offsets = buffer.slice_rows(0, n_rows)
    return Ragged(values.copy(), offsets)


def _allocate_options(model: DecoderModel, max_words: int, max_source_phrase: int) -> TranslationOptions:
    # One extra record stands for the start of the sentence, and one gives the insertion sort room.
    records = np.empty(max_words * max_source_phrase * model.table_limit + 2, OPTION)
    records[0] = 0
    return TranslationOptions(
        records=records,
        spans=np.empty((max_words, max_source_phrase), SPAN),
        future_costs=np.empty((max_words + 1, max_words + 1), np.float32),
        next_walls=np.empty(max_words, np.int32),
        context_states=np.empty((max_words, model.context.width), np.float32),
    )


def _allocate_derivations(
    sentences: Ragged, n_best: int, max_target_phrase: int, n_features: int
) -> Derivations:
    max_rows = sentences.n_rows * n_best
    max_steps = len(sentences.values) * n_best
    return Derivations(
        offsets=np.zeros(sentences.n_rows + 1, np.int64),
        words=Ragged(np.empty(max_steps * max_target_phrase, np.int32), np.zeros(max_rows + 1, np.int64)),
        steps=Ragged(np.empty(max_steps, STEP), np.zeros(max_rows + 1, np.int64)),
        features=np.zeros((max_rows, n_features)),
    )


def _allocate_stacks(model: DecoderModel, max_words: int, max_source_phrase: int) -> Stacks:
    max_survivors = math.ceil(model.beam / BUILT_PER_SURVIVOR)
    max_cubes = max_survivors * max_source_phrase * (model.distortion_limit + 1)
    return Stacks(
        hypotheses=np.empty(1 + max_words * model.beam, HYPOTHESIS),
        groups=np.empty((max_words + 1, max_survivors), np.int32),
        group_counts=np.empty(max_words + 1, np.int32),
        cubes=np.empty(max_cubes, CUBE),
        cells=np.empty(max_cubes + model.beam, CELL),
        queue=np.empty(max_cubes + model.beam, HEAP_ENTRY),
        slots=empty_hash_table(model.beam, SLOT),
    )


def _allocate_n_best(max_words: int, n_best: int) -> NBestBuffers:
    max_paths = n_best * _PATHS_PER_TRANSLATION if n_best > 1 else 1
    max_queued = 1 + max_paths * max_words
    return NBestBuffers(
        n_best=n_best,
        max_paths=max_paths,
        paths=np.empty(max_queued, PATH),
        queue=np.empty(max_queued, HEAP_ENTRY),
        current=np.empty(max_words + 1, np.int32),
        seen=empty_hash_table(n_best, SLOT),
    )


@kernel
def _decode(
    model: DecoderModel,
    sources: SourceBatch,
    options: TranslationOptions,
    stacks: Stacks,
    n_best_buffers: NBestBuffers,
    out: Derivations,
) -> None:
    for sentence in range(len(sources.words.offsets) - 1):
        start = sources.words.offsets[sentence]
        stop = sources.words.offsets[sentence + 1]
        words = sources.words.values[start:stop]
        collect_options(model, words, sources.copies[start:stop], sources.walls[start:stop], options)
        n_words = stop - start
        goal = search(model, n_words, options, stacks)
        out.offsets[sentence + 1] = extract_n_best(
            model, options, stacks.hypotheses, goal, n_words, n_best_buffers, out, out.offsets[sentence]
        )
