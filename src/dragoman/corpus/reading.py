"""Reads a CORPUS: a prefix, two files, one bilingual file, a folder or a game."""

import gc
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.memory_entries import MemoryCollector, MemoryEntry
from dragoman.corpus.pairs import Corpus, NoPairsError, Pair
from dragoman.corpus.readers.bilingual import add_bilingual_file
from dragoman.corpus.readers.folders import add_folder
from dragoman.corpus.readers.games import add_game, add_two_copies, is_copy_of_game
from dragoman.corpus.readers.plain import Sides, add_sides, add_two_files, group_sides, has_side
from dragoman.corpus.readers.tables import UnclearTableError, add_tables
from dragoman.errors import DragomanError, FileError
from dragoman.formats.registry import corpus_spec, format_suffix
from dragoman.text.languages import parse_language
from dragoman.util.paths import StrPath

__all__ = [
    "Corpus",
    "MemoryEntry",
    "Pair",
    "open_corpora",
    "read_corpus",
    "read_memory_entries",
]


def read_corpus(
    spec: StrPath, source: str, target: str, encoding: str | None = None, tags: bool = False
) -> list[Pair]:
    """The pairs as the files have them: in order, not normalised, blank ones included."""
    return list(open_corpora([spec], source, target, encoding, tags))


def open_corpora(
    specs: Iterable[StrPath],
    source: str,
    target: str,
    encoding: str | None = None,
    tags: bool = False,
    keep_originals: bool = False,
) -> Corpus:
    """Read corpora one after another. `keep_originals` is for writing them again, with tags and metadata."""
    corpus = Corpus(parse_language(source), parse_language(target), keep_originals)
    for spec in specs:
        _collect(os.fspath(spec), PairCollector(corpus.source, corpus.target, tags, corpus), encoding)
    return corpus


def read_memory_entries(
    corpus: StrPath, source: str | None, target: str | None, encoding: str | None
) -> list[MemoryEntry]:
    """Return the translated pairs of a corpus in order, with their tags, dates and context."""
    if source is None or target is None:
        raise DragomanError("--memory needs languages, and this model has none; add --from and --to")
    collector = MemoryCollector(parse_language(source), parse_language(target))
    with _without_garbage_collection():
        _collect(os.fspath(corpus), collector, encoding)
        entries = collector.entries()
    if not entries:
        raise NoPairsError(corpus)
    return entries


def corpus_input_files(spec: str) -> list[Path]:
    """Those that it may stand for, but for a folder's."""
    named = [Path(spec), *_sides_of(Path(spec)).values(), *(_two_files(spec) if "," in spec else ())]
    return list(filter(Path.is_file, named))


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Entries make no cycles, and searching them for some takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _collect(name: str, collector: PairCollector, encoding: str | None) -> None:
    if not name.strip():
        raise DragomanError("the name of a corpus is empty; give a file, a folder or a prefix")
    collector.document = name
    try:
        _add_corpus(name, collector, encoding)
    except OSError as error:
        raise FileError(name, f"cannot be read: {str(error.strerror).lower()}") from None
    collector.finish(name)


def _add_corpus(name: str, collector: PairCollector, encoding: str | None) -> None:
    if name.startswith("opus:"):
        from dragoman.corpus.opus import fetch

        add_two_files(
            *fetch(name.removeprefix("opus:"), collector.source, collector.target), collector, "utf-8"
        )
        return
    path = Path(name)
    sides = {} if name.endswith(("/", os.sep)) else _sides_of(path)
    spec = corpus_spec(path)
    if spec and path.is_file():
        add_bilingual_file(path, spec, collector, encoding, is_named=True)
    elif has_side(sides, collector.source, collector.target) or (sides and not path.exists()):
        _add_prefix(path, sides, collector, encoding)
    elif path.is_dir():
        if not add_game(path, collector, encoding):
            add_folder(path, collector, encoding)
    elif path.exists():
        _add_other_file(path, collector, encoding)
    elif "," in name:
        source, target = _two_files(name)
        (add_two_copies if is_copy_of_game(source) else add_two_files)(source, target, collector, encoding)
    else:
        sides_wanted = f"{path.name}.{collector.source} and {path.name}.{collector.target}"
        raise FileError(path, f"no such file or folder, and no {sides_wanted} either; check the name")


def _two_files(name: str) -> tuple[Path, Path]:
    """`SRC,TGT`, where the names may have commas of their own."""
    cuts = [(Path(name[:at]), _second_path(name[at + 1 :])) for at, mark in enumerate(name) if mark == ","]
    return max(cuts, key=lambda cut: sum(path.exists() for path in cut))


def _second_path(name: str) -> Path:
    """The shell expands a tilde only at the start of a word."""
    return Path.home() / name[2:] if name.startswith("~/") else Path(name.lstrip())


def _sides_of(prefix: Path) -> Sides:
    if not prefix.name or not prefix.parent.is_dir():
        return {}
    stem = prefix.name.removesuffix(".")  # As the shell's completion leaves it.
    files = (
        path
        for path in sorted(prefix.parent.iterdir())
        if path.name.startswith(f"{stem}.") and not corpus_spec(path)
    )
    return group_sides(files).get(prefix.parent / stem, {})


def _add_prefix(prefix: Path, sides: Sides, collector: PairCollector, encoding: str | None) -> None:
    if not add_sides(sides, collector, prefix, encoding):
        wanted = f"{prefix.name}.{collector.source} and {prefix.name}.{collector.target}"
        found = ", ".join(sorted(path.name for path in sides.values()))
        raise FileError(prefix, f"needs {wanted}, but found {found}; check --from and --to")


def _add_other_file(path: Path, collector: PairCollector, encoding: str | None) -> None:
    problem = (
        "is not a corpus by itself; give both sides as SRC,TGT or by their common prefix, "
        "or a TMX, XLIFF, PO, MO, TSV, CSV or XLSX file"
    )
    if format_suffix(path) != ".txt":
        raise FileError(path, problem)
    try:  # Spreadsheets save tab-separated text as .txt.
        add_tables(path, collector, encoding)
    except UnclearTableError:
        raise FileError(path, f"{problem} with the languages in its header") from None
