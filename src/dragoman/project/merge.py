"""Carrying a record's segments over to a new version of its document."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from dragoman.formats.document import FuzzyMatch, TextUnit
from dragoman.markup.grammar import strip_tags
from dragoman.markup.transfer import transfer_markup
from dragoman.project.corrections import Correction, Languages, corrections_in, split_segment, wording
from dragoman.project.segment import FROM_CORRECTIONS, NO_SLOT, Author, OutputRecord, Segment, key_of, retag

_ALIKE = 60  # per cent, for a changed text to be the same segment
_REACH = 50  # units on each side of where a changed text is expected
_LONGEST_QUOTATION = 200
_MOST_FORMER = 3  # versions


class Merged(NamedTuple):
    segments: list[Segment]  # one for each unit
    retired: list[Segment]
    orphans: list[Segment]  # people's translations whose source went with this version
    lost: list[Segment]  # those of them that no segment takes after


def merge(
    record: OutputRecord, units: Sequence[TextUnit], languages: Languages, leftovers: Collection[int] = ()
) -> Merged:
    """Give each unit its segment. `leftovers` are units that only the output still has."""
    merger = _Merger(record, units, languages, leftovers)
    merger.match_keys()
    merger.match_wordings()
    return merger.finish(merger.match_successors())


def same_keys(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """Pair equal keys: in order first, so that a repeated one finds its own; then those that moved."""
    left: list[int] = []
    free: defaultdict[str, deque[int]] = defaultdict(deque)
    for kind, start, end, first, last in Indel.opcodes(old, new).as_list():
        if kind == "equal":
            yield from zip(range(start, end), range(first, last), strict=True)
            continue
        left += range(start, end)
        for number in range(first, last):
            free[new[number]].append(number)
    yield from ((index, free[old[index]].popleft()) for index in left if free[old[index]])


def orphan_notice(segment: Segment) -> str:
    """Say that a person's translation has lost its source."""
    translation = f"your translation {quoted(segment.target)}" if segment.target else "a translation"
    return f"the source of {translation} has changed or gone"


def quoted(text: str) -> str:
    """Show a translation in a message of one line."""
    words = " ".join(strip_tags(text).split())
    return f"“{words}”" if len(words) <= _LONGEST_QUOTATION else f"“{words[:_LONGEST_QUOTATION]}…”"


