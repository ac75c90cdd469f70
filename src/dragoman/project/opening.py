"""Opening an input as the user asks."""

from dataclasses import dataclass
from pathlib import Path

from dragoman.errors import DragomanError, FileError
from dragoman.formats.detection import format_of
from dragoman.formats.document import Document, Scenario
from dragoman.formats.games.finding import find_game
from dragoman.formats.games.fonts import read_font
from dragoman.formats.games.game import Game, Wishes
from dragoman.formats.registry import open_document
from dragoman.formats.source import Source, read_source
from dragoman.project.segment import digest
from dragoman.text.compression import read_bytes

_NARROWEST, _WIDEST = 10, 500


@dataclass(frozen=True)
class Options:
    format: str | None = None
    encoding: str | None = None
    force: bool = False
    font: Path | None = None
    width: int | None = None

    def __post_init__(self) -> None:
        if self.width is not None and not _NARROWEST <= self.width <= _WIDEST:
            raise DragomanError(f"--width takes the letters in a row, from {_NARROWEST} to {_WIDEST}")

    def fingerprint(self) -> str:
        """Give the options that shape an output, or nothing if there are none."""
        given = [self.encoding, self.width, self.font and digest(read_bytes(self.font))]
        return " ".join(map(str, given)) if any(given) else ""

    def game(self, path: Path, language: str | None) -> Game | None:
        wishes = Wishes(language, self.encoding, read_font(self.font) if self.font else None, self.width)
        if (game := find_game(path, wishes, self.format)) is None and self.font:
            raise FileError(path, "is not a game's folder, and only a game takes a font; leave out --font")
        return game

    def kind(self, path: Path) -> str:
        return format_of(path, self.format)

    def document(self, path: Path) -> Document:
        if path.is_dir():
            raise FileError(path, "is a folder, and holds no game; give one of its files")
        return self.opened(read_source(path, self.encoding), self.kind(path))

    def opened(self, source: Source, kind: str) -> Document:
        document = open_document(source, kind)
        return document.narrowed(self.width) if self.width and isinstance(document, Scenario) else document
