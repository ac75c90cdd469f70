"""What differs between games, and between versions of Ren'Py, in the way that a script is read."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_ASSUMED = (8, 0, 3)
# Where a game says which Ren'Py runs it, relative to its `game` folder. The engine's own word comes first.
_VERSION_FILES = {
    "../renpy/vc_version.py": r"""(?m)^version = u?['"](\d+)\.(\d+)\.(\d+)""",
    "../renpy/__init__.py": r"version_tuple = \w*\((\d+), (\d+), (\d+)",
    "script_version.txt": r"(\d+)\D+(\d+)\D+(\d+)",
}
_REGISTERED = re.compile(
    r"""(?:register_statement|statements\.register)\(\s*(?:name\s*=\s*)?u?["']([\w ]+)["']"""
    r"((?:[^()]|\([^()]*\))*+)"
)


class Dialect(NamedTuple):
    version: tuple[int, ...] = _ASSUMED
    hashes_only_says: bool = False
    doubles_percent: bool = True
    statements: tuple[str, ...] = ()  # the game's own
    holding_script: tuple[str, ...] = ()  # those of them whose block is script
    translatable: tuple[str, ...] = ("voice", "nvl clear")

    @property
    def is_recent(self) -> bool:
        """From 7.6 and 8.1, only spaces and line feeds collapse, and explicit identifiers are reserved."""
        return self.version >= (8, 1) or (7, 6) <= self.version < (8,)

    @property
    def clause_order(self) -> tuple[str, ...]:
        return (
            ("nointeract", "with", "arguments")
            if self.version < (7, 4)
            else ("nointeract", "id", "arguments", "with")
        )


def find_dialect(game: Path | None, scripts: Iterable[str], packed_version: str = "") -> Dialect:
    text = "\n".join(scripts)
    version = _version(game, packed_version)

    def setting(name: str) -> bool | None:
        found = re.findall(rf"(?m)^[^#\n]*\bconfig\.{name}\s*=\s*(True|False)", text) if name in text else []
        return found[-1] == "True" if found else None

    registered = dict(_REGISTERED.findall(text)) if "register" in text else {}
    # The setting came with 8.5.2, which leaves `voice` out of the hash whatever it says.
    only_says = version >= (8, 5, 2) and (version < (8, 6) or setting("tlid_only_considers_say") is not False)
    return Dialect(
        version,
        only_says,
        setting("old_substitutions") is not False,
        tuple(registered),
        tuple(
            name for name, options in registered.items() if re.search(r"""block\s*=\s*["']script""", options)
        ),
        (
            *Dialect().translatable,
            *(name for name, options in registered.items() if re.search(r"translatable\s*=\s*True", options)),
        ),
    )


def _version(game: Path | None, packed: str) -> tuple[int, ...]:
    for name, pattern in _VERSION_FILES.items() if game else ():
        assert game
        text = (
            (game / name).read_text("latin-1") if (game / name).is_file() else packed * name.endswith(".txt")
        )
        # Some releases name both their version 7 and their version 8, which have the same rules.
        if found := re.findall(pattern, text):
            return tuple(map(int, found[-1]))
    return _ASSUMED
