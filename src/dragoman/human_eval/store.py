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
from dragoman.human_eval.campaign import Annotation, Campaign, CampaignDesign, CampaignItem, Judgement, Rater
from dragoman.util.storage import check_format_version

FORMAT = 2
MAX_RATERS = 2000
_APPLICATION = 0x44524756
_PATIENCE = 30  # seconds, for another program's lock
# Format 2 added this table. The answers themselves are in the rater's record.
_BACKGROUND_REVISIONS = """
CREATE TABLE background_revisions (
    rater INTEGER, question TEXT, revision INTEGER NOT NULL, device TEXT NOT NULL, sequence INTEGER NOT NULL,
    PRIMARY KEY (rater, question)
) WITHOUT ROWID
"""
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
{_BACKGROUND_REVISIONS};
"""


class CampaignSecrets(NamedTuple):
    organiser: str
    open: str
    shuffle: str


class ItemAnswer(NamedTuple):
    """All that one rater has said of one item."""

    annotations: Mapping[str, Annotation]  # by system
    done: bool
    revision: int = 0


class BackgroundAnswer(NamedTuple):
    """What one rater has answered to one question about themselves."""

    text: str
    revision: int


class ChangeOrigin(NamedTuple):
    """Where a change comes from: the page, how many it had made, and the revision that it knew."""

    device: str
    sequence: int
    base: int


class RaterProgress(NamedTuple):
    name: str
    token: str
    done: int


class ConflictError(Exception):
    """Another page has given another answer meanwhile."""


class _LastChange(NamedTuple):
    revision: int = 0
    device: str | None = None
    sequence: int = 0

    def yields_to(self, origin: ChangeOrigin, is_same: bool) -> bool:
        """A change that comes twice or late is ignored. One that would undo another page's is a conflict."""
        if self.device == origin.device:
            return origin.sequence > self.sequence
        if self.device is None or origin.base == self.revision:
            return True
        if is_same:
            return False
        raise ConflictError


def _token() -> str:
    return secrets.token_hex(16)


def _text(record: object) -> str:
    return encode(record).decode()


def check_new(path: Path) -> None:
    if os.path.lexists(path):
        raise FileError(path, "exists, and a campaign is never overwritten; choose another --out")


def create_store(path: Path, campaign: Campaign) -> "CampaignStore":
    check_new(path)
    answers: dict[tuple[int, int], dict[str, Annotation]] = {}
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
            for key, verdicts in answers.items():
                done = key not in campaign.unfinished
                database.execute(
                    "INSERT INTO answers VALUES (?, ?, 1, '', 0, ?, ?, ?)",
                    (*key, done, done, _text(verdicts)),
                )
        path.touch(0o600, exist_ok=False)  # Of two runs at once, only one gets the name.
        draft.replace(path)
    return CampaignStore(path)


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


