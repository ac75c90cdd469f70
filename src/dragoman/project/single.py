"""One document's way to its output: a file that a project keeps, or a stream."""

import codecs
import sys
from pathlib import Path

from dragoman.formats.document import Document
from dragoman.formats.registry import FORMATS
from dragoman.project.corrections import Corrections, Languages
from dragoman.project.folders import put_files
from dragoman.project.planning import Earlier, Job, plan, prepared
from dragoman.project.project import Project
from dragoman.project.segment import Record
from dragoman.project.summary import Summary
from dragoman.util.storage import is_device, write_bytes


def write_document(
    document: Document,
    kind: str,
    out: Path | None,
    job: Job,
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
            Path(name): data for name, data in written.companions().items() if name != out.name.lower()
        }
        if companions:
            with project.locked():
                put_files(project, companions, summary)
        for name in companions:
            summary.notes.append(f"The engine plays {out.parent / name}, if no other script lies beside it.")
    summary.add_skipped(document.source.path, document.skipped)


def update(
    project: Project, document: Document, kind: str, out: Path, job: Job, summary: Summary
) -> Document:
    """Bring one of a project's outputs up to date, count it, and return it as it reads back."""
    planned, notes = project.update(document, kind, out, job)
    summary.add_file(document.source.path, planned)
    summary.notes += notes
    return planned.document


def _write_stream(
    document: Document, kind: str, out: Path | None, job: Job, languages: Languages, summary: Summary
) -> None:
    path = document.source.path
    planned = plan(prepared(document, languages[1]), Earlier(Record()), job, Corrections(languages), "", path)
    if out:
        write_bytes(out, planned.data)
    else:
        sys.stdout.buffer.write(
            planned.data.removeprefix(codecs.BOM_UTF8) if FORMATS[kind].is_plain else planned.data
        )
    summary.add_file(path, planned)
