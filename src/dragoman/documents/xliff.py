"""XLIFF 1.2 and 2.x."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.documents.xmlfiles import XML_LANG, Element, line_of, local_name, plain_text, stream_elements

_UNTRANSLATED_STATES = {"new", "needs-translation", "needs-l10n", "initial"}
_ACCEPTED_STATES = {"translated", "signed-off", "final"}
_SUGGESTIONS = {"fuzzy-match", "mt-suggestion", "leveraged-mt", "tm-suggestion"}


class Unit(NamedTuple):
    line: int
    source: str
    target: str
    translated: bool  # False where the target is missing, a mere suggestion, or not to be translated.
    source_language: str | None
    target_language: str | None


def read_xliff(path: Path) -> Iterator[Unit]:
    for unit in stream_elements(path, "xliff", ["trans-unit", "unit"]):
        if local_name(unit) == "unit":
            for segment in unit.iterchildren("{*}segment"):
                yield from _read_segment(segment, path)
        elif unit.get("restype") != "x-gettext-domain-header":
            yield from _read_segment(unit, path)


def _read_segment(segment: Element, path: Path) -> Iterator[Unit]:
    """A <segment> of version 2, or a <trans-unit> of version 1."""
    source, target = segment.find("{*}source"), segment.find("{*}target")
    if source is None:
        return
    source_language = _inherited(segment, "source-language", "srcLang") or source.get(XML_LANG)
    target_language = _inherited(segment, "target-language", "trgLang")
    if target is None:
        yield Unit(line_of(source), plain_text(source, path), "", False, source_language, target_language)
        return
    target_language = target_language or target.get(XML_LANG)
    accepted = _is_accepted(segment, target)
    for original, translation in _sentences(segment, target) or [(source, target)]:
        text = plain_text(translation, path)
        translated = accepted and bool(text.strip())
        yield Unit(
            line_of(original), plain_text(original, path), text, translated, source_language, target_language
        )


def _is_accepted(segment: Element, target: Element) -> bool:
    state = target.get("state") or segment.get("state")
    if state in _UNTRANSLATED_STATES or _inherited(segment, "translate") == "no":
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


def _inherited(element: Element, *attributes: str) -> str | None:
    for holder in (element, *element.iterancestors()):
        for attribute in attributes:
            if value := holder.get(attribute):
                return value
    return None
