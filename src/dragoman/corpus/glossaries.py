"""Reads glossaries: terms with their translations, and names that stay, which have none."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.corpus.columns import find_header, is_heading, languages_named, narrow_rows
from dragoman.corpus.formats import format_suffix
from dragoman.corpus.pairing import Collector, Pair
from dragoman.documents.tables import Row, Table, read_tables
from dragoman.documents.tbx import read_tbx
from dragoman.errors import FileError
from dragoman.text.languages import label_language
from dragoman.text.lines import normalise

_STAYS = re.compile(r"dnt|do not translate|don['’]t translate|[-–—=]", re.IGNORECASE)
_HEADINGS = re.compile(r"terms?|names?|notes?|comments?|(?:source|target) \w+", re.IGNORECASE)
_ANY = "en", "hr"  # where the languages are not known, and the file names none


class TermList(NamedTuple):
    pairs: list[Pair]
    source: str | None
    target: str | None


class GlossaryLanguageError(FileError):
    """A sound glossary that lacks one of the two languages."""


def names_its_languages(path: Path, encoding: str | None) -> bool:
    """Tell whether a glossary says what its languages are. One that does not suits a single pair."""
    if format_suffix(path) == ".tbx":
        return True
    return any(languages_named(table) for table in read_tables(path, encoding) if table.rows)


def read_glossaries(
    paths: Iterable[Path], source: str | None, target: str | None, encoding: str | None
) -> TermList:
    """Without languages, a file's first two are taken."""
    pairs: list[Pair] = []
    for path in paths:
        concepts = list(read_tbx(path)) if format_suffix(path) == ".tbx" else []
        tables = (
            []
            if format_suffix(path) == ".tbx"
            else [table for table in read_tables(path, encoding) if table.rows]
        )
        named = [label_language(label) for concept in concepts for label in concept] + [
            tag for table in tables for tag in languages_named(table)
        ]
        others = [tag for tag in dict.fromkeys(named) if tag and tag not in (source, target)]
        source, target = (code or (others.pop(0) if others else None) for code in (source, target))
        collector = Collector(source or _ANY[0], target or _ANY[1])
        for concept in concepts:
            if labels := collector.choose(concept, path):
                collector.add(
                    labels,
                    (Pair(ours, theirs) for ours in concept[labels[0]] for theirs in concept[labels[1]]),
                )
        headers = [find_header(table, collector) for table in tables]
        for table, header in zip(tables, headers, strict=True):
            if header or not any(headers):
                _add_table(table, header, collector)
        try:
            found = [Pair(normalise(ours), normalise(theirs)) for ours, theirs in collector.finish(path)]
        except FileError as error:
            raise GlossaryLanguageError(path, str(error).removeprefix(f"{path}: ")) from None
        if not (
            found := [
                Pair(ours, "" if _STAYS.fullmatch(theirs) else theirs)
                for ours, theirs in found
                if any(map(str.isalpha, ours))
            ]
        ):
            raise FileError(path, "holds no terms; give it a term and its translation on each row")
        pairs += found
    return TermList(pairs, source, target)


def _add_table(table: Table, header: tuple[int, dict[str, int]] | None, collector: Collector) -> None:
    if header is None:
        collector.add((collector.source, collector.target), _without_header(table))
    elif labels := collector.choose(header[1], table.name):
        heading = table.rows[header[0]].cells
        rows = [row for row in table.rows[header[0] + 1 :] if row.cells != heading]
        rows = list(narrow_rows(table, rows, len(heading)))
        collector.add(labels, (Pair(*(row.cell(header[1][label]) for label in labels)) for row in rows))


def _without_header(table: Table) -> Iterator[Pair]:
    """The first two columns of text, as in OmegaT's glossaries, whose third has comments."""
    rows = [row for row in table.rows if not row.cells[0].startswith("#")]
    heading = next((at for at, row in enumerate(rows[:5]) if _is_header(row)), -1)
    rows = rows[heading + 1 :]
    worded = Counter(at for row in rows for at, cell in enumerate(row.cells) if any(map(str.isalpha, cell)))
    first = min(worded, default=0)
    return (Pair(row.cell(first), row.cell(first + 1)) for row in rows)


def _is_header(row: Row) -> bool:
    cells = [cell.strip() for cell in row.cells if cell.strip()][:2]
    return len(cells) == 2 and all(is_heading(cell) or _HEADINGS.fullmatch(cell) for cell in cells)
