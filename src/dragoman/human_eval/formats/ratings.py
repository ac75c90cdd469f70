"""Plain tables of ratings or ranks: a row for each rater, sentence and system."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from dragoman.errors import DragomanError
from dragoman.formats.tables import Table, TableRow
from dragoman.human_eval.campaign import RANK, Campaign, RatingScale
from dragoman.human_eval.formats import extra_columns
from dragoman.human_eval.formats.builder import (
    CampaignBuilder,
    JudgementKey,
    JudgementSheet,
    find_sheet,
    normalise_heading,
)
from dragoman.metrics.registry import METRICS

_SCALE = "scale"
_METRIC = "metric"
_LOWER_IS_BETTER = ", lower is better"
_RANGE = re.compile(rf"(-?\d+(?:\.\d+)?) to (-?\d+(?:\.\d+)?)({_LOWER_IS_BETTER})?", re.IGNORECASE)
# These headings are recognised for each role of a column, unless the user names others.
_DEFAULT_HEADINGS = {
    "system": ["system", "engine", "model", "translator"],
    "sentence": ["sentence", "item", "segment", "seg id", "sentence id", "line", "id"],
    "rater": ["rater", "annotator", "judge", "participant", "respondent"],
    "label": ["label", "domain"],
    "source": ["source"],
    "translation": ["translation", "target", "output"],
    "reference": ["reference"],
    "score": ["quality", "score", "rating", "grade", "adequacy", "fluency"],
    "penalty": ["errors", "penalty"],
    "rank": [RANK],
    "metric": list(METRICS),
    "background": [],
}
_ANSWER_ROLES = frozenset(["score", "penalty", "rank"])

Roles = Mapping[str, Sequence[str]]  # The headings of the columns that have each role.


def parse_roles(assignments: Sequence[str]) -> Roles:
    """Parse the values of `--column`, each of the form ROLE=HEADING."""
    roles: dict[str, list[str]] = {}
    for assignment in assignments:
        role, _, heading = assignment.partition("=")
        role = normalise_heading(role)
        if role not in _DEFAULT_HEADINGS or not heading.strip():
            raise DragomanError(
                f"--column takes ROLE=HEADING, where the role is one of {', '.join(_DEFAULT_HEADINGS)}"
            )
        roles.setdefault(role, []).append(heading)
    return roles


def _with_defaults(roles: Roles) -> Roles:
    """Add the default headings. Once the user names any column of answers, no other one is guessed."""
    headings: dict[str, Sequence[str]] = dict(_DEFAULT_HEADINGS)
    if not _ANSWER_ROLES.isdisjoint(roles):
        headings.update(dict.fromkeys(_ANSWER_ROLES, ()))
    headings.update(roles)
    return headings


def as_sheet(table: Table, roles: Roles) -> JudgementSheet | None:
    """Find the table's header, or return None if it is not a table of ratings or ranks."""
    headings = _with_defaults(roles)
    named_by_user = [[heading] for role_headings in roles.values() for heading in role_headings]
    sheet = find_sheet(
        table, headings["system"], [*headings["sentence"], *headings["source"]], *named_by_user
    )
    return sheet if sheet and _Columns(sheet, roles).scores else None


def _find_columns(sheet: JudgementSheet, headings: Sequence[str]) -> dict[str, int]:
    columns = {}
    for heading in headings:
        column = sheet.column([heading])
        if column is not None:
            columns[normalise_heading(heading)] = column
    return columns


class _Columns:
    """The indices of a sheet's columns. `by_role` has the first of each role, and the others are by name."""

    def __init__(self, sheet: JudgementSheet, roles: Roles) -> None:
        headings = _with_defaults(roles)
        self.by_role = {role: sheet.column(names) for role, names in headings.items()}
        if not any(sheet.cell(row, self.by_role["translation"]) for row in sheet.rows):
            self.by_role["translation"] = None
        self.same_as = sheet.column([extra_columns.SAME_AS])
        self.scales = {
            normalise_heading(name): column for name, column in sheet.prefixed_columns(_SCALE).items()
        }
        self.penalties = _find_columns(sheet, headings["penalty"])
        self.metrics = _find_columns(sheet, headings["metric"]) | sheet.prefixed_columns(_METRIC)
        # A column with a scale beside it is a score, unless the user has named the scores.
        self.scores = _find_columns(sheet, list(self.scales)) if _ANSWER_ROLES.isdisjoint(roles) else {}
        self.scores |= _find_columns(sheet, headings["score"]) | self.penalties
        ranks = _find_columns(sheet, headings["rank"])
        if ranks and not self.scores:
            self.scores = {RANK: min(ranks.values())}


def read(sheets: Sequence[JudgementSheet], roles: Roles) -> Campaign:
    """Make one campaign of these sheets."""
    builder = CampaignBuilder()
    layouts = [_Columns(sheet, roles) for sheet in sheets]
    answer_counts = Counter[tuple[str, ...]]()
    stated: dict[str, RatingScale] = {}
    for sheet, columns in zip(sheets, layouts, strict=True):
        extra_reader = extra_columns.ExtraColumnReader(sheet, builder, roles.get("background", ()))
        for row in sheet.rows:
            key = _add_row(builder, sheet, row, columns, answer_counts)
            if key is not None:
                extra_reader.read(row, key)
        stated |= _stated_scales(sheet, columns)
    scales = _infer_scales(builder, layouts, stated)
    return builder.build(
        "rating" if scales else "ranking",
        scales=scales,
        raters_known=all(columns.by_role["rater"] is not None for columns in layouts),
    )


