"""Reads the rows of a glossary's table as concepts: which columns hold terms, and which their status."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.pairs import LanguageLabels
from dragoman.corpus.readers.tables import find_header, is_heading, narrow_rows
from dragoman.formats.tables import Table, TableRow
from dragoman.formats.termbase import (
    Concept,
    ConceptTerm,
    TermStatus,
    highest_status,
    is_status_field,
    lists_forbidden_terms,
    parse_status,
    read_status_field,
)
from dragoman.text.languages import language_code_for_name, match_language, parse_language_label
from dragoman.text.script import count_words

log = logging.getLogger("dragoman")

_HEADINGS = re.compile(r"terms?|names?|notes?|comments?|(?:source|target) \w+", re.IGNORECASE)
_HEADING_WORD = re.compile(r"[^\s_:()\[\]]+")
_STAYS = re.compile(r"dnt|do not translate|don['’]t translate|[-–—=]", re.IGNORECASE)
_NOT_YET = re.compile(r"\?+|TODO|TBD|#?N/A|n/a")
_SEPARATOR = regex.compile(r"[；|\n]|(?<!&#?[a-z0-9]{2,6});")  # A semicolon also ends `&amp;`.
_SPACED_SLASH = re.compile(r" / ")
_MAY_SEPARATE = re.compile(r", |[/、，／]")
_REMARK = re.compile(r"(.+)\(([^()]+)\)\s*")
_SHORTEST_ALTERNATIVE = 3  # The halves of `km/h` are no alternatives.
_TITLE_ROWS, _HEADER_ROWS, _VALUES_SHOWN = 5, 20, 5


class _Field(NamedTuple):
    """A column that holds no terms of a language."""

    column: int
    heading: str  # without the name of a language
    label: str | None  # of the language that it is about, unless it is about the whole row


class _Layout(NamedTuple):
    labels: LanguageLabels
    columns: dict[str, list[int]]  # Some tools repeat a language's column for its synonyms.
    fields: list[_Field]


def read_concepts(tables: Sequence[Table], collector: PairCollector) -> Iterator[Concept]:
    """Read every row that has the collector's languages. If a sheet has a header, only such count."""
    headers = [find_header(_with_plain_headings(table), collector) for table in tables]
    for table, header in zip(tables, headers, strict=True):
        if header:
            index, columns = header
            labels = collector.choose(columns, table.name)
            headings = table.rows[index].cells
            rows = [row for row in table.rows[index + 1 :] if row.cells != headings]
            if labels:
                layout = _layout(labels, columns, headings)
                yield from _concepts(table, list(narrow_rows(table, rows, len(headings))), layout)
        elif not any(headers):
            yield from _without_header(table, (collector.source, collector.target))


def _with_plain_headings(table: Table) -> Table:
    """Keep `Slovenian (forbidden)` from passing for a language's column, and let `Term` head the source."""

    rows = []
    for row in table.rows[:_HEADER_ROWS]:
        cells = ["" if _split_heading(cell)[1] else cell for cell in row.cells]
        if any(language_code_for_name(cell) or parse_language_label(cell) for cell in cells[1:]):
            cells = ["source" if cell.strip().lower() == "term" else cell for cell in cells]
        rows.append(TableRow(row.line, cells))
    return table._replace(rows=rows)


def _split_heading(cell: str) -> tuple[str, str | None]:
    """Part a heading such as `Status [sl]` into the name of its field and its language."""
    words = _HEADING_WORD.findall(cell)
    if len(words) > 1 and not is_status_field(cell):
        for word, rest in ((words[0], words[1:]), (words[-1], words[:-1])):
            if is_status_field(" ".join(rest)) and is_heading(word):
                return " ".join(rest), language_code_for_name(word) or parse_language_label(
                    word
                ) or word.lower()
    return cell, None


def _layout(labels: LanguageLabels, first_columns: dict[str, int], headings: list[str]) -> _Layout:
    labelled = {headings[column]: label for label, column in first_columns.items()}
    repeats = Counter(headings)
    columns: dict[str, list[int]] = {label: [] for label in first_columns}
    fields = []
    label_to_the_left = None
    for column, cell in enumerate(headings):
        if cell in labelled:
            label_to_the_left = labelled[cell]
            columns[label_to_the_left].append(column)
            continue
        heading, language = _split_heading(cell)
        if language:
            fields.append(_Field(column, heading, _label_of(language, labels)))
        else:
            is_per_language = bool(cell.strip()) and repeats[cell] > 1
            fields.append(_Field(column, heading, label_to_the_left if is_per_language else None))
    return _Layout(labels, columns, fields)


def _label_of(language: str, labels: LanguageLabels) -> str:
    roles = {"source": labels[0], "target": labels[1], "translation": labels[1]}
    if language in labels or language in roles:
        return roles.get(language, language)
    return next((label for label in labels if match_language(language, label) is not None), language)


