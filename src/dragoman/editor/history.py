"""A page's change to a row, and the revisions in which the journal keeps each one."""

import time
from itertools import zip_longest
from typing import Annotated, Literal

import msgspec

from dragoman.editor.rows import Row
from dragoman.project.journal import Revision
from dragoman.project.segment import SegmentState, Sentence
from dragoman.text.lines import clean_control_characters
from dragoman.util.web.revisions import Change

MAX_CHARACTERS = 100_000
_ONE_SITTING_NANOSECONDS = 60 * 10**9

Translation = Annotated[str, msgspec.Meta(max_length=MAX_CHARACTERS)]


class RowChange(Change):
    """A row as a page wants it. With the state `draft`, the row is the machine's again."""

    target: Translation
    state: Literal["draft", "edited", "confirmed"]
    draft: Translation | None = None  # This is the draft that the page showed.
    overrules: bool = False  # The person confirms it, though its placeholders are not the source's.
    seconds: Annotated[float, msgspec.Meta(ge=0, le=1e8)] = 0.0  # These two are totals for the row.
    keystrokes: Annotated[int, msgspec.Meta(ge=0, le=10**9)] = 0


def foreign_revision(row: Row) -> Revision:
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


def new_revisions(row: Row, sentence: Sentence, change: RowChange) -> list[Revision]:
    """Return the revision for a change. Before a row's first, its history gets the text that it had."""
    last = row.revision or foreign_revision(row)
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


def describe_history(revisions: list[Revision]) -> list[dict[str, object]]:
    """List a sentence's versions, without those that were saved in the middle of typing."""
    versions = []
    for revision, following in zip_longest(revisions, revisions[1:]):
        is_passing = (
            following
            and revision.status is SegmentState.EDITED
            and following.device == revision.device
            and following.changed_at - revision.changed_at < _ONE_SITTING_NANOSECONDS
            and len(following.target) >= len(revision.target)
        )
        if revision.target and not is_passing:
            versions.append(revision)
    return [
        {"target": version.target, "state": version.status, "time": version.changed_at // 10**6}
        for version in versions
    ]
