"""The MQM tables of WMT: a row for each error, with its span between `<v>` and `</v>`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from dragoman.errors import FileError
from dragoman.formats.tables import Table, TableRow
from dragoman.human_eval.campaign import SEVERITIES, Campaign, Category, ErrorSide, ErrorSpan
from dragoman.human_eval.formats import extra_columns
from dragoman.human_eval.formats.builder import CampaignBuilder, JudgementSheet, find_sheet, normalise_heading

HEAD = ["system", "doc", "doc_id", "seg_id", "rater", "source", "target", "category", "severity", "comment"]
_KEY = ("globalSegId", "seg_id", "docSegId")
_PATH = "category path"
_NO_ERROR, _MOST_DOCUMENTS = "No-error", 20
_MARK, _SPELT_OUT = re.compile(r"</?v>"), re.compile(r"&(?:amp;)*lt;(?=/?v>)")


def sheet_of(table: Table) -> JudgementSheet | None:
    return find_sheet(table, ["system"], ["category"], ["severity"], ["target"], _KEY)


def read(sheets: Sequence[JudgementSheet], tagset: Sequence[Category]) -> Campaign:
    """Make one campaign of these sheets. A few documents become labels, and many a part of each key."""
    gathering = CampaignBuilder()
    documents = set()
    for sheet in sheets:
        column = sheet.column(["doc"])
        documents |= {sheet.cell(row, column) for row in sheet.rows}
    for sheet in sheets:
        columns = {
            name: sheet.column([name]) for name in (*HEAD, "reference", "label", _PATH, extra_columns.SAME_AS)
        }
        columns["key"] = sheet.column(_KEY)
        reader = extra_columns.ExtraColumnReader(sheet, gathering)
        for row in sheet.rows:
            if len(row.cells) <= (columns["severity"] or 0):
                raise FileError(
                    sheet.name, "the row is cut short; each needs all columns up to severity", row.line
                )
            cells = {name: sheet.cell(row, column) for name, column in columns.items()}
            if len(documents) <= _MOST_DOCUMENTS or (
                columns["label"] is not None and cells["label"] == cells["doc"]
            ):
                cells["label"] = cells["doc"]
            else:
                cells |= {"label": "", "key": f"{cells['doc']}:{cells['key']}"}
            rater, item = _add(gathering, sheet, row, cells)
            reader.read(row, rater, item)
    return gathering.campaign(task="mqm", categories=gathering.place_errors(tagset))


def _add(
    gathering: CampaignBuilder, sheet: JudgementSheet, row: TableRow, cells: Mapping[str, str]
) -> tuple[int, int]:
    """Gives the row's rater and item."""
    place = sheet.name, row.line
    where = gathering.locate(cells["rater"] or "rater", cells["label"], cells["key"], cells["system"], place)
    source, in_source = _unmarked(cells["source"])
    target, in_target = _unmarked(cells["target"])
    item = gathering.items[where[1]]
    item.source = item.source or source
    item.reference = item.reference or cells["reference"]
    verdict = gathering.verdict(where, target)
    gathering.share(where, cells[extra_columns.SAME_AS])
    severity = normalise_heading(cells["severity"])
    if (
        normalise_heading(_NO_ERROR) in (normalise_heading(cells["category"]), severity)
        or severity == "hotw test"
    ):
        return where[:2]
    if severity not in ("", *SEVERITIES):
        raise FileError(
            sheet.name, f"the severity '{severity[:40]}' is none of {', '.join(SEVERITIES)}", row.line
        )
    start, end = in_target or in_source or (None, None)
    side: ErrorSide = "source" if in_source and not in_target else "target"
    gathering.paths |= extra_columns.stated_path(cells["category"], cells[_PATH])
    verdict.errors.append(
        ErrorSpan(
            side=side,
            start=start,
            end=end,
            category=(cells["category"],),
            severity=severity,
            note=cells["comment"],
        )
    )
    return where[:2]


def _unmarked(text: str) -> tuple[str, tuple[int, int] | None]:
    """A span that is never closed runs to the end."""
    parts = [
        _SPELT_OUT.sub(lambda found: "<" if found[0] == "&lt;" else found[0].replace("amp;", "", 1), part)
        for part in _MARK.split(text)
    ]
    whole = "".join(parts)
    return whole, (len(parts[0]), len(whole) - len(parts[-1]) * (len(parts) > 2)) if len(parts) > 1 else None


def _marked(text: str, error: ErrorSpan | None) -> str:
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


def rows(campaign: Campaign) -> list[list[str]]:
    """Make the table of a campaign's errors, with its header. The label is the document."""
    labels = {category: "/".join(category) for category in campaign.design.categories}
    paths = extra_columns.unguessable_paths(campaign, labels)
    places = []
    sizes = Counter[str]()
    for item in campaign.items:
        sizes[item.label] += 1
        places.append(str(sizes[item.label]))
    table = []
    for judgement in campaign.ordered_judgements():
        item = campaign.items[judgement.item]
        rater = campaign.raters[judgement.rater]
        cells = [judgement.system, item.label, places[judgement.item], item.key, rater.name]
        extra = {
            "reference": item.reference,
            # So many documents would not be taken for labels.
            "label": item.label if len(sizes) > _MOST_DOCUMENTS else "",
            extra_columns.SAME_AS: extra_columns.same_as(campaign, judgement),
            **extra_columns.of_answer(campaign, judgement.rater, judgement.item),
        }
        for error in judgement.annotation.errors or (None,):
            texts = [
                _marked(text, error if error and error.side == side else None)
                for side, text in (("source", item.source), ("target", campaign.judged_text(judgement)))
            ]
            if error is None:
                table.append(([*cells, *texts, _NO_ERROR, _NO_ERROR, ""], extra))
            else:
                said = [labels[error.category], error.severity.title(), " ".join(error.note.split())]
                table.append(([*cells, *texts, *said], extra | {_PATH: paths.get(error.category, "")}))
    return extra_columns.joined(HEAD, table)
