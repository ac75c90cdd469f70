"""A KiriKiri or TyranoScript game. Loose scripts are replaced, and packed ones overridden by a patch."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from typing_extensions import override

from dragoman.errors import DragomanError, FileError
from dragoman.formats.document import Document, SkippedText
from dragoman.formats.games.archives import is_safe_name
from dragoman.formats.games.base import EDITABLE_FOLDER, Game, GameOptions
from dragoman.formats.games.fonts import Font, parse_font
from dragoman.formats.games.kag.lexer import is_tyrano_script, unscramble
from dragoman.formats.games.kag.script import KagScript, KagSettings, find_sprite_names
from dragoman.formats.games.kag.xp3 import pack, read_index
from dragoman.formats.source import SourceFile
from dragoman.util.options import option

_CONFIG_NAME = "config.tjs"
_DEFAULT_WINDOW = {"mw": 608, "marginL": 8, "marginR": 8, "marginRCh": 2, "defaultFontSize": 24}  # KAG's own
_FONT_FACE = re.compile(r'(?m)^(;\s*userFace\s*=\s*)"([^"\n]*)"')
_WINDOW_WIDTH = re.compile(r"""[\[@]position\b[^\n\]]*\swidth\s*=\s*["']?(\d{2,4})""")
_HONOURS_LINE_ENDS = re.compile(r"(?m)^;\s*global\.ignoreCR\s*=\s*false")
_MIN_ROW_WIDTH = 20

_Reader = Callable[[], bytes]


