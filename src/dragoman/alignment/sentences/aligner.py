"""Aligning texts in passes, each of which learns words, lengths and timing from the one before."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.alignment.sentences import bead_scores as evidence
from dragoman.alignment.sentences import dictionary
from dragoman.alignment.sentences.bead_scores import Clock, Side, bead_scores
from dragoman.alignment.sentences.lattice import BEAD_SHAPES, Band, find_best_beads, make_band
from dragoman.kernels.ragged import Array, Ragged, concatenate, gather
from dragoman.text.script import ends_sentence
from dragoman.util.progress import track_progress

_PASSES = 3
_SURE = 0.6  # enough to learn from
_WHOLE_WORK = 4_000_000  # cells times words, up to which every cell is tried
_STEP, _MARGIN = 4, 12  # sentences that become one in a coarser text; those tried on each side of its path
_COARSE_SHAPES, _COARSE_SPREAD = 5, 0.25
_FEWEST_TO_FIT = 8
_ENDINGS = {"?": 1, "？": 1, "!": 2, "！": 2, ":": 3, "：": 3, ";": 4, ",": 4}
_FULL_STOP = 5


class AlignerSentence(NamedTuple):
    text: str
    starts_block: bool = False  # such as a paragraph
    times: tuple[float, float] | None = None  # in seconds
    hint: str = ""  # a model's translation


class Bead(NamedTuple):
    source: range
    target: range
    confidence: float


class _Path(NamedTuple):
    points: Array
    sure: Array

    def trusted(self) -> tuple[Array, Array]:
        """Where its surer pairs start and end."""
        chosen = (self.sure > _SURE) & np.diff(self.points, axis=0).all(axis=1)
        return self.points[:-1][chosen], self.points[1:][chosen]


def align_sentences(
    texts: Sequence[tuple[Sequence[AlignerSentence], Sequence[AlignerSentence]]], threads: int = 1
) -> list[list[Bead]]:
    """For each text and its translation, beads that hold every sentence once, in order."""
    stems = dictionary.Stems()
    sides = [(_side(ours, stems), _side(theirs, stems)) for ours, theirs in texts if ours and theirs]
    paths = iter(_paths(sides, len(stems.numbers) + 1, threads) if sides else ())
    return [
        _beads(next(paths) if ours and theirs else _unpaired(len(ours), len(theirs)))
        for ours, theirs in texts
    ]


def _paths(sides: Sequence[tuple[Side, Side]], size: int, threads: int) -> list[_Path]:
    words = [concatenate(pair[at].words for pair in sides) for at in (0, 1)]
    ours, theirs = (sum(pair[at].lengths[-1] for pair in sides) / words[at].n_rows + 1 for at in (0, 1))
    ratio, paths = theirs / ours, list[_Path]()
    with track_progress("Aligning sentences", _PASSES * len(sides)) as advance:
        for _ in range(_PASSES):
            pairs = (_trusted_words(sides, paths, 0), _trusted_words(sides, paths, 1)) if paths else None
            tables = dictionary.tables(words[0], words[1], pairs, size, threads)
            ratio = _ratio(sides, paths) or ratio
            clocks = [_clock(*pair, path) for pair, path in zip(sides, paths, strict=False)] or [None] * len(
                sides
            )
            paths = []
            for pair, clock in zip(sides, clocks, strict=True):
                paths.append(_search(*pair, tables, ratio, clock))
                advance(1)
    return paths


def _search(
    source: Side,
    target: Side,
    tables: tuple[dictionary.Table, dictionary.Table],
    ratio: float,
    clock: Clock | None,
    is_coarse: bool = False,
) -> _Path:
    """A long text is searched only near the path of a coarser one, so time and memory stay linear."""
    rows, columns = source.words.n_rows, target.words.n_rows
    work = max(rows * len(target.words.values), columns * len(source.words.values), rows * columns * 10)
    if work <= _WHOLE_WORK or min(rows, columns) <= 2 * _MARGIN:
        band = make_band(np.zeros(rows + 1, np.int64), np.full(rows + 1, columns + 1))
    else:
        coarse = _search(source.coarser(_STEP), target.coarser(_STEP), tables, ratio, None, is_coarse=True)
        band = _around(np.minimum(coarse.points * _STEP, (rows, columns)), rows, columns)
    shapes = BEAD_SHAPES[:_COARSE_SHAPES] if is_coarse else BEAD_SHAPES
    scores = bead_scores(source, target, tables, ratio, clock, band, shapes, _COARSE_SPREAD * is_coarse)
    return _Path(*find_best_beads(band, scores, shapes, evidence.WEIGHTS.gap_opening))


def _around(points: Array, rows: int, columns: int) -> Band:
    i = np.arange(rows + 1)
    low = points[np.maximum(np.searchsorted(points[:, 0], i - _MARGIN) - 1, 0), 1]
    high = points[np.minimum(np.searchsorted(points[:, 0], i + _MARGIN, "right"), len(points) - 1), 1]
    return make_band(np.maximum(low - _MARGIN, 0), np.minimum(high + _MARGIN, columns) + 1)


def _side(sentences: Sequence[AlignerSentence], stems: dictionary.Stems) -> Side:
    weights = evidence.WEIGHTS
    endings = np.array([_ending(one.text) for one in sentences])
    joins = [
        weights.running_on * (one.text[:1].islower() or before.text[-1:] in tuple(";:,"))
        + weights.new_block * one.starts_block
        for before, one in pairwise(sentences)
    ]
    times = [one.times for one in sentences if one.times]
    return Side(
        stems.of(f"{one.text} {one.hint}" for one in sentences),
        np.cumsum([0, *(len(one.text) - one.text.count(" ") for one in sentences)]),
        np.cumsum([0.0, 0.0, *joins]),
        endings,
        np.array(times) if len(times) == len(sentences) else None,
    )


def _trusted_words(sides: Sequence[tuple[Side, Side]], paths: Sequence[_Path], at: int) -> Ragged:
    parts = []
    for pair, path in zip(sides, paths, strict=True):
        starts, ends = (pair[at].words.offsets[points[:, at]] for points in path.trusted())
        parts.append(gather(pair[at].words.values, starts, ends - starts))
    return concatenate(parts)


def _ratio(sides: Sequence[tuple[Side, Side]], paths: Sequence[_Path]) -> float | None:
    totals, count = np.ones(2), 0
    for pair, path in zip(sides, paths, strict=False):
        starts, ends = path.trusted()
        totals += [(pair[at].lengths[ends[:, at]] - pair[at].lengths[starts[:, at]]).sum() for at in (0, 1)]
        count += len(starts)
    return float(totals[1] / totals[0]) if count >= _FEWEST_TO_FIT else None


def _clock(source: Side, target: Side, path: _Path) -> Clock | None:
    """Subtitles for another release of a film start later, or run at another frame rate."""
    if source.times is None or target.times is None:
        return None
    starts = path.points[:-1][np.diff(path.points, axis=0).all(axis=1)]
    ours, theirs, half = source.times[starts[:, 0], 0], target.times[starts[:, 1], 0], len(starts) // 2
    if len(starts) < _FEWEST_TO_FIT:
        return Clock(1.0, 0.0, 1.0) if abs(source.times[0, 0] - target.times[0, 0]) < 1 else None
    rate = float(np.median((theirs[-half:] - theirs[:half]) / np.maximum(ours[-half:] - ours[:half], 1e-3)))
    offset = float(np.median(theirs - rate * ours))
    error = 0.3 + float(np.median(np.abs(theirs - rate * ours - offset)))
    return Clock(rate, offset, error) if error < 3 else None


def _unpaired(rows: int, columns: int) -> _Path:
    return _Path(np.outer(np.arange(rows + columns + 1), (rows > 0, columns > 0)), np.ones(rows + columns))


def _beads(path: _Path) -> list[Bead]:
    steps = zip(pairwise(path.points.tolist()), path.sure.tolist(), strict=True)
    return [Bead(range(start[0], end[0]), range(start[1], end[1]), sure) for (start, end), sure in steps]


def _ending(text: str) -> int:
    """Number the kind of mark that a sentence ends in, with 0 for none."""
    last = text.rstrip(" \"'»«”“’)」』")[-1:]
    return _ENDINGS.get(last, _FULL_STOP if ends_sentence(last) else 0)
