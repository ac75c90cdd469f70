"""An NScripter game. Its translation is `pscript.dat`, which ONScripter reads if no other script is there."""

import re
from collections.abc import Mapping
from pathlib import Path

from dragoman.formats.document import Document
from dragoman.formats.games.base import EDITABLE_FOLDER, Game, GameOptions
from dragoman.formats.games.fonts import Font
from dragoman.formats.games.nscripter.files import PACKED, PLAYABLE, deciphered, script_files, simple_cipher
from dragoman.formats.games.nscripter.script import (
    FONT,
    NScripterScript,
    Settings,
    first_window,
    font_in,
    uses_english,
)
from dragoman.formats.source import SourceFile
from dragoman.text.compression import read_bytes

_ANY_SCRIPT = re.compile(r"\d{1,2}\.txt|nscript\.___", re.IGNORECASE)
_FOREIGN_FILE = re.compile(
    r'"[^"\n]*[^\x00-\x7f][^"\n]*\.(?:bmp|jpg|png|wav|ogg|mp3|mpg|avi)"', re.IGNORECASE
)


class NScripterGame(Game):
    format = "nscripter"
    joined_script = "0.txt"

    def __init__(self, folder: Path, wishes: GameOptions) -> None:
        super().__init__(folder, wishes)
        self._sources = {}
        for path in script_files(folder):
            name = "0.txt" if path.name.lower() in PACKED else f"{int(path.stem)}.txt"
            plain = deciphered(path, read_bytes(path))
            self._sources[EDITABLE_FOLDER / name] = source = SourceFile(path, plain, wishes.encoding)
            source.declared_encoding = "cp932"
        whole = "\n".join(source.text for source in self._sources.values())
        self._font = wishes.font or font_in(folder)
        self._settings = Settings(self._font, first_window(whole), wishes.width, uses_english(whole))
        scripts = (
            path
            for path in folder.iterdir()
            if _ANY_SCRIPT.fullmatch(path.name) or path.name.lower() in PACKED
        )
        self.replaced = {*(Path(path.name) for path in scripts), *[FONT] * bool(wishes.font)}
        if not self._font:
            self.notes.append(
                "ONScripter needs a default.ttf, and the game has none; supply one with --font."
            )
        elif self._font.missing_characters("０") and re.search(r"(?m)[`^\u3000-\uffff]%\w", whole):
            self.notes.append(
                f"ONScripter shows variables in full-width digits, which {self._font.name} lacks."
            )
        if foreign := _FOREIGN_FILE.search(whole):
            self.notes.append(f"The script is now UTF-8, so files such as {foreign[0]} may need unpacking.")

    def documents(self, out: Path | None) -> dict[Path, Document]:
        return {path: NScripterScript(source, self._settings) for path, source in self._sources.items()}

    def build_support_files(self, written: Mapping[Path, Document]) -> dict[Path, bytes]:
        scripts = (
            written.get(path) or NScripterScript(source, self._settings)
            for path, source in self._sources.items()
        )
        whole = simple_cipher(b"\n").join(script.companion_files()[PLAYABLE] for script in scripts)
        return {Path(PLAYABLE): whole} | ({FONT: self.options.font.data} if self.options.font else {})

    def fonts(self) -> list[Font]:
        return [self._font] if self._font else []
