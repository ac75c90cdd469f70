"""Finding the segments of XLIFF 1.2 and 2.x, and reading them as pairs."""

import logging
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.formats.pairs import CorpusFile, PairMetadata
from dragoman.formats.prefilled import Prefilling, find_prefilling
from dragoman.formats.tmx import build_tmx_unit
from dragoman.formats.xliff.states import Status, trados_definitions
from dragoman.formats.xml.inline_codes import portable_parts, segment_text
from dragoman.formats.xml.parsing import XML_LANG, Element, local_name, stream_elements

log = logging.getLogger("dragoman")

NO_LANGUAGE = "und"
_HEADER = "x-gettext-domain-header"


class Segment(NamedTuple):
    """A source and its target: whole, or the marks around one of their sentences."""

    element: Element  # a <trans-unit> of version 1, or a <segment> of version 2
    source: Element
    target: Element | None
    status: Status

    @property
    def is_version_1(self) -> bool:
        return local_name(self.element) == "trans-unit"

    @property
    def unit(self) -> Element:
        """Return the element that holds its name and notes."""
        return self.element if self.is_version_1 else next(self.element.iterancestors())

    @property
    def name(self) -> str:
        """Return the name by which a program asks for the text, if it has one."""
        return self.unit.get("resname" if self.is_version_1 else "name", "")

    @property
    def notes(self) -> list[str]:
        return [note.text or "" for note in self.unit.iter("{*}note")]

    def sentences(self) -> list["Segment"]:
        """Return the sentences that version 1.2 marks in <seg-source>, unless the target ignores them."""
        sources = sentence_marks(self.source) if len(self.source) else {}
        if not sources:
            return []
        targets = {} if self.target is None else sentence_marks(self.target)
        if not targets.keys() <= sources.keys() or (self.target is not None and _is_unmarked(self)):
            return []
        definitions = trados_definitions(self.element)
        sentences = []
        for mid, source in sources.items():
            status = Status(self.element, self.target, [definitions[mid]] if mid in definitions else [])
            sentences.append(Segment(self.element, source, targets.get(mid), status))
        return sentences


def find_segment(element: Element) -> Segment | None:
    """Return the source and target of a <trans-unit> or a <segment>, if it has a source."""
    source = _child(element, "seg-source")
    if source is None:
        source = _child(element, "source")
    if source is None or element.get("restype") == _HEADER:
        return None
    target = next(element.iterchildren("{*}target", reversed=True), None)
    status = Status(element, target, list(trados_definitions(element).values()))
    return Segment(element, source, target, status)


def _child(element: Element, name: str) -> Element | None:
    return next(element.iterchildren(f"{{*}}{name}"), None)


def sentence_marks(element: Element) -> dict[str, Element]:
    """Return the marks around the sentences of a source or a target, by their ids."""
    return {mark.get("mid", ""): mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"}


def _is_unmarked(segment: Segment) -> bool:
    """Tell whether the target has words outside of sentence marks where the source has none."""
    outside = ".//text()[not(ancestor::*[@mtype='seg'])]"
    source, target = (
        "" if side is None else "".join(map(str, side.xpath(outside)))  # type: ignore[arg-type]
        for side in (segment.source, segment.target)
    )
    return any(map(str.isalpha, target)) and not any(map(str.isalpha, source))


def languages_of(segment: Element) -> tuple[str | None, str | None]:
    source = inherited(segment, "source-language", "srcLang")
    target = inherited(segment, "target-language", "trgLang")
    return None if source == NO_LANGUAGE else source, None if target == NO_LANGUAGE else target


def is_for_translating(segment: Element) -> bool:
    return inherited(segment, "translate") != "no"


def inherited(element: Element, *attributes: str) -> str | None:
    for holder in (element, *element.iterancestors()):
        for attribute in attributes:
            if value := holder.get(attribute):
                return value
    return None


class XliffUnit(NamedTuple):
    """A pair. Its segment lasts only until the next one is read."""

    source: str
    target: str
    translated: bool  # False where the target is missing, a mere suggestion, or not to be translated.
    source_language: str | None
    target_language: str | None
    segment: Segment
    path: Path

    @property
    def is_silent_copy(self) -> bool:
        return self.source == self.target and self.segment.status.is_silent

    def metadata(self, labels: tuple[str, str]) -> PairMetadata:
        """Return its date and name, which are the same in both directions."""
        return PairMetadata(self.segment.status.date, self.segment.name)

    def as_tmx(self, labels: tuple[str, str], texts: tuple[str, str]) -> str:
        """Return it as a <tu>, with its inline codes, name and notes."""
        segment = self.segment
        sides = [[] if side is None else portable_parts(side, self.path) for side in segment[1:3]]
        if labels[0] != self.source_language:
            sides.reverse()
        return build_tmx_unit(labels, sides, segment.name, segment.notes)


def read_xliff(path: Path, tags: bool = False) -> Iterator[XliffUnit]:
    """Yield a pair for each segment, or for each sentence where those are marked."""
    prefilling: Prefilling | None = None
    for unit in _read_units(path, tags):
        if unit.translated and unit.is_silent_copy:
            if prefilling is None:  # Only the whole file can tell what a copy means.
                filled = (other for other in _read_units(path, tags) if other.target.strip())
                targets = ((other.source, other.is_silent_copy) for other in filled)
                prefilling = find_prefilling(targets, (unit.source_language, unit.target_language))
            unit = unit._replace(translated=not prefilling.covers(unit.source))
        yield unit


def read_xliff_pairs(file: CorpusFile) -> bool:
    """Give a file's segments to a corpus, and tell whether any is in the wanted languages."""
    sink = file.sink
    is_used = False
    assumed_direction = None
    for unit in read_xliff(file.path, sink.tags):
        source = unit.source_language or sink.other_language(unit.target_language or sink.target)
        target = unit.target_language or sink.other_language(source)
        if unit.translated and not (unit.source_language and unit.target_language):
            assumed_direction = f"{source} to {target}"
        texts = {source: unit.source, target: unit.target}
        is_used |= sink.add_unit(texts, file.path, unit.translated, unit._replace(source_language=source))
    if is_used and assumed_direction:
        log.warning(f"{file.path} does not name both its languages; reading it as {assumed_direction}.")
    return is_used


def _read_units(path: Path, tags: bool) -> Iterator[XliffUnit]:
    for unit in stream_elements(path, "xliff", ["trans-unit", "unit"]):
        elements = unit.iterchildren("{*}segment") if local_name(unit) == "unit" else [unit]
        for whole in filter(None, map(find_segment, elements)):
            yield from _read_segment(whole, path, tags)


def _read_segment(whole: Segment, path: Path, tags: bool) -> Iterator[XliffUnit]:
    source_language, target_language = languages_of(whole.element)
    source_language = source_language or whole.source.get(XML_LANG)
    if whole.target is not None:
        target_language = target_language or whole.target.get(XML_LANG)
    is_wanted = is_for_translating(whole.element)
    plain_source = _child(whole.element, "source")
    unsegmented = whole if plain_source is None else whole._replace(source=plain_source)
    for segment in whole.sentences() or [unsegmented]:
        numbers: dict[Hashable, int] = {}
        source = segment_text(segment.source, path, numbers, tags)
        target = "" if segment.target is None else segment_text(segment.target, path, numbers, tags)
        translated = is_wanted and segment.status.is_finished and bool(target.strip())
        yield XliffUnit(source, target, translated, source_language, target_language, segment, path)
