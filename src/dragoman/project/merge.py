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
from dragoman.project.carrying import PiecePool, human_pieces
from dragoman.project.corrections import Correction, Languages, find_corrections, masked_text, split_segment
from dragoman.project.segment import (
    FROM_CORRECTIONS,
    NO_SLOT,
    Author,
    OutputRecord,
    Segment,
    SegmentState,
    retag,
    unit_key,
)

_MIN_SIMILARITY = 60  # From this percentage on, a changed text is still the same segment.
_SEARCH_RADIUS = 50  # A changed text is looked for this many units from where it is expected.
_MAX_QUOTATION_LENGTH = 200
MAX_FORMER_VERSIONS = 3


class MergeResult(NamedTuple):
    """A record's segments, after they were matched with a new version of the document."""

    segments: list[Segment]  # There is one for each unit.
    retired: list[Segment]
    orphans: list[Segment]  # These are human translations whose source went with this version.
    lost: list[Segment]  # These went out of use, and no reworded segment quotes them.


def merge(
    record: OutputRecord,
    units: Sequence[TextUnit],
    languages: Languages,
    leftovers: Collection[int] = (),
    prefilled: Collection[int] = (),
) -> MergeResult:
    """Give each unit its segment.

    `leftovers` are units that only the output still has. The source itself translates the `prefilled`.
    """
    merger = _Merger(record, units, languages, leftovers)
    merger.match_keys()
    merger.match_masked_texts()
    sentences = merger.set_sentences_aside()
    merger.match_successors()
    return merger.carry_sentences(merger.finish(), sentences, prefilled)


