"""Files that hold text and cannot be translated as they are, known by their ending or by their content.

Each has advice that is safe to follow. An ending that is also a language's code, such as `.pl` or `.ts`,
is in no list here, since `test.pl` is Polish and `build.pl` is Perl.
"""

import re
from pathlib import Path
from typing import NamedTuple

from dragoman.documents.source import Source
from dragoman.text.compression import open_binary, uncompressed_name

_OPENING_BYTES = 16_384
_LONGEST_LINE = 300  # Only this much of a line is looked at.


class Unsupported(NamedTuple):
    """A kind of file. `what` follows the word "is", and `remedy` is an instruction."""

    what: str
    remedy: str


def _through_po(what: str, tool: str) -> Unsupported:
    return Unsupported(what, f"convert it to PO or XLIFF with {tool}, translate that, and convert it back")


def _misnamed(what: str, name: str) -> Unsupported:
    return Unsupported(f"{what} under another ending", f"add --format {name}")


_CODE = Unsupported("source code", "extract its strings to a PO file, as xgettext does, and translate that")
_STRINGS = _through_po("a list of keys and values", "the Translate Toolkit")
_DATA = _through_po("structured data", "the Translate Toolkit or Okapi")
_XML = _through_po("XML", "itstool or Okapi")
_QT = _through_po("a Qt translation file", "lconvert")
_APPLE = Unsupported("a list of an app's strings", "export the localisations from Xcode, and give the XLIFF")
_MARKED_UP = _through_po("text with markup", "po4a")
_TEMPLATE = Unsupported("a template with code in it", "extract its strings to a PO file, and translate that")
_TABLE = Unsupported("a table", "copy the column of text into a .txt file, and translate that")
_OFFICE = Unsupported("a word processor's file", "save it as DOCX")
_PDF = Unsupported("a PDF or PostScript file", "give the document that it was made from, or save it as DOCX")
_PACKAGE = _through_po("a presentation, a book or a layout", "Okapi")
_SUBTITLES = Unsupported("a subtitle format that is not read", "convert it to SRT, WebVTT or ASS")
_OF_A_CAT_TOOL = Unsupported(
    "a translation tool's own file", "give the original document, or export plain XLIFF from that tool"
)
_MEMORY = Unsupported("a translation memory", "give it as --memory when you translate a document")
_TERMBASE = Unsupported("a termbase", "give it as --glossary when you translate a document")
_COMPILED = Unsupported("a compiled catalogue", "give the file that it was compiled from")
_OF_A_GAME = Unsupported("a game's archive or compiled script", "give the game's whole folder")
_MARKDOWN = _misnamed("Markdown", "markdown")
_ARCHIVE = Unsupported("an archive", "unpack it, and give the folder")
_TEST_SET = Unsupported("a test set in SGML", "take out its segments, one a line, and translate those")
STYLE_SHEET = Unsupported("a style sheet", "translate the pages that use it")
MEDIA = Unsupported("a picture, a sound or a font", "give a document or a text")

