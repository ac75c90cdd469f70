"""Pairing the lines of a game's scenes with the lines of their translations."""

import math
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import regex

from dragoman.formats.inline import NUMBERED_TAG
from dragoman.markup.grammar import strip_tags
from dragoman.text.script import SENTENCE_MARKS

if TYPE_CHECKING:
    from dragoman.alignment.sentences.aligner import Bead

VARIABLE_TAG = re.compile(r"<v\d+/>")
_SENTENCE_END = regex.compile(rf"[{SENTENCE_MARKS}](?:\s|$)")
_EXPRESSIVE_MARK = re.compile(r"[?!]|\.\.\.")
_NAME_OR_NUMBER = re.compile(r"\b[A-Z][a-z]{3}|\d+")  # Only a name's start counts, as its ending may inflect.

_MIN_CONFIDENCE = 0.95

# These set the costs by which a scene is tested for shifted lines.
_LOG_RATIO_DEVIATION = 0.25  # of the logarithm of a translation's length over its source's
_LENGTH_PADDING = 8  # characters added to each length, since short lines vary most
_MAX_LENGTH_COST = 6.0
_MISMATCH_COST = 1.5
_GAP_COST = 1.5
_MAX_SHIFT = 3


class DialogueLine(NamedTuple):
    """One unit of a game's script."""

    text: str
    speaker: str
    anchor: str  # the commands that lead to it
    scene: str


# These are some lines of the original and the corresponding lines of the translation.
ParallelLines = tuple[Sequence[DialogueLine], Sequence[DialogueLine]]


class _LineFeatures(NamedTuple):
    """What a translation tends to share with its source, in any language."""

    log_length: float
    final_mark: str
    sentence_count: int
    names_and_numbers: set[str]


def align_scenes(scenes: Sequence[ParallelLines]) -> tuple[list[ParallelLines], int]:
    """Return the groups of lines that translate each other, and how many scenes match line for line.

    The other scenes go through the sentence aligner, and give only the groups of which it is sure.
    """
    parallel_indices = _find_parallel_scenes(scenes)
    beads = _run_sentence_aligner(scenes) if len(parallel_indices) < len(scenes) else []
    groups: list[ParallelLines] = []
    for index, (source, target) in enumerate(scenes):
        if index in parallel_indices:
            for source_line, target_line in zip(source, target, strict=True):
                groups.append(([source_line], [target_line]))
            continue
        for bead in beads[index]:
            source_lines = source[bead.source.start : bead.source.stop]
            target_lines = target[bead.target.start : bead.target.stop]
            if bead.confidence >= _MIN_CONFIDENCE and _can_pair(source_lines, target_lines):
                groups.append((source_lines, target_lines))
    return groups, len(parallel_indices)


def _run_sentence_aligner(scenes: Sequence[ParallelLines]) -> "list[list[Bead]]":
    # The aligner loads Numba, which most corpora do not need.
    from dragoman.alignment.sentences.aligner import AlignerSentence, align_sentences

    def as_sentences(lines: Sequence[DialogueLine]) -> list[AlignerSentence]:
        return [AlignerSentence(strip_tags(line.text)) for line in lines]

    return align_sentences([(as_sentences(source), as_sentences(target)) for source, target in scenes])


def _can_pair(source: Sequence[DialogueLine], target: Sequence[DialogueLine]) -> bool:
    if not source or not target or _signature(source[0]) != _signature(target[0]):
        return False
    if len(source) == len(target) == 1:
        return True
    # Each line numbers its own tags, so the tags of joined lines would clash.
    return not any(NUMBERED_TAG.search(line.text) for line in (*source, *target))


def _signature(line: DialogueLine) -> tuple[str, int]:
    """Return what translating a line cannot change: the commands before it, and its number of variables."""
    return line.anchor, len(VARIABLE_TAG.findall(line.text))


