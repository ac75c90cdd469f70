"""Bringing other records into a store: those of format 1, and those in subfolders."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from dragoman.formats.registry import document_spec
from dragoman.project.segment import FROM_OUTPUT, Author, OutputRecord, Segment, SegmentState, digest
from dragoman.project.store import DATABASE, FORMAT, ProjectStore, read_output
from dragoman.util.outputs import STATE_FOLDER, back_up
from dragoman.util.storage import check_format_version

_COPIES_RECORD = "copied files"
_NUMBERED_COPY = re.compile(r"\d+-(.+)", re.DOTALL)
# What was inserted may have been a machine's draft. It is kept, but it corrects no other segment.
_AUTHORS = {
    "nobody": (Author.NOBODY, SegmentState.UNTRANSLATED, ""),
    "machine": (Author.MACHINE, SegmentState.DRAFT, "a model"),
    "insert": (Author.PERSON, SegmentState.DRAFT, "an earlier file"),
    "person": (Author.PERSON, SegmentState.EDITED, FROM_OUTPUT),
}


class _Entry1(msgspec.Struct, frozen=True, array_like=True):
    source: str
    places: list[str]
    author: Literal["nobody", "machine", "insert", "person"]


class _Record1(msgspec.Struct, frozen=True, kw_only=True):
    """Format 1 kept a JSON file of digests beside each output."""

    format: int
    input: str
    output: str
    entries: list[_Entry1] = []
    copies: dict[str, str] = {}


def migrate(store: ProjectStore, folders: Iterable[Path]) -> None:
    """Move into a store what is known of the outputs in these folders below its root."""
    for folder in folders:
        if not (folder / STATE_FOLDER).is_dir():
            continue
        _migrate_format_1(store, folder)
        if folder != store.root:
            _migrate_inner_store(store, ProjectStore(folder))
            _move_copies(folder / STATE_FOLDER, store.folder)


def _migrate_format_1(store: ProjectStore, folder: Path) -> None:
    migrated = []
    for path in sorted((folder / STATE_FOLDER).glob("*.json")):
        try:
            old = msgspec.json.decode(path.read_bytes(), type=_Record1)
        except (ValueError, IsADirectoryError):  # It is damaged, or is the copy of a user's own JSON file.
            continue
        check_format_version(folder / path.stem, old.format, FORMAT)
        for name, copy_digest in old.copies.items():
            store.set_copy(_name_in(store, folder / name), [copy_digest])
        if path.stem != _COPIES_RECORD:
            _import_record(store, folder / path.stem, _convert_record(old, Path(path.stem)))
        migrated.append(path)
    store.commit()
    for path in migrated:
        path.unlink()


def _convert_record(old: _Record1, out: Path) -> OutputRecord:
    """Convert a record. It has no texts and no digest of its output, so the next run reads the output."""
    segments = []
    slot = 0
    for number, entry in enumerate(old.entries, 1):
        author, status, origin = _AUTHORS[entry.author]
        written = tuple(entry.places)
        segments.append(
            Segment(
                id=number,
                key=entry.source,
                author=author,
                status=status,
                origin=origin,
                written=written,
                slot=slot,
            )
        )
        slot += len(written)
    spec = document_spec(out)
    kind = "lines" if spec and spec.name == "markdown" else ""  # That release knew no Markdown.
    return OutputRecord(
        kind=kind, input=old.input, rendered=old.output, last_id=len(segments), segments=segments
    )


def _migrate_inner_store(store: ProjectStore, inner: ProjectStore) -> None:
    if not (inner.folder / DATABASE).exists():
        return
    with inner.locked():
        for name in inner.names():
            record = inner.read(name)
            if record:
                _import_record(store, inner.root / name, record)
        for name, digests in inner.copies().items():
            store.set_copy(_name_in(store, inner.root / name), digests)
        store.keep_private((inner.folder / DATABASE).stat().st_mode)
        store.commit()
        inner.delete()


def _import_record(store: ProjectStore, out: Path, record: OutputRecord) -> None:
    """Store a record. Of two records of one output, the one that describes the present file wins."""
    name = _name_in(store, out)
    if store.version(name) is None or digest(read_output(out)) in (record.output, record.rendered):
        store.write(name, record)


def _move_copies(old: Path, new: Path) -> None:
    """Move the numbered backups from one `.dragoman` folder to another, where they get new numbers."""
    for path in sorted(old.iterdir(), key=lambda path: (len(path.name), path.name)):
        match = _NUMBERED_COPY.fullmatch(path.name)
        if match and path.is_file():
            back_up(path, new, match[1])
            path.unlink()
    with suppress(OSError):  # It holds something else too.
        old.rmdir()


def _name_in(store: ProjectStore, path: Path) -> str:
    return path.relative_to(store.root).as_posix()
