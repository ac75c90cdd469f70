"""`dragoman.score`, and the same job for files."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from dragoman.kernels.ragged import Array, Ragged
from dragoman.metrics.base import safe_divide
from dragoman.metrics.comparison import Comparison
from dragoman.metrics.evaluation_set import EvaluationSet, Lines, make_evaluation_set
from dragoman.metrics.ngrams import match_counts
from dragoman.metrics.registry import DEFAULT_METRICS, parse_metric_names
from dragoman.metrics.significance import ResamplingOptions
from dragoman.metrics.tokenisation import MetricOptions
from dragoman.text.languages import parse_language

log = logging.getLogger("dragoman")

Reference = Iterable[str | None]


def score(
    translations: Lines | Mapping[str, Lines] | EvaluationSet,
    references: Reference | Iterable[Reference] | Mapping[str, Reference] | None = None,
    *,
    source: Lines | None = None,
    by: Lines | None = None,
    language: str | None = None,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    tokenise: str | None = None,
    lowercase: bool = False,
    char_order: int = MetricOptions.char_order,
    word_order: int = MetricOptions.word_order,
    resamples: int = ResamplingOptions.resamples,
    test: str = ResamplingOptions.test,
    seed: int = ResamplingOptions.seed,
) -> Comparison:
    """Score one system's translations, or those of several by name.

    `references` is one list of strings, or several such lists, each as long as the translations.
    """
    options = MetricOptions(
        language and parse_language(language), tokenise, lowercase, char_order, word_order
    )
    names, resampling = parse_metric_names(metrics), ResamplingOptions(resamples, test.lower(), seed)
    material = (
        translations
        if isinstance(translations, EvaluationSet)
        else make_evaluation_set(translations, references, source, by)
    )
    comparison = Comparison(material, options, names, resampling)
    comparison.warnings = input_warnings(comparison)
    for warning in comparison.warnings:
        log.warning(warning)
    return comparison


# Warnings about input that can be scored, but whose score is unlikely to mean what the user thinks.


_TOKENISED = re.compile(r" \.$| , |&apos;|&quot;|@@ |▁")
_STRETCH, _BETTER_IN_STRETCH, _CLEAR_GAIN = 10, 9, 0.1


def input_warnings(comparison: Comparison) -> list[str]:
    material = comparison.material
    if not material.references:
        return []
    reference, reference_lines = next(iter(material.references.items()))
    found = [_missing_references(comparison, reference)]
    for name, lines in material.hypotheses.items():
        found.append(_tokenising(name, lines, reference, reference_lines, comparison.references.tokeniser))
        if line := _first_shifted_line(
            comparison.hypotheses[name].token_ids, comparison.references.sets[0].token_ids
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
    if output.n_rows <= _STRETCH:
        return None

    def overlap(shift: int) -> Array:
        theirs = reference.take(np.roll(np.arange(reference.n_rows), shift))
        return 2 * safe_divide(match_counts(output, theirs, 1)[:, 0], output.lengths() + theirs.lengths())

    own, lines = overlap(0), []
    for shift in (-1, 1):
        better = overlap(shift) > own + _CLEAR_GAIN
        stretches = np.convolve(better, np.ones(_STRETCH), "valid") >= _BETTER_IN_STRETCH
        if len(starts := np.flatnonzero(stretches & better[: len(stretches)])):
            lines.append(int(starts[0]) + 1)
    return min(lines, default=None)
