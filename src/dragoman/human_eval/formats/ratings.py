"""Plain tables of ratings or ranks: a row for each rater, sentence and system."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from dragoman.errors import DragomanError, FileError
from dragoman.formats.tables import Table, TableRow
from dragoman.human_eval.campaign import RANK, Campaign, RatingScale
from dragoman.human_eval.formats import extra_columns
from dragoman.human_eval.formats.builder import CampaignBuilder, JudgementSheet, find_sheet, normalise_heading
from dragoman.metrics.registry import METRICS

_SCALE, _METRIC = "scale", "metric"
_LOWER_IS_BETTER = ", lower is better"
_RANGE = re.compile(rf"(-?\d+(?:\.\d+)?) to (-?\d+(?:\.\d+)?)({_LOWER_IS_BETTER})?", re.IGNORECASE)
_NAMES = {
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
_JUDGED = frozenset(["score", "penalty", "rank"])
Roles = Mapping[str, Sequence[str]]


def parse_roles(given: Sequence[str]) -> Roles:
    roles: dict[str, list[str]] = {}
    for text in given:
        role, _, name = text.partition("=")
        if normalise_heading(role) not in _NAMES or not name.strip():
            raise DragomanError(f"--column takes ROLE=HEADING, where the role is one of {', '.join(_NAMES)}")
        roles.setdefault(normalise_heading(role), []).append(name)
    return roles


def _names(roles: Roles) -> Roles:
    judged = {} if _JUDGED.isdisjoint(roles) else dict.fromkeys(_JUDGED, ())
    return {**_NAMES, **judged, **roles}


def sheet_of(table: Table, roles: Roles) -> JudgementSheet | None:
    """Find the table's header, if it is one of ratings or ranks."""
    names = _names(roles)
    asked = ([name] for some in roles.values() for name in some)
    sheet = find_sheet(table, names["system"], [*names["sentence"], *names["source"]], *asked)
    return sheet if sheet and _Columns(sheet, roles).scores else None


class _Columns:
    def __init__(self, sheet: JudgementSheet, roles: Roles) -> None:
        def several(headings: Sequence[str]) -> dict[str, int]:
            return {
                normalise_heading(name): at for name in headings if (at := sheet.column([name])) is not None
            }

        names = _names(roles)
        self.single = {role: sheet.column(some) for role, some in names.items()}
        self.same_as = sheet.column([extra_columns.SAME_AS])
        self.scales = {normalise_heading(name): column for name, column in sheet.prefixed(_SCALE).items()}
        self.penalties = several(names["penalty"])
        self.metrics = several(names["metric"]) | sheet.prefixed(_METRIC)
        # A column with a scale beside it is a score, unless the user has named the scores.
        scores = several(list(self.scales)) if _JUDGED.isdisjoint(roles) else {}
        scores |= several(names["score"]) | self.penalties
        ranks = several(names["rank"])
        self.scores = scores or ({RANK: min(ranks.values())} if ranks else {})
        translation = self.single["translation"]
        if not any(sheet.cell(row, translation) for row in sheet.rows):
            self.single["translation"] = None


def read(sheets: Sequence[JudgementSheet], roles: Roles) -> Campaign:
    """Make one campaign of these sheets."""
    gathering = CampaignBuilder()
    layouts = [_Columns(sheet, roles) for sheet in sheets]
    seen = Counter[tuple[str, ...]]()
    stated: dict[str, RatingScale] = {}
    for sheet, columns in zip(sheets, layouts, strict=True):
        reader = extra_columns.ExtraColumnReader(sheet, gathering, roles.get("background", ()))
        for row in sheet.rows:
            if where := _add(gathering, sheet, row, columns, seen):
                reader.read(row, where[0], where[1])
        stated |= _stated_scales(sheet, columns)
    scales = _scales(gathering, layouts, stated)
    return gathering.campaign(
        task="rating" if scales else "ranking",
        scales=scales,
        raters_known=all(columns.single["rater"] is not None for columns in layouts),
    )


