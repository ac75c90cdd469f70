"""`extract` and `insert`: the way of a document, or of a game, through a translator's own tool."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dragoman.errors import FileError
from dragoman.formats.bilingual_export import (
    ExportedSegment,
    ReturnedSegment,
    find_exchange,
    find_returned_exchange,
    number_repeats,
)
from dragoman.formats.document import BilingualDocument, Document, TextUnit
from dragoman.formats.games.base import Game
from dragoman.formats.registry import open_document
from dragoman.formats.source import SourceFile, read_source
from dragoman.markup.masking import mask
from dragoman.project.corrections import Corrections, Languages
from dragoman.project.documents import DocumentOptions, update, write_document
from dragoman.project.games import add_remarks, build_twin, documents_of, working_on_twin
from dragoman.project.inserter import Inserter
from dragoman.project.plan import FillJob, prepared
from dragoman.project.project import Project
from dragoman.project.segment import (
    Author,
    OutputRecord,
    Segment,
    digest,
    is_translatable,
    key_of,
    written_of,
)
from dragoman.project.summary import Summary
from dragoman.text.compression import read_bytes
from dragoman.util.outputs import check_distinct_paths


def untranslated_passages(path: Path, options: DocumentOptions) -> Iterator[str]:
    """Give the text that waits for a translation, as an engine would get it."""
    for document in _documents(path, options.open_game(path, None), options).values():
        for unit in prepared(document, None).units:
            if not unit.target and is_translatable(unit):
                texts = (passage.text for passage in mask(unit.source).runs)
                yield from (text for text in texts if any(map(str.isalpha, text)))


def extract(
    path: Path, out: Path, languages: Languages, options: DocumentOptions, translation: Path | None = None
) -> Summary:
    """Write the segments of `path` into a file for a translator. Translations in `out` are kept.

    A sheet also shows the segments as they stand in `translation`, with their states and flags.
    """
    kind, exchange = find_exchange(out)
    summary = Summary()
    check_distinct_paths([out], filter(None, [path, translation]))
    if translation and not exchange.has_drafts:
        raise FileError(out, "cannot show a translation for proofreading; end its name in .xlsx")
    game = options.open_game(path, languages[1])
    documents = _documents(path, game, options, translation)
    if exchange.has_drafts:
        handed = _with_drafts(documents, translation or path, bool(game), languages, bool(translation))
    else:
        handed = [row for row in _rows(documents, languages[1]) if not row.unit.target]
    source = SourceFile(path, exchange.write(path.name, handed, languages))
    write_document(
        open_document(source, kind), kind, out, FillJob(_fill_nothing), languages, options.force, summary
    )
    summary.translated = len(handed) - summary.kept
    if game:
        add_remarks(game, summary)
    else:
        summary.add_skipped(path, documents[Path(path.name)].skipped)
    return summary


def insert(
    path: Path, translated: Path, out: Path, language: str | None, options: DocumentOptions
) -> Summary:
    """Put the translations of a returned file into the translation of `path`."""
    data, summary = read_bytes(translated), Summary()
    check_distinct_paths([out], [translated])
    kind, exchange = find_returned_exchange(translated)
    source = SourceFile(translated, data)
    record = (
        Project(translated.parent, (None, None), name=translated.name).record_of(translated) or OutputRecord()
    )
    returned = list(exchange.read(source))
    if record.segments and not exchange.has_drafts:
        returned = _with_suggestions(returned, open_document(source, kind), record)
    language = language or next((row.language for row in returned if row.language), None)
    game = options.open_game(path, language)
    documents = documents_of(game, out) if game else {Path(path.name): options.read_document(path)}
    rows = _rows(documents if game or options.force else _as_in_output(documents, out, language), language)
    inserter = Inserter(
        returned, rows, _origin(translated, out), translated.stat().st_mtime_ns, record.is_trial
    )
    if not all(row.unit.target for row in rows) and not any(inserter.has(row.unit) for row in rows):
        raise FileError(
            translated, f"has none of the segments of {path}; give the file that `extract` made from it"
        )
    job, languages = FillJob(inserter, digest(data), options.fingerprint()), (None, language)
    if game:
        project = Project(out, languages, options.force)

        def fill(document: Document, twin: Path) -> Document:
            return update(project, document, game.format, twin, job, summary)

        with working_on_twin(game, documents, project):
            build_twin(game, documents, project, fill, summary)
    else:
        write_document(
            documents[Path(path.name)], options.format_name(path), out, job, languages, options.force, summary
        )
    summary.flagged += inserter.unused(translated)
    return summary


def _with_suggestions(
    rows: Sequence[ReturnedSegment], handed: Document, record: OutputRecord
) -> list[ReturnedSegment]:
    """PO and XLIFF do not say which entries are still a model's, but their record does."""
    drafts = {(one.key, one.written): one for one in record.segments if one.author is Author.MACHINE}
    if len(rows) != len(handed.units):
        return list(rows)
    marked = []
    for row, unit in zip(rows, handed.units, strict=True):
        if draft := drafts.get((key_of(unit), written_of(unit))):
            row = row._replace(suggestion=row.target, flags="; ".join(draft.flags), is_approved=False)
        marked.append(row)
    return marked


