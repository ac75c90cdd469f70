"""Filling segments from a file that a translator or a proofreader has returned."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dragoman.formats.bilingual_export import (
    ExportedSegment,
    ReturnedSegment,
)
from dragoman.formats.document import TextUnit
from dragoman.markup.transfer import repair_markup
from dragoman.project.corrections import Corrections
from dragoman.project.merge import quote
from dragoman.project.row_pairing import pair_rows
from dragoman.project.segment import (
    FROM_OUTPUT,
    Author,
    Segment,
    SegmentState,
    is_translatable,
)
from dragoman.project.sentences import NO_TRANSLATION
from dragoman.project.summary import FlaggedLine
from dragoman.text.lines import clean_control_characters, normalise


class InsertionFiller:
    """The `Fill` of `insert`. It merges what a row showed, what it says now, and what the output has."""

    def __init__(
        self,
        rows: Sequence[ReturnedSegment],
        units: Sequence[ExportedSegment],
        origin: str,
        changed_at: int,
        is_trial: bool,
    ) -> None:
        """With `is_trial`, the file's own drafts are `pseudo`'s, which any model may replace."""
        self._origin = origin
        self._changed_at = changed_at
        self._is_trial = is_trial
        self._rows_by_source: dict[str, list[ReturnedSegment]] = {}
        for row in rows:
            self._rows_by_source.setdefault(normalise(row.source), []).append(row)
        self._rows_by_unit = {_identity(exported.unit): row for row, exported in pair_rows(rows, units)}
        self._sources = {normalise(exported.unit.source) for exported in units}

    def has_row(self, unit: TextUnit) -> bool:
        """Tell whether the file has a row for a unit."""
        return normalise(unit.source) in self._rows_by_source

    def unused_rows(self, path: Path) -> list[FlaggedLine]:
        """Name the rows that a person translated, and whose segment the document does not have."""
        used = {(row.line, row.source, row.occurrence) for row in self._rows_by_unit.values()}
        flags = []
        for source, rows in self._rows_by_source.items():
            problem = "no longer has this repetition of" if source in self._sources else "has no segment"
            for row in rows:
                if (row.line, row.source, row.occurrence) not in used and _is_human_work(row):
                    reason = f"the document {problem} {quote(row.source)}, so this row is not used"
                    flags.append(FlaggedLine(str(path), row.line, reason))
        return flags

    def __call__(
        self, units: Sequence[TextUnit], segments: Sequence[Segment], _: Corrections
    ) -> list[Segment]:
        """Merge each segment with its row of the returned file."""
        return [
            self._fill_segment(segment, unit) if is_translatable(unit) else segment
            for unit, segment in zip(units, segments, strict=True)
        ]

    def _fill_segment(self, segment: Segment, unit: TextUnit) -> Segment:
        row = self._row_for(unit, _is_empty(segment))
        if row is None:
            return segment if segment.target else replace(segment, doubts=(NO_TRANSLATION,))
        text = clean_control_characters(row.target.replace("\r\n", "\n"))
        if _same_words(text, segment.target):
            return self._approve(segment, unit, row)
        is_unchanged = _same_words(text, row.draft) or _same_words(text, row.suggestion)
        approves_draft = row.is_approved and segment.author is not Author.PERSON
        if not is_unchanged or approves_draft:
            return self._merge(segment, self._take_change(segment, unit, row, text), row)
        is_newer = segment.author is Author.MACHINE and _same_words(text, row.suggestion)
        if _is_empty(segment) or is_newer:
            return self._take_suggestion(segment, unit, row, text)
        return segment

    def _row_for(self, unit: TextUnit, is_empty: bool) -> ReturnedSegment | None:
        """Return a unit's own translated row. An empty segment may take that of a repetition instead."""
        own_row = self._rows_by_unit.get(_identity(unit))
        if own_row and own_row.target.strip():
            return own_row
        if is_empty:
            for row in self._rows_by_source.get(normalise(unit.source), ()):
                if row.target.strip():
                    return row
        return None

    def _approve(self, segment: Segment, unit: TextUnit, row: ReturnedSegment) -> Segment:
        if not row.is_approved or segment.author is Author.NOBODY:
            return segment
        # Inserting the same file again says nothing new, so it must not clear the flags of the first time.
        is_repeated = (segment.origin, segment.changed_at) == (self._origin, self._changed_at)
        if is_repeated or (segment.status is SegmentState.APPROVED and not row.draft):
            return segment
        approved = segment.with_human_translation(
            segment.target, SegmentState.APPROVED, self._origin, self._changed_at
        )
        return replace(
            approved,
            notices=_unseen_flags(segment.notices, segment, row),
            doubts=_unseen_flags(segment.doubts, segment, row),
            layout=segment.layout,
            has_own_formatting=segment.has_own_formatting,
            written=() if unit.key and not segment.finished else segment.written,
            finished=True,
        )

    def _take_suggestion(self, segment: Segment, unit: TextUnit, row: ReturnedSegment, text: str) -> Segment:
        """Take a row that nobody changed, which is still a machine translation."""
        repaired = repair_markup(unit.source, text)
        doubts = (row.flags, *repaired.doubts) if row.flags else tuple(repaired.doubts)
        return replace(
            segment.without_translation(),
            target=repaired.text,
            status=SegmentState.DRAFT,
            author=Author.MACHINE,
            origin=self._origin,
            doubts=doubts,
            pinned=not self._is_trial,
        )

    def _take_change(self, segment: Segment, unit: TextUnit, row: ReturnedSegment, text: str) -> Segment:
        repaired = repair_markup(unit.source, text)
        if row.is_approved:
            status = SegmentState.APPROVED
        elif row.finished:
            status = SegmentState.EDITED
        else:
            status = SegmentState.DRAFT
        changed = segment.with_human_translation(repaired.text, status, self._origin, self._changed_at)
        return replace(
            changed,
            draft=changed.draft or row.suggestion or row.draft,
            doubts=tuple(repaired.doubts),
            finished=row.finished and not repaired.doubts,
        )

    def _merge(self, segment: Segment, changed: Segment, row: ReturnedSegment) -> Segment:
        """Decide between the output's translation and the different one that the file brings."""
        shown = row.suggestion or row.draft
        if _same_words(changed.target, segment.target):
            return segment
        if _is_empty(segment) or segment.author is Author.MACHINE or segment.origin == self._origin:
            return changed
        was_seen_before = any(_same_words(changed.target, earlier) for earlier in segment.history)
        if was_seen_before and not self._is_revision(segment, row):
            return segment
        if _same_words(shown, segment.target):
            return changed
        if shown:
            return self._flag_conflict(segment, changed)
        return self._merge_without_base(segment, changed, row)

    def _is_revision(self, segment: Segment, row: ReturnedSegment) -> bool:
        """Tell whether the proofreader saw the output's translation, and nobody has undone their change."""
        return _same_words(row.draft, segment.target) and segment.changed_at <= self._changed_at

    def _merge_without_base(self, segment: Segment, changed: Segment, row: ReturnedSegment) -> Segment:
        """Merge a row from PO or XLIFF, which do not say what their translator started from."""
        is_suggestion = not row.finished and segment.status is not SegmentState.DRAFT
        if segment.author is Author.NOBODY or is_suggestion or _same_words(changed.target, segment.draft):
            return segment
        if segment.origin == FROM_OUTPUT:
            return self._flag_conflict(segment, changed)
        if segment.status is SegmentState.DRAFT and row.finished:
            return changed
        return replace(changed, notices=(f"it replaces {quote(segment.target)} from {segment.origin}",))

    def _flag_conflict(self, segment: Segment, changed: Segment) -> Segment:
        notice = (
            f"was changed both here and in the sheet; this one is kept, and {self._origin} has "
            f"{quote(changed.target)}"
        )
        return replace(
            segment, notices=(*segment.notices, notice), history=(*segment.history, changed.target)
        )


def _identity(unit: TextUnit) -> str | int:
    """Identify a unit. A catalogue's go by key, since they are read anew when it inherits entries."""
    return unit.key or id(unit)


def _is_human_work(row: ReturnedSegment) -> bool:
    return (
        row.finished and bool(row.target.strip()) and not _same_words(row.target, row.suggestion or row.draft)
    )


def _unseen_flags(flags: Sequence[str], segment: Segment, row: ReturnedSegment) -> tuple[str, ...]:
    """Keep the flags that came up after the sheet was made, such as another proofreader's objection."""
    return tuple(flag for flag in flags if segment.author is Author.PERSON and flag not in row.flags)


def _is_empty(segment: Segment) -> bool:
    return not segment.target or segment.failed


def _same_words(text: str, other: str) -> bool:
    """Compare two texts without their spaces and line ends, which a spreadsheet may change by itself."""
    return bool(text) and text.split() == other.split()
