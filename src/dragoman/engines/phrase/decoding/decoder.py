"""Decoding a batch of sentences: sizes every buffer from its bound, and runs the search."""

import numpy as np

from dragoman.engines.phrase.decoding.nbest import PATH, STEP, Derivations, Paths, list_best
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

_TRIES_PER_TRANSLATION = 20


def decode(model: DecoderModel, sources: SourceBatch, n_best: int = 1) -> Derivations:
    """The best derivation of each of up to `n_best` different translations of each sentence."""
    sentences = sources.words
    source_length, target_length, translations = model.table.longest.tolist()
    model = model._replace(table_limit=min(model.table_limit or translations, translations))
    words = int(sentences.lengths().max(initial=1))
    found = TranslationOptions(
        np.empty(words * source_length * model.table_limit + 2, OPTION),
        np.empty((words, source_length), SPAN),
        np.empty((words + 1, words + 1), np.float32),
        np.empty(words, np.int32),
        np.empty((words, model.context.width), np.float32),
    )
    found.options[0] = 0
    rows, steps = sentences.n_rows * n_best, len(sentences.values) * n_best
    out = Derivations(
        np.zeros(sentences.n_rows + 1, np.int64),
        Ragged(np.empty(steps * target_length, np.int32), np.zeros(rows + 1, np.int64)),
        Ragged(np.empty(steps, STEP), np.zeros(rows + 1, np.int64)),
        np.zeros((rows, len(model.weights))),
    )
    stacks, walk = _stacks(model, words, source_length), _paths(words, n_best)
    _decode(model, sources, found, stacks, walk, out)
    rows = int(out.first[-1])
    return Derivations(
        out.first, _filled(out.words, rows), _filled(out.steps, rows), out.features[:rows].copy()
    )


def _filled(buffer: Ragged, rows: int) -> Ragged:
    values, offsets = buffer.slice_rows(0, rows)
    return Ragged(values.copy(), offsets)


def _stacks(model: DecoderModel, words: int, source_length: int) -> Stacks:
    survivors = -(-model.beam // BUILT_PER_SURVIVOR)
    cubes = survivors * source_length * (model.distortion_limit + 1)
    return Stacks(
        np.empty(1 + words * model.beam, HYPOTHESIS),
        np.empty((words + 1, survivors), np.int32),
        np.empty(words + 1, np.int32),
        np.empty(cubes, CUBE),
        np.empty(cubes + model.beam, CELL),
        np.empty(cubes + model.beam, HEAP_ENTRY),
        empty_hash_table(model.beam, SLOT),
    )


def _paths(words: int, n_best: int) -> Paths:
    tries = n_best * _TRIES_PER_TRANSLATION if n_best > 1 else 1
    paths = 1 + tries * words
    buffers = np.empty(paths, PATH), np.empty(paths, HEAP_ENTRY), np.empty(words + 1, np.int32)
    return Paths(n_best, tries, *buffers, empty_hash_table(n_best, SLOT))


@kernel
def _decode(
    model: DecoderModel,
    sources: SourceBatch,
    found: TranslationOptions,
    stacks: Stacks,
    walk: Paths,
    out: Derivations,
) -> None:
    for sentence in range(len(sources.words.offsets) - 1):
        start, stop = sources.words.offsets[sentence], sources.words.offsets[sentence + 1]
        words, copies, walls = (
            sources.words.values[start:stop],
            sources.copies[start:stop],
            sources.walls[start:stop],
        )
        collect_options(model, words, copies, walls, found)
        goal = search(model, stop - start, found, stacks)
        count = out.first[sentence]
        out.first[sentence + 1] = list_best(
            model, found, stacks.hypotheses, goal, stop - start, walk, out, count
        )
