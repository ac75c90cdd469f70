"""Writing TMX units, and the inline codes that TMX and XLIFF 1.2 have in common."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from importlib.metadata import version
from typing import Literal

from lxml import etree

from dragoman.formats.codes import LONE_TYPES, PAIR_TYPES, Part
from dragoman.formats.inline import Code
from dragoman.formats.pairs import KEY_PROPERTY
from dragoman.formats.xmlfiles import XML_LANG, Element
from dragoman.formats.xmltree import attributes, xml_text
from dragoman.text.languages import Fit, fit, label_language

Dialect = Literal["tmx", "xliff"]

_ANY_LANGUAGE = "*all*"


def exact_text(text: str) -> str:
    """Escape a text so that even its carriage returns read back."""
    return xml_text(text).replace("\r", "&#13;")


def inline_xml(parts: Sequence[Part], numbers: dict[Hashable, int], dialect: Dialect) -> str:
    """Write a segment whose codes have their markup as `native`. Both languages share `numbers`."""
    halves = Counter(part.key for part in parts if isinstance(part, Code))
    written = []
    for part in parts:
        if isinstance(part, str):
            written.append(exact_text(part))
            continue
        number = str(numbers.setdefault(part.key, len(numbers) + 1))
        name, values = _code_element(part, number, halves[part.key] > 1, dialect)
        written.append(f"<{name}{attributes(values)}>{exact_text(part.native)}</{name}>")
    return "".join(written)


def _code_element(
    code: Code, number: str, is_paired: bool, dialect: Dialect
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


def new_unit(
    labels: Sequence[str], sides: Sequence[Sequence[Part]], key: str = "", notes: Iterable[str] = ()
) -> str:
    """Make a <tu> from the parts of a source and a target."""
    numbers: dict[Hashable, int] = {}
    lines = ["<tu>", *(f"  <note>{exact_text(note)}</note>" for note in notes if note)]
    if key:
        lines.append(f'  <prop type="{KEY_PROPERTY}">{exact_text(key)}</prop>')
    for label, parts in zip(labels, sides, strict=True):
        language = attributes({"xml:lang": label})
        lines.append(f"  <tuv{language}><seg>{inline_xml(parts, numbers, 'tmx')}</seg></tuv>")
    return "\n".join([*lines, "</tu>"])


def serialised(element: Element) -> str:
    """Write an element of a TMX file, taking it out of the namespace that a few tools give it."""
    if element.tag.startswith("{"):
        for inner in element.iter(f"{element.tag.partition('}')[0]}}}*"):
            inner.tag = etree.QName(inner).localname
        etree.cleanup_namespaces(element)
    return etree.tostring(element, encoding="unicode", with_tail=False)


def relabelled(unit: str, languages: Sequence[str]) -> Element:
    """Parse a <tu> of two variants, and label them so that they are read as these languages."""
    element = etree.fromstring(unit)
    stated = element.get("srclang")
    for variant, language in zip(element.iterchildren("tuv"), languages, strict=True):
        old = str(variant.attrib.pop("lang", "") or variant.get(XML_LANG))  # The former is TMX 1.1's.
        tag = label_language(old) or language
        # A region is kept, since a translator's tool tells en-US from en.
        label = language if fit(old, language) is not Fit.SAME else tag
        variant.set(XML_LANG, old if old.lower() == label.lower() else label)
        if variant.find("seg") is None:
            etree.SubElement(variant, "seg")
        if stated and stated.lower() == old.lower():
            element.set("srclang", variant.get(XML_LANG, ""))
            stated = None
    if stated and stated != _ANY_LANGUAGE:  # It names a language that was left out.
        del element.attrib["srclang"]
    return element


def merged_header(headers: Sequence[str], source: str) -> str:
    """Make a <header> with the attributes of the first of these, and the notes and properties of all."""
    required = {"creationtool": "Dragoman", "creationtoolversion": version("dragoman"), "segtype": "sentence"}
    required |= {"o-tmf": "plain", "adminlang": "en", "datatype": "plaintext"}
    elements = [etree.fromstring(header) for header in headers]
    merged = etree.Element("header", required)
    for name, value in elements[0].items() if elements else ():
        merged.set(name, value)
    merged.set("srclang", source)
    merged.extend({serialised(child): child for element in elements for child in element}.values())
    return serialised(merged)
