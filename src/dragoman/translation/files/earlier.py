"""What an output holds already: people's work, which stays, and a machine's, which need not be made again."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from dragoman.documents.document import Bilingual, Document, Unit
from dragoman.documents.inline import Code, Place
from dragoman.errors import FileError
from dragoman.translation.files.record import Author, Entry, Record, digest

REMEDY = "give -o another name, or add --force, which keeps a copy"


class Kept(NamedTuple):
    places: Sequence[str]
    author: Author
    is_exact: bool = True  # whether all its markup could be carried over


@dataclass
class Earlier:
    document: Document
    kept: dict[int, Kept] = field(default_factory=dict)  # by unit; without places if the document has them
    orphans: list[Unit] = field(default_factory=list)  # a person's translations of text that is gone


class Reuse(NamedTuple):
    machine: bool
    inserted: bool


def source_digest(unit: Unit) -> str:
    return digest(unit.key or "\0".join(place.text for place in unit.places))


def target_digest(unit: Unit) -> str:
    return digest(f"{unit.finished} {unit.target}")


def recover(document: Document, old: Document, record: Record | None, reuse: Reuse) -> Earlier:
    if isinstance(document, Bilingual) and isinstance(old, Bilingual):
        return _from_bilingual(document, old, record or Record(), reuse)
    if record is None:
        raise FileError(old.source.path, f"exists, and may be a person's translation; {REMEDY}")
    return _from_monolingual(document, old, record, reuse)


def _author(entry: Entry | None, places: list[str], reuse: Reuse) -> Author | None:
    """None for what may be replaced."""
    if entry is None or entry.places != places or entry.author == "person":
        return "person"
    return entry.author if {"machine": reuse.machine, "insert": reuse.inserted}.get(entry.author) else None


def _from_bilingual(document: Bilingual, old: Bilingual, record: Record, reuse: Reuse) -> Earlier:
    entries, given = (
        {entry.source: entry for entry in record.entries},
        {unit.key: unit for unit in document.units},
    )
    authors: dict[str, Author] = {}
    orphans, stale = [], set()
    for unit in old.units:
        entry = entries.get(source_digest(unit))
        is_template = entry is None and not unit.finished and unit.target == unit.places[0].text
        author = _author(entry, [target_digest(unit)], reuse) if unit.target and not is_template else None
        # A game that is translated where it lies brings the machine's earlier lines with it.
        is_ours = (
            document.source.is_made_up
            and entry
            and (entry.author, entry.places) == ("machine", [target_digest(unit)])
        )
        is_free = unit.key in given and (
            not given[unit.key].target or (is_ours and given[unit.key].target == unit.target)
        )
        if is_ours and is_free and not author:
            stale.add(unit.key)
        if author and (author != "machine" or is_free):
            authors[unit.key] = author
            orphans += [unit] * (unit.key not in given)
    merged = document.inherit(old, authors)
    if stale:
        merged.units = [replace(unit, target="") if unit.key in stale else unit for unit in merged.units]
    kept = {at: Kept((), authors[unit.key]) for at, unit in enumerate(merged.units) if unit.key in authors}
    return Earlier(merged, kept, orphans)


def _from_monolingual(document: Document, old: Document, record: Record, reuse: Reuse) -> Earlier:
    found = [(unit, place) for unit in old.units for place in unit.places]
    now, then = (
        [digest(place.text) for _, place in found],
        [one for entry in record.entries for one in entry.places],
    )
    for edit in Levenshtein.editops(then, now, score_hint=100) if now != then else ():
        if edit.tag != "replace":
            line = found[min(edit.dest_pos, len(found) - 1)][0].line if found else None
            problem = "a person added or removed a segment here, which a new translation would undo"
            raise FileError(old.source.path, f"{problem}; {REMEDY}", line)
    rest = iter(found)
    shares = [list(islice(rest, len(entry.places))) for entry in record.entries]
    earlier = Earlier(document)
    number_of = dict(
        _same_sources([entry.source for entry in record.entries], list(map(source_digest, document.units)))
    )
    for at, (entry, share) in enumerate(zip(record.entries, shares, strict=True)):
        if not (author := _author(entry, [digest(place.text) for _, place in share], reuse)):
            continue
        if at not in number_of:
            earlier.orphans += [share[0][0]] * (author != "machine")
            continue
        adopted = list(map(_adopt, (place for _, place in share), document.units[number_of[at]].places))
        is_exact = all(exact for _, exact in adopted)
        if is_exact or author != "machine":
            earlier.kept[number_of[at]] = Kept([text for text, _ in adopted], author, is_exact)
    return earlier


def _same_sources(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """In order first, so that a repeated sentence finds its own translation; then those that moved."""
    left: list[int] = []
    free: defaultdict[str, deque[int]] = defaultdict(deque)
    for tag, start, end, first, last in Indel.opcodes(old, new).as_list():
        if tag == "equal":
            yield from zip(range(start, end), range(first, last), strict=True)
            continue
        left += range(start, end)
        for number in range(first, last):
            free[new[number]].append(number)
    yield from ((at, free[old[at]].popleft()) for at in left if free[old[at]])


def _adopt(translation: Place, source: Place) -> tuple[str, bool]:
    """The text of one file in the tags of another, whose numbers follow another order."""
    theirs, ours = (
        {code.key: code for code in list(place.codes.values())[::-1]} for place in (translation, source)
    )
    same: dict[Hashable, Hashable] = {}
    is_exact = len(theirs) == len(ours)
    for by_identity in (True, False):
        free: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        taken = set(same.values())
        for key, code in ours.items():
            free[code.shape, code.name, by_identity and code.identity] += [key] * (key not in taken)
        for key, code in reversed(theirs.items()):
            if key not in same and (keys := free[code.shape, code.name, by_identity and code.identity]):
                same[key] = keys.pop()
        is_exact = is_exact and len(same) == len(theirs)
    tags = {(code.key, code.shape): tag for tag, code in source.codes.items()}
    parts = translation.parts(translation.text)
    text = "".join(
        tags.get((same.get(one.key), one.shape), "") if isinstance(one, Code) else one for one in parts
    )
    return text, is_exact
