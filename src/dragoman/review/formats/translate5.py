"""translate5's CSV: a file for each annotator, a column for each system, and errors as marks in the text."""

import html
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from rapidfuzz.distance import Indel
from scipy.optimize import linear_sum_assignment

from dragoman.documents.tables import Table
from dragoman.errors import FileError
from dragoman.review.campaign import SEVERITIES, Campaign, Category, Error
from dragoman.review.formats.gathering import Gathering, Sheet, plain

log = logging.getLogger("dragoman")

_MARK = re.compile(r"""<(mqm:startIssue|mqm:endIssue|/?ins|/?del)((?:\s+[\w:-]+="[^"]*+")*+)\s*/?>""")
_ATTRIBUTE = re.compile(r'([\w:-]+)="([^"]*)"')
_ROLES = {
    "key": ("mid", "id"),
    "source": ("source", "quelle"),
    "reference": ("reference", "referenz"),
    "label": ("label",),
}
_ROWS_TO_MATCH = 200
_SAME_TEXTS, _SAME_LANGUAGE = 0.9, 0.5  # likeness of letters
_UNSEEN = "<unjudged/>"


def has_marks(table: Table) -> bool:
    return any("<mqm:startIssue" in cell for row in table.rows for cell in row.cells)


def read(tables: Sequence[Table], tagset: Sequence[Category]) -> Campaign:
    sheets, gathering = _without_remarks(list(map(_sheet, tables))), Gathering()
    stems = [Path(sheet.name).stem for sheet in sheets]
    for number, (sheet, stem) in enumerate(zip(sheets, stems, strict=True), 1):
        roles = {role: sheet.column(names) for role, names in _ROLES.items()}
        if roles["key"] is None and len(sheet.rows) != len(sheets[0].rows):
            raise FileError(
                sheet.name,
                f"has {len(sheet.rows)} sentences, unlike {sheets[0].name}; give the same ones",
            )
        systems, rater = _matched(sheet, sheets[0]), stem if stems.count(stem) == 1 else f"{stem} ({number})"
        for at, row in enumerate(sheet.rows, 1):
            cells, place = (
                {role: sheet.cell(row, column) for role, column in roles.items()},
                (sheet.name, row.line),
            )
            for system, column in systems.items():
                if row.cell(column) == _UNSEEN:
                    continue
                where = gathering.locate(rater, cells["label"], cells["key"] or str(at), system, place)
                (text, errors), item = _parsed(row.cell(column), place), gathering.items[where[1]]
                source, omissions = _parsed(
                    row.cell(roles["source"]) if roles["source"] is not None else "", place
                )
                item.source, item.reference = item.source or source, item.reference or cells["reference"]
                gathering.verdict(where, text).errors += errors
                if omissions:
                    raise FileError(
                        sheet.name, "an error in the source belongs to no one system; move it", row.line
                    )
    return gathering.campaign(task="mqm", categories=gathering.place_errors(tagset))


def _sheet(table: Table) -> Sheet:
    if len(table.rows) < 2 or any("<mqm:" in cell for cell in table.rows[0].cells):
        raise FileError(table.name, "needs a first row that names the systems, and sentences below it")
    first = next(
        (at for at, row in enumerate(table.rows[:20]) if sum(map(bool, map(str.strip, row.cells))) > 1), 0
    )
    first = min(first, len(table.rows) - 2)
    return Sheet(table.name, table.rows[first], table.rows[first + 1 :])


def _systems(sheet: Sheet) -> dict[str, int]:
    others = {name for names in _ROLES.values() for name in names}
    return {name.strip(): at for at, name in enumerate(sheet.head.cells) if plain(name) not in ("", *others)}


def _without_remarks(sheets: Sequence[Sheet]) -> list[Sheet]:
    """A column with no error in any file would be a flawless system. It is one only if it reads like one."""
    marked = {
        name
        for sheet in sheets
        for name, at in _systems(sheet).items()
        if any("<mqm:" in row.cell(at) or row.cell(at) == _UNSEEN for row in sheet.rows)
    }
    kept = []
    for sheet in sheets:
        systems, head = _systems(sheet), list(sheet.head.cells)
        for name, at in systems.items():
            fits = [_likeness(sheet, at, sheet, systems[other]) for other in marked & set(systems)]
            if name not in marked and max(fits, default=1) < _SAME_LANGUAGE:
                log.warning(
                    f"{sheet.name}: the column {name} has no errors and no translations; it is left out."
                )
                head[at] = ""
        kept.append(sheet._replace(head=sheet.head._replace(cells=head)))
    return kept


