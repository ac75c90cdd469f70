"""Plain tables of ratings or ranks: a row for each rater, sentence and system."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from dragoman.documents.tables import Table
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


def read(sheets: Sequence[Sheet], roles: Roles) -> Campaign:
    gathering, names, seen = Gathering(), _names(roles), Counter[tuple[str, ...]]()
    values: dict[str, list[float]] = {}
    penalties, questions, raters_known = set(), dict[str, None](), True
    for sheet in sheets:
        column = {role: sheet.column(some) for role, some in names.items()}
        several = {
            role: {plain(name): at for name in names[role] if (at := sheet.column([name])) is not None}
            for role in ("score", "penalty", "metric")
        }
        asked = {
            sheet.head.cell(at).removeprefix(_BACKGROUND).strip(): at
            for at, name in enumerate(sheet.head.cells)
            if name.startswith(_BACKGROUND) or plain(name) in map(plain, names["background"])
        }
        scored = several["score"] | several["penalty"] or {RANK: column["rank"] or 0}
        penalties |= set(several["penalty"])
        questions |= dict.fromkeys(asked)
        raters_known &= column["rater"] is not None
        for row in sheet.rows:
            cells, place = {role: sheet.cell(row, at) for role, at in column.items()}, (sheet.name, row.line)
            scores = {
                name: value for name, at in scored.items() if (value := sheet.number(row, at)) is not None
            }
            if not scores:
                continue
            key = cells["sentence"] or cells["source"]
            seen[unit := (cells["label"].casefold(), key, cells["system"].casefold())] += 1
            where = gathering.locate(
                cells["rater"] if column["rater"] is not None else str(seen[unit]),
                cells["label"],
                key,
                cells["system"],
                place,
            )
            if where in gathering.verdicts:
                raise FileError(
                    sheet.name,
                    "this rater has judged this translation before; keep one of the rows",
                    row.line,
                )
            gathering.verdict(
                where, None if column["translation"] is None else cells["translation"]
            ).scores = scores
            item = gathering.items[where[1]]
            item.source, item.reference = item.source or cells["source"], item.reference or cells["reference"]
            metrics = {
                name: value
                for name, at in several["metric"].items()
                if (value := sheet.number(row, at)) is not None
            }
            item.metrics |= {where[2]: metrics} if metrics else {}
            gathering.raters[where[0]].background |= {
                name: text for name, at in asked.items() if (text := sheet.cell(row, at))
            }
            for name, value in scores.items():
                values.setdefault(name, []).append(value)
    if RANK in values and len(values) > 1:
        raise DragomanError("some sheets have ranks and others scores; import them apart")
    scales = [
        Scale(name, "", min(given), max(given), higher_is_better=name not in penalties)
        for name, given in values.items()
        if name != RANK
    ]
    return gathering.campaign(
        task="rating" if scales else "ranking",
        scales=scales,
        questions=list(map(Question, questions)),
        raters_known=raters_known,
    )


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
