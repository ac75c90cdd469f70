"""`extract` and `insert`: the way of a document, or of a game, through a translator's own tool."""

import dataclasses
import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dragoman.errors import FileError
from dragoman.formats.bilingual_export import (
    ExportedSegment,
    RepeatContext,
    ReturnedSegment,
    find_exchange,
    find_repeat_contexts,
    find_returned_exchange,
    number_repeats,
)
from dragoman.formats.document import BilingualDocument, Document, TextUnit
from dragoman.formats.games.base import Game
from dragoman.formats.registry import open_document
from dragoman.formats.source import SourceFile, read_source
from dragoman.markup.masking import mask
from dragoman.markup.transfer import repair_markup
from dragoman.project.corrections import Corrections, Languages
from dragoman.project.documents import DocumentOptions, update_output, write_document
from dragoman.project.folders import add_game_notes, locked_for_game, read_scripts, write_game
from dragoman.project.merge import quote
from dragoman.project.plan import FillJob, fill_nothing, prepare_for_language
from dragoman.project.project import Project
from dragoman.project.segment import (
    FROM_OUTPUT,
    Author,
    OutputRecord,
    Segment,
    SegmentState,
    catalogue_digests,
    digest,
    is_translatable,
    unit_key,
)
from dragoman.project.sentences import NO_TRANSLATION
from dragoman.project.summary import FlaggedLine, Summary
from dragoman.text.compression import read_bytes
from dragoman.text.lines import clean_control_characters, normalise
from dragoman.util.outputs import check_distinct_paths
from dragoman.util.paths import printable


def untranslated_passages(path: Path, options: DocumentOptions) -> Iterator[str]:
    """Give the text that waits for a translation, as an engine would get it."""
    for document in _open_documents(path, options.open_game(path, None), options).values():
        for unit in prepare_for_language(document, None).units:
            if not unit.target and is_translatable(unit):
                texts = (run.text for run in mask(unit.source).runs)
                yield from (text for text in texts if any(map(str.isalpha, text)))


def extract(
    path: Path, out: Path, languages: Languages, options: DocumentOptions, translation: Path | None = None
) -> Summary:
    """Write the segments of `path` into a file for a translator. Translations in `out` are kept.

    A sheet also shows the segments as they stand in `translation`, with their states and flags.
    """
    format_name, exchange = find_exchange(out)
    summary = Summary()
    check_distinct_paths([out], filter(None, [path, translation]))
    if translation and not exchange.has_drafts:
        raise FileError(out, "cannot show a translation for proofreading; end its name in .xlsx")
    game = options.open_game(path, languages[1])
    documents = _open_documents(path, game, options, translation)
    if exchange.has_drafts:
        exported = _export_with_drafts(
            documents, translation or path, bool(game), languages, bool(translation)
        )
    else:
        exported = [row for row in _export_units(documents, languages[1]) if not row.unit.target]
    source = SourceFile(path, exchange.write(path.name, exported, languages))
    write_document(
        open_document(source, format_name),
        format_name,
        out,
        FillJob(fill_nothing),
        languages,
        options.force,
        summary,
    )
    summary.translated = len(exported) - summary.kept
    if game:
        add_game_notes(game, documents.values(), summary)
    else:
        summary.add_skipped(path, documents[Path(path.name)].skipped)
    return summary


def insert(
    path: Path, translated: Path, out: Path, language: str | None, options: DocumentOptions
) -> Summary:
    """Put the translations of a returned file into the translation of `path`."""
    data = read_bytes(translated)
    check_distinct_paths([out], [translated])
    returned, is_trial = _read_returned(SourceFile(translated, data))
    language = language or next((row.language for row in returned if row.language), None)
    game = options.open_game(path, language)
    documents = _open_documents(path, game, options, out)
    if game or options.force:
        units = _export_units(documents, language)
    else:
        units = _export_units(_as_in_output(documents, out, language), language)
    filler = InsertionFiller(
        returned, units, _origin(translated, out), translated.stat().st_mtime_ns, is_trial
    )
    needs_translations = not all(exported.unit.target for exported in units)
    if needs_translations and not any(filler.has_row(exported.unit) for exported in units):
        raise FileError(
            translated, f"has none of the segments of {path}; give the file that `extract` made from it"
        )
    job = FillJob(filler, digest(data), options.fingerprint())
    languages = (None, language)
    summary = Summary()
    if game:
        project = Project(out, languages, options.force)

        def fill(script: Document, script_out: Path) -> Document:
            return update_output(project, script, game.format, script_out, job, summary).document

        with locked_for_game(game, documents, project):
            write_game(game, documents, project, fill, summary)
    else:
        document = documents[Path(path.name)]
        write_document(document, options.format_name(path), out, job, languages, options.force, summary)
    summary.flagged += filler.unused_rows(translated)
    return summary


