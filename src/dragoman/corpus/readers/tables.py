"""Finds the two columns of a table that hold the pairs."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.pairs import LanguageLabels, Pair
from dragoman.errors import FileError
from dragoman.formats.tables import Table, TableRow, read_tables
from dragoman.text.languages import base_language, language_code_for_name, parse_language_label

log = logging.getLogger("dragoman")

_HEADER_ROWS = 20
_SOURCE, _TARGET = "source", "target"
_ROLES = dict.fromkeys(["source", "src", "original", "msgid", "quelle"], _SOURCE) | dict.fromkeys(
    ["target", "tgt", "trg", "translation", "translated", "reference", "msgstr", "ziel"], _TARGET
)
_FILLERS = {"text", "sentence", "segment", "string", "term"}


class UnclearTableError(FileError):
    """A sound table, but perhaps not one of translations."""


def add_tables(path: Path, collector: PairCollector, encoding: str | None) -> bool:
    tables = [table for table in read_tables(path, encoding, streamed=True) if table.rows]
    headers = [find_header(table, collector) for table in tables]
    used = False
    for table, header in zip(tables, headers, strict=True):
        try:
            if header is not None:
                used |= _add_under_header(table, *header, collector)
            elif any(headers):
                log.warning(f"{table.name}: left out, since unlike the other sheets it names no languages.")
            else:
                _add_without_header(table, collector)
                used = True
        except UnclearTableError as error:
            if len(tables) == 1:
                raise
            log.warning(f"Left out {error}.")
    return used


def find_header(table: Table, collector: PairCollector) -> tuple[int, dict[str, int]] | None:
    """The header's place among the rows, and its columns by language."""
    wanted = {base_language(collector.source), base_language(collector.target)}
    other_header = None
    below_title = _title_length(table)
    for index, row in enumerate(table.rows[:_HEADER_ROWS]):
        columns = _header_columns(row, collector, wanted)
        if len(columns) < 2 or _labels_each_row(table, row, columns):
            continue
        if wanted <= set(map(base_language, columns)):
            return index, columns
        if index == below_title:  # Further down, "it" beside "to" is a pair of words.
            other_header = index, columns
    return other_header


def languages_named(table: Table) -> list[str]:
    """By the first row that names two."""
    for row in table.rows[: _title_length(table) + 1]:
        if (
            len(found := [tag for cell in row.cells if (tag := _heading(cell, set())) and tag not in _ROLES])
            > 1
        ):
            return found
    return []


def is_heading(cell: str) -> bool:
    return _heading(cell, set()) is not None


def _labels_each_row(table: Table, row: TableRow, columns: dict[str, int]) -> bool:
    """Some exports start every row with its languages, as in "en, hr, A dog, Pas"."""
    others = [other for other in table.rows[:_HEADER_ROWS] if other.cells != row.cells]
    return any(all(other.cell(at) == row.cell(at) for at in columns.values()) for other in others)


