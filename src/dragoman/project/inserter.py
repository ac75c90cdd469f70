"""Filling segments from a file that a translator or a proofreader has returned."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from dragoman.formats.bilingual_export import (
    ExportedSegment,
    RepeatContext,
    ReturnedSegment,
    find_repeat_contexts,
)
from dragoman.formats.document import TextUnit
from dragoman.markup.transfer import repair_markup
from dragoman.project.corrections import Corrections
from dragoman.project.merge import quoted
from dragoman.project.segment import FROM_OUTPUT, Author, Segment, SegmentState, is_translatable
from dragoman.project.summary import FlaggedLine
from dragoman.text.lines import clean_control_characters, normalise

_NO_TRANSLATION = "has no translation"


class Inserter:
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
        self._origin, self._changed_at, self._is_trial = origin, changed_at, is_trial
        self._likes: dict[str, list[ReturnedSegment]] = {}
        for row in rows:
            self._likes.setdefault(normalise(row.source), []).append(row)
        self._own = {_identity(handed.unit): row for row, handed in pair_rows(rows, units)}
        self._sources = {normalise(handed.unit.source) for handed in units}

    def has(self, unit: TextUnit) -> bool:
        """Tell whether the file has a row for a unit."""
        return normalise(unit.source) in self._likes

    def unused(self, path: Path) -> list[FlaggedLine]:
        """Name the rows that a person translated, and whose segment the document does not have."""
        used = {(row.line, row.source, row.occurrence) for row in self._own.values()}
        flags: list[FlaggedLine] = []
        for source, rows in self._likes.items():
            which = "no longer has this repetition of" if source in self._sources else "has no segment"
            flags += (
                FlaggedLine(
                    str(path), row.line, f"the document {which} {quoted(row.source)}, so this row is not used"
                )
                for row in rows
                if (row.line, row.source, row.occurrence) not in used and _is_own_work(row)
            )
        return flags

    def __call__(
        self, units: Sequence[TextUnit], segments: Sequence[Segment], _: Corrections
    ) -> list[Segment]:
        return [
            self._filled(segment, unit) if is_translatable(unit) else segment
            for unit, segment in zip(units, segments, strict=True)
        ]

    def _filled(self, segment: Segment, unit: TextUnit) -> Segment:
        row = self._row_for(unit, _is_empty(segment))
        if row is None:
            return segment if segment.target else replace(segment, doubts=(_NO_TRANSLATION,))
        text = clean_control_characters(row.target.replace("\r\n", "\n"))
        if _same(text, segment.target):
            return self._approved(segment, unit, row)
        is_unchanged = _same(text, row.draft) or _same(text, row.suggestion)
        if is_unchanged and not (row.is_approved and segment.author is not Author.PERSON):
            is_newer = segment.author is Author.MACHINE and _same(text, row.suggestion)
            return self._suggested(segment, unit, row, text) if _is_empty(segment) or is_newer else segment
        return self._merged(segment, self._changed(segment, unit, row, text), row)

    def _row_for(self, unit: TextUnit, is_empty: bool) -> ReturnedSegment | None:
        """A repeated segment that was left empty takes the translation of its like, unless it has one."""
        likes = self._likes.get(normalise(unit.source), ()) if is_empty else ()
        candidates = chain([self._own.get(_identity(unit))], likes)
        return next((row for row in candidates if row and row.target.strip()), None)

    def _approved(self, segment: Segment, unit: TextUnit, row: ReturnedSegment) -> Segment:
        if not row.is_approved or segment.author is Author.NOBODY:
            return segment
        # Inserting the same file again says nothing new, so it must not clear the flags of the first time.
        is_repeated = (segment.origin, segment.changed_at) == (self._origin, self._changed_at)
        if is_repeated or (segment.status is SegmentState.APPROVED and not row.draft):
            return segment
        approved = segment.by_person(segment.target, SegmentState.APPROVED, self._origin, self._changed_at)
        return replace(
            approved,
            notices=_unseen(segment.notices, segment, row),
            doubts=_unseen(segment.doubts, segment, row),
            layout=segment.layout,
            has_own_formatting=segment.has_own_formatting,
            written=() if unit.key and not segment.finished else segment.written,
            finished=True,
        )

    def _suggested(self, segment: Segment, unit: TextUnit, row: ReturnedSegment, text: str) -> Segment:
        """A row that nobody changed is still a machine's."""
        conformed = repair_markup(unit.source, text)
        doubts = (*filter(None, [row.flags]), *conformed.doubts)
        return replace(
            segment.emptied(),
            target=conformed.text,
            status=SegmentState.DRAFT,
            author=Author.MACHINE,
            origin=self._origin,
            doubts=doubts,
            pinned=not self._is_trial,
        )

    def _changed(self, segment: Segment, unit: TextUnit, row: ReturnedSegment, text: str) -> Segment:
        conformed = repair_markup(unit.source, text)
        status = (
            SegmentState.APPROVED
            if row.is_approved
            else SegmentState.EDITED
            if row.finished
            else SegmentState.DRAFT
        )
        changed = segment.by_person(conformed.text, status, self._origin, self._changed_at)
        return replace(
            changed,
            draft=changed.draft or row.suggestion or row.draft,
            doubts=tuple(conformed.doubts),
            finished=row.finished and not conformed.doubts,
        )

    def _merged(self, segment: Segment, changed: Segment, row: ReturnedSegment) -> Segment:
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

    def _revises(self, segment: Segment, row: ReturnedSegment) -> bool:
        """Tell whether the proofreader saw the output's translation, and nobody has undone their change."""
        return _same(row.draft, segment.target) and segment.changed_at <= self._changed_at

    def _without_base(self, segment: Segment, changed: Segment, row: ReturnedSegment) -> Segment:
        """PO and XLIFF do not say what their translator started from."""
        is_suggestion = not row.finished and segment.status is not SegmentState.DRAFT
        if segment.author is Author.NOBODY or is_suggestion or _same(changed.target, segment.draft):
            return segment
        if segment.origin == FROM_OUTPUT:
            return self._in_conflict(segment, changed)
        if segment.status is SegmentState.DRAFT and row.finished:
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


