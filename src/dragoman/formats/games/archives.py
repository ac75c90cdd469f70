"""Limits on what is unpacked from a game's archives."""

import zlib
from pathlib import PurePosixPath

MAX_MEMBER_BYTES = 256 << 20


def inflate(data: bytes) -> bytes:
    """Decompress a zlib stream, and raise `zlib.error` if it is cut short or over the size limit."""
    stream = zlib.decompressobj()
    result = stream.decompress(data, MAX_MEMBER_BYTES)
    if not stream.eof:
        raise zlib.error("cut short, or too large")
    return result


def is_safe_name(name: str) -> bool:
    """Tell whether a member's name stays inside the folder that it is unpacked into, on any system."""
    parts = PurePosixPath(name).parts
    return bool(parts) and name.isprintable() and ":" not in name and all(part.strip("./ ") for part in parts)
