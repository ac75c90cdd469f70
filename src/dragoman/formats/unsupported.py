"""Files that hold text and cannot be translated as they are, known by their ending or by their content.

Each has advice that is safe to follow. The more a name promises prose, the more the content must show:
`.py` is enough alone, `.lua` needs a few signs, `.pl` must read like code, and `.txt` must leave no doubt.
"""

import re
from pathlib import Path
from typing import NamedTuple

from dragoman.formats.source import SourceFile
from dragoman.text.compression import open_binary, uncompressed_name

_OPENING_BYTES = 16_384
_LONGEST_LINE = 300  # Only this much of a line is looked at.


class Unsupported(NamedTuple):
    """A kind of file. `what` follows the word "is", and `remedy` is an instruction."""

    what: str
    remedy: str
    may_be_prose: bool = False  # It was judged by the look of its lines.

    @property
    def advice(self) -> str:
        """The remedy, and the way on if the file may have been misjudged."""
        if self.may_be_prose:
            return f"{self.remedy}. If it is prose after all, give it by itself with --format text"
        return self.remedy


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
_STORY = Unsupported("a story's script", "export its lines as PO or XLIFF, and translate that")
_MESSAGE = Unsupported(
    "a mail, a calendar or an address card", "copy its text into a .txt file, and translate that"
)
STYLE_SHEET = Unsupported("a style sheet", "translate the pages that use it")
MEDIA = Unsupported("a picture, a sound or a font", "give a document or a text")

