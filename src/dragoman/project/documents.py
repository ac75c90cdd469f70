"""Opening an input as the user asks."""

import codecs
import sys
from dataclasses import dataclass
from pathlib import Path

from dragoman.errors import DragomanError, FileError
from dragoman.formats.detection import detect_format
from dragoman.formats.document import Document, GameScript
from dragoman.formats.games.base import Game, GameOptions
from dragoman.formats.games.detection import find_game
from dragoman.formats.games.fonts import read_font
from dragoman.formats.registry import FORMATS, open_document
from dragoman.formats.source import SourceFile, read_source
from dragoman.project.corrections import Corrections, Languages
from dragoman.project.folders import put_files
from dragoman.project.plan import ExistingOutput, FillJob, plan, prepared
from dragoman.project.project import Project
from dragoman.project.segment import OutputRecord, digest
from dragoman.project.summary import Summary
from dragoman.text.compression import read_bytes
from dragoman.util.storage import is_device, write_bytes

_NARROWEST, _WIDEST = 10, 500


@dataclass(frozen=True)
class DocumentOptions:
    format: str | None = None
    encoding: str | None = None
    force: bool = False
    font: Path | None = None
    width: int | None = None

    def __post_init__(self) -> None:
        if self.width is not None and not _NARROWEST <= self.width <= _WIDEST:
            raise DragomanError(f"--width takes the letters in a row, from {_NARROWEST} to {_WIDEST}")

    def fingerprint(self) -> str:
        """Give the options that shape an output, or nothing if there are none."""
        given = [self.encoding, self.width, self.font and digest(read_bytes(self.font))]
        return " ".join(map(str, given)) if any(given) else ""

    def open_game(self, path: Path, language: str | None) -> Game | None:
        wishes = GameOptions(language, self.encoding, read_font(self.font) if self.font else None, self.width)
        if (game := find_game(path, wishes, self.format)) is None and self.font:
            raise FileError(path, "is not a game's folder, and only a game takes a font; leave out --font")
        return game

    def format_name(self, path: Path) -> str:
        return detect_format(path, self.format)

    def read_document(self, path: Path) -> Document:
        if path.is_dir():
            raise FileError(path, "is a folder, and holds no game; give one of its files")
        return self.parse(read_source(path, self.encoding), self.format_name(path))

    def parse(self, source: SourceFile, kind: str) -> Document:
        document = open_document(source, kind)
        return (
            document.with_row_width(self.width)
            if self.width and isinstance(document, GameScript)
            else document
        )


# One document's way to its output: a file that a project keeps, or a stream.


def write_document(
    document: Document,
    kind: str,
    out: Path | None,
    job: FillJob,
    languages: Languages,
    force: bool,
    summary: Summary,
) -> None:
    """Fill a document by a job, and write it to `out`, or else to standard output."""
    if out is None or is_device(out):
        _write_stream(document, kind, out, job, languages, summary)
    else:
        project = Project(out.parent, languages, force, out.name)
        project.prepare([out])
        with project.locked():
            project.gather_corrections({})
        written = update(project, document, kind, out, job, summary)
        companions = {
            Path(name): data for name, data in written.companion_files().items() if name != out.name.lower()
        }
        if companions:
            with project.locked():
                put_files(project, companions, summary)
        for name in companions:
            summary.notes.append(f"The engine plays {out.parent / name}, if no other script lies beside it.")
    summary.add_skipped(document.source.path, document.skipped)


def update(
    project: Project, document: Document, kind: str, out: Path, job: FillJob, summary: Summary
) -> Document:
    """Bring one of a project's outputs up to date, count it, and return it as it reads back."""
    planned, notes = project.update(document, kind, out, job)
    summary.add_file(document.source.path, planned)
    summary.notes += notes
    return planned.document


def _write_stream(
    document: Document, kind: str, out: Path | None, job: FillJob, languages: Languages, summary: Summary
) -> None:
    path = document.source.path
    planned = plan(
        prepared(document, languages[1]),
        ExistingOutput(OutputRecord()),
        job,
        Corrections(languages),
        "",
        path,
    )
    if out:
        write_bytes(out, planned.data)
    else:
        sys.stdout.buffer.write(
            planned.data.removeprefix(codecs.BOM_UTF8) if FORMATS[kind].is_plain else planned.data
        )
    summary.add_file(path, planned)
