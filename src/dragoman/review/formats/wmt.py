"""The MQM tables of WMT: a row for each error, with its span between `<v>` and `</v>`."""

import re
from collections.abc import Iterator, Sequence

from dragoman.documents.tables import Table
from dragoman.errors import FileError
from dragoman.review.campaign import SEVERITIES, Campaign, Category, Error, Side
from dragoman.review.formats.gathering import Gathering, Sheet, headed, plain

HEAD = ["system", "doc", "doc_id", "seg_id", "rater", "source", "target", "category", "severity", "comment"]
_KEY = ("globalSegId", "seg_id", "docSegId")
_NO_ERROR, _MOST_DOCUMENTS = "No-error", 20
_MARK, _SPELT_OUT = re.compile(r"</?v>"), re.compile(r"&(?:amp;)*lt;(?=/?v>)")


def sheet_of(table: Table) -> Sheet | None:
    return headed(table, ["system"], ["category"], ["severity"], ["target"], _KEY)


def read(sheets: Sequence[Sheet], tagset: Sequence[Category]) -> Campaign:
    gathering, rows = (
        Gathering(),
        [(sheet, row, columns) for sheet in sheets for columns in [_columns(sheet)] for row in sheet.rows],
    )
    documents = {sheet.cell(row, columns["doc"]) for sheet, row, columns in rows}
    for sheet, row, columns in rows:
        if len(row.cells) <= (columns["severity"] or 0):
            raise FileError(
                sheet.name, "the row is cut short; each needs all columns up to severity", row.line
            )
        cells = {name: sheet.cell(row, column) for name, column in columns.items()}
        label, key = (
            (cells["doc"], cells["key"])
            if len(documents) <= _MOST_DOCUMENTS
            else ("", f"{cells['doc']}:{cells['key']}")
        )
        where = gathering.locate(
            cells["rater"] or "rater", label, key, cells["system"], (sheet.name, row.line)
        )
        (source, in_source), (target, in_target) = (_unmarked(cells[side]) for side in ("source", "target"))
        item, verdict, severity = (
            gathering.items[where[1]],
            gathering.verdict(where, target),
            plain(cells["severity"]),
        )
        item.source, item.reference = item.source or source, item.reference or cells["reference"]
        if plain(_NO_ERROR) in (plain(cells["category"]), severity) or severity == "hotw test":
            continue
        if severity not in ("", *SEVERITIES):
            raise FileError(
                sheet.name, f"the severity '{severity[:40]}' is none of {', '.join(SEVERITIES)}", row.line
            )
        start, end = in_target or in_source or (None, None)
        side: Side = "source" if in_source and not in_target else "target"
        verdict.errors.append(
            Error(
                side=side,
                start=start,
                end=end,
                category=(cells["category"],),
                severity=severity,
                note=cells["comment"],
            )
        )
    return gathering.campaign(task="mqm", categories=gathering.place_errors(tagset))


def _columns(sheet: Sheet) -> dict[str, int | None]:
    return {name: sheet.column([name]) for name in (*HEAD, "reference")} | {"key": sheet.column(_KEY)}


def _unmarked(text: str) -> tuple[str, tuple[int, int] | None]:
    """A span that is never closed runs to the end."""
    parts = [
        _SPELT_OUT.sub(lambda found: "<" if found[0] == "&lt;" else found[0].replace("amp;", "", 1), part)
        for part in _MARK.split(text)
    ]
    whole = "".join(parts)
    return whole, (len(parts[0]), len(whole) - len(parts[-1]) * (len(parts) > 2)) if len(parts) > 1 else None


def _marked(text: str, error: Error | None) -> str:
    parts = (
        [text]
        if error is None or error.start is None
        else [text[: error.start], text[error.start : error.end], text[error.end :]]
    )
    safe = [
        re.sub(r"<(?=/?v>)", "&lt;", _SPELT_OUT.sub(lambda found: f"&amp;{found[0][1:]}", part))
        for part in parts
    ]
    return "{}<v>{}</v>{}".format(*safe) if len(safe) > 1 else safe[0]


def rows(campaign: Campaign) -> Iterator[list[str]]:
    """With the header. The label is the document, and a reference gets a further column."""
    has_reference = any(item.reference for item in campaign.items)
    yield [*HEAD, *["reference"] * has_reference]
    places, counts = [], dict[str, int]()
    for item in campaign.items:
        counts[item.label] = counts.get(item.label, 0) + 1
        places.append(str(counts[item.label]))
    for one in sorted(campaign.judgements, key=lambda one: (one.item, one.system, one.rater)):
        item, errors = campaign.items[one.item], one.verdict.errors
        for error in errors or (None,):
            texts = (
                _marked(text, error if error and error.side == side else None)
                for side, text in (("source", item.source), ("target", campaign.text_of(one)))
            )
            said = (
                ["/".join(error.category), error.severity.title(), " ".join(error.note.split())]
                if error
                else [_NO_ERROR, _NO_ERROR, ""]
            )
            yield [
                one.system,
                item.label,
                places[one.item],
                item.key,
                campaign.raters[one.rater].name,
                *texts,
                *said,
                *[item.reference] * has_reference,
            ]
