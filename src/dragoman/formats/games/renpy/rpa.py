"""Reading RPA, Ren'Py's archive format.

An archive's index is a pickle. It is read here as plain data, so that nothing in it can run.
"""

import pickletools
import re
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.errors import FileError
from dragoman.formats.games.archives import MAX_MEMBER_BYTES, inflate

_HEADER = re.compile(rb"RPA-[23]\.\d ([0-9a-fA-F]{16})((?: [0-9a-fA-F]{8})*)")
_VALUE_OPCODE = re.compile(r"(?:SHORT_)?(?:BIN)?(?:INT|LONG|STRING|UNICODE|BYTES)\d?|NONE")
_SEQUENCE_LENGTHS = {"EMPTY_LIST": 0, "EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
# These are the only calls that Python makes to store bytes.
_BYTES_CONSTRUCTORS = {("_codecs", "encode"), ("__builtin__", "bytes"), ("builtins", "bytes")}
_READ_ERRORS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, OSError, zlib.error)


class RpaMember(NamedTuple):
    """A file in an archive, whose data is read only on demand."""

    archive: Path
    offset: int
    length: int
    prefix: bytes  # its first bytes, which the index itself may hold

    def read(self) -> bytes:
        """Return the file's data, and raise a `FileError` if it is too large or cut short."""
        stored_length = self.length - len(self.prefix)
        if self.length > MAX_MEMBER_BYTES or self.offset + stored_length > self.archive.stat().st_size:
            raise _unreadable_error(self.archive)
        with self.archive.open("rb") as file:
            file.seek(self.offset)
            return self.prefix + file.read(max(0, stored_length))


def read_index(path: Path) -> dict[str, RpaMember]:
    """Return an archive's members by their names, with `/` between folders."""
    with path.open("rb") as file:
        header = _HEADER.match(file.readline(200))
        if not header:
            raise _unreadable_error(path)
        key = int(header[2].split()[-1], 16) if header[2] else 0
        try:
            file.seek(int(header[1], 16))
            index = _DataUnpickler().load(inflate(file.read(MAX_MEMBER_BYTES)))
            return {
                _decode_name(name): _parse_member(path, segments, key) for name, segments in index.items()
            }
        except _READ_ERRORS:
            raise _unreadable_error(path) from None


def _decode_name(stored: str | bytes) -> str:
    name = stored.decode(errors="replace") if isinstance(stored, bytes) else stored
    return name.replace("\\", "/")


def _parse_member(archive: Path, segments: Any, key: int) -> RpaMember:
    """Read a member's first segment: its offset and length, which are XORed with the key, and any prefix."""
    [offset, length, *rest], *_ = segments
    offset ^= key
    length ^= key
    prefix = rest[0] if rest and rest[0] else b""
    if isinstance(prefix, str):
        prefix = prefix.encode("latin-1")
    if offset < 0 or length < 0 or not isinstance(prefix, bytes | bytearray):
        raise ValueError
    return RpaMember(archive, offset, length, bytes(prefix))


class _DataUnpickler:
    """Reads a pickle of numbers, strings, bytes, dictionaries and sequences, which all become lists."""

    def __init__(self) -> None:
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[Any, Any] = {}

    def load(self, pickled: bytes) -> Any:
        """Return the pickled value, and raise a `ValueError` at any opcode that plain data does not need."""
        for opcode, argument, _ in pickletools.genops(pickled):
            match opcode.name:
                case name if _VALUE_OPCODE.fullmatch(name):
                    self._stack.append(argument)
                case "MARK":
                    self._marks.append(len(self._stack))
                case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                    self._memo[len(self._memo) if argument is None else argument] = self._stack[-1]
                case "GET" | "BINGET" | "LONG_BINGET":
                    self._stack.append(self._memo[argument])
                case "GLOBAL" if tuple(str(argument).split()) in _BYTES_CONSTRUCTORS:
                    self._stack.append(None)
                case "REDUCE":
                    _, arguments = self._pop(2)
                    self._stack.append(arguments[0].encode("latin-1") if arguments else b"")
                case "PROTO" | "FRAME" | "STOP":
                    pass
                case name:
                    self._build_container(name)
        return self._stack.pop()

    def _build_container(self, opcode: str) -> None:
        if opcode in _SEQUENCE_LENGTHS:
            self._stack.append(self._pop(_SEQUENCE_LENGTHS[opcode]))
        elif opcode in ("LIST", "TUPLE"):
            self._stack.append(self._pop_to_mark())
        elif opcode in ("EMPTY_DICT", "DICT"):
            if opcode == "DICT":
                self._pop_to_mark()
            self._stack.append({})
        elif opcode in ("APPEND", "APPENDS"):
            items = self._pop(1) if opcode == "APPEND" else self._pop_to_mark()
            self._stack[-1].extend(items)
        elif opcode in ("SETITEM", "SETITEMS"):
            items = self._pop(2) if opcode == "SETITEM" else self._pop_to_mark()
            self._stack[-1].update(zip(items[::2], items[1::2], strict=True))
        else:
            raise ValueError(opcode)

    def _pop(self, count: int) -> list[Any]:
        start = len(self._stack) - count
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _pop_to_mark(self) -> list[Any]:
        return self._pop(len(self._stack) - self._marks.pop())


def _unreadable_error(path: Path) -> FileError:
    return FileError(
        path, "is damaged, or is no ordinary Ren'Py archive; unpack it with a tool made for this game"
    )
