"""Carrying a record's segments over to a new version of its document."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from dragoman.documents.document import Match, Unit
from dragoman.markup.transfer import carry
from dragoman.markup.wrapping import visible
from dragoman.project.corrections import Languages, corrections_in
from dragoman.project.segment import NO_SLOT, Author, Record, Segment, key_of
from dragoman.project.sentences import split, wording
from dragoman.project.tags import retag

_ALIKE = 60  # per cent, for a changed text to be the same segment
_REACH = 50  # units on each side of where a changed text is expected
_LONGEST_QUOTATION = 200


class Merged(NamedTuple):
    segments: list[Segment]  # one for each unit
    retired: list[Segment]
    orphans: list[Segment]  # people's translations whose source went with this version
    lost: list[Segment]  # those of them that no segment takes after


def merge(
    record: Record, units: Sequence[Unit], languages: Languages, leftovers: Collection[int] = ()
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
    words = " ".join(visible(text).split())
    return f"“{words}”" if len(words) <= _LONGEST_QUOTATION else f"“{words[:_LONGEST_QUOTATION]}…”"


class _Merger:
    def __init__(
        self, record: Record, units: Sequence[Unit], languages: Languages, leftovers: Collection[int]
    ) -> None:
        self._units, self._languages, self._leftovers = units, languages, leftovers
        self._old, self._retired = record.segments, record.retired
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
            if keys[new] in returning:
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
        orphans = {
            old: segment for old, segment in self._unmatched.items() if segment.author is Author.PERSON
        }
        lost = [
            segment for old, segment in orphans.items() if old not in succeeded and self._is_unused(segment)
        ]
        still_there = {segments[number].key for number in self._leftovers}
        retired = [
            replace(segment, is_orphan=True, written=(), slot=NO_SLOT, notices=())
            for segment in orphans.values()
            if segment.key not in still_there and segment.source
        ]
        return Merged(segments, [*self._retired, *retired], list(orphans.values()), lost)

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

    def _successor(self, old: Segment, unit: Unit, percent: int) -> Segment:
        segment = replace(old.emptied().for_unit(unit), slot=NO_SLOT)
        if old.author is Author.PERSON and self._is_unused(old):
            return replace(
                segment, notices=(orphan_notice(old),), match=Match(percent, old.source, old.target)
            )
        return segment

    def _is_unused(self, segment: Segment) -> bool:
        """Tell whether any sentence that a person corrected is nowhere in the new version."""
        corrections = corrections_in(segment, self._languages)
        return not corrections or any(
            "\0" + "\0".join(correction.wordings) + "\0" not in self._wordings for correction in corrections
        )

    @cached_property
    def _wordings(self) -> str:
        units = (unit for number, unit in enumerate(self._units) if number not in self._leftovers)
        sentences = ("\0".join(map(wording, split(unit.source, self._languages[0]).texts)) for unit in units)
        return "\0" + "\0\0".join(sentences) + "\0"


def _fitted(segment: Segment, unit: Unit) -> Segment:
    """The text is the same, but a link may have a new address."""
    fitted = segment.for_unit(unit)
    if not segment.layout or not segment.tags or fitted.tags == segment.tags:
        return fitted
    layout = (
        retag(text, old, new)[0]
        for text, old, new in zip(segment.layout, segment.tags, fitted.tags, strict=True)
    )
    return replace(fitted, layout=tuple(layout))


def _carried(segment: Segment, unit: Unit) -> Segment:
    carried = carry(segment.source, segment.target, unit.source)
    return replace(
        segment.for_unit(unit),
        target=carried.text,
        draft=carry(segment.source, segment.draft, unit.source).text if segment.draft else "",
        doubts=tuple(carried.doubts),
        layout=(),
        written=(),
        slot=NO_SLOT,
    )
