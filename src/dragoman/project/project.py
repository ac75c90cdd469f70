"""A `Project`: the outputs of one run, each kept in step with its record."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from dragoman.errors import DragomanError, FileError
from dragoman.formats.detection import check_output_name
from dragoman.formats.document import BilingualDocument, Document, TextUnit
from dragoman.formats.registry import FORMATS, open_document
from dragoman.formats.source import SourceFile, read_source
from dragoman.project.corrections import Corrections, Languages
from dragoman.project.edits import RestructuredError
from dragoman.project.migration import absorb
from dragoman.project.plan import (
    ExistingOutput,
    FillJob,
    OutputPlan,
    differ,
    merged,
    plan,
    prepared,
    read_earlier,
)
from dragoman.project.save import Copier, is_untouched_copy
from dragoman.project.segment import OutputRecord, Segment, digest
from dragoman.project.store import ProjectStore, contents_of, root_for
from dragoman.util.outputs import overwrite_hint, STATE_FOLDER, back_up
from dragoman.util.staging import StagedFile, clean_up_staging
from dragoman.util.storage import file_digest, write_compressed

_MOST_ATTEMPTS = 5


class Outcome(NamedTuple):
    plan: OutputPlan
    notes: list[str]


class _Found(NamedTuple):
    """An output and its record at one moment."""

    data: bytes
    changed_at: int
    record: OutputRecord | None
    version: int | None


class Project:
    """Its outputs are named by paths in the folder `out`, as the user gave it."""

    def __init__(self, out: Path, languages: Languages, force: bool = False, name: str = "") -> None:
        """`name` is that of the only output, or empty for a whole folder."""
        self.out, self.force = out, force
        self._base = out.resolve()
        self._store = ProjectStore(root_for(self._base, name))
        self._corrections = Corrections(languages)
        self._language, self._only = languages[1], name

    @property
    def has_records(self) -> bool:
        """Whether any run has left a record in its folder."""
        return self._store.exists

    def locked(self) -> AbstractContextManager[None]:
        """Keep other runs out. Without this, they wait only while an output is read or written."""
        return self._store.locked()

    def prepare(self, outputs: Collection[Path]) -> None:
        """Clear what killed runs left beside these outputs, and take over their earlier records."""
        with self._store.locked():
            folders = sorted({self._base, *(self._resolved(out).parent for out in outputs)})
            absorb(self._store, folders)
            for folder in (*folders, self._store.folder):
                clean_up_staging(folder)

    def gather_corrections(self, sources: Mapping[Path, Callable[[], Document]]) -> None:
        """Read people's edits in all outputs first, so that each reaches its repetitions in the others."""
        if self.force:
            return
        folder = self._widest_folder()
        recorded = [] if folder is None else list(map(self._path, self._store.names(folder)))
        for out in dict.fromkeys([*recorded, *sources]):
            # An output that cannot be read is reported when its own turn comes.
            with suppress(DragomanError, OSError):
                self._corrections.set_file(self._name(out), self._people_in(out, sources.get(out)))

    def update(self, document: Document, kind: str, out: Path, job: FillJob) -> Outcome:
        """Bring an output up to date. An edit that is saved in the meantime is merged too."""
        if out.is_dir():
            raise FileError(out, "is a folder; give -o the name of a file")
        check_output_name(out, kind, document.source.path)
        if out.is_file():
            document.check_replaceable(read_source(out))
        is_in_place = _is_same_file(document.source, out)
        source = document.source
        document = prepared(document, self._language)
        for _ in range(_MOST_ATTEMPTS):
            found = self._find(out)
            if is_in_place and found.data != source.data:
                raise FileError(out, "was changed while it was translated; run this again")
            if not self.force:
                _check_same_format(found, kind, out)
            try:
                earlier = self._earlier(document, out, found, job, is_in_place)
            except _UpToDateError as error:
                return Outcome(
                    OutputPlan(found.data, error.document, error.record, [], [], False), error.notes
                )
            planned = plan(document, earlier, job, self._corrections, self._name(out), out)
            depth = max(
                0 if self._only else len(out.relative_to(self.out).parts),
                found.record.depth if found.record else 0,
            )
            planned = planned._replace(record=replace(planned.record, kind=kind, depth=depth))
            needs_copy = planned.drops_work or self._starts_afresh(found, earlier, is_in_place, kind)
            notes = self._save(out, found, planned, needs_copy, source)
            if notes is not None:
                return Outcome(planned, notes)
        raise FileError(out, "keeps changing; close the program that writes it, and run this again")

    def review(self, document: Document, out: Path) -> list[tuple[TextUnit, Segment]]:
        """Give a document's units with their segments as they stand, people's latest edits included."""
        document = prepared(document, self._language)
        found, earlier = self._find(out), ExistingOutput(OutputRecord())
        if found.data.strip():
            earlier = read_earlier(document, SourceFile(out, found.data), found.record, self._language, 0)
        document, result = merged(document, earlier, self._corrections.languages)
        return list(zip(document.units, result.segments, strict=True))

    def record_of(self, out: Path) -> OutputRecord | None:
        """Give an output's record as the last run left it."""
        return self._find(out).record if self.has_records else None

    def copier(self) -> Copier:
        """Give the means to write the files that are no documents."""
        return Copier(self._store, self._base, self.force)

    def trials(self, but: Collection[Path]) -> Iterator[Path]:
        """List the outputs that `pseudo` made, and on which no person has worked."""
        for name in self._store.names(self._name(self.out)):
            out = self._path(name)
            record = None if out in but else self._store.read(name, only_people=True)
            is_trial = record and record.is_trial and not record.people
            if record and is_trial and (not out.exists() or digest(contents_of(out)) == record.rendered):
                yield out

    def remove(self, outputs: Collection[Path]) -> None:
        """Delete outputs with their records, and the folders that this leaves empty."""
        for out in outputs:
            out.unlink(missing_ok=True)
        for out in outputs:
            with suppress(OSError):
                for folder in out.relative_to(self.out).parents[:-1]:
                    (self.out / folder).rmdir()
            self._store.forget(self._name(out))

    def _widest_folder(self) -> str | None:
        """A run on a part of a translated folder must not undo the corrections that came from the rest."""
        own = self._name(self.out / self._only)
        folders = [] if self._only else [own]
        for name in self._store.names(own):
            record, parents = self._store.read(name, only_people=True), PurePosixPath(name).parents
            if record and 0 < record.depth <= len(parents):
                folders.append(str(parents[record.depth - 1]))
        return min(folders, key=lambda folder: len(PurePosixPath(folder).parts), default=None)

    def _find(self, out: Path) -> _Found:
        with self._store.locked():
            name, data = self._name(out), contents_of(out)
            changed_at = out.stat().st_mtime_ns if data else 0
            record = self._store.read(name) if data.strip() else None
            if data and record is None and is_untouched_copy(self._store, name, out):
                record = OutputRecord(output=digest(data), rendered=digest(data))
            return _Found(data, changed_at, record, self._store.version(name))

    def _earlier(
        self, document: Document, out: Path, found: _Found, job: FillJob, is_in_place: bool
    ) -> ExistingOutput:
        record, output = found.record, SourceFile(out, found.data)
        if self.force or not found.data.strip():
            return ExistingOutput(
                OutputRecord(), is_in_place=is_in_place and isinstance(document, BilingualDocument)
            )
        if is_in_place and not isinstance(document, BilingualDocument):
            if record and (record.output, record.maker) == (digest(found.data), job.maker):
                raise _UpToDateError(document, record, [])
            if record and not differ(record.language, self._language) and _is_translation(document, record):
                problem = f"is a translation already; translate its source, which is kept in {STATE_FOLDER}"
                raise FileError(out, f"{problem}, or add --force")
            return ExistingOutput(OutputRecord())
        if is_in_place and record is None:
            return ExistingOutput(OutputRecord(), is_in_place=True)
        try:
            earlier = read_earlier(document, output, record, self._language, found.changed_at)
        except RestructuredError:
            if record and record.rendered == digest(found.data) and not record.people:
                return ExistingOutput(
                    OutputRecord()
                )  # Nobody has changed it, but it is now read in another way.
            if record is None or (record.input, record.maker) != (digest(document.source.data), job.maker):
                raise
            note = f"{out} is left as it is, since a person added or removed segments in it."
            raise _UpToDateError(document.reopen(output), record, [note]) from None
        return earlier._replace(is_in_place=is_in_place)

    def _starts_afresh(self, found: _Found, earlier: ExistingOutput, is_in_place: bool, kind: str) -> bool:
        """Tell whether a file that holds more than a machine's work is replaced without being merged."""
        if earlier.is_in_place:
            # A workbook is built anew, while a catalogue keeps every other byte.
            return FORMATS[kind].is_binary and earlier.record.rendered != digest(found.data)
        if earlier.output is not None:
            return False
        record = found.record
        return is_in_place or record is None or record.rendered != digest(found.data) or bool(record.people)

    def _save(
        self, out: Path, found: _Found, planned: OutputPlan, needs_copy: bool, source: SourceFile
    ) -> list[str] | None:
        """Write an output with its record. Return notes for the user, or None if it has changed."""
        name, record, data = self._name(out), planned.record, planned.data
        mode = source.path.stat().st_mode & 0o777 | 0o600 if _is_read_from_file(source) else None
        with self._store.locked():
            if self._store.version(name) != found.version or contents_of(out) != found.data:
                return None
            if mode is not None:
                self._store.keep_private(mode)
            if data == found.data and out.exists():
                if record != found.record:
                    self._store.write(name, record)
                return []
            draft = StagedFile(out)
            try:
                write_compressed(draft.path, data, out.suffix)
                draft.finish(mode)
                copies = [back_up(out, self._store.folder)] if needs_copy and found.data.strip() else []
                old = draft.hold_old()
                before = file_digest(old) if old else None
                if contents_of(out) != found.data:
                    return None
                self._store.publish(name, record, draft, digest(found.data))
                if old and file_digest(old) != before:
                    copies.append(back_up(old, self._store.folder, out.name))
            finally:
                draft.discard()
        return [f"{out} as it was before is kept as {self._shown(copy)}." for copy in copies]

    def _people_in(self, out: Path, open_source: Callable[[], Document] | None) -> list[Segment]:
        record, data = self._store.read(self._name(out), only_people=True), contents_of(out)
        if not data.strip() or (record and differ(record.language, self._language)):
            return []
        if record and record.output == digest(data):
            return record.people
        found = self._find(out)
        if open_source:
            document = open_source()
        elif record and record.kind:  # Its source has gone, perhaps to another name.
            document = open_document(SourceFile(out, data), record.kind)
        else:
            return []
        if record is None and _is_same_file(document.source, out):
            return []
        return read_earlier(
            document, SourceFile(out, data), found.record, self._language, found.changed_at
        ).record.people

    def _resolved(self, out: Path) -> Path:
        return self._base / out.relative_to(self.out) if out.is_relative_to(self.out) else out

    def _name(self, out: Path) -> str:
        return self._resolved(out).relative_to(self._store.root).as_posix()

    def _path(self, name: str) -> Path:
        return self._shown(self._store.root / name)

    def _shown(self, path: Path) -> Path:
        return self.out / path.relative_to(self._base) if path.is_relative_to(self._base) else path


