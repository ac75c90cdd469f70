"""A corpus as a translation memory: each pair with its date and its context."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, compress, repeat
from typing import NamedTuple

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.pairs import LanguageLabels, PairRun
from dragoman.formats.pairs import BilingualUnit, PairMetadata


class MemoryEntry(NamedTuple):
    source: str
    target: str
    date: str = ""  # of the last change, as 20240131T235959Z
    before: str = ""  # the source text that came before it
    after: str = ""
    key: str = ""  # what its file calls it, such as a PO entry's msgctxt


@dataclass
class _Stretch:
    """The units of one run. An unfinished one has no target, and is there only as a neighbour."""

    run: PairRun
    sources: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    metadata: dict[int, PairMetadata] = field(default_factory=dict)

    def entries(self) -> list[MemoryEntry]:
        befores, afters = _neighbours(self.sources)
        dates, keys = [""] * len(befores), [""] * len(befores)
        for index, metadata in self.metadata.items():
            dates[index] = metadata.date
            keys[index] = metadata.key
            if metadata.neighbours:
                befores[index], afters[index] = metadata.neighbours
        rows = zip(self.sources, self.targets, dates, befores, afters, keys, strict=True)
        is_filled = map(all, zip(map(str.strip, self.sources), map(str.strip, self.targets), strict=True))
        # A named tuple's own constructor is several times slower.
        return list(map(tuple.__new__, repeat(MemoryEntry), compress(rows, is_filled)))


class MemoryCollector(PairCollector):
    """Holds the pairs in lists, since a memory is needed whole and at once."""

    def __init__(self, source: str, target: str) -> None:
        super().__init__(source, target, tags=True)
        self._stretches: list[_Stretch] = []

    def add(self, labels: LanguageLabels, pairs: Iterable[tuple[str, str]]) -> None:
        stretch = self._stretch(labels)
        texts = list(chain.from_iterable(pairs))
        stretch.sources += texts[::2]
        stretch.targets += texts[1::2]
        stretch.run.size += len(texts) // 2

    def entries(self) -> list[MemoryEntry]:
        """Return the translated pairs, once `finish` has chosen among regional variants."""
        kept = (stretch.entries() for stretch in self._stretches if stretch.run.is_kept and stretch.sources)
        return list(chain.from_iterable(kept))

    def _add_finished(
        self, labels: LanguageLabels, source: str, target: str, origin: BilingualUnit | None
    ) -> None:
        stretch = self._stretch(labels)
        if origin and (metadata := origin.metadata(labels)):
            stretch.metadata[len(stretch.sources)] = metadata
        stretch.sources.append(source)
        stretch.targets.append(target)
        stretch.run.size += 1

    def _add_unfinished(self, labels: LanguageLabels, source: str) -> None:
        super()._add_unfinished(labels, source)
        stretch = self._stretch(labels)
        stretch.sources.append(source)
        stretch.targets.append("")

    def _stretch(self, labels: LanguageLabels) -> _Stretch:
        run = self._run(labels)
        if not self._stretches or self._stretches[-1].run is not run:
            self._stretches.append(_Stretch(run))
        return self._stretches[-1]


def _neighbours(texts: list[str]) -> tuple[list[str], list[str]]:
    """Give the nearest text before each, and the nearest after it, passing over blank ones."""
    befores, afters = ["", *texts[:-1]], [*texts[1:], ""]
    blanks = [index for index, text in enumerate(texts) if not text.strip()]
    for index in blanks:
        if index + 1 < len(texts):
            befores[index + 1] = befores[index]
    for index in reversed(blanks):
        if index > 0:
            afters[index - 1] = afters[index]
    return befores, afters
