"""Folders of corpus files."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.readers.bilingual import add_bilingual_file
from dragoman.corpus.readers.plain import Sides, add_sides, group_sides, has_side
from dragoman.corpus.readers.tables import UnclearTableError
from dragoman.errors import FileError
from dragoman.formats.registry import FormatSpec, corpus_spec, format_suffix
from dragoman.text.compression import is_compressed, uncompressed_name

log = logging.getLogger("dragoman")

_SYSTEM_LITTER = (".", "~$", "__MACOSX")
_NAMES_SHOWN = 5


def add_folder(folder: Path, collector: PairCollector, encoding: str | None) -> None:
    files = sorted(_walk(folder))
    groups = group_sides(path for path in files if not corpus_spec(path))
    group_at = {min(sides.values()): (prefix, sides) for prefix, sides in groups.items()}
    originals = _without_copies(files)
    read: set[Path] = set()
    for path in files:
        collector.document = str(path)
        if path in group_at:
            read.update(_add_group(*group_at[path], collector, encoding))
        elif path in originals and _add_file(path, originals[path], collector, encoding):
            read.add(path)
    unread = [path.relative_to(folder) for path in files if path not in read]
    if not read and not collector.found:
        holds = f"it holds {_some(unread)}" if unread else "it is empty"
        raise FileError(
            folder,
            f"has no corpus ({holds}); give TMX, XLIFF, PO, MO, TSV, CSV or XLSX files, "
            f"or pairs like a.{collector.source} and a.{collector.target}",
        )
    if read and unread:
        log.warning(
            f"{folder}: read {len(read):,} of {len(files):,} files. The others are copies, or hold no "
            f"{collector.source}-{collector.target} pairs: {_some(unread)}."
        )


def _add_group(prefix: Path, sides: Sides, collector: PairCollector, encoding: str | None) -> list[Path]:
    is_wanted = has_side(sides, collector.source, collector.target)
    if len(sides) == 1 and not is_wanted:  # Many extensions, such as .srt, are also language codes.
        return []
    read = add_sides(sides, collector, prefix, encoding)
    if is_wanted and not read:
        lacking = collector.target if has_side(sides, collector.source) else collector.source
        log.warning(f"Left out {_some(list(sides.values()))}: there is no {lacking} side.")
    return read


def _add_file(path: Path, spec: FormatSpec, collector: PairCollector, encoding: str | None) -> bool:
    try:
        return add_bilingual_file(path, spec, collector, encoding, is_named=False)
    except UnclearTableError as error:
        log.warning(f"Left out {error}.")
        return False


def _without_copies(files: list[Path]) -> dict[Path, FormatSpec]:
    """Find the bilingual files. One stands for the file compiled from it, and for its own archive."""
    specs = {path: spec for path in files if (spec := corpus_spec(path))}
    originals: dict[tuple[Path, str], Path] = {}
    for path in sorted(specs, key=lambda path: (bool(specs[path].compiled_from), is_compressed(path))):
        stem = uncompressed_name(path).with_suffix("")
        originals.setdefault((stem, specs[path].compiled_from or format_suffix(path)), path)
    return {path: specs[path] for path in originals.values()}


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise FileError(error.filename, f"cannot be read: {str(error.strerror).lower()}")

    visited = set()  # Links may lead in a circle.
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(_SYSTEM_LITTER))
        yield from (Path(parent, name) for name in names if not name.startswith(_SYSTEM_LITTER))


def _some(paths: list[Path]) -> str:
    more = f" and {len(paths) - _NAMES_SHOWN:,} more" if len(paths) > _NAMES_SHOWN else ""
    return ", ".join(map(str, paths[:_NAMES_SHOWN])) + more
