"""TMX translation memories, versions 1.1 to 1.4."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.documents.codes import segment_text
from dragoman.documents.xmlfiles import XML_LANG, line_of, stream_elements
from dragoman.errors import FileError


class TmxUnit(NamedTuple):
    line: int
    texts: dict[str, str]  # By language, labelled as in the file.


def read_tmx(path: Path, tags: bool = False) -> Iterator[TmxUnit]:
    for unit in stream_elements(path, "tmx", ["tu"]):
        texts: dict[str, str] = {}
        numbers: dict[Hashable, int] = {}
        for variant in unit.iterchildren("{*}tuv"):
            label = variant.get(XML_LANG) or variant.get("lang")  # The latter is TMX 1.1's.
            if not label:
                raise FileError(path, "a <tuv> names no language; give it an xml:lang", line_of(variant))
            segment = next(variant.iterchildren("{*}seg"), None)
            texts.setdefault(label, "" if segment is None else segment_text(segment, path, numbers, tags))
        yield TmxUnit(line_of(unit), texts)
