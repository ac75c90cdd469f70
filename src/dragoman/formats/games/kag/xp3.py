"""Reading and writing XP3, KiriKiri's archive format.

An archive has a header with the offset of its index. The index is a series of `File` chunks, each of which
holds an `info` chunk with the name, a `segm` chunk with the places of the data, and an `adlr` checksum.
"""

import struct
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from dragoman.errors import FileError
from dragoman.formats.games.archives import MAX_MEMBER_BYTES, inflate

_MAGIC = b"XP3\r\n \n\x1a\x8b\x67\x01"
_CHUNK_HEADER = struct.Struct("<4sQ")  # kind, size
_INFO = struct.Struct("<IQQH")  # flags, size, stored size, length of the name
_SEGMENT = struct.Struct("<IQQQ")  # flags, offset, size, stored size

_COMPRESSED = 0x07
_CONTINUED = 0x80  # Another index follows.
_PROTECTED = 1 << 31
_MAX_INDICES = 16
_READ_ERRORS = (struct.error, zlib.error, KeyError, ValueError, OverflowError, OSError)


class Xp3Member(NamedTuple):
    """A file in an archive, whose data is read only on demand."""

    archive: Path
    flags: int
    segments: bytes
    checksum: bytes

    def read(self) -> bytes:
        """Return the file's data, and raise a `FileError` if it is damaged or encrypted."""
        data = bytearray()
        try:
            with self.archive.open("rb") as file:
                for flags, offset, _, stored_size in _SEGMENT.iter_unpack(self.segments):
                    file.seek(offset)
                    stored = _read_exactly(file, stored_size)
                    data += inflate(stored) if flags & _COMPRESSED else stored
                    if len(data) > MAX_MEMBER_BYTES:
                        raise ValueError
        except _READ_ERRORS:
            raise _unreadable_error(self.archive) from None
        # The checksum is of the plain text, so it shows a cipher that no flag admits to.
        if self.flags & _PROTECTED or self.checksum != _checksum(data):
            raise _encrypted_error(self.archive)
        return bytes(data)


def read_index(path: Path) -> dict[str, Xp3Member]:
    """Return an archive's members by their names, with `/` between folders."""
    members = {}
    try:
        with path.open("rb") as file:
            for index in _read_indices(file):
                for kind, body in _split_chunks(index):
                    if kind == b"File":
                        name, member = _parse_member(path, body)
                        members[name] = member
    except _READ_ERRORS:
        raise _unreadable_error(path) from None
    return members


def pack(files: Mapping[str, bytes]) -> bytes:
    """Return an archive of these files, in which they and the index are compressed."""
    header_size = len(_MAGIC) + 8
    body = bytearray()
    index = bytearray()
    for name, data in files.items():
        stored = zlib.compress(data)
        encoded_name = name.encode("utf-16-le")
        info = _chunk(b"info", _INFO.pack(0, len(data), len(stored), len(encoded_name) // 2) + encoded_name)
        segment = _chunk(b"segm", _SEGMENT.pack(1, header_size + len(body), len(data), len(stored)))
        index += _chunk(b"File", info + segment + _chunk(b"adlr", _checksum(data)))
        body += stored
    header = _MAGIC + struct.pack("<Q", header_size + len(body))
    stored_index = zlib.compress(index)
    return header + body + struct.pack("<BQQ", 1, len(stored_index), len(index)) + stored_index


def _read_indices(file: BinaryIO) -> Iterator[bytes]:
    if file.read(len(_MAGIC)) != _MAGIC:
        raise ValueError
    for _ in range(_MAX_INDICES):
        [offset] = struct.unpack("<Q", file.read(8))
        file.seek(offset)
        flags, size = struct.unpack("<BQ", file.read(9))
        if flags & _COMPRESSED:
            yield inflate(_read_exactly(file, size + 8)[8:])  # The unpacked size comes first.
        else:
            yield _read_exactly(file, size)
        if not flags & _CONTINUED:
            return
    raise ValueError


def _read_exactly(file: BinaryIO, size: int) -> bytes:
    if size > MAX_MEMBER_BYTES:
        raise ValueError
    data = file.read(size)
    if len(data) < size:
        raise ValueError
    return data


def _split_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position < len(data):
        kind, size = _CHUNK_HEADER.unpack_from(data, position)
        position += _CHUNK_HEADER.size
        yield kind, data[position : position + size]
        position += size


def _chunk(kind: bytes, body: bytes) -> bytes:
    return _CHUNK_HEADER.pack(kind, len(body)) + body


def _checksum(data: bytes | bytearray) -> bytes:
    return struct.pack("<I", zlib.adler32(data))


def _parse_member(archive: Path, file_chunk: bytes) -> tuple[str, Xp3Member]:
    chunks = dict(_split_chunks(file_chunk))
    flags, _, _, name_length = _INFO.unpack_from(chunks[b"info"])
    name = chunks[b"info"][_INFO.size : _INFO.size + 2 * name_length].decode("utf-16-le", "replace")
    return name.replace("\\", "/"), Xp3Member(archive, flags, chunks[b"segm"], chunks[b"adlr"])


def _encrypted_error(path: Path) -> FileError:
    return FileError(
        path,
        "is encrypted or protected; unpack its .ks files with a tool made for this game, and translate those",
    )


def _unreadable_error(path: Path) -> FileError:
    return FileError(
        path, "is damaged, encrypted or no XP3 archive; unpack it with a tool made for this game"
    )
