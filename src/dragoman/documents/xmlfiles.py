"""What the XML formats share: safe, streaming parsing."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from lxml import etree

from dragoman.errors import FileError
from dragoman.text.compression import open_binary

Element = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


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
            raise malformed(path, error) from None
    check_root(events.root, root, path)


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