def _stated_scales(sheet: JudgementSheet, columns: _Columns) -> dict[str, RatingScale]:
    scales = {}
    for name, column in columns.scales.items():
        row = next((row for row in sheet.rows if sheet.cell(row, column)), None)
        if row is None:
            continue
        match = _RANGE.fullmatch(sheet.cell(row, column))
        if not match:
            raise sheet.error(row, f"the scale of {name} is no range; write it as in 1 to 5")
        low, high, lower_is_better = match.groups()
        scales[name] = RatingScale(name, "", float(low), float(high), higher_is_better=not lower_is_better)
    return scales


def _infer_scales(
    builder: CampaignBuilder, layouts: Sequence[_Columns], stated: Mapping[str, RatingScale]
) -> list[RatingScale]:
    """Make a scale for each score. One that no file states runs from the lowest answer to the highest."""
    answers: dict[str, list[float]] = {name: [] for columns in layouts for name in columns.scores}
    for annotation in builder.annotations.values():
        for name, value in annotation.scores.items():
            answers[name].append(value)
    if answers.pop(RANK, None) and any(answers.values()):
        raise DragomanError("some sheets have ranks and others scores; import them apart")
    penalties = {name for columns in layouts for name in columns.penalties}
    scales = []
    for name, values in answers.items():
        higher_is_better = name not in penalties
        if name in stated:
            values += [stated[name].low, stated[name].high]
            higher_is_better = higher_is_better and stated[name].higher_is_better
        if values:
            scales.append(RatingScale(name, "", min(values), max(values), higher_is_better=higher_is_better))
    return scales


def _read_numbers(sheet: JudgementSheet, row: TableRow, columns: Mapping[str, int]) -> dict[str, float]:
    numbers = {name: sheet.number(row, column) for name, column in columns.items()}
    return {name: number for name, number in numbers.items() if number is not None}


def _add_row(
    builder: CampaignBuilder,
    sheet: JudgementSheet,
    row: TableRow,
    columns: _Columns,
    answer_counts: Counter[tuple[str, ...]],
) -> JudgementKey | None:
    """Add a row's judgement and return its key, or return None if the row has no score."""
    scores = _read_numbers(sheet, row, columns.scores)
    if not scores:
        return None
    cells = {role: sheet.cell(row, column) for role, column in columns.by_role.items() if column is not None}
    label = cells.get("label", "")
    item_key = cells.get("sentence") or cells.get("source", "")
    # Without a column of raters, the nth answer for a translation is taken to be rater n's.
    translation = (label.casefold(), item_key, cells["system"].casefold())
    answer_counts[translation] += 1
    rater = cells.get("rater", str(answer_counts[translation]))
    key = builder.register(sheet, row, rater, label, item_key, cells["system"])
    if key in builder.annotations:
        raise sheet.error(row, "this rater has judged this translation before; keep one row")
    builder.annotation(key, cells.get("translation")).scores = scores
    builder.set_same_as(key, sheet.cell(row, columns.same_as))
    builder.set_missing_texts(key, cells.get("source", ""), cells.get("reference", ""))
    metrics = _read_numbers(sheet, row, columns.metrics)
    if metrics:
        builder.items[key.item].metrics[key.system] = metrics
    return key


def to_table(campaign: Campaign) -> list[list[str | float]]:
    """Make the table of a campaign's ratings or ranks, with its header."""
    design = campaign.design
    scales = [scale.name for scale in design.scales] or [RANK]
    metrics = campaign.imported_metrics()
    header = ["rater", "sentence", "label", "system", *scales, "source", "translation", "reference"]
    header += [name if name in METRICS else f"{_METRIC}: {name}" for name in metrics]
    ranges = {f"{_SCALE}: {scale.name}": _format_range(scale) for scale in design.scales}
    first_column = 0 if design.raters_known else 1
    rows = []
    for judgement in campaign.ordered_judgements():
        item = campaign.items[judgement.item]
        cells = [campaign.raters[judgement.rater].name, item.key, item.label, judgement.system]
        scores = [_number_cell(judgement.annotation.scores.get(name)) for name in scales]
        texts = [item.source, campaign.judged_text(judgement), item.reference]
        metric_scores = [_number_cell(item.metrics.get(judgement.system, {}).get(name)) for name in metrics]
        extra = extra_columns.answer_cells(campaign, judgement.rater, judgement.item) | ranges
        extra[extra_columns.SAME_AS] = extra_columns.same_as(campaign, judgement)
        rows.append(([*cells[first_column:], *scores, *texts, *metric_scores], extra))
    return extra_columns.build_table(header[first_column:], rows)


def _format_range(scale: RatingScale) -> str:
    low = np.format_float_positional(scale.low, trim="-")
    high = np.format_float_positional(scale.high, trim="-")
    direction = "" if scale.higher_is_better else _LOWER_IS_BETTER
    return f"{low} to {high}{direction}"


def _number_cell(value: float | None) -> str | float:
    if value is None:
        return ""
    return int(value) if value == int(value) else value
