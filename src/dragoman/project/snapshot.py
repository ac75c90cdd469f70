"""An output as a run finds it, and the rules for whether it may be replaced."""

from pathlib import Path
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.formats.detection import check_output_name
from dragoman.formats.document import Document
from dragoman.formats.registry import FORMATS
from dragoman.formats.source import SourceFile, read_source
from dragoman.project.plan import (
    ExistingOutput,
)
from dragoman.project.segment import OutputRecord, digest
from dragoman.util.options import option
from dragoman.util.outputs import overwrite_hint


class Snapshot(NamedTuple):
    """An output and its record at one moment."""

    data: bytes
    changed_at: int
    record: OutputRecord | None
    version: int | None

    def holds_only_machine_work(self) -> bool:
        """Tell whether the file is as a run rendered it, and has no human translation."""
        record = self.record
        return record is not None and record.rendered == digest(self.data) and not record.human_segments


def check_output_path(document: Document, format_name: str, out: Path) -> None:
    """Refuse a name that cannot take a document's translation."""
    if out.is_dir():
        raise FileError(out, f"is a folder; give {option('-o')} the name of a file")
    check_output_name(out, format_name, document.source.path)
    if out.is_file():
        document.check_replaceable(read_source(out))


def check_same_format(snapshot: Snapshot, format_name: str, out: Path) -> None:
    """Refuse another format for an edited output, since its edits could not be found among other segments."""
    record = snapshot.record
    if record is None or record.kind in ("", format_name):
        return
    recorded_format = FORMATS.get(record.kind)
    if recorded_format and recorded_format.is_plain and FORMATS[format_name].is_plain:
        return
    if not snapshot.holds_only_machine_work():
        problem = f"was translated as {record.kind}, and has been edited"
        raise FileError(out, f"{problem}; add {option('--format', record.kind)}, or {overwrite_hint()}")


def replaces_unmerged(
    snapshot: Snapshot, existing: ExistingOutput, is_in_place: bool, format_name: str
) -> bool:
    """Tell whether a file that holds more than a machine's work is replaced without being merged."""
    if existing.is_in_place:
        # A workbook is built anew, while a catalogue keeps every other byte.
        return FORMATS[format_name].is_binary and existing.record.rendered != digest(snapshot.data)
    if existing.output is not None:
        return False
    return is_in_place or not snapshot.holds_only_machine_work()


def is_translation(document: Document, record: OutputRecord) -> bool:
    """Tell the output of a run in place, edited or not, from a new source that has replaced it."""
    words = {word for unit in document.units for word in unit.source.split()}
    sources = {word for segment in record.segments for word in segment.source.split()}
    targets = {word for segment in record.segments for word in segment.target.split()}
    return len(words & targets) > len(words & sources)


def is_read_from_file(source: SourceFile) -> bool:
    """Tell a real file from a generated source, such as a game's empty entries, named as its output."""
    return not source.is_generated and source.path.is_file()


def is_same_file(source: SourceFile, out: Path) -> bool:
    """Tell whether a document is translated in place."""
    return is_read_from_file(source) and out.exists() and source.path.samefile(out)
