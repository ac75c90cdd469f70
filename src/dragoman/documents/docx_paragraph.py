"""One paragraph of a Word document, as text with tags and back.

Word cuts text into runs at will. Runs that look alike are joined, and those that differ from the paragraph's
usual look become pairs of tags.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from dragoman.documents.inline import Code, tagged
from dragoman.documents.source import Splices
from dragoman.documents.xmlfiles import Element, local_name
from dragoman.documents.xmltree import XmlTree, xml_text

_WRAPPERS = frozenset(["hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo", "sdt"])
_DROPPED = frozenset(["proofErr", "softHyphen", "lastRenderedPageBreak"])
_UNSEEN = frozenset(["lang", "noProof", "bCs", "iCs", "szCs"])  # properties that change nothing in Latin text
_LONE_NAMES = {
    "tab": "tab",
    "ptab": "tab",
    "br": "br",
    "cr": "br",
    "fldSimple": "v",
    "oMath": "v",
    "sdt": "v",
}
_LONE_NAMES |= dict.fromkeys(["drawing", "pict", "object", "sym", "AlternateContent", "oMathPara"], "x")
_BREAKS = re.compile(r"([\n\t])")

Xml = Sequence[str | tuple[int, int]]  # new text, and stretches of the old


class Look(NamedTuple):
    signature: str
    xml: str


class Native(NamedTuple):
    xml: Xml
    look: Look | None = None  # of the text that follows an opening tag


class _Item(NamedTuple):
    kind: str  # text, open, close, lone; or of a field, begin, instruction, separate, end
    text: str = ""  # for anything but text, its identity
    look: Look = Look("", "")
    xml: Xml = ()
    name: str = "m"


class Paragraph:
    def __init__(self, tree: XmlTree, element: Element) -> None:
        self._tree, self._w = tree, tree.prefix(element)
        properties = element.find("{*}pPr")
        extent = tree.extents[element]
        self.span = (
            extent.content_start if properties is None else tree.extents[properties].end,
            extent.content_end,
        )
        items = _with_fields(self._items(element))
        self.has_text = any(item.kind == "text" and item.text.strip() for item in items)
        self._usual = _usual_look(items)
        self.place = tagged(self._parts(items))

    def render(self, text: str, splices: Splices) -> str:
        looks, written = [self._usual], []
        for part in self.place.parts(text):
            if isinstance(part, Code):
                written += [one if isinstance(one, str) else splices.part(*one) for one in part.native.xml]
                if part.shape == "open":
                    looks.append(part.native.look or looks[-1])
                elif part.shape == "close":
                    looks.pop()
            elif part:
                content = "".join(map(self._content, filter(None, _BREAKS.split(part))))
                written.append(f"<{self._w}r>{looks[-1].xml}{content}</{self._w}r>")
        return "".join(written)

    def _content(self, text: str) -> str:
        if text in ("\n", "\t"):
            return f"<{self._w}{'br' if text == chr(10) else 'tab'}/>"
        return f'<{self._w}t xml:space="preserve">{xml_text(text)}</{self._w}t>'

    def _items(self, parent: Element) -> Iterator[_Item]:
        for child in parent.iterchildren("{*}*"):
            name, (start, _, _, end) = local_name(child), self._tree.extents[child]
            holder = child.find("{*}sdtContent") if name == "sdt" else child
            if name in _DROPPED or name.endswith("Pr"):
                continue
            if name == "r" and child.prefix == parent.prefix:
                yield from self._run_items(child)
            elif (
                name in _WRAPPERS
                and holder is not None
                and len(holder)
                and child.find("{*}sdtPr/{*}dataBinding") is None
            ):
                _, first, last, _ = self._tree.extents[holder]
                first = self._tree.extents[holder[0]].end if local_name(holder[0]).endswith("Pr") else first
                yield _Item(
                    "open",
                    f"{name} {_target(child)}",
                    xml=[(start, first)],
                    name="a" if name == "hyperlink" else "g",
                )
                yield from self._items(holder)
                yield _Item("close", xml=[(last, end)])
            else:
                yield _Item(
                    "lone", f"{name} {_target(child)}", xml=[(start, end)], name=_LONE_NAMES.get(name, "m")
                )

    def _run_items(self, run: Element) -> Iterator[_Item]:
        properties = run.find("{*}rPr")
        look = (
            Look("", "") if properties is None else Look(_signature(properties), self._tree.raw(properties))
        )
        for child in run.iterchildren("{*}*"):
            name, (start, _, _, end) = local_name(child), self._tree.extents[child]
            xml: Xml = [f"<{self._w}r>{look.xml}", (start, end), f"</{self._w}r>"]
            if name in ("t", "noBreakHyphen"):
                yield _Item(
                    "text", (child.text or "").replace("\n", " ") if name == "t" else "\u2011", look, xml
                )
            elif name == "fldChar":
                yield _Item(_attribute(child, "fldCharType"), xml=xml)
            elif name == "instrText":
                yield _Item("instruction", child.text or "", xml=xml)
            elif name not in _DROPPED and name != "rPr":
                floats = child.find(".//{*}anchor") is not None
                yield _Item(
                    "lone",
                    f"{name} {_target(child)}",
                    xml=xml,
                    name="m" if floats else _LONE_NAMES.get(name, "m"),
                )

    def _parts(self, items: list[_Item]) -> Iterator[str | Code]:
        keys = count()
        around: list[tuple[Code | None, Look]] = [(None, self._usual)]
        styled: Code | None = None
        for at, item in enumerate(items):
            look = styled.native.look if styled else around[-1][1]
            changes = item.kind == "text" and item.text.strip() and item.look.signature != look.signature
            if styled and (changes or item.kind in ("open", "close") or item.name in ("br", "tab")):
                yield styled._replace(shape="close", native=Native([]))
                styled = None
            if changes and item.look.signature != around[-1][1].signature:
                yield (
                    styled := Code(
                        "open", _tag_name(item.look), next(keys), Native([], item.look), item.look.signature
                    )
                )
            if item.kind == "text":
                yield item.text
            elif item.kind == "open":
                inner = next((one.look for one in items[at : at + 50] if one.kind == "text"), around[-1][1])
                around.append(
                    (code := Code("open", item.name, next(keys), Native(item.xml, inner), item.text), inner)
                )
                yield code
            elif item.kind == "close" and (opening := around.pop()[0]):
                yield opening._replace(shape="close", native=Native(item.xml))
            else:
                yield Code("lone", item.name, next(keys), Native(item.xml), item.text)
        if styled:
            yield styled._replace(shape="close", native=Native([]))


def _with_fields(items: Iterable[_Item]) -> list[_Item]:
    """A link field becomes a pair. Any other, such as a page number, is Word's to fill, and is kept whole."""
    done: list[_Item] = []
    begun: list[int] = []
    for item in items:
        done.append(item)
        if item.kind == "begin":
            begun.append(len(done) - 1)
        elif item.kind == "end" and begun:
            field = done[(start := begun.pop()) :]
            kinds = [one.kind for one in field]
            instruction = "".join(one.text for one in field if one.kind == "instruction").strip()
            if kinds.count("open") != kinds.count("close"):
                continue
            if instruction.startswith("HYPERLINK") and "separate" in kinds:
                text = kinds.index("separate") + 1
                opening = _Item("open", instruction, xml=_xml_of(field[:text]), name="a")
                done[start:] = [opening, *field[text:-1], _Item("close", xml=item.xml)]
            else:
                done[start:] = [
                    _Item("lone", instruction, xml=_xml_of(field), name="v" if "text" in kinds else "m")
                ]
    return done


