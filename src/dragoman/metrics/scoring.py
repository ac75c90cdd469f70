"""`dragoman.score`, and the same job for files."""

import logging
from collections.abc import Iterable, Mapping

from dragoman.metrics.comparison import Comparison, Material
from dragoman.metrics.doubts import doubts
from dragoman.metrics.material import Lines, from_lists
from dragoman.metrics.scores import USUAL_METRICS, metric_names
from dragoman.metrics.significance import Resampling
from dragoman.metrics.texts import Options
from dragoman.text.languages import parse_language

log = logging.getLogger("dragoman")

Reference = Iterable[str | None]


def score(
    translations: Lines | Mapping[str, Lines] | Material,
    references: Reference | Iterable[Reference] | Mapping[str, Reference] | None = None,
    *,
    source: Lines | None = None,
    by: Lines | None = None,
    language: str | None = None,
    metrics: str | Iterable[str] = USUAL_METRICS,
    tokenise: str | None = None,
    lowercase: bool = False,
    char_order: int = Options.char_order,
    word_order: int = Options.word_order,
    resamples: int = Resampling.resamples,
    test: str = Resampling.test,
    seed: int = Resampling.seed,
) -> Comparison:
    """Score one system's translations, or those of several by name.

    `references` is one list of strings, or several such lists, each as long as the translations.
    """
    options = Options(language and parse_language(language), tokenise, lowercase, char_order, word_order)
    names, resampling = metric_names(metrics), Resampling(resamples, test.lower(), seed)
    material = (
        translations
        if isinstance(translations, Material)
        else from_lists(translations, references, source, by)
    )
    comparison = Comparison(material, options, names, resampling)
    comparison.warnings = doubts(comparison)
    for warning in comparison.warnings:
        log.warning(warning)
    return comparison
