"""A file, a folder or a game through a translator."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from dragoman.engines.base import DecodeOptions
from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, Document
from dragoman.formats.games.base import CHARACTER_SHEET, Game
from dragoman.formats.registry import FORMATS
from dragoman.formats.source import SourceFile, read_source
from dragoman.markup.roles import NestingError
from dragoman.project.characters import Character, as_names, collect
from dragoman.project.corrections import Languages
from dragoman.project.documents import DocumentOptions, update, write_document
from dragoman.project.fill import Drafter, check_source_language
from dragoman.project.folders import mirror
from dragoman.project.games import build_twin, documents_of, working_on_twin
from dragoman.project.plan import FillJob, differ
from dragoman.project.project import Project
from dragoman.project.summary import Summary
from dragoman.translate.translator import Translator, decode_options
from dragoman.util.paths import StrPath


@dataclass(frozen=True)
class FileTranslator:
    translator: Translator
    search: DecodeOptions
    options: DocumentOptions
    sheet: Path | None = None  # of characters
    cast: Mapping[str, Character] = field(default_factory=dict)

    def translate(self, path: Path, out: Path | None) -> Summary:
        """Translate whatever `path` is. Without `out`, a document goes to standard output."""
        summary, options = Summary(), self.options
        if path.is_dir() and out is None:
            raise FileError(path, "is a folder; name one for its translation with -o")
        game = options.open_game(path, self.translator.target)
        if game and out:
            self._translate_game(game, Project(out, self._languages, options.force), summary)
        elif path.is_dir() and out:
            project = Project(out, self._languages, options.force)
            mirror(
                path, project, options.format, self._open, partial(self._member, project, summary), summary
            )
        else:
            self.translate_document(
                read_source(path, options.encoding), options.format_name(path), out, summary
            )
        return summary

    def translate_document(self, source: SourceFile, kind: str, out: Path | None, summary: Summary) -> None:
        """Translate one document that has been read already."""
        if FORMATS[kind].is_binary and out is None:
            raise FileError(source.path, "is no text to print; name a file for its translation with -o")
        with _naming(source.path):
            document = self.options.parse(source, kind)
            has_cast = self.sheet or FORMATS[kind].names_speakers
            named = self._with_cast([document], self.sheet, summary) if has_cast else self
            job = named._job(document, self.options.force)
            write_document(document, kind, out, job, self._languages, self.options.force, summary)

    @property
    def _languages(self) -> Languages:
        return self.translator.source, self.translator.target

    def _open(self, path: Path, kind: str) -> Document:
        with _naming(path):
            return self.options.parse(read_source(path, self.options.encoding), kind)

    def _member(self, project: Project, summary: Summary, document: Document, kind: str, out: Path) -> None:
        has_cast = self.sheet or FORMATS[kind].names_speakers
        named = self._with_cast([document], self.sheet, summary) if has_cast else self
        with _naming(document.source.path):
            update(project, document, kind, out, named._job(document, self.options.force), summary)
        summary.add_skipped(document.source.path, document.skipped)

    def _translate_game(self, game: Game, project: Project, summary: Summary) -> None:
        documents = documents_of(game, project.out)
        if not self.options.force and not project.has_records:
            texts = [unit.source for document in documents.values() for unit in document.units]
            check_source_language(self.translator, texts, game.folder)
        with working_on_twin(game, documents, project):
            named = self._with_cast(documents.values(), self.sheet or project.out / CHARACTER_SHEET, summary)
            project.gather_corrections({project.out / path: _given(one) for path, one in documents.items()})

            def fill(document: Document, out: Path) -> Document:
                # The game as a whole is in the model's language, though one script may quote another.
                with _naming(document.source.path):
                    return update(project, document, game.format, out, named._job(document, True), summary)

            build_twin(game, documents, project, fill, summary)

    def _with_cast(self, documents: Collection[Document], sheet: Path | None, summary: Summary) -> Self:
        cast, notes = collect(documents, sheet, self.translator)
        summary.notes += [note for note in notes if note not in summary.notes]
        return replace(self, translator=self.translator.with_names(as_names(cast, documents)), cast=cast)

    def _job(self, document: Document, trusts_language: bool) -> FillJob:
        translator, path = self.translator, document.source.path
        stated = document.languages[0] if isinstance(document, BilingualDocument) else None
        if differ(stated, translator.source):
            raise FileError(
                path, f"is in {stated}, and the model translates {translator.source}; use another"
            )
        drafter = Drafter(translator, self.search, self.cast, None if trusts_language else path)
        return FillJob(
            drafter, drafter.maker, self.options.fingerprint(), translator.capabilities.pseudo_localisation
        )


def _given(document: Document) -> Callable[[], Document]:
    return lambda: document


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except NestingError as error:
        raise FileError(path, str(error)) from None


def translate_file(
    translator: Translator,
    path: StrPath,
    out: StrPath,
    *,
    format: str | None = None,
    encoding: str | None = None,
    force: bool = False,
    beam: int | None = None,
    font: StrPath | None = None,
    width: int | None = None,
    characters: StrPath | None = None,
) -> Summary:
    """Translate a file, a game, or a folder and all below it. Its malformed files are in `errors`."""
    search = decode_options(1, beam, False, None, 1)
    options = DocumentOptions(format, encoding, force, Path(font) if font else None, width)
    files = FileTranslator(translator, search, options, Path(characters) if characters else None)
    return files.translate(Path(path), Path(out))
