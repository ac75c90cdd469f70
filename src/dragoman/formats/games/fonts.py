"""Which characters a font has, and how wide they are."""

import io
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.text.compression import read_bytes


class Font(NamedTuple):
    name: str
    widths: Mapping[str, float]  # in ems
    family: str = ""
    data: bytes = b""

    def missing_characters(self, characters: Iterable[str]) -> str:
        return "".join(
            sorted(
                char
                for char in characters
                if char not in self.widths and char.isprintable() and not char.isspace()
            )
        )


def parse_font(name: str, data: bytes) -> Font | None:
    from fontTools.ttLib import TTFont

    try:
        font = TTFont(io.BytesIO(data), fontNumber=0, lazy=True)
        em, metrics = font["head"].unitsPerEm, font["hmtx"]
        widths = {chr(code): metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}
        return Font(name, widths, font["name"].getDebugName(1) or "", data)
    except Exception:  # fontTools lets through whatever its table parsers raise.
        return None


def read_font(path: Path) -> Font:
    if (font := parse_font(path.name, read_bytes(path))) is None:
        raise FileError(path, "is not a font that can be read; give --font a TrueType or OpenType file")
    return font


def is_wide(char: str) -> bool:
    return char > "\u1100" and unicodedata.east_asian_width(char) in "WF"
