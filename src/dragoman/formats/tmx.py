"""Reading TMX translation memories, versions 1.1 to 1.4."""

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
from dragoman.formats.xml.inline_codes import LONE_TYPES, PAIR_TYPES, SegmentPart, segment_text
from dragoman.formats.xml.parsing import XML_LANG, Element, line_of, stream_elements
from dragoman.formats.xml.tree import escape_text, format_attributes
from dragoman.text.languages import LanguageMatch, match_language, parse_language_label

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

    def metadata(self, labels: tuple[str, str]) -> PairMetadata | None:
        """Return the date and context of the translation from the first language into the second."""
        holders = (self.element, self.variants[labels[0]], self.variants[labels[1]])
        date = ""
        for holder in holders:
            if written := holder.get("changedate") or holder.get("creationdate"):
                date = max(date, sortable_date(written))
        if not self.has_properties:
            return PairMetadata(date) if date else None
        shared, own = _properties(holders[0]), _properties(holders[1])
        key = _first_of(shared | own, _KEYS) or ""
        # The unit's own context is in the language that it was translated from.
        context = own if self._is_original(labels[1]) else shared | own
        before, after = _first_of(context, _BEFORE), _first_of(context, _AFTER)
        if before is None and after is None:
            return PairMetadata(date, key)
        return PairMetadata(date, key, (_context_text(before or ""), _context_text(after or "")))

    def as_tmx(self, labels: tuple[str, str], texts: tuple[str, str]) -> str:
        """Return all of it but the other languages, with the source first."""
        unit = etree.Element(self.element.tag)
        unit.attrib.update(self.element.attrib)
        described = [child for child in self.element if not str(child.tag).endswith("tuv")]
        for child in [*described, *(self.variants[label] for label in labels)]:
            unit.append(copy(child))
            unit[-1].tail = "\n  "
        unit.text, unit[-1].tail = "\n  ", "\n"
        return serialise_element(unit)

    def _is_original(self, label: str) -> bool:
        stated = self.element.get("srclang") or (self.header is not None and self.header.get("srclang"))
        return bool(stated) and parse_language_label(stated) == parse_language_label(label)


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


# Writing TMX units, and the inline codes that TMX and XLIFF 1.2 have in common.


Dialect = Literal["tmx", "xliff"]

_ANY_LANGUAGE = "*all*"


def escape_exactly(text: str) -> str:
    """Escape a text so that even its carriage returns read back."""
    return escape_text(text).replace("\r", "&#13;")


def write_inline_xml(parts: Sequence[SegmentPart], numbers: dict[Hashable, int], dialect: Dialect) -> str:
    """Write a segment whose codes have their markup as `native`. Both languages share `numbers`."""
    halves = Counter(part.key for part in parts if isinstance(part, NativeCode))
    written = []
    for part in parts:
        if isinstance(part, str):
            written.append(escape_exactly(part))
            continue
        number = str(numbers.setdefault(part.key, len(numbers) + 1))
        name, values = _code_element(part, number, halves[part.key] > 1, dialect)
        written.append(f"<{name}{format_attributes(values)}>{escape_exactly(part.native)}</{name}>")
    return "".join(written)


def _code_element(
    code: NativeCode, number: str, is_paired: bool, dialect: Dialect
) -> tuple[str, dict[str, str | None]]:
    kind = (LONE_TYPES if code.shape == "lone" else PAIR_TYPES).get(code.name)
    is_tmx = dialect == "tmx"
    named = {"x": number, "type": kind} if is_tmx else {"id": number, "ctype": kind}
    if code.shape == "lone":
        return "ph", named
    if not is_paired:
        tmx_position = "begin" if code.shape == "open" else "end"
        return "it", {"pos": tmx_position if is_tmx else code.shape, **named}
    if code.shape == "open":
        return "bpt", {"i": number, **named} if is_tmx else named
    return "ept", {"i" if is_tmx else "id": number}


def build_tmx_unit(
    labels: Sequence[str], sides: Sequence[Sequence[SegmentPart]], key: str = "", notes: Iterable[str] = ()
) -> str:
    """Make a <tu> from the parts of a source and a target."""
    numbers: dict[Hashable, int] = {}
    lines = ["<tu>", *(f"  <note>{escape_exactly(note)}</note>" for note in notes if note)]
    if key:
        lines.append(f'  <prop type="{KEY_PROPERTY}">{escape_exactly(key)}</prop>')
    for label, parts in zip(labels, sides, strict=True):
        language = format_attributes({"xml:lang": label})
        lines.append(f"  <tuv{language}><seg>{write_inline_xml(parts, numbers, 'tmx')}</seg></tuv>")
    return "\n".join([*lines, "</tu>"])


def serialise_element(element: Element) -> str:
    """Write an element of a TMX file, taking it out of the namespace that a few tools give it."""
    if element.tag.startswith("{"):
        for inner in element.iter(f"{element.tag.partition('}')[0]}}}*"):
            inner.tag = etree.QName(inner).localname
        etree.cleanup_namespaces(element)
    return etree.tostring(element, encoding="unicode", with_tail=False)


def relabel_unit(unit: str, languages: Sequence[str]) -> Element:
    """Parse a <tu> of two variants, and label them so that they are read as these languages."""
    element = etree.fromstring(unit)
    stated = element.get("srclang")
    for variant, language in zip(element.iterchildren("tuv"), languages, strict=True):
        old = str(variant.attrib.pop("lang", "") or variant.get(XML_LANG))  # The former is TMX 1.1's.
        tag = parse_language_label(old) or language
        # A region is kept, since a translator's tool tells en-US from en.
        label = language if match_language(old, language) is not LanguageMatch.SAME else tag
        variant.set(XML_LANG, old if old.lower() == label.lower() else label)
        if variant.find("seg") is None:
            etree.SubElement(variant, "seg")
        if stated and stated.lower() == old.lower():
            element.set("srclang", variant.get(XML_LANG, ""))
            stated = None
    if stated and stated != _ANY_LANGUAGE:  # It names a language that was left out.
        del element.attrib["srclang"]
    return element


def merge_headers(headers: Sequence[str], source: str) -> str:
    """Make a <header> with the attributes of the first of these, and the notes and properties of all."""
    required = {"creationtool": "Dragoman", "creationtoolversion": version("dragoman"), "segtype": "sentence"}
    required |= {"o-tmf": "plain", "adminlang": "en", "datatype": "plaintext"}
    elements = [etree.fromstring(header) for header in headers]
    merged = etree.Element("header", required)
    for name, value in elements[0].items() if elements else ():
        merged.set(name, value)
    merged.set("srclang", source)
    merged.extend({serialise_element(child): child for element in elements for child in element}.values())
    return serialise_element(merged)