class _UpToDateError(Exception):
    """An output must stay as it is, and that is what the user asked for."""

    def __init__(self, document: Document, record: OutputRecord, notes: list[str]) -> None:
        self.document, self.record, self.notes = document, record, notes


def _check_same_format(found: _Found, kind: str, out: Path) -> None:
    """Another format cuts the text into other segments, among which a person's edits could not be found."""
    record = found.record
    if record is None or record.kind in ("", kind):
        return
    recorded = FORMATS.get(record.kind)
    if recorded and recorded.is_plain and FORMATS[kind].is_plain:
        return
    if record.people or record.rendered != digest(found.data):
        problem = f"was translated as {record.kind}, and has been edited; add --format {record.kind}"
        raise FileError(out, f"{problem}, or {overwrite_hint()}")


def _is_translation(document: Document, record: OutputRecord) -> bool:
    """Tell the output of a run in place, edited or not, from a new source that has replaced it."""
    words = {word for unit in document.units for word in unit.source.split()}
    sources = {word for segment in record.segments for word in segment.source.split()}
    targets = {word for segment in record.segments for word in segment.target.split()}
    return len(words & targets) > len(words & sources)


def _is_read_from_file(source: SourceFile) -> bool:
    """A source that was made up, as a game's empty entries are, has the name of its output."""
    return not source.is_generated and source.path.is_file()


def _is_same_file(source: SourceFile, out: Path) -> bool:
    return _is_read_from_file(source) and out.exists() and source.path.samefile(out)
