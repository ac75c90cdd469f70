"""One paragraph of a Word document, as text with tags and back.

Word cuts text into runs at will. Runs that look alike are joined, and those that differ from the paragraph's
usual look become pairs of tags.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby, takewhile
from typing import NamedTuple

from dragoman.formats.inline import NativeCode, Ruby, build_fragment, is_reading
from dragoman.formats.office.direction import Direction, by_direction, has_right_to_left
from dragoman.formats.office.other_text import attribute
from dragoman.formats.source import Splicer
from dragoman.formats.xml.parsing import Element, local_name
from dragoman.formats.xml.tree import XmlTree, escape_text
from dragoman.markup.formulas import needs_named_tag

# The namespaces of the paragraphs in charts and diagrams.
DRAWING = (
    "http://schemas.openxmlformats.org/drawingml/2006/main",
    "http://purl.oclc.org/ooxml/drawingml/main",
)
_WRAPPERS = frozenset(["hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo", "sdt"])
_DROPPED = frozenset(["proofErr", "softHyphen", "lastRenderedPageBreak"])
# These properties change nothing in Latin text, or follow from the text's own script.
_UNSEEN = frozenset(["lang", "noProof", "bCs", "iCs", "szCs", "rtl", "altLang", "dirty", "err", "smtClean"])
_LONE_NAMES = {
    "tab": "tab",
    "ptab": "tab",
    "br": "br",
    "cr": "br",
    "fldSimple": "v",
    "fld": "v",
    "oMath": "v",
    "sdt": "v",
}
_LONE_NAMES |= dict.fromkeys(["drawing", "pict", "object", "sym", "AlternateContent", "oMathPara"], "x")
# Word's older way to put a reading above a word.
_RUBY_FIELD = re.compile(r"EQ\b.{0,200}?\\o\\a[dclr]\(\\s\\up ?\d+\(([^()]*)\)[,;]([^()]+)\)", re.IGNORECASE)
_WORDED = ("text", "ruby")
_HIDDEN = re.compile(r"\bvanish=(?!0|false|off)")
# A drawing gives the height of its text as a share of the font's size.
_OFF_THE_LINE = re.compile(
    r"\bvertAlign=superscript|\bbaseline=[1-9]|(?P<lowered>\bvertAlign=subscript|\bbaseline=-)"
)
_MOST_RUNS = 12  # in one index
_BREAKS = re.compile(r"([\n\t])")

Xml = Sequence[str | tuple[int, int]]  # new text, and stretches of the old


class Look(NamedTuple):
    signature: str
    xml: str
    properties: Element | None = None


class Native(NamedTuple):
    xml: Xml
    look: Look | None = None  # of the text that follows an opening tag


class _Item(NamedTuple):
    kind: str  # text, ruby, open, close, lone; or of a field, begin, instruction, separate, end
    text: str = ""  # for anything but text and ruby, its identity
    look: Look = Look("", "")
    xml: Xml = ()
    name: str = "m"


class Paragraph:
    """A paragraph of the text or of a drawing, or the content of a control inside one."""

    def __init__(self, tree: XmlTree, element: Element) -> None:
        self.element = element
        self._tree = tree
        self._w = tree.prefix(element)
        self._is_drawn = element.nsmap.get(element.prefix) in DRAWING
        self.has_notes_above = False
        _, start, end, _ = tree.extents[element]
        if (properties := element.find("{*}pPr")) is not None:
            start = tree.extents[properties].end
        if (last_look := element.find("{*}endParaRPr")) is not None:
            end = tree.extents[last_look].start
        self.span = start, end
        items = _with_fields(self._items(element))
        self.has_hidden_text = False
        if any(item.kind in _WORDED and item.text.strip() and not _is_hidden(item) for item in items):
            self.has_hidden_text = any(_is_hidden(item) and item.text.strip() for item in items)
            items = _with_hidden_sealed(items)
        self.has_text = any(item.kind in _WORDED and item.text.strip() for item in items)
        self._usual = _usual_look(items)
        self.place = build_fragment(self._parts(items))

    def plain(self, text: str) -> str:
        """Return a translation without its formatting."""
        parts = self.place.parts(text)
        return "".join(part if isinstance(part, str) else "\n" * (part.name == "br") for part in parts)

    def render(self, text: str, splices: Splicer, language: str | None, direction: Direction | None) -> str:
        """Write a translation as runs."""
        looks = [self._usual]
        written = []
        is_right_to_left = has_right_to_left(text)
        for part in self.place.output_parts(text, language):
            if isinstance(part, NativeCode):
                written += [xml if isinstance(xml, str) else splices.part(*xml) for xml in part.native.xml]
                if part.shape == "open":
                    looks.append(part.native.look or looks[-1])
                elif part.shape == "close":
                    looks.pop()
            elif part and direction and not self._is_drawn:
                for words, turns in by_direction(part) if is_right_to_left else [(part, False)]:
                    written.append(
                        self._run(words, direction.of_run(self._tree, looks[-1].properties, self._w, turns))
                    )
            elif part:
                written.append(self._run(part, looks[-1].xml))
        return "".join(written)

    def _run(self, text: str, properties: str) -> str:
        if self._is_drawn:
            content = f"<{self._w}t>{escape_text(_BREAKS.sub(' ', text))}</{self._w}t>"
        else:
            content = "".join(map(self._content, filter(None, _BREAKS.split(text))))
        return f"<{self._w}r>{properties}{content}</{self._w}r>"

    def _content(self, text: str) -> str:
        if text in ("\n", "\t"):
            return f"<{self._w}{'br' if text == chr(10) else 'tab'}/>"
        return f'<{self._w}t xml:space="preserve">{escape_text(text)}</{self._w}t>'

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
        look = Look("", "")
        if properties is not None:
            signature = _drawn_signature(properties) if self._is_drawn else _signature(properties)
            look = Look(signature, self._tree.raw(properties), properties)
        for child in run.iterchildren("{*}*"):
            name, (start, _, _, end) = local_name(child), self._tree.extents[child]
            xml: Xml = [f"<{self._w}r>{look.xml}", (start, end), f"</{self._w}r>"]
            if name in ("t", "noBreakHyphen"):
                yield _Item(
                    "text", (child.text or "").replace("\n", " ") if name == "t" else "\u2011", look, xml
                )
            elif name == "ruby" and (ruby := self._ruby(child, xml)):
                yield ruby
            elif name == "fldChar":
                yield _Item(attribute(child, "fldCharType"), xml=xml)
            elif name == "instrText":
                yield _Item("instruction", child.text or "", look, xml)
            elif name not in _DROPPED and name != "rPr":
                floats = child.find(".//{*}anchor") is not None
                yield _Item(
                    "lone",
                    f"{name} {_target(child)}",
                    xml=xml,
                    name="m" if floats else _LONE_NAMES.get(name, "m"),
                )

    def _ruby(self, element: Element, xml: Xml) -> _Item | None:
        base = [item for holder in element.iterchildren("{*}rubyBase") for item in self._items(holder)]
        words = "".join(item.text for item in base if item.kind == "text")
        reading = "".join(text.text or "" for text in element.iterfind("{*}rt//{*}t"))
        if words and is_reading(words, reading):
            return _Item("ruby", words, base[0].look, xml)
        self.has_notes_above = True
        return None

    def _parts(self, items: list[_Item]) -> Iterator[str | NativeCode | Ruby]:
        keys = count()
        around: list[tuple[NativeCode | None, Look]] = [(None, self._usual)]
        styled: NativeCode | None = None
        for at, item in enumerate(items):
            look = styled.native.look if styled else around[-1][1]
            changes = item.kind in _WORDED and item.text.strip() and item.look.signature != look.signature
            if styled and (changes or item.kind in ("open", "close") or item.name in ("br", "tab")):
                yield styled._replace(shape="close", native=Native([]))
                styled = None
            if changes and item.look.signature != around[-1][1].signature:
                name = _index_name(items, at) or _tag_name(item.look)
                styled = NativeCode("open", name, next(keys), Native([], item.look), item.look.signature)
                yield styled
            if item.kind == "text":
                yield item.text
            elif item.kind == "ruby":
                yield Ruby(item.text, NativeCode("lone", "m", ("ruby", at), Native(item.xml)))
            elif item.kind == "open":
                inner = next((one.look for one in items[at : at + 50] if one.kind == "text"), around[-1][1])
                around.append(
                    (
                        code := NativeCode("open", item.name, next(keys), Native(item.xml, inner), item.text),
                        inner,
                    )
                )
                yield code
            elif item.kind == "close" and (opening := around.pop()[0]):
                yield opening._replace(shape="close", native=Native(item.xml))
            else:
                yield NativeCode("lone", item.name, next(keys), Native(item.xml), item.text)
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
            elif (ruby := _RUBY_FIELD.fullmatch(instruction)) and is_reading(ruby[2], ruby[1]):
                done[start:] = [
                    _Item("ruby", ruby[2], field[kinds.index("instruction")].look, _xml_of(field))
                ]
            else:
                # The terms of an index entry are translated, so they cannot tell it from another.
                identity = "XE" if instruction.startswith("XE ") else instruction
                done[start:] = [
                    _Item("lone", identity, xml=_xml_of(field), name="v" if "text" in kinds else "m")
                ]
    return done


def _is_hidden(item: _Item) -> bool:
    return item.kind in _WORDED and bool(_HIDDEN.search(item.look.signature))


def _with_hidden_sealed(items: list[_Item]) -> list[_Item]:
    """Hidden text is no part of the sentence that a reader sees, so it travels as a bookmark does."""
    sealed = []
    for is_hidden, group in groupby(items, _is_hidden):
        run = list(group)
        if is_hidden:
            sealed.append(_Item("lone", f"hidden {''.join(item.text for item in run)}", xml=_xml_of(run)))
        else:
            sealed += run
    return sealed


def _xml_of(items: list[_Item]) -> Xml:
    return [part for item in items for part in item.xml]


def _usual_look(items: list[_Item]) -> Look:
    """The plainest of the common ones."""
    lengths: Counter[str] = Counter()
    looks: dict[str, Look] = {}
    for item in items:
        if item.kind in _WORDED:
            lengths[item.look.signature] += len(item.text)
            looks.setdefault(item.look.signature, item.look)
    if not looks:
        return Look("", "")

    def plainness(signature: str) -> tuple[bool, bool, bool, int]:
        is_on_the_line = not _OFF_THE_LINE.search(signature)
        return not signature, is_on_the_line, _tag_name(looks[signature]) == "g", lengths[signature]

    return looks[max(lengths, key=plainness)]


def _signature(properties: Element) -> str:
    described = []
    for one in properties.iterchildren("{*}*"):
        values = sorted(str(value) for key, value in one.items() if not str(key).endswith("hint"))
        # Google Docs states each run's direction. The statement is part of a look, but not its value.
        if local_name(one) == "rtl" and values:
            described.append("rtl=0")
        elif local_name(one) not in _UNSEEN and (values or local_name(one) != "rFonts"):
            described.append(f"{local_name(one)}={','.join(values)}")
    return " ".join(sorted(described))


def _drawn_signature(properties: Element) -> str:
    own = [f"{key!s}={value!s}" for key, value in properties.items() if key not in _UNSEEN]
    inner = [f"{local_name(child)}:{sorted(child.values())}" for child in properties.iterdescendants("{*}*")]
    return " ".join([*sorted(own), *inner])


def _index_name(items: list[_Item], start: int) -> str | None:
    """Name the tag of raised or lowered text. Stored projects know m² by its plain tag, so that stays."""
    signature = items[start].look.signature
    position = _OFF_THE_LINE.search(signature)
    if position is None:
        return None
    runs = takewhile(lambda item: item.look.signature == signature, items[start : start + _MOST_RUNS])
    before = items[start - 1].text if start else ""
    if not needs_named_tag(before, "".join(item.text for item in runs).strip()):
        return None
    return "sub" if position["lowered"] else "sup"


def _tag_name(look: Look) -> str:
    switched_on = re.findall(r"\b([biu])=(?!0|false|none)", look.signature)
    return str(switched_on[0]) if switched_on else "g"


def _target(element: Element) -> str:
    return attribute(element, "anchor") or attribute(element, "name") or attribute(element, "id")