def _find_parallel_scenes(scenes: Sequence[ParallelLines]) -> set[int]:
    """Return the indices of the scenes that match line for line."""
    line_pairs_by_scene = {
        index: list(zip(source, target, strict=True))
        for index, (source, target) in enumerate(scenes)
        if list(map(_signature, source)) == list(map(_signature, target))
    }
    all_line_pairs = [pair for line_pairs in line_pairs_by_scene.values() for pair in line_pairs]
    if not all_line_pairs:
        return set(line_pairs_by_scene)
    log_ratio = statistics.median(
        _log_length(target) - _log_length(source) for source, target in all_line_pairs
    )
    speakers = _map_speakers(all_line_pairs)
    parallel_indices = set()
    for index, line_pairs in line_pairs_by_scene.items():
        speakers_agree = all(speakers[source.speaker] == target.speaker for source, target in line_pairs)
        if speakers_agree and not _is_shifted(*scenes[index], log_ratio):
            parallel_indices.add(index)
    return parallel_indices


def _map_speakers(line_pairs: list[tuple[DialogueLine, DialogueLine]]) -> dict[str, str]:
    """Return the name that the translation most often has for each speaker."""
    counts = Counter((source.speaker, target.speaker) for source, target in line_pairs)
    speakers: dict[str, str] = {}
    for (source_name, target_name), _ in counts.most_common():
        speakers.setdefault(source_name, target_name)
    return speakers


def _log_length(line: DialogueLine) -> float:
    return math.log(len(strip_tags(line.text)) + _LENGTH_PADDING)


def _extract_features(line: DialogueLine) -> _LineFeatures:
    text = unicodedata.normalize("NFKC", strip_tags(line.text)).replace("。", ". ")
    final_mark = _EXPRESSIVE_MARK.search(text[-4:])
    return _LineFeatures(
        log_length=_log_length(line),
        final_mark=final_mark[0] if final_mark else "",
        sentence_count=len(_SENTENCE_END.findall(text)),
        names_and_numbers=set(_NAME_OR_NUMBER.findall(text)),
    )


def _pairing_cost(source: _LineFeatures, target: _LineFeatures, log_ratio: float) -> float:
    deviations = (target.log_length - source.log_length - log_ratio) / _LOG_RATIO_DEVIATION
    mismatches = 0.0
    if source.final_mark != target.final_mark:
        mismatches += 1
    if source.sentence_count != target.sentence_count:
        mismatches += 0.5
    if source.names_and_numbers & target.names_and_numbers:
        mismatches -= 1
    return min(deviations**2 / 2, _MAX_LENGTH_COST) + _MISMATCH_COST * mismatches


def _is_shifted(source: Sequence[DialogueLine], target: Sequence[DialogueLine], log_ratio: float) -> bool:
    """Tell whether a scene's lines fit better with gaps than one to one.

    A line that is lost in one place and a line that is added in another leave the count as it was. This finds
    them by an edit distance within a band, where `shift` is the target's index minus the source's.
    """
    source_features = list(map(_extract_features, source))
    target_features = list(map(_extract_features, target))
    shifts = range(-_MAX_SHIFT, _MAX_SHIFT + 1)
    previous_costs = {shift: _GAP_COST * shift if shift >= 0 else math.inf for shift in shifts}
    diagonal_cost = 0.0
    for index, features in enumerate(source_features):
        costs: dict[int, float] = {}
        for shift in shifts:
            pair_lines = math.inf
            if 0 <= index + shift < len(target):
                line_cost = _pairing_cost(features, target_features[index + shift], log_ratio)
                pair_lines = previous_costs[shift] + line_cost
            skip_source = previous_costs.get(shift + 1, math.inf) + _GAP_COST
            skip_target = costs.get(shift - 1, math.inf) + _GAP_COST
            costs[shift] = min(pair_lines, skip_source, skip_target)
        previous_costs = costs
        diagonal_cost += _pairing_cost(features, target_features[index], log_ratio)
    return previous_costs[0] < diagonal_cost - 1e-6
