"""Warnings about input that can be scored, but whose score is unlikely to mean what the user thinks."""

import re
from collections.abc import Sequence

import numpy as np

from dragoman.kernels.ragged import Array, Ragged
from dragoman.metrics.base import ratio
from dragoman.metrics.comparison import Comparison
from dragoman.metrics.ngrams import match_counts

_TOKENISED = re.compile(r" \.$| , |&apos;|&quot;|@@ |▁")
_STRETCH, _BETTER_IN_STRETCH, _CLEAR_GAIN = 10, 9, 0.1


def doubts(comparison: Comparison) -> list[str]:
    material = comparison.material
    if not material.references:
        return []
    reference, reference_lines = next(iter(material.references.items()))
    found = [_missing_references(comparison, reference)]
    for name, lines in material.outputs.items():
        found.append(_tokenising(name, lines, reference, reference_lines, comparison.references.tokeniser))
        if line := _first_shifted_line(
            comparison.outputs[name].numbers, comparison.references.sets[0].numbers
        ):
            found.append(
                f"From about line {line:,}, {name} is one line out of step with {reference}, which lowers "
                "its scores; look there for a line that was dropped or split."
            )
        if lines == material.source:
            found.append(f"{name} is the source itself, not a translation of it.")
    return list(filter(None, found))


def _missing_references(comparison: Comparison, name: str) -> str | None:
    missing = np.flatnonzero(~comparison.references.covered) + 1
    if not len(missing):
        return None
    others = f", as are {len(missing) - 1:,} more" if len(missing) > 1 else ""
    return (
        f"{name} line {missing[0]} is empty{others}. "
        "Words without a reference count against BLEU, and chrF++ ignores them."
    )


def _tokenising(
    name: str, lines: Sequence[str], reference: str, reference_lines: Sequence[str], tokeniser: str
) -> str | None:
    tokenised = _looks_tokenised(lines)
    if tokenised != _looks_tokenised(reference_lines):
        odd, other = (name, reference) if tokenised else (reference, name)
        return f"{odd} looks tokenised and {other} does not, which lowers the scores; detokenise it."
    if tokenised and tokeniser != "none":
        return f"{name} and {reference} look tokenised; such scores do not compare with published ones."
    return None


def _looks_tokenised(lines: Sequence[str]) -> bool:
    return sum(bool(_TOKENISED.search(line)) for line in lines) > len(lines) / 3


def _first_shifted_line(output: Ragged, reference: Ragged) -> int | None:
    """Where translations begin to fit the next references, or the previous, better than their own."""
    if output.rows <= _STRETCH:
        return None

    def overlap(shift: int) -> Array:
        theirs = reference.take(np.roll(np.arange(reference.rows), shift))
        return 2 * ratio(match_counts(output, theirs, 1)[:, 0], output.lengths() + theirs.lengths())

    own, lines = overlap(0), []
    for shift in (-1, 1):
        better = overlap(shift) > own + _CLEAR_GAIN
        stretches = np.convolve(better, np.ones(_STRETCH), "valid") >= _BETTER_IN_STRETCH
        if len(starts := np.flatnonzero(stretches & better[: len(stretches)])):
            lines.append(int(starts[0]) + 1)
    return min(lines, default=None)