def _read_returned(source: SourceFile) -> tuple[list[ReturnedSegment], bool]:
    """Read the rows of a returned file. Also tell whether `pseudo` made its drafts."""
    path = source.path
    format_name, exchange = find_returned_exchange(path)
    record = Project(path.parent, (None, None), name=path.name).read_record(path) or OutputRecord()
    rows = list(exchange.read(source))
    if record.segments and not exchange.has_drafts:
        rows = _with_suggestions(rows, open_document(source, format_name), record)
    return rows, record.is_trial


def _with_suggestions(
    rows: Sequence[ReturnedSegment], document: Document, record: OutputRecord
) -> list[ReturnedSegment]:
    """Mark the entries that are still a model's. PO and XLIFF do not say which, but their record does."""
    drafts = {
        (segment.key, segment.written): segment
        for segment in record.segments
        if segment.author is Author.MACHINE
    }
    if len(rows) != len(document.units):
        return list(rows)
    marked = []
    for row, unit in zip(rows, document.units, strict=True):
        draft = drafts.get((unit_key(unit), catalogue_digests(unit)))
        if draft:
            row = row._replace(suggestion=row.target, flags="; ".join(draft.flags), is_approved=False)
        marked.append(row)
    return marked


def _as_in_output(
    documents: Mapping[Path, Document], out: Path, language: str | None
) -> Mapping[Path, Document]:
    """Give a template the plural forms that its translation has."""
    [(name, document)] = documents.items()
    if isinstance(document, BilingualDocument) and out.is_file():
        # An output that cannot be read is reported when it is merged.
        with suppress(FileError):
            return {name: document.prepare(language).inherit(document.reopen(read_source(out)), ())}
    return documents


def _origin(translated: Path, out: Path) -> str:
    """Name a returned file with its folder, since two proofreaders may return files of one name."""
    try:
        name = os.path.relpath(translated, out.parent)
    except ValueError:  # Windows has no path from one drive to another.
        name = str(translated.absolute())
    return printable(name)


def _open_documents(
    path: Path, game: Game | None, options: DocumentOptions, translation: Path | None = None
) -> dict[Path, Document]:
    return read_scripts(game, translation) if game else {Path(path.name): options.read_document(path)}


def _export_units(documents: Mapping[Path, Document], language: str | None) -> list[ExportedSegment]:
    rows = [
        ExportedSegment(name.as_posix(), unit)
        for name, document in documents.items()
        for unit in prepare_for_language(document, language).units
        if is_translatable(unit)
    ]
    return number_repeats(rows)


def _export_with_drafts(
    documents: Mapping[Path, Document], translation: Path, is_game: bool, languages: Languages, is_named: bool
) -> list[ExportedSegment]:
    """Export the units with their present translations, states and flags.

    Unless another is named, the input may be its own translation, as a catalogue or a Ren'Py game is.
    """
    if is_named and not translation.exists():
        raise FileError(translation, "no such translation; name the output of `dragoman translate`")
    if is_game:
        project = Project(translation, languages)
        outputs = {name: translation / name for name in documents}
    else:
        project = Project(translation.parent, languages, name=translation.name)
        outputs = dict.fromkeys(documents, translation)
    is_bilingual = all(isinstance(document, BilingualDocument) for document in documents.values())
    if not is_named and not (is_bilingual and project.has_records):
        return _export_units(documents, languages[1])
    project.prepare(list(outputs.values()))
    rows = []
    for name, document in documents.items():
        for unit, segment in project.review(document, outputs[name]):
            if is_translatable(unit) and not segment.is_orphan:
                rows.append(_export_segment(name, unit, segment))
    return number_repeats(rows)