def _stated_scales(sheet: JudgementSheet, columns: _Columns) -> dict[str, RatingScale]:
    scales = {}
    for name, column in columns.scales.items():
        row = next((row for row in sheet.rows if sheet.cell(row, column)), None)
        if row is None:
            continue
        parts = _RANGE.fullmatch(sheet.cell(row, column))
        if not parts:
            raise FileError(sheet.name, f"the scale of {name} is no range; write it as in 1 to 5", row.line)
        scales[name] = RatingScale(name, "", float(parts[1]), float(parts[2]), higher_is_better=not parts[3])
    return scales


def _scales(
    gathering: CampaignBuilder, layouts: Sequence[_Columns], stated: Mapping[str, RatingScale]
) -> list[RatingScale]:
    """A scale that no file states runs from the lowest answer to the highest."""
    answers: dict[str, list[float]] = {name: [] for columns in layouts for name in columns.scores}
    for verdict in gathering.verdicts.values():
        for name, value in verdict.scores.items():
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


def _add(
    gathering: CampaignBuilder,
    sheet: JudgementSheet,
    row: TableRow,
    columns: _Columns,
    seen: Counter[tuple[str, ...]],
) -> tuple[int, int, str] | None:
    """Without a column of raters, a translation's answers are numbered as they are `seen`."""

    def numbers(places: Mapping[str, int]) -> dict[str, float]:
        return {name: value for name, at in places.items() if (value := sheet.number(row, at)) is not None}

    if not (scores := numbers(columns.scores)):
        return None
    cells = {role: sheet.cell(row, at) for role, at in columns.single.items() if at is not None}
    label, key = cells.get("label", ""), cells.get("sentence") or cells.get("source", "")
    seen[unit := (label.casefold(), key, cells["system"].casefold())] += 1
    rater = cells.get("rater", str(seen[unit]))
    where = gathering.locate(rater, label, key, cells["system"], (sheet.name, row.line))
    if where in gathering.verdicts:
        raise FileError(sheet.name, "this rater has judged this translation before; keep one row", row.line)
    gathering.verdict(where, cells.get("translation")).scores = scores
    gathering.share(where, sheet.cell(row, columns.same_as))
    item = gathering.items[where[1]]
    item.source = item.source or cells.get("source", "")
    item.reference = item.reference or cells.get("reference", "")
    if metrics := numbers(columns.metrics):
        item.metrics[where[2]] = metrics
    return where


def rows(campaign: Campaign) -> list[list[str | float]]:
    """Make the table of a campaign's ratings or ranks, with its header."""
    design = campaign.design
    scales = [scale.name for scale in design.scales] or [RANK]
    metrics = list(
        dict.fromkeys(name for item in campaign.items for scores in item.metrics.values() for name in scores)
    )
    head = ["rater", "sentence", "label", "system", *scales, "source", "translation", "reference"]
    head += [name if name in METRICS else f"{_METRIC}: {name}" for name in metrics]
    ranges = {f"{_SCALE}: {scale.name}": _range_of(scale) for scale in design.scales}
    first_column = 0 if design.raters_known else 1
    table = []
    for judgement in campaign.ordered_judgements():
        item = campaign.items[judgement.item]
        cells = [campaign.raters[judgement.rater].name, item.key, item.label, judgement.system]
        scores = [_shortest(judgement.annotation.scores.get(name)) for name in scales]
        texts = [item.source, campaign.judged_text(judgement), item.reference]
        automatic = [_shortest(item.metrics.get(judgement.system, {}).get(name)) for name in metrics]
        extra = extra_columns.of_answer(campaign, judgement.rater, judgement.item) | ranges
        extra[extra_columns.SAME_AS] = extra_columns.same_as(campaign, judgement)
        table.append(([*cells[first_column:], *scores, *texts, *automatic], extra))
    return extra_columns.joined(head[first_column:], table)


def _range_of(scale: RatingScale) -> str:
    low, high = (np.format_float_positional(end, trim="-") for end in (scale.low, scale.high))
    return f"{low} to {high}{'' if scale.higher_is_better else _LOWER_IS_BETTER}"


def _shortest(value: float | None) -> str | float:
    return "" if value is None else int(value) if value == int(value) else value
