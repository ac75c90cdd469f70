"""Limits on what comes out of a game's archives."""

import zlib
from pathlib import PurePosixPath

MAX_MEMBER_BYTES = 256 << 20


def inflate(data: bytes) -> bytes:
    stream = zlib.decompressobj()
    result = stream.decompress(data, MAX_MEMBER_BYTES)
    if not stream.eof:
        raise zlib.error("cut short, or too large")
    return result


def is_safe(name: str) -> bool:
    """Whether a member's name stays inside the folder that it is put in, on any system."""
    parts = PurePosixPath(name).parts
    return bool(parts) and name.isprintable() and ":" not in name and all(part.strip("./ ") for part in parts)
