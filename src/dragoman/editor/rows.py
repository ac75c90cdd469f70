"""The editor's rows: one for each sentence of a project, with the counts over them."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from dragoman.editor.outputs import ProjectFile, WrittenProject
from dragoman.formats.document import BilingualDocument, TextUnit
from dragoman.formats.inline import NativeCode
from dragoman.hypothesis import Flag
from dragoman.markup.grammar import find_placeholders, strip_tags
from dragoman.project.corrections import Languages
from dragoman.project.journal import Journal, JournalEntry, Revision
from dragoman.project.segment import (
    Author,
    Segment,
    SegmentState,
    Sentence,
    digest,
    is_translatable,
    joined_groups,
)
from dragoman.project.sentences import join_sentences, split_into_sentences
from dragoman.text.script import count_words
from dragoman.translate.memory.memory import masked_source

RowState = Literal["untranslated", "draft", "memory", "edited", "confirmed"]
_STATES: dict[SegmentState, RowState] = {
    SegmentState.UNTRANSLATED: "untranslated",
    SegmentState.DRAFT: "draft",
    SegmentState.FROM_MEMORY: "memory",
    SegmentState.EDITED: "edited",
    SegmentState.APPROVED: "confirmed",
}
_OTHER_FLAG = "other"
PIECE_KINDS = ("tag", "variable")


@dataclass(slots=True, eq=False)
class Unit:
    """A segment of a project, such as a paragraph, with a row for each of its sentences."""

    file: ProjectFile
    position: int
    segment: Segment  # This is as the record had it. The rows have what happened since.
    rows: list["Row"] = field(default_factory=list)

    @property
    def text_unit(self) -> TextUnit:
        """Return the unit of the document."""
        return self.file.document.units[self.position]

    @property
    def sentences(self) -> list[Sentence]:
        """Return the present translation of each sentence."""
        return [row.sentence for row in self.rows]

    @property
    def codes(self) -> dict[str, NativeCode]:
        """Return the file's inline codes, by their numbered tags."""
        return {tag: code for fragment in self.text_unit.fragments for tag, code in fragment.codes.items()}

    def sentences_with(self, row: "Row", sentence: Sentence) -> list[Sentence]:
        """Return the translation of each sentence, with another for one row.

        If that is a draft again, so are the sentences that the person had joined to it.
        """
        sentences = [sentence if other is row else other.sentence for other in self.rows]
        if sentence.author is Author.PERSON:
            return sentences
        [group] = [group for group in joined_groups(sentences) if sentence in group]
        return [
            Sentence(start=other.start, end=other.end) if other.is_joined and other in group else other
            for other in sentences
        ]

    def journal_entry(self, sentences: Sequence[Sentence]) -> tuple[str, JournalEntry]:
        """Return the output's name, with the entry that gives the segment these sentences."""
        entry = JournalEntry(
            segment=join_sentences(self.segment, sentences),
            position=self.position,
            language=self.file.record.language,
            seen=self.segment.changed_at,
        )
        return self.file.name, entry


@dataclass(slots=True, eq=False)
class Row:
    """A sentence with its translation."""

    id: str  # It lasts as long as the segment and the sentence's wording do.
    unit: Unit
    source: str
    key: str  # Repetitions of a sentence have the same one.
    words: int
    sentence: Sentence
    index: int = 0
    revision: Revision | None = None
    warnings: Sequence[Flag] | None = None  # The checks say this of a person's text, once they have run.
    drafted_at: int = -1  # The model had learnt so many times when the draft was last brought up to date.

    @property
    def state(self) -> RowState:
        """Return the state that the page shows."""
        return _STATES[self.sentence.status]

    @property
    def is_machine_work(self) -> bool:
        """Tell whether a new draft may replace the translation."""
        return self.sentence.is_machine_work

    @property
    def notices(self) -> tuple[str, ...]:
        """Return the segment's flags about a person's earlier work, until it is confirmed after them."""
        segment = self.unit.segment
        if not segment.notices or not self.sentence.is_confirmed:
            return segment.notices
        is_last_word = all(
            sentence.is_confirmed and sentence.changed_at <= segment.changed_at
            for sentence in self.unit.sentences
        )
        return segment.notices if is_last_word else ()

    @property
    def flags(self) -> list[str]:
        """Return every reason to check the row."""
        warnings = [flag.message for flag in self.warnings or ()]
        return list(dict.fromkeys([*self.notices, *self.sentence.doubts, *warnings]))

    @property
    def flag_codes(self) -> set[str]:
        """Return the kinds of the row's flags."""
        codes = {*self.sentence.flag_codes, *(flag.code for flag in self.warnings or ())}
        if self.notices or (self.sentence.doubts and not self.sentence.flag_codes):
            codes.add(_OTHER_FLAG)
        return codes


