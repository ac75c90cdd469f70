"""Segments as the rows of a spreadsheet, for proofreading."""

import io
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, TextUnit, UnitTranslation
from dragoman.formats.inline import TextFragment
from dragoman.formats.source import SourceFile
from dragoman.formats.tables import Table, read_workbook, write_xlsx
from dragoman.util.paths import StrPath

_WIDTHS = (18, 7, 16, 14, 60, 60, 11, 0, 30, 13, 40, 0, 0)
_APPROVALS = ("approved", "approve", "ok", "yes", "x", "done", "final")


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
    state: str = ""
    flags: str = ""
    suggestion: str = ""  # hidden: what a model wrote into this sheet
    setting: str = ""  # hidden: what tells a repeated segment from its likes

    @property
    def is_approved(self) -> bool:
        """Whether the proofreader has marked the row as right."""
        return self.state.strip().lower() in _APPROVALS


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


def write_workbook(records: Iterable[Record], name: StrPath) -> bytes:
    write_xlsx(data := io.BytesIO(), [field.title() for field in Record._fields], records, name, _WIDTHS)
    return data.getvalue()


class ReviewSheet(BilingualDocument):
    """Of a person's changes, the translations, the approvals and the comments are carried over."""

    languages = None, None

    def __init__(self, source: SourceFile, rows: Sequence[tuple[int, Record]] | None = None) -> None:
        super().__init__(source)
        self._is_as_read = rows is None
        self._rows = list(
            read_records(read_workbook(source.data, source.path), source.path) if rows is None else rows
        )
        self.units = [
            TextUnit(
                line,
                one.source,
                [TextFragment(one.source)],
                one.speaker,
                scene=one.scene,
                key=f"{one.occurrence}\0{one.source}",
                target=one.translation,
                finished=bool(one.translation) and (one.is_approved or one.translation != one.suggestion),
            )
            for line, one in self._rows
        ]
        self.characters = [one.speaker for _, one in self._rows if one.speaker]

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        if self._is_as_read and not translations:
            return self.source.data
        records = (
            _suggested(one, translations[at]) if at in translations else one
            for at, (_, one) in enumerate(self._rows)
        )
        return write_workbook(records, self.source.path)

    def inherit(self, earlier: Self, keys: Collection[str]) -> Self:
        theirs = {unit.key: one for unit, (_, one) in zip(earlier.units, earlier._rows, strict=True)}
        rows = []
        for unit, (line, one) in zip(self.units, self._rows, strict=True):
            old = theirs.get(unit.key, one)
            is_edited = unit.key in keys and old.translation != old.draft
            if is_edited or (old.is_approved and old.translation == one.translation):
                one = old._replace(
                    file=one.file, line=one.line, scene=one.scene, speaker=one.speaker, setting=one.setting
                )
            rows.append((line, one._replace(comment=old.comment or one.comment)))
        return type(self)(self.source, rows)


def _suggested(record: Record, translation: UnitTranslation) -> Record:
    text, flags = translation.texts[0], "; ".join(translation.flags)
    return record._replace(
        translation=text, suggestion=text, state="flagged" if flags else "draft", flags=flags
    )
