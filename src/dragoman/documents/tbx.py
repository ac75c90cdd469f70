"""TBX termbases, versions 2 and 3."""

from collections.abc import Iterator
from pathlib import Path

from dragoman.documents.xmlfiles import XML_LANG, Element, stream_elements


def read_tbx(path: Path) -> Iterator[dict[str, list[str]]]:
    """Each concept's terms by language: the preferred ones first, and none that is deprecated."""
    for concept in stream_elements(path, "tbx martif", ["termEntry", "conceptEntry"]):
        terms: dict[str, list[str]] = {}
        for section in concept.iterchildren("{*}langSet", "{*}langSec"):
            ranked = [(_status(term), "".join(map(str, term.itertext()))) for term in section.iter("{*}term")]
            usable = [
                one
                for one in ranked
                if not one[0].startswith(("deprecated", "superseded", "notrecommended", "obsolete"))
            ]
            usable.sort(key=lambda one: not one[0].startswith("preferred"))
            terms.setdefault(section.get(XML_LANG) or section.get("lang") or "", []).extend(
                text for _, text in usable
            )
        yield terms


def _status(term: Element) -> str:
    notes = next(term.iterancestors()).iter("{*}termNote", "{*}administrativeStatus")
    kinds = ("administrativeStatus", "normativeAuthorization")
    return next(
        ((note.text or "").strip().lower() for note in notes if note.get("type", kinds[0]) in kinds), ""
    )
