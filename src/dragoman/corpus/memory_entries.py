"""A corpus as the entries of a translation memory: each pair with its date and its context."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, compress, repeat
from typing import NamedTuple

from typing_extensions import override

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.pairs import LanguageLabels, PairRun
from dragoman.formats.pairs import BilingualUnit, PairMetadata


class MemoryEntry(NamedTuple):
    """One translation unit of a translation memory."""

    source: str
    target: str
    date: str = ""  # of the last change, as 20240131T235959Z
    before: str = ""  # the previous source text
    after: str = ""  # the next source text
    key: str = ""  # the unit's name in its file, such as a PO entry's msgctxt


@dataclass
class _RunUnits:
    """The units of one run. An unfinished unit has an empty target, and serves only as context."""

    run: PairRun
    sources: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    metadata: dict[int, PairMetadata] = field(default_factory=dict)  # by the index of the unit

    def build_entries(self) -> list[MemoryEntry]:
        befores, afters = _find_neighbours(self.sources)
        dates = [""] * len(self.sources)
        keys = [""] * len(self.sources)
        for index, metadata in self.metadata.items():
            dates[index] = metadata.date
            keys[index] = metadata.key
            if metadata.neighbours:
                befores[index], afters[index] = metadata.neighbours
        rows = zip(self.sources, self.targets, dates, befores, afters, keys, strict=True)
        stripped_pairs = zip(map(str.strip, self.sources), map(str.strip, self.targets), strict=True)
        translated_rows = compress(rows, map(all, stripped_pairs))
        # A named tuple's own constructor is several times slower than tuple.__new__.
        return list(map(tuple.__new__, repeat(MemoryEntry), translated_rows))


class MemoryCollector(PairCollector):
    """Gathers memory entries. It holds them in lists, since a translation memory is needed whole."""

    def __init__(self, source: str, target: str) -> None:
        super().__init__(source, target, tags=True)
        self._run_units: list[_RunUnits] = []

    @override
    def add(self, labels: LanguageLabels, pairs: Iterable[tuple[str, str]]) -> None:
        units = self._current_units(labels)
        texts = list(chain.from_iterable(pairs))
        units.sources += texts[::2]
        units.targets += texts[1::2]
        units.run.size += len(texts) // 2

    def build_entries(self) -> list[MemoryEntry]:
        """Return the translated pairs. Call `finish` first, which chooses among regional variants."""
        entries = []
        for units in self._run_units:
            if units.run.is_kept and units.sources:
                entries += units.build_entries()
        return entries

    @override
    def _add_finished(
        self, labels: LanguageLabels, source: str, target: str, origin: BilingualUnit | None
    ) -> None:
        units = self._current_units(labels)
        metadata = origin.metadata(labels) if origin else None
        if metadata:
            units.metadata[len(units.sources)] = metadata
        units.sources.append(source)
        units.targets.append(target)
        units.run.size += 1

    @override
    def _add_unfinished(self, labels: LanguageLabels, source: str) -> None:
        super()._add_unfinished(labels, source)
        units = self._current_units(labels)
        units.sources.append(source)
        units.targets.append("")

    def _current_units(self, labels: LanguageLabels) -> _RunUnits:
        run = self._current_run(labels)
        if not self._run_units or self._run_units[-1].run is not run:
            self._run_units.append(_RunUnits(run))
        return self._run_units[-1]


def _find_neighbours(texts: list[str]) -> tuple[list[str], list[str]]:
    """Return the nearest text before each text, and the nearest after it, skipping blank ones."""
    befores = ["", *texts[:-1]]
    afters = [*texts[1:], ""]
    blanks = [index for index, text in enumerate(texts) if not text.strip()]
    for index in blanks:
        if index + 1 < len(texts):
            befores[index + 1] = befores[index]
    for index in reversed(blanks):
        if index > 0:
            afters[index - 1] = afters[index]
    return befores, afters