def _export_segment(name: Path, unit: TextUnit, segment: Segment) -> ExportedSegment:
    is_source_copied = segment.failed and segment.target == unit.source
    draft = dataclasses.replace(unit, target="" if is_source_copied else segment.target)
    return ExportedSegment(name.as_posix(), draft, state=segment.state, flags="; ".join(segment.flags))


# Filling segments from a file that a translator or a proofreader has returned.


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


# Finding the unit that each row of a returned file was made for, though the document may have changed.


Pairs = list[tuple[ReturnedSegment, ExportedSegment]]


def pair_rows(rows: Sequence[ReturnedSegment], units: Sequence[ExportedSegment]) -> Pairs:
    """Pair by the source. Repetitions are told apart by their neighbours, and then by their numbers."""
    groups: defaultdict[str, tuple[list[ReturnedSegment], list[ExportedSegment]]] = defaultdict(
        lambda: ([], [])
    )
    for exported in units:
        _, group_units = groups[normalise(exported.unit.source)]
        group_units.append(exported)
    # PO and XLIFF state no neighbours, but they have all the units in order, unless some were translated.
    is_whole = not any(exported.unit.target for exported in units)
    for row, context in zip(rows, find_repeat_contexts([row.source for row in rows]), strict=True):
        group_rows, group_units = groups[normalise(row.source)]
        if row.is_in_order and is_whole and context.total != len(group_units):
            row = row._replace(repeat_context=context._replace(total=0))
        group_rows.append(row)
    pairs: Pairs = []
    for group_rows, group_units in groups.values():
        pairs += _pair_repetitions(group_rows, group_units)
    return pairs


def _pair_repetitions(rows: list[ReturnedSegment], units: list[ExportedSegment]) -> Pairs:
    """Pair the rows and units that have one source, by the strongest evidence first."""
    total = len(units)
    if len(rows) == total == 1 and rows[0].repeat_context.total <= 1:
        return [(rows[0], units[0])]
    pairs = _take_by_neighbours(rows, units)
    # Once a repetition has come or gone, the numbers of the others say nothing.
    rows = [row for row in rows if row.repeat_context.total in (0, total)]
    pairs += _take_pairs(
        rows,
        units,
        [(row.source, row.occurrence) for row in rows],
        [(exported.unit.source, exported.occurrence) for exported in units],
    )
    pairs += _take_pairs(rows, units, [row.occurrence for row in rows], [unit.occurrence for unit in units])
    if len(rows) == len(units):
        pairs += zip(rows, units, strict=True)
    return pairs


def _take_by_neighbours(rows: list[ReturnedSegment], units: list[ExportedSegment]) -> Pairs:
    """Pair by both neighbours and then by either, each time first with the repetition's number."""
    neighbour_keys: list[Callable[[RepeatContext], Hashable]] = [
        lambda context: (context.before, context.after),
        lambda context: context.before,
        lambda context: context.after,
    ]
    pairs: Pairs = []
    for neighbours in neighbour_keys:
        pairs += _take_pairs(
            rows,
            units,
            [(neighbours(row.repeat_context), row.occurrence) for row in rows],
            [(neighbours(unit.repeat_context), unit.occurrence) for unit in units],
        )
        pairs += _take_pairs(
            rows,
            units,
            [neighbours(row.repeat_context) for row in rows],
            [neighbours(unit.repeat_context) for unit in units],
        )
    return pairs


def _take_pairs(
    rows: list[ReturnedSegment],
    units: list[ExportedSegment],
    row_keys: Sequence[Hashable],
    unit_keys: Sequence[Hashable],
) -> Pairs:
    """Pair those with equal keys, in order, and remove them from their lists."""
    unpaired: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, key in enumerate(unit_keys):
        unpaired[key].append(index)
    chosen = {}
    for index, key in enumerate(row_keys):
        if unpaired[key]:
            chosen[index] = unpaired[key].popleft()
    pairs = [(rows[row_index], units[unit_index]) for row_index, unit_index in chosen.items()]
    taken = set(chosen.values())
    rows[:] = [row for index, row in enumerate(rows) if index not in chosen]
    units[:] = [unit for index, unit in enumerate(units) if index not in taken]
    return pairs
