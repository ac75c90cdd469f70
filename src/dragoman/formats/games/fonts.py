"""Reading which characters a font has, and how wide they are."""

import io
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.text.compression import read_bytes
from dragoman.util.options import option


class Font(NamedTuple):
    """A font file, with the advance width of each character that it has."""

    name: str
    widths: Mapping[str, float]  # in ems
    family: str = ""
    data: bytes = b""

    def missing_characters(self, characters: Iterable[str]) -> str:
        """Return the visible characters that the font lacks, in sorted order."""
        missing = (char for char in characters if char not in self.widths)
        return "".join(sorted(char for char in missing if char.isprintable() and not char.isspace()))


def parse_font(name: str, data: bytes) -> Font | None:
    """Parse a TrueType or OpenType font, or return None if the data is not one."""
    from fontTools.ttLib import TTFont

    try:
        font = TTFont(io.BytesIO(data), fontNumber=0, lazy=True)
        units_per_em = font["head"].unitsPerEm
        metrics = font["hmtx"]
        widths = {chr(code): metrics[glyph][0] / units_per_em for code, glyph in font.getBestCmap().items()}
        return Font(name, widths, font["name"].getDebugName(1) or "", data)
    except Exception:  # fontTools lets through whatever its table parsers raise.
        return None


def read_font(path: Path) -> Font:
    """Read the font that the user has named, and raise a `FileError` if the file is not one."""
    font = parse_font(path.name, read_bytes(path))
    if font is None:
        raise FileError(
            path, f"is not a font that can be read; give {option('--font')} a TrueType or OpenType file"
        )
    return font


def is_wide(char: str) -> bool:
    """Tell whether a character takes two columns, as those of Chinese and Japanese do."""
    return char > "\u1100" and unicodedata.east_asian_width(char) in "WF"