def _without_header(table: Table, labels: LanguageLabels) -> Iterator[Concept]:
    """Take the first two columns of text, as in OmegaT's glossaries, whose third has comments."""
    rows = [row for row in table.rows if not row.cells[0].startswith("#")]
    start = next((index + 1 for index, row in enumerate(rows[:_TITLE_ROWS]) if _is_header(row)), 0)
    headings = rows[start - 1] if start else TableRow(0, [])
    rows = rows[start:]
    worded = (column for row in rows for column, cell in enumerate(row.cells) if any(map(str.isalpha, cell)))
    first = min(worded, default=0)
    width = max((len(row.cells) for row in rows), default=0)
    fields = [_Field(column, headings.cell(column), None) for column in range(first + 2, width)]
    return _concepts(table, rows, _Layout(labels, {labels[0]: [first], labels[1]: [first + 1]}, fields))


def _is_header(row: TableRow) -> bool:
    cells = [cell.strip() for cell in row.cells if cell.strip()][:2]
    return len(cells) == 2 and all(is_heading(cell) or _HEADINGS.fullmatch(cell) for cell in cells)


def _concepts(table: Table, rows: list[TableRow], layout: _Layout) -> Iterator[Concept]:
    unknown: dict[str, None] = {}
    for row in rows:
        yield _concept(row, layout, unknown)
    if unknown:
        shown = ", ".join(f"'{value}'" for value in list(unknown)[:_VALUES_SHOWN])
        log.warning(f"{table.name}: terms with the status {shown} are used; to bar one, write 'forbidden'.")


def _concept(row: TableRow, layout: _Layout, unknown: dict[str, None]) -> Concept:
    """Read a row, and add the statuses that are not understood to `unknown`."""
    source, target = layout.labels
    source_cell = row.cell(layout.columns[source][0])
    # By column, and under None for the whole row.
    statuses: dict[int | None, list[TermStatus | None]] = {}
    terms: dict[str, list[ConceptTerm]] = {source: [], target: []}
    for column, heading, label in layout.fields:
        value = row.cell(column).strip()
        if not value or label not in (None, source, target):
            continue
        if lists_forbidden_terms(heading, value):
            listed = _target_terms(value, source_cell)
            terms[label or target] += [ConceptTerm(term.text, TermStatus.FORBIDDEN) for term in listed]
        elif is_status_field(heading) or parse_status(source_cell) is None:
            status = read_status_field(heading, value)
            about = _column_before(column, layout.columns[label]) if label else None
            statuses.setdefault(about, []).append(status)
            if status is None:
                unknown[value] = None
    for label in layout.labels:
        for column in layout.columns[label]:
            cell = row.cell(column)
            listed = _source_terms(cell) if label == source else _target_terms(cell, source_cell)
            if column in statuses:
                listed = [
                    ConceptTerm(term.text, highest_status([term.status, *statuses[column]]))
                    for term in listed
                ]
            terms[label] += listed
    if not terms[target] and not _has_any_translation(row, layout):
        terms[target].append(ConceptTerm("", TermStatus.STAYS))
    return Concept(terms, highest_status(statuses.get(None, ())))


def _column_before(column: int, columns: list[int]) -> int:
    return max((other for other in columns if other < column), default=columns[0])


def _has_any_translation(row: TableRow, layout: _Layout) -> bool:
    """A term without any translation is a name. With one into another language, it is only not done yet."""
    others = (columns for label, columns in layout.columns.items() if label != layout.labels[0])
    return any(row.cell(column).strip() for columns in others for column in columns)


def _source_terms(cell: str) -> list[ConceptTerm]:
    return [_term(text) for part in _SEPARATOR.split(cell) for text in _SPACED_SLASH.split(part)]


def _target_terms(cell: str, source: str) -> list[ConceptTerm]:
    if _NOT_YET.fullmatch(cell.strip()):
        return []
    if _STAYS.fullmatch(cell.strip()):
        return [ConceptTerm("", TermStatus.STAYS)]
    parts = [part.strip() for part in _SEPARATOR.split(cell) if part.strip()]
    return [_term(text) for part in parts for text in _alternatives(part, source)]


def _alternatives(text: str, source: str) -> list[str]:
    """Cut at commas and slashes, unless they look like a part of the term."""
    if not _MAY_SEPARATE.search(text):
        return [text]
    if _MAY_SEPARATE.search(source):
        return _SPACED_SLASH.split(text) if _SPACED_SLASH.search(source) else [text]
    parts = [part.strip() for part in _MAY_SEPARATE.split(text)]
    longest = count_words(source.strip()) + 1
    for part in parts:
        is_short = part.isascii() and len(part) < _SHORTEST_ALTERNATIVE
        if is_short or not part[0].isalpha() or "." in part or count_words(_term(part).text) > longest:
            return [text]
    return parts


def _term(text: str) -> ConceptTerm:
    """Read a status in brackets after a term, as in `imenik (forbidden)`."""
    remarked = _REMARK.fullmatch(text) if "(" in text else None
    status = parse_status(remarked[2]) if remarked else None
    if remarked and status in (TermStatus.FORBIDDEN, TermStatus.STAYS, TermStatus.PREFERRED):
        return ConceptTerm(remarked[1].strip(), status)
    return ConceptTerm(text)
