"""Recognising a game's engine from its folder."""

import os
from pathlib import Path

from dragoman.formats.detection import detect_format
from dragoman.formats.games.base import CHARACTER_SHEET, EDITABLE_FOLDER, Game, GameOptions
from dragoman.formats.games.nscripter.files import is_nscripter_script, script_files
from dragoman.formats.registry import FORMATS, document_spec

_DEEPEST = 5  # as in Game.app/Contents/Resources/autorun/game
_OF_KAG = ("config.tjs", "startup.tjs", "first.ks")


def find_game(folder: Path, wishes: GameOptions, format: str | None = None) -> Game | None:
    """None for a folder of documents, even if a stray script is among them."""
    asked = format and detect_format(folder, format)
    if not folder.is_dir() or (asked and not FORMATS[asked].is_game):
        return None
    if asked in (None, "nscripter") and script_files(folder):
        from dragoman.formats.games.nscripter.game import NScripterGame

        return NScripterGame(folder, wishes)
    files = _files_below(folder)
    kinds = {spec.name for spec in map(document_spec, files) if spec} - {"text", "markdown", "html", "xlsx"}
    scripts = [path for path in files if path.suffix.lower() in (".rpy", ".rpyc", ".rpa")]
    bases = [
        parent
        for path in scripts
        for parent in path.parents
        if parent.name == "game" and len(parent.parts) <= _DEEPEST
    ]
    if (
        asked in (None, "renpy")
        and scripts
        and (bases or asked or kinds <= {"renpy"} or folder.resolve().name == "game")
    ):
        from dragoman.formats.games.renpy.game import RenpyGame

        return RenpyGame(folder, min(bases, key=lambda path: len(path.parts), default=Path()), files, wishes)
    has_scripts = "kag" in kinds and (
        asked or kinds == {"kag"} or any(path.name.lower() in _OF_KAG for path in files)
    )
    if asked in (None, "kag") and (has_scripts or any(path.suffix.lower() == ".xp3" for path in files)):
        from dragoman.formats.games.kag.game import KagGame

        return KagGame(folder, files, wishes)
    return None


def is_monolingual_script(path: Path) -> bool:
    """Tell whether a file is a game's script in one language, whose translation is a copy of it."""
    spec = document_spec(path)
    return (spec is not None and spec.is_game and not spec.corpus_suffixes) or is_nscripter_script(path)


def _files_below(folder: Path) -> list[Path]:
    """Relative to it. What Dragoman itself has put there is left out, and so is an output inside it."""
    found = []
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and not _is_ours(Path(root, name))
        )
        found += [Path(root, name).relative_to(folder) for name in sorted(names) if not name.startswith("._")]
    return found


def _is_ours(folder: Path) -> bool:
    return folder.name == EDITABLE_FOLDER.name or all(
        os.access(folder / name, os.F_OK) for name in (CHARACTER_SHEET, ".dragoman")
    )