def _as_in_output(
    documents: Mapping[Path, Document], out: Path, language: str | None
) -> Mapping[Path, Document]:
    """A template gets the plural forms that its translation has."""
    [(name, document)] = documents.items()
    if isinstance(document, BilingualDocument) and out.is_file():
        # An output that cannot be read is reported when it is merged.
        with suppress(FileError):
            return {name: document.prepare(language).inherit(document.reopen(read_source(out)), ())}
    return documents


def _fill_nothing(
    _units: Sequence[TextUnit], segments: Sequence[Segment], _corrections: Corrections
) -> list[Segment]:
    return list(segments)


def _origin(translated: Path, out: Path) -> str:
    """Two proofreaders may return files of one name, so its folder is a part of it."""
    try:
        name = os.path.relpath(translated, out.parent)
    except ValueError:  # Windows has no path from one drive to another.
        name = str(translated.absolute())
    return os.fsencode(name).decode(errors="replace")


def _documents(
    path: Path, game: Game | None, options: DocumentOptions, translation: Path | None = None
) -> dict[Path, Document]:
    return documents_of(game, translation) if game else {Path(path.name): options.read_document(path)}


def _rows(documents: Mapping[Path, Document], language: str | None) -> list[ExportedSegment]:
    rows = [
        ExportedSegment(name.as_posix(), unit)
        for name, document in documents.items()
        for unit in prepared(document, language).units
        if is_translatable(unit)
    ]
    return number_repeats(rows)


def _with_drafts(
    documents: Mapping[Path, Document], translation: Path, is_game: bool, languages: Languages, is_named: bool
) -> list[ExportedSegment]:
    """Unless another is named, the input may be its own translation, as a catalogue or a Ren'Py game is."""
    if is_named and not translation.exists():
        raise FileError(translation, "no such translation; name the output of `dragoman translate`")
    project = Project(
        translation if is_game else translation.parent, languages, name="" if is_game else translation.name
    )
    outputs = {name: translation / name if is_game else translation for name in documents}
    is_own = project.has_records and all(
        isinstance(document, BilingualDocument) for document in documents.values()
    )
    if not is_named and not is_own:
        return _rows(documents, languages[1])
    project.prepare(list(outputs.values()))
    rows = []
    for name, document in documents.items():
        for unit, segment in project.review(document, outputs[name]):
            if is_translatable(unit) and not segment.is_orphan:
                is_copied = segment.failed and segment.target == unit.source
                draft = replace(unit, target="" if is_copied else segment.target)
                rows.append(
                    ExportedSegment(
                        name.as_posix(), draft, state=segment.state, flags="; ".join(segment.flags)
                    )
                )
    return number_repeats(rows)
