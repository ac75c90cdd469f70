"""Parsing XML safely, as a stream. No entity is expanded, and no DTD is loaded."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import cast

from lxml import etree

from dragoman.errors import FileError
from dragoman.formats.xml.repair import RepairedXmlStream
from dragoman.text.compression import open_binary

Element = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
# libxml2 ends its messages with the position, and with advice that is meant for programmers.
_MESSAGE_TAIL = re.compile(r",? (line \d+|use XML_PARSE|try XML_PARSE|see xmlCtxt).*", re.DOTALL)


def stream_elements(path: Path, root_names: Sequence[str], names: Collection[str]) -> Iterator[Element]:
    """Yield each element of the given names, in any namespace. It may be freed when the next is asked for.

    A file whose root has none of `root_names` is refused, once its end is reached.
    """
    with open_binary(path) as stream:
        blocks = RepairedXmlStream(stream, path)
        parser = etree.XMLPullParser(
            tag=[f"{{*}}{name}" for name in names],
            encoding=blocks.encoding,
            resolve_entities=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
        )
        try:
            for block in blocks:
                parser.feed(block)
                elements = _take_complete_elements(parser)
                yield from elements
                if elements:
                    del elements[:-1]  # What Python no longer refers to is freed much faster.
                    _free_before(elements[0])
            check_root(parser.close(), root_names, path)
            yield from _take_complete_elements(parser)
        except etree.XMLSyntaxError as error:
            raise syntax_error(path, error) from None
    blocks.warn_of_repairs()


def _take_complete_elements(parser: etree.XMLPullParser) -> list[Element]:
    return cast(list[Element], [element for _, element in parser.read_events()])


def _free_before(element: Element) -> None:
    for parent in element.iterancestors():
        del parent[: parent.index(element)]
        element = parent


def check_root(root: Element, names: Sequence[str], path: Path) -> None:
    """Refuse a file whose root has none of these names. The first is the format's name in the message."""
    root_name = local_name(root)
    if root_name not in names:
        problem = f"is not {names[0].upper()}: it opens with <{root_name}>; check the file's extension"
        raise FileError(path, problem)


def local_name(element: Element) -> str:
    """Return an element's name without its namespace."""
    return element.tag.rpartition("}")[2]


def line_of(element: Element) -> int:
    """Return the line at which an element starts, or 1 if that is unknown."""
    return element.sourceline or 1  # type: ignore[return-value]


def syntax_error(path: Path, error: etree.XMLSyntaxError) -> FileError:
    """Turn the parser's error into one that tells the user what to do."""
    reason = " ".join(_MESSAGE_TAIL.sub("", error.msg).split())
    if "encod" in reason.lower():
        problem = "is not in the encoding that it declares; save it as UTF-8 and say so in its first line"
    else:
        problem = f"the XML cannot be read ({reason}); mend it or export it again"
    return FileError(path, problem, error.lineno or None)