class KagGame(Game):
    """A game whose scripts are `.ks` files, loose or in XP3 archives."""

    format = "kag"

    def __init__(self, folder: Path, files: Sequence[Path], options: GameOptions) -> None:
        super().__init__(folder, options)
        self._files = files
        self._archives = [path for path in files if path.suffix.lower() == ".xp3"]
        self._packed = self._read_archives()
        self._sources: dict[Path, SourceFile] = {}
        self._config_path: Path | None = None
        self._config_text = ""
        for path, read in self._list_readers():
            if path.suffix.lower() == ".ks":
                self._sources[path] = self._open_source(path, read())
            elif path.name.lower() == _CONFIG_NAME:
                config = self._open_source(path, read())
                if self._config_path is None:
                    self._config_path = path
                    self._config_text = config.text
        if not self._sources:
            raise FileError(
                folder, "has no .ks scripts; its archives may be encrypted, or its scripts compiled"
            )
        self._settings = self._find_settings()
        if options.font and self._settings.is_tyrano:
            raise DragomanError(
                f"TyranoScript takes missing letters from the system's fonts; leave out {option('--font')}"
            )

    def _read_archives(self) -> dict[str, tuple[str, _Reader]]:
        """Return each packed file's bare name and its reader, by that name in lower case."""
        packed: dict[str, tuple[str, _Reader]] = {}
        for archive in sorted(self._archives, key=_patch_number):
            for name, member in read_index(self.folder / archive).items():
                bare_name = PurePosixPath(name).name
                if is_safe_name(bare_name):
                    packed[bare_name.lower()] = bare_name, member.read
        return packed

    def _list_readers(self) -> Iterator[tuple[Path, _Reader]]:
        # The engine finds a script by its bare name, and prefers a packed one.
        for path in self._files:
            if path.name.lower() not in self._packed:
                yield path, (self.folder / path).read_bytes
        for name, read in self._packed.values():
            yield EDITABLE_FOLDER / name, read

    def _open_source(self, path: Path, data: bytes) -> SourceFile:
        shown_path = self.folder / (path.name if path.parent == EDITABLE_FOLDER else path)
        source = unscramble(SourceFile(shown_path, data, self.options.encoding))
        source.declared_encoding = "cp932"
        return source

    def _find_settings(self) -> KagSettings:
        texts = [source.text for source in self._sources.values()]
        has_tyrano_engine = any("tyrano" in path.parts for path in self._files)
        is_tyrano = has_tyrano_engine or (
            not self._packed and any(map(is_tyrano_script, self._sources.values()))
        )
        return KagSettings(
            is_tyrano=is_tyrano,
            ignores_line_ends=is_tyrano or not _HONOURS_LINE_ENDS.search(self._config_text),
            width=self.options.width or _find_row_width(self._config_text, texts),
            sprite_names=frozenset().union(*map(find_sprite_names, texts)),
        )

    @override
    def documents(self, out: Path | None) -> dict[Path, Document]:
        compiled = [str(path) for path in self._files if path.suffix.lower() == ".scn"]
        compiled += [name for name in self._packed if name.endswith(".scn")]
        self.skipped = [
            (self.folder / name, SkippedText(1, "a compiled script is not translated")) for name in compiled
        ]
        documents: dict[Path, Document] = {}
        for path, source in self._sources.items():
            if "tyrano" in path.parts:  # These scripts are the engine's own.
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

    @override
    def build_support_files(self, written: Mapping[Path, Document]) -> dict[Path, bytes]:
        files = self._build_font_files(self.options.font) if self.options.font else {}
        changed = {path: script.source.data for path, script in written.items()} | files
        patch = {path.name: data for path, data in changed.items() if path.parent == EDITABLE_FOLDER}
        if patch:
            files[self._choose_patch_path()] = pack(patch)
        return files

    def _build_font_files(self, font: Font) -> dict[Path, bytes]:
        """Return the font itself, and the game's configuration with the font's name in it."""
        self.notes.append(f"KiriKiri uses the system's fonts, so players must install {font.name}.")
        files = {Path(font.name): font.data}
        if self._config_path:
            family = re.sub(r"[^\w -]", "", font.family)
            config = _FONT_FACE.sub(rf'\g<1>"{family}"', self._config_text)
            files[self._config_path] = f"\ufeff{config}".encode("utf-16-le")
        return files

    def _choose_patch_path(self) -> Path:
        """Return the first of `patch.xp3`, `patch2.xp3` and so on that the game does not have."""
        folders = {path.name.lower(): path.parent for path in self._archives}
        names = itertools.chain(["patch.xp3"], (f"patch{number}.xp3" for number in itertools.count(2)))
        return min(folders.values()) / next(name for name in names if name not in folders)

    def fonts(self) -> list[Font]:
        """Return the fonts that the game's configuration names, if they come with the game."""
        match = _FONT_FACE.search(self._config_text)
        families = match[2].split(",") if match else []
        paths = (path for path in self._files if path.suffix.lower() in (".ttf", ".otf"))
        fonts = (parse_font(path.name, (self.folder / path).read_bytes()) for path in paths)
        return [font for font in fonts if font and font.family in families]


def _patch_number(archive: Path) -> int:
    """Return 0 for an ordinary archive. The files of a patch override those of lower numbers."""
    match = re.fullmatch(r"patch(\d{0,4})", archive.stem.lower())
    return int(match[1] or 1) if match else 0


def _find_row_width(config: str, scripts: list[str]) -> int:
    """Return how many Latin letters fit into a row of the text window that the scripts set most often."""
    window = {name: _read_number(config, name) or default for name, default in _DEFAULT_WINDOW.items()}
    widths = Counter(int(width) for script in scripts for width in _WINDOW_WIDTH.findall(script))
    window_pixels = widths.most_common(1)[0][0] if widths else window["mw"]
    text_pixels = window_pixels - window["marginL"] - window["marginR"]
    wide_characters = text_pixels // window["defaultFontSize"] - window["marginRCh"]
    return max(_MIN_ROW_WIDTH, 2 * wide_characters)


def _read_number(config: str, name: str) -> int | None:
    """Return the value of a setting, which may be a difference such as `640-32`."""
    match = re.search(rf"(?m)^;\s*{name}\s*=\s*(\d{{1,5}})\s*(?:-\s*(\d{{1,5}}))?\s*;", config)
    if not match:
        return None
    return int(match[1]) - int(match[2] or 0)
