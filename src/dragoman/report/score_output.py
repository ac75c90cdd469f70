"""Each sentence with its scores and findings: for the page's browser, and as CSV or JSON."""

import json
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from dragoman.errors import FileError
from dragoman.metrics.checks import CHECK_TITLES
from dragoman.metrics.comparison import Comparison, SystemResult
from dragoman.report.score_tables import score_tables
from dragoman.report.tables import TABLE_FORMATS, format_csv_rows, format_text


def browser_data(comparison: Comparison, lines: Sequence[int]) -> dict[str, object]:
    """`lines` count from 0."""
    material = comparison.material

    def chosen(texts: Sequence[str] | None) -> list[str] | None:
        return None if texts is None else [texts[line] for line in lines]

    def described(system: SystemResult) -> dict[str, object]:
        scores = {
            name: [each[line] and round(each[line] or 0, comparison.metrics[name].decimals) for line in lines]
            for name, each in system.sentence_scores.items()
        }
        found = _findings_by_line(system)
        findings = {row: found[line] for row, line in enumerate(lines) if line in found}
        return {
            "name": system.name,
            "texts": chosen(material.hypotheses[system.name]),
            "scores": scores,
            "findings": findings,
        }

    return {
        "lines": [line + 1 for line in lines],
        "source": chosen(material.source),
        "labels": chosen(material.labels),
        "references": list(map(chosen, material.references.values())),
        "systems": list(map(described, comparison.systems)),
        "metrics": [
            {
                "name": name,
                "title": one.title,
                "sign": 1 if one.higher_is_better else -1,
                "decimals": one.decimals - 1,
            }
            for name, one in comparison.metrics.items()
        ],
        "checks": CHECK_TITLES,
        "language": comparison.options.language,
    }


def sentence_records(comparison: Comparison) -> Iterator[dict[str, object]]:
    """One for each line of each system."""
    material = comparison.material
    for system in comparison.systems:
        findings = _findings_by_line(system)
        for line, translation in enumerate(material.hypotheses[system.name]):
            record: dict[str, object] = {"system": material.path_or_name(system.name), "line": line + 1}
            if material.labels is not None:
                record["label"] = material.labels[line]
            record |= {metric: scores[line] for metric, scores in system.sentence_scores.items()}
            if material.source is not None:
                record |= {"checks": findings.get(line, {}), "source": material.source[line]}
            record["translation"] = translation
            for number, references in enumerate(material.references.values(), 1):
                record[f"reference {number}" if number > 1 else "reference"] = references[line]
            yield record


def sentences_as_json(comparison: Comparison) -> str:
    records = (json.dumps(record, ensure_ascii=False) for record in sentence_records(comparison))
    return "[\n" + ",\n".join(records) + "\n]\n"


def sentences_as_csv(comparison: Comparison) -> str:
    def rows() -> Iterator[list[str | float | None]]:
        for number, record in enumerate(sentence_records(comparison)):
            if not number:
                yield list(record)
            yield list(map(_flat, record.values()))

    return format_csv_rows(rows())


def _flat(value: object) -> str | float | None:
    if isinstance(value, dict):
        return "; ".join(f"{check}: {detail}" for check, detail in value.items())
    return round(value, 6) if isinstance(value, int | float) else None if value is None else str(value)


def _findings_by_line(system: SystemResult) -> dict[int, dict[str, str]]:
    found: dict[int, dict[str, str]] = {}
    for line, check, detail in system.findings or ():
        found.setdefault(line - 1, {})[check] = detail
    return found


# What `dragoman score` prints, and the files that it writes.


Writer = Callable[[Comparison], str]
_DETAILS = ("differences", "averages", "bleu")
_WIDTH = 100


def format_summary(comparison: Comparison, details: bool) -> str:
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
    tables = (f"{table.title}\n{format_text(table)}" for table in others)
    return "\n".join([format_text(main), f"{verdict}\n", *tables, *notes])


def _page(comparison: Comparison) -> str:
    from dragoman.report.comparison import comparison_page  # Only a report pays for loading Jinja.

    return comparison_page(comparison)


def _tables(suffix: str, comparison: Comparison) -> str:
    tables = list(score_tables(comparison).values())
    return "\n".join(map(TABLE_FORMATS[suffix].write, tables[:1] if suffix == ".csv" else tables))


_WRITERS: dict[str, dict[str, Writer]] = {
    "--report": {".html": _page, ".htm": _page},
    "--table": {suffix: partial(_tables, suffix) for suffix in TABLE_FORMATS},
    "--sentences": {".csv": sentences_as_csv, ".json": sentences_as_json},
}


def choose_writers(asked: Mapping[str, Sequence[Path]]) -> dict[Path, Writer]:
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
