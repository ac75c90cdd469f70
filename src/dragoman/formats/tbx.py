"""TBX termbases, versions 2 and 3."""

from collections.abc import Iterator
from pathlib import Path

from dragoman.formats.termbase import Concept, Status, Term, highest, is_status_field, status_in
from dragoman.formats.xmlfiles import XML_LANG, Element, local_name, stream_elements

_SECTIONS = ("{*}langSet", "{*}langSec")
_GROUPS = ("termNoteGrp", "descripGrp", "adminGrp")


def read_tbx(path: Path) -> Iterator[Concept]:
    """Read each concept's terms, with the status that the termbase gives them."""
    for entry in stream_elements(path, "tbx martif TBX", ["termEntry", "conceptEntry"]):
        terms: dict[str, list[Term]] = {}
        for section in entry.iterchildren(*_SECTIONS):
            language = section.get(XML_LANG) or section.get("lang") or ""
            terms.setdefault(language, []).extend(_terms(section))
        flagged = status_in("flags", entry.get("weblate-flags", ""))
        yield Concept(terms, highest([flagged, _status(entry)]))


def _terms(section: Element) -> Iterator[Term]:
    shared = _status(section)
    for term in section.iter("{*}term"):
        text = "".join(map(str, term.itertext()))
        # An empty term is one that is not translated yet.
        if text.strip():
            yield Term(text, max(shared, _status(next(term.iterancestors()))))


def _status(holder: Element) -> Status:
    """Read the fields of a concept, a language or a term. A field is named by its type, or by its element."""
    statuses: list[Status | None] = []
    for field in holder.iterchildren("{*}*"):
        name = field.get("type") or local_name(field)
        if local_name(field) in _GROUPS:
            statuses.append(_status(field))
        elif is_status_field(name):
            statuses.append(status_in(name, field.text or ""))
    return highest(statuses)