def _header_columns(row: TableRow, collector: PairCollector, wanted: set[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, cell in enumerate(row.cells):
        if meaning := _heading(cell, wanted):
            columns.setdefault(meaning, column)
    roles = {role: columns.pop(role) for role in (_SOURCE, _TARGET) if role in columns}
    if len(roles) == 2 and len(columns) < 2:
        return {collector.source: roles[_SOURCE], collector.target: roles[_TARGET]}
    if len(roles) == 1 and len(columns) == 1:  # As in "English" beside "Translation".
        (label,), (column,) = columns, roles.values()
        is_wanted = base_language(label) in wanted
        columns[collector.other_language(label) if is_wanted else next(iter(roles))] = column
    return columns


def _heading(cell: str, wanted: set[str]) -> str | None:
    """The language or role that a cell names: `hr`, `Croatian`, `English (US)`, `text_en`, `Source`."""
    cell = cell.strip()
    if len(cell) > 40:
        return None
    if whole := _language(cell, wanted):
        return whole
    if named := re.fullmatch(r"(.+?) ?[(\[](.+)[)\]]", cell):
        outside, inside = _language(named[1], wanted), _language(named[2], wanted)
        if outside and inside and base_language(inside) == base_language(outside):
            return inside
        if outside:
            region = "GB" if named[2].upper() == "UK" else named[2]
            return (len(region) == 2 and parse_language_label(f"{outside}-{region}")) or outside
    words = [word for word in re.split(r"[\s_:()\[\]]+", cell) if word and word.lower() not in _FILLERS]
    rest = [word for word in words if word.lower() not in _ROLES]
    if rest:
        return _language("-".join(rest), wanted)
    return _ROLES[words[0].lower()] if words else None


def _language(text: str, wanted: set[str]) -> str | None:
    if named := language_code_for_name(text):
        return named
    tag = parse_language_label(text) if re.fullmatch(r"[A-Za-z]{2,3}([-_]\w{2,4}){0,2}", text) else None
    if tag is None or base_language(tag) in wanted:
        return tag
    # Most short words are the code of some language: "id", "No", "key".
    is_word = len(base_language(text)) > 2 or text.istitle() or text.lower() in ("id", "no", "nr")
    return None if is_word else tag


def _title_length(table: Table) -> int:
    filled = (sum(bool(cell.strip()) for cell in row.cells) for row in table.rows)
    return next((index for index, count in enumerate(filled) if count > 1), 0)


def _add_under_header(table: Table, index: int, columns: dict[str, int], collector: PairCollector) -> bool:
    labels = collector.choose(columns, table.name)
    if labels is None:
        return False
    header = table.rows[index]
    rows = (row for row in chain(table.rows[index + 1 :], table.remaining_rows) if row.cells != header.cells)
    _add_rows(
        narrow_rows(table, rows, len(header.cells)), columns[labels[0]], columns[labels[1]], labels, collector
    )
    return True


def _add_without_header(table: Table, collector: PairCollector) -> None:
    rows = table.rows[_title_length(table) :]
    with_words = Counter(
        column for row in rows for column, cell in enumerate(row.cells) if any(map(str.isalpha, cell))
    )
    most = max(with_words.values(), default=0)
    columns = sorted(column for column, count in with_words.items() if count > most / 10)
    if len(columns) != 2:
        raise UnclearTableError(
            table.name,
            f"has {len(columns)} column{'' if len(columns) == 1 else 's'} of text and no header that names "
            f"the languages; write {collector.source} and {collector.target} above the two to use",
        )
    _refuse_swapped_columns(table, rows[0], columns, collector)
    usual_width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    checked = narrow_rows(table, chain(rows, table.remaining_rows), max(usual_width, columns[1] + 1))
    log.warning(
        f"{table.name} has no header that names the languages; from line {rows[0].line} on, column "
        f"{columns[0] + 1} is read as {collector.source} and column {columns[1] + 1} as {collector.target}."
    )
    _add_rows(checked, columns[0], columns[1], (collector.source, collector.target), collector)


def _refuse_swapped_columns(
    table: Table, first: TableRow, columns: list[int], collector: PairCollector
) -> None:
    """One known heading, as in "Hrvatski, Engleski", is enough to show that the order is not the usual."""
    source, target = base_language(collector.source), base_language(collector.target)
    left, right = (language_code_for_name(first.cell(column)) for column in columns)
    if left != right and source != target and (left == target or right == source):
        problem = "the columns seem to be in the other order"
        raise FileError(
            table.name, f"{problem}; head them {collector.target} and {collector.source}", first.line
        )


def narrow_rows(table: Table, rows: Iterable[TableRow], width: int) -> Iterator[TableRow]:
    """A separator inside a sentence would pair its two halves with each other."""
    for row in rows:
        if table.separator and any(map(str.strip, row.cells[width:])):
            separator = "tab" if table.separator == "\t" else f"'{table.separator}'"
            problem = f"{len(row.cells)} cells where other rows have {width}"
            raise FileError(
                table.name, f"{problem}; put any text with a {separator} in double quotes", row.line
            )
        yield row


def _add_rows(
    rows: Iterable[TableRow], source: int, target: int, labels: LanguageLabels, collector: PairCollector
) -> None:
    collector.add(labels, (Pair(row.cell(source), row.cell(target)) for row in rows))
