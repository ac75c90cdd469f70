"""The MQM tables of WMT: a row for each error, with its span between `<v>` and `</v>`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from dragoman.formats.tables import Table, TableRow
from dragoman.human_eval.campaign import SEVERITIES, Campaign, Category, ErrorSide, ErrorSpan, Judgement
from dragoman.human_eval.formats import extra_columns
from dragoman.human_eval.formats.builder import (
    CampaignBuilder,
    JudgementKey,
    JudgementSheet,
    find_sheet,
    normalise_heading,
)

_HEADER = [
    "system",
    "doc",
    "doc_id",
    "seg_id",
    "rater",
    "source",
    "target",
    "category",
    "severity",
    "comment",
]
_KEY_HEADINGS = ("globalSegId", "seg_id", "docSegId")
_PATH = "category path"
_NO_ERROR = "No-error"
_ATTENTION_CHECK = "hotw test"  # Rows with this severity test the rater, and mark no error of the system.
_MAX_DOCUMENTS_AS_LABELS = 20
_SPAN_TAG = re.compile(r"</?v>")
# A `<v>` that is part of the text is written `&lt;v>`, a literal `&lt;v>` is written `&amp;lt;v>`, and so on.
_ESCAPED_TAG_START = re.compile(r"&(?:amp;)*lt;(?=/?v>)")


def as_sheet(table: Table) -> JudgementSheet | None:
    """Find the table's header, or return None if it is not in this format."""
    return find_sheet(table, ["system"], ["category"], ["severity"], ["target"], _KEY_HEADINGS)


def read(sheets: Sequence[JudgementSheet], tagset: Sequence[Category]) -> Campaign:
    """Make one campaign of these sheets. A few documents become labels, and many a part of each key."""
    builder = CampaignBuilder()
    documents = set()
    for sheet in sheets:
        column = sheet.column(["doc"])
        documents |= {sheet.cell(row, column) for row in sheet.rows}
    for sheet in sheets:
        headings = (*_HEADER, "reference", "label", _PATH, extra_columns.SAME_AS)
        columns = {heading: sheet.column([heading]) for heading in headings}
        columns["key"] = sheet.column(_KEY_HEADINGS)
        extra_reader = extra_columns.ExtraColumnReader(sheet, builder)
        for row in sheet.rows:
            if len(row.cells) <= (columns["severity"] or 0):
                raise sheet.error(row, "the row is cut short; each needs all columns up to severity")
            cells = {heading: sheet.cell(row, column) for heading, column in columns.items()}
            is_stated_label = columns["label"] is not None and cells["label"] == cells["doc"]
            if len(documents) <= _MAX_DOCUMENTS_AS_LABELS or is_stated_label:
                cells["label"] = cells["doc"]
            else:
                cells["label"] = ""
                cells["key"] = f"{cells['doc']}:{cells['key']}"
            key = _add_row(builder, sheet, row, cells)
            extra_reader.read(row, key)
    return builder.build("mqm", categories=builder.resolve_categories(tagset))


def _add_row(
    builder: CampaignBuilder, sheet: JudgementSheet, row: TableRow, cells: Mapping[str, str]
) -> JudgementKey:
    key = builder.register(
        sheet, row, cells["rater"] or "rater", cells["label"], cells["key"], cells["system"]
    )
    source, source_span = _parse_span(cells["source"])
    target, target_span = _parse_span(cells["target"])
    builder.set_missing_texts(key, source, cells["reference"])
    annotation = builder.annotation(key, target)
    builder.set_same_as(key, cells[extra_columns.SAME_AS])
    severity = normalise_heading(cells["severity"])
    is_no_error = normalise_heading(_NO_ERROR) in (normalise_heading(cells["category"]), severity)
    if is_no_error or severity == _ATTENTION_CHECK:
        return key
    if severity not in ("", *SEVERITIES):
        raise sheet.error(row, f"the severity '{severity[:40]}' is none of {', '.join(SEVERITIES)}")
    start, end = target_span or source_span or (None, None)
    side: ErrorSide = "source" if source_span and not target_span else "target"
    builder.stated_paths |= extra_columns.parse_stated_path(cells["category"], cells[_PATH])
    error = ErrorSpan(
        side=side,
        start=start,
        end=end,
        category=(cells["category"],),
        severity=severity,
        note=cells["comment"],
    )
    annotation.errors.append(error)
    return key


def _parse_span(cell: str) -> tuple[str, tuple[int, int] | None]:
    """Return the text without its tags, and the span from the first to the last tag, or to the end."""
    parts = [_unescape(part) for part in _SPAN_TAG.split(cell)]
    text = "".join(parts)
    if len(parts) == 1:
        return text, None
    is_closed = len(parts) > 2
    end = len(text) - len(parts[-1]) if is_closed else len(text)
    return text, (len(parts[0]), end)


def _unescape(text: str) -> str:
    def remove_one_level(match: re.Match[str]) -> str:
        return "<" if match[0] == "&lt;" else match[0].replace("amp;", "", 1)

    return _ESCAPED_TAG_START.sub(remove_one_level, text)


def _escape(text: str) -> str:
    text = _ESCAPED_TAG_START.sub(lambda match: f"&amp;{match[0][1:]}", text)
    return re.sub(r"<(?=/?v>)", "&lt;", text)


def _mark_span(text: str, error: ErrorSpan, side: ErrorSide) -> str:
    """Put tags around the error's span, if it has one on this side."""
    if error.side != side or error.start is None:
        return _escape(text)
    before = _escape(text[: error.start])
    inside = _escape(text[error.start : error.end])
    after = _escape(text[error.end :])
    return f"{before}<v>{inside}</v>{after}"


def to_table(campaign: Campaign) -> list[list[str]]:
    """Make the table of a campaign's errors, with its header. An item's label is its document."""
    error_labels = {category: "/".join(category) for category in campaign.design.categories}
    paths = extra_columns.unguessable_paths(campaign, error_labels)
    numbers_in_document = []
    document_sizes = Counter[str]()
    for item in campaign.items:
        document_sizes[item.label] += 1
        numbers_in_document.append(str(document_sizes[item.label]))
    # An import would not take so many documents for labels, unless a column says that they are.
    needs_label_column = len(document_sizes) > _MAX_DOCUMENTS_AS_LABELS
    rows = []
    for judgement in campaign.ordered_judgements():
        item = campaign.items[judgement.item]
        rater = campaign.raters[judgement.rater]
        target = campaign.judged_text(judgement)
        ids = [judgement.system, item.label, numbers_in_document[judgement.item], item.key, rater.name]
        extra = _extra_cells(campaign, judgement, needs_label_column)
        if not judgement.annotation.errors:
            rows.append(([*ids, _escape(item.source), _escape(target), _NO_ERROR, _NO_ERROR, ""], extra))
        for error in judgement.annotation.errors:
            texts = [_mark_span(item.source, error, "source"), _mark_span(target, error, "target")]
            details = [error_labels[error.category], error.severity.title(), " ".join(error.note.split())]
            rows.append(([*ids, *texts, *details], extra | {_PATH: paths.get(error.category, "")}))
    return extra_columns.build_table(_HEADER, rows)


def _extra_cells(campaign: Campaign, judgement: Judgement, with_label: bool) -> dict[str, str]:
    item = campaign.items[judgement.item]
    return {
        "reference": item.reference,
        "label": item.label if with_label else "",
        extra_columns.SAME_AS: extra_columns.same_as(campaign, judgement),
        **extra_columns.answer_cells(campaign, judgement.rater, judgement.item),
    }
