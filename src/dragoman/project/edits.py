"""Reading what people changed in an output back into its segments."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace
from rapidfuzz import fuzz
from rapidfuzz.distance import Hamming, Levenshtein

from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, Document, TextUnit, strip_outer_markup
from dragoman.formats.inline import TextFragment
from dragoman.markup.grammar import strip_tags
from dragoman.markup.wrapping import continues_sentence, join_lines, unwrap
from dragoman.project.corrections import split_segment
from dragoman.project.merge import same_keys
from dragoman.project.segment import (
    FROM_OUTPUT,
    NO_SLOT,
    Author,
    OutputRecord,
    Segment,
    SegmentState,
    digest,
    key_of,
    retag,
    stored_tags,
    target_text,
    written_of,
)
from dragoman.util.outputs import overwrite_hint

_JOINING_DOTS = re.compile(r"\s*(?:\.\.\.|…) (?:\.\.\.|…)\s*")


class RestructuredError(FileError):
    """A person added or removed a segment, so the others can no longer be told apart with certainty."""


def read_edits(
    record: OutputRecord, output: Document, units: Sequence[TextUnit], changed_at: int
) -> OutputRecord:
    """Bring a record up to date with its output. `units` are those of the source as it is now."""
    if isinstance(output, BilingualDocument):
        segments = _from_catalogue(record, output, changed_at)
    else:
        segments = _from_places(record, output, units, changed_at)
    return replace(record, segments=segments)


def _from_catalogue(record: OutputRecord, output: BilingualDocument, changed_at: int) -> list[Segment]:
    known = {segment.key: segment for segment in record.segments}
    segments = []
    for unit in output.units:
        segment = known.get(key_of(unit), Segment(key="")).for_unit(unit)
        is_template = not segment.written and not unit.finished and unit.target == unit.fragments[0].text
        if not unit.target or is_template:
            segments.append(segment.emptied() if segment.written else segment)
            continue
        target = target_text(unit)
        if segment.written != written_of(unit):
            segment = segment.by_person(target, _status(segment, unit), FROM_OUTPUT, changed_at)
        segments.append(replace(segment, target=target, written=written_of(unit), finished=unit.finished))
    return segments


def _status(before: Segment, unit: TextUnit) -> SegmentState:
    if not before.written:
        # An unfinished entry of unknown origin may be a machine's. It is kept, but it corrects no other.
        return SegmentState.EDITED if unit.finished else SegmentState.DRAFT
    is_approved = unit.finished and (not before.finished or before.status is SegmentState.APPROVED)
    return SegmentState.APPROVED if is_approved else SegmentState.EDITED


def _with_sources(segments: list[Segment], units: Sequence[TextUnit]) -> list[Segment]:
    """Format 1 stored no text, so its segments take theirs from the units that have not changed."""
    if all(segment.source for segment in segments):
        return segments
    segments = list(segments)
    for old, new in same_keys([segment.key for segment in segments], list(map(key_of, units))):
        if not segments[old].source:
            segments[old] = segments[old].for_unit(units[new])
    return segments


def _from_places(
    record: OutputRecord, output: Document, units: Sequence[TextUnit], changed_at: int
) -> list[Segment]:
    segments = _with_sources(record.segments, units)
    places = [place for unit in output.units for place in unit.fragments]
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


def _from_own_places(segment: Segment, places: Sequence[TextFragment], changed_at: int) -> Segment:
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
        segment = segment.by_person(target, SegmentState.EDITED, FROM_OUTPUT, changed_at)
    return replace(segment, target=target, layout=layout, has_own_formatting=not is_exact, written=written)


def _has_only_new_marks(places: Sequence[TextFragment], segment: Segment) -> bool:
    """Word puts a bookmark wherever the cursor was, and that is no edit."""
    now = Counter(code.name for place in places for code in place.codes.values())
    then = Counter(tag.name for tags in segment.tags for tag in tags)
    return set(now - then) == {"m"} and not then - now


def _slots(segments: list[Segment], output: Document, units: Sequence[TextUnit]) -> dict[int, int]:
    """Map the number of each place that was written to its number in the output as it is now."""
    places = [(unit.line, place.text) for unit in output.units for place in unit.fragments]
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
            raise RestructuredError(output.source.path, f"{problem}; {overwrite_hint()}", line)
        slots.update((old_stop + step, new_stop + step) for step in range(size))
        old_start = old_stop + size
        new_start = new_stop + size
    return slots


def _newly_offered(segments: Sequence[Segment], units: Sequence[TextUnit]) -> set[str]:
    """This release may offer text that an earlier one left in the output as the source has it."""
    recorded = {segment.key for segment in segments}
    return {place.text for unit in units if key_of(unit) not in recorded for place in unit.fragments}


def _in_source_tags(places: Sequence[TextFragment], segment: Segment) -> tuple[tuple[str, ...], bool]:
    source_tags = segment.tags or [()] * len(places)
    results = [
        retag(place.text, stored_tags(place), tags) for place, tags in zip(places, source_tags, strict=True)
    ]
    return tuple(text for text, _ in results), all(is_exact for _, is_exact in results)


def _as_one_text(layout: Sequence[str], source: str) -> str:
    """Undo the laying out: join cues and wrapped lines, and leave out what frames the source too."""
    texts = list(layout) if "\n" in source else [unwrap(text, continues_sentence).text for text in layout]
    if strip_outer_markup(source) == source:
        texts = list(map(strip_outer_markup, texts))
    return _JOINING_DOTS.sub(" ", join_lines(texts)) if len(texts) > 1 else texts[0].strip()


# Finding edits that seem to translate another source than that of their place.


_OUTDATED = "your edit is kept, but it reads like the translation of an earlier version of the source"
_MOVED = "your edit is kept, but a sentence seems to have moved between this segment and a neighbour"

_MIN_OUTDATED_SIMILARITY, _MARGIN = 60, 10  # per cent, for a whole text
_CONTAINED, _ABSENT = 90, 75  # per cent, for a sentence in a text
_SHORTEST_SENTENCE = 10  # characters; shorter ones recur by chance
_REACH = 2  # edited segments on each side


def flag_misplaced(
    before: Sequence[Segment], after: Sequence[Segment], language: str | None
) -> list[Segment]:
    """Flag them, and let them correct no repetition. The two lists have the same segments."""
    edited = [at for at, old in enumerate(before) if old.target and old.target != after[at].target]
    notices = {at: _OUTDATED for at in edited if _is_outdated(before[at], after[at])}
    for index, taker in enumerate(edited):
        for sentence in _new_sentences(before[taker], after[taker], language):
            for giver in edited[max(0, index - _REACH) : index + _REACH + 1]:
                had_it = _share(sentence, before[giver]) >= _CONTAINED
                if had_it and _share(sentence, after[giver]) < _ABSENT:
                    notices[taker] = notices[giver] = _MOVED
    return [
        replace(segment, status=SegmentState.DRAFT, notices=(notices[at],)) if at in notices else segment
        for at, segment in enumerate(after)
    ]


def _is_outdated(old: Segment, new: Segment) -> bool:
    """A proofreader may return a copy that was made before the source changed."""
    if new.target in old.former:
        return True
    likeness = max((fuzz.ratio(new.target, former) for former in old.former), default=0)
    return likeness >= _MIN_OUTDATED_SIMILARITY and likeness >= fuzz.ratio(new.target, old.target) + _MARGIN


def _new_sentences(old: Segment, new: Segment, language: str | None) -> list[str]:
    sentences = map(strip_tags, split_segment(new.target, language).texts)
    return [text for text in sentences if len(text) >= _SHORTEST_SENTENCE and _share(text, old) < _ABSENT]


def _share(sentence: str, segment: Segment) -> float:
    """Tell how much of a sentence a segment's translation has, in per cent."""
    text = strip_tags(segment.target)
    if sentence in text:
        return 100
    compare = fuzz.partial_ratio if len(text) > len(sentence) else fuzz.ratio
    return compare(sentence, text, score_cutoff=_ABSENT)
