"""Reading the files that hold both languages, and folders of corpus files."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.readers.games import strip_pair
from dragoman.corpus.readers.plain import SideFiles, add_side_files, group_sides, has_side
from dragoman.corpus.readers.tables import UnclearTableError, add_tables
from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument
from dragoman.formats.pairs import CorpusFile
from dragoman.formats.registry import FormatSpec, corpus_spec, format_suffix, open_document
from dragoman.formats.source import read_source
from dragoman.text.compression import is_compressed, uncompressed_name

log = logging.getLogger("dragoman")

# These start the names of hidden files, of Microsoft Office's lock files, and of macOS's folders in archives.
_IGNORED_PREFIXES = (".", "~$", "__MACOSX")
_NAMES_SHOWN = 5


def add_bilingual_file(
    path: Path, spec: FormatSpec, collector: PairCollector, encoding: str | None, is_named: bool
) -> bool:
    """Give a file's pairs to the collector, and tell whether the file is in the wanted languages.

    `is_named` says that the user named this very file, as opposed to its folder.
    """
    if spec.pair_reader:
        read_pairs = resolve_name(spec.pair_reader)
        return bool(read_pairs(CorpusFile(path, collector, encoding, is_named)))
    if spec.is_table:
        return add_tables(path, collector, encoding)
    document = open_document(read_source(path, encoding), spec.name)
    if not isinstance(document, BilingualDocument):
        raise TypeError(f"the format {spec.name} has corpus suffixes, but no way to give pairs")
    return _add_document_units(document, collector)


def _add_document_units(document: BilingualDocument, collector: PairCollector) -> bool:
    stated_source, stated_target = document.languages
    target = stated_target or collector.target
    source = stated_source or collector.other_language(target)
    is_used = False
    for unit in document.units:
        pair = strip_pair(unit.source, unit.target, collector.tags)
        texts = {source: pair.source, target: pair.target}
        is_used |= collector.add_unit(texts, document.source.path, unit.finished and bool(unit.source))
    return is_used


def add_folder(folder: Path, collector: PairCollector, encoding: str | None) -> None:
    """Add every corpus in a folder and its subfolders, in order of name, and log the unused files."""
    files = sorted(_walk_visible_files(folder))
    groups = group_sides(path for path in files if not corpus_spec(path))
    prefix_by_first_side = {min(sides.values()): prefix for prefix, sides in groups.items()}
    bilingual_specs = _find_bilingual_files(files)
    used: set[Path] = set()
    for path in files:
        collector.document = str(path)
        if path in prefix_by_first_side:
            prefix = prefix_by_first_side[path]
            used.update(_add_side_group(prefix, groups[prefix], collector, encoding))
        elif path in bilingual_specs and _add_found_file(path, bilingual_specs[path], collector, encoding):
            used.add(path)

    unused = [path.relative_to(folder) for path in files if path not in used]
    if not used and not collector.seen_labels:
        contents = f"it holds {_list_paths(unused)}" if unused else "it is empty"
        raise FileError(
            folder,
            f"has no corpus ({contents}); give TMX, XLIFF, PO, MO, TSV, CSV or XLSX files, "
            f"or pairs like a.{collector.source} and a.{collector.target}",
        )
    if used and unused:
        log.warning(
            f"{folder}: read {len(used):,} of {len(files):,} files. The others are copies, or hold no "
            f"{collector.source}-{collector.target} pairs: {_list_paths(unused)}."
        )


def _add_side_group(
    prefix: Path, sides: SideFiles, collector: PairCollector, encoding: str | None
) -> list[Path]:
    """Add the plain files that share a prefix, and return those that were read."""
    is_wanted = has_side(sides, collector.source, collector.target)
    if len(sides) == 1 and not is_wanted:  # Many extensions, such as .srt, are also language codes.
        return []
    used = add_side_files(sides, collector, prefix, encoding)
    if is_wanted and not used:
        missing = collector.target if has_side(sides, collector.source) else collector.source
        log.warning(f"Left out {_list_paths(list(sides.values()))}: there is no {missing} side.")
    return used


def _add_found_file(path: Path, spec: FormatSpec, collector: PairCollector, encoding: str | None) -> bool:
    try:
        return add_bilingual_file(path, spec, collector, encoding, is_named=False)
    except UnclearTableError as error:
        log.warning(f"Left out {error}.")
        return False


def _find_bilingual_files(files: list[Path]) -> dict[Path, FormatSpec]:
    """Return the bilingual files with their formats, without compiled or compressed copies of others."""
    specs = {}
    for path in files:
        if spec := corpus_spec(path):
            specs[path] = spec
    # Originals sort before their copies, so `setdefault` keeps them.
    preferred_first = sorted(specs, key=lambda path: (bool(specs[path].compiled_from), is_compressed(path)))
    originals: dict[tuple[Path, str], Path] = {}
    for path in preferred_first:
        stem = uncompressed_name(path).with_suffix("")
        original_suffix = specs[path].compiled_from or format_suffix(path)
        originals.setdefault((stem, original_suffix), path)
    return {path: specs[path] for path in originals.values()}


def _walk_visible_files(folder: Path) -> Iterator[Path]:
    def raise_unreadable(error: OSError) -> None:
        raise FileError(error.filename, f"cannot be read: {str(error.strerror).lower()}")

    visited = set()  # Links are followed, and may lead in a circle.
    for parent, subfolders, names in os.walk(folder, onerror=raise_unreadable, followlinks=True):
        real_path = Path(parent).resolve()
        if real_path in visited:
            subfolders.clear()
            continue
        visited.add(real_path)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(_IGNORED_PREFIXES))
        yield from (Path(parent, name) for name in names if not name.startswith(_IGNORED_PREFIXES))


def _list_paths(paths: list[Path]) -> str:
    listing = ", ".join(map(str, paths[:_NAMES_SHOWN]))
    if len(paths) > _NAMES_SHOWN:
        listing += f" and {len(paths) - _NAMES_SHOWN:,} more"
    return listing