class RowTable:
    """All rows of a project, in reading order. Only one thread may change it at a time."""

    def __init__(self, languages: Languages, journal: Journal) -> None:
        self.languages = languages
        self._journal = journal
        self.units: dict[str, list[Unit]] = {}  # These are by the name of their output.
        self.other_outputs: list[str] = []  # The sources of these are gone.
        self.version = ""  # It changes whenever rows are replaced, so that a page knows to fetch them again.
        self.rows: list[Row] = []
        self.by_id: dict[str, Row] = {}
        self.by_key: dict[str, list[Row]] = {}
        self.words: Counter[RowState] = Counter()
        self.counts: Counter[RowState] = Counter()
        self.flag_counts: Counter[str] = Counter()

    def load(self, written: WrittenProject, written_at: int = 0) -> None:
        """Take the files as they were written. Rows stay as they are, unless their segment has changed.

        The files have all that was saved before the time `written_at`.
        """
        loaded = {file.name: list(self._units_of(file, written_at)) for file in written.files}
        # A file that could not be written this time stays open.
        self.units = self.units | loaded if written.summary.errors else loaded
        self.other_outputs = [name for name in written.other_work if name not in self.units]
        rows = [row for units in self.units.values() for unit in units for row in unit.rows]
        by_key: dict[str, list[Row]] = {}
        for counter in (self.words, self.counts, self.flag_counts):
            counter.clear()
        for index, row in enumerate(rows):
            row.index = index
            by_key.setdefault(row.key, []).append(row)
            self._count(row, 1)
        # Other threads read these meanwhile, so each is replaced whole.
        if _revisions_of(rows) != _revisions_of(self.rows):
            self.version = secrets.token_hex(8)
        self.by_key = by_key
        self.by_id = {row.id: row for row in rows}
        self.rows = rows

    def change(self, row: Row, sentence: Sentence, warnings: Sequence[Flag] | None = None) -> None:
        """Give a row another translation, or what the checks have found."""
        self._count(row, -1)
        row.sentence = sentence
        row.warnings = warnings
        self._count(row, 1)

    def neighbours(self, row: Row, before: int, after: int) -> tuple[list[Row], list[Row]]:
        """Return the rows before and after one in its file."""
        earlier = self.rows[max(0, row.index - before) : row.index]
        later = self.rows[row.index + 1 : row.index + 1 + after]
        name = row.unit.file.name
        return (
            [other for other in earlier if other.unit.file.name == name],
            [other for other in later if other.unit.file.name == name],
        )

    def _count(self, row: Row, sign: int) -> None:
        self.words[row.state] += sign * row.words
        self.counts[row.state] += sign
        codes = row.flag_codes
        for code in ("any", *codes) if codes else ():
            self.flag_counts[code] += sign

    def _units_of(self, file: ProjectFile, written_at: int) -> Iterator[Unit]:
        known = {unit.segment.id: unit for unit in self.units.get(file.name, ())}
        revisions = self._journal.latest_revisions(file.name)
        is_catalogue = isinstance(file.document, BilingualDocument)
        for position, segment in enumerate(file.record.segments):
            if segment.is_orphan or not is_translatable(file.document.units[position]):
                continue
            sentences = split_into_sentences(segment, self.languages, is_catalogue)
            if file.document.units[position].needs_review and segment.author is Author.NOBODY:
                sentences = [replace(sentence, status=SegmentState.EDITED) for sentence in sentences]
            unit = known.get(segment.id)
            if unit and _is_current(unit, segment, sentences, written_at):
                unit.file = file
                unit.position = position
            else:
                unit = Unit(file, position, segment)
                unit.rows = [_make_row(unit, sentence, revisions) for sentence in sentences]
            yield unit


def _revisions_of(rows: list[Row]) -> list[tuple[str, int]]:
    return [(row.id, row.revision.number if row.revision else 0) for row in rows]


def _is_current(unit: Unit, stored: Segment, sentences: list[Sentence], written_at: int) -> bool:
    """Tell whether a unit's rows have all that was written for its segment, or something later."""
    if unit.segment.source != stored.source:
        return False
    if any(row.revision and row.revision.changed_at >= written_at for row in unit.rows):
        return True
    return unit.sentences == sentences and set(stored.notices) <= set(unit.segment.notices)


def _make_row(unit: Unit, sentence: Sentence, revisions: dict[str, Revision]) -> Row:
    source = unit.segment.source[sentence.start : sentence.end]
    occurrence = unit.segment.source.count(source, 0, sentence.start)
    row_id = digest(f"{unit.file.name}\0{unit.segment.id}\0{occurrence}\0{source}")
    key = masked_source(source)
    return Row(row_id, unit, source, key, count_words(key), sentence, revision=revisions.get(row_id))


def without_tags(text: str) -> str:
    """Return a text without its tags, quickly if it has none."""
    return strip_tags(text) if "<" in text or "{" in text or "[" in text else text


def describe_row(row: Row) -> dict[str, object]:
    """Return what the page needs to know of a row."""
    sentence = row.sentence
    unit = row.unit.text_unit
    revision = row.revision
    return {
        "id": row.id,
        "number": row.index + 1,
        "file": row.unit.file.label,
        "line": unit.line,
        "continues": row is not row.unit.rows[0],
        "speaker": unit.speaker,
        "context": unit.context,
        "note": unit.note,
        "count": unit.count,
        "source": row.source,
        "pieces": _describe_pieces(row),
        "target": sentence.target,
        "state": row.state,
        "origin": sentence.origin,
        "confidence": sentence.confidence if row.is_machine_work else None,
        "doubtful": sentence.doubtful_words,
        "flags": row.flags,
        "revision": revision.number if revision else 0,
        "seconds": revision.seconds if revision else 0,
        "keystrokes": revision.keystrokes if revision else 0,
    }


def _describe_pieces(row: Row) -> list[dict[str, str]]:
    """List a row's tags and variables, each with the markup that its file has for it, if that is known."""
    codes = row.unit.codes
    return [
        {
            "text": piece.text,
            "markup": row.unit.file.document.code_markup(codes[piece.text]) if piece.text in codes else "",
        }
        for piece in find_placeholders(row.source)
        if piece.kind in PIECE_KINDS
    ]