class _Merger:
    def __init__(
        self,
        record: OutputRecord,
        units: Sequence[TextUnit],
        languages: Languages,
        leftovers: Collection[int],
    ) -> None:
        self._units, self._languages, self._leftovers = units, languages, leftovers
        self._old, self._retired, self._people = record.segments, record.retired, record.people
        self._unmatched = dict(enumerate(record.segments))
        self._segments: dict[int, Segment] = {}
        self._new_position: dict[int, int] = {}

    def match_keys(self) -> None:
        """Match the units that have not changed, and those that have come back."""
        keys = list(map(key_of, self._units))
        for old, new in same_keys([segment.key for segment in self._old], keys):
            segment = _fitted(self._old[old], self._units[new])
            if new in self._leftovers:
                self._segments[new] = replace(segment, id=0, is_orphan=True)
                if segment.is_orphan:
                    self._segments[new] = segment
                    del self._unmatched[old]
            else:
                self._take(old, new, replace(segment, is_orphan=False) if segment.is_orphan else segment)
        returning = {segment.key: segment for segment in self._retired}
        for new in self._free() if returning else ():
            if keys[new] in returning and not self._is_superseded(returning[keys[new]]):
                self._segments[new] = _fitted(
                    replace(returning.pop(keys[new]), is_orphan=False), self._units[new]
                )
        self._retired = list(returning.values())

    def match_wordings(self) -> None:
        """Carry a person's translation to a unit that has only other tags, or another place."""
        people: defaultdict[tuple[str, int | None], deque[int]] = defaultdict(deque)
        for old, segment in self._unmatched.items():
            if segment.author is Author.PERSON and segment.source:
                people[wording(segment.source), segment.count].append(old)
        for new in self._free() if people else ():
            unit = self._units[new]
            waiting = people.get((wording(unit.source), unit.count))
            if waiting and not unit.target:
                old = waiting.popleft()
                self._take(old, new, _carried(self._old[old], unit))

    def match_successors(self) -> set[int]:
        """Let a reworded unit keep its id. Return the old segments that have such a successor."""
        succeeded = set()
        expected = 0
        for old, segment in enumerate(self._old):
            if old in self._new_position:
                expected = self._new_position[old] + 1
            elif old in self._unmatched and (found := self._most_alike(segment, expected)):
                new, percent = found
                self._segments[new] = self._successor(segment, self._units[new], percent)
                succeeded.add(old)
                expected = new + 1
        return succeeded

    def finish(self, succeeded: set[int]) -> Merged:
        """Start a segment for each unit that is new, and retire people's translations that are left over."""
        segments = [
            self._segments.get(number) or Segment(key="").for_unit(unit)
            for number, unit in enumerate(self._units)
        ]
        self._note_former(segments)
        orphans = {
            old: segment for old, segment in self._unmatched.items() if segment.author is Author.PERSON
        }
        gone = (segment for old, segment in self._unmatched.items() if old not in succeeded)
        lost = list(dict.fromkeys(filter(None, map(self._lost_with, gone))))
        still_there = {segments[number].key for number in self._leftovers}
        retired = [
            replace(segment, is_orphan=True, written=(), slot=NO_SLOT, notices=())
            for segment in orphans.values()
            if segment.key not in still_there and segment.source
        ]
        return Merged(segments, [*self._retired, *retired], list(orphans.values()), lost)

    def _note_former(self, segments: list[Segment]) -> None:
        """Remember what each new segment has taken the place of, by which an outdated copy is known."""
        matched, place = set(self._new_position.values()), 0
        for old, segment in enumerate(self._old):
            if old in self._new_position:
                place = self._new_position[old] + 1
            elif place < len(segments) and place not in matched:
                if segment.author is Author.MACHINE and not self._units[place].key:
                    former = (*segment.former, segment.target)[-_MOST_FORMER:]
                    segments[place] = replace(segments[place], former=former)
                place += 1

    def _take(self, old: int, new: int, segment: Segment) -> None:
        self._segments[new] = segment
        self._new_position[old] = new
        del self._unmatched[old]

    def _free(self) -> list[int]:
        return [number for number in range(len(self._units)) if number not in self._segments]

    def _most_alike(self, segment: Segment, expected: int) -> tuple[int, int] | None:
        near = range(max(0, expected - _REACH), min(len(self._units), expected + _REACH))
        free = {number: self._units[number].source for number in near if number not in self._segments}
        found = process.extractOne(segment.source, free, scorer=fuzz.ratio, score_cutoff=_ALIKE)
        return (found[2], min(99, int(found[1]))) if found and segment.source else None

    def _successor(self, old: Segment, unit: TextUnit, percent: int) -> Segment:
        segment = replace(old.emptied().for_unit(unit), slot=NO_SLOT)
        if lost := self._lost_with(old):
            return replace(
                segment, notices=(orphan_notice(lost),), match=FuzzyMatch(percent, old.source, old.target)
            )
        return segment

    def _lost_with(self, old: Segment) -> Segment | None:
        """Give the person's translation that goes out of use with a segment, if any does."""
        if old.author is Author.PERSON:
            corrections = corrections_in(old, self._languages)
            return None if corrections and all(map(self._is_used, corrections)) else old
        if old.origin != FROM_CORRECTIONS:
            return None
        # It may be the last to hold a correction whose own segment went with an earlier version.
        for sentence in split_segment(old.source, self._languages[0]).texts:
            for correction in self._corrections.get(wording(sentence), ()):
                if correction.segment.is_orphan and not self._is_used(correction):
                    return correction.segment
        return None

    def _is_used(self, correction: Correction) -> bool:
        return "\0" + "\0".join(correction.wordings) + "\0" in self._wordings

    def _is_superseded(self, segment: Segment) -> bool:
        """Tell whether one of its corrections went on to another segment, and was corrected again there."""
        return any(
            later.segment.changed_at > segment.changed_at and correction.target in later.segment.draft
            for correction in corrections_in(segment, self._languages)
            for later in self._corrections[correction.wordings[0]]
        )

    @cached_property
    def _corrections(self) -> dict[str, list[Correction]]:
        """Those of the earlier versions, by the wording of their first sentence, the latest first."""
        found: dict[str, list[Correction]] = {}
        for segment in sorted(self._people, key=lambda segment: -segment.changed_at):
            for correction in corrections_in(segment, self._languages):
                found.setdefault(correction.wordings[0], []).append(correction)
        return found

    @cached_property
    def _wordings(self) -> str:
        units = (unit for number, unit in enumerate(self._units) if number not in self._leftovers)
        sentences = (
            "\0".join(map(wording, split_segment(unit.source, self._languages[0]).texts)) for unit in units
        )
        return "\0" + "\0\0".join(sentences) + "\0"


def _fitted(segment: Segment, unit: TextUnit) -> Segment:
    """The text is the same, but a link may have a new address."""
    fitted = segment.for_unit(unit)
    if not segment.layout or not segment.tags or fitted.tags == segment.tags:
        return fitted
    layout = (
        retag(text, old, new)[0]
        for text, old, new in zip(segment.layout, segment.tags, fitted.tags, strict=True)
    )
    return replace(fitted, layout=tuple(layout))


def _carried(segment: Segment, unit: TextUnit) -> Segment:
    carried = transfer_markup(segment.source, segment.target, unit.source)
    return replace(
        segment.for_unit(unit),
        target=carried.text,
        draft=transfer_markup(segment.source, segment.draft, unit.source).text if segment.draft else "",
        doubts=tuple(carried.doubts),
        layout=(),
        written=(),
        slot=NO_SLOT,
    )
