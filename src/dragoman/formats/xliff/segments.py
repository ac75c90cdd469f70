"""Finding the segments of XLIFF 1.2 and 2.x, and reading them as the pairs of a corpus."""

import logging
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.formats.pairs import CorpusFile, PairMetadata
from dragoman.formats.prefilled import Prefilling, find_prefilling
from dragoman.formats.tmx import build_tmx_unit
from dragoman.formats.xliff.states import XliffStatus, find_trados_definitions
from dragoman.formats.xml.inline_codes import portable_parts, read_segment_text
from dragoman.formats.xml.parsing import XML_LANG, Element, local_name, stream_elements

log = logging.getLogger("dragoman")

NO_LANGUAGE = "und"
_PO_HEADER_TYPE = "x-gettext-domain-header"


class XliffSegment(NamedTuple):
    """A source and its target: whole, or the marks around one of their sentences."""

    element: Element  # a <trans-unit> of version 1, or a <segment> of version 2
    source: Element
    target: Element | None
    status: XliffStatus

    @property
    def is_version_1(self) -> bool:
        """Tell whether the segment is from XLIFF 1.x."""
        return local_name(self.element) == "trans-unit"

    @property
    def unit(self) -> Element:
        """Return the element that holds the segment's name and notes."""
        return self.element if self.is_version_1 else next(self.element.iterancestors())

    @property
    def name(self) -> str:
        """Return the name by which a program asks for the text, if it has one."""
        return self.unit.get("resname" if self.is_version_1 else "name", "")

    @property
    def notes(self) -> list[str]:
        """Return the notes of the segment's unit."""
        return [note.text or "" for note in self.unit.iter("{*}note")]

    def sentences(self) -> list["XliffSegment"]:
        """Return the sentences that version 1.2 marks in <seg-source>, unless the target ignores them."""
        sources = find_sentence_marks(self.source) if len(self.source) else {}
        if not sources:
            return []
        targets = {}
        if self.target is not None:
            targets = find_sentence_marks(self.target)
            if not targets.keys() <= sources.keys():
                return []
            if _has_unmarked_words(self.target) and not _has_unmarked_words(self.source):
                return []
        definitions = find_trados_definitions(self.element)
        sentences = []
        for mid, source in sources.items():
            status = XliffStatus(self.element, self.target, [definitions[mid]] if mid in definitions else [])
            sentences.append(XliffSegment(self.element, source, targets.get(mid), status))
        return sentences


def find_segment(element: Element) -> XliffSegment | None:
    """Return the source and target of a <trans-unit> or a <segment>, if it has a source."""
    source = _find_child(element, "seg-source")
    if source is None:
        source = _find_child(element, "source")
    if source is None or element.get("restype") == _PO_HEADER_TYPE:
        return None
    target = next(element.iterchildren("{*}target", reversed=True), None)
    status = XliffStatus(element, target, list(find_trados_definitions(element).values()))
    return XliffSegment(element, source, target, status)


