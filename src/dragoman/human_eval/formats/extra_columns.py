"""The columns that every format of export adds, so that an import of it gives the same figures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from dragoman.formats.tables import TableRow
from dragoman.human_eval.campaign import BackgroundQuestion, Campaign, Category, Judgement
from dragoman.human_eval.formats.builder import (
    CampaignBuilder,
    JudgementKey,
    JudgementSheet,
    normalise_heading,
)
from dragoman.human_eval.tagsets import map_labels
from dragoman.text.languages import language_code_for_name, parse_language_label

Cell = TypeVar("Cell")

BACKGROUND = "background"
SAME_AS = "same as"
UNFINISHED = "unfinished"
LANGUAGE = "target language"
PATH_SEPARATOR = " › "


def answer_cells(campaign: Campaign, rater: int, item: int) -> dict[str, str]:
    """Return the cells, by heading, that are the same for all of a rater's judgements of an item."""
    cells = {
        UNFINISHED: "yes" if (rater, item) in campaign.unfinished else "",
        LANGUAGE: campaign.design.target or "",
    }
    background = campaign.raters[rater].background
    for question in campaign.design.questions:
        cells[f"{BACKGROUND}: {question.text}"] = background.get(question.text, "")
    return cells


def same_as(campaign: Campaign, judgement: Judgement) -> str:
    """Name the system whose judgement this one repeats, if it does."""
    system = campaign.judged_as(judgement)
    return "" if system == judgement.system else system


def unguessable_paths(campaign: Campaign, labels: Mapping[Category, str]) -> dict[Category, str]:
    """Spell out the categories that an import would put elsewhere in the tree, by their labels alone."""
    used = {error.category for judgement in campaign.judgements for error in judgement.annotation.errors}
    guessed, _ = map_labels((labels[category] for category in used), [], {})
    return {
        category: PATH_SEPARATOR.join(category) for category in used if guessed[labels[category]] != category
    }


def parse_stated_path(label: str, cell: str) -> dict[str, Category]:
    """Map a label to the path in a cell. A path that does not fit is ignored: someone changed the label."""
    path = tuple(cell.split(PATH_SEPARATOR))
    return {label: path} if all(path) and label in (path[-1], "/".join(path)) else {}


def build_table(
    header: Sequence[str], rows: Iterable[tuple[Sequence[Cell], Mapping[str, str]]]
) -> list[list[Cell | str]]:
    """Make a table of each row's usual and extra cells. An extra column that is empty is left out."""
    rows = list(rows)
    filled = {heading for _, extra in rows for heading, cell in extra.items() if cell}
    all_headings = dict.fromkeys(heading for _, extra in rows for heading in extra)
    headings = [heading for heading in all_headings if heading in filled or heading.startswith(BACKGROUND)]
    body: list[list[Cell | str]] = [
        [*cells, *(extra.get(heading, "") for heading in headings)] for cells, extra in rows
    ]
    return [[*header, *headings], *body]


class ExtraColumnReader:
    """Reads the extra columns of one sheet. `questions` names further columns of background answers."""

    def __init__(
        self, sheet: JudgementSheet, builder: CampaignBuilder, questions: Sequence[str] = ()
    ) -> None:
        self._sheet = sheet
        self._builder = builder
        self._unfinished = sheet.column([UNFINISHED])
        language = sheet.column([LANGUAGE])
        for name in {sheet.cell(row, language) for row in sheet.rows} - {""}:
            builder.target_languages.add(parse_language_label(name) or language_code_for_name(name))
        self._questions = sheet.prefixed_columns(BACKGROUND)
        for name in questions:
            column = sheet.column([name])
            if column is not None and column not in self._questions.values():
                self._questions[sheet.cell(sheet.header, column)] = column
        builder.questions |= {text: BackgroundQuestion(text) for text in self._questions}

    def read(self, row: TableRow, key: JudgementKey) -> None:
        """Record the rater's background answers, and whether they left the item unfinished."""
        for question, column in self._questions.items():
            answer = self._sheet.cell(row, column)
            if answer:
                self._builder.raters[key.rater].background[question] = answer
        if normalise_heading(self._sheet.cell(row, self._unfinished)) == "yes":
            self._builder.unfinished.add((key.rater, key.item))


def is_extra(heading: str) -> bool:
    """Tell whether a heading is that of an extra column, and so no system's name."""
    heading = normalise_heading(heading)
    return heading in (UNFINISHED, LANGUAGE) or heading.startswith((f"{BACKGROUND}:", f"{SAME_AS}:"))