def _xml_of(items: list[_Item]) -> Xml:
    return [part for item in items for part in item.xml]


def _usual_look(items: list[_Item]) -> Look:
    """The plainest of the common ones."""
    lengths: Counter[str] = Counter()
    looks: dict[str, Look] = {}
    for item in items:
        if item.kind == "text":
            lengths[item.look.signature] += len(item.text)
            looks.setdefault(item.look.signature, item.look)
    if not looks:
        return Look("", "")
    return looks[
        max(
            lengths,
            key=lambda signature: (not signature, _tag_name(looks[signature]) == "g", lengths[signature]),
        )
    ]


def _signature(properties: Element) -> str:
    described = []
    for one in properties.iterchildren("{*}*"):
        values = sorted(str(value) for key, value in one.items() if not str(key).endswith("hint"))
        if local_name(one) not in _UNSEEN and (values or local_name(one) != "rFonts"):
            described.append(f"{local_name(one)}={','.join(values)}")
    return " ".join(sorted(described))


def _tag_name(look: Look) -> str:
    switched_on = re.findall(r"\b([biu])=(?!0|false|none)", look.signature)
    return str(switched_on[0]) if switched_on else "g"


def _attribute(element: Element, name: str) -> str:
    return next((str(value) for key, value in element.items() if str(key).rpartition("}")[2] == name), "")


def _target(element: Element) -> str:
    return _attribute(element, "anchor") or _attribute(element, "name") or _attribute(element, "id")
