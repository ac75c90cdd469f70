"""TMX translation memories: reading versions 1.1 to 1.4, and writing the units and header of 1.4."""

import html
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from lxml import etree

from dragoman.errors import FileError
from dragoman.formats.inline import NativeCode
from dragoman.formats.pairs import KEY_PROPERTY, CorpusFile, PairMetadata, sortable_date
from dragoman.formats.xml.inline_codes import LONE_TYPES, PAIR_TYPES, SegmentPart, read_segment_text
from dragoman.formats.xml.parsing import XML_LANG, Element, line_of, stream_elements
from dragoman.formats.xml.tree import escape_text, format_attributes
from dragoman.text.languages import LanguageMatch, match_language, parse_language_label

Dialect = Literal["tmx", "xliff"]

# These are the properties of OmegaT, of memoQ and MateCat, of Phrase, of XTM and of Trados, in that order.
_PREVIOUS_PROPERTIES = ("prev", "x-context-pre", "context_prev", "x-previous-source-text", "x-contextcontent")
_NEXT_PROPERTIES = ("next", "x-context-post", "context_next", "x-next-source-text")
_KEY_PROPERTIES = ("id", KEY_PROPERTY, "x-context-id")
# This is an inline code with the markup that it holds, or any other tag.
_CODE_OR_TAG = re.compile(r"<(bpt|ept|ph|it|ut)\b[^<>]*+(?<!/)>[^<]*+</\1>|<[^<>]*+>")
_ANY_LANGUAGE = "*all*"


@dataclass(slots=True)
class TmxUnit:
    """A <tu>, as a `BilingualUnit`. Its elements last only until the next unit is read."""

    texts: dict[str, str]  # by language, labelled as in the file
    element: Element
    variants: dict[str, Element]  # the <tuv> of each language
    header: Element | None
    has_properties: bool

    def metadata(self, labels: tuple[str, str]) -> PairMetadata | None:
        """Return the date and context of the translation from the first language into the second."""
        source_label, target_label = labels
        source_variant = self.variants[source_label]
        date = ""
        for element in (self.element, source_variant, self.variants[target_label]):
            stated_date = element.get("changedate") or element.get("creationdate")
            if stated_date:
                date = max(date, sortable_date(stated_date))
        if not self.has_properties:
            return PairMetadata(date) if date else None
        source_properties = _read_properties(source_variant)
        properties = _read_properties(self.element) | source_properties
        key = _find_property(properties, _KEY_PROPERTIES) or ""
        # The unit's own context is in the language that it was translated from.
        context = source_properties if self._is_translated_from(target_label) else properties
        before = _find_property(context, _PREVIOUS_PROPERTIES)
        after = _find_property(context, _NEXT_PROPERTIES)
        if before is None and after is None:
            return PairMetadata(date, key)
        return PairMetadata(date, key, (_plain_context(before or ""), _plain_context(after or "")))

    def as_tmx(self, labels: tuple[str, str], texts: tuple[str, str]) -> str:
        """Return the whole <tu> without its other languages, with the source first."""
        unit = etree.Element(self.element.tag)
        unit.attrib.update(self.element.attrib)
        notes_and_properties = [child for child in self.element if not str(child.tag).endswith("tuv")]
        for child in [*notes_and_properties, *(self.variants[label] for label in labels)]:
            unit.append(copy(child))
            unit[-1].tail = "\n  "
        unit.text = "\n  "
        unit[-1].tail = "\n"
        return serialise_element(unit)

    def _is_translated_from(self, label: str) -> bool:
        source_label = self.element.get("srclang")
        if not source_label and self.header is not None:
            source_label = self.header.get("srclang")
        if not source_label:
            return False
        return parse_language_label(source_label) == parse_language_label(label)


def read_tmx(path: Path, tags: bool = False) -> Iterator[TmxUnit]:
    """Yield each translation unit. With `tags`, all its inline codes are numbered tags."""
    header = None
    for element in stream_elements(path, ["tmx"], ["header", "tu"]):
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
        file.sink.add_tmx_header(serialise_element(unit.header))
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
                    texts[label] = read_segment_text(child, path, numbers, tags)
                else:
                    has_properties = True
    return TmxUnit(texts, element, variants, header, has_properties)


def _read_properties(parent: Element) -> dict[str, str]:
    properties: dict[str, str] = {}
    for element in parent.iterchildren("{*}prop"):
        name = element.get("type", "").lower()
        text = element.text or ""
        if name == "x-contextcontent":  # Trados lists the previous source and its translation, between bars.
            text, _, _ = text.partition(" | ")
        properties.setdefault(name, text)
    return properties


def _find_property(properties: dict[str, str], names: tuple[str, ...]) -> str | None:
    return next((properties[name] for name in names if name in properties), None)


def _plain_context(context: str) -> str:
    """Return the text of a neighbouring segment, which memoQ stores as a whole escaped <seg>."""
    return html.unescape(_CODE_OR_TAG.sub("", context)) if context.startswith("<seg") else context


