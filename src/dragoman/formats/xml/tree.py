"""An XML file as a tree that knows where each element is in the text."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from dragoman.errors import FileError
from dragoman.formats.source import SourceFile, Splicer
from dragoman.formats.xml.parsing import Element, malformed
from dragoman.formats.xml.repair import mend_characters

_DECLARED = re.compile(r"""\A\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_MARKUP = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<![^<>]*+>?|(</?)(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Extent(NamedTuple):
    start: int
    content_start: int
    content_end: int
    end: int


class XmlTree:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        declared = _DECLARED.match(source.data[:200].decode("latin-1"))
        source.declared_encoding = declared and declared[1].lower()
        self.text = source.text
        if (entity := self.text.find("<!ENTITY")) >= 0:
            raise FileError(
                source.path,
                "entities are not expanded; write their text in their place",
                source.line_at(entity),
            )
        parser = etree.XMLParser(
            resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, encoding="utf-8"
        )
        try:
            self.root = etree.fromstring(mend_characters(self.text.encode(errors="surrogatepass")), parser)
        except etree.XMLSyntaxError as error:
            raise malformed(source.path, error) from None
        self.extents = self._find_extents()

    def _find_extents(self) -> dict[Element, Extent]:
        """The text is known to be well formed, so its tags are the tree's, in order."""
        elements, extents = self.root.iter("{*}*"), {}
        opened: list[tuple[Element, int, int]] = []
        for tag in _MARKUP.finditer(self.text):
            if tag[1] == "</":
                element, start, content_start = opened.pop()
                extents[element] = Extent(start, content_start, *tag.span())
            elif tag[1] and tag[0].endswith("/>"):
                extents[next(elements)] = Extent(tag.start(), tag.end(), tag.end(), tag.end())
            elif tag[1]:
                opened.append((next(elements), *tag.span()))
        return extents

    def raw(self, element: Element) -> str:
        return self.text[self.extents[element].start : self.extents[element].end]

    def content(self, element: Element) -> str:
        """Return what stands between an element's tags, as it is written."""
        return self.text[self.extents[element].content_start : self.extents[element].content_end]

    def prefix(self, element: Element) -> str:
        return f"{element.prefix}:" if element.prefix else ""

    def indent(self, element: Element) -> str:
        """The line break and spaces before it, for a new element beside it."""
        start = self.extents[element].start
        before = self.text[max(0, start - 200) : start].rstrip(" \t")
        return (
            self.source.newline + self.text[max(0, start - 200) + len(before) : start]
            if before.endswith(("\n", "\r"))
            else ""
        )

    def start_tag(self, element: Element, changes: Mapping[str, str | None]) -> str:
        """With some attributes set, or removed by None."""
        tag = self.text[slice(*self.extents[element][:2])]
        kept = _ATTRIBUTE.sub(lambda found: "" if found[1] in changes else found[0], tag)
        body = kept.removesuffix(">").removesuffix("/")
        return body + format_attributes(changes) + kept[len(body) :]

    def set_attributes(self, splices: Splicer, element: Element, changes: Mapping[str, str | None]) -> None:
        splices.put(*self.extents[element][:2], self.start_tag(element, changes))

    def written(self, splices: Splicer) -> str:
        """The new text, which declares the encoding that it will have."""
        declared, encoding = (
            _DECLARED.match(self.text),
            self.source.encoding.removesuffix("-le").removesuffix("-be"),
        )
        if splices and declared and declared[1].lower() != encoding:
            splices.put(*declared.span(1), encoding.upper())
        return splices.result()


def format_attributes(values: Mapping[str, str | None]) -> str:
    return "".join(
        f" {name}={quoteattr(_FORBIDDEN.sub(' ', value))}"
        for name, value in values.items()
        if value is not None
    )


def escape_text(text: str) -> str:
    return escape(_FORBIDDEN.sub(" ", text))
