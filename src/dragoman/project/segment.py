"""What a project knows of each segment and of each output."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from enum import StrEnum
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from dragoman.formats.document import FuzzyMatch, TextUnit, strip_outer_markup
from dragoman.formats.inline import NUMBERED_TAG, TextFragment
from dragoman.markup.grammar import strip_tags
from dragoman.text.numbers import has_ambiguous_number


class StoredTag(NamedTuple):
    """What is needed to know a code again, without the file that it came from."""

    text: str
    shape: str
    name: str
    identity: str
    pair: int  # shared by the two halves of a pair


# Any other origin is the name of a model, or of a file that was inserted.
FROM_SOURCE, FROM_OUTPUT, FROM_MEMORY, FROM_CORRECTIONS = "source", "output", "memory", "corrections"
NO_SLOT = -1


class SegmentState(StrEnum):
    UNTRANSLATED = "untranslated"
    DRAFT = "draft"
    FROM_MEMORY = "from memory"
    FLAGGED = "flagged"
    EDITED = "edited"
    APPROVED = "approved"


class Author(StrEnum):
    NOBODY = "nobody"  # There is no translation, or it came with the source.
    MACHINE = "machine"
    PERSON = "person"


class Segment(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One unit of a document. Its texts have the tags of `source`."""

    id: int = 0  # stays while the segment does, even through a change of its wording
    key: str  # finds it in a new version of the document
    line: int = 0
    source: str = ""
    tags: tuple[tuple[StoredTag, ...], ...] = ()  # for each of its places, if any has one
    context: str = ""
    count: int | None = None
    speaker: str = ""

    target: str = ""
    status: SegmentState = SegmentState.UNTRANSLATED  # its state, were it not for flags
    author: Author = Author.NOBODY
    origin: str = ""
    doubts: tuple[str, ...] = ()  # of this translation
    notices: tuple[str, ...] = ()  # which outlast a new translation, until a person edits or approves it
    match: FuzzyMatch | None = None
    former: tuple[str, ...] = ()  # a machine's translations of what stood here in earlier versions

    # Of a machine's work:
    basis: str = ""  # a digest of all that the translation depends on
    failed: bool = False
    pinned: bool = False  # whether it stays even when that changes

    # Of a person's work:
    draft: str = ""  # the machine's translation that it began as
    history: tuple[str, ...] = ()  # what people had it say before, or proposed in vain
    changed_at: int = 0  # in nanoseconds since 1970
    layout: tuple[str, ...] = ()  # the text of each place, with the person's own line breaks
    has_own_formatting: bool = False
    is_orphan: bool = False  # whether its source has gone

    # As the output has it:
    written: tuple[str, ...] = ()  # a digest of each place, or none if this translation is new
    slot: int = NO_SLOT  # the number of its first place
    finished: bool = False  # as a catalogue marks it

    @property
    def flags(self) -> tuple[str, ...]:
        """The reasons why a person should look at it."""
        return self.notices + self.doubts

    @property
    def state(self) -> SegmentState:
        """The state to show."""
        return SegmentState.FLAGGED if self.flags else self.status

    def for_unit(self, unit: TextUnit) -> "Segment":
        """Describe the unit that it stands for in this version of the document."""
        has_tags = any(place.codes for place in unit.fragments)
        return replace(
            self,
            key=key_of(unit),
            line=unit.line,
            source=unit.source,
            tags=tuple(map(stored_tags, unit.fragments)) if has_tags else (),
            context=unit.context,
            count=unit.count,
            speaker=unit.speaker,
        )

    def emptied(self) -> "Segment":
        """Forget its translation."""
        return Segment(
            id=self.id,
            key=self.key,
            line=self.line,
            source=self.source,
            tags=self.tags,
            context=self.context,
            count=self.count,
            speaker=self.speaker,
            notices=self.notices,
            match=self.match if self.notices else None,
            former=self.former,
            slot=self.slot,
        )

    def by_person(self, target: str, status: SegmentState, origin: str, changed_at: int) -> "Segment":
        """Take a person's translation, which deals with every flag."""
        replaces_person = self.author is Author.PERSON and target != self.target
        is_revision = self.author is Author.PERSON and self.status is not SegmentState.DRAFT
        return replace(
            self.emptied(),
            target=target,
            status=status,
            author=Author.PERSON,
            origin=origin,
            notices=(),
            match=None,
            draft=self.draft if is_revision else self.target,
            history=(*self.history, self.target) if replaces_person else self.history,
            changed_at=changed_at,
            is_orphan=self.is_orphan,
        )


