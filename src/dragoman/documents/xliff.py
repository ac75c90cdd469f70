"""XLIFF 1.2 and 2.x."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.documents.codes import segment_text
from dragoman.documents.metadata import Metadata
from dragoman.documents.xmlfiles import XML_LANG, Element, line_of, local_name, stream_elements

BY_MACHINE = "dragoman:machine"  # version 2 has no state of its own for that
NO_LANGUAGE = "und"
_HEADER = "x-gettext-domain-header"
_UNTRANSLATED_STATES = {"new", "needs-translation", "needs-l10n", "initial"}
_ACCEPTED_STATES = {"translated", "signed-off", "final"}
_SUGGESTIONS = {"fuzzy-match", "mt-suggestion", "leveraged-mt", "tm-suggestion"}


class XliffUnit(NamedTuple):
    line: int
    source: str
    target: str
    translated: bool  # False where the target is missing, a mere suggestion, or not to be translated.
    source_language: str | None
    target_language: str | None
    segment: Element

    def metadata(self, labels: tuple[str, str]) -> Metadata:
        """Return its date and context, which are the same in both directions."""
        return Metadata("", resource_name(self.segment))


def read_xliff(path: Path, tags: bool = False) -> Iterator[XliffUnit]:
    for unit in stream_elements(path, "xliff", ["trans-unit", "unit"]):
        if local_name(unit) == "unit":
            for segment in unit.iterchildren("{*}segment"):
                yield from _read_segment(segment, path, tags)
        elif unit.get("restype") != _HEADER:
            yield from _read_segment(unit, path, tags)


def _read_segment(segment: Element, path: Path, tags: bool) -> Iterator[XliffUnit]:
    """A <segment> of version 2, or a <trans-unit> of version 1."""
    source, target = segment.find("{*}source"), segment.find("{*}target")
    if source is None:
        return
    source_language, target_language = languages_of(segment)
    source_language = source_language or source.get(XML_LANG)
    if target is None:
        yield XliffUnit(
            line_of(source),
            segment_text(source, path, {}, tags),
            "",
            False,
            source_language,
            target_language,
            segment,
        )
        return
    target_language = target_language or target.get(XML_LANG)
    accepted = is_for_translating(segment) and is_finished(segment, target)
    for original, translation in _sentences(segment, target) or [(source, target)]:
        numbers: dict[Hashable, int] = {}
        ours, theirs = (segment_text(side, path, numbers, tags) for side in (original, translation))
        yield XliffUnit(
            line_of(original),
            ours,
            theirs,
            accepted and bool(theirs.strip()),
            source_language,
            target_language,
            segment,
        )


def resource_name(segment: Element) -> str:
    """Return the name by which a program asks for the text, if it has one."""
    if local_name(segment) == "segment":
        return next(segment.iterancestors()).get("name", "")
    return segment.get("resname", "")


def languages_of(segment: Element) -> tuple[str | None, str | None]:
    source, target = (
        inherited(segment, "source-language", "srcLang"),
        inherited(segment, "target-language", "trgLang"),
    )
    return None if source == NO_LANGUAGE else source, None if target == NO_LANGUAGE else target


def is_for_translating(segment: Element) -> bool:
    return inherited(segment, "translate") != "no" and segment.get("restype") != _HEADER


def is_untranslated(segment: Element, target: Element) -> bool:
    return (target.get("state") or segment.get("state")) in _UNTRANSLATED_STATES


def is_finished(segment: Element, target: Element) -> bool:
    state = target.get("state") or segment.get("state")
    if is_untranslated(segment, target) or (state == "translated" and segment.get("subState") == BY_MACHINE):
        return False
    return state in _ACCEPTED_STATES or target.get("state-qualifier") not in _SUGGESTIONS


def _sentences(unit: Element, target: Element) -> list[tuple[Element, Element]]:
    """Version 1.2 marks a paragraph's sentences in <seg-source>, and their translations by the same ids."""
    segmented = unit.find("{*}seg-source")
    if segmented is None:
        return []
    originals, translations = _sentence_marks(segmented), _sentence_marks(target)
    if originals.keys() != translations.keys():
        return []
    return [(original, translations[mark]) for mark, original in originals.items()]


def _sentence_marks(element: Element) -> dict[str | None, Element]:
    return {mark.get("mid"): mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"}


def inherited(element: Element, *attributes: str) -> str | None:
    for holder in (element, *element.iterancestors()):
        for attribute in attributes:
            if value := holder.get(attribute):
                return value
    return None
