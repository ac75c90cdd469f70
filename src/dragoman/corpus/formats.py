"""The formats that hold both languages in one file."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dragoman.corpus.catalogues import add_catalogue
from dragoman.corpus.columns import add_tables
from dragoman.corpus.games import add_translation_file
from dragoman.corpus.pairing import Collector
from dragoman.documents.tmx import read_tmx
from dragoman.documents.xliff import read_xliff
from dragoman.text.compression import uncompressed_name

log = logging.getLogger("dragoman")


class Request(NamedTuple):
    path: Path
    collector: Collector
    encoding: str | None
    alone: bool  # Named by the user, not found in a folder.


def _add_tmx(request: Request) -> bool:
    used = False
    for unit in read_tmx(request.path, request.collector.tags):
        used |= request.collector.add_unit(unit.texts, request.path)
    return used


def _add_xliff(request: Request) -> bool:
    collector = request.collector
    used, assumed = False, None
    for unit in read_xliff(request.path, collector.tags):
        source = unit.source_language or collector.other_language(unit.target_language or collector.target)
        target = unit.target_language or collector.other_language(source)
        if unit.translated and not (unit.source_language and unit.target_language):
            assumed = f"{source} to {target}"
        used |= collector.add_unit({source: unit.source, target: unit.target}, request.path, unit.translated)
    if used and assumed:
        log.warning(f"{request.path} does not name both its languages; reading it as {assumed}.")
    return used


def _add_catalogue(request: Request) -> bool:
    return add_catalogue(request.path, request.collector, request.encoding, request.alone)


def _add_table(request: Request) -> bool:
    return add_tables(request.path, request.collector, request.encoding)


# Each reader gives its pairs to the collector, and says whether the file is in the wanted languages.
READERS: dict[str, Callable[[Request], bool]] = {
    ".tmx": _add_tmx,
    ".xlf": _add_xliff,
    ".xliff": _add_xliff,
    ".sdlxliff": _add_xliff,
    ".mqxliff": _add_xliff,
    ".mxliff": _add_xliff,
    ".po": _add_catalogue,
    ".mo": _add_catalogue,
    ".rpy": lambda request: add_translation_file(request.path, request.collector, request.encoding),
    ".tsv": _add_table,
    ".tab": _add_table,
    ".csv": _add_table,
    ".xlsx": _add_table,
}


def format_suffix(path: Path) -> str:
    return uncompressed_name(path).suffix.lower()
