"""From segments to the bytes of an output, which are read back before anyone writes them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, Document, TextUnit, UnitTranslation
from dragoman.formats.inline import TextFragment
from dragoman.formats.source import SourceFile
from dragoman.markup.grammar import strip_tags
from dragoman.project.segment import (
    NO_SLOT,
    Author,
    Segment,
    digest,
    key_of,
    retag,
    stored_tags,
    target_text,
    written_of,
)

BROKEN_MARKUP = "left untranslated, as its markup could not be kept"
_OWN_FORMATTING = "your edit is kept, but check its formatting"


class Rendered(NamedTuple):
    data: bytes | None  # None if the output stays as it is
    document: Document  # as it reads back
    segments: list[Segment]


def laid_out(
    document: Document, segments: Sequence[Segment]
) -> tuple[list[Segment], dict[int, UnitTranslation]]:
    """Lay out the translations that must be written. One that would break the file is flagged instead."""
    checked, translations = list(segments), {}
    for number, (unit, segment) in enumerate(zip(document.units, segments, strict=True)):
        is_in_catalogue = isinstance(document, BilingualDocument) and segment.written
        if not segment.target or segment.author is Author.NOBODY or is_in_catalogue:
            continue
        if unit.key and segment.failed and segment.target == unit.source:
            continue
        places = segment.layout or document.lay_out(unit, segment.target)
        if segment.layout or document.accepts(unit, places):
            translations[number] = UnitTranslation(places, segment.finished, segment.match, segment.flags)
        elif segment.author is Author.PERSON:
            checked[number] = replace(segment, doubts=(BROKEN_MARKUP,))
        else:
            checked[number] = replace(segment.emptied(), doubts=(BROKEN_MARKUP,), failed=True)
    return checked, translations


def render(
    document: Document,
    segments: Sequence[Segment],
    translations: Mapping[int, UnitTranslation],
    language: str | None,
    path: Path,
) -> Rendered:
    """Splice the translations into the source."""
    changed = {
        number: translation
        for number, translation in translations.items()
        if segments[number].target != document.units[number].source
        or segments[number].layout
        or isinstance(document, BilingualDocument)
    }
    data = document.write(changed, language)
    written = _read_back(document, data, path)
    if isinstance(written, BilingualDocument):
        units = {key_of(unit): unit for unit in written.units}
        return Rendered(data, written, [_as_in_catalogue(segment, written, units) for segment in segments])
    places = _places(written)
    rendered = []
    for unit, segment, slot in zip(document.units, segments, _slots(document, places, changed), strict=True):
        if segment.has_own_formatting:
            segment = replace(segment, has_own_formatting=False, doubts=(*segment.doubts, _OWN_FORMATTING))
        rendered.append(_as_in_places(segment, places, slot, len(unit.fragments)))
    return Rendered(data, written, rendered)


def patch(
    output: Document,
    units: Sequence[TextUnit],
    segments: Sequence[Segment],
    translations: Mapping[int, UnitTranslation],
    language: str | None,
) -> Rendered | None:
    """Splice only the new translations into the output, so that a person's timings and styles stay.

    Return None if that cannot be done exactly.
    """
    owners = [(number, at) for number, unit in enumerate(output.units) for at in range(len(unit.fragments))]
    if len(owners) != sum(len(unit.fragments) for unit in units):
        return None
    changes: dict[int, list[str]] = {}
    for number, (unit, segment) in enumerate(zip(units, segments, strict=True)):
        if segment.slot == NO_SLOT or (not segment.written and number not in translations and segment.failed):
            return None
        if segment.written or number not in translations:
            continue
        for offset, text in enumerate(translations[number].texts):
            owner, at = owners[segment.slot + offset]
            places = output.units[owner].fragments
            text, is_exact = retag(text, stored_tags(unit.fragments[offset]), stored_tags(places[at]))
            if not is_exact:
                return None
            changes.setdefault(owner, [place.text for place in places])[at] = text
    data = None
    if changes:
        data = output.write(
            {owner: UnitTranslation(texts, True) for owner, texts in changes.items()}, language
        )
        output = _read_back(output, data, output.source.path)
    written = _places(output)
    return Rendered(
        data,
        output,
        [
            _as_in_places(segment, written, segment.slot, len(unit.fragments))
            for unit, segment in zip(units, segments, strict=True)
        ],
    )


def _read_back(document: Document, data: bytes, path: Path) -> Document:
    try:
        written = document.reopen(SourceFile(path, data))
    except FileError as error:
        raise FileError(path, f"was not written, as its translation would not open ({error})") from None
    if len(_places(written)) != len(_places(document)):
        raise FileError(
            document.source.path, "was not translated, as the result would have another structure"
        )
    return written


def _places(document: Document) -> list[TextFragment]:
    return [place for unit in document.units for place in unit.fragments]


def _as_in_catalogue(segment: Segment, written: BilingualDocument, units: Mapping[str, TextUnit]) -> Segment:
    unit = units.get(segment.key)
    if unit is None or not unit.target:
        return replace(segment, written=())
    # An entry that repeats its source is one that a game's engine needs, and no translation.
    target = segment.target if segment.target in ("", unit.target) else target_text(unit)
    return replace(segment, target=target, written=written_of(unit), finished=unit.finished)


def _as_in_places(segment: Segment, places: Sequence[TextFragment], slot: int, count: int) -> Segment:
    written = tuple(digest(place.text) for place in places[slot : slot + count])
    return replace(segment, written=written, slot=slot)


def _slots(
    document: Document, places: Sequence[TextFragment], translations: Mapping[int, UnitTranslation]
) -> list[int]:
    """Find each unit's first place in the output. Two pictures may swap, with their descriptions."""
    slots = [0, *accumulate(len(unit.fragments) for unit in document.units)][:-1]
    wanted = {
        number: _letters(translations[number].texts[0] if number in translations else unit.fragments[0].text)
        for number, unit in enumerate(document.units)
        if len(unit.fragments) == 1
        and (number not in translations or translations[number].texts[0] != places[slots[number]].text)
    }
    displaced = [number for number in wanted if wanted[number] != _letters(places[slots[number]].text)]
    free: dict[str, list[int]] = {}
    for number in reversed(displaced):
        free.setdefault(_letters(places[slots[number]].text), []).append(slots[number])
    moved = {number: free[wanted[number]].pop() for number in displaced if free.get(wanted[number])}
    taken = set(moved.values())
    spare = iter([slots[number] for number in displaced if slots[number] not in taken])
    for number in displaced:
        slots[number] = moved[number] if number in moved else next(spare)
    return slots


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, strip_tags(text)))
