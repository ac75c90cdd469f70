"""`extract` and `insert`: a document's way through a translator's own tool."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dragoman.documents.document import Bilingual, Document, Unit
from dragoman.documents.formats import format_of, known_format, open_document
from dragoman.documents.handover import HANDOVERS, Languages, Returned, numbered
from dragoman.documents.source import Source
from dragoman.errors import FileError
from dragoman.text.compression import read_bytes
from dragoman.text.lines import normalise, printable
from dragoman.text.segments import take_apart
from dragoman.translation.carrying import conform
from dragoman.translation.files.job import Job, Supplied, carry_out, needs_translation
from dragoman.translation.files.record import digest
from dragoman.translation.files.summary import Summary


def passages(path: Path, format: str | None, encoding: str | None) -> Iterator[str]:
    """As an engine would get them."""
    document = open_document(Source(path, read_bytes(path), encoding), format_of(path, format))
    for unit in filter(needs_translation, document.units):
        yield from (one.text for one in take_apart(unit.source).passages if any(map(str.isalpha, one.text)))


def extract(
    path: Path, out: Path, languages: Languages, format: str | None, encoding: str | None, force: bool
) -> Summary:
    """Translations that `out` has already are kept."""
    kind = _handover_format(out)
    if out.exists() and path.exists() and out.samefile(path):
        raise FileError(out, "is the input; give -o another name")
    units = _waiting(
        open_document(Source(path, read_bytes(path), encoding), format_of(path, format)), languages[1]
    )
    text = HANDOVERS[kind].write(path.name, units, languages)
    summary, job = (
        Summary(),
        Job(lambda units: [Supplied(None)] * len(units), "nobody", None, languages[1], force),
    )
    carry_out(job, open_document(Source(path, text.encode(errors="replace")), kind), kind, out, summary)
    summary.translated = len(units) - summary.kept
    return summary


def insert(
    path: Path,
    translated: Path,
    out: Path,
    language: str | None,
    format: str | None,
    encoding: str | None,
    force: bool,
) -> Summary:
    kind, data = format_of(path, format), read_bytes(translated)
    if out.exists() and out.samefile(translated):
        raise FileError(out, "holds the translations; give -o another name")
    returned: dict[str, dict[int, Returned]] = {}
    for one in HANDOVERS[_handover_format(translated)].read(Source(translated, data)):
        returned.setdefault(normalise(one.source), {})[one.occurrence] = one
    document = open_document(Source(path, read_bytes(path), encoding), kind)
    occurrences = {unit.key or id(unit): number for unit, number in numbered(_waiting(document, language))}
    if occurrences and not any(normalise(unit.source) in returned for unit in document.units):
        raise FileError(
            translated, f"has none of the segments of {path}; give the file that `extract` made from it"
        )

    def supply(units: Sequence[Unit]) -> list[Supplied]:
        return [
            _supplied(
                unit, returned.get(normalise(unit.source), {}), occurrences.get(unit.key or id(unit), 1)
            )
            for unit in units
        ]

    summary = Summary()
    carry_out(Job(supply, "insert", digest(data), language, force), document, kind, out, summary)
    return summary


def _supplied(unit: Unit, candidates: dict[int, Returned], occurrence: int) -> Supplied:
    """A repeated segment that was left empty takes the translation of its like."""
    one = next(
        (one for one in [candidates.get(occurrence), *candidates.values()] if one and one.target.strip()),
        None,
    )
    if one is None:
        return Supplied(None)
    found = conform(unit.source, printable(one.target.replace("\r\n", "\n")))
    return Supplied(found, one.finished)


def _waiting(document: Document, language: str | None) -> list[Unit]:
    prepared = document.prepare(language) if isinstance(document, Bilingual) else document
    return list(filter(needs_translation, prepared.units))


def _handover_format(path: Path) -> str:
    if (kind := known_format(path)) not in HANDOVERS:
        raise FileError(path, "segments travel as .po or .xliff; give it one of those endings")
    return kind
