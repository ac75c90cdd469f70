"""What `dragoman score` prints, and the files that it writes."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from dragoman.errors import FileError
from dragoman.metrics.comparison import Comparison
from dragoman.report.score_tables import score_tables
from dragoman.report.sentences import sentences_as_csv, sentences_as_json
from dragoman.report.tables import EXPORTS, as_text

Writer = Callable[[Comparison], str]
_DETAILS = ("differences", "averages", "bleu")
_WIDTH = 100


def summary(comparison: Comparison, details: bool) -> str:
    main, *others = (
        table for name, table in score_tables(comparison).items() if details or name not in _DETAILS
    )
    verdict = textwrap.fill(
        " ".join(comparison.verdict), _WIDTH, break_long_words=False, break_on_hyphens=False
    )
    notes = [f"Segments: {comparison.segments:,}"]
    if any(comparison.systems[0].intervals.values()):
        notes[0] += f"; in brackets, 95% intervals from {comparison.resampling.resamples:,} resamples"
        notes[0] += f"; p by paired {comparison.resampling.test}" * bool(comparison.differences)
    notes += [f"{metric.title}: {metric.signature}" for metric in comparison.metrics.values()]
    tables = (f"{table.title}\n{as_text(table)}" for table in others)
    return "\n".join([as_text(main), f"{verdict}\n", *tables, *notes])


def _page(comparison: Comparison) -> str:
    from dragoman.report.comparison import comparison_page  # Only a report pays for loading Jinja.

    return comparison_page(comparison)


def _tables(suffix: str, comparison: Comparison) -> str:
    tables = list(score_tables(comparison).values())
    return "\n".join(map(EXPORTS[suffix].write, tables[:1] if suffix == ".csv" else tables))


_WRITERS: dict[str, dict[str, Writer]] = {
    "--report": {".html": _page, ".htm": _page},
    "--table": {suffix: partial(_tables, suffix) for suffix in EXPORTS},
    "--sentences": {".csv": sentences_as_csv, ".json": sentences_as_json},
}


def plan_files(asked: Mapping[str, Sequence[Path]]) -> dict[Path, Writer]:
    """From each option's paths. A mistake shows here, before any scoring."""
    planned: dict[Path, Writer] = {}
    for option, paths in asked.items():
        for path in paths:
            if path.suffix.lower() not in _WRITERS[option]:
                raise FileError(path, f"{option} takes a name that ends in {' or '.join(_WRITERS[option])}")
            if path.is_dir():
                raise FileError(path, f"is a folder; give {option} the name of a file")
            planned[path] = _WRITERS[option][path.suffix.lower()]
    return planned
