"""Filling a document with translations from any supplier, checking the result, and writing it."""

import codecs
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dragoman.documents.document import Bilingual, Document, Match, Translation, Unit, core_of
from dragoman.documents.formats import PLAIN, check_output_name
from dragoman.documents.source import Source, read_source
from dragoman.engine import Hypothesis
from dragoman.errors import FileError
from dragoman.markup.wrapping import visible
from dragoman.storage import write_bytes
from dragoman.text.compression import read_bytes
from dragoman.text.languages import fit
from dragoman.translation.files.copying import Copier
from dragoman.translation.files.earlier import REMEDY, Earlier, Reuse, recover
from dragoman.translation.files.record import (
    Author,
    Record,
    digest,
    keep_copy,
    read_record,
    write_record,
)
from dragoman.translation.files.summary import Flag, Summary
from dragoman.translation.files.verifying import open_again, verified_entries
from dragoman.translation.memory import Memory

_CHANGED_TWICE = "was changed both here and in the sheet; this one is kept"
_ORPHANED = "the source of this translation of yours has changed or gone; it is in the copy that is kept"


class Supplied(NamedTuple):
    found: Hypothesis | None
    finished: bool = False
    match: Match | None = None
    draft: str = ""  # which a proofreader has seen, and so may replace


@dataclass(frozen=True)
class Job:
    supply: Callable[[Sequence[Unit]], Sequence[Supplied]]
    author: Author
    maker: str  # equal where the supplier's work would be
    language: str | None
    force: bool = False


def is_translatable(unit: Unit) -> bool:
    """A catalogue needs even `%s: %s` copied, or it counts as untranslated."""
    return bool(unit.source if unit.key else any(map(str.isalpha, visible(unit.source))))


def needs_translation(unit: Unit) -> bool:
    return not unit.target and is_translatable(unit)


def carry_out(job: Job, document: Document, kind: str, out: Path | None, summary: Summary) -> Document:
    """Gives the result, as it reads back."""
    path = document.source.path
    if out:
        _check_name(out, kind)
    if out and out.is_file():
        document.check_replacing(read_source(out))
    is_in_place = bool(out and _is_same_file(document.source, out))
    is_tracked = bool(out and (out.is_file() or not out.exists()) and not is_in_place)
    old = read_bytes(out) if out and is_tracked and out.exists() else b""
    record = read_record(out) if out and old else None
    run = Record(input=digest(document.source.data), maker=job.maker)
    is_repeat = record and (record.input, record.maker) == (run.input, run.maker) and not job.force
    if out and is_repeat and not isinstance(document, Bilingual):
        summary.files += 1
        summary.kept += sum(map(needs_translation, document.units))
        return _open_earlier(document, Source(out, old), job.language)
    document = _prepared(document, job.language)
    earlier = Earlier(document)
    if out and old.strip() and not job.force:
        reuse = Reuse(
            job.author != "machine" or bool(record and record.maker == job.maker), job.author != "insert"
        )
        earlier = recover(document, _open_earlier(document, Source(out, old), job.language), record, reuse)
    done = Summary(files=1)
    translations, authors = _translations(job, earlier, done)
    done.flagged += [Flag(str(out), unit.line, _ORPHANED) for unit in earlier.orphans]
    data = earlier.document.write(translations, job.language)
    written = open_again(earlier.document, Source(out or path, data))
    entries = verified_entries(earlier.document, written, translations, authors)
    data = written.companions().get(out.name.lower(), data) if out and out.suffix.lower() == ".dat" else data
    if out is None:
        sys.stdout.buffer.write(data.removeprefix(codecs.BOM_UTF8) if kind in PLAIN else data)
    elif data != old or not out.exists():
        loses_source = is_in_place and not isinstance(document, Bilingual)
        if loses_source or (old.strip() and (earlier.orphans or _may_lose_work(old, record, job.force))):
            done.notes.append(f"{out} as it was before is kept as {keep_copy(out)}.")
        write_bytes(out, data)
    if out and is_tracked:
        write_record(out, Record(input=run.input, maker=run.maker, output=digest(data), entries=entries))
    summary.add(done)
    return written


