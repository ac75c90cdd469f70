"""Printing the catalogue of pretrained models for a language pair."""

import logging

from dragoman.cli.console import print_json
from dragoman.errors import DragomanError
from dragoman.models.auto import AUTO_MODEL, MAX_AUTO_MEGABYTES, model_name
from dragoman.models.catalogue import CatalogueEntry, Score, find_models
from dragoman.text.languages import parse_language

log = logging.getLogger("dragoman")

_HEADINGS = ("MODEL", "Licence", "Download", "Published score")


def print_catalogue(source: str, target: str, as_json: bool) -> None:
    """Print a pair's models as a table or as JSON, and say on standard error how to go on."""
    source = parse_language(source)
    target = parse_language(target)
    if source == target:
        raise DragomanError(f"--from and --to are both {source}; give two languages")
    entries = find_models(source, target)
    if as_json:
        print_json({"models": [entry.as_json() for entry in entries]})
    elif entries:
        _print_table([_HEADINGS, *map(_format_row, entries)])
        log.info(
            f"{AUTO_MODEL} takes the first that can be had, allows commercial use, "
            f"and is at most {MAX_AUTO_MEGABYTES:,} MB. Compare scores only on the same test set."
        )
    if not entries:
        log.info(
            f"The catalogue has no pretrained model from {source} to {target}. "
            "Train your own with `dragoman train`, or chain two models through a third language."
        )


def _format_row(entry: CatalogueEntry) -> tuple[str, ...]:
    licence = entry.licence if entry.allows_commercial_use else f"{entry.licence} (non-commercial)"
    return model_name(entry), licence, entry.size, _format_score(entry.score)


def _format_score(score: Score | None) -> str:
    if score is None:
        return "none in the catalogue"
    bleu = "" if score.bleu is None else f", BLEU {score.bleu}"
    warning = " (inflated: religious text)" if score.is_inflated else ""
    return f"chrF {score.chrf}{bleu} on {score.test_set}{warning}"


def _print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
