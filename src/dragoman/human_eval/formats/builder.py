"""What the importers share: finding columns, and building a campaign row by row."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec

from dragoman.errors import FileError
from dragoman.formats.tables import Table, TableRow
from dragoman.human_eval.campaign import (
    MAX_CAMPAIGN_LABELS,
    Annotation,
    BackgroundQuestion,
    Campaign,
    CampaignDesign,
    CampaignItem,
    Category,
    Judgement,
    Rater,
)
from dragoman.human_eval.store import MAX_RATERS
from dragoman.human_eval.tagsets import map_labels
from dragoman.metrics.evaluation_set import MAX_SYSTEMS
from dragoman.text.lines import normalise

_ROWS_TO_SEARCH = 20


def normalise_heading(name: str) -> str:
    """A heading, whatever its case and its separators."""
    return re.sub(r"[\s_-]+", " ", normalise(name)).casefold()


class JudgementSheet(NamedTuple):
    name: str
    head: TableRow
    rows: list[TableRow]

    def column(self, names: Collection[str]) -> int | None:
        headings = list(map(normalise_heading, self.head.cells))
        return next(
            (headings.index(name) for name in map(normalise_heading, names) if name in headings), None
        )

    def prefixed(self, prefix: str) -> dict[str, int]:
        """Find the columns that are headed `prefix: name`, by name."""
        columns = {}
        for column, heading in enumerate(self.head.cells):
            before, _, name = heading.partition(":")
            if normalise_heading(before) == prefix and normalise(name):
                columns[normalise(name)] = column
        return columns

    def cell(self, row: TableRow, column: int | None) -> str:
        return "" if column is None else normalise(row.cell(column))

    def number(self, row: TableRow, column: int) -> float | None:
        if (text := self.cell(row, column)).casefold() in ("", "na", "n/a", "none", "null", "-"):
            return None
        try:
            if math.isfinite(value := float(text.replace(",", "."))) and abs(value) < 1e12:
                return value
        except ValueError:
            pass
        raise FileError(
            self.name, f"'{text[:40]}' under {self.head.cell(column)} is no number; mend it", row.line
        )


def find_sheet(table: Table, *needed: Collection[str]) -> JudgementSheet | None:
    """From the first row that has a name of each collection. Title rows and repeated headers are left out."""
    for at, head in enumerate(table.rows[:_ROWS_TO_SEARCH]):
        sheet = JudgementSheet(table.name, head, [])
        if all(sheet.column(names) is not None for names in needed):
            return sheet._replace(rows=[row for row in table.rows[at + 1 :] if row.cells != head.cells])
    return None


class CampaignBuilder:
    def __init__(self) -> None:
        self.items: list[CampaignItem] = []
        self.raters: list[Rater] = []
        self.verdicts: dict[tuple[int, int, str], Annotation] = {}
        self.questions: dict[str, BackgroundQuestion] = {}
        self.unfinished: set[tuple[int, int]] = set()
        self.targets: set[str | None] = set()  # the languages that the files name
        self.paths: dict[str, Category] = {}  # of the error labels for which a file spells them out
        self._items: dict[tuple[str, str], int] = {}
        self._raters: dict[str, int] = {}
        self._spellings: dict[str, dict[str, str]] = {"systems": {}, "labels": {}, "raters": {}}

    def _spelt(self, kind: str, name: str, most: int, place: tuple[str, int]) -> str:
        """`DeepL` and `deepl` are one, spelt as it first was."""
        known = self._spellings[kind]
        if name.casefold() not in known and len(known) >= most:
            raise FileError(place[0], f"there are over {most:,} {kind}; check the columns", place[1])
        return known.setdefault(name.casefold(), name)

    def locate(
        self, rater: str, label: str, key: str, system: str, place: tuple[str, int]
    ) -> tuple[int, int, str]:
        if not key or not system or not rater:
            raise FileError(
                place[0], "the sentence, the system or the rater is missing; fill it in", place[1]
            )
        rater, label = (
            self._spelt("raters", rater, MAX_RATERS, place),
            self._spelt("labels", label, MAX_CAMPAIGN_LABELS, place),
        )
        key = re.sub(r"\A(\d+)[.,]0+\Z", r"\1", key)  # as a spreadsheet may write a whole number
        if key.isdecimal():
            key = unicodedata.normalize("NFKC", key)
        if self._items.setdefault((label, key), len(self.items)) == len(self.items):
            self.items.append(CampaignItem(key=key, label=label))
        if self._raters.setdefault(rater, len(self.raters)) == len(self.raters):
            self.raters.append(Rater(rater))
        return (
            self._raters[rater],
            self._items[label, key],
            self._spelt("systems", system, MAX_SYSTEMS, place),
        )

    def verdict(self, where: tuple[int, int, str], text: str | None) -> Annotation:
        verdict, outputs = self.verdicts.setdefault(where, Annotation()), self.items[where[1]].outputs
        if text is not None and outputs.setdefault(where[2], text) != text:
            verdict.text = text
        return verdict

    def share(self, where: tuple[int, int, str], other_system: str) -> None:
        """Note that a translation was judged as one with another system's, if one is named."""
        if other_system:
            self.items[where[1]].same_as[where[2]] = other_system

    def place_errors(self, tagset: Sequence[Category]) -> list[Category]:
        """Until now, an error's category was its label alone."""
        found, tree = map_labels(
            (error.category[0] for one in self.verdicts.values() for error in one.errors), tagset, self.paths
        )
        for verdict in self.verdicts.values():
            verdict.errors = [
                msgspec.structs.replace(one, category=found[one.category[0]]) for one in verdict.errors
            ]
        return tree

    def campaign(self, **design: object) -> Campaign:
        """Put together all that was gathered."""
        spellings = self._spellings["systems"]
        for item in self.items:
            item.same_as = {
                system: spellings.get(other.casefold(), other) for system, other in item.same_as.items()
            }
        told: Mapping[str, object] = {
            "title": "",
            "systems": self._systems(),
            "questions": list(self.questions.values()),
            "target": next(iter(self.targets)) if len(self.targets) == 1 else None,
            "imported": True,
        }
        judgements = [Judgement(*where, verdict) for where, verdict in self.verdicts.items()]
        whole = CampaignDesign(**told, **design)  # type: ignore[arg-type]
        return Campaign(whole, self.items, self.raters, judgements, self.unfinished)

    def _systems(self) -> list[str]:
        """In the order of the fullest answer, since the first in a file may lack some."""
        answers: dict[tuple[int, int], list[str]] = {}
        for rater, item, system in self.verdicts:
            answers.setdefault((rater, item), []).append(system)
        fullest_first = sorted(answers.values(), key=len, reverse=True)
        return list(dict.fromkeys(system for systems in fullest_first for system in systems))
