"""The text of a Word document outside its paragraphs: what is translated, and what can only be named."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

from dragoman.formats.inline import TextFragment
from dragoman.formats.source import Splicer
from dragoman.formats.xml.parsing import Element, local_name
from dragoman.formats.xml.tree import XmlTree, escape_text, format_attributes

_WORDED_ATTRIBUTES = {
    **dict.fromkeys(["docPr", "cNvPr"], ("title", "descr")),
    **dict.fromkeys(["shape", "rect", "roundrect", "oval", "group"], ("alt",)),
    **dict.fromkeys(["hyperlink", "hlinkClick"], ("tooltip",)),
    **dict.fromkeys(["tblCaption", "tblDescription"], ("val",)),
    "textpath": ("string",),  # of a watermark
}
_ATTRIBUTE = re.compile(r"""\s([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_CACHES_OF_NAMES = ("strCache", "strLit", "multiLvlStrCache", "strDim")
_INDEX_ENTRY = re.compile(r'\s*XE\s+"((?:[^"\\]|\\.)*+)"')
_CROSS_REFERENCE = re.compile(r'\\t\s+"((?:[^"\\]|\\.)*+)"')
# The levels of an entry are parted by colons, and a key to sort by may follow a semicolon.
_LEVEL = re.compile(r"((?:[^:;\\]|\\.)++)(?:;(?:[^:\\]|\\.)*+)?")
# Their text is a value that no translation changes, or is translated with its paragraph.
_FIELDS_WITHOUT_PROSE = re.compile(
    r"\s*(?:\w*DATE|\w*TIME|\w*PAGES?|PAGEREF|NOTEREF|SEQ|MERGEFIELD|AUTHOR|FILENAME|USER\w+|HYPERLINK|SYMBOL)\b"
)
_SKIPPED = {
    "commentReference": "a comment is not translated",
    "OLEObject": "an embedded object is not translated",
    "altChunk": "an embedded document is not translated",
    "delText": "deleted text of a tracked change is not translated",
    "dropDownList": "the choices of a drop-down list are not translated",
    "comboBox": "the choices of a drop-down list are not translated",
    "ddList": "the choices of a drop-down list are not translated",
    "externalData": "a chart's workbook is not translated, so editing its data brings the old labels back",
}
_WORD = re.compile(r"[^\W\d_]{2}|[^\W\d_\x00-\u2fff]")


class Text(ABC):
    """A plain text in one of the document's parts."""

    element: Element
    place: TextFragment

    @abstractmethod
    def put(self, translation: str, splices: Splicer) -> None:
        """Put its translation into the part."""


class _Attribute(Text):
    def __init__(self, element: Element, span: tuple[int, int], text: str) -> None:
        self.element = element
        self.place = TextFragment(text)
        self._span = span

    def put(self, translation: str, splices: Splicer) -> None:
        splices.put(*self._span, format_attributes({"": translation}).removeprefix(" ="))


class _Content(Text):
    def __init__(self, tree: XmlTree, element: Element) -> None:
        self.element = element
        self.place = TextFragment(element.text or "")
        self._extent = tree.extents[element]

    def put(self, translation: str, splices: Splicer) -> None:
        splices.put(self._extent.content_start, self._extent.content_end, escape_text(translation))


@dataclass
class Field:
    """What lies between the marks of a field, of which there may be one inside another."""

    element: Element
    instructions: list[Element] = field(default_factory=list)
    result: list[str] = field(default_factory=list)

    @property
    def instruction(self) -> str:
        """Return its code, which Word cuts into runs at will."""
        return "".join(element.text or "" for element in self.instructions)


class _IndexEntry:
    """An XE field, which is written anew when any of its terms is translated."""

    def __init__(self, tree: XmlTree, source: Field) -> None:
        self._extents = [tree.extents[element] for element in source.instructions]
        self._instruction = source.instruction
        self._edits: dict[Splicer, Splicer] = {}

    def put(self, span: tuple[int, int], written: str, splices: Splicer) -> None:
        if splices not in self._edits:
            self._edits = {splices: Splicer(self._instruction)}
            first, *others = self._extents
            splices.put(
                first.content_start, first.content_end, lambda: escape_text(self._edits[splices].result())
            )
            for extent in others:
                splices.put(extent.content_start, extent.content_end, "")
        self._edits[splices].put(*span, written)


class _IndexTerm(Text):
    def __init__(self, source: Field, entry: _IndexEntry, span: tuple[int, int]) -> None:
        self.element = source.element
        self.place = TextFragment(re.sub(r"\\(.)", r"\1", source.instruction[slice(*span)]))
        self._entry = entry
        self._span = span

    def put(self, translation: str, splices: Splicer) -> None:
        self._entry.put(self._span, re.sub(r'[\\":;]', r"\\\g<0>", " ".join(translation.split())), splices)


def attribute(element: Element, name: str) -> str:
    """Return an attribute of any namespace, or nothing."""
    return next((str(value) for key, value in element.items() if str(key).rpartition("}")[2] == name), "")


def other_texts(tree: XmlTree) -> Iterator[Text]:
    """Yield a part's descriptions, tips, watermarks, labels of charts and terms of the index."""
    texts = [*_attributes(tree), *_labels(tree), *_index_terms(tree)]
    return (text for text in texts if text.place.text.strip())


def _attributes(tree: XmlTree) -> Iterator[Text]:
    for element in tree.root.iter(*(f"{{*}}{name}" for name in _WORDED_ATTRIBUTES)):
        start, end, _, _ = tree.extents[element]
        for match in _ATTRIBUTE.finditer(tree.text, start, end):
            name = match[1].rpartition(":")[2]
            if name in _WORDED_ATTRIBUTES[local_name(element)]:
                yield _Attribute(element, match.span(2), attribute(element, name))


def _labels(tree: XmlTree) -> Iterator[Text]:
    for holder in tree.root.iter(*(f"{{*}}{name}" for name in (*_CACHES_OF_NAMES, "tx", "txData"))):
        is_cache = local_name(holder) in _CACHES_OF_NAMES
        for element in holder.iter("{*}v", "{*}pt") if is_cache else holder.iterchildren("{*}v"):
            if not len(element):
                yield _Content(tree, element)


def _fields(tree: XmlTree) -> Iterator[Field]:
    begun: list[Field] = []
    for element in tree.root.iter("{*}fldChar", "{*}instrText", "{*}t"):
        kind = attribute(element, "fldCharType") or local_name(element)
        if kind == "begin":
            begun.append(Field(element))
        elif begun and kind == "instrText" and element.text:
            begun[-1].instructions.append(element)
        elif begun and kind == "t":
            begun[-1].result.append(element.text or "")
        elif begun and kind == "end":
            ended = begun.pop()
            # The paragraphs inside a longer field, such as a table of contents, are translated as any others.
            if _paragraph_of(ended.element) is not _paragraph_of(element):
                ended.result.clear()
            yield ended


def _paragraph_of(element: Element) -> Element | None:
    return next(element.iterancestors("{*}p"), None)


def _index_terms(tree: XmlTree) -> Iterator[Text]:
    for source in _fields(tree):
        instruction = source.instruction
        if not (terms := _INDEX_ENTRY.match(instruction)):
            continue
        entry = _IndexEntry(tree, source)
        for level in _LEVEL.finditer(instruction, *terms.span(1)):
            yield _IndexTerm(source, entry, level.span(1))
        if reference := _CROSS_REFERENCE.search(instruction, terms.end()):
            yield _IndexTerm(source, entry, reference.span(1))


def skipped_texts(tree: XmlTree) -> Iterator[tuple[Element, str]]:
    """Yield the elements of a part whose text a reader sees and no unit has, each with the reason."""
    for element in tree.root.iter(*(f"{{*}}{name}" for name in _SKIPPED)):
        yield element, _SKIPPED[local_name(element)]
    results = [(source.element, source.instruction, source.result) for source in _fields(tree)]
    for element in tree.root.iter("{*}fldSimple"):
        results.append(
            (element, attribute(element, "instr"), [text.text or "" for text in element.iter("{*}t")])
        )
    for element, instruction, result in results:
        name = "".join(instruction.split()[:1])
        if name == "TC" or (name == "XE" and local_name(element) == "fldSimple"):
            yield element, "an entry for the index or the table of contents is not translated"
        elif _WORD.search("".join(result)) and not _FIELDS_WITHOUT_PROSE.match(instruction.upper()):
            yield element, f"the text of a field ({name}) is not translated"


def worded_lists(numbering: XmlTree) -> set[str]:
    """Return the identifiers of the lists that have a word in their labels, as in "Chapter 1"."""
    designs = {
        attribute(design, "abstractNumId")
        for design in numbering.root.iterchildren("{*}abstractNum")
        if any(_WORD.search(attribute(label, "val")) for label in design.iter("{*}lvlText"))
    }
    return {
        attribute(element, "numId")
        for element in numbering.root.iterchildren("{*}num")
        if any(attribute(design, "val") in designs for design in element.iter("{*}abstractNumId"))
    }
