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
_TWINS = {"b": "bCs", "i": "iCs", "sz": "szCs"}
_RIGHT_TO_LEFT = r"\p{Bidi_Class=R}\p{Bidi_Class=AL}"
_RIGHT_TO_LEFT_LETTER = regex.compile(f"[{_RIGHT_TO_LEFT}]")
_LEFT_TO_RIGHT_WORDS = regex.compile(rf"(\p{{Bidi_Class=L}}(?:[^{_RIGHT_TO_LEFT}]*[\p{{Bidi_Class=L}}0-9])?)")


def has_right_to_left(text: str) -> bool:
    """Tell whether a text has a letter of a script that runs from right to left."""
    return bool(_RIGHT_TO_LEFT_LETTER.search(text))


def by_direction(text: str) -> Iterator[tuple[str, bool]]:
    """Cut right-to-left text at its Latin words, and tell for each part whether it runs from the right."""
    for index, part in enumerate(_LEFT_TO_RIGHT_WORDS.split(text)):
        if part:
            yield part, index % 2 == 0


class Direction(NamedTuple):
    """The direction of a translation."""

    is_right_to_left: bool
    styles_turn: bool  # Some style is right-to-left, so that left-to-right must be said outright.

    def of_run(self, tree: XmlTree, properties: Element | None, prefix: str, is_right_to_left: bool) -> str:
        """Return a run's properties for text of one direction."""
        children = _children(tree, properties)
        for name, twin in _TWINS.items():
            if is_right_to_left and name in children and twin not in children:
                children = _with(children, twin, children[name].replace(prefix + name, prefix + twin), [name])
        switch = f"<{prefix}rtl/>" if is_right_to_left else ""
        if "val=" in children.get("rtl", ""):
            switch = f'<{prefix}rtl {prefix}val="{int(is_right_to_left)}"/>'
        children = _with(children, "rtl", switch, _PRECEDING["rtl"])
        return _wrapped(tree, properties, f"{prefix}rPr", children)

    def turn_paragraph(self, tree: XmlTree, paragraph: Element, splices: Splicer) -> None:
        """Set the direction of one of Word's own paragraphs."""
        self._turn(tree, paragraph, "pPr", "bidi", splices)

    def turn_table(self, tree: XmlTree, table: Element, splices: Splicer) -> None:
        """Set the side at which a table's first column stands."""
        self._turn(tree, table, "tblPr", "bidiVisual", splices)

    def turn_drawn_paragraph(self, tree: XmlTree, paragraph: Element, splices: Splicer) -> None:
        """Set the direction of a paragraph in a chart or a diagram."""
        properties = paragraph.find("{*}pPr")
        if properties is None and self.is_right_to_left:
            start = tree.extents[paragraph].content_start
            splices.put(start, start, f'<{tree.prefix(paragraph)}pPr rtl="1"/>')
        elif properties is not None and (self.is_right_to_left or properties.get("rtl")):
            tree.set_attributes(splices, properties, {"rtl": str(int(self.is_right_to_left))})

    def _turn(self, tree: XmlTree, element: Element, holder: str, name: str, splices: Splicer) -> None:
        prefix = tree.prefix(element)
        properties = element.find(f"{{*}}{holder}")
        switch = f"<{prefix}{name}/>" if self.is_right_to_left else ""
        if self.styles_turn and not self.is_right_to_left:
            switch = f'<{prefix}{name} {prefix}val="0"/>'
        children = _children(tree, properties)
        if not switch and name not in children:
            return
        start = end = tree.extents[element].content_start
        if properties is not None:
            start, _, _, end = tree.extents[properties]
        children = _with(children, name, switch, _PRECEDING[name])
        splices.put(start, end, lambda: _wrapped(tree, properties, prefix + holder, children, splices))


def _children(tree: XmlTree, properties: Element | None) -> dict[str, str]:
    if properties is None:
        return {}
    return {local_name(child): tree.raw(child) for child in properties.iterchildren("{*}*")}


def _with(children: Mapping[str, str], name: str, xml: str, preceding: list[str]) -> dict[str, str]:
    """Put a property after those that must precede it, or remove it if `xml` is empty."""
    items = [item for item in children.items() if item[0] != name]
    index = max((index for index, item in enumerate(items, 1) if item[0] in preceding), default=0)
    if xml:
        items.insert(index, (name, xml))
    return dict(items)


def _wrapped(
    tree: XmlTree, old: Element | None, tag: str, children: Mapping[str, str], splices: Splicer | None = None
) -> str:
    if old is None:
        return f"<{tag}>{''.join(children.values())}</{tag}>" if children else ""
    # A table's description is among its properties, and may have a translation.
    extents = {local_name(child): tree.extents[child] for child in old.iterchildren("{*}*")}
    content = (
        splices.part(extents[name].start, extents[name].end) if splices and name.startswith("tbl") else xml
        for name, xml in children.items()
    )
    opening = tree.start_tag(old, {}).removesuffix(">").removesuffix("/")
    return f"{opening}>{''.join(content)}</{tag}>"
