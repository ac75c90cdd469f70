"""The formats that can be translated."""

import importlib
from pathlib import Path

from dragoman.documents.document import Document
from dragoman.documents.games.nscripter.recognising import is_script
from dragoman.documents.source import Source
from dragoman.errors import DragomanError, FileError
from dragoman.text.compression import uncompressed_name

# Each format's class in this package, which is imported on demand, and the endings of its files.
FORMATS = {
    "lines": ("plain.Lines", ""),
    "text": ("plain.Paragraphs", ".txt"),
    "srt": ("subtitles.srt.Srt", ".srt"),
    "vtt": ("subtitles.vtt.WebVtt", ".vtt"),
    "ass": ("subtitles.ass.Ass", ".ass .ssa"),
    "po": ("po_document.PoDocument", ".po .pot"),
    "xliff": ("xliff_document.XliffDocument", ".xlf .xliff"),
    "html": ("html.Html", ".html .htm .xhtml"),
    "docx": ("docx.Docx", ".docx"),
    "renpy": ("games.renpy.translation_file.TranslationFile", ".rpy"),
    "kag": ("games.kag.script.KagScript", ".ks"),
    "nscripter": ("games.nscripter.script.NScript", ""),
    "xlsx": ("sheet.Sheet", ".xlsx"),
}
PLAIN = ("lines", "text")
GAMES = ("renpy", "kag", "nscripter")
BINARY = ("docx", "xlsx")
_BY_SUFFIX = {suffix: name for name, (_, suffixes) in FORMATS.items() for suffix in suffixes.split()}
_REMEDIES = {
    ".doc .odt .rtf .pdf": "save it as DOCX",
    ".sdlxliff .mqxliff .mxliff": "export it as plain XLIFF",
    ".tmx .xls .ods .pptx .epub .json .xml .yaml .yml .mo": "convert it to PO or XLIFF",
    ".rpa .rpyc .xp3 .nsa .sar": "give the game's whole folder",
}


def known_format(path: Path) -> str | None:
    return _BY_SUFFIX.get(uncompressed_name(path).suffix.lower())


def format_of(path: Path, asked: str | None = None) -> str:
    """A file of no known kind is lines of text."""
    if asked is not None:
        name = _BY_SUFFIX.get(f".{asked.lower()}", asked.lower())
        if name not in FORMATS:
            raise DragomanError(f"unknown format '{asked}'; --format takes {', '.join(FORMATS)}")
        return name
    for suffixes, remedy in _REMEDIES.items():
        if uncompressed_name(path).suffix.lower() in suffixes.split():
            raise FileError(path, f"this kind of file would be damaged; {remedy}, or add --format lines")
    return "nscripter" if is_script(path) else known_format(path) or "lines"


def why_untranslated(path: Path) -> str | None:
    """Say why a folder's file is only copied, if a person would expect its text to be translated."""
    try:
        format_of(path)
    except FileError:
        return "its format cannot be translated"
    return None


def check_output_name(out: Path, kind: str) -> None:
    """Refuse a name that promises another format than the translation has."""
    if (named := known_format(out)) and named != kind and named not in PLAIN:
        raise FileError(
            out, f"names another format, and the translation is {kind}, like its source; rename it"
        )


def open_document(source: Source, name: str) -> Document:
    module, _, kind = FORMATS[name][0].rpartition(".")
    document: Document = getattr(importlib.import_module(f"dragoman.documents.{module}"), kind)(source)
    return document