_ENDINGS = {
    _CODE: """.c .h .cc .cpp .cxx .hpp .java .kt .kts .scala .groovy .gradle .swift .dart .go .py .pyw .rb .pm
        .js .mjs .cjs .jsx .tsx .tjs .php .vb .vbs .sql .bash .zsh .ps1 .cmd .cmake .rpym .ipynb""",
    _STRINGS: ".properties .ini .cfg .conf .toml .ftl .desktop .env .rc .isl .dtd",
    _DATA: ".json .jsonl .ndjson .json5 .jsonc .arb .yaml .yml .resjson",
    _XML: ".xml .resx .resw .xaml .wxl .plist .svg .dita .ditamap .dbk .docbook .ui .glade .rss .xsl .xslt",
    _APPLE: ".strings .stringsdict .xcstrings .storyboard .xib",
    _MARKED_UP: ".tex .ltx .sty .bib .rst .adoc .asciidoc .texi .texinfo .pod .textile .typ .sgml",
    _TEMPLATE: ".mdx .vue .svelte .astro .jsp .aspx .cshtml .erb .ejs .hbs .twig .jinja .j2 .njk .liquid",
    _TABLE: ".csv .tsv .xls .xlsm .xlsb .ods .numbers",
    _OFFICE: ".doc .docm .dot .dotx .dotm .odt .ott .fodt .rtf .pages .wpd",
    _PDF: ".pdf .eps .xps .djvu",
    _PACKAGE: ".ppt .pptx .pptm .ppsx .odp .odg .vsdx .epub .mobi .idml .indd",
    _SUBTITLES: ".sbv .ttml .dfxp .sami .stl .lrc",
    _OF_A_CAT_TOOL: ".sdlxliff .mqxliff .mqxlz .mxliff .txlf .txml .ttx .sdlppx .sdlrpx",
    _MARKDOWN: ".mdown .mkdn .rmd .qmd",
    _MEMORY: ".tmx",
    _TERMBASE: ".tbx",
    _COMPILED: ".gmo .qm",
    _OF_A_GAME: ".rpa .rpyc .rpymc .xp3 .nsa .sar",
    _ARCHIVE: ".zip .7z .rar .tar .tgz .jar .apk",
    _TEST_SET: ".sgm",
    STYLE_SHEET: ".css .scss .sass .less",
    MEDIA: """.png .jpg .jpeg .gif .webp .avif .bmp .tif .tiff .ico .psd .mp3 .wav .ogg .opus .flac .m4a .mp4
        .mkv .webm .avi .mov .mpg .ttf .otf .ttc .woff .woff2 .eot""",
}
_BY_ENDING = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
_BY_NAME = {
    "cmakelists.txt": _CODE,
    "makefile": _CODE,
    "dockerfile": _CODE,
    "robots.txt": _STRINGS,
    "requirements.txt": _STRINGS,
}
_BY_MAGIC_NUMBER = {
    (b"%PDF-", b"%!PS"): _PDF,
    (b"{\\rtf", b"\xd0\xcf\x11\xe0"): _OFFICE,
    (b"PK\3\4",): _ARCHIVE,
    (b"\xde\x12\x04\x95", b"\x95\x04\x12\xde"): _COMPILED,
}
_DECLARATION = r"(?:<\?xml[^>]*+>\s*+)?(?:<!--.*?-->\s*+)?"
# No prose starts as these do. The first that matches counts.
_OPENINGS = {
    r"#! ?/|<\?php": _CODE,
    rf"{_DECLARATION}(?i:<!doctype html|<html[\s>])": _misnamed("HTML", "html"),
    rf"{_DECLARATION}<xliff\s": _misnamed("XLIFF", "xliff"),
    rf"{_DECLARATION}(?:<!DOCTYPE TS|<TS[\s>])": _QT,
    r"<\?xml\s|<!DOCTYPE\s|<(?:srcset|refset|resources)[\s>]": _XML,
    r"WEBVTT\s": _misnamed("WebVTT", "vtt"),
    r"\d++\s++\d++:\d++:\d++[,.]\d++ *+-->": _misnamed("SRT", "srt"),
    r"\[Script Info\]": _misnamed("ASS", "ass"),
    r"\{\d++\}\{\d++\}.*?\n\{\d++\}\{\d++\}|\d++:\d\d:\d\d\.\d++,\d++:\d\d": _SUBTITLES,
    r'(?:#[^\n]*+\s*+)*+msg(?:id|ctxt) "': _misnamed("a PO file", "po"),
    r'[\[\s]*+\{\s*+"[^"\n]*+"\s*+:|\[\s*+"[^"\n]*+"\s*+[,\]]': _DATA,
    r"(?:%[^\n]*+\s*+)*+\\(?:documentclass|chapter|(?:sub)*section|begin)\b[*\[{]": _MARKED_UP,
    r"""[.']\\"|\.TH \S|#\+\w++:""": _MARKED_UP,
    r"Scenarist_SCC|<(?i:sami)>": _SUBTITLES,
}
_COMMENT = re.compile(r"\s*+(?:#|//|/\*|\*[ /]|\*$|--[ -]|;|%[ %]|\(\*|(?i:rem) )")
_NAME = r"[A-Za-z_$@][\w$]*+(?:(?:\.|::|->)[A-Za-z_]\w*+)*+"
_STATEMENT = rf"""
      [{{}}()\[\];,\s]++$ | (?:end|fi|done|esac|else:?|try:|begin|pass)$
    | (?:}}\s*+)?[a-z@].*[{{]$
    | (?:[a-z]++\ )?{_NAME}!?\((?!e?s\)).*[)(,;]$
    | (?:(?:export|public|private|static|const|let|var|val|my|our|local|final|mut|int|string)\ )++
      [$@%]?\w++(?::\ ?[\w<>\[\]]++)?\ ?=
    | [$@]\w++\ ?[-+.]?= | (?:use|using|package|import|require|namespace)\ [\w.:]++;$
    | (?:import|export)\ .*\ from\ ["'] | from\ [\w.]++\ import\ \w | import\ [\w.]++$
    | (?:echo|print|printf|say|puts|die|return|print_\w++)\ (?:-\w\ )?["'$] | @?echo\ [A-Za-z]
    | (?:def|class|if|elif|for|while)\ .*[(\[_=].*:$ | (?:if|for|while)\ .*;\ ?(?:then|do)$
    | \((?:def[a-z]++|setq|require|provide|message)\ [\w'"] | return\ << | export\ default\  | 1;$
    | \w++\ ++=>\s | let\ .*\ = | return\b.{{0,60}};$
"""
_PAIR = r"""\[[\w .:"-]++\]$ | (?:"[^"]*+"|[A-Za-z_][\w.\[\]@/-]*+)\s*+=(?!=)"""
_MAPPING = r"""---$ | (?:-\ )?(?:["'][^"']++["']\ ?(?::|=>)|[a-z_][\w.-]*+:\d?)(?:\ |$)"""
_ROW = r"""[\w."-]++[,;](?:[A-Za-z"]|[\w.]++[,;]) | [^\t]++\t++\S"""


