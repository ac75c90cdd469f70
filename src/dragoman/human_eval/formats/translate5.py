"""translate5's CSV: a file for each annotator, a column for each system, and errors as marks in the text."""

import html
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from rapidfuzz.distance import Indel
from scipy.optimize import linear_sum_assignment

from dragoman.errors import FileError
from dragoman.formats.tables import Table, TableRow
from dragoman.human_eval.campaign import SEVERITIES, Campaign, Category, ErrorSpan, Judgement
from dragoman.human_eval.formats import extra_columns
from dragoman.human_eval.formats.builder import CampaignBuilder, JudgementSheet, normalise_heading

log = logging.getLogger("dragoman")

_MARK = re.compile(r"""<(mqm:startIssue|mqm:endIssue|/?ins|/?del)((?:\s+[\w:-]+="[^"]*+")*+)\s*/?>""")
_ATTRIBUTE = re.compile(r'([\w:-]+)="([^"]*)"')
_ROLES = {
    "key": ("mid", "id"),
    "source": ("source", "quelle"),
    "reference": ("reference", "referenz"),
    "label": ("label",),
    "rater": ("rater",),
}
_OWN_HEAD = ["mid", "label", "source", "reference"]  # with which an export starts
_ROWS_TO_MATCH = 200
_SAME_TEXTS, _SAME_LANGUAGE = 0.9, 0.5  # likeness of letters
_UNSEEN = "<unjudged/>"


def recognises(table: Table) -> bool:
    """Say whether a table is in this format. An export of ours may have no error at all."""
    return _is_own(table.rows[0]) or any(
        "<mqm:startIssue" in cell for row in table.rows for cell in row.cells
    )


def _is_own(head: TableRow) -> bool:
    return list(map(normalise_heading, head.cells[: len(_OWN_HEAD)])) == _OWN_HEAD


def read(tables: Sequence[Table], tagset: Sequence[Category]) -> Campaign:
    """Make one campaign of the annotators' files. A file that names no rater stands for one."""
    sheets, gathering = _without_remarks(list(map(_sheet, tables))), CampaignBuilder()
    stems = [Path(sheet.name).stem for sheet in sheets]
    for number, (sheet, stem) in enumerate(zip(sheets, stems, strict=True), 1):
        if sheet.column(_ROLES["key"]) is None and len(sheet.rows) != len(sheets[0].rows):
            raise FileError(
                sheet.name,
                f"has {len(sheet.rows)} sentences, unlike {sheets[0].name}; give the same ones",
            )
        rater = stem if stems.count(stem) == 1 else f"{stem} ({number})"
        _add_sheet(gathering, sheet, _matched(sheet, sheets[0]), rater)
    return gathering.campaign(task="mqm", categories=gathering.place_errors(tagset))


def _add_sheet(
    gathering: CampaignBuilder, sheet: JudgementSheet, systems: Mapping[str, int], file_rater: str
) -> None:
    roles = {role: sheet.column(names) for role, names in _ROLES.items()}
    same_as = sheet.prefixed(extra_columns.SAME_AS)
    reader = extra_columns.ExtraColumnReader(sheet, gathering)
    for number, row in enumerate(sheet.rows, 1):
        cells = {role: sheet.cell(row, column) for role, column in roles.items()}
        place = sheet.name, row.line
        source, omissions = _parsed("" if roles["source"] is None else row.cell(roles["source"]), place, {})
        if omissions:
            raise FileError(sheet.name, "an error in the source belongs to no one system; move it", row.line)
        for system, column in systems.items():
            if row.cell(column) == _UNSEEN:
                continue
            rater = cells["rater"] or file_rater
            where = gathering.locate(rater, cells["label"], cells["key"] or str(number), system, place)
            if cells["rater"] and where in gathering.verdicts:
                raise FileError(
                    sheet.name, "this rater has judged this sentence before; keep one row", row.line
                )
            item = gathering.items[where[1]]
            item.source = item.source or source
            item.reference = item.reference or cells["reference"]
            text, errors = _parsed(row.cell(column), place, gathering.paths)
            gathering.verdict(where, text).errors += errors
            gathering.share(where, sheet.cell(row, same_as.get(system)))
            reader.read(row, where[0], where[1])


def _sheet(table: Table) -> JudgementSheet:
    if len(table.rows) < 2 or any("<mqm:" in cell for cell in table.rows[0].cells):
        raise FileError(table.name, "needs a first row that names the systems, and sentences below it")
    first = next(
        (at for at, row in enumerate(table.rows[:20]) if sum(map(bool, map(str.strip, row.cells))) > 1), 0
    )
    first = min(first, len(table.rows) - 2)
    return JudgementSheet(table.name, table.rows[first], table.rows[first + 1 :])


