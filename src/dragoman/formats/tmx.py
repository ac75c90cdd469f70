"""Reading TMX translation memories, versions 1.1 to 1.4."""

import html
import re
from collections.abc import Hashable, Iterator
from copy import copy
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from dragoman.errors import FileError
from dragoman.formats.codes import segment_text
from dragoman.formats.pairs import KEY_PROPERTY, CorpusFile, Metadata, sortable_date
from dragoman.formats.tmx_writing import serialised
from dragoman.formats.xmlfiles import XML_LANG, Element, line_of, stream_elements
from dragoman.text.languages import label_language

# The properties of OmegaT, of memoQ and MateCat, of Phrase, of XTM and of Trados, in that order.
_BEFORE = ("prev", "x-context-pre", "context_prev", "x-previous-source-text", "x-contextcontent")
_AFTER = ("next", "x-context-post", "context_next", "x-next-source-text")
_KEYS = ("id", KEY_PROPERTY, "x-context-id")
_ESCAPED_CODE = re.compile(r"<(bpt|ept|ph|it|ut)\b[^<>]*+(?<!/)>[^<]*+</\1>|<[^<>]*+>")


@dataclass(slots=True)
class TmxUnit:
    """A <tu>. Its elements last only until the next unit is read."""

    texts: dict[str, str]  # by language, labelled as in the file
    element: Element
    variants: dict[str, Element]
    header: Element | None
    has_properties: bool

    def metadata(self, labels: tuple[str, str]) -> Metadata | None:
        """Return the date and context of the translation from the first language into the second."""
        holders = (self.element, self.variants[labels[0]], self.variants[labels[1]])
        date = ""
        for holder in holders:
            if written := holder.get("changedate") or holder.get("creationdate"):
                date = max(date, sortable_date(written))
        if not self.has_properties:
            return Metadata(date) if date else None
        shared, own = _properties(holders[0]), _properties(holders[1])
        key = _first_of(shared | own, _KEYS) or ""
        # The unit's own context is in the language that it was translated from.
        context = own if self._is_original(labels[1]) else shared | own
        before, after = _first_of(context, _BEFORE), _first_of(context, _AFTER)
        if before is None and after is None:
            return Metadata(date, key)
        return Metadata(date, key, (_context_text(before or ""), _context_text(after or "")))

    def as_tmx(self, labels: tuple[str, str], texts: tuple[str, str]) -> str:
        """Return all of it but the other languages, with the source first."""
        unit = etree.Element(self.element.tag)
        unit.attrib.update(self.element.attrib)
        described = [child for child in self.element if not str(child.tag).endswith("tuv")]
        for child in [*described, *(self.variants[label] for label in labels)]:
            unit.append(copy(child))
            unit[-1].tail = "\n  "
        unit.text, unit[-1].tail = "\n  ", "\n"
        return serialised(unit)

    def _is_original(self, label: str) -> bool:
        stated = self.element.get("srclang") or (self.header is not None and self.header.get("srclang"))
        return bool(stated) and label_language(stated) == label_language(label)


def read_tmx(path: Path, tags: bool = False) -> Iterator[TmxUnit]:
    """Yield each translation unit. With `tags`, all its inline codes are numbered tags."""
    header = None
    for element in stream_elements(path, "tmx", ["header", "tu"]):
        if element.tag.endswith("header"):
            header = copy(element)
        else:
            yield _read_unit(element, header, path, tags)


def read_tmx_pairs(file: CorpusFile) -> bool:
    """Give a memory's units to a corpus, and tell whether any is in the wanted languages."""
    is_used = False
    unit = None
    for unit in read_tmx(file.path, file.sink.tags):
        is_used |= file.sink.add_unit(unit.texts, file.path, origin=unit)
    if is_used and unit and unit.header is not None:
        file.sink.add_tmx_header(serialised(unit.header))
    return is_used


def _read_unit(element: Element, header: Element | None, path: Path, tags: bool) -> TmxUnit:
    # This runs for every unit of a large memory, and slices are lxml's quickest way to the children.
    texts: dict[str, str] = {}
    variants: dict[str, Element] = {}
    numbers: dict[Hashable, int] = {}
    has_properties = False
    for variant in element[:]:  # type: ignore[index]
        label = variant.get(XML_LANG) or variant.get("lang")  # The latter is TMX 1.1's.
        if not str(variant.tag).endswith("tuv"):
            has_properties = True
        elif not label:
            raise FileError(path, "a <tuv> names no language; give it an xml:lang", line_of(variant))
        elif label not in texts:
            variants[label] = variant
            texts[label] = ""
            for child in variant[:]:  # type: ignore[index]
                if str(child.tag).endswith("seg"):
                    texts[label] = segment_text(child, path, numbers, tags)
                else:
                    has_properties = True
    return TmxUnit(texts, element, variants, header, has_properties)


def _properties(holder: Element) -> dict[str, str]:
    properties: dict[str, str] = {}
    for element in holder.iterchildren("{*}prop"):
        name, text = element.get("type", "").lower(), element.text or ""
        # Trados lists the previous source and its translation, with bars between them.
        properties.setdefault(name, text.partition(" | ")[0] if name == "x-contextcontent" else text)
    return properties


def _first_of(properties: dict[str, str], names: tuple[str, ...]) -> str | None:
    return next((properties[name] for name in names if name in properties), None)


def _context_text(written: str) -> str:
    """memoQ writes a whole <seg>, escaped."""
    return html.unescape(_ESCAPED_CODE.sub("", written)) if written.startswith("<seg") else written
