"""Pairs that wait to be read again: in memory while they are few, and then in a temporary file."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice, repeat
from typing import Generic, NamedTuple, TypeVar

import msgspec

from dragoman.errors import FileError
from dragoman.text.lines import normalise
from dragoman.util.paths import StrPath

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


# Picks the two wanted languages out of labelled texts.


LanguageLabels = tuple[str, str]


class Pair(NamedTuple):
    source: str
    target: str

    def normalised(self) -> "Pair":
        return Pair(normalise(self.source), normalise(self.target))


class NoPairsError(FileError):
    def __init__(self, name: StrPath) -> None:
        super().__init__(name, "holds no translated pairs; check that it is the right file")


class OriginalUnits(NamedTuple):
    """What a TMX file can hold of some pairs beyond their plain text."""

    units: Iterable[str] = ()  # a <tu> for each pair, or an empty string
    headers: Sequence[str] = ()


@dataclass
class PairRun:
    """Pairs in a row that have the same labels and document."""

    labels: LanguageLabels
    document: str
    size: int = 0
    is_kept: bool = True


class Corpus:
    """Pairs in order, which can be read any number of times and need not fit in memory."""

    def __init__(self, source: str, target: str, keeps_originals: bool = False) -> None:
        self.source, self.target = source, target
        self.spool = Spool(Pair)
        self.units = Spool(str) if keeps_originals else None
        self.headers: dict[str, None] = {}  # of its TMX files, in order
        self.runs: list[PairRun] = []

    def __len__(self) -> int:
        return sum(run.size for run in self.runs if run.is_kept)

    def __iter__(self) -> Iterator[Pair]:
        return self._kept(iter(self.spool))

    def originals(self, chosen: Iterable[object]) -> OriginalUnits:
        """Return the originals of the pairs for which `chosen` is true, if they were kept."""
        if self.units is None:
            return OriginalUnits()
        return OriginalUnits(compress(self._kept(iter(self.units)), chosen), list(self.headers))

    def _kept(self, items: Iterator[Item]) -> Iterator[Item]:
        return (item for run in self.runs for item in islice(items, run.size) if run.is_kept)

    def document_names(self) -> Iterator[str]:
        """The name of each pair's."""
        return chain.from_iterable(repeat(run.document, run.size) for run in self.runs if run.is_kept)
