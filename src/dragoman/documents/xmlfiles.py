"""What the XML formats share: safe, streaming parsing, and text without inline codes."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from lxml import etree

from dragoman.errors import FileError
from dragoman.text.compression import open_binary

Element = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

# TMX and XLIFF agree on these names. What they hold is the original document's markup, not text.
_PAIRED_CODES = {"bpt", "ept", "it", "ut", "bx", "ex", "sc", "ec"}
_LONE_CODES = {"ph", "x"}
_LONE_CODE = "\uffff"  # XML cannot hold this character.
_CODE_BETWEEN_WORDS = re.compile(rf"(?<=[\w.,:;!?]){_LONE_CODE}+(?=\w)")


def stream_elements(path: Path, root: str, names: Collection[str]) -> Iterator[Element]:
    """Each element of the given names, in any namespace. It is freed when the next is asked for."""
    with open_binary(path) as stream:
        events = etree.iterparse(
            stream,
            tag=[f"{{*}}{name}" for name in names],
            resolve_entities=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
        )
        try:
            for _, element in events:
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise _malformed(path, error) from None
    found = local_name(events.root)
    if found != root:
        raise FileError(path, f"is not {root.upper()}: it opens with <{found}>; check the file's extension")


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def line_of(element: Element) -> int:
    return element.sourceline or 1  # type: ignore[return-value]


def plain_text(element: Element, path: Path) -> str:
    """The words of a segment. A lone code between two words, such as a line break, leaves a space."""
    if len(element) == 0:
        return element.text or ""
    return _CODE_BETWEEN_WORDS.sub(" ", "".join(_pieces(element, path))).replace(_LONE_CODE, "")


def _pieces(element: Element, path: Path) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if isinstance(child, etree._Entity):
            problem = f"the entity {child.text} is not expanded; write its text in its place"
            raise FileError(path, problem, line_of(element))
        name = local_name(child)
        if name in _LONE_CODES:
            yield _LONE_CODE
        elif name == "cp":  # XLIFF 2 writes control characters so.
            yield " "
        elif name not in _PAIRED_CODES:
            yield from _pieces(child, path)
        yield child.tail or ""


def _malformed(path: Path, error: etree.XMLSyntaxError) -> FileError:
    reason = re.sub(r",? (line \d+|use XML_PARSE|try XML_PARSE|see xmlCtxt).*", "", error.msg, flags=re.S)
    reason = " ".join(reason.split())
    if "encod" in reason.lower():
        problem = "is not in the encoding that it declares; save it as UTF-8 and say so in its first line"
    else:
        problem = f"the XML cannot be read ({reason}); mend it or export it again"
    return FileError(path, problem, error.lineno or None)
