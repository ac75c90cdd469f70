"""Finding the rules by which a game's scripts are read, which differ between games and versions of Ren'Py."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_DEFAULT_VERSION = (8, 0, 3)
# These files, relative to the `game` folder, say which Ren'Py runs a game. The engine's own come first.
_VERSION_FILES = {
    "../renpy/vc_version.py": r"""(?m)^version = u?['"](\d+)\.(\d+)\.(\d+)""",
    "../renpy/__init__.py": r"version_tuple = \w*\((\d+), (\d+), (\d+)",
    "script_version.txt": r"(\d+)\D+(\d+)\D+(\d+)",
}
_REGISTERED_STATEMENT = re.compile(
    r"""(?:register_statement|statements\.register)\(\s*(?:name\s*=\s*)?u?["']([\w ]+)["']"""
    r"((?:[^()]|\([^()]*\))*+)"
)


class Dialect(NamedTuple):
    """A game's version of Ren'Py, and its settings and statements that change how dialogue is extracted."""

    version: tuple[int, ...] = _DEFAULT_VERSION
    hashes_only_says: bool = False  # A block's identifier does not depend on `voice` and the like.
    doubles_percent: bool = True  # Dialogue writes a percent sign as `%%`.
    custom_statements: tuple[str, ...] = ()  # those that the game registers
    block_statements: tuple[str, ...] = ()  # the custom ones whose block is script
    translatable_statements: tuple[str, ...] = ("voice", "nvl clear")

    @property
    def is_recent(self) -> bool:
        """Tell whether this is 7.6, 8.1 or later.

        In those versions only spaces and line feeds collapse, and explicit identifiers are reserved.
        """
        return self.version >= (8, 1) or (7, 6) <= self.version < (8,)

    @property
    def clause_order(self) -> tuple[str, ...]:
        """Return the order in which this version writes the clauses of a say statement."""
        if self.version < (7, 4):
            return "nointeract", "with", "arguments"
        return "nointeract", "id", "arguments", "with"


def find_dialect(game_folder: Path | None, scripts: Iterable[str], packed_version: str = "") -> Dialect:
    """Find a game's dialect. `packed_version` is the text of a `script_version.txt` in an archive."""
    text = "\n".join(scripts)
    version = _find_version(game_folder, packed_version) if game_folder else _DEFAULT_VERSION
    registered = dict(_REGISTERED_STATEMENT.findall(text)) if "register" in text else {}

    def registered_with(argument: str) -> tuple[str, ...]:
        return tuple(name for name, arguments in registered.items() if re.search(argument, arguments))

    # The setting came with 8.5.2, which leaves `voice` out of the hash whatever it says.
    hashes_only_says = version >= (8, 5, 2) and (
        version < (8, 6) or not _is_turned_off(text, "tlid_only_considers_say")
    )
    return Dialect(
        version=version,
        hashes_only_says=hashes_only_says,
        doubles_percent=not _is_turned_off(text, "old_substitutions"),
        custom_statements=tuple(registered),
        block_statements=registered_with(r"""block\s*=\s*["']script"""),
        translatable_statements=Dialect().translatable_statements
        + registered_with(r"translatable\s*=\s*True"),
    )


def _is_turned_off(text: str, setting: str) -> bool:
    """Tell whether the last value that the scripts give to a `config` variable is False."""
    if setting not in text:  # The pattern is slow on a whole game.
        return False
    values = re.findall(rf"(?m)^[^#\n]*\bconfig\.{setting}\s*=\s*(True|False)", text)
    return values[-1:] == ["False"]


def _find_version(game_folder: Path, packed_version: str) -> tuple[int, ...]:
    for name, pattern in _VERSION_FILES.items():
        path = game_folder / name
        if path.is_file():
            text = path.read_text("latin-1")
        else:
            text = packed_version if name == "script_version.txt" else ""
        # Some releases name both their version 7 and their version 8, which have the same rules.
        if versions := re.findall(pattern, text):
            return tuple(map(int, versions[-1]))
    return _DEFAULT_VERSION
