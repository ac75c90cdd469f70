"""An open project: its rows, their saves, and the drafts that are made meanwhile."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from dragoman.editor.aids import Aids
from dragoman.editor.drafting import Drafter
from dragoman.editor.outputs import OutputWriter, WrittenProject
from dragoman.editor.rows import Row, RowTable, Unit
from dragoman.errors import DragomanError
from dragoman.hypothesis import Hypothesis
from dragoman.project.characters import as_proper_names, collect_cast
from dragoman.project.journal import Revision
from dragoman.project.segment import FROM_EDITOR, Author, SegmentState, Sentence, digest
from dragoman.project.summary import Summary
from dragoman.text.lines import clean_control_characters, normalise
from dragoman.translate.translator import Translator
from dragoman.util.progress import hide_progress
from dragoman.util.threads import chunk_ranges
from dragoman.util.web.revisions import Change, LastChange

log = logging.getLogger("dragoman")

MAX_CHARACTERS = 100_000
_ROWS_AHEAD = 60  # After each confirmation, so many drafts below it are brought up to date unasked.
_REPETITIONS_AT_ONCE = 200
_WORD_CHOICES = 3
_BATCH_SECONDS = 0.1
_MAX_BATCH_SIZE = 200
_QUIET_SECONDS = 0.25  # Work in the background waits until the page has asked nothing for this long.
_RETRY_SECONDS = 10
_STATUSES = {"draft": SegmentState.DRAFT, "edited": SegmentState.EDITED, "confirmed": SegmentState.APPROVED}

Translation = Annotated[str, msgspec.Meta(max_length=MAX_CHARACTERS)]


class RowChange(Change):
    """A row as a page wants it. With the state `draft`, the row is the machine's again."""

    target: Translation
    state: Literal["draft", "edited", "confirmed"]
    draft: Translation | None = None  # This is the draft that the page showed.
    seconds: Annotated[float, msgspec.Meta(ge=0, le=1e8)] = 0.0  # These two are totals for the row.
    keystrokes: Annotated[int, msgspec.Meta(ge=0, le=10**9)] = 0


