"""From a source, its output and their record, to the output as it should be. Nothing is written here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, Document, TextUnit, UnitTranslation
from dragoman.formats.source import SourceFile
from dragoman.project.corrections import Corrections, Languages
from dragoman.project.edits import read_edits
from dragoman.project.merge import Merged, merge
from dragoman.project.render import Rendered, laid_out, patch, render
from dragoman.project.segment import (
    FROM_OUTPUT,
    FROM_SOURCE,
    Author,
    OutputRecord,
    Segment,
    SegmentState,
    digest,
    key_of,
    target_text,
    written_of,
)
from dragoman.text.languages import match_language
from dragoman.util.outputs import overwrite_hint

# It gets a document's units and their segments, and returns the segments with those that it translated.
Fill = Callable[[Sequence[TextUnit], Sequence[Segment], Corrections], list[Segment]]


@dataclass(frozen=True)
class FillJob:
    fill: Fill
    maker: str = ""  # a digest of the model, or of the file to insert
    options: str = ""  # those that shape the output
    is_trial: bool = False


class ExistingOutput(NamedTuple):
    """An output as a run finds it."""

    record: OutputRecord  # with people's latest edits
    output: Document | None = None
    data: bytes = b""
    is_in_place: bool = False  # whether it is a catalogue that is its own source


class OutputPlan(NamedTuple):
    data: bytes
    document: Document  # the output, as it reads back
    record: OutputRecord
    fresh: list[int]  # the segments that got a translation in this run
    lost: list[Segment]  # people's translations whose source is gone
    drops_work: bool  # whether the earlier output has something of a person's that this one lacks


def prepared(document: Document, language: str | None) -> Document:
    """Give a catalogue the units that the target language needs."""
    if not isinstance(document, BilingualDocument):
        return document
    if _is_other_language(document, language):
        problem = f"has translations into {document.languages[1]}, and these are into {language}"
        raise FileError(document.source.path, f"{problem}; give its template, or another model")
    return document.prepare(language)


def read_earlier(
    document: Document, output: SourceFile, record: OutputRecord | None, language: str | None, changed_at: int
) -> ExistingOutput:
    """Open an output, and take people's edits from it. One that cannot be merged is refused."""
    if record is None and not isinstance(document, BilingualDocument):
        raise FileError(output.path, f"exists, and may be a person's translation; {overwrite_hint()}")
    try:
        old = document.reopen(output)
    except FileError as error:
        raise FileError(
            output.path, f"exists, and its translations cannot be read ({error}); {overwrite_hint()}"
        ) from None
    record = record or OutputRecord()
    if record.output != digest(output.data):
        record = replace(read_edits(record, old, document.units, changed_at), output=digest(output.data))
    if record.is_trial and record.language != language and not record.people:
        return ExistingOutput(OutputRecord(rendered=record.rendered, output=record.output))
    if _is_other_language(old, language) or (record.people and differ(record.language, language)):
        raise FileError(output.path, f"holds translations into another language; {overwrite_hint()}")
    return ExistingOutput(record, old, output.data)


def differ(language: str | None, other: str | None) -> bool:
    """Tell whether two languages are known to be different."""
    return bool(language and other and match_language(language, other) is None)


def merged(document: Document, earlier: ExistingOutput, languages: Languages) -> tuple[Document, Merged]:
    """Give each unit its segment. A catalogue also takes over the earlier entries, with their comments."""
    if not isinstance(document, BilingualDocument):
        return document, merge(earlier.record, document.units, languages)
    given = {unit.key: unit for unit in document.units}
    inherited = _inheriting(document, earlier, earlier.record.segments)
    leftovers = {
        number for number, unit in enumerate(inherited.units) if unit.key not in given and unit.count is None
    }
    result = merge(earlier.record, inherited.units, languages, leftovers)
    segments = [
        _reconciled(segment, unit, given.get(unit.key))
        for segment, unit in zip(result.segments, inherited.units, strict=True)
    ]
    if earlier.is_in_place and not earlier.record.is_trial:
        segments = [replace(segment, pinned=bool(segment.written)) for segment in segments]
    return inherited, result._replace(segments=segments)


