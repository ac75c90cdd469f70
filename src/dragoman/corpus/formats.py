"""The formats that hold both languages in one file."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dragoman.corpus.catalogues import add_catalogue
from dragoman.corpus.columns import add_tables
from dragoman.corpus.games import add_translation_file
from dragoman.corpus.pairing import Collector
from dragoman.formats.tmx import read_tmx
from dragoman.formats.tmx_writing import serialised
from dragoman.formats.xliff import read_xliff
from dragoman.text.compression import uncompressed_name

log = logging.getLogger("dragoman")


class CorpusFile(NamedTuple):
    path: Path
    collector: Collector
    encoding: str | None
    alone: bool  # Named by the user, not found in a folder.


def _add_tmx(file: CorpusFile) -> bool:
    used, unit = False, None
    for unit in read_tmx(file.path, file.collector.tags):
        used |= file.collector.add_unit(unit.texts, file.path, origin=unit)
    if used and unit and unit.header is not None:
        file.collector.corpus.headers[serialised(unit.header)] = None
    return used


def _add_xliff(file: CorpusFile) -> bool:
    collector = file.collector
    used, assumed = False, None
    for unit in read_xliff(file.path, collector.tags):
        source = unit.source_language or collector.other_language(unit.target_language or collector.target)
        target = unit.target_language or collector.other_language(source)
        if unit.translated and not (unit.source_language and unit.target_language):
            assumed = f"{source} to {target}"
        texts = {source: unit.source, target: unit.target}
        used |= collector.add_unit(texts, file.path, unit.translated, unit._replace(source_language=source))
    if used and assumed:
        log.warning(f"{file.path} does not name both its languages; reading it as {assumed}.")
    return used


def _add_catalogue(file: CorpusFile) -> bool:
    return add_catalogue(file.path, file.collector, file.encoding, file.alone)


def _add_table(file: CorpusFile) -> bool:
    return add_tables(file.path, file.collector, file.encoding)


# Each reader gives its pairs to the collector, and says whether the file is in the wanted languages.
READERS: dict[str, Callable[[CorpusFile], bool]] = {
    ".tmx": _add_tmx,
    ".xlf": _add_xliff,
    ".xliff": _add_xliff,
    ".sdlxliff": _add_xliff,
    ".mqxliff": _add_xliff,
    ".mxliff": _add_xliff,
    ".po": _add_catalogue,
    ".mo": _add_catalogue,
    ".rpy": lambda file: add_translation_file(file.path, file.collector, file.encoding),
    ".tsv": _add_table,
    ".tab": _add_table,
    ".csv": _add_table,
    ".xlsx": _add_table,
}


def format_suffix(path: Path) -> str:
    return uncompressed_name(path).suffix.lower()