class EditSession:
    """A project that is open in the editor. Threads may share one."""

    def __init__(
        self, writer: OutputWriter, translator: Translator, sheet: Path | None = None, is_remote: bool = False
    ) -> None:
        """Bring the outputs up to date with the source, and read their segments."""
        written = writer.write()
        written.project.create_journal()
        # Only the first writing starts afresh.
        self.writer = replace(writer, options=replace(writer.options, force=False))
        self.summary = written.summary
        self.journal = written.project.journal
        self.project_name = written.project.name
        self.id = digest(str(writer.out.resolve()))
        sheet = sheet or written.character_sheet
        documents = [file.document for file in written.files if file.has_speakers or sheet]
        cast, notes = collect_cast(documents, sheet, translator) if documents else ({}, [])
        self.summary.notes += notes
        self.table = RowTable(writer.languages, self.journal)
        with_names = translator.with_names(as_proper_names(cast, documents))
        self.drafter = Drafter(with_names, self.table, cast, is_remote)
        self.drafter.set_terms(self.terms())
        self.aids = Aids(self.drafter)
        self.lock = threading.RLock()
        self.problem = ""  # This says why no drafts can be made just now.
        self.drafts_to_go = 0  # A delivery waits for these.
        self._writing_lock = threading.Lock()
        self._lessons = 0  # It grows whenever the drafts may have to change.
        self._cursor = 0
        self._urgent: list[Row] = []
        self._suggestion: tuple[Row, int, Hypothesis] | None = None
        self._requests = 0
        self._last_request = 0.0
        self._has_work = threading.Event()
        self._is_closed = threading.Event()
        self._background = threading.Thread(target=self._work_in_background, daemon=True)
        self._load(written)

    def start(self) -> None:
        """Draft the first rows, which also compiles the engine, and go on in the background."""
        first = self.first_row()
        if first:
            self._cursor = first.index
            self.try_refresh(self.table.rows[first.index : first.index + 3])
        if first and self.drafter.translator.capabilities.prefix and not self.problem:
            self.complete(first, "Xy z")
        self._background.start()

    def close(self) -> Summary:
        """Stop drafting, and write the outputs with the drafts that there are."""
        self._is_closed.set()
        self._has_work.set()
        return self._write()

    def first_row(self) -> Row | None:
        """Return where to go on: at the first unconfirmed row from the one that was saved last."""
        rows = self.table.rows
        latest = max(rows, key=lambda row: row.revision.changed_at if row.revision else 0, default=None)
        if latest is None:
            return None
        from_latest = [*rows[latest.index :], *rows[: latest.index]]
        return next((row for row in from_latest if not row.sentence.is_confirmed), latest)

    @contextmanager
    def attending(self, row: Row | None = None) -> Iterator[None]:
        """Hold back the work in the background while a person waits, and note which row they are at."""
        with self.lock:
            self._requests += 1
            if row and row.index != self._cursor:
                self._cursor = row.index
                self._has_work.set()
        try:
            yield
        finally:
            with self.lock:
                self._requests -= 1
                self._last_request = time.monotonic()

    def save(self, row: Row, change: RowChange) -> str | None:
        """Put a change on the disk, and learn from it. Return why it could not be confirmed, if so.

        A duplicate or late change is ignored. One that is based on an old revision raises `ConflictError`.
        """
        status = _STATUSES[change.state]
        text = clean_control_characters(change.target)
        refusal = None
        if status is SegmentState.APPROVED:
            text = text.strip()
            refusal = self.aids.markup_error(row, text)
            status = SegmentState.EDITED if refusal else status
        is_human = status is not SegmentState.DRAFT
        warnings = self.aids.check(row, text, status is SegmentState.APPROVED) if is_human else None
        with self.lock:
            row = self.table.by_id.get(row.id, row)
            last = row.revision
            last_change = LastChange(last.number, last.device, last.sequence) if last else LastChange()
            if not last_change.accepts(
                change.origin, (row.sentence.target, row.sentence.status) == (text, status)
            ):
                return refusal
            sentence = Sentence(
                start=row.sentence.start,
                end=row.sentence.end,
                target=text,
                status=status,
                author=Author.PERSON if is_human else Author.MACHINE,
                origin=FROM_EDITOR if is_human else "",
                changed_at=time.time_ns() if is_human else 0,
            )
            revisions = _new_revisions(row, sentence, change)
            sentences = [sentence if other is row else other.sentence for other in row.unit.rows]
            name = row.unit.file.name
            self.journal.write(
                [row.unit.journal_entry(sentences)], [(name, row.id, revision) for revision in revisions]
            )
            row.revision = revisions[-1]
            row.drafted_at = -1
            self.table.change(row, sentence, warnings)
            repetitions = self._learn(row.unit)
        if sentence.is_confirmed:
            self.aids.words.learn(row.source, text)
        self._follow(repetitions)
        return refusal

    def complete(self, row: Row, typed: str, completion: str | None = None) -> tuple[str, list[str]]:
        """Return a whole translation that starts with what was typed, and other words to go on with.

        A `completion` that the page shows already is kept.
        """
        cached = self._suggestion
        if row.is_machine_work or not cached or cached[:2] != (row, self._lessons):
            cached = self._suggestion = (row, self._lessons, self.drafter.suggestion(row))
        _, _, draft = cached
        if completion is None:
            completion = self.drafter.translator.complete_draft(row.source, typed, draft).text
        rest = completion.removeprefix(typed)
        return completion, self.aids.words.choose(row.source, typed, rest, draft.text, _WORD_CHOICES)

    def terms(self) -> list[tuple[str, str]]:
        """Return the terms that were added in the editor."""
        return self.journal.terms(self.project_name)

    def set_term(self, source: str, target: str | None) -> None:
        """Add a term, which stays as it is if it has no translation. None removes it."""
        source = normalise(source)
        if not any(map(str.isalpha, source)):
            raise DragomanError("a term needs a word; select one in the source")
        with self.lock:
            self.journal.set_term(self.project_name, source, None if target is None else normalise(target))
            self.drafter.set_terms(self.terms())
            self._lessons += 1
            for row in self.table.rows:
                if row.warnings is not None and source[:3].lower() in row.key.lower():
                    self.table.change(row, row.sentence)
        self._has_work.set()

    def refresh(self, rows: Iterable[Row]) -> None:
        """Bring the drafts of these rows up to date, and check the texts that people wrote."""
        lessons = self._lessons
        waiting = [row for row in rows if self._is_waiting(row)]
        for row in waiting:
            self._check(row)
        # A segment is stored whole, so each of its sentences needs a draft.
        blank = [other for row in waiting for other in row.unit.rows if other.state == "untranslated"]
        before = {row: row.sentence for row in [*waiting, *blank] if row.is_machine_work}
        drafts = self.drafter.draft(list(before)) if before else {}
        with self.lock:
            # A person may have typed into a row while its draft was made.
            untouched = [row for row in before if self._still_has(row, before[row])]
            self._store_drafts({row: drafts[row] for row in untouched if row in drafts})
            for row in untouched:
                row.drafted_at = lessons

    def _store_drafts(self, drafts: Mapping[Row, Sentence]) -> None:
        changed = {row: draft for row, draft in drafts.items() if draft != row.sentence}
        if changed:
            self.journal.write(
                unit.journal_entry([changed.get(row, row.sentence) for row in unit.rows])
                for unit in dict.fromkeys(row.unit for row in changed)
            )
        for row, draft in changed.items():
            self.table.change(row, draft)

    def _still_has(self, row: Row, sentence: Sentence) -> bool:
        return row.sentence is sentence and row is self.table.by_id.get(row.id)

    def deliver(self) -> Summary:
        """Bring every draft up to date, and write the outputs. A model that fails holds no work back."""
        rows = [row for row in self.table.rows if row.is_machine_work and self._is_waiting(row)]
        is_drafted = True
        with self.attending():
            for start, stop in chunk_ranges(len(rows), _MAX_BATCH_SIZE):
                self.drafts_to_go = len(rows) - start
                is_drafted = (
                    is_drafted and not self._is_closed.is_set() and self.try_refresh(rows[start:stop])
                )
            self.drafts_to_go = 0
            summary = self._write()
        if not is_drafted:
            summary.notes.append(f"Some drafts are missing or out of date: {self.problem}.")
        return summary

    def _write(self) -> Summary:
        with self._writing_lock, hide_progress():
            written = self.writer.write()
            self._load(written)
        return written.summary

    def _load(self, written: WrittenProject) -> None:
        with self.lock:
            self.table.load(written.files)
            units = [unit for of_file in self.table.units.values() for unit in of_file]
            self._note_foreign_edits(self.table.rows)
            if self.drafter.confirmed.load(units, written.files):
                self._lessons += 1
        self._has_work.set()

    def _note_foreign_edits(self, rows: Sequence[Row]) -> None:
        """Count an edit that was made in the file as a revision, so that no old page overwrites it."""
        revised = {}
        for row in rows:
            if row.revision and not row.is_machine_work and row.sentence.target != row.revision.target:
                revised[row] = _foreign_revision(row)
        if revised:
            self.journal.write([], [(row.unit.file.name, row.id, revised[row]) for row in revised])
        for row, revision in revised.items():
            row.revision = revision

    def _learn(self, unit: Unit) -> list[Row]:
        """Take a unit's confirmed sentences, and return the rows that repeat those which have changed."""
        keys = self.drafter.confirmed.update(unit)
        if not keys:
            return []
        self._lessons += 1
        return [
            row
            for key in keys
            for row in self.table.by_key.get(key, ())
            if row.unit is not unit or row.is_machine_work
        ]

    def _follow(self, repetitions: list[Row]) -> None:
        """Give repetitions their new translation: the first at once, and any others in the background."""
        with self.lock:
            for row in repetitions:
                if not row.is_machine_work:
                    self.table.change(row, row.sentence)  # Its consistency is checked again.
            drafts = [row for row in repetitions if row.is_machine_work]
            self._urgent += drafts[_REPETITIONS_AT_ONCE:]
        self.try_refresh(drafts[:_REPETITIONS_AT_ONCE])
        self._has_work.set()

    def try_refresh(self, rows: Iterable[Row]) -> bool:
        """Refresh rows, and note a failure in `problem`, since a person can work without drafts."""
        waiting = [row for row in rows if self._is_waiting(row)]
        try:
            self.refresh(waiting)
        except DragomanError as error:
            self.problem = str(error)
            return False
        if any(row.is_machine_work for row in waiting):
            self.problem = ""
        return True

    def _check(self, row: Row) -> None:
        sentence = row.sentence
        if not row.is_machine_work:
            warnings = self.aids.check(row, sentence.target, sentence.is_confirmed)
            with self.lock:
                if self._still_has(row, sentence):
                    self.table.change(row, sentence, warnings)

    def _is_waiting(self, row: Row) -> bool:
        return row.drafted_at < self._lessons if row.is_machine_work else row.warnings is None

    def _work_in_background(self) -> None:
        for _ in self.aids.prepare():
            if self._is_closed.is_set():
                return
        size = 4
        while self._has_work.wait() and self._wait_for_quiet():
            self._has_work.clear()
            rows = self._next_rows(size)
            if not rows:
                continue
            started = time.monotonic()
            if not self.try_refresh(rows):
                self._is_closed.wait(_RETRY_SECONDS)
            is_quick = time.monotonic() - started < _BATCH_SECONDS
            size = min(2 * size, _MAX_BATCH_SIZE) if is_quick else max(2, size // 2)
            self._has_work.set()

    def _wait_for_quiet(self) -> bool:
        """Wait until nobody has asked for anything for a moment. Return False once the session is closed."""
        while self._requests or time.monotonic() < self._last_request + _QUIET_SECONDS:
            if self._is_closed.wait(_QUIET_SECONDS / 5):
                break
        return not self._is_closed.is_set()

    def _next_rows(self, size: int) -> list[Row]:
        """Choose rows to work on: repetitions, those just below the person, and then any never seen."""
        with self.lock:
            rows = self.table.rows
            cursor = self._cursor
            urgent = self._urgent[:size]
            del self._urgent[:size]
        chosen = urgent or [row for row in rows[cursor : cursor + _ROWS_AHEAD] if self._is_waiting(row)]
        if not chosen:
            chosen = [row for row in (*rows[cursor:], *rows[:cursor]) if _is_unseen(row)]
        return chosen[:size]


def _is_unseen(row: Row) -> bool:
    if row.is_machine_work:
        return row.drafted_at < 0 and not row.sentence.basis
    return row.warnings is None


def _foreign_revision(row: Row) -> Revision:
    """Return a revision for a row's present text, which no page has saved."""
    sentence = row.sentence
    last = row.revision or Revision(
        number=0,
        line=row.unit.segment.line,
        start=sentence.start,
        source=row.source,
        target="",
        status=sentence.status,
    )
    return msgspec.structs.replace(
        last,
        number=last.number + 1,
        device="",
        sequence=0,
        changed_at=sentence.changed_at,
        target=sentence.target,
        status=sentence.status,
    )


def _new_revisions(row: Row, sentence: Sentence, change: RowChange) -> list[Revision]:
    """Return the revision for a change. Before a row's first, its history gets the text that it had."""
    last = row.revision or _foreign_revision(row)
    revisions = [] if row.revision else [last]
    if row.revision is None or row.is_machine_work:
        draft = row.sentence.target if change.draft is None else clean_control_characters(change.draft)
        last = msgspec.structs.replace(
            last, draft=draft, origin=row.sentence.origin, confidence=row.sentence.confidence
        )
    revision = msgspec.structs.replace(
        last,
        number=last.number + 1,
        device=change.device,
        sequence=change.sequence,
        changed_at=time.time_ns(),
        target=sentence.target,
        status=sentence.status,
        seconds=max(last.seconds, change.seconds),
        keystrokes=max(last.keystrokes, change.keystrokes),
    )
    return [*revisions, revision]
