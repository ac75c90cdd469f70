"""The columns that every format of export adds, so that an import of it gives the same figures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from dragoman.formats.tables import TableRow
from dragoman.human_eval.campaign import BackgroundQuestion, Campaign, Category, Judgement
from dragoman.human_eval.formats.builder import CampaignBuilder, JudgementSheet, normalise_heading
from dragoman.human_eval.tagsets import map_labels
from dragoman.text.languages import language_code_for_name, parse_language_label

Cell = TypeVar("Cell")

BACKGROUND = "background"
SAME_AS = "same as"
UNFINISHED = "unfinished"
LANGUAGE = "target language"
PATH_SEPARATOR = " › "


def of_answer(campaign: Campaign, rater: int, item: int) -> dict[str, str]:
    """Give the cells, by heading, that hold for all that a rater said of an item."""
    background = campaign.raters[rater].background
    return {
        UNFINISHED: "yes" if (rater, item) in campaign.unfinished else "",
        LANGUAGE: campaign.design.target or "",
        **{
            f"{BACKGROUND}: {question.text}": background.get(question.text, "")
            for question in campaign.design.questions
        },
    }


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


def stated_path(label: str, cell: str) -> dict[str, Category]:
    """Read a label's path. One that does not fit the label is left from before a person changed that."""
    path = tuple(cell.split(PATH_SEPARATOR))
    return {label: path} if all(path) and label in (path[-1], "/".join(path)) else {}


def joined(
    head: Sequence[str], rows: Iterable[tuple[Sequence[Cell], Mapping[str, str]]]
) -> list[list[Cell | str]]:
    """Make a table of each row's usual and extra cells. An extra column that is empty is left out."""
    rows = list(rows)
    filled = {heading for _, extra in rows for heading, cell in extra.items() if cell}
    headings = [
        heading
        for heading in dict.fromkeys(heading for _, extra in rows for heading in extra)
        if heading in filled or heading.startswith(BACKGROUND)
    ]
    body: list[list[Cell | str]] = [
        [*cells, *(extra.get(heading, "") for heading in headings)] for cells, extra in rows
    ]
    return [[*head, *headings], *body]


class ExtraColumnReader:
    """The extra columns of one sheet. `questions` names further columns of background answers."""

    def __init__(
        self, sheet: JudgementSheet, gathering: CampaignBuilder, questions: Sequence[str] = ()
    ) -> None:
        self._sheet = sheet
        self._gathering = gathering
        self._unfinished = sheet.column([UNFINISHED])
        language = sheet.column([LANGUAGE])
        for name in {sheet.cell(row, language) for row in sheet.rows} - {""}:
            gathering.targets.add(parse_language_label(name) or language_code_for_name(name))
        self._questions = sheet.prefixed(BACKGROUND)
        for name in questions:
            column = sheet.column([name])
            if column is not None and column not in self._questions.values():
                self._questions[sheet.cell(sheet.head, column)] = column
        gathering.questions |= {text: BackgroundQuestion(text) for text in self._questions}

    def read(self, row: TableRow, rater: int, item: int) -> None:
        """Take in what a row says of its rater, and of their work on its item."""
        sheet, gathering = self._sheet, self._gathering
        for question, column in self._questions.items():
            if answer := sheet.cell(row, column):
                gathering.raters[rater].background[question] = answer
        if normalise_heading(sheet.cell(row, self._unfinished)) == "yes":
            gathering.unfinished.add((rater, item))


def is_extra(heading: str) -> bool:
    """Say whether a heading is that of an extra column, and so no system's name."""
    return normalise_heading(heading) in (UNFINISHED, LANGUAGE) or normalise_heading(heading).startswith(
        (f"{BACKGROUND}:", f"{SAME_AS}:")
    )
