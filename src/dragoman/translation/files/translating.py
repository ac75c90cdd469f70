"""A file or a folder through a translator."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from dragoman.documents.document import Bilingual, Document, Unit
from dragoman.documents.formats import BINARY, GAMES
from dragoman.documents.games.game import CHARACTERS
from dragoman.documents.source import Source, read_source
from dragoman.engine import Hypothesis, Search, Speaker
from dragoman.errors import FileError
from dragoman.kernels.threads import ranges
from dragoman.markup.grammar import Placeholder, find_placeholders, placeholder_fault
from dragoman.markup.roles import NestingError
from dragoman.paths import Name
from dragoman.progress import stage, unseen
from dragoman.text.languages import fit
from dragoman.translation.context import context_at
from dragoman.translation.files.characters import Character, as_names, collect
from dragoman.translation.files.folders import mirror
from dragoman.translation.files.games import build_twin, documents_of
from dragoman.translation.files.job import Job, Supplied, carry_out, put_companions
from dragoman.translation.files.opening import Options
from dragoman.translation.files.record import digest
from dragoman.translation.files.summary import Summary
from dragoman.translation.translator import Translator, checked_search

_UNITS_AT_ONCE = 4000
_COUNTING = re.compile(r"[diu]$|count|num|total|\bn\b")


@dataclass(frozen=True)
class FileTranslator:
    translator: Translator
    search: Search
    options: Options
    sheet: Path | None = None  # of characters
    cast: Mapping[str, Character] = field(default_factory=dict)

    def translate(self, path: Path, out: Path | None) -> Summary:
        summary, options = Summary(), self.options
        if path.is_dir() and out is None:
            raise FileError(path, "is a folder; name one for its translation with -o")
        if (game := options.game(path, self.translator.target)) and out:
            documents = documents_of(game, out)
            named = self._with_cast(documents.values(), self.sheet or out / CHARACTERS, summary)
            build_twin(
                game, documents, out, partial(named._fill, game.format, summary), options.force, summary
            )
        elif path.is_dir() and out:
            mirror(
                path, out, options.format, partial(self._translate_member, summary), options.force, summary
            )
        else:
            self.translate_data(read_source(path, options.encoding), options.kind(path), out, summary)
        return summary

    def translate_data(self, source: Source, kind: str, out: Path | None, summary: Summary) -> None:
        if kind in BINARY and out is None:
            raise FileError(source.path, "is no text to print; name a file for its translation with -o")
        with _naming(source.path):
            document = self.options.opened(source, kind)
        has_cast = self.sheet or kind in (*GAMES, "xlsx")
        written = (self._with_cast([document], self.sheet, summary) if has_cast else self)._fill(
            kind, summary, document, out
        )
        if out:
            put_companions(written, out, self.options.force, summary)

    def _with_cast(self, documents: Collection[Document], sheet: Path | None, summary: Summary) -> Self:
        cast = collect(documents, sheet, self.translator.translate)
        if sheet and cast:
            summary.notes.append(
                f"The characters' names are in {sheet}; to change one, edit it and run this again."
            )
        return replace(self, translator=self.translator.with_names(as_names(cast, documents)), cast=cast)

    def _fill(self, kind: str, summary: Summary, document: Document, out: Path | None) -> Document:
        translator, path = self.translator, document.source.path
        stated = document.languages[0] if isinstance(document, Bilingual) else None
        if stated and translator.source and fit(stated, translator.source) is None:
            raise FileError(
                path, f"is in {stated}, and the model translates {translator.source}; use another"
            )
        maker = digest(
            f"{translator.fingerprint} {self.search} {kind} {self.options.fingerprint()} {self.cast}"
        )
        with _naming(path):
            return carry_out(
                Job(self._supply, "machine", maker, translator.target, self.options.force),
                document,
                kind,
                out,
                summary,
            )

    def _translate_member(self, summary: Summary, path: Path, kind: str, out: Path) -> None:
        with unseen():
            self.translate_data(read_source(path, self.options.encoding), kind, out, summary)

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
        speakers = [
            Speaker(unit.speaker, self.cast.get(unit.speaker, Character("")).gender) if unit.speaker else None
            for unit in units
        ]
        texts = [unit.source for unit in units]
        contexts = [context_at(texts, at, speakers[at], unit.context) for at, unit in enumerate(units)]
        found = [
            Hypothesis(self.cast[unit.source].translation, 0.0) if unit.source in self.cast else best
            for unit, (best, *_) in zip(
                units,
                self.translator.segments(texts, search, contexts),
                strict=True,
            )
        ]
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


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except NestingError as error:
        raise FileError(path, str(error)) from None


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
    path: Name,
    out: Name,
    *,
    format: str | None = None,
    encoding: str | None = None,
    force: bool = False,
    beam: int | None = None,
    font: Name | None = None,
    width: int | None = None,
    characters: Name | None = None,
) -> Summary:
    """Translate a file, a game, or a folder and all below it. Its malformed files are in `errors`."""
    search = checked_search(1, beam, False, None, 1)
    options = Options(format, encoding, force, Path(font) if font else None, width)
    return FileTranslator(translator, search, options, Path(characters) if characters else None).translate(
        Path(path), Path(out)
    )