class OutputRecord(msgspec.Struct, frozen=True, kw_only=True):
    """One output file."""

    kind: str = ""  # its format
    language: str | None = None
    maker: str = ""  # a digest of the model, or of the file that was inserted
    is_trial: bool = False  # whether `pseudo` made it
    input: str = ""  # a digest of the source
    options: str = ""  # those that shape the output, such as the width of a row
    output: str = ""  # a digest of the file that the segments describe
    rendered: str = ""  # a digest of the last one that held nothing but the source and the segments
    was_touched: bool = False  # whether a person has ever saved it
    depth: int = 0  # how far it lies below the folder that was translated, if one was
    last_id: int = 0
    segments: list[Segment] = []  # one for each unit
    retired: list[Segment] = []  # people's translations of text that is gone

    @property
    def people(self) -> list[Segment]:
        """The segments that hold a person's work."""
        return [segment for segment in (*self.segments, *self.retired) if segment.author is Author.PERSON]


def digest(content: str | bytes) -> str:
    """Give a short hash. Stored records hold these, so it must never change."""
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def key_of(unit: TextUnit) -> str:
    """Give the digest by which a unit is known in any version of its document."""
    return digest(unit.key or "\0".join(place.text for place in unit.fragments))


def written_of(unit: TextUnit) -> tuple[str, ...]:
    """Give the digest of a catalogue's translation, with its state."""
    return (digest(f"{unit.finished} {unit.target}"),) if unit.target else ()


def is_translatable(unit: TextUnit) -> bool:
    """Tell whether a unit needs a translation. A catalogue needs even `%s: %s` copied."""
    if unit.key:
        return bool(unit.source)
    text = strip_tags(unit.source)
    return any(map(str.isalpha, text)) or has_ambiguous_number(text)


def target_text(unit: TextUnit) -> str:
    """Give a catalogue's translation in the form that its source has."""
    return (
        strip_outer_markup(unit.target)
        if strip_outer_markup(unit.source) == unit.source
        else unit.target.strip()
    )


# Moving a text from one file's numbered tags to another's, whose numbers may follow another order.


def stored_tags(place: TextFragment) -> tuple[StoredTag, ...]:
    """Describe the codes of a place, in their order."""
    pairs: dict[Hashable, int] = {}
    return tuple(
        StoredTag(text, code.shape, code.name, code.identity, pairs.setdefault(code.key, len(pairs)))
        for text, code in place.codes.items()
    )


def retag(text: str, old: Sequence[StoredTag], new: Sequence[StoredTag]) -> tuple[str, bool]:
    """Rewrite a text with the tags `old` in the tags `new`. Also tell whether both have the same codes."""
    if old == new:
        return text, True
    old_pairs, new_pairs = _first_halves(old), _first_halves(new)
    same: dict[int, int] = {}
    _match(old_pairs, new_pairs, same, by_identity=True)
    is_exact = len(same) == len(old_pairs) == len(new_pairs)
    _match(old_pairs, new_pairs, same, by_identity=False)
    spellings = {(tag.pair, tag.shape): tag.text for tag in new}
    replacements = {tag.text: spellings.get((same.get(tag.pair, -1), tag.shape), "") for tag in old}
    return NUMBERED_TAG.sub(lambda tag: replacements.get(tag[0], tag[0]), text), is_exact


def _first_halves(tags: Sequence[StoredTag]) -> list[StoredTag]:
    first: dict[int, StoredTag] = {}
    for tag in tags:
        first.setdefault(tag.pair, tag)
    return list(first.values())


def _match(old: list[StoredTag], new: list[StoredTag], same: dict[int, int], by_identity: bool) -> None:
    """Pair off, in their order, the codes of one kind that have no partner yet."""

    def kind(tag: StoredTag) -> tuple[str, str, str]:
        return tag.shape, tag.name, tag.identity if by_identity else ""

    taken = set(same.values())
    free: defaultdict[tuple[str, str, str], deque[int]] = defaultdict(deque)
    for tag in new:
        if tag.pair not in taken:
            free[kind(tag)].append(tag.pair)
    for tag in old:
        if tag.pair not in same and free[kind(tag)]:
            same[tag.pair] = free[kind(tag)].popleft()
