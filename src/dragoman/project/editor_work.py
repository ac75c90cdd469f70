"""Merging the editor's work with what else has happened to an output."""

from collections.abc import Sequence

from msgspec.structs import replace

from dragoman.project.carrying import PiecePool, human_pieces, merge_edits
from dragoman.project.corrections import Languages
from dragoman.project.journal import JournalEntry
from dragoman.project.merge import MAX_FORMER_VERSIONS, quote
from dragoman.project.segment import FROM_EDITOR, NO_SLOT, Author, OutputRecord, Segment, digest
from dragoman.project.sentences import join_sentences

_MAX_OVERWRITTEN = 20
_OLD_COPY = "the file had an earlier version of this again, as from an old copy; the editor's is kept"


def apply_entries(
    record: OutputRecord, entries: Sequence[JournalEntry]
) -> tuple[OutputRecord, list[Segment]]:
    """Put the editor's segments into a record, and also return those that differ from the output's.

    Each keeps the digests of what the output has, by which a catalogue's entries are inherited.
    """
    languages = record.source_language, record.language
    segments = list(record.segments)
    positions = {segment.id: position for position, segment in enumerate(segments)}
    changed = []
    for entry in entries:
        edited = entry.segment
        position = positions.get(edited.id)
        if position is None:
            # The record is of another version of the source, or there is none. Merging finds its place.
            if edited.author is Author.PERSON or not record.segments:
                segments.append(replace(edited, written=(), slot=NO_SLOT))
                changed.append(segments[-1])
            continue
        stored = segments[position]
        if stored.source == edited.source:
            merged = _resolve(stored, entry, languages)
        else:
            pieces = human_pieces(edited)
            pool = PiecePool(pieces, languages)
            merged = pool.fill(stored)
            segments += [piece for piece in pieces if not pool.is_taken(piece)]
        merged = replace(merged, written=stored.written, slot=stored.slot, overwritten=stored.overwritten)
        if _as_written(merged) != _as_written(stored):
            merged = _note_overwritten(merged, stored)
            changed.append(merged)
        segments[position] = merged
    last_id = max([record.last_id, *(segment.id for segment in changed)])
    return replace(record, segments=segments, last_id=last_id), changed


def undo_old_copy(recorded: OutputRecord, read: OutputRecord) -> tuple[OutputRecord, list[Segment]]:
    """Take back the edits that only restore what the editor had replaced, and return their segments.

    A word processor that had the file open during a delivery writes all of those when it saves.
    """
    from_editor = {segment.id: segment for segment in recorded.segments if segment.sentences}
    segments = []
    restored = []
    for segment in read.segments:
        known = from_editor.get(segment.id)
        if known and segment.written != known.written and _state_digest(segment) in known.overwritten:
            notices = (*known.notices, _OLD_COPY) if known.author is Author.PERSON else known.notices
            segment = replace(
                known, written=segment.written, slot=segment.slot, notices=tuple(dict.fromkeys(notices))
            )
            restored.append(segment)
        segments.append(segment)
    return replace(read, segments=segments), restored


def _as_written(segment: Segment) -> tuple[object, ...]:
    return segment.target, segment.finished, segment.flags, segment.origin == FROM_EDITOR


def _state_digest(segment: Segment) -> str:
    return digest(" ".join(segment.written))


def _note_overwritten(segment: Segment, stored: Segment) -> Segment:
    """Remember what the output had, by which an old copy of it is known."""
    digests = list(dict.fromkeys([*stored.overwritten, _state_digest(stored)]))
    del digests[1:-_MAX_OVERWRITTEN]  # The first is the untranslated state, which any fresh copy has.
    former = stored.former
    if stored.target and segment.author is Author.PERSON and stored.target != segment.target:
        former = (*former, stored.target)[-MAX_FORMER_VERSIONS:]
    return replace(segment, overwritten=tuple(digests), former=former)


def _resolve(stored: Segment, entry: JournalEntry, languages: Languages) -> Segment:
    """Choose between the editor's segment and the output's, which a person may have changed as well."""
    edited = entry.segment
    is_unseen = stored.author is Author.PERSON and stored.changed_at != entry.seen
    if not is_unseen or stored.target == edited.target:
        return edited
    if stored.sentences:
        return _latest_sentences(stored, edited)
    if edited.author is not Author.PERSON:
        return stored
    merged = merge_edits(stored, edited, languages)
    if merged:
        return merged
    earlier, later = sorted([stored, edited], key=lambda segment: segment.changed_at)
    notice = (
        "was changed both in the editor and in the file; the later change is kept, and the other was "
        f"{quote(earlier.target)}"
    )
    return replace(later, notices=(*later.notices, notice), history=(*stored.history, earlier.target))


def _latest_sentences(stored: Segment, edited: Segment) -> Segment:
    """Keep the sentences that an earlier run took from the file, and that the editor has not seen yet."""
    from_file = {
        (sentence.start, sentence.end): sentence
        for sentence in stored.sentences
        if sentence.author is Author.PERSON and sentence.origin != FROM_EDITOR
    }
    sentences = [
        max(
            sentence,
            from_file.get((sentence.start, sentence.end), sentence),
            key=lambda version: version.changed_at,
        )
        for sentence in edited.sentences
    ]
    return edited if tuple(sentences) == edited.sentences else join_sentences(edited, sentences)
