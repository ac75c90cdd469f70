"""KiriKiri's archives."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from dragoman.errors import FileError
from dragoman.formats.games.unpacking import MAX_MEMBER_BYTES, inflate

_MAGIC = b"XP3\r\n \n\x1a\x8b\x67\x01"
_CHUNK, _INFO, _SEGMENT = struct.Struct("<4sQ"), struct.Struct("<IQQH"), struct.Struct("<IQQQ")
_COMPRESSED, _CONTINUED, _PROTECTED = 0x07, 0x80, 1 << 31
_MOST_INDICES = 16
_FAULTS = (struct.error, zlib.error, KeyError, ValueError, OverflowError, OSError)


class Member(NamedTuple):
    archive: Path
    flags: int
    segments: bytes
    checksum: bytes

    def read(self) -> bytes:
        data = bytearray()
        try:
            with self.archive.open("rb") as file:
                for flags, offset, _, size in _SEGMENT.iter_unpack(self.segments):
                    file.seek(offset)
                    stored = _exactly(file, size)
                    data += inflate(stored) if flags & _COMPRESSED else stored
                    if len(data) > MAX_MEMBER_BYTES:
                        raise ValueError
        except _FAULTS:
            raise _unreadable(self.archive) from None
        # The checksum is of the plain text, so it shows a cipher that no flag admits to.
        if self.flags & _PROTECTED or self.checksum != struct.pack("<I", zlib.adler32(data)):
            raise _encrypted(self.archive)
        return bytes(data)


def read_index(path: Path) -> dict[str, Member]:
    try:
        with path.open("rb") as file:
            return dict(
                _member(path, dict(_chunks(body)))
                for index in _indices(file)
                for kind, body in _chunks(index)
                if kind == b"File"
            )
    except _FAULTS:
        raise _unreadable(path) from None


def pack(files: Mapping[str, bytes]) -> bytes:
    body, index, start = bytearray(), bytearray(), len(_MAGIC) + 8
    for name, data in files.items():
        stored, spelt = zlib.compress(data), name.encode("utf-16-le")
        info = _chunk(b"info", _INFO.pack(0, len(data), len(stored), len(spelt) // 2) + spelt)
        segment = _chunk(b"segm", _SEGMENT.pack(1, start + len(body), len(data), len(stored)))
        index += _chunk(b"File", info + segment + _chunk(b"adlr", struct.pack("<I", zlib.adler32(data))))
        body += stored
    packed = zlib.compress(index)
    return (
        _MAGIC
        + struct.pack("<Q", start + len(body))
        + body
        + struct.pack("<BQQ", 1, len(packed), len(index))
        + packed
    )


def _indices(file: BinaryIO) -> Iterator[bytes]:
    if file.read(len(_MAGIC)) != _MAGIC:
        raise ValueError
    for _ in range(_MOST_INDICES):
        file.seek(*struct.unpack("<Q", file.read(8)))
        flags, size = struct.unpack("<BQ", file.read(9))
        yield inflate(_exactly(file, size + 8)[8:]) if flags & _COMPRESSED else _exactly(file, size)
        if not flags & _CONTINUED:
            return
    raise ValueError


def _exactly(file: BinaryIO, size: int) -> bytes:
    if size > MAX_MEMBER_BYTES or len(data := file.read(size)) < size:
        raise ValueError
    return data


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at < len(data):
        kind, size = _CHUNK.unpack_from(data, at)
        yield kind, data[at + _CHUNK.size : (at := at + _CHUNK.size + size)]


def _chunk(kind: bytes, body: bytes) -> bytes:
    return _CHUNK.pack(kind, len(body)) + body


def _member(path: Path, chunks: dict[bytes, bytes]) -> tuple[str, Member]:
    flags, _, _, length = _INFO.unpack_from(chunks[b"info"])
    name = chunks[b"info"][_INFO.size : _INFO.size + 2 * length].decode("utf-16-le", "replace")
    return name.replace("\\", "/"), Member(path, flags, chunks[b"segm"], chunks[b"adlr"])


def _encrypted(path: Path) -> FileError:
    return FileError(
        path,
        "is encrypted or protected; unpack its .ks files with a tool made for this game, and translate those",
    )


def _unreadable(path: Path) -> FileError:
    return FileError(
        path, "is damaged, encrypted or no XP3 archive; unpack it with a tool made for this game"
    )
