"""A KiriKiri or TyranoScript game. Loose scripts are replaced, and packed ones overridden by a patch."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from dragoman.errors import DragomanError, FileError
from dragoman.formats.document import Document, SkippedText
from dragoman.formats.games.base import EDITABLE_FOLDER, Game, GameOptions
from dragoman.formats.games.fonts import Font, parse_font
from dragoman.formats.games.kag.script import KagScript, Settings, sprite_names
from dragoman.formats.games.kag.tokens import is_tyrano, unscrambled
from dragoman.formats.games.kag.xp3 import pack, read_index
from dragoman.formats.games.unpacking import is_safe
from dragoman.formats.source import SourceFile

_CONFIG = "config.tjs"
_WINDOW = {"mw": 608, "marginL": 8, "marginR": 8, "marginRCh": 2, "defaultFontSize": 24}  # KAG's own
_FACE = re.compile(r'(?m)^(;\s*userFace\s*=\s*)"([^"\n]*)"')
_POSITION = re.compile(r"""[\[@]position\b[^\n\]]*\swidth\s*=\s*["']?(\d{2,4})""")
_NARROWEST = 20


class KagGame(Game):
    format = "kag"

    def __init__(self, folder: Path, files: Sequence[Path], wishes: GameOptions) -> None:
        super().__init__(folder, wishes)
        self._files = files
        self._packed = self._read_archives()
        # The engine finds a script by its bare name, and prefers a packed one.
        loose = {path: (folder / path).read_bytes for path in files if path.name.lower() not in self._packed}
        readers = loose | {EDITABLE_FOLDER / name: reader for name, reader in self._packed.values()}
        sources = {
            path: self._source(path, read())
            for path, read in readers.items()
            if path.suffix.lower() == ".ks" or path.name.lower() == _CONFIG
        }
        self._config = next(
            ((path, source.text) for path, source in sources.items() if path.name.lower() == _CONFIG), None
        )
        self._sources = {path: source for path, source in sources.items() if path.suffix.lower() == ".ks"}
        if not self._sources:
            raise FileError(
                folder,
                "has no .ks scripts; its archives may be encrypted, or its scripts compiled",
            )
        self._settings = self._find_settings()
        if wishes.font and self._settings.tyrano:
            raise DragomanError(
                "TyranoScript takes missing letters from the system's fonts; leave out --font"
            )

    def _read_archives(self) -> dict[str, tuple[str, Callable[[], bytes]]]:
        def precedence(path: Path) -> int:
            return int(found[1] or 1) if (found := re.fullmatch(r"patch(\d{0,4})", path.stem.lower())) else 0

        packed: dict[str, tuple[str, Callable[[], bytes]]] = {}
        for path in sorted((path for path in self._files if path.suffix.lower() == ".xp3"), key=precedence):
            for name, member in read_index(self.folder / path).items():
                if is_safe(bare := PurePosixPath(name).name):
                    packed[bare.lower()] = bare, member.read
        return packed

    def _source(self, path: Path, data: bytes) -> SourceFile:
        source = unscrambled(
            SourceFile(
                self.folder / (path.name if path.parent == EDITABLE_FOLDER else path),
                data,
                self.options.encoding,
            )
        )
        source.declared_encoding = "cp932"
        return source

    def _find_settings(self) -> Settings:
        texts, config = (
            [source.text for source in self._sources.values()],
            self._config[1] if self._config else "",
        )
        tyrano = any("tyrano" in path.parts for path in self._files) or (
            not self._packed and any(map(is_tyrano, self._sources.values()))
        )
        window = {name: _number(config, name) or usual for name, usual in _WINDOW.items()}
        widths = Counter(int(width) for text in texts for width in _POSITION.findall(text))
        room = (
            (widths.most_common(1)[0][0] if widths else window["mw"]) - window["marginL"] - window["marginR"]
        )
        width = max(_NARROWEST, 2 * (room // window["defaultFontSize"] - window["marginRCh"]))
        ignores = tyrano or not re.search(r"(?m)^;\s*global\.ignoreCR\s*=\s*false", config)
        return Settings(
            tyrano, ignores, self.options.width or width, frozenset().union(*map(sprite_names, texts))
        )

    def documents(self, out: Path | None) -> dict[Path, Document]:
        documents: dict[Path, Document] = {}
        compiled = [str(path) for path in self._files if path.suffix.lower() == ".scn"]
        compiled += [name for name in self._packed if name.endswith(".scn")]
        self.skipped = [
            (self.folder / name, SkippedText(1, "a compiled script is not translated")) for name in compiled
        ]
        for path, source in self._sources.items():
            if "tyrano" in path.parts:
                continue
            try:
                script = KagScript(source, self._settings)
            except FileError as error:
                self.errors.append(str(error))
                continue
            if script.units:
                documents[path] = script
            else:
                self.skipped += [(source.path, skipped) for skipped in script.skipped]
        self.replaced = set(documents)
        return documents

    def build_support_files(self, written: Mapping[Path, Document]) -> dict[Path, bytes]:
        files: dict[Path, bytes] = {}
        if font := self.options.font:
            files[Path(font.name)] = font.data
            self.notes.append(f"KiriKiri uses the system's fonts, so players must install {font.name}.")
        if font and self._config:
            family = re.sub(r"[^\w -]", "", font.family)
            files[self._config[0]] = ("\ufeff" + _FACE.sub(rf'\g<1>"{family}"', self._config[1])).encode(
                "utf-16-le"
            )
        scripts = {path: one.source.data for path, one in written.items()}
        if patch := {
            path.name: data for path, data in (scripts | files).items() if path.parent == EDITABLE_FOLDER
        }:
            archives = {
                path.name.lower(): path.parent for path in self._files if path.suffix.lower() == ".xp3"
            }
            names = (f"patch{number}.xp3" for number in itertools.chain([""], itertools.count(2)))
            files[min(archives.values()) / next(name for name in names if name not in archives)] = pack(patch)
        return files

    def fonts(self) -> list[Font]:
        """The one that the game names, if it comes with the game."""
        faces = face[2].split(",") if self._config and (face := _FACE.search(self._config[1])) else []
        paths = (path for path in self._files if path.suffix.lower() in (".ttf", ".otf"))
        found = (parse_font(path.name, (self.folder / path).read_bytes()) for path in paths)
        return [font for font in found if font and font.family in faces]


def _number(config: str, name: str) -> int | None:
    """Of a setting such as `640-32`."""
    found = re.search(rf"(?m)^;\s*{name}\s*=\s*(\d{{1,5}})\s*(?:-\s*(\d{{1,5}}))?\s*;", config)
    return found and int(found[1]) - int(found[2] or 0)