def _identity(unit: TextUnit) -> str | int:
    """A catalogue's units are read anew when it takes over earlier entries, so they go by their key."""
    return unit.key or id(unit)


def _is_own_work(row: ReturnedSegment) -> bool:
    return row.finished and bool(row.target.strip()) and not _same(row.target, row.suggestion or row.draft)


def _unseen(flags: Sequence[str], segment: Segment, row: ReturnedSegment) -> tuple[str, ...]:
    """An approval does not settle what came up later, such as another proofreader's objection."""
    return tuple(flag for flag in flags if segment.author is Author.PERSON and flag not in row.flags)


def _is_empty(segment: Segment) -> bool:
    return not segment.target or segment.failed


def _same(text: str, other: str) -> bool:
    """A spreadsheet may change spaces and line ends by itself."""
    return bool(text) and text.split() == other.split()


# Finding the unit that each row of a returned file was made for, though the document may have changed.


Pairs = list[tuple[ReturnedSegment, ExportedSegment]]


def pair_rows(rows: Sequence[ReturnedSegment], units: Sequence[ExportedSegment]) -> Pairs:
    """Pair by the source. Repetitions are told apart by their neighbours, and then by their numbers."""
    groups: defaultdict[str, tuple[list[ReturnedSegment], list[ExportedSegment]]] = defaultdict(
        lambda: ([], [])
    )
    for unit in units:
        groups[normalise(unit.unit.source)][1].append(unit)
    # PO and XLIFF state no neighbours, but they have all the units in order, unless some were translated.
    is_whole = not any(unit.unit.target for unit in units)
    for row, seen in zip(rows, find_repeat_contexts([row.source for row in rows]), strict=True):
        own_rows, own_units = groups[normalise(row.source)]
        has_changed = row.is_in_order and is_whole and seen.total != len(own_units)
        own_rows.append(row._replace(repeat_context=seen._replace(total=0)) if has_changed else row)
    return [pair for group in groups.values() for pair in _paired(*group)]


def _paired(rows: list[ReturnedSegment], units: list[ExportedSegment]) -> Pairs:
    total = len(units)
    if len(rows) == total == 1 and rows[0].repeat_context.total <= 1:
        return [(rows[0], units[0])]
    pairs: Pairs = []
    sides: list[Callable[[RepeatContext], Hashable]] = [
        lambda setting: (setting.before, setting.after),
        lambda setting: setting.before,
        lambda setting: setting.after,
    ]
    for side in sides:
        for with_number in (True, False):
            pairs += _take(
                rows,
                units,
                [(side(row.repeat_context), with_number and row.occurrence) for row in rows],
                [(side(unit.repeat_context), with_number and unit.occurrence) for unit in units],
            )
    # Once a repetition has come or gone, the numbers of the others say nothing.
    rows = [row for row in rows if row.repeat_context.total in (0, total)]
    pairs += _take(
        rows,
        units,
        [(row.source, row.occurrence) for row in rows],
        [(unit.unit.source, unit.occurrence) for unit in units],
    )
    pairs += _take(rows, units, [row.occurrence for row in rows], [unit.occurrence for unit in units])
    return [*pairs, *zip(rows, units, strict=True)] if len(rows) == len(units) else pairs


def _take(
    rows: list[ReturnedSegment],
    units: list[ExportedSegment],
    row_keys: Sequence[Hashable],
    unit_keys: Sequence[Hashable],
) -> Pairs:
    """Pair those with equal keys, in order, and remove them from their lists."""
    free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for at, key in enumerate(unit_keys):
        free[key].append(at)
    chosen = {at: free[key].popleft() for at, key in enumerate(row_keys) if free[key]}
    pairs, taken = [(rows[row], units[unit]) for row, unit in chosen.items()], set(chosen.values())
    rows[:] = [row for at, row in enumerate(rows) if at not in chosen]
    units[:] = [unit for at, unit in enumerate(units) if at not in taken]
    return pairs
