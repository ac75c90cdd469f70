"""What the XML formats share: safe, streaming parsing."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import cast

from lxml import etree

from dragoman.errors import FileError
from dragoman.formats.xml.repair import XmlBlocks
from dragoman.text.compression import open_binary

Element = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def stream_elements(path: Path, root: str, names: Collection[str]) -> Iterator[Element]:
    """Yield each element of the given names, in any namespace. It may be freed when the next is asked for."""
    with open_binary(path) as stream:
        blocks = XmlBlocks(stream, path)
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
                elements = _finished(parser)
                yield from elements
                if elements:
                    del elements[:-1]  # What Python no longer refers to is freed much faster.
                    _free_before(elements[0])
            check_root(parser.close(), root, path)
            yield from _finished(parser)
        except etree.XMLSyntaxError as error:
            raise malformed(path, error) from None
    blocks.warn()


def _finished(parser: etree.XMLPullParser) -> list[Element]:
    return cast(list[Element], [element for _, element in parser.read_events()])


def _free_before(element: Element) -> None:
    for parent in element.iterancestors():
        del parent[: parent.index(element)]
        element = parent


def check_root(root: Element, names: str, path: Path) -> None:
    if (found := local_name(root)) not in names.split():
        raise FileError(
            path, f"is not {names.split()[0].upper()}: it opens with <{found}>; check the file's extension"
        )


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def line_of(element: Element) -> int:
    return element.sourceline or 1  # type: ignore[return-value]


def malformed(path: Path, error: etree.XMLSyntaxError) -> FileError:
    reason = re.sub(r",? (line \d+|use XML_PARSE|try XML_PARSE|see xmlCtxt).*", "", error.msg, flags=re.S)
    reason = " ".join(reason.split())
    if "encod" in reason.lower():
        problem = "is not in the encoding that it declares; save it as UTF-8 and say so in its first line"
    else:
        problem = f"the XML cannot be read ({reason}); mend it or export it again"
    return FileError(path, problem, error.lineno or None)
