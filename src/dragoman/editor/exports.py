"""What a job hands back beside its translation: a memory, the time that each sentence took, and terms."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from dragoman.editor.rows import RowTable, Unit
from dragoman.errors import DragomanError, FileError
from dragoman.formats.folders import walk_files
from dragoman.formats.inline import NativeCode, TextFragment
from dragoman.formats.tables import Sheet, write_workbook
from dragoman.formats.tmx import build_tmx_unit, merge_headers
from dragoman.formats.xml.inline_codes import SegmentPart
from dragoman.project.journal import Journal, Revision
from dragoman.project.segment import SegmentState, confirmed_pairs
from dragoman.report.tables import format_csv_rows
from dragoman.text.script import count_words, split_tokens
from dragoman.translate.memory.memory import masked_source
from dragoman.util.options import option
from dragoman.util.paths import printable

TABLE_SUFFIXES = (".csv", ".xlsx")
Cell = str | float
# Each heading has the width of its column in a workbook.
_TIME_COLUMNS = {
    "file": 20,
    "line": 7,
    "source": 45,
    "draft": 45,
    "translation": 45,
    "state": 11,
    "draft from": 14,
    "confidence": 11,
    "source words": 13,
    "seconds": 9,
    "keystrokes": 11,
    "character edits": 15,
    "word edits": 11,
    "edit rate": 9,
    "saved": 21,
}


def build_tmx(table: RowTable) -> bytes:
    """Return a TMX of the confirmed sentences, with their inline codes."""
    source_language, target_language = table.languages
    if not source_language or not target_language:
        raise DragomanError(f"a TMX needs both languages; give {option('--from')} and {option('--to')}")
    units: dict[str, int] = {}  # This has the time of each distinct unit's latest change.
    for unit in (unit for units_of_file in table.units.values() for unit in units_of_file):
        for source, sentence in confirmed_pairs(unit.segment.source, unit.sentences):
            sides = [_with_codes(unit, source), _with_codes(unit, sentence.target)]
            xml = build_tmx_unit((source_language, target_language), sides, unit.segment.context)
            units[xml] = max(sentence.changed_at, units.get(xml, 0))
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<tmx version="1.4">']
    lines += [merge_headers([], source_language), "<body>"]
    for xml, changed_at in units.items():
        date = f' changedate="{_format_time(changed_at, "%Y%m%dT%H%M%SZ")}"' if changed_at else ""
        lines.append(f"<tu{date}>{xml.removeprefix('<tu>')}")
    return "\n".join([*lines, "</body>", "</tmx>", ""]).encode()


def _with_codes(unit: Unit, text: str) -> list[SegmentPart]:
    """Split a text at its numbered tags, and give each the markup that the file has for it."""
    document = unit.file.document
    return [
        part._replace(native=document.code_markup(part)) if isinstance(part, NativeCode) else part
        for part in TextFragment(text, unit.codes).parts(text)
    ]


def build_times(table: RowTable, journal: Journal, name: Path) -> bytes:
    """Return a table of the effort that went into each sentence, in the format that `name` asks for."""
    rows = []
    labels = {name: units[0].file.label for name, units in table.units.items() if units}
    for output in [*table.units, *table.other_outputs]:
        label = labels.get(output) or printable(output)
        revisions = journal.latest_revisions(output)
        for row_id, revision in sorted(revisions.items(), key=lambda item: _place(table, *item)):
            if revision.device or revision.seconds:
                rows.append(_describe_effort(label, revision, row_id in table.by_id))
    return _build_table(Sheet("Times", list(_TIME_COLUMNS), rows, list(_TIME_COLUMNS.values())), name)


def _place(table: RowTable, row_id: str, revision: Revision) -> tuple[int, int, int]:
    row = table.by_id.get(row_id)
    return row.index if row else len(table.rows), revision.line, revision.start


def _describe_effort(label: str, revision: Revision, is_in_source: bool) -> list[Cell]:
    state = "confirmed" if revision.status is SegmentState.APPROVED else revision.status.value
    tokens = split_tokens(masked_source(revision.target))
    word_edits = Levenshtein.distance(split_tokens(masked_source(revision.draft)), tokens)
    return [
        label,
        revision.line,
        revision.source,
        revision.draft,
        revision.target,
        state if is_in_source else "source changed",
        revision.origin,
        "" if revision.confidence is None else revision.confidence,
        count_words(masked_source(revision.source)),
        round(revision.seconds, 1),
        revision.keystrokes,
        Levenshtein.distance(revision.draft, revision.target),
        word_edits,
        round(word_edits / max(1, len(tokens)), 3),
        _format_time(revision.changed_at, "%Y-%m-%dT%H:%M:%SZ"),
    ]


def build_terms(terms: Iterable[Sequence[str]], languages: Sequence[str | None], name: Path) -> bytes:
    """Return the terms that were added in the editor, as a glossary."""
    header = [language or side for language, side in zip(languages, ("source", "target"), strict=True)]
    return _build_table(Sheet("Terms", header, terms, (35, 35)), name)


def check_table_name(name: Path) -> None:
    """Refuse a name that asks for no known kind of table."""
    if name.suffix.lower() not in TABLE_SUFFIXES:
        raise FileError(name, "cannot be written; end its name in .csv or .xlsx")


def _build_table(sheet: Sheet, name: Path) -> bytes:
    if name.suffix.lower() == ".csv":
        return format_csv_rows([sheet.header, *sheet.rows]).encode()
    file = io.BytesIO()
    write_workbook(file, [sheet], name)
    return file.getvalue()


def _format_time(nanoseconds: int, pattern: str) -> str:
    return datetime.fromtimestamp(nanoseconds // 10**9, UTC).strftime(pattern)


def zip_folder(folder: Path, file: Path) -> None:
    """Pack a translated folder, without the records that hold its text."""
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for path in _files_to_send(folder):
            name = Path(folder.resolve().name, path.relative_to(folder)).as_posix()
            archive.write(path, printable(name))


def _files_to_send(folder: Path) -> Iterator[Path]:
    # A link may lead out of the folder, to a file that its owner never meant to send.
    for path in walk_files(folder, folder):
        if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
            yield path