class CampaignStore:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FileError(path, "no such campaign; make one with `dragoman review new`")
        self._path, self._lock, self.changes = path, threading.Lock(), 0
        with self._transaction() as database:
            [(application,)] = database.execute("PRAGMA application_id")
            if application != _APPLICATION:
                raise sqlite3.DatabaseError
            check_format_version(path, _format_of(database), FORMAT)
            [(design, *tokens)] = database.execute("SELECT design, organiser, open, shuffle FROM campaign")
            self.design, self.secrets = decode(design, type=CampaignDesign), CampaignSecrets(*tokens)
            self.items = [
                decode(text, type=CampaignItem)
                for (text,) in database.execute("SELECT item FROM items ORDER BY id")
            ]

    @contextmanager
    def _transaction(self, writes: bool = False) -> Iterator[sqlite3.Connection]:
        # Threads queue here, as SQLite would have them sleep and try again.
        with self._lock, _connected(self._path, self._path) as database:
            database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            # A file that is only read stays as it is, since it may be archived, or read-only.
            if writes and _format_of(database) == 1:
                database.execute(_BACKGROUND_REVISIONS)
                database.execute("PRAGMA user_version = 2")
            yield database
            self.changes += writes

    def read_campaign(self) -> Campaign:
        """Read the answers that count, and note those that are unfinished."""
        with self._transaction() as database:
            records = database.execute("SELECT rater FROM raters ORDER BY id")
            campaign = Campaign(self.design, self.items, [decode(text, type=Rater) for (text,) in records])
            rows = database.execute("SELECT rater, item, counts, verdicts FROM answers")
            for rater, item, is_whole, verdicts in rows:
                for system, verdict in decode(verdicts, type=dict[str, Annotation]).items():
                    if not is_whole and (verdict.scores or verdict.errors):
                        campaign.unfinished.add((rater, item))
                    # A marked error counts at once. Only Done says that a translation has none.
                    if verdict.errors or (is_whole and (verdict.scores or self.design.task == "mqm")):
                        campaign.judgements.append(Judgement(rater, item, system, verdict))
        return campaign

    def read_progress(self) -> list[RaterProgress]:
        query = (
            "SELECT rater, token, (SELECT count(*) FROM answers a WHERE a.rater = id AND done) FROM raters"
        )
        with self._transaction() as database:
            return [
                RaterProgress(decode(text, type=Rater).name, *rest) for text, *rest in database.execute(query)
            ]

    def find_rater(self, token: str) -> int | None:
        """Find the number of the rater whose link this is."""
        with self._transaction() as database:
            row = database.execute("SELECT id FROM raters WHERE token = ?", (token,)).fetchone()
        return row[0] if row else None

    def add_volunteer(self, name: str, ticket: str) -> str:
        """A volunteer's token. The same ticket gets the same one, should its answer be lost."""
        with self._transaction(writes=True) as database:
            if row := database.execute("SELECT token FROM raters WHERE ticket = ?", (ticket,)).fetchone():
                return str(row[0])
            [(count,)] = database.execute("SELECT count(*) FROM raters")
            if count >= MAX_RATERS:
                raise DragomanError(f"this campaign has {MAX_RATERS:,} raters, and takes no more")
            rater, token = Rater(f"volunteer {count + 1}{name and f' ({name})'}"), _token()
            database.execute("INSERT INTO raters VALUES (?, ?, ?, ?)", (count, token, _text(rater), ticket))
        return token

    def read_background(self, rater: int) -> list[BackgroundAnswer]:
        """Read a rater's answer to each of the questions."""
        with self._transaction() as database:
            given = _rater(database, rater).background
            return [
                BackgroundAnswer(given.get(text, ""), _last_description(database, rater, text).revision)
                for text in (question.text for question in self.design.questions)
            ]

    def save_background(self, rater: int, question: str, answer: str, origin: ChangeOrigin) -> int:
        """Store the answer to one background question as `save` does a sentence's, and give its revision."""
        with self._transaction(writes=True) as database:
            record = _rater(database, rater)
            last = _last_description(database, rater, question)
            if not last.yields_to(origin, is_same=record.background.get(question, "") == answer):
                return last.revision
            record.background[question] = answer
            if not answer:
                del record.background[question]
            database.execute("UPDATE raters SET rater = ? WHERE id = ?", (_text(record), rater))
            database.execute(
                "INSERT OR REPLACE INTO background_revisions VALUES (?, ?, ?, ?, ?)",
                (rater, question, last.revision + 1, origin.device, origin.sequence),
            )
        return last.revision + 1

    def read_answers(self, rater: int) -> dict[int, ItemAnswer]:
        with self._transaction() as database:
            rows = database.execute(
                "SELECT item, verdicts, done, revision FROM answers WHERE rater = ?", (rater,)
            )
            return {item: _answer(*rest) for item, *rest in rows}

    def save_answer(self, rater: int, item: int, answer: ItemAnswer, origin: ChangeOrigin) -> int:
        """Store a sentence's answer, and give its revision."""
        query = "SELECT revision, device, sequence, verdicts, done FROM answers WHERE rater = ? AND item = ?"
        with self._transaction(writes=True) as database:
            last = _LastChange()
            is_same = False
            if stored := database.execute(query, (rater, item)).fetchone():
                *change, verdicts, done = stored
                last = _LastChange(*change)
                is_same = _answer(verdicts, done, answer.revision) == answer
            if not last.yields_to(origin, is_same):
                return last.revision
            # A rating stands alone. Ranks and errors are whole only once the sentence is done.
            counts = answer.done or self.design.task == "rating"
            row = rater, item, last.revision + 1, *origin[:2], answer.done, counts, _text(answer.annotations)
            database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        return last.revision + 1


def _format_of(database: sqlite3.Connection) -> int:
    [(number,)] = database.execute("PRAGMA user_version")
    return int(number)


def _rater(database: sqlite3.Connection, number: int) -> Rater:
    [(record,)] = database.execute("SELECT rater FROM raters WHERE id = ?", (number,))
    return decode(record, type=Rater)


def _last_description(database: sqlite3.Connection, rater: int, question: str) -> _LastChange:
    if _format_of(database) == 1:
        return _LastChange()
    query = "SELECT revision, device, sequence FROM background_revisions WHERE rater = ? AND question = ?"
    return _LastChange(*database.execute(query, (rater, question)).fetchone() or ())


def _answer(verdicts: str, done: int, revision: int) -> ItemAnswer:
    return ItemAnswer(decode(verdicts, type=dict[str, Annotation]), bool(done), revision)
