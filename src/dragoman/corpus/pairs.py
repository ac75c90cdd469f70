"""Sentence pairs, and the `Corpus` that holds any number of them."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice, pairwise, repeat
from typing import Generic, NamedTuple, TypeVar

import msgspec

from dragoman.errors import FileError
from dragoman.text.lines import normalise
from dragoman.util.paths import StrPath

Item = TypeVar("Item")

# The labels that a file gives the source and the target language, such as ("en-US", "hr_HR").
LanguageLabels = tuple[str, str]

_IN_MEMORY_BYTES = 32 << 20
_BATCH_SIZE = 1000


class Pair(NamedTuple):
    """A source segment and its translation."""

    source: str
    target: str

    def normalised(self) -> "Pair":
        """Return the pair with both sides normalised, as for training and scoring."""
        return Pair(normalise(self.source), normalise(self.target))


class NoPairsError(FileError):
    """A corpus could be read, but holds no translated pair."""

    def __init__(self, name: StrPath) -> None:
        super().__init__(name, "holds no translated pairs; check that it is the right file")


class Spool(Generic[Item]):
    """An append-only list that moves from memory to a temporary file when it grows large."""

    def __init__(self, item_type: type[Item]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._decode = msgspec.msgpack.Decoder(list[item_type]).decode  # type: ignore[valid-type]
        self._offsets = [0]  # Batch i is stored between offsets i and i + 1.
        self._pending: list[Item] = []

    def __del__(self) -> None:
        self._file.close()

    def __len__(self) -> int:
        return (len(self._offsets) - 1) * _BATCH_SIZE + len(self._pending)

    def __iter__(self) -> Iterator[Item]:
        for start, end in pairwise(self._offsets):
            # Several iterators may share the file, so each read sets its own position.
            self._file.seek(start)
            yield from self._decode(self._file.read(end - start))
        yield from self._pending

    def extend(self, items: Iterable[Item]) -> None:
        """Append items."""
        for item in items:
            self._pending.append(item)
            if len(self._pending) == _BATCH_SIZE:
                self._write_batch()

    def _write_batch(self) -> None:
        self._file.seek(self._offsets[-1])
        size = self._file.write(msgspec.msgpack.encode(self._pending))
        self._offsets.append(self._offsets[-1] + size)
        self._pending = []


class OriginalUnits(NamedTuple):
    """The inline codes and metadata of some pairs, in TMX notation."""

    units: Iterable[str] = ()  # a <tu> element for each pair, or an empty string
    headers: Sequence[str] = ()


@dataclass
class PairRun:
    """A run of consecutive pairs that have the same language labels and come from the same document."""

    labels: LanguageLabels
    document: str
    size: int = 0
    is_kept: bool = True  # False if the corpus also has a closer regional variant of the languages


class Corpus:
    """Sentence pairs in order. They can be iterated any number of times, and need not fit in memory.

    A `PairCollector` fills the attributes. The spools also hold the runs that are not kept.
    """

    def __init__(self, source: str, target: str, keep_originals: bool = False) -> None:
        self.source = source
        self.target = target
        self.spool = Spool(Pair)
        self.tmx_units = Spool(str) if keep_originals else None
        self.tmx_headers: dict[str, None] = {}  # an ordered set
        self.runs: list[PairRun] = []

    def __len__(self) -> int:
        return sum(run.size for run in self.runs if run.is_kept)

    def __iter__(self) -> Iterator[Pair]:
        return self._skip_dropped_runs(iter(self.spool))

    def originals(self, selectors: Iterable[object]) -> OriginalUnits:
        """Return the original units of the pairs whose selector is true, if the originals were kept."""
        if self.tmx_units is None:
            return OriginalUnits()
        units = self._skip_dropped_runs(iter(self.tmx_units))
        return OriginalUnits(compress(units, selectors), list(self.tmx_headers))

    def document_names(self) -> Iterator[str]:
        """Yield the name of each pair's document."""
        return chain.from_iterable(repeat(run.document, run.size) for run in self.runs if run.is_kept)

    def _skip_dropped_runs(self, items: Iterator[Item]) -> Iterator[Item]:
        for run in self.runs:
            for item in islice(items, run.size):
                if run.is_kept:
                    yield item
