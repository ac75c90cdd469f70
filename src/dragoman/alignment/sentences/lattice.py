"""The ways through two texts. Cell (i, j) is the point after i source and j target sentences."""

import math
from typing import NamedTuple

import numpy as np

from dragoman.alignment.sentences.dictionary import Table
from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets

# The sentences that a bead takes from each text. The first two leave one unpaired.
BEAD_SHAPES = np.array(
    [(1, 0), (0, 1), (1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (1, 3), (3, 2), (2, 3), (4, 1), (1, 4)]
)
GAPS = 2
WIDEST = 4
IMPOSSIBLE = -1e30


class Band(NamedTuple):
    """For each i, the cells from `low` up to `high`, which is excluded."""

    low: Array
    high: Array
    offsets: Array


def make_band(low: Array, high: Array) -> Band:
    return Band(low, high, lengths_to_offsets(high - low))


def transposed(band: Band) -> Band:
    columns = np.arange(band.high[-1])
    return make_band(
        np.searchsorted(band.high, columns, "right"), np.searchsorted(band.low, columns, "right")
    )


def word_evidence(
    source: Ragged, target: Ragged, tables: tuple[Table, Table], band: Band, shapes: Array
) -> Array:
    """For each cell and each bead that ends there: the log of how much likelier its words are together."""
    evidence = np.zeros((band.offsets[-1], len(shapes)), np.float32)
    expected = np.zeros((len(tables[0].unknown), WIDEST))
    _add_words(source, target, tables[0], band, band, False, shapes, expected, evidence)
    _add_words(
        target, source, tables[1], transposed(band), band, True, shapes[:, ::-1].copy(), expected, evidence
    )
    return evidence


@kernel
def _add_words(
    given: Ragged,
    told: Ragged,
    table: Table,
    walked: Band,
    band: Band,
    is_turned: bool,
    shapes: Array,
    expected: Array,
    evidence: Array,
) -> None:
    """`expected` has, for each word, its gains from each of the last few sentences."""
    rows = len(given.offsets) - 1
    for i in range(1, rows + 1):
        if i > WIDEST:
            _expect(given, i - 1 - WIDEST, table, expected, 0.0)
        _expect(given, i - 1, table, expected, 1.0)
        for shape in range(GAPS, len(shapes)):
            ours, theirs = shapes[shape, 0], shapes[shape, 1]
            length = given.offsets[i] - given.offsets[max(i - ours, 0)]
            if ours > i or not length:
                continue
            unknown = 0.0
            for position in range(given.offsets[i - ours], given.offsets[i]):
                unknown += table.unknown[given.values[position]]
            for j in range(max(walked.low[i], theirs), walked.high[i]):
                total, product = 0.0, 1.0
                for position in range(told.offsets[j - theirs], told.offsets[j]):
                    gain = unknown
                    for back in range(i - ours, i):
                        gain += expected[told.values[position], back & (WIDEST - 1)]
                    product *= gain / length
                    if not 1e-100 < product < 1e100:
                        total, product = total + math.log(product), 1.0
                cell = band.offsets[j] + i - band.low[j] if is_turned else band.offsets[i] + j - band.low[i]
                evidence[cell, shape] += (total + math.log(product)) / 2
    for i in range(max(rows - WIDEST, 0), rows):
        _expect(given, i, table, expected, 0.0)


@subkernel
def _expect(given: Ragged, row: int, table: Table, expected: Array, weight: float) -> None:
    """A weight of zero forgets the sentence."""
    for word in given.values[given.offsets[row] : given.offsets[row + 1]]:
        for at in range(table.translations.offsets[word], table.translations.offsets[word + 1]):
            other, slot = table.translations.values[at], row & (WIDEST - 1)
            expected[other, slot] = weight * (expected[other, slot] + table.gains[at])


def find_best_beads(band: Band, scores: Array, shapes: Array, gap_opening: float) -> tuple[Array, Array]:
    """The path with the most beads expected to be right, as its points, and each bead's probability."""
    cells = band.offsets[-1]
    before, after = np.full((2, cells, 2), IMPOSSIBLE)
    chances, best, taken = (
        np.zeros(scores.shape, np.float32),
        np.full(cells, IMPOSSIBLE),
        np.zeros(cells, np.int8),
    )
    _sum_paths(band, scores, shapes, gap_opening, before, after, chances)
    # A sentence is unpaired wherever the other text stands meanwhile.
    rows = np.repeat(np.arange(len(band.low)), band.high - band.low)
    for gap, sentences in enumerate((rows, np.arange(cells) - band.offsets[rows] + band.low[rows])):
        chances[:, gap] = np.bincount(sentences, chances[:, gap])[sentences]
    _best_path(band, chances, shapes, best, taken)
    points, sure = [(len(band.low) - 1, int(band.high[-1]) - 1)], []
    while points[-1] != (0, 0):
        i, j = points[-1]
        shape = taken[cell := band.offsets[i] + j - band.low[i]]
        points.append((i - int(shapes[shape, 0]), j - int(shapes[shape, 1])))
        sure.append(chances[cell, shape])
    return np.array(points[::-1]), np.minimum(np.array(sure[::-1]), 1)


@subkernel
def _start(band: Band, i: int, j: int, shapes: Array, shape: int) -> int:
    """The cell where a bead that ends here starts, or -1."""
    row, column = i - shapes[shape, 0], j - shapes[shape, 1]
    if row < 0 or column < band.low[row] or column >= band.high[row]:
        return -1
    return as_int(band.offsets[row] + column - band.low[row])


@kernel
def _sum_paths(
    band: Band, scores: Array, shapes: Array, gap_opening: float, before: Array, after: Array, chances: Array
) -> None:
    """The second column of `before` and `after` is for paths that are in a gap, which is cheap to prolong."""
    before[0, 0], after[-1, 0], after[-1, 1] = 0.0, 0.0, 0.0
    for i in range(len(band.low)):
        for j in range(band.low[i], band.high[i]):
            cell = band.offsets[i] + j - band.low[i]
            for shape in range(len(shapes)):
                start = _start(band, i, j, shapes, shape)
                if start >= 0:
                    state = 1 if shape < GAPS else 0
                    arriving = np.logaddexp(before[start, 0] + gap_opening * state, before[start, 1])
                    before[cell, state] = np.logaddexp(before[cell, state], arriving + scores[cell, shape])
    whole = np.logaddexp(before[-1, 0], before[-1, 1])
    for i in range(len(band.low) - 1, -1, -1):
        for j in range(band.high[i] - 1, band.low[i] - 1, -1):
            cell = band.offsets[i] + j - band.low[i]
            for shape in range(len(shapes)):
                start = _start(band, i, j, shapes, shape)
                if start >= 0:
                    state = 1 if shape < GAPS else 0
                    rest = scores[cell, shape] + after[cell, state]
                    after[start, 0] = np.logaddexp(after[start, 0], rest + gap_opening * state)
                    after[start, 1] = np.logaddexp(after[start, 1], rest)
                    arriving = np.logaddexp(before[start, 0] + gap_opening * state, before[start, 1])
                    chances[cell, shape] = math.exp(max(arriving + rest - whole, -50.0))


@kernel
def _best_path(band: Band, chances: Array, shapes: Array, best: Array, taken: Array) -> None:
    best[0] = 0.0
    for i in range(len(band.low)):
        for j in range(band.low[i], band.high[i]):
            cell = band.offsets[i] + j - band.low[i]
            for shape in range(len(shapes)):
                start = _start(band, i, j, shapes, shape)
                if start >= 0:
                    total = best[start] + chances[cell, shape] * (shapes[shape, 0] + shapes[shape, 1])
                    if total > best[cell]:
                        best[cell], taken[cell] = total, shape
