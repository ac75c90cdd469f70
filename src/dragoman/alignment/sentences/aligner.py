"""Sentences are aligned in passes, each of which learns words, lengths and timing from the one before."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.alignment.sentences.bead_scores import (
    BLOCK_START_SCORE,
    CONTINUATION_SCORE,
    GAP_OPENING_SCORE,
    BeadModel,
    EncodedText,
    TimeMapping,
    score_beads,
)
from dragoman.alignment.sentences.dictionary import StemEncoder, build_dictionaries
from dragoman.alignment.sentences.lattice import BEAD_SHAPES, Band, find_best_beads, make_band
from dragoman.kernels.ragged import Array, Ragged, concatenate, gather
from dragoman.text.script import ends_sentence
from dragoman.util.progress import track_progress

_PASSES = 3
_MIN_CONFIDENCE_TO_LEARN = 0.6
_MIN_BEADS_TO_FIT = 8
_MIN_TIMING_ERROR = 0.3  # in seconds
_MAX_TIMING_ERROR = 3

_MAX_FULL_SEARCH_COST = 4_000_000  # Up to this many cells times words, every cell is searched.
_COARSENING_FACTOR = 4
_BAND_MARGIN = 12  # This many sentences are searched on each side of the coarse path.
_N_COARSE_SHAPES = 5
_COARSE_LENGTH_STD = 0.25

# The kinds of mark that a sentence can end in have arbitrary codes, which are only compared.
_ENDING_CODES = {"?": 1, "？": 1, "!": 2, "！": 2, ":": 3, "：": 3, ";": 4, ",": 4}
_FULL_STOP = 5
_NO_ENDING = 0
# These index a pair of texts, and the coordinates of a path's points.
_SOURCE = 0
_TARGET = 1

_TextPair = tuple[EncodedText, EncodedText]


class AlignerSentence(NamedTuple):
    """A sentence, with whatever else is known that helps to align it."""

    text: str
    starts_block: bool = False  # It is the first sentence of a paragraph or the like.
    times: tuple[float, float] | None = None  # a subtitle's start and end, in seconds
    hint: str = ""  # a machine translation


class Bead(NamedTuple):
    """The indices of source and target sentences that translate each other. One side may be empty."""

    source: range
    target: range
    confidence: float  # its posterior probability


class _AlignmentPath(NamedTuple):
    points: Array  # [beads + 1, 2]
    confidences: Array  # [bead]

    def is_paired(self) -> Array:
        """Tell for each bead whether it has sentences on both sides."""
        return np.asarray(np.diff(self.points, axis=0).all(axis=1))

    def confident_spans(self, side: int) -> tuple[Array, Array]:
        """Return where the paired beads that are sure enough to learn from start and end, on one side."""
        is_confident = (self.confidences > _MIN_CONFIDENCE_TO_LEARN) & self.is_paired()
        return self.points[:-1, side][is_confident], self.points[1:, side][is_confident]


def align_sentences(
    texts: Sequence[tuple[Sequence[AlignerSentence], Sequence[AlignerSentence]]], threads: int = 1
) -> list[list[Bead]]:
    """Return, for each text and its translation, beads that hold every sentence once, in order.

    All texts share one dictionary, so short texts are aligned better together than alone.
    """
    encoder = StemEncoder()
    text_pairs = [
        (_encode_text(source, encoder), _encode_text(target, encoder))
        for source, target in texts
        if source and target
    ]
    paths = iter(_align_in_passes(text_pairs, encoder.size, threads) if text_pairs else ())
    alignments = []
    for source, target in texts:
        if source and target:
            alignments.append(_path_to_beads(next(paths)))
        else:
            alignments.append(_leave_unpaired(len(source), len(target)))
    return alignments


def _encode_text(sentences: Sequence[AlignerSentence], encoder: StemEncoder) -> EncodedText:
    lengths = [len(sentence.text) - sentence.text.count(" ") for sentence in sentences]
    merge_scores = [_merge_score(previous, sentence) for previous, sentence in pairwise(sentences)]
    times = [sentence.times for sentence in sentences if sentence.times]
    return EncodedText(
        stems=encoder.encode(f"{sentence.text} {sentence.hint}" for sentence in sentences),
        cumulative_lengths=np.cumsum([0, *lengths]),
        cumulative_merge_scores=np.cumsum([0.0, 0.0, *merge_scores]),
        endings=np.array([_classify_ending(sentence.text) for sentence in sentences]),
        times=np.array(times) if len(times) == len(sentences) else None,
    )


def _merge_score(previous: AlignerSentence, sentence: AlignerSentence) -> float:
    """Return the log odds that two neighbouring sentences belong in one bead."""
    score = 0.0
    if sentence.text[:1].islower() or previous.text.endswith((";", ":", ",")):
        score += CONTINUATION_SCORE
    if sentence.starts_block:
        score += BLOCK_START_SCORE
    return score


def _classify_ending(text: str) -> int:
    last = text.rstrip(" \"'»«”“’)」』")[-1:]
    return _ENDING_CODES.get(last, _FULL_STOP if ends_sentence(last) else _NO_ENDING)


def _align_in_passes(text_pairs: Sequence[_TextPair], n_stems: int, threads: int) -> list[_AlignmentPath]:
    sources = [source for source, _ in text_pairs]
    targets = [target for _, target in text_pairs]
    source_stems = concatenate(text.stems for text in sources)
    target_stems = concatenate(text.stems for text in targets)
    # The first pass has only cognates and the mean lengths of sentences to go by.
    length_ratio = (_mean_sentence_length(targets) + 1) / (_mean_sentence_length(sources) + 1)
    confident_pairs = None
    mappings: list[TimeMapping | None] = [None] * len(text_pairs)
    paths: list[_AlignmentPath] = []
    with track_progress("Aligning sentences", _PASSES * len(text_pairs)) as advance:
        for _ in range(_PASSES):
            if paths:
                confident_pairs = (
                    _gather_confident_stems(sources, paths, _SOURCE),
                    _gather_confident_stems(targets, paths, _TARGET),
                )
                length_ratio = _fit_length_ratio(text_pairs, paths, default=length_ratio)
                mappings = list(map(_fit_time_mapping, sources, targets, paths))
            dictionaries = build_dictionaries(source_stems, target_stems, confident_pairs, n_stems, threads)
            paths = []
            for (source, target), mapping in zip(text_pairs, mappings, strict=True):
                paths.append(_find_path(source, target, BeadModel(dictionaries, length_ratio, mapping)))
                advance(1)
    return paths


def _find_path(
    source: EncodedText, target: EncodedText, model: BeadModel, is_coarse: bool = False
) -> _AlignmentPath:
    """Search the lattice. A long text is searched only near the path of a coarser one, to stay linear."""
    rows = source.stems.n_rows
    columns = target.stems.n_rows
    cost = max(rows * len(target.stems.values), columns * len(source.stems.values), rows * columns * 10)
    if cost <= _MAX_FULL_SEARCH_COST or min(rows, columns) <= 2 * _BAND_MARGIN:
        band = make_band(np.zeros(rows + 1, np.int64), np.full(rows + 1, columns + 1))
    else:
        coarse_source = source.coarsen(_COARSENING_FACTOR)
        coarse_target = target.coarsen(_COARSENING_FACTOR)
        coarse_path = _find_path(coarse_source, coarse_target, model, is_coarse=True)
        points = np.minimum(coarse_path.points * _COARSENING_FACTOR, (rows, columns))
        band = _make_band_around(points, rows, columns)
    shapes = BEAD_SHAPES[:_N_COARSE_SHAPES] if is_coarse else BEAD_SHAPES
    min_std = _COARSE_LENGTH_STD if is_coarse else 0.0
    scores = score_beads(source, target, model, band, shapes, min_std)
    return _AlignmentPath(*find_best_beads(band, scores, shapes, GAP_OPENING_SCORE))


def _make_band_around(points: Array, rows: int, columns: int) -> Band:
    path_i, path_j = points.T
    i = np.arange(rows + 1)
    point_before = np.maximum(np.searchsorted(path_i, i - _BAND_MARGIN) - 1, 0)
    point_after = np.minimum(np.searchsorted(path_i, i + _BAND_MARGIN, "right"), len(points) - 1)
    low = np.maximum(path_j[point_before] - _BAND_MARGIN, 0)
    high = np.minimum(path_j[point_after] + _BAND_MARGIN, columns) + 1
    return make_band(low, high)


def _mean_sentence_length(texts: Sequence[EncodedText]) -> float:
    characters = sum(text.cumulative_lengths[-1] for text in texts)
    return float(characters / sum(text.stems.n_rows for text in texts))


def _gather_confident_stems(
    texts: Sequence[EncodedText], paths: Sequence[_AlignmentPath], side: int
) -> Ragged:
    """Return one side of the confident beads, with a row of stems for each."""
    parts = []
    for text, path in zip(texts, paths, strict=True):
        starts, ends = path.confident_spans(side)
        offsets = text.stems.offsets
        parts.append(gather(text.stems.values, offsets[starts], offsets[ends] - offsets[starts]))
    return concatenate(parts)


def _fit_length_ratio(
    text_pairs: Sequence[_TextPair], paths: Sequence[_AlignmentPath], default: float
) -> float:
    """Return the ratio of target to source characters in the confident beads, if there are enough."""
    characters = np.ones(2)
    n_beads = 0
    for text_pair, path in zip(text_pairs, paths, strict=True):
        for side, text in enumerate(text_pair):
            starts, ends = path.confident_spans(side)
            characters[side] += (text.cumulative_lengths[ends] - text.cumulative_lengths[starts]).sum()
        n_beads += len(starts)
    return float(characters[_TARGET] / characters[_SOURCE]) if n_beads >= _MIN_BEADS_TO_FIT else default


def _fit_time_mapping(source: EncodedText, target: EncodedText, path: _AlignmentPath) -> TimeMapping | None:
    """Fit a line to the start times of paired subtitles, or return None if they do not follow one.

    Subtitles for another release of a film may start later, or run at another frame rate.
    """
    if source.times is None or target.times is None:
        return None
    starts = path.points[:-1][path.is_paired()]
    if len(starts) < _MIN_BEADS_TO_FIT:
        start_together = abs(source.times[0, 0] - target.times[0, 0]) < 1
        return TimeMapping(rate=1.0, offset=0.0, error=1.0) if start_together else None
    source_times = source.times[starts[:, _SOURCE], 0]
    target_times = target.times[starts[:, _TARGET], 0]
    # The median slope between beads that are half of the film apart is robust against wrong beads.
    half = len(starts) // 2
    source_intervals = np.maximum(source_times[-half:] - source_times[:half], 1e-3)
    rate = float(np.median((target_times[-half:] - target_times[:half]) / source_intervals))
    offsets = target_times - rate * source_times
    offset = float(np.median(offsets))
    error = _MIN_TIMING_ERROR + float(np.median(np.abs(offsets - offset)))
    return TimeMapping(rate, offset, error) if error < _MAX_TIMING_ERROR else None


def _path_to_beads(path: _AlignmentPath) -> list[Bead]:
    steps = zip(pairwise(path.points.tolist()), path.confidences.tolist(), strict=True)
    return [
        Bead(range(i, next_i), range(j, next_j), confidence)
        for ((i, j), (next_i, next_j)), confidence in steps
    ]


def _leave_unpaired(n_source: int, n_target: int) -> list[Bead]:
    """Give each sentence a bead of its own, for a text whose counterpart is empty."""
    source_beads = [Bead(range(i, i + 1), range(0), 1.0) for i in range(n_source)]
    target_beads = [Bead(range(0), range(j, j + 1), 1.0) for j in range(n_target)]
    return source_beads + target_beads
