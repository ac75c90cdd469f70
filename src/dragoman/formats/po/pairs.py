"""Reading gettext catalogues as a corpus. They say little about their languages, so those are inferred."""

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
_MIN_ENGLISH_SHARE = 0.02
# This finds the language in hr.po, django.hr.po, app-pt_BR.po and hr/app.po. A longer code could be "app".
_LANGUAGE_IN_NAME = re.compile(r"(?:^|[._-])([a-z]{2}(?:[_-][A-Z][A-Za-z]{1,3})?(?:@\w+)?)$")


def read_po_pairs(file: CorpusFile) -> bool:
    """Give a PO file's messages to a corpus, and tell whether they are in the wanted languages."""
    return _read_pairs(file, read_po)


def read_mo_pairs(file: CorpusFile) -> bool:
    """Give an MO file's messages to a corpus, and tell whether they are in the wanted languages."""
    return _read_pairs(file, read_mo)


def _read_pairs(file: CorpusFile, read_catalogue: Callable[[Path, str | None], Catalogue]) -> bool:
    path, sink, encoding, is_named = file
    wanted_languages = (sink.source, sink.target)
    locale = _find_locale_folder(path)
    if locale and all(match_language(locale, language) is None for language in wanted_languages):
        sink.note_language(locale)
        return False
    catalogue = read_catalogue(path, encoding)
    language = locale or _find_translation_language(catalogue, path)
    # Qt's tools write C for no language, which is not a valid label.
    stated_id_language = parse_language_label(catalogue.header.get("x-source-language", ""))
    id_language = stated_id_language or "en"
    if not stated_id_language and is_named and not _ids_may_be_english(catalogue, wanted_languages):
        id_language = sink.other_language(language or sink.target)
        log.warning(f"{path} does not name the language of its ids; reading them as {id_language}.")
    if language is None:
        language = sink.other_language(id_language)
        log.warning(f"{path} has no Language in its header; reading its translations as {language}.")
    if sink.choose(dict.fromkeys([id_language, language]), path) is None:
        return False
    for pair in catalogue.pairs(catalogue.find_prefilling((id_language, language))):
        sink.add_unit({id_language: pair.source, language: pair.target}, path, bool(pair.target), pair)
    return True


def _find_locale_folder(path: Path) -> str | None:
    """Return `hr` for `hr/LC_MESSAGES/app.po`. Gettext itself goes by that, whatever the header says."""
    folder = path.absolute().parent
    locale = folder.parent.name
    return locale if folder.name == "LC_MESSAGES" and parse_language_label(locale) else None


def _find_translation_language(catalogue: Catalogue, path: Path) -> str | None:
    for field in ("language", "language-code"):
        label = catalogue.header.get(field, "")
        if parse_language_label(label):
            return label
    for name in (uncompressed_name(path).stem, path.absolute().parent.name):
        match = _LANGUAGE_IN_NAME.search(name)
        if match and parse_language_label(match[1]):
            return match[1]
    return None


def _ids_may_be_english(catalogue: Catalogue, wanted_languages: tuple[str, str]) -> bool:
    """Tell whether the ids are English, as is the convention. Between other languages, words decide."""
    if "en" in map(base_language, wanted_languages):
        return True
    words = " ".join(entry.source for entry in catalogue.entries).lower().split()
    return sum(word in _ENGLISH_WORDS for word in words) > _MIN_ENGLISH_SHARE * len(words)
