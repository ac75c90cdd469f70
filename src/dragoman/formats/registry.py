"""The formats that can be translated."""

import importlib
import re
from pathlib import Path

from dragoman.errors import DragomanError, FileError
from dragoman.formats import unsupported
from dragoman.formats.document import Document
from dragoman.formats.games.nscripter.recognising import is_script
from dragoman.formats.source import Source
from dragoman.text.compression import read_bytes, uncompressed_name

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
    "markdown": ("markdown.document.Markdown", ".md .markdown"),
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


def known_format(path: Path) -> str | None:
    """Return the format that a file's ending names, if it is one that can be translated."""
    return _BY_SUFFIX.get(_ending(path))


def format_of(path: Path, asked: str | None = None) -> str:
    """Return a file's format, or refuse the file. Prose with an ending of no known kind is lines of text."""
    if asked is not None:
        name = _BY_SUFFIX.get(f".{asked.lower()}", asked.lower())
        if name not in FORMATS:
            raise DragomanError(f"unknown format '{asked}'; --format takes {', '.join(FORMATS)}")
        return name
    if is_script(path):
        return "nscripter"
    if refused := _unsupported_kind(path):
        raise FileError(path, f"is {refused.what}, and would be damaged; {refused.advice}")
    return "lines" if _is_kashmiri(path) else known_format(path) or "lines"


def why_untranslated(path: Path) -> str | None:
    """Say why a folder's file that is only copied holds untranslated text, or give None if it holds none."""
    if path.name.startswith((".", "~$")) or not path.is_file():
        return None
    try:
        kind = _unsupported_kind(path)
        opening = unsupported.opening_of(path)
    except FileError:
        return "cannot be read"
    if not opening.strip() or kind in (unsupported.MEDIA, unsupported.STYLE_SHEET):
        return None
    if _ending(path) == ".svg" and not re.search(rb"<(?:\w+:)?text[\s>]", read_bytes(path)):
        return None
    if kind:
        return f"is {kind.what}; {kind.advice}"
    if known_format(path) == "xlsx":
        return "is a workbook; only a sheet that `extract` made can be translated, on its own"
    is_binary = b"\0" in opening and not Source(path, opening).mark
    if is_binary and not known_format(path):
        return None
    return "holds text that a folder's translation leaves as it is; translate it on its own"


def check_output_name(out: Path, kind: str, source: Path | None = None) -> None:
    """Refuse a name that promises another format than the translation has. The source's ending never does."""
    if source and _ending(source) == _ending(out):
        return
    named = known_format(out)
    if named == "text":
        is_fitting = kind in (*PLAIN, "nscripter")
    else:
        is_fitting = named == kind or not (named or unsupported.by_name(out))
    if not is_fitting:
        endings = FORMATS[kind][1].split() or [".txt"]
        problem = f"names another format, and the translation is {kind}, like its source"
        raise FileError(out, f"{problem}; end the name in {endings[0]}")


def _ending(path: Path) -> str:
    return uncompressed_name(path).suffix.lower()


def _is_kashmiri(path: Path) -> bool:
    """Tell `test.ks` from a KAG script, which is not in Arabic or Devanagari letters without any tag."""
    if _ending(path) != ".ks":
        return False
    text = unsupported.opening_of(path).decode(errors="ignore")
    letters = len(re.findall(r"[\u0600-\u06ff\u0900-\u097f]", text))
    return 2 * letters > len(text) and not re.search(r"(?m)^[*@;#]|\[[a-z]+[] ]", text)


def _unsupported_kind(path: Path) -> unsupported.Unsupported | None:
    if known_format(path) not in (None, "text"):
        return None
    return unsupported.by_name(path) or unsupported.by_content(path)


def open_document(source: Source, name: str) -> Document:
    module, _, kind = FORMATS[name][0].rpartition(".")
    document: Document = getattr(importlib.import_module(f"dragoman.formats.{module}"), kind)(source)
    return document