def build_tmx_unit(
    labels: Sequence[str], sides: Sequence[Sequence[SegmentPart]], key: str = "", notes: Iterable[str] = ()
) -> str:
    """Write a <tu> from the parts of a source and a target."""
    numbers: dict[Hashable, int] = {}
    lines = ["<tu>", *(f"  <note>{escape_exactly(note)}</note>" for note in notes if note)]
    if key:
        lines.append(f'  <prop type="{KEY_PROPERTY}">{escape_exactly(key)}</prop>')
    for label, parts in zip(labels, sides, strict=True):
        language = format_attributes({"xml:lang": label})
        lines.append(f"  <tuv{language}><seg>{write_inline_xml(parts, numbers, 'tmx')}</seg></tuv>")
    return "\n".join([*lines, "</tu>"])


def write_inline_xml(parts: Sequence[SegmentPart], numbers: dict[Hashable, int], dialect: Dialect) -> str:
    """Write a segment with the inline elements that TMX and XLIFF 1.2 have in common.

    Each code must have its markup as `native`. A source and its target share `numbers`.
    """
    halves = Counter(part.key for part in parts if isinstance(part, NativeCode))
    pieces = []
    for part in parts:
        if isinstance(part, str):
            pieces.append(escape_exactly(part))
            continue
        number = str(numbers.setdefault(part.key, len(numbers) + 1))
        name, attributes = _choose_code_element(part, number, halves[part.key] > 1, dialect)
        pieces.append(f"<{name}{format_attributes(attributes)}>{escape_exactly(part.native)}</{name}>")
    return "".join(pieces)


def _choose_code_element(
    code: NativeCode, number: str, is_paired: bool, dialect: Dialect
) -> tuple[str, dict[str, str | None]]:
    """Return the name and the attributes of the element for a code."""
    types = LONE_TYPES if code.shape == "lone" else PAIR_TYPES
    code_type = types.get(code.name)
    is_tmx = dialect == "tmx"
    attributes = {"x": number, "type": code_type} if is_tmx else {"id": number, "ctype": code_type}
    if code.shape == "lone":
        return "ph", attributes
    if not is_paired:
        tmx_position = "begin" if code.shape == "open" else "end"
        return "it", {"pos": tmx_position if is_tmx else code.shape, **attributes}
    pair_id: dict[str, str | None] = {"i": number} if is_tmx else {"id": number}
    if code.shape == "open":
        return "bpt", pair_id | attributes
    return "ept", pair_id


def escape_exactly(text: str) -> str:
    """Escape a text so that even its carriage returns read back."""
    return escape_text(text).replace("\r", "&#13;")


def serialise_element(element: Element) -> str:
    """Write an element of a TMX file, taking it out of the namespace that a few tools give it."""
    if element.tag.startswith("{"):
        namespace, _, _ = element.tag.partition("}")
        for descendant in element.iter(namespace + "}*"):
            descendant.tag = etree.QName(descendant).localname
        etree.cleanup_namespaces(element)
    return etree.tostring(element, encoding="unicode", with_tail=False)


def relabel_unit(unit: str, languages: Sequence[str]) -> Element:
    """Parse a <tu> of two variants, and label them so that they are read as these languages."""
    element = etree.fromstring(unit)
    unmatched_source = element.get("srclang")
    for variant, language in zip(element.iterchildren("tuv"), languages, strict=True):
        old_label = str(variant.attrib.pop("lang", "") or variant.get(XML_LANG))  # The former is TMX 1.1's.
        label = _choose_label(old_label, language)
        variant.set(XML_LANG, label)
        if variant.find("seg") is None:
            etree.SubElement(variant, "seg")
        if unmatched_source and unmatched_source.lower() == old_label.lower():
            element.set("srclang", label)
            unmatched_source = None
    if unmatched_source and unmatched_source != _ANY_LANGUAGE:  # It names a language that was left out.
        del element.attrib["srclang"]
    return element


def _choose_label(old_label: str, language: str) -> str:
    label = language
    # A region is kept, since a translator's tool tells en-US from en.
    if match_language(old_label, language) is LanguageMatch.SAME:
        label = parse_language_label(old_label) or language
    return old_label if old_label.lower() == label.lower() else label


def merge_headers(headers: Sequence[str], source: str) -> str:
    """Write a <header> with the attributes of the first of these, and the notes and properties of all."""
    required_attributes = {
        "creationtool": "Dragoman",
        "creationtoolversion": version("dragoman"),
        "segtype": "sentence",
        "o-tmf": "plain",
        "adminlang": "en",
        "datatype": "plaintext",
    }
    merged = etree.Element("header", required_attributes)
    elements = [etree.fromstring(header) for header in headers]
    if elements:
        merged.attrib.update(elements[0].attrib)
    merged.set("srclang", source)
    distinct_children = {serialise_element(child): child for element in elements for child in element}
    merged.extend(distinct_children.values())
    return serialise_element(merged)