def put_companions(written: Document, out: Path, force: bool, summary: Summary) -> None:
    for name, data in written.companions().items():
        if name != out.name.lower():
            with Copier(out.parent, force, summary) as copier:
                copier.put(data, out.with_name(name))
            summary.notes.append(
                f"The engine plays {out.with_name(name)}, if no other script lies beside it."
            )


def _may_lose_work(old: bytes, record: Record | None, force: bool) -> bool:
    """Only translations are carried over, and a person may have changed timings or styles too."""
    if record is None or record.output != digest(old):
        return True
    return force and any(entry.author in ("person", "insert") for entry in record.entries)


def _check_name(out: Path, kind: str) -> None:
    if out.is_dir():
        raise FileError(out, "is a folder; give -o the name of a file")
    check_output_name(out, kind)


def _is_same_file(source: Source, out: Path) -> bool:
    """A source that was made up, as a game's empty entries are, has the name of its output."""
    return source.path.exists() and out.exists() and source.path.samefile(out) and not source.is_made_up


def _is_other_language(document: Document, language: str | None) -> bool:
    stated = document.languages[1] if isinstance(document, Bilingual) else None
    return bool(
        stated and language and fit(stated, language) is None and any(unit.target for unit in document.units)
    )


def _prepared(document: Document, language: str | None) -> Document:
    if not isinstance(document, Bilingual):
        return document
    if _is_other_language(document, language):
        problem = f"has translations into {document.languages[1]}, and these are into {language}"
        raise FileError(document.source.path, f"{problem}; give its template, or another model")
    return document.prepare(language)


def _open_earlier(document: Document, source: Source, language: str | None) -> Document:
    try:
        old = document.reopen(source)
    except FileError as error:
        raise FileError(
            source.path, f"exists, and its translations cannot be read ({error}); {REMEDY}"
        ) from None
    if _is_other_language(old, language):
        raise FileError(source.path, f"holds translations into another language; {REMEDY}")
    return old


def _translations(
    job: Job, earlier: Earlier, summary: Summary
) -> tuple[dict[int, Translation], dict[int, Author]]:
    document, name = earlier.document, str(earlier.document.source.path)
    translations: dict[int, Translation] = {}
    authors = {number: kept.author for number, kept in earlier.kept.items()}
    for number, kept in earlier.kept.items():
        if kept.places:
            translations[number] = Translation(kept.places, finished=True)
        if not kept.is_exact:
            summary.flagged.append(
                Flag(name, document.units[number].line, "your edit is kept, but check its formatting")
            )
    done = {at for at, unit in enumerate(document.units) if at in authors or unit.target}
    waiting = [
        at
        for at, unit in enumerate(document.units)
        if (at not in done or job.author == "insert") and is_translatable(unit)
    ]
    summary.kept = len(done)
    # In a catalogue, an orphan's source is at hand: its text may only have moved, or changed a little.
    orphans = Memory((unit.source, unit.target) for unit in earlier.orphans)
    for number, (found, finished, match, draft) in zip(
        waiting, job.supply([document.units[at] for at in waiting]), strict=True
    ):
        unit = document.units[number]
        if earlier.orphans and unit.key and job.author == "machine":
            found, match = orphans.exact(unit.source) or found, orphans.closest(unit.source) or match
        if number in done:
            if found is None or found.text in (draft, core_of(unit.target)):
                continue
            if authors.get(number) != "machine" and (not draft or draft != core_of(unit.target)):
                summary.flagged += [Flag(name, unit.line, _CHANGED_TWICE)] * bool(draft)
                continue
            summary.kept -= 1
        if found is None:
            summary.flagged += [Flag(name, unit.line, "has no translation")] * (job.author == "insert")
            continue
        places, doubts = document.lay_out(unit, found.text), list(dict.fromkeys(found.doubts))
        if not document.accepts(unit, places):
            summary.flagged.append(
                Flag(name, unit.line, "left untranslated, as its markup could not be kept")
            )
            continue
        if unit.key or found.text != unit.source or number in done:
            translations[number] = Translation(places, finished and not doubts, match)
        is_moved = found.from_memory and bool(match and match.percent == 100 and earlier.orphans)
        authors[number] = "person" if is_moved else job.author
        summary.from_memory += found.from_memory
        summary.translated += not found.from_memory
        summary.flagged += [Flag(name, unit.line, "; ".join(doubts))] * bool(doubts)
    return translations, authors
