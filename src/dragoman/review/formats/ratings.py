"""Plain tables of ratings or ranks: a row for each rater, sentence and system."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from dragoman.documents.tables import Row, Table
from dragoman.errors import DragomanError, FileError
from dragoman.metrics.scores import METRICS
from dragoman.review.campaign import RANK, Campaign, Question, Scale
from dragoman.review.formats.gathering import Gathering, Sheet, headed, plain

_BACKGROUND = "background: "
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
Roles = Mapping[str, Sequence[str]]


def parse_roles(given: Sequence[str]) -> Roles:
    roles: dict[str, list[str]] = {}
    for text in given:
        role, _, name = text.partition("=")
        if plain(role) not in _NAMES or not name.strip():
            raise DragomanError(f"--column takes ROLE=HEADING, where the role is one of {', '.join(_NAMES)}")
        roles.setdefault(plain(role), []).append(name)
    return roles


def _names(roles: Roles) -> Roles:
    judged = (
        dict.fromkeys(("score", "penalty", "rank"), ()) if {"score", "penalty", "rank"} & set(roles) else {}
    )
    return {**_NAMES, **judged, **roles}


def sheet_of(table: Table, roles: Roles) -> Sheet | None:
    names = _names(roles)
    asked = ([name] for some in roles.values() for name in some)
    return headed(
        table,
        names["system"],
        [*names["sentence"], *names["source"]],
        [*names["score"], *names["penalty"], *names["rank"]],
        *asked,
    )


class _Columns:
    def __init__(self, sheet: Sheet, names: Roles) -> None:
        def several(role: str) -> dict[str, int]:
            return {plain(name): at for name in names[role] if (at := sheet.column([name])) is not None}

        self.single = {role: sheet.column(some) for role, some in names.items()}
        self.penalties, self.metrics = several("penalty"), several("metric")
        self.scores = several("score") | self.penalties or {RANK: min(several("rank").values())}
        self.background = {
            name.removeprefix(_BACKGROUND).strip(): at
            for at, name in enumerate(sheet.head.cells)
            if name.startswith(_BACKGROUND) or at in several("background").values()
        }


def read(sheets: Sequence[Sheet], roles: Roles) -> Campaign:
    gathering, layouts = Gathering(), [_Columns(sheet, _names(roles)) for sheet in sheets]
    seen = Counter[tuple[str, ...]]()
    for sheet, columns in zip(sheets, layouts, strict=True):
        for row in sheet.rows:
            _add(gathering, sheet, row, columns, seen)
    values: dict[str, list[float]] = {}
    for verdict in gathering.verdicts.values():
        for name, value in verdict.scores.items():
            values.setdefault(name, []).append(value)
    if RANK in values and len(values) > 1:
        raise DragomanError("some sheets have ranks and others scores; import them apart")
    penalties = {name for columns in layouts for name in columns.penalties}
    scales = [
        Scale(name, "", min(given), max(given), higher_is_better=name not in penalties)
        for name, given in values.items()
        if name != RANK
    ]
    return gathering.campaign(
        task="rating" if scales else "ranking",
        scales=scales,
        questions=list(map(Question, dict.fromkeys(text for one in layouts for text in one.background))),
        raters_known=all(columns.single["rater"] is not None for columns in layouts),
    )


def _add(
    gathering: Gathering, sheet: Sheet, row: Row, columns: _Columns, seen: Counter[tuple[str, ...]]
) -> None:
    """Without a column of raters, a translation's answers are numbered as they are `seen`."""

    def numbers(places: Mapping[str, int]) -> dict[str, float]:
        return {name: value for name, at in places.items() if (value := sheet.number(row, at)) is not None}

    if not (scores := numbers(columns.scores)):
        return
    cells = {role: sheet.cell(row, at) for role, at in columns.single.items() if at is not None}
    label, key = cells.get("label", ""), cells.get("sentence") or cells.get("source", "")
    seen[unit := (label.casefold(), key, cells["system"].casefold())] += 1
    rater = cells.get("rater", str(seen[unit]))
    where = gathering.locate(rater, label, key, cells["system"], (sheet.name, row.line))
    if where in gathering.verdicts:
        raise FileError(sheet.name, "this rater has judged this translation before; keep one row", row.line)
    gathering.verdict(where, cells.get("translation")).scores = scores
    item = gathering.items[where[1]]
    item.source = item.source or cells.get("source", "")
    item.reference = item.reference or cells.get("reference", "")
    if metrics := numbers(columns.metrics):
        item.metrics[where[2]] = metrics
    answers = {question: sheet.cell(row, at) for question, at in columns.background.items()}
    gathering.raters[where[0]].background |= {question: text for question, text in answers.items() if text}


def rows(campaign: Campaign) -> Iterator[list[str | float]]:
    """With the header."""
    design = campaign.design
    scales, questions = (
        [scale.name for scale in design.scales] or [RANK],
        [one.text for one in design.questions],
    )
    metrics = list(
        dict.fromkeys(name for item in campaign.items for scores in item.metrics.values() for name in scores)
    )
    head = ["sentence", "label", "system", *scales, "source", "translation", "reference", *metrics]
    yield [*["rater"] * design.raters_known, *head, *(_BACKGROUND + text for text in questions)]
    for one in sorted(campaign.judgements, key=lambda one: (one.item, one.system, one.rater)):
        item, rater = campaign.items[one.item], campaign.raters[one.rater]
        if one.verdict.scores:
            yield [
                *[rater.name] * design.raters_known,
                *(item.key, item.label, one.system),
                *(_shortest(one.verdict.scores.get(name)) for name in scales),
                *(item.source, campaign.text_of(one), item.reference),
                *(_shortest(item.metrics.get(one.system, {}).get(name)) for name in metrics),
                *(rater.background.get(text, "") for text in questions),
            ]


def _shortest(value: float | None) -> str | float:
    return "" if value is None else int(value) if value == int(value) else value
