"""Reading a result back before it is written."""

from collections.abc import Mapping, Sequence

from dragoman.documents.document import Bilingual, Document, Translation
from dragoman.documents.source import Source
from dragoman.errors import FileError
from dragoman.markup.wrapping import visible
from dragoman.translation.files.earlier import source_digest, target_digest
from dragoman.translation.files.record import Author, Entry, digest


def open_again(document: Document, source: Source) -> Document:
    try:
        return document.reopen(source)
    except FileError as error:
        raise FileError(
            source.path, f"was not written, as its translation would not open ({error})"
        ) from None


def verified_entries(
    document: Document,
    written: Document,
    translations: Mapping[int, Translation],
    authors: Mapping[int, Author],
) -> list[Entry]:
    """The record of a result that was read back, which must have the segments that its source has."""
    places = [place for unit in written.units for place in unit.places]
    if len(places) != sum(len(unit.places) for unit in document.units):
        raise FileError(
            document.source.path, "was not translated, as the result would have another structure"
        )
    if isinstance(document, Bilingual):
        return [
            Entry(source_digest(unit), [target_digest(unit)], authors.get(number, "nobody"))
            for number, unit in enumerate(written.units)
            if unit.target
        ]
    entries, at = [], 0
    for number, unit in enumerate(document.units):
        own, at = places[at : at + len(unit.places)], at + len(unit.places)
        # Two pictures may swap places, and their descriptions with them. No later run may reuse those.
        is_in_place = number not in translations or _letters(translations[number].places) == _letters(
            [one.text for one in own]
        )
        entries.append(
            Entry(
                source_digest(unit) if is_in_place else "",
                [digest(one.text) for one in own],
                authors.get(number, "nobody"),
            )
        )
    return entries


def _letters(texts: Sequence[str]) -> str:
    return "".join(filter(str.isalpha, "".join(map(visible, texts))))