_ENDINGS = {
    _CODE: """.c .h .cc .cpp .cxx .hpp .java .kt .kts .scala .groovy .gradle .swift .dart .go .py .pyw .rb .pm
        .js .mjs .cjs .jsx .tsx .tjs .php .vb .vbs .sql .bash .zsh .ps1 .cmd .cmake .rpym .ipynb
        .luau .coffee .psm1 .fish .applescript .nsis""",
    _STRINGS: ".properties .ini .cfg .conf .toml .ftl .desktop .env .rc .dtd",
    _DATA: ".json .jsonl .ndjson .json5 .jsonc .yaml .yml .resjson .hjson .neon",
    _XML: ".xml .resx .resw .xaml .wxl .plist .svg .dita .ditamap .dbk .docbook .ui .glade .rss .xsl .xslt",
    _APPLE: ".strings .stringsdict .xcstrings .storyboard .xib",
    _MARKED_UP: ".tex .ltx .sty .bib .rst .adoc .asciidoc .texi .texinfo .pod .textile .typ .sgml .mediawiki",
    _TEMPLATE: """.mdx .vue .svelte .astro .jsp .aspx .cshtml .erb .ejs .twig .jinja .j2 .njk .liquid
        .phtml .shtml .rhtml .gohtml .tmpl .mustache .handlebars .jinja2 .haml .slim .jade
        .razor .mjml .heex""",
    _STORY: ".yarn .twee .tw2 .dialogue",
    _MESSAGE: ".mbox .emlx .mhtml .ical .vcard",
    _TABLE: ".csv .tsv .xls .xlsm .xlsb .ods .numbers",
    _OFFICE: ".doc .docm .dot .dotx .dotm .odt .ott .fodt .rtf .pages .wpd",
    _PDF: ".pdf .eps .xps .djvu",
    _PACKAGE: ".ppt .pptx .pptm .ppsx .odp .odg .vsdx .epub .mobi .idml .indd",
    _SUBTITLES: ".sbv .ttml .dfxp .sami .stl",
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
# These are also the codes of languages, or what a corpus might end in: `test.lua` may be in Luba-Lulua.
_DOUBTFUL_ENDINGS = {
    _CODE: """.lua .tcl .nsh .nsi .iss .bat .ahk .nut .nim .elm .erl .exs .clj .scm .pas .bas .asm .awk
        .qml .gml""",
    _STRINGS: ".isl .lng .lang .msg .vdf .reg",
    _DATA: ".arb",
    _MARKED_UP: ".org .wiki",
    _TEMPLATE: ".tpl .pug .eex .hbs",
    _STORY: ".ink",
    _MESSAGE: ".eml .ics .vcf .mht",
    _SUBTITLES: ".sub .smi .lrc",
}
_BY_DOUBTFUL_ENDING = {
    ending: kind for kind, endings in _DOUBTFUL_ENDINGS.items() for ending in endings.split()
}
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
    r"BEGIN:V[A-Z]++\n": _MESSAGE,
    r"(?:(?:[\w-]++:|[ \t])[^\n]*+\n++)+?(?i:MIME-Version|Content-Type|Message-ID): *+[<1tm]": _MESSAGE,
    r"(?:l_[a-z]++|[a-z]{2}(?:[-_][A-Z]{2})?):\n++ ++[\w.]++:": _DATA,
    r"Scenarist_SCC|<(?i:sami)>": _SUBTITLES,
}
_COMMENT = re.compile(r"\s*+(?:#|//|/\*|\*[ /]|\*$|--[ -]|;|%[ %]|\(\*|(?i:rem) )")
_NAME = r"[A-Za-z_$@][\w$]*+(?:(?:\.|::|->)[A-Za-z_]\w*+)*+"
_STATEMENT = rf"""
      [{{}}()\[\];,\s]++$ | (?:fi|esac|else:|try:)$
    | (?:}}\s*+)?[a-z@].*[{{]$
    | (?:[a-z]++\ )?{_NAME}!?\((?!e?s\)).*[)(,;]$
    | (?:(?:export|public|private|static|const|let|var|val|my|our|local|final|mut|int|string)\ )++
      [$@%]?\w++(?::\ ?[\w<>\[\]]++)?\ ?=
    | [$@]\w++\ ?[-+.]?= | (?:use|using|package|import|require|namespace)\ [\w.:]++;$
    | (?:import|export)\ .*\ from\ ["'] | from\ [\w.]++\ import\ \w | import\ [\w.]++$
    | (?:echo|print|printf|say|puts|die|return|print_\w++)\ (?:-\w\ )?(?:["'].*["';]$|\$\D) | @?echo\ [A-Za-z]
    | (?:def|class|if|elif|for|while)\ .*[(\[_=].*:$ | (?:if|for|while)\ .*;\ ?(?:then|do)$
    | \((?:def[a-z]++|setq|require|provide|message)\ [\w'"] | return\ << | export\ default\  | 1;$
    | \w++\ ++=>\s | let\ .*\ = | return(?:\ \S++)?(?<=;)$ | (?:::\w++){{2}} | LangString\ \w
"""
# No sentence has a word such as `menu.open`, `MENU_OPEN` or `openFile`.
_KEY = r"(?=[\w.-]*?(?:[A-Za-z]_\w|[A-Za-z]\.[A-Za-z]{2}|[a-z]{2}[A-Z][a-z]))[\w.\[\]@/-]++"
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_SURE_PAIR = rf"""
      (?:{_KEY}|{_QUOTED}|\w*+\[(?:{_QUOTED}|'[^']*+'|\d++)\])\s*+=(?!=)
    | [A-Za-z]\w++=[^=\s] | \d++=[A-Za-z]{{2}}
    | (?:"[\w.\#:-]++(?<=\w)"\ |{_QUOTED}\t)\s*+{_QUOTED}\s*+(?:$|//|\[\$)      # Valve's games
    | [\w.-]++:\d\ "                                                            # Paradox's
"""
_PAIR = rf"{_SURE_PAIR} | [A-Za-z_][\w.\[\]@/-]++\s*+=(?!=)"
# A chat has names before colons too. Its names come again, and so a key is counted once.
_SURE_MAPPING = rf"""(?:-\ )?(?P<key>{_KEY}(?::\ |:$|\t)|["'][^"']++["']\ ?(?::|=>)|[A-Z]++_[A-Z_\d]++\ )"""
_MAPPING = r"""(?:-\ )?(?P<key>["'][^"']++["']\ ?(?::|=>)|[a-z_][\w.-]*+:)(?:\ (?![a-z]++,?\ )|$)"""
_MARKUP = r"\\[a-zA-Z]{2,}+\*?[{\[] | \.\.\ [\w-]++:: | \.[A-Z]{2}\b"
_TAGS = r"(?:</?[\w:-]++(?:\s[^<>]*+)?/?>)++$"
_PASSAGE = r"::\ ?\w | <<\w.*>>$ | .*\[\[[^\[\]]*?(?:->|\|) | ={2,}+\ ?\w++\ ?=*+$ | ->\ ?\w++$"
_ROW = r"""[\w."-]++[,;](?:[A-Za-z"]|[\w.]++[,;]) | [^\t]++\t++\S"""
# Prose has these lines as well as code has: captions such as [Music], rules, and words by themselves.
_NO_EVIDENCE = re.compile(r'\[[\w .:"-]++\]|---|"\w++"|end|done|else|begin|pass')
# What any syntax has, and few lines of prose.
_SIGN = re.compile(
    r"""
      [={}$\\|_] | :: | -> | <[\w/<%?] | \w\(["')\w] | \[\[ | \w"\s++" | \d:\d\d[:.]\d\d
    | ^(?: [\ \t*+\#@:.] | [A-Z][A-Z-]++[:;]\S | (?:From|To|Subject):\  | \w++\ ["'] )
    | ^(?:h[1-6]|p|div|doctype|extends|include)\b                               # Pug
    """,
    re.VERBOSE,
)
_SHARE_WITH_SIGNS = 0.1


