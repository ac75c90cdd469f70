"""Filling segments from a file that a translator or a proofreader has returned."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from dragoman.formats.document import Unit
from dragoman.formats.handover import Handed, Returned
from dragoman.markup.transfer import conform
from dragoman.project.corrections import Corrections
from dragoman.project.merging import quoted
from dragoman.project.pairing import pair_rows
from dragoman.project.segment import FROM_OUTPUT, Author, Segment, State, is_translatable
from dragoman.project.summary import Flag
from dragoman.text.lines import normalise, printable

_NO_TRANSLATION = "has no translation"


class Inserter:
    """The `Fill` of `insert`. It merges what a row showed, what it says now, and what the output has."""

    def __init__(
        self, rows: Sequence[Returned], units: Sequence[Handed], origin: str, changed_at: int, is_trial: bool
    ) -> None:
        """With `is_trial`, the file's own drafts are `pseudo`'s, which any model may replace."""
        self._origin, self._changed_at, self._is_trial = origin, changed_at, is_trial
        self._likes: dict[str, list[Returned]] = {}
        for row in rows:
            self._likes.setdefault(normalise(row.source), []).append(row)
        self._own = {_identity(handed.unit): row for row, handed in pair_rows(rows, units)}
        self._sources = {normalise(handed.unit.source) for handed in units}

    def has(self, unit: Unit) -> bool:
        """Tell whether the file has a row for a unit."""
        return normalise(unit.source) in self._likes

    def unused(self, path: Path) -> list[Flag]:
        """Name the rows that a person translated, and whose segment the document does not have."""
        used = {(row.line, row.source, row.occurrence) for row in self._own.values()}
        flags: list[Flag] = []
        for source, rows in self._likes.items():
            which = "no longer has this repetition of" if source in self._sources else "has no segment"
            flags += (
                Flag(
                    str(path), row.line, f"the document {which} {quoted(row.source)}, so this row is not used"
                )
                for row in rows
                if (row.line, row.source, row.occurrence) not in used and _is_own_work(row)
            )
        return flags

    def __call__(self, units: Sequence[Unit], segments: Sequence[Segment], _: Corrections) -> list[Segment]:
        return [
            self._filled(segment, unit) if is_translatable(unit) else segment
            for unit, segment in zip(units, segments, strict=True)
        ]

    def _filled(self, segment: Segment, unit: Unit) -> Segment:
        row = self._row_for(unit, _is_empty(segment))
        if row is None:
            return segment if segment.target else replace(segment, doubts=(_NO_TRANSLATION,))
        text = printable(row.target.replace("\r\n", "\n"))
        if _same(text, segment.target):
            return self._approved(segment, unit, row)
        is_unchanged = _same(text, row.draft) or _same(text, row.suggestion)
        if is_unchanged and not (row.is_approved and segment.author is not Author.PERSON):
            is_newer = segment.author is Author.MACHINE and _same(text, row.suggestion)
            return self._suggested(segment, unit, row, text) if _is_empty(segment) or is_newer else segment
        return self._merged(segment, self._changed(segment, unit, row, text), row)

    def _row_for(self, unit: Unit, is_empty: bool) -> Returned | None:
        """A repeated segment that was left empty takes the translation of its like, unless it has one."""
        likes = self._likes.get(normalise(unit.source), ()) if is_empty else ()
        candidates = chain([self._own.get(_identity(unit))], likes)
        return next((row for row in candidates if row and row.target.strip()), None)

    def _approved(self, segment: Segment, unit: Unit, row: Returned) -> Segment:
        if not row.is_approved or segment.author is Author.NOBODY:
            return segment
        # Inserting the same file again says nothing new, so it must not clear the flags of the first time.
        is_repeated = (segment.origin, segment.changed_at) == (self._origin, self._changed_at)
        if is_repeated or (segment.status is State.APPROVED and not row.draft):
            return segment
        approved = segment.by_person(segment.target, State.APPROVED, self._origin, self._changed_at)
        return replace(
            approved,
            notices=_unseen(segment.notices, segment, row),
            doubts=_unseen(segment.doubts, segment, row),
            layout=segment.layout,
            has_own_formatting=segment.has_own_formatting,
            written=() if unit.key and not segment.finished else segment.written,
            finished=True,
        )

    def _suggested(self, segment: Segment, unit: Unit, row: Returned, text: str) -> Segment:
        """A row that nobody changed is still a machine's."""
        conformed = conform(unit.source, text)
        doubts = (*filter(None, [row.flags]), *conformed.doubts)
        return replace(
            segment.emptied(),
            target=conformed.text,
            status=State.DRAFT,
            author=Author.MACHINE,
            origin=self._origin,
            doubts=doubts,
            pinned=not self._is_trial,
        )

    def _changed(self, segment: Segment, unit: Unit, row: Returned, text: str) -> Segment:
        conformed = conform(unit.source, text)
        status = State.APPROVED if row.is_approved else State.EDITED if row.finished else State.DRAFT
        changed = segment.by_person(conformed.text, status, self._origin, self._changed_at)
        return replace(
            changed,
            draft=changed.draft or row.suggestion or row.draft,
            doubts=tuple(conformed.doubts),
            finished=row.finished and not conformed.doubts,
        )

    def _merged(self, segment: Segment, changed: Segment, row: Returned) -> Segment:
        """Decide between the output's translation and the different one that the file brings."""
        shown = row.suggestion or row.draft
        if _same(changed.target, segment.target):
            return segment
        if _is_empty(segment) or segment.author is Author.MACHINE or segment.origin == self._origin:
            return changed
        if any(_same(changed.target, earlier) for earlier in segment.history) and not self._revises(
            segment, row
        ):
            return segment
        if _same(shown, segment.target):
            return changed
        if shown:
            return self._in_conflict(segment, changed)
        return self._without_base(segment, changed, row)

    def _revises(self, segment: Segment, row: Returned) -> bool:
        """Tell whether the proofreader saw the output's translation, and nobody has undone their change."""
        return _same(row.draft, segment.target) and segment.changed_at <= self._changed_at

    def _without_base(self, segment: Segment, changed: Segment, row: Returned) -> Segment:
        """PO and XLIFF do not say what their translator started from."""
        is_suggestion = not row.finished and segment.status is not State.DRAFT
        if segment.author is Author.NOBODY or is_suggestion or _same(changed.target, segment.draft):
            return segment
        if segment.origin == FROM_OUTPUT:
            return self._in_conflict(segment, changed)
        if segment.status is State.DRAFT and row.finished:
            return changed
        return replace(changed, notices=(f"it replaces {quoted(segment.target)} from {segment.origin}",))

    def _in_conflict(self, segment: Segment, changed: Segment) -> Segment:
        notice = (
            f"was changed both here and in the sheet; this one is kept, and {self._origin} has "
            f"{quoted(changed.target)}"
        )
        return replace(
            segment, notices=(*segment.notices, notice), history=(*segment.history, changed.target)
        )


def _identity(unit: Unit) -> str | int:
    """A catalogue's units are read anew when it takes over earlier entries, so they go by their key."""
    return unit.key or id(unit)


def _is_own_work(row: Returned) -> bool:
    return row.finished and bool(row.target.strip()) and not _same(row.target, row.suggestion or row.draft)


def _unseen(flags: Sequence[str], segment: Segment, row: Returned) -> tuple[str, ...]:
    """An approval does not settle what came up later, such as another proofreader's objection."""
    return tuple(flag for flag in flags if segment.author is Author.PERSON and flag not in row.flags)


def _is_empty(segment: Segment) -> bool:
    return not segment.target or segment.failed


def _same(text: str, other: str) -> bool:
    """A spreadsheet may change spaces and line ends by itself."""
    return bool(text) and text.split() == other.split()
