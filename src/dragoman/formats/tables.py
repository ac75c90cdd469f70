"""The one reader of tables: TSV, CSV and XLSX."""

import csv
import io
import re
import string
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lxml.etree import SerialisationError

from dragoman.errors import FileError
from dragoman.text.compression import check_archive, read_bytes, uncompressed_name
from dragoman.text.lines import iter_lines, read_lines
from dragoman.util.paths import StrPath

MAX_SHEET_CELLS = 20_000_000
_MAX_SHEET_ROWS = 1 << 20  # Excel's own limit.
_SEPARATORS = "\t;,|"  # Where two fit equally well, the one that is rarer in prose comes first.
_SAMPLE_LINES = 200
LINES_AT_ONCE = 50_000
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


class TableRow(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    name: str  # The file, and the sheet if it has several.
    rows: list[TableRow]  # Without the empty ones.
    separator: str | None  # None in a workbook.
    remaining_rows: Iterable[TableRow] = ()  # of a large file that is streamed; they can be gone through once


def escape_formula(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_tables(path: Path, encoding: str | None = None, streamed: bool = False) -> list[Table]:
    """One table for a text file, and one for each visible sheet of a workbook."""
    suffix = uncompressed_name(path).suffix.lower()
    if suffix == ".xlsx":
        return read_workbook(read_bytes(path), path)
    lines, most = (
        (iter_lines(path, encoding), LINES_AT_ONCE) if streamed else (iter(read_lines(path, encoding)), None)
    )
    first = list(islice(lines, most))
    if first and (announced := re.fullmatch(r'"?sep=([^"\r])"?\s*', first[0], re.IGNORECASE)):
        separator, first[0] = announced[1], ""
    else:
        separator = _find_separator(first, suffix)
    whole = chain(first, lines)
    rows = _tabbed_rows(whole, most, path) if separator == "\t" else _quoted_rows(whole, separator, path)
    filled = _filled(TableRow(line, list(map(unescape_formula, cells))) for line, cells in rows)
    return [Table(str(path), list(islice(filled, most)), separator, filled if streamed else ())]


def _filled(rows: Iterable[TableRow]) -> Iterator[TableRow]:
    return (row for row in rows if any(map(str.strip, row.cells)))


def _tabbed_rows(lines: Iterator[str], most: int | None, path: Path) -> Iterator[TableRow]:
    """The first block that has quotation marks tells what they mean."""
    done, is_known = 0, False
    while block := list(islice(lines, most)):
        if not is_known and (marks := sum(line.count('"') for line in block)):
            for line in islice(lines, _SAMPLE_LINES * (marks % 2)):  # It may end inside a cell.
                block.append(line)
                if line.count('"') % 2:
                    break
            if _quotes_cells(block):
                yield from _quoted_rows(chain(block, lines), "\t", path, done)
                return
            is_known = True
        yield from (TableRow(number, line.split("\t")) for number, line in enumerate(block, done + 1))
        done += len(block)


def _find_separator(lines: list[str], suffix: str) -> str:
    """The one that explains every quotation mark, and cuts most rows into the same number of cells."""
    sample = [line.replace("\r", " ")[:10_000] for line in lines if line.strip()][:_SAMPLE_LINES]
    if suffix == ".txt" or (suffix != ".csv" and any("\t" in line for line in sample)):
        return "\t"

    def regular_rows(separator: str) -> int:
        widths: Counter[int] = Counter()
        try:
            for row in csv.reader(sample, delimiter=separator, strict=separator != "\t"):
                widths[len(row)] += len(row) > 1
        except csv.Error:
            pass  # A wrong separator soon trips over a quotation mark; the rows up to there still count.
        return max(widths.values(), default=0)

    def fitness(separator: str) -> tuple[bool, int]:
        rows = regular_rows(separator)
        return rows > 0 and '"' not in _quoted_cell(separator).sub("", "\n".join(sample)), rows

    return max(_SEPARATORS, key=fitness)


def _quoted_cell(separator: str) -> re.Pattern[str]:
    return re.compile(rf'(?<![^{separator}\n])"((?:[^"]++|"")*+)"(?![^{separator}\n])')


def _quotes_cells(lines: list[str]) -> bool:
    """Whether the quotation marks of a TSV file are a spreadsheet's, or belong to the text."""
    text = "\n".join(lines)
    cells, outside = _quoted_cell("\t").findall(text), _quoted_cell("\t").sub("", text)
    if not cells or '"' in outside:
        return False
    if any("\t" in cell or "\n" in cell for cell in cells):
        # In a table that is regular as it stands, these are two stray marks with rows between them.
        return len({line.count("\t") for line in lines if line.strip()}) > 1
    if any('""' in cell for cell in cells) or not any(map(str.isalpha, outside)):
        return True
    # Excel also quotes every cell that holds its list separator.
    return any(mark not in outside and all(mark in cell for cell in cells) for mark in ",;")


def _quoted_rows(lines: Iterable[str], separator: str, path: Path, before: int = 0) -> Iterator[TableRow]:
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=separator != " ")
    start = before + 1
    try:
        for cells in reader:
            yield TableRow(start, cells)
            start = before + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell is over {csv.field_size_limit():,} characters; is a quotation mark left open?"
        else:
            problem = 'a quotation mark is out of place; quote the whole cell and double those inside it ("")'
        raise FileError(path, problem, start) from None


def read_workbook(data: bytes, path: Path) -> list[Table]:
    import openpyxl  # Slow to import.

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_archive(archive, len(data), path, "save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            workbook = openpyxl.load_workbook(
                io.BytesIO(data), read_only=True, data_only=True, keep_links=False
            )
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            tables = []
            for sheet in sheets:
                sheet.reset_dimensions()  # Some programs record them wrongly.
                name = f"{path}, sheet '{sheet.title}'" if len(sheets) > 1 else str(path)
                tables.append(
                    Table(name, list(_filled(_sheet_rows(sheet.iter_rows(values_only=True), name))), None)
                )
            return tables
    except FileError:
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise FileError(
            path, "is damaged, has a password or is no XLSX file; save it again as .xlsx"
        ) from None


def _sheet_rows(values: Iterable[tuple[object, ...]], name: str) -> Iterator[TableRow]:
    from openpyxl.utils.escape import unescape

    cells_read = 0
    for number, row in enumerate(values, 1):
        cells_read += len(row)
        if cells_read > MAX_SHEET_CELLS or number > _MAX_SHEET_ROWS:
            raise FileError(name, f"has over {MAX_SHEET_CELLS:,} cells or too many rows; save it as CSV")
        yield TableRow(number, ["" if value is None else unescape(str(value)) for value in row])


# Writing XLSX, in which text stays text.


_LONGEST_CELL, _MOST_ROWS = 32_767, 1 << 20  # Excel's own limits
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def write_xlsx(
    file: Path | BinaryIO,
    head: Sequence[str],
    rows: Iterable[Sequence[str | float]],
    name: StrPath,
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


def _fitting(row: Sequence[str | float], number: int, name: StrPath) -> list[str | float]:
    texts = [_escaped(text) if isinstance(text, str) else text for text in row]
    if number > _MOST_ROWS or max(len(str(text)) for text in texts) > _LONGEST_CELL:
        limits = f"a sheet holds {_MOST_ROWS:,} rows, and a cell {_LONGEST_CELL:,} characters; use PO"
        raise FileError(name, limits, number)
    return texts
