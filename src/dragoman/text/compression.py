"""Reading the bytes of a file that may be compressed, with a guard against decompression bombs."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from typing_extensions import override

from dragoman.errors import FileError

_OPENERS: dict[str, Callable[[Path], io.BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".xz": lzma.LZMAFile,
    ".bz2": bz2.BZ2File,
}
# Real text compresses 3 to 30 times. Small files are exempt, since they can do no harm.
MAX_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 64 << 20
MAX_ARCHIVE_BYTES = 1 << 30


def is_compressed(path: Path) -> bool:
    """Tell whether a file's suffix is .gz, .xz or .bz2."""
    return path.suffix.lower() in _OPENERS


def uncompressed_name(path: Path) -> Path:
    """Return a path without its compression suffix, such as `train.en` for `train.en.xz`."""
    return path.with_suffix("") if is_compressed(path) else path


def expands_too_far(packed_bytes: int, unpacked_bytes: int) -> bool:
    """Tell whether data grows so much when unpacked that it may be a decompression bomb."""
    return unpacked_bytes > max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed_bytes)


def check_archive(archive: zipfile.ZipFile, packed_bytes: int, path: Path, remedy: str) -> None:
    """Refuse a ZIP archive that would unpack to too much. The error's message ends with `remedy`."""
    size = sum(member.file_size for member in archive.infolist())
    if size > MAX_ARCHIVE_BYTES or expands_too_far(packed_bytes, size):
        limit = f"{MAX_ARCHIVE_BYTES >> 30} GB or {MAX_EXPANSION} times its size"
        raise FileError(path, f"expands to over {limit}; {remedy}")


class _CheckedReader(io.RawIOBase):
    """A reader that turns its own errors into `FileError`s.

    It does so in each read, so that an error in the caller's work is never blamed on the file.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._packed_bytes = path.stat().st_size if is_compressed(path) else None
        self._stream = _OPENERS[path.suffix.lower()](path) if is_compressed(path) else path.open("rb")
        self._bytes_read = 0

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Any) -> int:
        try:
            count = self._stream.readinto(buffer)
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise _read_error(self._path, error) from None
        self._bytes_read += count
        if self._packed_bytes is not None and expands_too_far(self._packed_bytes, self._bytes_read):
            raise FileError(
                self._path,
                f"expands to over {MAX_EXPANSION} times its size; if you trust it, decompress it first",
            )
        return count

    @override
    def close(self) -> None:
        # Python also closes a reader whose file could not be opened.
        if hasattr(self, "_stream"):
            self._stream.close()
        super().close()


def _read_error(path: Path, error: Exception) -> FileError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return FileError(path, "no such file; check the name")
    if isinstance(error, OSError) and error.strerror:
        problem = "is a folder; name a file" if isinstance(error, IsADirectoryError) else error.strerror
        return FileError(path, f"cannot be read: {problem.lower()}")
    if isinstance(error, EOFError):
        return FileError(path, "is cut short; copy or download it again")
    return FileError(path, f"is damaged, or is no {path.suffix} file; copy it again or correct its name")


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    """Open a file for reading from start to end, and decompress it if it is .gz, .xz or .bz2."""
    try:
        reader = _CheckedReader(path)
    except OSError as error:
        raise _read_error(path, error) from None
    with io.BufferedReader(reader, 1 << 18) as stream:
        yield stream


def read_bytes(path: Path) -> bytes:
    """Read a whole file, and decompress it if its suffix says so."""
    with open_binary(path) as stream:
        return b"".join(iter(lambda: stream.read(1 << 22), b""))
