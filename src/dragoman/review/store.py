"""A campaign's SQLite file. A change is on the disk before its method returns."""

import os
import secrets
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.json import decode, encode

from dragoman.errors import DragomanError, FileError
from dragoman.review.campaign import Campaign, Design, Item, Judgement, Rater, Verdict
from dragoman.storage import check_format

FORMAT = 1
MOST_RATERS = 2000
_APPLICATION = 0x44524756
_PATIENCE = 30  # seconds, for another program's lock
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE campaign (design TEXT, organiser TEXT, open TEXT, shuffle TEXT);
CREATE TABLE items (id INTEGER PRIMARY KEY, item TEXT NOT NULL);
CREATE TABLE raters (id INTEGER PRIMARY KEY, token TEXT UNIQUE, rater TEXT NOT NULL, ticket TEXT UNIQUE);
CREATE TABLE answers (
    rater INTEGER, item INTEGER, revision INTEGER NOT NULL, device TEXT NOT NULL, sequence INTEGER NOT NULL,
    done INTEGER NOT NULL, counts INTEGER NOT NULL, verdicts TEXT NOT NULL, PRIMARY KEY (rater, item)
) WITHOUT ROWID;
"""


class Secrets(NamedTuple):
    organiser: str
    open: str
    shuffle: str


class Answer(NamedTuple):
    """All that one rater has said of one item."""

    verdicts: Mapping[str, Verdict]  # by system
    done: bool
    revision: int = 0


class Origin(NamedTuple):
    """Where a change comes from: the page, how many it had made, and the revision that it knew."""

    device: str
    sequence: int
    base: int


class Progress(NamedTuple):
    name: str
    token: str
    done: int


class ConflictError(Exception):
    def __init__(self, stored: Answer) -> None:
        self.stored = stored


def _token() -> str:
    return secrets.token_hex(16)


def _text(record: object) -> str:
    return encode(record).decode()


def check_new(path: Path) -> None:
    if os.path.lexists(path):
        raise FileError(path, "exists, and a campaign is never overwritten; choose another --out")


def create(path: Path, campaign: Campaign) -> "Store":
    check_new(path)
    answers: dict[tuple[int, int], dict[str, Verdict]] = {}
    for rater, item, system, verdict in campaign.judgements:
        answers.setdefault((rater, item), {})[system] = verdict
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".review-", dir=path.parent) as scratch:
        (draft := Path(scratch, "draft")).touch(0o600)  # It holds everyone's links.
        with _connected(draft, path) as database:
            database.executescript(_SCHEMA)
            database.execute("BEGIN")
            database.execute(
                "INSERT INTO campaign VALUES (?, ?, ?, ?)",
                (_text(campaign.design), _token(), _token(), _token()),
            )
            database.executemany("INSERT INTO items VALUES (?, ?)", enumerate(map(_text, campaign.items)))
            raters = ((at, _token(), _text(rater)) for at, rater in enumerate(campaign.raters))
            database.executemany("INSERT INTO raters VALUES (?, ?, ?, NULL)", raters)
            rows = ((*key, _text(verdicts)) for key, verdicts in answers.items())
            database.executemany("INSERT INTO answers VALUES (?, ?, 1, '', 0, 1, 1, ?)", rows)
        path.touch(0o600, exist_ok=False)  # Of two runs at once, only one gets the name.
        draft.replace(path)
    return Store(path)


@contextmanager
def _connected(path: Path, name: Path) -> Iterator[sqlite3.Connection]:
    try:
        connection = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode=rw", _PATIENCE, isolation_level=None, uri=True
        )
        with closing(connection), connection:
            connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA trusted_schema = OFF")
            yield connection
    except sqlite3.OperationalError as error:
        raise FileError(
            name, f"could not be used ({error}); check its permissions and the free space"
        ) from None
    except (sqlite3.DatabaseError, msgspec.DecodeError):
        raise FileError(name, "is no campaign, or is damaged; name a file that `review new` made") from None


class Store:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FileError(path, "no such campaign; make one with `dragoman review new`")
        self._path, self._lock, self.changes = path, threading.Lock(), 0
        with self._transaction() as database:
            [(application,)], [(found,)] = (
                database.execute(f"PRAGMA {name}") for name in ("application_id", "user_version")
            )
            if application != _APPLICATION:
                raise sqlite3.DatabaseError
            check_format(path, found, FORMAT)
            [(design, *tokens)] = database.execute("SELECT design, organiser, open, shuffle FROM campaign")
            self.design, self.secrets = decode(design, type=Design), Secrets(*tokens)
            self.items = [
                decode(text, type=Item) for (text,) in database.execute("SELECT item FROM items ORDER BY id")
            ]

    @contextmanager
    def _transaction(self, writes: bool = False) -> Iterator[sqlite3.Connection]:
        # Threads queue here, as SQLite would have them sleep and try again.
        with self._lock, _connected(self._path, self._path) as database:
            database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield database
            self.changes += writes

    def campaign(self) -> Campaign:
        """With the answers that count."""
        with self._transaction() as database:
            raters = [
                decode(text, type=Rater)
                for (text,) in database.execute("SELECT rater FROM raters ORDER BY id")
            ]
            judgements = [
                Judgement(rater, item, *verdict)
                for rater, item, text in database.execute(
                    "SELECT rater, item, verdicts FROM answers WHERE counts"
                )
                for verdict in decode(text, type=dict[str, Verdict]).items()
                if verdict[1].scores or self.design.task == "mqm"
            ]
        return Campaign(self.design, self.items, raters, judgements)

    def progress(self) -> list[Progress]:
        query = (
            "SELECT rater, token, (SELECT count(*) FROM answers a WHERE a.rater = id AND done) FROM raters"
        )
        with self._transaction() as database:
            return [Progress(decode(text, type=Rater).name, *rest) for text, *rest in database.execute(query)]

    def rater_of(self, token: str) -> tuple[int, Rater] | None:
        with self._transaction() as database:
            row = database.execute("SELECT id, rater FROM raters WHERE token = ?", (token,)).fetchone()
        return (row[0], decode(row[1], type=Rater)) if row else None

    def join(self, name: str, ticket: str) -> str:
        """A volunteer's token. The same ticket gets the same one, should its answer be lost."""
        with self._transaction(writes=True) as database:
            if row := database.execute("SELECT token FROM raters WHERE ticket = ?", (ticket,)).fetchone():
                return str(row[0])
            [(count,)] = database.execute("SELECT count(*) FROM raters")
            if count >= MOST_RATERS:
                raise DragomanError(f"this campaign has {MOST_RATERS:,} raters, and takes no more")
            rater, token = Rater(f"volunteer {count + 1}{name and f' ({name})'}"), _token()
            database.execute("INSERT INTO raters VALUES (?, ?, ?, ?)", (count, token, _text(rater), ticket))
        return token

    def describe(self, rater: int, record: Rater) -> None:
        with self._transaction(writes=True) as database:
            database.execute("UPDATE raters SET rater = ? WHERE id = ?", (_text(record), rater))

    def answers(self, rater: int) -> dict[int, Answer]:
        with self._transaction() as database:
            rows = database.execute(
                "SELECT item, verdicts, done, revision FROM answers WHERE rater = ?", (rater,)
            )
            return {item: _answer(*rest) for item, *rest in rows}

    def save(self, rater: int, item: int, answer: Answer, origin: Origin) -> int:
        """Returns the revision. A change that comes twice, or after a later one of its page, does nothing."""
        query = "SELECT device, sequence, verdicts, done, revision FROM answers WHERE rater = ? AND item = ?"
        with self._transaction(writes=True) as database:
            device, sequence, *stored = database.execute(query, (rater, item)).fetchone() or (
                None,
                0,
                "{}",
                0,
                0,
            )
            before = _answer(*stored)
            if device == origin.device and origin.sequence <= sequence:
                return before.revision
            if device not in (None, origin.device) and origin.base != before.revision:
                if before[:2] == answer[:2]:
                    return before.revision
                raise ConflictError(before)
            # A rating stands alone. Ranks and errors mean something only once they are all there.
            counts = answer.done or self.design.task == "rating"
            row = rater, item, before.revision + 1, *origin[:2], answer.done, counts, _text(answer.verdicts)
            database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        return before.revision + 1


def _answer(verdicts: str, done: int, revision: int) -> Answer:
    return Answer(decode(verdicts, type=dict[str, Verdict]), bool(done), revision)
