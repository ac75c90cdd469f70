"""Segments as the rows of a spreadsheet, for proofreading."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from dragoman.documents.document import Bilingual, Translation, Unit
from dragoman.documents.inline import Place
from dragoman.documents.source import Source
from dragoman.documents.tables import Table, read_workbook
from dragoman.errors import FileError
from dragoman.text.decoding import Name

_LONGEST_CELL = 32_767  # Excel's own limit
_WIDTHS = {"A": 18, "B": 7, "C": 16, "D": 14, "E": 60, "F": 60, "G": 11, "I": 30}
_DRAFT_COLUMN = "H"
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


class Record(NamedTuple):
    file: str
    line: str
    scene: str
    speaker: str
    source: str
    translation: str
    occurrence: str
    draft: str  # hidden: the translation as it was before the proofreader came
    comment: str = ""


def read_records(tables: Iterable[Table], path: Path) -> Iterator[tuple[int, Record]]:
    """With their rows' numbers. Columns may be moved, added or removed, and rows sorted."""
    has_header = False
    for table in tables:
        columns: dict[str, int] = {}
        for row in table.rows:
            headings = {cell.strip().lower(): at for at, cell in reversed(list(enumerate(row.cells)))}
            if not columns and {"source", "translation"} <= headings.keys():
                columns, has_header = headings, True
            elif columns and row.cell(columns["source"]).strip():
                yield (
                    row.line,
                    Record(*(row.cell(columns[name]) if name in columns else "" for name in Record._fields)),
                )
    if not has_header:
        raise FileError(path, "has no Source and Translation columns; give a sheet that `extract` made")


def write_workbook(records: Iterable[Record], name: Name) -> bytes:
    import openpyxl  # Slow to import.
    from openpyxl.cell import Cell, WriteOnlyCell
    from openpyxl.styles import Alignment, Font, NamedStyle

    rows = list(records)
    if long := next((record for record in rows if max(map(len, record)) > _LONGEST_CELL), None):
        raise FileError(
            name,
            f"line {long.line} has a segment of over {_LONGEST_CELL:,} characters; use PO for it",
        )
    workbook = openpyxl.Workbook(write_only=True)
    # In the text format, what the proofreader types stays text too.
    wrapped = Alignment(wrap_text=True, vertical="top")
    workbook.add_named_style(NamedStyle("Segment", Font("Calibri", 11), number_format="@", alignment=wrapped))
    workbook.add_named_style(NamedStyle("Heading", Font("Calibri", 11, bold=True)))
    sheet = workbook.create_sheet("Segments")
    sheet.freeze_panes = "A2"
    sheet.column_dimensions[_DRAFT_COLUMN].hidden = True
    for column, width in _WIDTHS.items():
        sheet.column_dimensions[column].width = width

    def cell(text: str, style: str) -> Cell:
        written = WriteOnlyCell(
            sheet, _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text) or None
        )
        written.data_type, written.style = "s" if text else "n", style
        return written

    sheet.append([cell(field.title(), "Heading") for field in Record._fields])
    for record in rows:
        sheet.append([cell(text, "Segment") for text in record])
    workbook.save(data := io.BytesIO())
    return data.getvalue()


class Sheet(Bilingual):
    """Of a person's changes, the translations and the comments are carried over."""

    languages = None, None

    def __init__(self, source: Source, rows: Sequence[tuple[int, Record]] | None = None) -> None:
        super().__init__(source)
        self._is_as_read = rows is None
        self._rows = list(
            read_records(read_workbook(source.data, source.path), source.path) if rows is None else rows
        )
        self.units = [
            Unit(
                line,
                one.source,
                [Place(one.source)],
                one.speaker,
                scene=one.scene,
                key=f"{one.occurrence}\0{one.source}",
                target=one.translation,
                finished=bool(one.translation),
            )
            for line, one in self._rows
        ]
        self.characters = [one.speaker for _, one in self._rows if one.speaker]

    def write(self, translations: Mapping[int, Translation], language: str | None) -> bytes:
        if self._is_as_read and not translations:
            return self.source.data
        records = (
            one._replace(translation=translations[at].places[0]) if at in translations else one
            for at, (_, one) in enumerate(self._rows)
        )
        return write_workbook(records, self.source.path)

    def inherit(self, earlier: Self, keys: Collection[str]) -> Self:
        theirs = {unit.key: one for unit, (_, one) in zip(earlier.units, earlier._rows, strict=True)}
        rows = []
        for unit, (line, one) in zip(self.units, self._rows, strict=True):
            old = theirs.get(unit.key, one)
            is_edited = unit.key in keys and old.translation != old.draft
            rows.append(
                (
                    line,
                    (
                        one._replace(translation=old.translation, draft=old.draft) if is_edited else one
                    )._replace(comment=old.comment or one.comment),
                )
            )
        return type(self)(self.source, rows)
