"""A sentence alignment is a path through a lattice, which dynamic programming searches within a band.

Cell (i, j) is the point after i source and j target sentences. Each step of a path is a bead: a few source
sentences, and the target sentences that translate them.
"""

import math
from typing import NamedTuple

import numpy as np

from dragoman.alignment.sentences.dictionary import DictionaryPair, StemDictionary
from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets

# A shape is how many sentences a bead takes from each text. The first two are gaps, which leave one unpaired.
BEAD_SHAPES = np.array(
    [(1, 0), (0, 1), (1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (1, 3), (3, 2), (2, 3), (4, 1), (1, 4)]
)
N_GAP_SHAPES = 2
ONE_TO_ONE = 2  # This is the index of the shape (1, 1).
_MAX_BEAD_SENTENCES = 4  # It must be a power of two, since it sizes a ring buffer.
_LOG_ZERO = -1e30
_NO_CELL = -1
# A path is in one of two states, since a gap costs more to open than to extend.
_PAIRED = 0
_IN_GAP = 1


class Band(NamedTuple):
    """The cells that are searched: for each i, those with low[i] <= j < high[i]."""

    low: Array
    high: Array
    offsets: Array  # the index of each row's first cell, and then the number of cells


def make_band(low: Array, high: Array) -> Band:
    """Build a band from the bounds of its rows, neither of which may decrease."""
    return Band(low, high, lengths_to_offsets(high - low))


def cell_coordinates(band: Band) -> tuple[Array, Array]:
    """Return i and j for each cell of the band."""
    i = np.repeat(np.arange(len(band.low)), band.high - band.low)
    j = np.arange(len(i)) - band.offsets[i] + band.low[i]
    return i, j


def _transpose(band: Band) -> Band:
    columns = np.arange(band.high[-1])
    low = np.searchsorted(band.high, columns, "right")
    high = np.searchsorted(band.low, columns, "right")
    return make_band(low, high)


def lexical_log_odds(
    source: Ragged, target: Ragged, dictionaries: DictionaryPair, band: Band, shapes: Array
) -> Array:
    """Return the log of how much likelier a bead's words are together than apart, as [end cell, shape].

    It is the mean of IBM model 1 scores in the two directions.
    """
    log_odds = np.zeros((band.offsets[-1], len(shapes)), np.float32)
    ratios = np.zeros((len(dictionaries.forward.unlisted_probs), _MAX_BEAD_SENTENCES))
    _add_direction(source, target, dictionaries.forward, band, band, False, shapes, ratios, log_odds)
    swapped = shapes[:, ::-1].copy()
    _add_direction(
        target, source, dictionaries.reverse, _transpose(band), band, True, swapped, ratios, log_odds
    )
    return log_odds


@kernel
def _add_direction(
    given: Ragged,
    predicted: Ragged,
    dictionary: StemDictionary,
    given_band: Band,
    band: Band,
    is_transposed: bool,
    shapes: Array,
    ratios: Array,
    log_odds: Array,
) -> None:
    """Add half of one direction's score to each bead.

    `given_band` has a row for each given sentence, and `band` indexes `log_odds`. `ratios` is a ring buffer
    [stem, sentence], with the likelihood ratio that each of the last few given sentences gives to a stem.
    """
    n_sentences = len(given.offsets) - 1
    for i in range(1, n_sentences + 1):
        if i > _MAX_BEAD_SENTENCES:
            _update_ratios(given, i - 1 - _MAX_BEAD_SENTENCES, dictionary, ratios, 0.0)
        _update_ratios(given, i - 1, dictionary, ratios, 1.0)
        for shape in range(N_GAP_SHAPES, len(shapes)):
            n_given = shapes[shape, 0]
            n_predicted = shapes[shape, 1]
            given_length = given.offsets[i] - given.offsets[max(i - n_given, 0)]
            if n_given > i or not given_length:
                continue
            unlisted = 0.0
            for token in range(given.offsets[i - n_given], given.offsets[i]):
                unlisted += dictionary.unlisted_probs[given.values[token]]
            for j in range(max(given_band.low[i], n_predicted), given_band.high[i]):
                # Logarithms are slow, so one is taken only when the product nears the limits of a float.
                log_total = 0.0
                product = 1.0
                for token in range(predicted.offsets[j - n_predicted], predicted.offsets[j]):
                    ratio = unlisted
                    for sentence in range(i - n_given, i):
                        ratio += ratios[predicted.values[token], sentence & (_MAX_BEAD_SENTENCES - 1)]
                    product *= ratio / given_length
                    if not 1e-100 < product < 1e100:
                        log_total += math.log(product)
                        product = 1.0
                cell = _cell_index(band, j, i) if is_transposed else _cell_index(band, i, j)
                log_odds[cell, shape] += (log_total + math.log(product)) / 2
    for i in range(max(n_sentences - _MAX_BEAD_SENTENCES, 0), n_sentences):
        _update_ratios(given, i, dictionary, ratios, 0.0)


@subkernel
def _update_ratios(
    given: Ragged, sentence: int, dictionary: StemDictionary, ratios: Array, weight: float
) -> None:
    """Put a sentence's translations into the ring buffer, with a weight of 1, or clear them, with 0."""
    translations = dictionary.translations
    slot = sentence & (_MAX_BEAD_SENTENCES - 1)
    for stem in given.values[given.offsets[sentence] : given.offsets[sentence + 1]]:
        for entry in range(translations.offsets[stem], translations.offsets[stem + 1]):
            translation = translations.values[entry]
            ratio = ratios[translation, slot] + dictionary.likelihood_ratios[entry]
            ratios[translation, slot] = weight * ratio


def find_best_beads(band: Band, scores: Array, shapes: Array, gap_opening: float) -> tuple[Array, Array]:
    """Find the path on which most sentences are expected to be aligned correctly.

    `scores` has log odds as [end cell, shape]. Return the path's points as [beads + 1, 2], and the posterior
    probability of each bead.
    """
    n_cells = band.offsets[-1]
    forward = np.full((n_cells, 2), _LOG_ZERO)  # [cell, state]
    backward = np.full((n_cells, 2), _LOG_ZERO)
    posteriors = np.zeros(scores.shape, np.float32)
    _forward(band, scores, shapes, gap_opening, forward)
    _backward(band, scores, shapes, gap_opening, forward, backward, posteriors)
    # A gap says only that its sentence is unpaired, so it is summed over all positions in the other text.
    for gap_shape, sentences in enumerate(cell_coordinates(band)):
        posteriors[:, gap_shape] = np.bincount(sentences, posteriors[:, gap_shape])[sentences]
    best_shapes = np.zeros(n_cells, np.int8)
    _maximise_expected_accuracy(band, posteriors, shapes, np.full(n_cells, _LOG_ZERO), best_shapes)
    return _backtrack(band, posteriors, shapes, best_shapes)


def _backtrack(band: Band, posteriors: Array, shapes: Array, best_shapes: Array) -> tuple[Array, Array]:
    i = len(band.low) - 1
    j = int(band.high[-1]) - 1
    points = [(i, j)]
    confidences = []
    while i or j:
        cell = band.offsets[i] + j - band.low[i]
        shape = best_shapes[cell]
        confidences.append(posteriors[cell, shape])
        i -= int(shapes[shape, 0])
        j -= int(shapes[shape, 1])
        points.append((i, j))
    return np.array(points[::-1]), np.minimum(np.array(confidences[::-1]), 1)


@subkernel
def _cell_index(band: Band, i: int, j: int) -> int:
    return as_int(band.offsets[i] + j - band.low[i])


@subkernel
def _start_cell(band: Band, i: int, j: int, shapes: Array, shape: int) -> int:
    """Return the cell where a bead that ends at (i, j) starts, or _NO_CELL if that is outside the band."""
    row = i - shapes[shape, 0]
    column = j - shapes[shape, 1]
    if row < 0 or column < band.low[row] or column >= band.high[row]:
        return _NO_CELL
    return _cell_index(band, row, column)


@kernel
def _forward(band: Band, scores: Array, shapes: Array, gap_opening: float, forward: Array) -> None:
    """Sum the paths from the start to each cell, in log space."""
    forward[0, _PAIRED] = 0.0
    for i in range(len(band.low)):
        for j in range(band.low[i], band.high[i]):
            cell = _cell_index(band, i, j)
            for shape in range(len(shapes)):
                start = _start_cell(band, i, j, shapes, shape)
                if start == _NO_CELL:
                    continue
                state = _IN_GAP if shape < N_GAP_SHAPES else _PAIRED
                opening = gap_opening if state == _IN_GAP else 0.0
                before = np.logaddexp(forward[start, _PAIRED] + opening, forward[start, _IN_GAP])
                forward[cell, state] = np.logaddexp(forward[cell, state], before + scores[cell, shape])


@kernel
def _backward(
    band: Band,
    scores: Array,
    shapes: Array,
    gap_opening: float,
    forward: Array,
    backward: Array,
    posteriors: Array,
) -> None:
    """Sum the paths from each cell to the end, and fill in the posterior probability of each bead."""
    backward[-1, _PAIRED] = 0.0
    backward[-1, _IN_GAP] = 0.0
    log_total = np.logaddexp(forward[-1, _PAIRED], forward[-1, _IN_GAP])
    for i in range(len(band.low) - 1, -1, -1):
        for j in range(band.high[i] - 1, band.low[i] - 1, -1):
            cell = _cell_index(band, i, j)
            for shape in range(len(shapes)):
                start = _start_cell(band, i, j, shapes, shape)
                if start == _NO_CELL:
                    continue
                state = _IN_GAP if shape < N_GAP_SHAPES else _PAIRED
                opening = gap_opening if state == _IN_GAP else 0.0
                after = scores[cell, shape] + backward[cell, state]
                backward[start, _PAIRED] = np.logaddexp(backward[start, _PAIRED], after + opening)
                backward[start, _IN_GAP] = np.logaddexp(backward[start, _IN_GAP], after)
                before = np.logaddexp(forward[start, _PAIRED] + opening, forward[start, _IN_GAP])
                posteriors[cell, shape] = math.exp(max(before + after - log_total, -50.0))


@kernel
def _maximise_expected_accuracy(
    band: Band, posteriors: Array, shapes: Array, best_totals: Array, best_shapes: Array
) -> None:
    """Find the last bead of the best path to each cell. A posterior counts once for each sentence."""
    best_totals[0] = 0.0
    for i in range(len(band.low)):
        for j in range(band.low[i], band.high[i]):
            cell = _cell_index(band, i, j)
            for shape in range(len(shapes)):
                start = _start_cell(band, i, j, shapes, shape)
                if start == _NO_CELL:
                    continue
                total = best_totals[start] + posteriors[cell, shape] * (shapes[shape, 0] + shapes[shape, 1])
                if total > best_totals[cell]:
                    best_totals[cell] = total
                    best_shapes[cell] = shape