class _Syntax(NamedTuple):
    line: re.Pattern[str]
    share: float  # of the lines, comments apart
    least: int  # lines
    kind: Unsupported

    def fits(self, lines: list[str]) -> bool:
        matches = [match for line in lines if (match := self.line.match(line))]
        count = len({match["key"] for match in matches}) if "key" in self.line.groupindex else len(matches)
        return count >= max(self.least, self.share * len(lines))


def _syntax(pattern: str, share: float, least: int, kind: Unsupported) -> _Syntax:
    return _Syntax(re.compile(pattern, re.VERBOSE | re.ASCII), share, least, kind._replace(may_be_prose=True))


# A corpus of software messages has lines of all these kinds, but few.
_SYNTAXES = (
    _syntax(_SURE_PAIR, 0.5, 1, _STRINGS),
    _syntax(_STATEMENT, 0.3, 1, _CODE),
    _syntax(_STATEMENT, 0.1, 10, _CODE),
    _syntax(_PAIR, 0.6, 1, _STRINGS),
    _syntax(f"{_STATEMENT} | {_PAIR}", 0.5, 2, _CODE),
    _syntax(_SURE_MAPPING, 0.6, 2, _DATA),
    _syntax(_MAPPING, 0.6, 2, _DATA),
    _syntax(_MARKUP, 0.2, 2, _MARKED_UP),
    _syntax(_TAGS, 0.3, 3, _XML),
    _syntax(_PASSAGE, 0.2, 2, _STORY),
    _syntax(_ROW, 1.0, 3, _TABLE),
    _syntax(r"```\w*+$ | .*\]\([^\s()]++\)", 0.1, 2, _MARKDOWN),
)
# The format `text` keeps tabs, and a note may well have a formula, a command or a few Markdown signs.
_SYNTAXES_OF_TXT = (
    _syntax(_SURE_PAIR, 0.6, 1, _STRINGS),
    _syntax(_PAIR, 0.8, 2, _STRINGS),
    _syntax(f"{_STATEMENT} | {_SURE_PAIR}", 0.6, 2, _CODE),
    _syntax(f"{_STATEMENT} | {_PAIR}", 0.25, 10, _CODE),
    _syntax(_SURE_MAPPING, 0.6, 2, _DATA),
    _syntax(_MAPPING, 0.8, 5, _DATA),
    _syntax(_MARKUP, 0.3, 3, _MARKED_UP),
    _syntax(_TAGS, 0.3, 3, _XML),
    _syntax(_PASSAGE, 0.3, 4, _STORY),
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
    text = opening.decode(SourceFile(path, opening).encoding, "replace").replace("\0", "")
    text = text.replace("\r", "\n").lstrip("\ufeff \t\n")
    for pattern, kind in _OPENINGS.items():
        if re.match(pattern, text, re.DOTALL):
            return kind
    lines = [line.rstrip()[:_LONGEST_LINE] for line in text.split("\n") if line.strip()]
    if len(opening) == _OPENING_BYTES and len(lines) > 1:
        lines.pop()  # It may be cut short.
    return _by_lines(lines, uncompressed_name(path).suffix.lower())


def is_kashmiri(path: Path) -> bool:
    """Tell `test.ks` from a KAG script, which is not in Arabic or Devanagari letters without any tag."""
    text = opening_of(path).decode(errors="ignore")
    letters = len(re.findall(r"[\u0600-\u06ff\u0900-\u097f]", text))
    return 2 * letters > len(text) and not re.search(r"(?m)^[*@;#]|\[[a-z]+[] ]", text)


def _has_signs(lines: list[str]) -> bool:
    """A long mail or story is mostly prose, and shows what it is in its first line or in a single jump."""
    signs = [bool(_SIGN.search(line)) for line in lines]
    has_jump = any(re.match(_PASSAGE, line, re.VERBOSE) for line in lines)
    return has_jump or any(signs[:1]) or sum(signs) > _SHARE_WITH_SIGNS * len(lines)


def _by_lines(lines: list[str], ending: str) -> Unsupported | None:
    if ending in _BY_DOUBTFUL_ENDING and _has_signs(lines):
        return _BY_DOUBTFUL_ENDING[ending]._replace(may_be_prose=True)
    telling = [line.lstrip() for line in lines if not _COMMENT.match(line)]
    telling = [line for line in telling if not _NO_EVIDENCE.fullmatch(line)]
    syntaxes = _SYNTAXES_OF_TXT if ending == ".txt" else _SYNTAXES
    return next((syntax.kind for syntax in syntaxes if syntax.fits(telling)), None)
