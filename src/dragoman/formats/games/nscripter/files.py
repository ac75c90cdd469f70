"""Recognising NScripter's scripts, and undoing the ciphers of the packed ones."""

import itertools
import re
from pathlib import Path

PLAYABLE_NAME = "pscript.dat"  # the UTF-8 script that ONScripter plays
_SECURE_NAME = "nscr_sec.dat"
PACKED_NAMES = (_SECURE_NAME, "nscript.dat", PLAYABLE_NAME)

_NUMBERED_NAME = re.compile(r"\d{1,2}\.txt", re.IGNORECASE)
_DEFINE_LABEL = re.compile(rb"(?i)(?<![^\r\n])[ \t]*\*define\b")
_LABEL_OR_TEXT = re.compile(rb"(?m)^\*[A-Za-z_]\w*\s*$|^[`^].*[\\@]\s*$")
_SIMPLE_CIPHER = bytes(byte ^ 0x84 for byte in range(256))
_SECURE_KEY = bytes([0x79, 0x57, 0x0D, 0x80, 0x04])
_SAMPLE_BYTES = 1 << 20


def is_nscripter_script(path: Path) -> bool:
    """Tell whether a file is a script. The first has `*define`, and later ones, up to 99.txt, have labels."""
    if path.name.lower() in PACKED_NAMES:
        return True
    if path.suffix.lower() not in (".txt", ".utf") or not path.is_file():
        return False
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    # Without its zero bytes, UTF-16 matches the same patterns as ASCII.
    sample = sample.removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"").removeprefix(b"\xff\xfe")
    sample = sample.replace(b"\r", b"\n")
    if _DEFINE_LABEL.search(sample):
        return True
    return bool(_NUMBERED_NAME.fullmatch(path.name) and _LABEL_OR_TEXT.search(sample))


def find_script_files(folder: Path) -> list[Path]:
    """Return the scripts that the engine would read, in its order."""
    files = {path.name.lower(): path for path in folder.iterdir() if path.is_file()}

    def find_numbered(number: int) -> Path | None:
        return files.get(f"{number}.txt") or files.get(f"{number:02}.txt")

    first = find_numbered(0)
    if first and is_nscripter_script(first):
        return [path for path in map(find_numbered, range(100)) if path]
    return [files[name] for name in PACKED_NAMES if name in files][:1]


def apply_simple_cipher(data: bytes) -> bytes:
    """Apply the cipher of `nscript.dat` and `pscript.dat`, which is its own inverse."""
    return data.translate(_SIMPLE_CIPHER)


def decipher(path: Path, data: bytes) -> bytes:
    """Return a script's plain data, whichever of the engine's ciphers it has, if any."""
    sample = data[:_SAMPLE_BYTES]
    if _DEFINE_LABEL.search(sample):
        return data
    if _DEFINE_LABEL.search(apply_simple_cipher(sample)):
        return apply_simple_cipher(data)
    if path.name.lower() == _SECURE_NAME:
        return bytes(map(int.__xor__, data, itertools.cycle(_SECURE_KEY)))
    return data
