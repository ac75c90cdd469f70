"""Pairs that wait to be read again: in memory while they are few, and then in a temporary file."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

import msgspec

Item = TypeVar("Item")

_IN_MEMORY_BYTES = 32 << 20
_BATCH = 1000


class Spool(Generic[Item]):
    def __init__(self, kind: type[Item]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._decode = msgspec.msgpack.Decoder(list[kind]).decode  # type: ignore[valid-type]
        self._ends = [0]
        self._waiting: list[Item] = []

    def __del__(self) -> None:
        self._file.close()

    def extend(self, items: Iterable[Item]) -> None:
        for item in items:
            self._waiting.append(item)
            if len(self._waiting) == _BATCH:
                self._file.seek(self._ends[-1])
                self._ends.append(self._ends[-1] + self._file.write(msgspec.msgpack.encode(self._waiting)))
                self._waiting = []

    def __len__(self) -> int:
        return (len(self._ends) - 1) * _BATCH + len(self._waiting)

    def __iter__(self) -> Iterator[Item]:
        for number in range(1, len(self._ends)):
            self._file.seek(self._ends[number - 1])
            yield from self._decode(self._file.read(self._ends[number] - self._ends[number - 1]))
        yield from self._waiting
