"""What `dragoman score` prints, and the files that it writes."""

import json
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from dragoman.errors import FileError
from dragoman.metrics.comparison import Comparison
from dragoman.report.score_tables import score_tables
from dragoman.report.tables import TABLE_FORMATS, CsvValue, format_csv_rows, format_text

ComparisonWriter = Callable[[Comparison], str]

_DETAIL_TABLES = ("differences", "averages", "bleu")
_TEXT_WIDTH = 100


def format_summary(comparison: Comparison, details: bool) -> str:
    """Lay out the scores, the verdict, further tables and the signatures for a terminal."""
    main_table, *other_tables = (
        table for name, table in score_tables(comparison).items() if details or name not in _DETAIL_TABLES
    )
    verdict = textwrap.fill(
        " ".join(comparison.verdict), _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False
    )
    method = f"Segments: {comparison.segments:,}"
    if any(comparison.systems[0].intervals.values()):
        method += f"; in brackets, 95% intervals from {comparison.resampling.resamples:,} resamples"
        if comparison.differences:
            method += f"; p by paired {comparison.resampling.test}"
    tables = [f"{table.title}\n{format_text(table)}" for table in other_tables]
    signatures = [f"{metric.title}: {metric.signature}" for metric in comparison.metrics.values()]
    return "\n".join([format_text(main_table), f"{verdict}\n", *tables, method, *signatures])


def _sentence_records(comparison: Comparison) -> Iterator[dict[str, object]]:
    """Yield the scores, findings and texts of each line of each system."""
    eval_set = comparison.eval_set
    for system in comparison.systems:
        findings = system.findings_by_segment()
        for index, hypothesis in enumerate(eval_set.hypotheses[system.name]):
            record: dict[str, object] = {"system": eval_set.path_or_name(system.name), "line": index + 1}
            if eval_set.labels is not None:
                record["label"] = eval_set.labels[index]
            record |= {metric: scores[index] for metric, scores in system.sentence_scores.items()}
            if eval_set.source is not None:
                record |= {"checks": findings.get(index, {}), "source": eval_set.source[index]}
            record["translation"] = hypothesis
            for number, references in enumerate(eval_set.references.values(), 1):
                record[f"reference {number}" if number > 1 else "reference"] = references[index]
            yield record


def _format_sentences_json(comparison: Comparison) -> str:
    records = (json.dumps(record, ensure_ascii=False) for record in _sentence_records(comparison))
    return "[\n" + ",\n".join(records) + "\n]\n"


def _format_sentences_csv(comparison: Comparison) -> str:
    def rows() -> Iterator[list[CsvValue]]:
        for index, record in enumerate(_sentence_records(comparison)):
            if index == 0:
                yield list(record)
            yield list(map(_as_csv_value, record.values()))

    return format_csv_rows(rows())


def _as_csv_value(value: object) -> CsvValue:
    if isinstance(value, dict):
        return "; ".join(f"{check}: {detail}" for check, detail in value.items())
    if isinstance(value, int | float):
        return round(value, 6)
    return None if value is None else str(value)


def _format_page(comparison: Comparison) -> str:
    from dragoman.report.comparison import comparison_page  # Only a report pays for loading Jinja.

    return comparison_page(comparison)


def _format_tables(suffix: str, comparison: Comparison) -> str:
    tables = list(score_tables(comparison).values())
    if suffix == ".csv":  # A CSV file holds one table.
        tables = tables[:1]
    return "\n".join(map(TABLE_FORMATS[suffix].write, tables))


# The writers are listed by the name of the command's option, and then by the file's suffix.
_WRITERS: dict[str, dict[str, ComparisonWriter]] = {
    "report": {".html": _format_page, ".htm": _format_page},
    "table": {suffix: partial(_format_tables, suffix) for suffix in TABLE_FORMATS},
    "sentences": {".csv": _format_sentences_csv, ".json": _format_sentences_json},
}


def choose_writers(paths_by_flag: Mapping[str, Sequence[Path]]) -> dict[Path, ComparisonWriter]:
    """Choose a writer for each output file, so that a wrong name is refused before any scoring."""
    chosen: dict[Path, ComparisonWriter] = {}
    for flag, paths in paths_by_flag.items():
        writers = _WRITERS[flag.lstrip("-")]
        for path in paths:
            if path.suffix.lower() not in writers:
                raise FileError(path, f"{flag} takes a name that ends in {' or '.join(writers)}")
            if path.is_dir():
                raise FileError(path, f"is a folder; give {flag} the name of a file")
            chosen[path] = writers[path.suffix.lower()]
    return chosen
