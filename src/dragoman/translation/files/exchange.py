"""`extract` and `insert`: the way of a document, or of a game, through a translator's own tool."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from dragoman.documents.document import Bilingual, Document, Unit
from dragoman.documents.formats import known_format, open_document
from dragoman.documents.handover import HANDOVERS, Handed, Languages, Returned, numbered
from dragoman.documents.source import Source
from dragoman.errors import FileError
from dragoman.markup.segments import take_apart
from dragoman.markup.transfer import conform
from dragoman.text.compression import read_bytes
from dragoman.text.lines import normalise, printable
from dragoman.translation.files.games import build_twin, documents_of
from dragoman.translation.files.job import (
    Job,
    Supplied,
    carry_out,
    is_translatable,
    needs_translation,
    put_companions,
)
from dragoman.translation.files.opening import Options
from dragoman.translation.files.record import digest
from dragoman.translation.files.summary import Summary


def passages(path: Path, options: Options) -> Iterator[str]:
    """As an engine would get them."""
    for _, unit, _ in _segments(_documents(path, None, options, Summary()), None):
        if needs_translation(unit):
            yield from (
                one.text for one in take_apart(unit.source).passages if any(map(str.isalpha, one.text))
            )


def extract(path: Path, out: Path, languages: Languages, options: Options) -> Summary:
    """Translations that `out` has already are kept."""
    kind, summary = _handover_format(out), Summary()
    if out.exists() and path.exists() and out.samefile(path):
        raise FileError(out, "is the input; give -o another name")
    segments = _segments(_documents(path, languages[1], options, summary), languages[1])
    handed = [one for one in segments if HANDOVERS[kind].has_drafts or not one.unit.target]
    source = Source(path, HANDOVERS[kind].write(path.name, handed, languages))
    job = Job(lambda units: [Supplied(None)] * len(units), "nobody", "", languages[1], options.force)
    carry_out(job, open_document(source, kind), kind, out, summary)
    summary.translated = len(handed) - summary.kept
    return summary


def insert(path: Path, translated: Path, out: Path, language: str | None, options: Options) -> Summary:
    data, summary = read_bytes(translated), Summary()
    if out.exists() and out.samefile(translated):
        raise FileError(out, "holds the translations; give -o another name")
    returned: dict[str, dict[int, Returned]] = {}
    is_table = translated.suffix.lower() in (".csv", ".tsv")
    for one in HANDOVERS["xlsx" if is_table else _handover_format(translated)].read(Source(translated, data)):
        returned.setdefault(normalise(one.source), {})[one.occurrence] = one
        language = language or one.language
    game = options.game(path, language)
    kind = game.format if game else options.kind(path)
    documents = documents_of(game, out) if game else {Path(path.name): options.document(path)}
    segments = _segments(documents, language)
    if any(not one.unit.target for one in segments) and not any(
        normalise(one.unit.source) in returned for one in segments
    ):
        raise FileError(
            translated, f"has none of the segments of {path}; give the file that `extract` made from it"
        )
    occurrences = {unit.key or id(unit): occurrence for _, unit, occurrence in segments}

    def supply(units: Sequence[Unit]) -> list[Supplied]:
        return [
            _supplied(
                unit, returned.get(normalise(unit.source), {}), occurrences.get(unit.key or id(unit), 1)
            )
            for unit in units
        ]

    job = Job(supply, "insert", digest(f"{digest(data)} {options.fingerprint()}"), language, options.force)
    if game:
        build_twin(
            game,
            documents,
            out,
            lambda one, twin: carry_out(job, one, kind, twin, summary),
            options.force,
            summary,
        )
    else:
        put_companions(
            carry_out(job, documents[Path(path.name)], kind, out, summary), out, options.force, summary
        )
    return summary


def _supplied(unit: Unit, candidates: dict[int, Returned], occurrence: int) -> Supplied:
    """A repeated segment that was left empty takes the translation of its like, unless it has one."""
    likes = [candidates.get(occurrence), *(() if unit.target else candidates.values())]
    if (one := next((one for one in likes if one and one.target.strip()), None)) is None:
        return Supplied(None)
    text, draft = (printable(cell.replace("\r\n", "\n")) for cell in (one.target, one.draft))
    return Supplied(
        None if unit.target and text == draft else conform(unit.source, text), one.finished, draft=draft
    )


def _documents(path: Path, language: str | None, options: Options, summary: Summary) -> dict[Path, Document]:
    if (game := options.game(path, language)) is None:
        return {Path(path.name): options.document(path)}
    documents = documents_of(game, None)
    summary.errors += game.errors
    return documents


def _segments(documents: Mapping[Path, Document], language: str | None) -> list[Handed]:
    prepared = {
        path: one.prepare(language) if isinstance(one, Bilingual) else one for path, one in documents.items()
    }
    return list(
        numbered(
            (path.as_posix(), list(filter(is_translatable, one.units))) for path, one in prepared.items()
        )
    )


def _handover_format(path: Path) -> str:
    if (kind := known_format(path)) not in HANDOVERS:
        raise FileError(path, "segments travel as .po, .xliff or .xlsx; give it one of those endings")
    return kind