def find_sentence_marks(element: Element) -> dict[str, Element]:
    """Return the marks around the sentences of a source or a target, by their ids."""
    return {mark.get("mid", ""): mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"}


def find_languages(element: Element) -> tuple[str | None, str | None]:
    """Return the source and the target language that the file states for an element."""
    source = inherited_attribute(element, "source-language", "srcLang")
    target = inherited_attribute(element, "target-language", "trgLang")
    return (None if source == NO_LANGUAGE else source), (None if target == NO_LANGUAGE else target)


def is_translatable(element: Element) -> bool:
    """Tell whether an element is free of `translate="no"`, which it may inherit."""
    return inherited_attribute(element, "translate") != "no"


def inherited_attribute(element: Element, *names: str) -> str | None:
    """Return the value of any of these attributes, from the element or its nearest ancestor that has one."""
    for candidate in (element, *element.iterancestors()):
        for name in names:
            value = candidate.get(name)
            if value:
                return value
    return None


def _find_child(element: Element, name: str) -> Element | None:
    return next(element.iterchildren(f"{{*}}{name}"), None)


def _has_unmarked_words(element: Element) -> bool:
    """Tell whether a source or a target has words outside its sentence marks."""
    texts = element.xpath(".//text()[not(ancestor::*[@mtype='seg'])]")
    return any(map(str.isalpha, "".join(map(str, texts))))  # type: ignore[arg-type]


class XliffPair(NamedTuple):
    """A segment's two texts, as a `BilingualUnit`. Its elements last only until the next one is read."""

    source: str
    target: str
    translated: bool  # It is false if the target is missing, a mere suggestion, or not to be translated.
    source_language: str | None
    target_language: str | None
    segment: XliffSegment
    path: Path

    @property
    def is_unconfirmed_copy(self) -> bool:
        """Tell whether the target equals the source, and no state says that anybody meant it to."""
        return self.source == self.target and self.segment.status.is_unstated

    def metadata(self, labels: tuple[str, str]) -> PairMetadata:
        """Return the pair's date and name, which are the same in both directions."""
        return PairMetadata(self.segment.status.date, self.segment.name)

    def as_tmx(self, labels: tuple[str, str], texts: tuple[str, str]) -> str:
        """Return the pair as a <tu>, with its inline codes, name and notes."""
        segment = self.segment
        source = portable_parts(segment.source, self.path)
        target = [] if segment.target is None else portable_parts(segment.target, self.path)
        sides = [source, target] if labels[0] == self.source_language else [target, source]
        return build_tmx_unit(labels, sides, segment.name, segment.notes)


def read_xliff(path: Path, tags: bool = False) -> Iterator[XliffPair]:
    """Yield a pair for each segment, or for each sentence where those are marked."""
    prefilling: Prefilling | None = None
    for pair in _stream_pairs(path, tags):
        if pair.translated and pair.is_unconfirmed_copy:
            if prefilling is None:  # Only the whole file can tell what a copy means.
                filled_pairs = (other for other in _stream_pairs(path, tags) if other.target.strip())
                targets = ((other.source, other.is_unconfirmed_copy) for other in filled_pairs)
                prefilling = find_prefilling(targets, (pair.source_language, pair.target_language))
            pair = pair._replace(translated=not prefilling.covers(pair.source))
        yield pair


def read_xliff_pairs(file: CorpusFile) -> bool:
    """Give a file's segments to a corpus, and tell whether any is in the wanted languages."""
    sink = file.sink
    is_used = False
    assumed_direction = None
    for pair in read_xliff(file.path, sink.tags):
        source = pair.source_language or sink.other_language(pair.target_language or sink.target)
        target = pair.target_language or sink.other_language(source)
        if pair.translated and not (pair.source_language and pair.target_language):
            assumed_direction = f"{source} to {target}"
        texts = {source: pair.source, target: pair.target}
        is_used |= sink.add_unit(texts, file.path, pair.translated, pair._replace(source_language=source))
    if is_used and assumed_direction:
        log.warning(f"{file.path} does not name both its languages; reading it as {assumed_direction}.")
    return is_used


def _stream_pairs(path: Path, tags: bool) -> Iterator[XliffPair]:
    for unit in stream_elements(path, ["xliff"], ["trans-unit", "unit"]):
        elements = unit.iterchildren("{*}segment") if local_name(unit) == "unit" else [unit]
        for segment in filter(None, map(find_segment, elements)):
            yield from _read_segment(segment, path, tags)


def _read_segment(whole: XliffSegment, path: Path, tags: bool) -> Iterator[XliffPair]:
    source_language, target_language = find_languages(whole.element)
    source_language = source_language or whole.source.get(XML_LANG)
    if whole.target is not None:
        target_language = target_language or whole.target.get(XML_LANG)
    is_wanted = is_translatable(whole.element)
    plain_source = _find_child(whole.element, "source")
    unsegmented = whole if plain_source is None else whole._replace(source=plain_source)
    for segment in whole.sentences() or [unsegmented]:
        numbers: dict[Hashable, int] = {}
        source = read_segment_text(segment.source, path, numbers, tags)
        target = "" if segment.target is None else read_segment_text(segment.target, path, numbers, tags)
        translated = is_wanted and segment.status.is_finished and bool(target.strip())
        yield XliffPair(source, target, translated, source_language, target_language, segment, path)
