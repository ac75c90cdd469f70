"""The `.dragoman` folder: one SQLite file for the outputs below it, a lock, and copies of people's files."""

import logging
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec
import portalocker
from msgspec.structs import replace

from dragoman.errors import FileError
from dragoman.project.segment import Author, OutputRecord, Segment, digest
from dragoman.text.compression import read_bytes
from dragoman.util.outputs import STATE_FOLDER, back_up
from dragoman.util.staging import StagedFile
from dragoman.util.storage import check_format_version

log = logging.getLogger("dragoman")

FORMAT = 2
DATABASE = "project.sqlite"
LOCK = "lock"
_FOLDER_RETRIES = 20

# A version is pending from just before its output is replaced until just after.
# For that time, its column `draft` names the staging folder of the new file.
_SCHEMA = f"""
BEGIN;
CREATE TABLE versions (
    id INTEGER PRIMARY KEY, name BLOB NOT NULL, record TEXT NOT NULL, draft BLOB, replaces TEXT
);
CREATE INDEX versions_by_name ON versions (name);
CREATE INDEX pending_versions ON versions (id) WHERE draft IS NOT NULL;
CREATE TABLE segments (
    version INTEGER, position INTEGER, is_retired INTEGER NOT NULL, author TEXT NOT NULL,
    segment TEXT NOT NULL,
    PRIMARY KEY (version, position)
);
CREATE TABLE copies (name BLOB, digest TEXT, is_generated INTEGER NOT NULL, PRIMARY KEY (name, digest));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_CORRUPTION_ERRORS = ("SQLITE_NOTADB", "SQLITE_CORRUPT")
_DECODE_SEGMENT = msgspec.json.Decoder(Segment).decode


class ProjectStore:
    """The records of all outputs below one folder. It must be used inside `locked`.

    An output's name is its path below `root`, with slashes.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / STATE_FOLDER
        self._path = self.folder / DATABASE
        self._connection: sqlite3.Connection | None = None
        self._is_locked = False

    @property
    def exists(self) -> bool:
        """Tell whether the folder holds records, of this format or an earlier one."""
        return self._path.exists() or any(self.folder.glob("*.json"))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out, and first complete or undo the write of any that was killed."""
        if self._is_locked:
            yield
            return
        new_folders = [folder for folder in (self.folder, *self.folder.parents) if not folder.exists()]
        lock = self._acquire()
        self._is_locked = True
        try:
            self._open()
            yield
            self.commit()
        except sqlite3.Error as error:
            remedy = "delete it" if _is_corruption(error) else "check its permissions and the free space"
            raise FileError(self._path, f"cannot be used ({error}); {remedy}") from None
        finally:
            self._is_locked = False
            self._close()
            self._release(lock, new_folders)

    def names(self, prefix: str = "") -> list[str]:
        """List the outputs in a folder and below it."""
        rows = self._query("SELECT name FROM versions WHERE draft IS NULL ORDER BY name")
        names = [os.fsdecode(encoded_name) for (encoded_name,) in rows]
        return [name for name in names if _is_below(name, prefix)]

    def version(self, name: str) -> int | None:
        """Give a number that changes whenever an output's record does."""
        rows = self._query("SELECT id FROM versions WHERE name = ? AND draft IS NULL", os.fsencode(name))
        return rows[0][0] if rows else None

    def read(self, name: str, only_human: bool = False) -> OutputRecord | None:
        """Read an output's record. A damaged one is as good as none, and then nothing is overwritten."""
        version = self.version(name)
        if version is None:
            return None
        [(text,)] = self._query("SELECT record FROM versions WHERE id = ?", version)
        rows = self._query(
            "SELECT is_retired, segment FROM segments WHERE version = ? AND author LIKE ? ORDER BY position",
            version,
            Author.PERSON.value if only_human else "%",
        )
        try:
            return replace(
                msgspec.json.decode(text, type=OutputRecord),
                segments=[_DECODE_SEGMENT(segment) for is_retired, segment in rows if not is_retired],
                retired=[_DECODE_SEGMENT(segment) for is_retired, segment in rows if is_retired],
            )
        except msgspec.DecodeError:
            return None

    def write(self, name: str, record: OutputRecord) -> None:
        """Store the record of an output that stays as it is."""
        self._keep_only(name, self._insert(name, record, None, None))
        self.commit()

    def publish(self, name: str, record: OutputRecord, staged: StagedFile, replaces: str) -> None:
        """Replace an output and its record together. `replaces` is the digest of the output as it is now."""
        version = self._insert(name, record, os.fsencode(staged.folder.name), replaces)
        try:
            self.commit()
            staged.publish()
        except BaseException:
            # The staged file is about to be removed, and with it the proof that it was not published.
            self._resolve_pending()
            raise
        self._keep_only(name, version)

    def forget(self, name: str) -> None:
        """Drop the record of an output."""
        self._keep_only(name, None)
        self.set_copy(name, ())

    def copies(self, prefix: str = "", only_generated: bool = False) -> dict[str, set[str]]:
        """Map each file that is not a document to the digests with which it was written."""
        digests: dict[str, set[str]] = {}
        rows = self._query("SELECT name, digest FROM copies WHERE is_generated >= ?", only_generated)
        for encoded_name, copy_digest in rows:
            name = os.fsdecode(encoded_name)
            if _is_below(name, prefix):
                digests.setdefault(name, set()).add(copy_digest)
        return digests

    def copy_digests(self, name: str) -> set[str]:
        """Return the digests with which one file that is not a document was written."""
        rows = self._query("SELECT digest FROM copies WHERE name = ?", os.fsencode(name))
        return {copy_digest for (copy_digest,) in rows}

    def set_copy(self, name: str, digests: Collection[str], is_generated: bool = False) -> None:
        """Record the digests by which a file that is not a document counts as untouched."""
        database = self._writable()
        database.execute("DELETE FROM copies WHERE name = ?", (os.fsencode(name),))
        rows = ((os.fsencode(name), copy_digest, is_generated) for copy_digest in digests)
        database.executemany("INSERT INTO copies VALUES (?, ?, ?)", rows)

    def commit(self) -> None:
        """Put all changes so far on the disk."""
        if self._connection:
            self._connection.commit()

    def delete(self) -> None:
        """Remove the database, once another store holds all of it."""
        self._close()
        self._path.unlink()

    def keep_private(self, mode: int) -> None:
        """Let nobody read the texts here who may not read their source."""
        self._writable()
        current_mode = self._path.stat().st_mode & 0o777
        if not mode & 0o004 and current_mode & (mode | 0o700) != current_mode:
            self._path.chmod(current_mode & (mode | 0o700))

    def _insert(
        self, name: str, record: OutputRecord, staging_folder: bytes | None, replaces: str | None
    ) -> int | None:
        database = self._writable()
        header = msgspec.json.encode(replace(record, segments=[], retired=[])).decode()
        version = database.execute(
            "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?)",
            (os.fsencode(name), header, staging_folder, replaces),
        ).lastrowid
        first_retired = len(record.segments)
        rows = (
            (
                version,
                position,
                position >= first_retired,
                segment.author.value,
                msgspec.json.encode(segment).decode(),
            )
            for position, segment in enumerate([*record.segments, *record.retired])
        )
        database.executemany("INSERT INTO segments VALUES (?, ?, ?, ?, ?)", rows)
        return version

    def _keep_only(self, name: str, version: int | None) -> None:
        others = self._query(
            "SELECT id FROM versions WHERE name = ? AND id IS NOT ?", os.fsencode(name), version
        )
        self._delete(other for (other,) in others)
        self._writable().execute("UPDATE versions SET draft = NULL, replaces = NULL WHERE id = ?", (version,))

    def _delete(self, versions: Iterable[int]) -> None:
        for version in versions:
            self._writable().execute("DELETE FROM segments WHERE version = ?", (version,))
            self._writable().execute("DELETE FROM versions WHERE id = ?", (version,))

    def _resolve_pending(self) -> None:
        """Keep each pending version whose file was published, and delete the others."""
        pending = self._query(
            "SELECT id, name, record, draft, replaces FROM versions WHERE draft IS NOT NULL"
        )
        for version, encoded_name, header, staging_folder, old_digest in pending:
            name = os.fsdecode(encoded_name)
            path = (self.root / name).resolve()
            staged_path = path.parent / os.fsdecode(staging_folder) / path.name
            new_digest = msgspec.json.decode(header, type=OutputRecord).output
            current_digest = digest(read_output(path))
            # If a person has edited it since, only the staged file's absence shows that it was published.
            if current_digest == new_digest or (current_digest != old_digest and not staged_path.exists()):
                self._keep_only(name, version)
            else:
                self._delete([version])
        self.commit()

    def _query(self, statement: str, *values: object) -> list[tuple]:  # type: ignore[type-arg]
        return self._connection.execute(statement, values).fetchall() if self._connection else []

    def _writable(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = _connect(self._path)
            self._connection.executescript(_SCHEMA)
        return self._connection

    def _open(self) -> None:
        if not self._path.exists():
            return
        self._connection = _connect(self._path)
        try:
            [(format_version,)] = self._query("PRAGMA user_version")
            check_format_version(self._path, format_version, FORMAT)
            if format_version == 0:
                self._connection.executescript(_SCHEMA)
            self._resolve_pending()
        except sqlite3.Error as error:
            if not _is_corruption(error):
                raise
            log.warning(f"{self._path} is damaged, and is set aside as {back_up(self._path, self.folder)}.")
            self.delete()

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _acquire(self) -> IO[str]:
        while True:
            self._make_folder()
            # The run before may remove an unused folder, lock and all.
            with suppress(FileNotFoundError), ExitStack() as stack:
                lock = stack.enter_context((self.folder / LOCK).open("a"))
                try:
                    portalocker.lock(lock, portalocker.LOCK_EX | portalocker.LOCK_NB)
                except portalocker.AlreadyLocked:
                    log.info(f"Waiting for another run that writes into {self.root}.")
                    portalocker.lock(lock, portalocker.LOCK_EX)
                if os.path.samestat(os.fstat(lock.fileno()), (self.folder / LOCK).stat()):
                    stack.pop_all()
                    return lock

    def _make_folder(self) -> None:
        """Make the folder, though a run that is ending may remove it or a parent at the same moment."""
        for _ in range(_FOLDER_RETRIES):
            with suppress(FileExistsError, FileNotFoundError):
                self.folder.mkdir(parents=True, exist_ok=True)
                return
        self.folder.mkdir(parents=True, exist_ok=True)

    def _release(self, lock: IO[str], new_folders: list[Path]) -> None:
        """Release the lock. If the run wrote nothing, also remove the folders that were made for it."""
        with lock, suppress(OSError):
            if not self._path.exists():
                (self.folder / LOCK).unlink()
                for folder in new_folders:
                    folder.rmdir()


def find_store_root(base: Path, name: str) -> Path:
    """Find the folder above `base / name` whose store knows it, or else give `base`."""
    for root in (base, *base.parents):
        path = root / STATE_FOLDER / DATABASE
        wanted = (base / name).relative_to(root).as_posix()
        with suppress(sqlite3.Error, OSError):
            if path.is_file():
                with closing(_connect(path)) as database:
                    names = database.execute("SELECT name FROM versions").fetchall()
                if any(_is_below(os.fsdecode(encoded_name), wanted) for (encoded_name,) in names):
                    return root
    return base


def read_output(path: Path) -> bytes:
    """Read an output, which may not exist yet."""
    return read_bytes(path) if path.is_file() else b""


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=60)
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def _is_corruption(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(_CORRUPTION_ERRORS)


def _is_below(name: str, prefix: str) -> bool:
    path = PurePosixPath(name)
    return path.is_relative_to(prefix) and ".." not in path.parts and not path.is_absolute()