def plan(
    document: Document, earlier: ExistingOutput, job: FillJob, corrections: Corrections, name: str, out: Path
) -> OutputPlan:
    """Merge, fill and render. `name` is the output's among the `corrections`."""
    language = corrections.languages[1]
    inherited, found = merged(document, earlier, corrections.languages)
    people = [segment for segment in found.segments if segment.author is Author.PERSON]
    corrections.set_file(name, [*people, *found.retired])
    filled = job.fill(inherited.units, found.segments, corrections)
    changes = list(zip(found.segments, filled, strict=True))
    fresh = [number for number, (old, new) in enumerate(changes) if _is_fresh(old, new)]
    segments, translations = laid_out(inherited, filled)
    is_touched = earlier.record.output != earlier.record.rendered
    was_touched = is_touched or earlier.record.was_touched
    drops_entries = False
    if isinstance(document, BilingualDocument):
        emptied = _without_failed(document, earlier, found.segments, segments)
        keys = {segment.key for segment in segments}
        drops_entries = bool(emptied) or any(old.key not in keys for old in earlier.record.segments)
        inherited = emptied or inherited

    record = replace(
        earlier.record,
        language=language or earlier.record.language,
        maker=job.maker,
        is_trial=job.is_trial,
        input=digest(document.source.data),
        options=job.options,
        was_touched=was_touched,
    )
    is_same_source = (record.input, record.options) == (earlier.record.input, earlier.record.options)
    rendered, is_patched = _rendered(
        inherited, earlier, segments, translations, is_touched and is_same_source, language, out
    )
    data = earlier.data if rendered.data is None else rendered.data
    if out.suffix.lower() == ".dat":  # The output is itself the packed form that an engine plays.
        data = rendered.document.companion_files().get(out.name.lower(), data)
    written = digest(data)
    segments, last_id = _numbered(rendered.segments, record.last_id)
    record = replace(
        record,
        output=written,
        rendered=record.rendered if is_patched else written,
        last_id=last_id,
        segments=segments,
        retired=found.retired,
    )
    replaces_person = any(old.author is Author.PERSON and old.target != new.target for old, new in changes)
    is_rebuilt = is_touched and not is_patched and not earlier.is_in_place
    # A machine's entry may have a person's comment.
    drops_work = bool(found.orphans) or replaces_person or is_rebuilt or (was_touched and drops_entries)
    return OutputPlan(data, rendered.document, record, fresh, found.lost, drops_work)


def _rendered(
    document: Document,
    earlier: ExistingOutput,
    segments: list[Segment],
    translations: Mapping[int, UnitTranslation],
    may_patch: bool,
    language: str | None,
    out: Path,
) -> tuple[Rendered, bool]:
    if may_patch and earlier.output and not isinstance(document, BilingualDocument):
        patched = patch(earlier.output, document.units, segments, translations, language)
        if patched:
            return patched, True
    return render(document, segments, translations, language, out), False


def _is_fresh(old: Segment, new: Segment) -> bool:
    return not new.written and (old.failed or (new.target, new.basis) != (old.target, old.basis))


def _without_failed(
    document: BilingualDocument,
    earlier: ExistingOutput,
    found: Sequence[Segment],
    segments: Sequence[Segment],
) -> BilingualDocument | None:
    """Where a new translation failed, the entry must not go on showing the outdated one."""
    failed = {old.key for old, new in zip(found, segments, strict=True) if old.written and new.failed}
    kept = [segment for segment in earlier.record.segments if segment.key not in failed]
    return _inheriting(document, earlier, kept) if failed else None


def _is_other_language(document: Document, language: str | None) -> bool:
    if not isinstance(document, BilingualDocument):
        return False
    return differ(document.languages[1], language) and any(unit.target for unit in document.units)


def _inheriting(
    document: BilingualDocument, earlier: ExistingOutput, segments: Sequence[Segment]
) -> BilingualDocument:
    """A person's entry always stays, and a machine's only where the source has no translation."""
    if not isinstance(earlier.output, BilingualDocument) or earlier.is_in_place:
        return document
    authors = {segment.key: segment.author for segment in segments if segment.written}
    free = {unit.key for unit in document.units if not unit.target}
    keys = {
        unit.key
        for unit in earlier.output.units
        if (author := authors.get(key_of(unit))) is Author.PERSON
        or (author is Author.MACHINE and unit.key in free)
    }
    return document.inherit(earlier.output, keys)


def _reconciled(segment: Segment, unit: TextUnit, given: TextUnit | None) -> Segment:
    """Make a segment agree with what its catalogue now holds."""
    if not unit.target:
        if segment.author is Author.NOBODY:
            return segment.emptied()
        return replace(segment, written=())
    if segment.author is not Author.NOBODY and segment.written == written_of(unit):
        return segment
    target = target_text(unit)
    if segment.author is Author.PERSON:
        segment = replace(segment, target=target)
    elif given and given.target:
        status = SegmentState.APPROVED if unit.finished else SegmentState.DRAFT
        segment = replace(segment.emptied(), target=target, status=status, origin=FROM_SOURCE, notices=())
    else:  # An obsolete entry has come back.
        segment = segment.by_person(
            target, SegmentState.EDITED if unit.finished else SegmentState.DRAFT, FROM_OUTPUT, 0
        )
    return replace(segment, written=written_of(unit), finished=unit.finished)


def _numbered(segments: Sequence[Segment], last_id: int) -> tuple[list[Segment], int]:
    """Give an id to each new segment. No id is given twice, even after its segment has gone."""
    fresh, seen, numbered = count(last_id + 1), {0}, []
    for segment in segments:
        if segment.id in seen:
            last_id = next(fresh)
            segment = replace(segment, id=last_id)
        seen.add(segment.id)
        numbered.append(segment)
    return numbered, last_id
