"""A file or a folder through a translator."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dragoman.documents.document import Bilingual, Unit
from dragoman.documents.formats import format_of, open_document
from dragoman.documents.source import Source
from dragoman.engine import Hypothesis, Search
from dragoman.errors import FileError
from dragoman.kernels.threads import ranges
from dragoman.progress import stage, unseen
from dragoman.text.compression import read_bytes
from dragoman.text.languages import fit
from dragoman.text.placeholders import Placeholder, find_placeholders, placeholder_fault
from dragoman.text.roles import NestingError
from dragoman.translation.files.folders import mirror
from dragoman.translation.files.job import Job, Supplied, carry_out
from dragoman.translation.files.record import digest
from dragoman.translation.files.summary import Summary
from dragoman.translation.translator import Translator, checked_search

_UNITS_AT_ONCE = 4000
_COUNTING = re.compile(r"[diu]$|count|num|total|\bn\b")


@dataclass(frozen=True)
class FileTranslator:
    translator: Translator
    search: Search
    format: str | None = None
    encoding: str | None = None
    force: bool = False

    def translate(self, path: Path, out: Path | None) -> Summary:
        summary = Summary()
        if not path.is_dir():
            kind = format_of(path, self.format)
            self.translate_data(Source(path, read_bytes(path), self.encoding), kind, out, summary)
        elif out is None:
            raise FileError(path, "is a folder; name one for its translation with -o")
        else:
            mirror(path, out, self.format, partial(self._translate_member, summary), self.force, summary)
        return summary

    def translate_data(self, source: Source, kind: str, out: Path | None, summary: Summary) -> None:
        if kind == "docx" and out is None:
            raise FileError(source.path, "is no text to print; name a file for its translation with -o")
        translator = self.translator
        try:
            document = open_document(source, kind)
            stated = document.languages[0] if isinstance(document, Bilingual) else None
            if stated and translator.source and fit(stated, translator.source) is None:
                raise FileError(
                    source.path, f"is in {stated}, and the model translates {translator.source}; use another"
                )
            maker = digest(f"{translator.fingerprint} {self.search} {kind} {self.encoding}")
            carry_out(
                Job(self._supply, "machine", maker, translator.target, self.force),
                document,
                kind,
                out,
                summary,
            )
        except NestingError as error:
            raise FileError(source.path, str(error)) from None

    def _translate_member(self, summary: Summary, path: Path, kind: str, out: Path) -> None:
        with unseen():
            self.translate_data(Source(path, read_bytes(path), self.encoding), kind, out, summary)

    def _supply(self, units: Sequence[Unit]) -> list[Supplied]:
        found: list[Hypothesis] = []
        with stage("Translating", len(units)) if len(units) > _UNITS_AT_ONCE // 20 else unseen() as advance:
            for start, stop in ranges(len(units), _UNITS_AT_ONCE):
                found += self._translate_units(
                    units[start:stop], replace(self.search, seed=self.search.seed + start * 2**32)
                )
                advance(stop - start)
        memory = self.translator.memory
        return [
            # A memory has two forms of a plural at most.
            Supplied(
                one,
                one.from_memory and unit.count is None,
                memory.closest(unit.source) if memory and unit.key and not one.from_memory else None,
            )
            for unit, one in zip(units, found, strict=True)
        ]

    def _translate_units(self, units: Sequence[Unit], search: Search) -> list[Hypothesis]:
        """A plural form is translated with a real number in it, for the endings that go with it."""
        found = [best for best, *_ in self.translator.segments([unit.source for unit in units], search)]
        counters = {
            at: piece
            for at, unit in enumerate(units)
            if not found[at].from_memory and (piece := _counter(unit))
        }
        counted = [
            f"{units[at].source[: piece.start]}{units[at].count}{units[at].source[piece.end :]}"
            for at, piece in counters.items()
        ]
        for (at, piece), (one, *_) in zip(
            counters.items(), self.translator.segments(counted, search), strict=True
        ):
            around = re.split(rf"(?<![\w.,%{{]){units[at].count}(?![\w}}$]|[.,]\d)", one.text)
            text = piece.text.join(around)
            if len(around) == 2 and not placeholder_fault(units[at].source, text):
                found[at] = replace(one, text=text)
        return found


def _counter(unit: Unit) -> Placeholder | None:
    variables = (
        [piece for piece in find_placeholders(unit.source) if piece.kind == "variable"]
        if unit.count is not None
        else []
    )
    likely = (
        variables if len(variables) == 1 else [piece for piece in variables if _COUNTING.search(piece.text)]
    )
    return likely[0] if len(likely) == 1 else None


def translate_file(
    translator: Translator,
    path: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    format: str | None = None,
    encoding: str | None = None,
    force: bool = False,
    beam: int | None = None,
) -> Summary:
    """Translate a file, or a folder and all below it. A folder's malformed files are listed in `errors`."""
    search = checked_search(1, beam, False, None, 1)
    return FileTranslator(translator, search, format, encoding, force).translate(Path(path), Path(out))
