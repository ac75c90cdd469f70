"""Knowing NScripter's scripts, and undoing the cipher of the packed ones."""

import itertools
import re
from pathlib import Path

PLAYABLE = "pscript.dat"
PACKED = ("nscr_sec.dat", "nscript.dat", PLAYABLE)
_NUMBERED = re.compile(r"\d{1,2}\.txt", re.IGNORECASE)
_DEFINE, _LABEL = (
    re.compile(rb"(?i)(?<![^\r\n])[ \t]*\*define\b"),
    re.compile(rb"(?m)^\*[A-Za-z_]\w*\s*$|^[`^].*[\\@]\s*$"),
)
_SIMPLE_CIPHER = bytes(byte ^ 0x84 for byte in range(256))
_KEY_OF_SECURE = bytes([0x79, 0x57, 0x0D, 0x80, 0x04])
_OPENING = 1 << 20


def is_nscripter_script(path: Path) -> bool:
    """The first file has `*define`. The later ones, up to 99.txt, have labels."""
    if path.name.lower() in PACKED:
        return True
    if path.suffix.lower() not in (".txt", ".utf") or not path.is_file():
        return False
    with path.open("rb") as file:
        opening = (
            file.read(_OPENING).removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"").removeprefix(b"\xff\xfe")
        )
    opening = opening.replace(b"\r", b"\n")
    return bool(_DEFINE.search(opening) or (_NUMBERED.fullmatch(path.name) and _LABEL.search(opening)))


def script_files(folder: Path) -> list[Path]:
    """Those that the engine would read, in its order."""
    files = {path.name.lower(): path for path in folder.iterdir() if path.is_file()}
    first = files.get("0.txt") or files.get("00.txt")
    if first and is_nscripter_script(first):
        return [
            path
            for number in range(100)
            if (path := files.get(f"{number}.txt") or files.get(f"{number:02}.txt"))
        ]
    return [files[name] for name in PACKED if name in files][:1]


def simple_cipher(data: bytes) -> bytes:
    """Which is its own inverse."""
    return data.translate(_SIMPLE_CIPHER)


def deciphered(path: Path, data: bytes) -> bytes:
    if _DEFINE.search(data[:_OPENING]):
        return data
    if _DEFINE.search(simple_cipher(data[:_OPENING])):
        return simple_cipher(data)
    return (
        bytes(map(int.__xor__, data, itertools.cycle(_KEY_OF_SECURE)))
        if path.name.lower() == PACKED[0]
        else data
    )