def _likeness(ours: Sheet, one: int, theirs: Sheet, other: int) -> float:
    rows = zip(ours.rows[:_ROWS_TO_MATCH], theirs.rows, strict=False)
    texts = ((_MARK.sub("", left.cell(one)), _MARK.sub("", right.cell(other))) for left, right in rows)
    return fmean(Indel.normalized_similarity(*pair) for pair in texts)


def _matched(sheet: Sheet, first: Sheet) -> dict[str, int]:
    """Columns that one annotator's file names otherwise are known by their texts."""
    ours, theirs = _systems(first), _systems(sheet)
    if len(ours) != len(theirs) or set(map(plain, ours)) == set(map(plain, theirs)):
        return theirs
    fits = np.array(
        [[_likeness(first, one, sheet, other) for other in theirs.values()] for one in ours.values()]
    )
    chosen = linear_sum_assignment(-fits)[1]
    if fits[range(len(ours)), chosen].min() < _SAME_TEXTS:
        return theirs
    names = [list(theirs)[at] for at in chosen]
    log.info(f"{sheet.name}: by their texts, {', '.join(names)} are {', '.join(ours)}.")
    return {name: theirs[other] for name, other in zip(ours, names, strict=True)}


def _parsed(cell: str, place: tuple[str, int]) -> tuple[str, list[Error]]:
    """The text as the annotator was given it, before any edit, and its errors."""
    text, is_inserted, opened, spans = "", False, {}, list[tuple[dict[str, str], list[int]]]()
    parts = _MARK.split(unicodedata.normalize("NFC", cell))
    for before, name, attributes in zip(parts[::3], [*parts[1::3], ""], [*parts[2::3], ""], strict=True):
        if "<mqm:" in before:
            raise FileError(place[0], "an error's mark is damaged; export the task again", place[1])
        text += "" if is_inserted else before.replace("Â\xa0", " ").replace("&lt;", "<").replace("&amp;", "&")
        told = {key: html.unescape(value) for key, value in _ATTRIBUTE.findall(attributes)}
        is_inserted = name == "ins" or (is_inserted and name != "/ins")
        if name == "mqm:startIssue":
            opened[told.get("id")] = len(spans)
            spans.append((told, [len(text)]))
        elif name == "mqm:endIssue" and told.get("id") in opened:
            spans[opened.pop(told.get("id"))][1].append(len(text))
    return text, [
        Error(
            start=span[0],
            end=(*span, len(text))[1],
            category=(told.get("type", ""),),
            severity=severity if (severity := told.get("severity", "").lower()) in SEVERITIES else "",
            note=told.get("note", ""),
        )
        for told, span in spans
    ]


def files(campaign: Campaign) -> Iterator[tuple[str, list[list[str]]]]:
    """Each rater's name and rows. An error without a span in the translation becomes a gap at its start."""
    design, cells = campaign.design, dict[int, dict[int, dict[str, str]]]()
    for one in campaign.judgements:
        marked = _marked(
            campaign.text_of(one), one.verdict.errors, campaign.raters[one.rater].name, design.categories
        )
        cells.setdefault(one.rater, {}).setdefault(one.item, {})[one.system] = marked
    for rater, own in cells.items():
        rows = [["mid", "label", "source", "reference", *design.systems]]
        for number, texts in sorted(own.items()):
            item = campaign.items[number]
            rows.append(
                [
                    item.key,
                    item.label,
                    _escaped(item.source),
                    item.reference,
                    *(texts.get(name, _UNSEEN) for name in design.systems),
                ]
            )
        yield campaign.raters[rater].name, rows


def _escaped(text: str) -> str:
    return re.sub(r"<(?=mqm:|/?ins|/?del|unjudged)", "&lt;", re.sub(r"&(?=lt;|amp;)", "&amp;", text))


def _marked(text: str, errors: Sequence[Error], agent: str, categories: Sequence[Category]) -> str:
    marks, names = [], [category[-1] for category in categories]
    for number, error in enumerate(errors, 1):
        start, end = (error.start or 0, error.end or 0) if error.side == "target" else (0, 0)
        name = error.category[-1] if names.count(error.category[-1]) == 1 else "/".join(error.category)
        told = {
            "type": name,
            "severity": error.severity or "null",
            "note": error.note,
            "agent": agent,
            "id": str(number),
        }
        marks.append(
            (
                start,
                "<mqm:startIssue{}/>".format(
                    "".join(f' {key}="{html.escape(value)}"' for key, value in told.items())
                ),
            )
        )
        marks.append((end, f'<mqm:endIssue id="{number}"/>'))
    written, done = list[str](), 0
    for at, mark in sorted(marks, key=lambda one: one[0]):
        written += _escaped(text[done:at]), mark
        done = at
    return "".join([*written, _escaped(text[done:])])
