"""Translations that have been paid for. A request is known only by its hash."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs

from dragoman.errors import FileError


def key_of(request: object) -> bytes:
    return hashlib.sha256(ascii(request).encode()).digest()


class Cache:
    def __init__(self) -> None:
        self._path = Path(platformdirs.user_cache_dir("dragoman", ensure_exists=True), "services-1.db")
        self._path.touch(0o600)
        with self._connected() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS answers (request BLOB PRIMARY KEY, text TEXT NOT NULL)"
            )

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise FileError(
                self._path, f"the cache cannot be used ({error}); free some space, or delete it"
            ) from None

    def get(self, keys: Sequence[bytes]) -> dict[bytes, str]:
        query = "SELECT request, text FROM answers WHERE request = ?"
        with self._connected() as database:
            return dict(row for key in keys for row in database.execute(query, (key,)))

    def put(self, answers: Mapping[bytes, str]) -> None:
        with self._connected() as database:
            database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", answers.items())
