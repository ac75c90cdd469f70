"""Each sentence with its scores and findings: for the page's browser, and as CSV or JSON."""

import json
from collections.abc import Iterator, Sequence

from dragoman.metrics.checks import CHECKS
from dragoman.metrics.comparison import Comparison, System
from dragoman.report.tables import csv_text


def browser_data(comparison: Comparison, lines: Sequence[int]) -> dict[str, object]:
    """`lines` count from 0."""
    material = comparison.material

    def chosen(texts: Sequence[str] | None) -> list[str] | None:
        return None if texts is None else [texts[line] for line in lines]

    def described(system: System) -> dict[str, object]:
        scores = {
            name: [each[line] and round(each[line] or 0, comparison.metrics[name].decimals) for line in lines]
            for name, each in system.sentence_scores.items()
        }
        found = _findings_by_line(system)
        findings = {row: found[line] for row, line in enumerate(lines) if line in found}
        return {
            "name": system.name,
            "texts": chosen(material.outputs[system.name]),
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
        "checks": CHECKS,
        "language": comparison.options.language,
    }


def sentence_records(comparison: Comparison) -> Iterator[dict[str, object]]:
    """One for each line of each system."""
    material = comparison.material
    for system in comparison.systems:
        findings = _findings_by_line(system)
        for line, translation in enumerate(material.outputs[system.name]):
            record: dict[str, object] = {"system": material.given_name(system.name), "line": line + 1}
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

    return csv_text(rows())


def _flat(value: object) -> str | float | None:
    if isinstance(value, dict):
        return "; ".join(f"{check}: {detail}" for check, detail in value.items())
    return round(value, 6) if isinstance(value, int | float) else None if value is None else str(value)


def _findings_by_line(system: System) -> dict[int, dict[str, str]]:
    found: dict[int, dict[str, str]] = {}
    for line, check, detail in system.findings or ():
        found.setdefault(line - 1, {})[check] = detail
    return found
