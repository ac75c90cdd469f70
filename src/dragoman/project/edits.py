"""Reading what people changed in an output back into its segments."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace
from rapidfuzz.distance import Hamming, Levenshtein

from dragoman.errors import FileError
from dragoman.formats.document import Bilingual, Document, Unit, core_of
from dragoman.formats.inline import Place
from dragoman.markup.wrapping import join_lines, runs_on, unwrap
from dragoman.project.merging import same_keys
from dragoman.project.misplaced import flag_misplaced
from dragoman.project.segment import (
    FROM_OUTPUT,
    NO_SLOT,
    Author,
    Record,
    Segment,
    State,
    digest,
    key_of,
    target_text,
    written_of,
)
from dragoman.project.tags import retag, stored_tags
from dragoman.util.outputs import REMEDY

_JOINING_DOTS = re.compile(r"\s*(?:\.\.\.|…) (?:\.\.\.|…)\s*")


class RestructuredError(FileError):
    """A person added or removed a segment, so the others can no longer be told apart with certainty."""


def read_edits(record: Record, output: Document, units: Sequence[Unit], changed_at: int) -> Record:
    """Bring a record up to date with its output. `units` are those of the source as it is now."""
    if isinstance(output, Bilingual):
        segments = _from_catalogue(record, output, changed_at)
    else:
        segments = _from_places(record, output, units, changed_at)
    return replace(record, segments=segments)


def _from_catalogue(record: Record, output: Bilingual, changed_at: int) -> list[Segment]:
    known = {segment.key: segment for segment in record.segments}
    segments = []
    for unit in output.units:
        segment = known.get(key_of(unit), Segment(key="")).for_unit(unit)
        is_template = not segment.written and not unit.finished and unit.target == unit.places[0].text
        if not unit.target or is_template:
            segments.append(segment.emptied() if segment.written else segment)
            continue
        target = target_text(unit)
        if segment.written != written_of(unit):
            segment = segment.by_person(target, _status(segment, unit), FROM_OUTPUT, changed_at)
        segments.append(replace(segment, target=target, written=written_of(unit), finished=unit.finished))
    return segments


def _status(before: Segment, unit: Unit) -> State:
    if not before.written:
        # An unfinished entry of unknown origin may be a machine's. It is kept, but it corrects no other.
        return State.EDITED if unit.finished else State.DRAFT
    is_approved = unit.finished and (not before.finished or before.status is State.APPROVED)
    return State.APPROVED if is_approved else State.EDITED


def _with_sources(segments: list[Segment], units: Sequence[Unit]) -> list[Segment]:
    """Format 1 stored no text, so its segments take theirs from the units that have not changed."""
    if all(segment.source for segment in segments):
        return segments
    segments = list(segments)
    for old, new in same_keys([segment.key for segment in segments], list(map(key_of, units))):
        if not segments[old].source:
            segments[old] = segments[old].for_unit(units[new])
    return segments


def _from_places(record: Record, output: Document, units: Sequence[Unit], changed_at: int) -> list[Segment]:
    segments = _with_sources(record.segments, units)
    places = [place for unit in output.units for place in unit.places]
    slots = _slots(segments, output, units)
    before, updated = [], []
    for segment in segments:
        own = [slots.get(slot) for slot in range(segment.slot, segment.slot + len(segment.written))]
        found = [slot for slot in own if slot is not None]
        if found and len(found) == len(own):
            edited = _from_own_places(segment, [places[slot] for slot in found], changed_at)
            before.append(segment)
            updated.append(replace(edited, slot=found[0]))
        elif segment.author is Author.PERSON or record.rendered != digest(output.source.data):
            # It can't be told whether a person changed it, so it is reported as if they had.
            before.append(segment)
            updated.append(replace(segment, author=Author.PERSON, written=(), slot=NO_SLOT))
    return flag_misplaced(before, updated, record.language)


def _from_own_places(segment: Segment, places: Sequence[Place], changed_at: int) -> Segment:
    written = tuple(digest(place.text) for place in places)
    is_edited = written != segment.written
    if not is_edited and (segment.target or segment.author is Author.NOBODY):
        return segment
    layout, is_exact = _in_source_tags(places, segment)
    target = _as_one_text(layout, segment.source)
    if is_edited and target == segment.target and _has_only_new_marks(places, segment):
        return replace(segment, written=written)
    is_rewrapped = is_exact and target.replace("\n", " ") == segment.target.replace("\n", " ")
    if is_edited and not is_rewrapped:
        segment = segment.by_person(target, State.EDITED, FROM_OUTPUT, changed_at)
    return replace(segment, target=target, layout=layout, has_own_formatting=not is_exact, written=written)


def _has_only_new_marks(places: Sequence[Place], segment: Segment) -> bool:
    """Word puts a bookmark wherever the cursor was, and that is no edit."""
    now = Counter(code.name for place in places for code in place.codes.values())
    then = Counter(tag.name for tags in segment.tags for tag in tags)
    return set(now - then) == {"m"} and not then - now


def _slots(segments: list[Segment], output: Document, units: Sequence[Unit]) -> dict[int, int]:
    """Map the number of each place that was written to its number in the output as it is now."""
    places = [(unit.line, place.text) for unit in output.units for place in unit.places]
    in_order = sorted(segments, key=lambda segment: segment.slot)
    owners = [segment for segment in in_order for _ in segment.written]
    then = [written for segment in in_order for written in segment.written]
    now = [digest(text) for _, text in places]
    edits = Levenshtein.opcodes(then, now, score_hint=100)
    if len(then) == len(now) and Hamming.distance(then, now) <= len(edits.as_editops()):
        return dict(enumerate(range(len(now))))
    newly_offered = _newly_offered(segments, units)
    slots: dict[int, int] = {}
    old_start = new_start = 0
    for old_stop, new_stop, size in edits.as_matching_blocks():
        old, new = list(range(old_start, old_stop)), list(range(new_start, new_stop))
        if len(new) > len(old):
            new = [slot for slot in new if places[slot][1] not in newly_offered]
        if len(new) == len(old):
            slots.update(zip(old, new, strict=True))
        elif not old or any(owners[slot].source for slot in old):  # Format 1 may have cut a block otherwise.
            line = places[min(new[-1] if new else new_start, len(places) - 1)][0] if places else None
            problem = "a person added or removed a segment here, which a new translation would undo"
            raise RestructuredError(output.source.path, f"{problem}; {REMEDY}", line)
        slots.update((old_stop + step, new_stop + step) for step in range(size))
        old_start = old_stop + size
        new_start = new_stop + size
    return slots


def _newly_offered(segments: Sequence[Segment], units: Sequence[Unit]) -> set[str]:
    """This release may offer text that an earlier one left in the output as the source has it."""
    recorded = {segment.key for segment in segments}
    return {place.text for unit in units if key_of(unit) not in recorded for place in unit.places}


def _in_source_tags(places: Sequence[Place], segment: Segment) -> tuple[tuple[str, ...], bool]:
    source_tags = segment.tags or [()] * len(places)
    results = [
        retag(place.text, stored_tags(place), tags) for place, tags in zip(places, source_tags, strict=True)
    ]
    return tuple(text for text, _ in results), all(is_exact for _, is_exact in results)


def _as_one_text(layout: Sequence[str], source: str) -> str:
    """Undo the laying out: join cues and wrapped lines, and leave out what frames the source too."""
    texts = list(layout) if "\n" in source else [unwrap(text, runs_on).text for text in layout]
    if core_of(source) == source:
        texts = list(map(core_of, texts))
    return _JOINING_DOTS.sub(" ", join_lines(texts)) if len(texts) > 1 else texts[0].strip()
