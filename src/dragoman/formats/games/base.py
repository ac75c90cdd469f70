"""What a game of any engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from dragoman.formats.document import Document, SkippedText
from dragoman.formats.games.fonts import Font

# Where the engine reads a packed form, the scripts that a person can edit are here.
EDITABLE_FOLDER = Path("translated-scripts")
CHARACTER_SHEET = "characters.csv"


class GameOptions(NamedTuple):
    language: str | None = None
    encoding: str | None = None
    font: Font | None = None
    width: int | None = None  # of a row, in Latin letters


class Game(ABC):
    """Paths are relative to the game's folder, and to its twin."""

    format: str
    can_translate_in_place = False
    is_bilingual = False  # It keeps its translations beside its scripts.
    joined_script: str | None = None  # the name of all its scripts as one, if the engine joins them

    def __init__(self, folder: Path, wishes: GameOptions) -> None:
        self.folder, self.options = folder, wishes
        self.replaced: set[Path] = set()  # what must not be copied
        self.notes: list[str] = []
        self.errors: list[str] = []  # of scripts that cannot be read
        # `documents` lists here the text that players will see and that is in none of them.
        # A document's own `skipped` is not repeated, and each path starts with the game's folder.
        self.skipped: list[tuple[Path, SkippedText]] = []

    def read_pairs(self, source: str, target: str) -> list[tuple[str, str]] | None:
        """Return the pairs of a bilingual game, with numbered tags, or None if it cannot have any."""
        return None

    @abstractmethod
    def documents(self, out: Path | None) -> dict[Path, Document]:
        """By where their translations go."""

    @abstractmethod
    def build_support_files(self, written: Mapping[Path, Document]) -> dict[Path, bytes]:
        """The further files that make the engine show the translations."""

    @abstractmethod
    def fonts(self) -> list[Font]:
        """Those that will show the text, as far as they can be found."""