def _systems(sheet: JudgementSheet) -> dict[str, int]:
    """In an export of ours, a system may have the name of a role, as one named `reference` has."""
    if _is_own(sheet.head):
        taken = {sheet.column(["rater"]), *range(len(_OWN_HEAD))}
    else:
        names = {name for some in _ROLES.values() for name in some}
        taken = {column for column, name in enumerate(sheet.head.cells) if normalise_heading(name) in names}
    return {
        name.strip(): column
        for column, name in enumerate(sheet.head.cells)
        if column not in taken and normalise_heading(name) and not extra_columns.is_extra(name)
    }


def _without_remarks(sheets: Sequence[JudgementSheet]) -> list[JudgementSheet]:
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
        # An export of ours has its systems before the column of raters, and a person's remarks after it.
        last_own = (sheet.column(["rater"]) or 0) if _is_own(sheet.head) else 0
        for name, at in systems.items():
            if at < last_own:
                continue
            fits = [_likeness(sheet, at, sheet, systems[other]) for other in marked & set(systems)]
            if name not in marked and max(fits, default=1) < _SAME_LANGUAGE:
                log.warning(
                    f"{sheet.name}: the column {name} has no errors and no translations; it is left out."
                )
                head[at] = ""
        kept.append(sheet._replace(head=sheet.head._replace(cells=head)))
    return kept


def _likeness(ours: JudgementSheet, one: int, theirs: JudgementSheet, other: int) -> float:
    rows = zip(ours.rows[:_ROWS_TO_MATCH], theirs.rows, strict=False)
    texts = ((_MARK.sub("", left.cell(one)), _MARK.sub("", right.cell(other))) for left, right in rows)
    return fmean(Indel.normalized_similarity(*pair) for pair in texts)


def _matched(sheet: JudgementSheet, first: JudgementSheet) -> dict[str, int]:
    """Columns that one annotator's file names otherwise are known by their texts."""
    ours, theirs = _systems(first), _systems(sheet)
    if len(ours) != len(theirs) or set(map(normalise_heading, ours)) == set(map(normalise_heading, theirs)):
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


def _parsed(cell: str, place: tuple[str, int], paths: dict[str, Category]) -> tuple[str, list[ErrorSpan]]:
    """The text as the annotator was given it, before any edit, and its errors. It adds to `paths`."""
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
            paths |= extra_columns.stated_path(told.get("type", ""), told.get("path", ""))
        elif name == "mqm:endIssue" and told.get("id") in opened:
            spans[opened.pop(told.get("id"))][1].append(len(text))
    return text, [
        ErrorSpan(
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
    categories = campaign.design.categories
    names = Counter(category[-1] for category in categories)
    labels = {path: path[-1] if names[path[-1]] == 1 else "/".join(path) for path in categories}
    paths = extra_columns.unguessable_paths(campaign, labels)
    types = {
        path: {"type": label} | ({"path": paths[path]} if path in paths else {})
        for path, label in labels.items()
    }
    answers: dict[int, dict[int, list[Judgement]]] = {}
    for judgement in campaign.ordered_judgements():
        answers.setdefault(judgement.rater, {}).setdefault(judgement.item, []).append(judgement)
    for rater, by_item in sorted(answers.items()):
        rows = (_row(campaign, judgements, types) for judgements in by_item.values())
        yield campaign.raters[rater].name, extra_columns.joined([*_OWN_HEAD, *campaign.design.systems], rows)


def _row(
    campaign: Campaign, judgements: Sequence[Judgement], types: Mapping[Category, Mapping[str, str]]
) -> tuple[list[str], dict[str, str]]:
    """The usual and the extra cells for one rater's judgements of one item."""
    item = campaign.items[judgements[0].item]
    rater = campaign.raters[judgements[0].rater]
    texts = dict.fromkeys(campaign.design.systems, _UNSEEN)
    extra = {"rater": rater.name} | extra_columns.of_answer(campaign, judgements[0].rater, judgements[0].item)
    for judgement in judgements:
        texts[judgement.system] = _marked(
            campaign.judged_text(judgement), judgement.annotation.errors, rater.name, types
        )
        extra[f"{extra_columns.SAME_AS}: {judgement.system}"] = extra_columns.same_as(campaign, judgement)
    return [item.key, item.label, _escaped(item.source), item.reference, *texts.values()], extra


def _escaped(text: str) -> str:
    return re.sub(r"<(?=mqm:|/?ins|/?del|unjudged)", "&lt;", re.sub(r"&(?=lt;|amp;)", "&amp;", text))


def _marked(
    text: str, errors: Sequence[ErrorSpan], agent: str, types: Mapping[Category, Mapping[str, str]]
) -> str:
    marks = []
    for number, error in enumerate(errors, 1):
        start, end = (error.start or 0, error.end or 0) if error.side == "target" else (0, 0)
        told = {
            **types[error.category],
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