def pair_equal_keys(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """Pair the indices of equal keys: first in order, so that a repeat finds its own, then moved ones."""
    unpaired_old: list[int] = []
    unpaired_new: defaultdict[str, deque[int]] = defaultdict(deque)
    for operation, old_start, old_stop, new_start, new_stop in Indel.opcodes(old, new).as_list():
        if operation == "equal":
            yield from zip(range(old_start, old_stop), range(new_start, new_stop), strict=True)
            continue
        unpaired_old += range(old_start, old_stop)
        for index in range(new_start, new_stop):
            unpaired_new[new[index]].append(index)
    for index in unpaired_old:
        candidates = unpaired_new[old[index]]
        if candidates:
            yield index, candidates.popleft()


def orphan_notice(segment: Segment) -> str:
    """Say that a person's translation has lost its source."""
    translation = f"your translation {quote(segment.target)}" if segment.target else "a translation"
    return f"the source of {translation} has changed or gone"


def quote(text: str) -> str:
    """Show a translation in a message of one line."""
    words = " ".join(strip_tags(text).split())
    if len(words) > _MAX_QUOTATION_LENGTH:
        words = f"{words[:_MAX_QUOTATION_LENGTH]}…"
    return f"“{words}”"


class _Merger:
    """The state of one merge. `old` indexes the record's segments, and `new` the document's units."""

    def __init__(
        self,
        record: OutputRecord,
        units: Sequence[TextUnit],
        languages: Languages,
        leftovers: Collection[int],
    ) -> None:
        self._units = units
        self._languages = languages
        self._leftovers = leftovers
        self._old = list(record.segments)
        self._retired = record.retired
        self._human_segments = record.human_segments
        self._unmatched = dict(enumerate(record.segments))
        self._segments: dict[int, Segment] = {}
        self._new_position: dict[int, int] = {}
        self._successors: dict[int, int] = {}

    def match_keys(self) -> None:
        """Match the units that have not changed, and those that have come back."""
        keys = list(map(unit_key, self._units))
        for old, new in pair_equal_keys([segment.key for segment in self._old], keys):
            segment = _with_new_tags(self._old[old], self._units[new])
            if new not in self._leftovers:
                self._assign(old, new, replace(segment, is_orphan=False) if segment.is_orphan else segment)
            elif segment.is_orphan:
                self._segments[new] = segment
                del self._unmatched[old]
            else:
                # Its source went with this version, so it stays unmatched and may get a successor.
                self._segments[new] = replace(segment, id=0, is_orphan=True)
        if any(not segment.sentences for segment in self._retired):
            self._restore_retired(keys)

    def _restore_retired(self, keys: Sequence[str]) -> None:
        retired = {segment.key: segment for segment in self._retired if not segment.sentences}
        for new in self._unassigned():
            if keys[new] in retired and not self._is_superseded(retired[keys[new]]):
                segment = replace(retired.pop(keys[new]), is_orphan=False)
                self._segments[new] = _with_new_tags(segment, self._units[new])
        self._retired = [*retired.values(), *(segment for segment in self._retired if segment.sentences)]

    def match_masked_texts(self) -> None:
        """Carry a person's translation to a unit that differs only in its tags or its key."""
        by_text: defaultdict[tuple[str, int | None], deque[int]] = defaultdict(deque)
        for old, segment in self._unmatched.items():
            if segment.author is Author.PERSON and segment.source and not segment.sentences:
                by_text[masked_text(segment.source), segment.count].append(old)
        if not by_text:
            return
        for new in self._unassigned():
            unit = self._units[new]
            candidates = by_text.get((masked_text(unit.source), unit.count))
            if candidates and not unit.target:
                old = candidates.popleft()
                self._assign(old, new, _with_transferred_markup(self._old[old], unit))

    def set_sentences_aside(self) -> dict[int, list[Segment]]:
        """Take the editor's sentences out of the segments that no unit has, since each goes its own way."""
        pieces = {}
        for old, segment in self._unmatched.items():
            if segment.author is Author.PERSON and segment.sentences:
                pieces[old] = human_pieces(segment)
                self._old[old] = self._unmatched[old] = segment.without_translation()
        return pieces

    def carry_sentences(
        self, result: MergeResult, pieces: dict[int, list[Segment]], prefilled: Collection[int]
    ) -> MergeResult:
        """Put the editor's sentences into the new units that have them, and retire the others."""
        fresh = [piece for of_segment in pieces.values() for piece in of_segment]
        earlier = [segment for segment in result.retired if segment.sentences]
        if not fresh and not earlier:
            return result
        pool = PiecePool([*fresh, *reversed(earlier)], self._languages)
        segments = self._fill_new_units(result.segments, pool, prefilled)
        lost = list(result.lost)
        for old, of_segment in pieces.items():
            gone = [piece for piece in of_segment if not pool.is_taken(piece) and self._lost_with(piece)]
            successor = self._successors.get(old)
            if successor is None or segments[successor].status is SegmentState.APPROVED:
                lost += gone
            elif gone:
                segments[successor] = _with_lost_pieces(segments[successor], gone)
        orphans = [replace(piece, is_orphan=True) for piece in fresh if not pool.is_taken(piece)]
        retired = [segment for segment in result.retired if not pool.is_taken(segment)]
        return MergeResult(segments, [*retired, *orphans], [*result.orphans, *orphans], lost)

    def _fill_new_units(
        self, segments: Sequence[Segment], pool: PiecePool, prefilled: Collection[int]
    ) -> list[Segment]:
        taken = {*self._new_position.values(), *self._leftovers, *prefilled}
        return [
            segment if new in taken or segment.target else pool.fill(segment)
            for new, segment in enumerate(segments)
        ]

    def match_successors(self) -> None:
        """Let a reworded unit keep its id."""
        expected = 0
        for old, segment in enumerate(self._old):
            if old in self._new_position:
                expected = self._new_position[old] + 1
                continue
            match = self._most_similar(segment, expected) if old in self._unmatched else None
            if match:
                new, percent = match
                self._segments[new] = self._successor(segment, self._units[new], percent)
                self._successors[old] = new
                expected = new + 1

    def finish(self) -> MergeResult:
        """Start a segment for each unit that is new, and retire people's translations that are left over."""
        segments = [
            self._segments.get(index) or Segment(key="").for_unit(unit)
            for index, unit in enumerate(self._units)
        ]
        self._note_former(segments)
        orphans = {
            old: segment for old, segment in self._unmatched.items() if segment.author is Author.PERSON
        }
        lost = self._lost_translations()
        still_there = {segments[index].key for index in self._leftovers}
        retired = [
            replace(segment, is_orphan=True, written=(), slot=NO_SLOT, notices=())
            for segment in orphans.values()
            if segment.key not in still_there and segment.source
        ]
        return MergeResult(segments, [*self._retired, *retired], list(orphans.values()), lost)

    def _lost_translations(self) -> list[Segment]:
        """List the human translations that go out of use with the segments that have no successor."""
        lost = []
        for old, segment in self._unmatched.items():
            translation = None if old in self._successors else self._lost_with(segment)
            if translation:
                lost.append(translation)
        return list(dict.fromkeys(lost))

    def _note_former(self, segments: list[Segment]) -> None:
        """Remember what each new segment has taken the place of, by which an outdated copy is known."""
        matched = set(self._new_position.values())
        new = 0
        for old, segment in enumerate(self._old):
            if old in self._new_position:
                new = self._new_position[old] + 1
            elif new < len(segments) and new not in matched:
                if segment.author is Author.MACHINE and not self._units[new].key:
                    former = (*segment.former, segment.target)[-MAX_FORMER_VERSIONS:]
                    segments[new] = replace(segments[new], former=former)
                new += 1

    def _assign(self, old: int, new: int, segment: Segment) -> None:
        self._segments[new] = segment
        self._new_position[old] = new
        del self._unmatched[old]

    def _unassigned(self) -> list[int]:
        return [index for index in range(len(self._units)) if index not in self._segments]

    def _most_similar(self, segment: Segment, expected: int) -> tuple[int, int] | None:
        """Find the best fuzzy match among the nearby unassigned units, as its index and its percentage."""
        nearby = range(max(0, expected - _SEARCH_RADIUS), min(len(self._units), expected + _SEARCH_RADIUS))
        sources = {index: self._units[index].source for index in nearby if index not in self._segments}
        match = process.extractOne(segment.source, sources, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY)
        if not match or not segment.source:
            return None
        _, similarity, index = match
        return index, min(99, int(similarity))

    def _successor(self, old: Segment, unit: TextUnit, percent: int) -> Segment:
        segment = replace(old.without_translation().for_unit(unit), slot=NO_SLOT)
        lost = self._lost_with(old)
        if lost:
            return replace(
                segment, notices=(orphan_notice(lost),), match=FuzzyMatch(percent, old.source, old.target)
            )
        return segment

    def _lost_with(self, old: Segment) -> Segment | None:
        """Give the person's translation that goes out of use with a segment, if any does."""
        if old.author is Author.PERSON:
            corrections = find_corrections(old, self._languages)
            return None if corrections and all(map(self._is_used, corrections)) else old
        if old.origin != FROM_CORRECTIONS:
            return None
        # It may be the last to hold a correction whose own segment went with an earlier version.
        for sentence in split_segment(old.source, self._languages[0]).texts:
            for correction in self._corrections.get(masked_text(sentence), ()):
                if correction.segment.is_orphan and not self._is_used(correction):
                    return correction.segment
        return None

    def _is_used(self, correction: Correction) -> bool:
        """Tell whether a correction's sentences still stand together in some unit."""
        return "\0" + "\0".join(correction.masked_sentences) + "\0" in self._masked_document

    def _is_superseded(self, segment: Segment) -> bool:
        """Tell whether one of its corrections went on to another segment, and was corrected again there."""
        return any(
            later.segment.changed_at > segment.changed_at and correction.target in later.segment.draft
            for correction in find_corrections(segment, self._languages)
            for later in self._corrections[correction.masked_sentences[0]]
        )

    @cached_property
    def _corrections(self) -> dict[str, list[Correction]]:
        """Index the record's corrections by the masked text of their first sentence, the latest first."""
        by_sentence: dict[str, list[Correction]] = {}
        for segment in sorted(self._human_segments, key=lambda segment: -segment.changed_at):
            for correction in find_corrections(segment, self._languages):
                by_sentence.setdefault(correction.masked_sentences[0], []).append(correction)
        return by_sentence

    @cached_property
    def _masked_document(self) -> str:
        """Join the document's masked sentences, with one NUL between sentences and two between units."""
        texts = []
        for index, unit in enumerate(self._units):
            if index not in self._leftovers:
                sentences = split_segment(unit.source, self._languages[0]).texts
                texts.append("\0".join(map(masked_text, sentences)))
        return "\0" + "\0\0".join(texts) + "\0"


def _with_lost_pieces(segment: Segment, pieces: Sequence[Segment]) -> Segment:
    """Quote the translations of a segment's reworded sentences, and offer the first as a match."""
    first = pieces[0]
    percent = min(99, int(fuzz.partial_ratio(first.source, segment.source)))
    notices = (*segment.notices, *map(orphan_notice, pieces))
    return replace(segment, notices=notices, match=FuzzyMatch(percent, first.source, first.target))


def _with_new_tags(segment: Segment, unit: TextUnit) -> Segment:
    """Attach a segment to a unit with the same text, in which a link may have a new address."""
    fitted = segment.for_unit(unit)
    if not segment.layout or not segment.tags or fitted.tags == segment.tags:
        return fitted
    layout = (
        retag(text, old, new)[0]
        for text, old, new in zip(segment.layout, segment.tags, fitted.tags, strict=True)
    )
    return replace(fitted, layout=tuple(layout))


def _with_transferred_markup(segment: Segment, unit: TextUnit) -> Segment:
    """Attach a segment to a unit with the same words, and give its translation that unit's markup."""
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
