"""The editor's journal: each segment as the page last showed it, and every change that a person made.

A save must be quick, and must not wait for a run that holds the project's lock. So the editor writes only
here, and every run merges what the journal has gained since its output was last written.
"""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from dragoman.errors import FileError
from dragoman.project.segment import Author, Segment, SegmentState
from dragoman.util.outputs import back_up
from dragoman.util.storage import check_format_version

FORMAT = 1
JOURNAL = "editor.sqlite"
_LOCK_TIMEOUT_SECONDS = 30
# Serial numbers start from the time, so that they go on growing if the file is deleted and made again.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS segments (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB NOT NULL, id INTEGER NOT NULL,
    is_human INTEGER NOT NULL, entry TEXT NOT NULL,
    UNIQUE (name, id)
);
INSERT INTO sqlite_sequence SELECT 'segments', CAST(julianday('now') * 86400000 AS INTEGER) * 1000
    WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence);
CREATE TABLE IF NOT EXISTS revisions (
    sentence TEXT, number INTEGER, name BLOB NOT NULL, revision TEXT NOT NULL, PRIMARY KEY (sentence, number)
);
CREATE INDEX IF NOT EXISTS revisions_by_name ON revisions (name);
CREATE TABLE IF NOT EXISTS terms (project BLOB, source TEXT, target TEXT, UNIQUE (project, source));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class JournalEntry(msgspec.Struct, frozen=True, kw_only=True):
    """A segment as the editor has it."""

    segment: Segment
    position: int
    language: str | None
    seen: int  # This is the `changed_at` that the segment had when the editor read it.


class Revision(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One version of a sentence's translation, with the effort that the sentence had taken by then."""

    number: int
    device: str = ""  # It is empty for a text that did not come from a page.
    sequence: int = 0
    changed_at: int = 0
    line: int
    start: int
    source: str
    target: str
    status: SegmentState
    draft: str = ""  # The person started from this text.
    origin: str = ""  # This is where that came from.
    confidence: float | None = None
    seconds: float = 0.0
    keystrokes: int = 0


class PendingEntries(NamedTuple):
    """The entries that an output does not have yet, and the serial number of the journal's latest."""

    entries: list[JournalEntry]
    serial: int


class Journal:
    """The file `editor.sqlite`. A change is on the disk when its method returns. Threads may share one.

    Outputs are named as in the `ProjectStore` beside it.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self._lock = threading.Lock()

    def create(self, mode: int) -> None:
        """Make the file, and let nobody read it whom `mode` excludes."""
        self.path.touch(mode)
        self.path.chmod(self.path.stat().st_mode & mode)

    def pending(self, name: str, after: int, only_human: bool = False) -> PendingEntries:
        """Return an output's entries that were written after the serial number `after`, in their order."""
        rows = self._query(
            "SELECT serial, entry FROM segments WHERE name = ? AND serial > ? AND is_human >= ?",
            os.fsencode(name),
            after,
            only_human,
        )
        entries = [msgspec.json.decode(entry, type=JournalEntry) for _, entry in rows]
        entries.sort(key=lambda entry: entry.position)
        return PendingEntries(entries, max((serial for serial, _ in rows), default=after))

    def write(
        self, entries: Iterable[tuple[str, JournalEntry]], revisions: Iterable[tuple[str, str, Revision]] = ()
    ) -> None:
        """Store entries by their outputs' names, together with revisions by name and sentence."""
        with self._transaction() as database:
            database.executemany(
                "INSERT OR REPLACE INTO segments VALUES (NULL, ?, ?, ?, ?)",
                (
                    (os.fsencode(name), entry.segment.id, entry.segment.author is Author.PERSON, _json(entry))
                    for name, entry in entries
                ),
            )
            database.executemany(
                "INSERT INTO revisions VALUES (?, ?, ?, ?)",
                (
                    (sentence, revision.number, os.fsencode(name), _json(revision))
                    for name, sentence, revision in revisions
                ),
            )

    def has_revisions(self, name: str) -> bool:
        """Tell whether a person has ever saved a sentence of an output."""
        return bool(self._query("SELECT 1 FROM revisions WHERE name = ? LIMIT 1", os.fsencode(name)))

    def history(self, sentence: str) -> list[Revision]:
        """Return a sentence's revisions, the earliest first."""
        rows = self._query("SELECT revision FROM revisions WHERE sentence = ? ORDER BY number", sentence)
        return [msgspec.json.decode(revision, type=Revision) for (revision,) in rows]

    def latest_revisions(self, name: str) -> dict[str, Revision]:
        """Return the last revision of each of an output's sentences that has one."""
        rows = self._query(
            "SELECT sentence, revision, max(number) FROM revisions WHERE name = ? GROUP BY sentence",
            os.fsencode(name),
        )
        return {sentence: msgspec.json.decode(revision, type=Revision) for sentence, revision, _ in rows}

    def terms(self, project: str) -> list[tuple[str, str]]:
        """Return the terms that were added to a project, in order."""
        query = "SELECT source, target FROM terms WHERE project = ? ORDER BY rowid"
        return self._query(query, os.fsencode(project))

    def set_term(self, project: str, source: str, target: str | None) -> None:
        """Add a term or change its translation. None removes it."""
        values = (os.fsencode(project), source)
        with self._transaction() as database:
            database.execute("DELETE FROM terms WHERE project = ? AND source = ?", values)
            if target is not None:
                database.execute("INSERT INTO terms VALUES (?, ?, ?)", (*values, target))

    def forget(self, name: str) -> Path | None:
        """Drop all work on an output. If a person did any, return the backup that has it."""
        encoded = os.fsencode(name)
        if not self._query("SELECT 1 FROM segments WHERE name = ? LIMIT 1", encoded):
            return None
        has_work = self.has_revisions(name)
        with self._transaction() as database:
            database.execute("BEGIN IMMEDIATE")  # Nobody may write while the file is copied.
            backup = back_up(self.path, self.path.parent) if has_work else None
            database.execute("DELETE FROM segments WHERE name = ?", (encoded,))
            database.execute("DELETE FROM revisions WHERE name = ?", (encoded,))
        return backup

    def _query(self, statement: str, *values: object) -> list[tuple]:  # type: ignore[type-arg]
        if not self.path.exists():
            return []
        with self._transaction() as database:
            return database.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Open the file anew each time, so that a save fails if the file has been deleted meanwhile."""
        database = None
        try:
            with self._lock:
                address = f"{self.path.absolute().as_uri()}?mode=rw"
                database = sqlite3.connect(address, timeout=_LOCK_TIMEOUT_SECONDS, uri=True)
                database.execute("PRAGMA trusted_schema = OFF")
                [(format_version,)] = database.execute("PRAGMA user_version")
                check_format_version(self.path, format_version, FORMAT)
                if format_version == 0:
                    database.executescript(_SCHEMA)
                with database:
                    yield database
        except sqlite3.Error as error:
            remedy = "check its permissions and the free space, or restore it from a backup"
            raise FileError(self.path, f"cannot be used ({error}); {remedy}") from None
        finally:
            if database:
                database.close()


def _json(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()