class _Syntax(NamedTuple):
    line: re.Pattern[str]
    share: float  # of the lines, comments apart
    least: int  # lines
    kind: Unsupported


def _syntax(pattern: str, share: float, least: int, kind: Unsupported) -> _Syntax:
    return _Syntax(re.compile(pattern, re.VERBOSE | re.ASCII), share, least, kind)


# A corpus of software messages has lines of all these kinds, but few.
_SYNTAXES = (
    _syntax(_STATEMENT, 0.3, 1, _CODE),
    _syntax(_STATEMENT, 0.1, 10, _CODE),
    _syntax(_PAIR, 0.5, 1, _STRINGS),
    _syntax(f"{_STATEMENT} | {_PAIR}", 0.5, 1, _CODE),
    _syntax(_MAPPING, 0.7, 2, _DATA),
    _syntax(r"\\[a-zA-Z]{2,}+\*?[{\[] | \.\.\ [\w-]++:: | \.[A-Z]{2}\b", 0.2, 2, _MARKED_UP),
    _syntax(r"(?:</?[\w:-]++(?:\s[^<>]*+)?/?>)++$", 0.3, 3, _XML),
)
# The format `text` keeps tabs, and a note in a .txt file may well have a few Markdown signs.
_SYNTAXES_UNLESS_TXT = (
    _syntax(_ROW, 1.0, 3, _TABLE),
    _syntax(r"```\w*+$ | .*\]\([^\s()]++\)", 0.1, 2, _MARKDOWN),
)


def by_name(path: Path) -> Unsupported | None:
    """Return the kind of file that a name promises, if that is one that cannot be translated."""
    name = uncompressed_name(path)
    return _BY_NAME.get(name.name.lower()) or _BY_ENDING.get(name.suffix.lower())


def opening_of(path: Path) -> bytes:
    """Return the first bytes of a file. A pipe gives none, since what is read from it would be lost."""
    if not path.is_file():
        return b""
    with open_binary(path) as stream:
        return stream.read(_OPENING_BYTES)


def by_content(path: Path) -> Unsupported | None:
    """Return the kind of a file whose first lines are syntax and not prose."""
    opening = opening_of(path)
    for magic_numbers, kind in _BY_MAGIC_NUMBER.items():
        if opening.startswith(magic_numbers):
            return kind
    # Syntax is ASCII, so the true encoding does not matter here.
    text = opening.decode(Source(path, opening).encoding, "replace").replace("\0", "")
    text = text.replace("\r", "\n").lstrip("\ufeff \t\n")
    for pattern, kind in _OPENINGS.items():
        if re.match(pattern, text, re.DOTALL):
            return kind
    lines = [line.strip()[:_LONGEST_LINE] for line in text.split("\n") if not _COMMENT.match(line)]
    lines = list(filter(None, lines[:-1] if len(opening) == _OPENING_BYTES and lines[1:] else lines))
    is_txt = uncompressed_name(path).suffix.lower() == ".txt"
    for syntax in _SYNTAXES if is_txt else _SYNTAXES + _SYNTAXES_UNLESS_TXT:
        count = sum(1 for line in lines if syntax.line.match(line))
        if count >= max(syntax.least, syntax.share * len(lines)):
            return syntax.kind
    return None
