"""Reading the files that hold both languages, each in the way that its `FormatSpec` says."""

from pathlib import Path
from pkgutil import resolve_name

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.readers.games import strip_pair
from dragoman.corpus.readers.tables import add_tables
from dragoman.formats.document import BilingualDocument
from dragoman.formats.pairs import CorpusFile
from dragoman.formats.registry import FormatSpec, open_document
from dragoman.formats.source import read_source


def add_bilingual_file(
    path: Path, spec: FormatSpec, collector: PairCollector, encoding: str | None, is_named: bool
) -> bool:
    """Give a file's pairs to the collector, and tell whether the file is in the wanted languages.

    `is_named` says that the user named this very file, as opposed to its folder.
    """
    if spec.pair_reader:
        return bool(resolve_name(spec.pair_reader)(CorpusFile(path, collector, encoding, is_named)))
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
        pair = strip_pair(unit.source, unit.target, collector)
        texts = {source: pair.source, target: pair.target}
        is_used |= collector.add_unit(texts, document.source.path, unit.finished and bool(unit.source))
    return is_used
