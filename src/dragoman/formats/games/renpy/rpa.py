"""Ren'Py's archives. Their index is a pickle, which is read here as plain data: nothing in it can run."""

import pickletools
import re
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.errors import FileError
from dragoman.formats.games.unpacking import MAX_MEMBER_BYTES, inflate

_HEADER = re.compile(rb"RPA-[23]\.\d ([0-9a-fA-F]{16})((?: [0-9a-fA-F]{8})*)")
_VALUES = re.compile(r"(?:SHORT_)?(?:BIN)?(?:INT|LONG|STRING|UNICODE|BYTES)\d?")
# The only calls that Python makes to store bytes.
_BYTES = {("_codecs", "encode"), ("__builtin__", "bytes"), ("builtins", "bytes")}


class Member(NamedTuple):
    archive: Path
    offset: int
    length: int
    prefix: bytes

    def read(self) -> bytes:
        if (
            self.length > MAX_MEMBER_BYTES
            or self.offset + self.length - len(self.prefix) > self.archive.stat().st_size
        ):
            raise _unreadable(self.archive)
        with self.archive.open("rb") as file:
            file.seek(self.offset)
            return self.prefix + file.read(max(0, self.length - len(self.prefix)))


def read_index(path: Path) -> dict[str, Member]:
    with path.open("rb") as file:
        if not (header := _HEADER.match(file.readline(200))):
            raise _unreadable(path)
        key = int(header[2].split()[-1], 16) if header[2] else 0
        try:
            file.seek(int(header[1], 16))
            members = {}
            for name, [(offset, length, *prefix), *_] in _plain_data(
                inflate(file.read(MAX_MEMBER_BYTES))
            ).items():
                start = prefix[0] if prefix and prefix[0] else b""
                if min(offset ^ key, length ^ key) < 0:
                    raise _unreadable(path)
                members[_name(name)] = Member(
                    path,
                    offset ^ key,
                    length ^ key,
                    start.encode("latin-1") if isinstance(start, str) else b"" + start,
                )
            return members
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, OSError, zlib.error):
            raise _unreadable(path) from None


def _name(stored: str | bytes) -> str:
    return (stored.decode(errors="replace") if isinstance(stored, bytes) else stored).replace("\\", "/")


def _plain_data(pickled: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def take(count: int | None = None) -> list[Any]:
        start = marks.pop() if count is None else len(stack) - count
        taken, stack[start:] = stack[start:], []
        return taken

    for opcode, argument, _ in pickletools.genops(pickled):
        match opcode.name:
            case name if _VALUES.fullmatch(name) or name == "NONE":
                stack.append(argument)
            case "MARK":
                marks.append(len(stack))
            case "EMPTY_DICT" | "DICT":
                take(None if opcode.name == "DICT" else 0)
                stack.append({})
            case "EMPTY_LIST" | "EMPTY_TUPLE" | "LIST" | "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3" as name:
                stack.append(take(0 if "EMPTY" in name else int(name[-1]) if name[-1].isdecimal() else None))
            case "APPEND" | "APPENDS" as name:
                items = take(1 if name == "APPEND" else None)
                stack[-1].extend(items)
            case "SETITEM" | "SETITEMS" as name:
                items = take(2 if name == "SETITEM" else None)
                stack[-1].update(zip(items[::2], items[1::2], strict=True))
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "GLOBAL" if tuple(str(argument).split()) in _BYTES:
                stack.append(None)
            case "REDUCE":
                _, arguments = take(2)
                stack.append(arguments[0].encode("latin-1") if arguments else b"")
            case "PROTO" | "FRAME" | "STOP":
                pass
            case name:
                raise ValueError(name)
    return stack.pop()


def _unreadable(path: Path) -> FileError:
    return FileError(
        path, "is damaged, or is no ordinary Ren'Py archive; unpack it with a tool made for this game"
    )
