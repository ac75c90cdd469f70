"""Writing XLSX, in which text stays text."""

import re
import string
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from lxml.etree import SerialisationError

from dragoman.errors import FileError
from dragoman.util.paths import Name

_LONGEST_CELL, _MOST_ROWS = 32_767, 1 << 20  # Excel's own limits
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def write_table(
    file: Path | BinaryIO,
    head: Sequence[str],
    rows: Iterable[Sequence[str | float]],
    name: Name,
    widths: Sequence[int] = (60, 60, 25),
) -> None:
    """A column of no width is hidden."""
    import openpyxl  # Slow to import.
    from openpyxl.cell import Cell, WriteOnlyCell
    from openpyxl.styles import Alignment, Font, NamedStyle

    workbook = openpyxl.Workbook(write_only=True)
    # In the text format, what a person types stays text too.
    wrapped = Alignment(wrap_text=True, vertical="top")
    workbook.add_named_style(NamedStyle("Segment", Font("Calibri", 11), number_format="@", alignment=wrapped))
    workbook.add_named_style(NamedStyle("Heading", Font("Calibri", 11, bold=True)))
    sheet = workbook.create_sheet("Segments")
    sheet.freeze_panes = "A2"
    for column, width in zip(string.ascii_uppercase, widths, strict=False):
        sheet.column_dimensions[column].width, sheet.column_dimensions[column].hidden = width or 60, not width

    def cell(text: str | float, style: str) -> Cell:
        if not isinstance(text, str):
            return WriteOnlyCell(sheet, text)
        written = WriteOnlyCell(sheet, text or None)
        written.data_type, written.style = "s" if text else "n", style
        return written

    try:
        with ExitStack() as unless_saved:
            unless_saved.callback(sheet.close)
            sheet.append([cell(text, "Heading") for text in head])
            for number, row in enumerate(rows, 2):
                sheet.append([cell(text, "Segment") for text in _fitting(row, number, name)])
            unless_saved.pop_all()
        workbook.save(file)
    except SerialisationError:  # lxml's word for a write that failed
        raise FileError(name, "could not be written; check the free space for temporary files") from None


def _fitting(row: Sequence[str | float], number: int, name: Name) -> list[str | float]:
    texts = [_escaped(text) if isinstance(text, str) else text for text in row]
    if number > _MOST_ROWS or max(len(str(text)) for text in texts) > _LONGEST_CELL:
        limits = f"a sheet holds {_MOST_ROWS:,} rows, and a cell {_LONGEST_CELL:,} characters; use PO"
        raise FileError(name, limits, number)
    return texts
