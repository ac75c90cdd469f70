"""The direction of a Word document's paragraphs, runs and tables."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import regex

from dragoman.formats.source import Splicer
from dragoman.formats.xml.parsing import Element, local_name
from dragoman.formats.xml.tree import XmlTree

# Word refuses properties that are out of the schema's order. These are the ones before each that is set here.
_BEFORE_BIDI = """pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr suppressLineNumbers
    pBdr shd tabs suppressAutoHyphens kinsoku wordWrap overflowPunct topLinePunct autoSpaceDE autoSpaceDN"""
_BEFORE_RTL = """ins del rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow emboss imprint
    noProof snapToGrid vanish webHidden color spacing w kern position sz szCs highlight u effect bdr shd
    fitText vertAlign"""
_PRECEDING = {
    "bidi": _BEFORE_BIDI.split(),
    "rtl": _BEFORE_RTL.split(),
    "bidiVisual": ["tblStyle", "tblpPr", "tblOverlap"],
}
# Right-to-left text takes its weight, slant and size from properties of its own.
_COMPLEX_SCRIPT_PROPERTIES = {"b": "bCs", "i": "iCs", "sz": "szCs"}
_RIGHT_TO_LEFT = r"\p{Bidi_Class=R}\p{Bidi_Class=AL}"
_RIGHT_TO_LEFT_LETTER = regex.compile(f"[{_RIGHT_TO_LEFT}]")
_LEFT_TO_RIGHT_WORDS = regex.compile(rf"(\p{{Bidi_Class=L}}(?:[^{_RIGHT_TO_LEFT}]*[\p{{Bidi_Class=L}}0-9])?)")


def has_right_to_left(text: str) -> bool:
    """Tell whether a text has a letter of a script that runs from right to left."""
    return bool(_RIGHT_TO_LEFT_LETTER.search(text))


def split_by_direction(text: str) -> Iterator[tuple[str, bool]]:
    """Split right-to-left text at its Latin words, and tell for each part whether it runs from the right."""
    for index, part in enumerate(_LEFT_TO_RIGHT_WORDS.split(text)):
        if part:
            yield part, index % 2 == 0


class Direction(NamedTuple):
    """The writing direction of a translation, and how to state it in each kind of element."""

    is_right_to_left: bool
    has_right_to_left_style: bool  # If so, left-to-right must be stated outright.

    def run_properties(
        self, tree: XmlTree, properties: Element | None, prefix: str, is_right_to_left: bool
    ) -> str:
        """Return a run's properties for text of one direction."""
        children = _read_properties(tree, properties)
        for name, complex_name in _COMPLEX_SCRIPT_PROPERTIES.items():
            if is_right_to_left and name in children and complex_name not in children:
                xml = children[name].replace(prefix + name, prefix + complex_name)
                children = _set_property(children, complex_name, xml, [name])
        switch = f"<{prefix}rtl/>" if is_right_to_left else ""
        if "val=" in children.get("rtl", ""):
            switch = f'<{prefix}rtl {prefix}val="{int(is_right_to_left)}"/>'
        children = _set_property(children, "rtl", switch, _PRECEDING["rtl"])
        return _write_properties(tree, properties, f"{prefix}rPr", children)

    def apply_to_paragraph(self, tree: XmlTree, paragraph: Element, splicer: Splicer) -> None:
        """Set the direction of one of Word's own paragraphs."""
        self._apply(tree, paragraph, "pPr", "bidi", splicer)

    def apply_to_table(self, tree: XmlTree, table: Element, splicer: Splicer) -> None:
        """Set the side at which a table's first column stands."""
        self._apply(tree, table, "tblPr", "bidiVisual", splicer)

    def apply_to_drawing_paragraph(self, tree: XmlTree, paragraph: Element, splicer: Splicer) -> None:
        """Set the direction of a paragraph in a chart or a diagram."""
        properties = paragraph.find("{*}pPr")
        if properties is None and self.is_right_to_left:
            start = tree.extents[paragraph].content_start
            splicer.put(start, start, f'<{tree.prefix(paragraph)}pPr rtl="1"/>')
        elif properties is not None and (self.is_right_to_left or properties.get("rtl")):
            tree.set_attributes(splicer, properties, {"rtl": str(int(self.is_right_to_left))})

    def _apply(
        self, tree: XmlTree, element: Element, properties_name: str, name: str, splicer: Splicer
    ) -> None:
        prefix = tree.prefix(element)
        properties = element.find(f"{{*}}{properties_name}")
        switch = f"<{prefix}{name}/>" if self.is_right_to_left else ""
        if self.has_right_to_left_style and not self.is_right_to_left:
            switch = f'<{prefix}{name} {prefix}val="0"/>'
        children = _read_properties(tree, properties)
        if not switch and name not in children:
            return
        start = end = tree.extents[element].content_start
        if properties is not None:
            start, _, _, end = tree.extents[properties]
        children = _set_property(children, name, switch, _PRECEDING[name])
        splicer.put(
            start,
            end,
            lambda: _write_properties(tree, properties, prefix + properties_name, children, splicer),
        )


def _read_properties(tree: XmlTree, properties: Element | None) -> dict[str, str]:
    if properties is None:
        return {}
    return {local_name(child): tree.raw(child) for child in properties.iterchildren("{*}*")}


def _set_property(children: Mapping[str, str], name: str, xml: str, preceding: list[str]) -> dict[str, str]:
    """Put a property after those that must precede it, or remove it if `xml` is empty."""
    others = [(other, other_xml) for other, other_xml in children.items() if other != name]
    position = max((index for index, (other, _) in enumerate(others, 1) if other in preceding), default=0)
    if xml:
        others.insert(position, (name, xml))
    return dict(others)


def _write_properties(
    tree: XmlTree, old: Element | None, tag: str, children: Mapping[str, str], splicer: Splicer | None = None
) -> str:
    """Return the XML of an element of properties, which takes the place of `old`."""
    if old is None:
        return f"<{tag}>{''.join(children.values())}</{tag}>" if children else ""
    # A table's description is among its properties, and may have a translation.
    extents = {local_name(child): tree.extents[child] for child in old.iterchildren("{*}*")}
    content = []
    for name, xml in children.items():
        if splicer and name.startswith("tbl"):
            content.append(splicer.part(extents[name].start, extents[name].end))
        else:
            content.append(xml)
    opening = tree.start_tag(old, {}).removesuffix(">").removesuffix("/")
    return f"{opening}>{''.join(content)}</{tag}>"
