"""The sheet of a game's characters, by which each has one name everywhere."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from dragoman.documents.document import Document
from dragoman.documents.tables import Row, Table, read_tables
from dragoman.errors import FileError
from dragoman.report.tables import csv_text
from dragoman.storage import write_bytes
from dragoman.text.lines import normalise
from dragoman.translation.terms import ProperName

_HEADER = ("name", "translation", "gender")
_GENDERS = {
    "female": "f woman",
    "male": "m man",
    "other": "x n neuter nonbinary non-binary",
    "": "? - unknown",
}
_GENDER_NAMED = {word: gender for gender, words in _GENDERS.items() for word in [gender, *words.split()]}


class Character(NamedTuple):
    translation: str
    gender: str = ""


def collect(
    documents: Collection[Document], sheet: Path | None, translate: Callable[[Sequence[str]], list[str]]
) -> dict[str, Character]:
    """Names that the sheet lacks are added: as the game translates them, or else as the model does."""
    table = _table(sheet)
    cast = _read(table)
    names = dict.fromkeys(normalise(name) for one in documents for name in one.characters)
    new = [name for name in names if name not in cast and any(map(str.isalpha, name))]
    own = {
        unit.source: unit.target
        for one in documents
        for unit in one.units
        if unit.finished and unit.source in names
    }
    cast |= {
        name: Character(normalise(own.get(name, made)) or name)
        for name, made in zip(new, translate(new), strict=True)
    }
    if sheet and (new or not sheet.exists()) and sheet.suffix.lower() == ".csv":
        _extend(sheet, table, {name: cast[name] for name in new})
    return cast


def as_names(cast: dict[str, Character], documents: Collection[Document]) -> list[ProperName]:
    text = " ".join(unit.source for one in documents for unit in one.units) if cast else ""
    words = set(re.findall(r"\w+", text))
    return [
        ProperName(name, one.translation, name != name.lower() and name.lower() in words)
        for name, one in cast.items()
        if any(map(str.isalpha, name))
    ]


def _table(sheet: Path | None) -> Table:
    tables = [one for one in read_tables(sheet) if one.rows] if sheet and sheet.exists() else []
    return tables[0] if tables else Table("", [Row(1, list(_HEADER))], ",")


def _header(table: Table) -> tuple[int, list[str]]:
    for at, row in enumerate(table.rows):
        if {*_HEADER[:2]} <= {*(cells := [cell.strip().lower() for cell in row.cells])}:
            return at, cells
    raise FileError(table.name, f"needs the columns {', '.join(_HEADER)}; put their names on its first row")


def _read(table: Table) -> dict[str, Character]:
    (start, header), sheet = _header(table), table.name
    cast: dict[str, Character] = {}
    for row in table.rows[start + 1 :]:
        name, translation, gender = (
            normalise(row.cell(header.index(column))) if column in header else "" for column in _HEADER
        )
        if gender.lower() not in _GENDER_NAMED:
            raise FileError(
                sheet, f"the gender is '{gender}'; write female, male or other, or nothing", row.line
            )
        character = Character(translation or name, _GENDER_NAMED[gender.lower()])
        if name and cast.setdefault(name, character) != character:
            raise FileError(sheet, f"{name} is listed twice; keep one of the rows", row.line)
    return cast


def _extend(sheet: Path, table: Table, new: dict[str, Character]) -> None:
    """With the person's own columns and separator. Excel needs the mark to read UTF-8."""
    added = (
        [dict(zip(_HEADER, (name, *one), strict=True)).get(column, "") for column in _header(table)[1]]
        for name, one in new.items()
    )
    text = csv_text([*(row.cells for row in table.rows), *added], table.separator or ",")
    write_bytes(sheet, text.removeprefix("\ufeff").encode("utf-8-sig"))
