"""Pairs from gettext catalogues, which say little about their languages."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

from dragoman.formats.pairs import CorpusFile
from dragoman.formats.po.catalogue import Catalogue
from dragoman.formats.po.parsing import read_mo, read_po
from dragoman.text.compression import uncompressed_name
from dragoman.text.languages import base_language, match_language, parse_language_label

log = logging.getLogger("dragoman")

_ENGLISH_WORDS = frozenset(["the", "of", "and", "not", "this", "you", "your", "with", "from", "that", "be"])


def read_po_pairs(file: CorpusFile) -> bool:
    """Give a PO file's messages to a corpus, and tell whether they are in the wanted languages."""
    return _read_pairs(file, read_po)


def read_mo_pairs(file: CorpusFile) -> bool:
    """Give an MO file's messages to a corpus, and tell whether they are in the wanted languages."""
    return _read_pairs(file, read_mo)


def _read_pairs(file: CorpusFile, read: Callable[[Path, str | None], Catalogue]) -> bool:
    path, sink, encoding, is_named = file
    wanted = (sink.source, sink.target)
    installed_as = _locale_folder(path)
    if installed_as and all(match_language(installed_as, language) is None for language in wanted):
        sink.note_language(installed_as)
        return False
    catalogue = read(path, encoding)
    language = installed_as or _stated_language(catalogue, path)
    stated = parse_language_label(
        catalogue.header.get("x-source-language", "")
    )  # Qt's tools write C for none.
    id_language = stated or "en"
    if not stated and is_named and not _may_be_english(catalogue, wanted):
        id_language = sink.other_language(language or sink.target)
        log.warning(f"{path} does not name the language of its ids; reading them as {id_language}.")
    if language is None:
        language = sink.other_language(id_language)
        log.warning(f"{path} has no Language in its header; reading its translations as {language}.")
    if sink.choose({id_language: "", language: ""}, path) is None:
        return False
    for message in catalogue.messages(catalogue.prefilling((id_language, language))):
        texts = {id_language: message.source, language: message.target}
        sink.add_unit(texts, path, bool(message.target), message)
    return True


def _locale_folder(path: Path) -> str | None:
    """Gettext itself goes by the folder, whatever the header says."""
    folder = path.absolute().parent
    return (
        folder.parent.name
        if folder.name == "LC_MESSAGES" and parse_language_label(folder.parent.name)
        else None
    )


def _stated_language(catalogue: Catalogue, path: Path) -> str | None:
    for field in ("language", "language-code"):
        if parse_language_label(label := catalogue.header.get(field, "")):
            return label
    # As in hr.po, django.hr.po, app-pt_BR.po and hr/app.po. Longer codes would match words like "app".
    for name in (uncompressed_name(path).stem, path.absolute().parent.name):
        found = re.search(r"(?:^|[._-])([a-z]{2}(?:[_-][A-Z][A-Za-z]{1,3})?(?:@\w+)?)$", name)
        if found and parse_language_label(found[1]):
            return found[1]
    return None


def _may_be_english(catalogue: Catalogue, wanted: tuple[str, str]) -> bool:
    """Ids are English by convention. Between two other languages, look before taking them for either."""
    if "en" in map(base_language, wanted):
        return True
    words = " ".join(entry.source for entry in catalogue.entries).lower().split()
    return sum(word in _ENGLISH_WORDS for word in words) > 0.02 * len(words)
