"""Where the paragraphs, headings, cells and HTML blocks of a Markdown file are.

markdown-it gives only their lines. It knows few extensions, so their markers are first rewritten as the
CommonMark that is laid out alike: a footnote as a list item, a template's tag on its own line as a heading.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from dragoman.errors import FileError
from dragoman.formats.document import SkippedText
from dragoman.formats.source import SourceFile

MAX_NESTING = 60  # A quote counts once, and a list twice.
FILLER = "\ue000"
_TEMPLATE = re.compile(r"(?<!\\)(?:\{\{[^\n`]{1,300}?\}\}+|\{%[^\n`]{1,300}?%\})")
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n ?(?=[\w\"'#{-]).*?\n ?(?:---|\.\.\.)[ \t]*$|\+\+\+[ \t]*\n.*?\n ?\+\+\+", re.S | re.M
)
_SHOWN_FIELD = re.compile(
    r"^ ?(title|subtitle|description|summary|excerpt|abstract|caption|linkTitle|sidebar_label)\s*[:=]", re.M
)
_MARGIN = re.compile(r"[ \t>]*+")
_BREAK = "#"  # An empty heading ends a paragraph, and holds nothing.
_ITEM = "-   "
# Each marker, with the text after it as a group, and what takes its place.
_MARKERS = [
    (re.compile(r"\[\^[^\]\s]++\]:[ \t]*+(.*)"), _ITEM),
    (re.compile(r":[ \t]++(.+)"), _ITEM),
    (re.compile(r'(?:!!!|\?\?\?\+?|===(?=[+!]* "))[+!]* ++(?=\S)[\w -]*+(?:"(.*)")?[ \t]*'), f"{_ITEM}# "),
    (re.compile(rf":{{3,}}+ ?(?:[\w-]++\[(.*)\]|[\w-]++ ++((?!\{{[^{FILLER}]).+)|.*)"), "# "),
    (re.compile(r"\[![\w-]++\][+-]?(?:[ \t]++(.*))?"), "# "),
    (re.compile(r"\*\[[^\]]++\]:[ \t]*+(.*)"), "# "),
]
_LINE_OF_CODE = re.compile(
    r"""(?:\{%(?:(?!%\}).)*+%\}\s*+|\{\{[<%](?:(?!\}\}).)*+\}\}\s*+)++ | \{:.*\}
    | \[TOC\] | \[\[_?(?i:toc)_?\]\] | --8<--.* | \([\w-]++\)= | <[a-z]++\s(?=[^<>]*\bmarkdown\b)[^<>]*+>""",
    re.VERBOSE,
)
# What lies between such lines is code or a formula.
_OPENS_CODE = re.compile(r"\$\$(?!.*\$\$)|\{%-? *(?:highlight|comment)\b|\{\{[<%] *highlight\b")
_CLOSES_CODE = re.compile(r"\$\$|\{%-? *end(?:highlight|comment)\b|\{\{[<%] */highlight\b")
_FENCE = re.compile(r"(?:(?:[-+*]|\d++[.)]) ++)?(`{3,}+(?!.*`)|~{3,}+)")
_SHOWN_FENCE = re.compile(r"mermaid|plantuml|\{(?:note|tip|hint|warning|important|caution|admonition)\}")
_BEFORE_TEXT = re.compile(r"""\[[ xX]\][ \t]+|(?:<a (?:id|name)="[^"<>]*+"></a>[ \t]*+)++""")
_AFTER_TEXT = re.compile(r"[ \t]\{:?[ \t]*[#.][^{}\n]{1,200}+\}$")


class Kind(Enum):
    PARAGRAPH = auto()
    HEADING = auto()
    UNDERLINED = auto()  # a heading too
    LABEL = auto()  # the title of a note or a tab
    CELL = auto()
    FIRST_CELL = auto()  # of a row that has no bar before it
    HTML = auto()
    DEFINITION = auto()  # of a link


class Block(NamedTuple):
    kind: Kind
    start: int
    end: int


@cache
def _parser() -> MarkdownIt:
    options = {"inline_definitions": True, "maxNesting": MAX_NESTING + 3}
    return MarkdownIt("commonmark", options).enable("table").disable("inline")


class Layout:
    """The blocks of a file. Both of its texts are as long as the source's, and their lines end in LF."""

    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self.skipped: list[SkippedText] = []
        self.environment: dict[str, Any] = {}  # markdown-it's, with the links that are defined
        text = source.text.replace("\0", "\ufffd")
        lines = re.split(r"\r\n?|\n", text)
        self._starts = [0, *(ending.end() for ending in re.finditer(r"\r\n?|\n", text))]
        self._lines = [_TEMPLATE.sub(_filled, line) for line in lines]
        self._labels: set[int] = set()
        self._margins: list[tuple[int, int]] = []
        rewritten = self._rewritten(lines)
        self.blocks = list(self._read(_parser().parse("\n".join(rewritten), self.environment)))
        # Without the signs of quotes in the margins of a block's later lines.
        self.text = self._without_margins(text.replace("\r\n", "\n ").replace("\r", "\n"))
        # Also without the inside of templates' expressions, which may have any signs.
        self.masked = _TEMPLATE.sub(_filled, self.text)

    def part(self, start: int, end: int) -> str:
        """Return a stretch of the text."""
        return self.text[start:end]

    def _rewritten(self, lines: list[str]) -> Iterator[str]:
        front_matter = self._front_matter(lines)
        yield from [""] * front_matter
        last_closing = max(
            (number for number, line in enumerate(lines) if _CLOSES_CODE.search(line)), default=0
        )
        fence = ""
        is_code = False
        for number in range(front_matter, len(lines)):
            margin = _MARGIN.findall(lines[number])[0]
            rest = lines[number][len(margin) :].rstrip()
            if not is_code and (fence or _FENCE.match(rest)):
                fence = _fence_after(rest, fence)
                yield self._lines[number]
            elif is_code or (number < last_closing and _OPENS_CODE.match(rest)):
                is_code = not (is_code and _CLOSES_CODE.search(rest))
                yield margin + _BREAK
            elif _LINE_OF_CODE.fullmatch(rest):
                yield margin + _BREAK
            else:
                yield margin + self._without_marker(number, self._lines[number][len(margin) :])

    def _front_matter(self, lines: list[str]) -> int:
        """Count its lines, and name those that a site would show."""
        match = _FRONT_MATTER.match("\n".join(lines))
        if not match or not re.search(r"[:=]", match[0]):
            return 0
        for number, line in enumerate(match[0].split("\n"), 1):
            if field := _SHOWN_FIELD.match(line):
                self.skipped.append(SkippedText(number, f"the front matter's {field[1]} is not translated"))
        return match[0].count("\n") + 1

    def _without_marker(self, number: int, line: str) -> str:
        for marker, replacement in _MARKERS:
            if match := marker.fullmatch(line):
                if "#" in replacement:
                    self._labels.add(number)
                return replacement + "".join(match.groups(""))
        return line

    def _read(self, tokens: list[Token]) -> Iterator[Block]:
        column = 0  # where the last cell of a row ends
        for before, token in zip([None, *tokens], tokens, strict=False):
            first, after = token.map or (0, 0)
            if token.level > MAX_NESTING + 1:
                problem = f"quotes and lists are nested over {MAX_NESTING // 2} deep; check the indents"
                raise FileError(self._source.path, problem, first + 1)
            if token.type == "tr_open":
                column = 0
            elif token.type == "fence" and (name := _SHOWN_FENCE.match(token.info.strip())):
                self.skipped.append(
                    SkippedText(first + 1, f"the text in a {name[0]} block is not translated")
                )
            elif token.type == "definition":
                yield Block(Kind.DEFINITION, self._starts[first], self._end_of(after - 1))
            elif token.type == "html_block":
                yield Block(Kind.HTML, *self._span(token.content.rstrip(), first))
            elif token.type == "inline" and before and token.content and before.tag in ("th", "td"):
                block = self._cell(token.content, first, column)
                column = block.end - self._starts[first]
                yield block
            elif token.type == "inline" and before and token.content:
                yield self._prose(self._kind(before, first), *self._span(token.content, first))

    def _kind(self, opening: Token, line: int) -> Kind:
        if opening.type == "paragraph_open":
            return Kind.PARAGRAPH
        if not opening.markup.startswith("#"):
            return Kind.UNDERLINED
        return Kind.LABEL if line in self._labels else Kind.HEADING

    def _end_of(self, line: int) -> int:
        return self._starts[line] + len(self._lines[line])

    def _span(self, content: str, first: int) -> tuple[int, int]:
        """Find a block's content, each line of which ends a line of the file, or nearly."""
        start = end = self._starts[first]
        for number, line in enumerate(content.split("\n"), first):
            words = line.strip(" \t")
            offset = self._starts[number] + max(0, self._lines[number].rfind(words))
            if number == first:
                start = offset
            else:
                self._margins.append((self._starts[number], offset))
            end = offset + len(words)
        return start, end

    def _cell(self, content: str, line: int, column: int) -> Block:
        written = content.replace("|", "\\|")
        column = max(0, self._lines[line].find(written, column))
        kind = Kind.CELL if self._lines[line].find("|", 0, column) >= 0 else Kind.FIRST_CELL
        return Block(kind, self._starts[line] + column, self._starts[line] + column + len(written))

    def _prose(self, kind: Kind, start: int, end: int) -> Block:
        """Leave out a task's box, a heading's anchor and a list of attributes."""
        text = self._source.text
        if before := _BEFORE_TEXT.match(text, start, end):
            start = before.end()
        if after := _AFTER_TEXT.search(text, max(start, end - 220), end):
            end = start + len(text[start : after.start()].rstrip(" \t"))
        return Block(kind, start, end)

    def _without_margins(self, text: str) -> str:
        parts = []
        position = 0
        for start, end in self._margins:
            parts += [text[position:start], " " * (end - start)]
            position = end
        return "".join([*parts, text[position:]])


def _filled(template: re.Match[str]) -> str:
    return "{" + FILLER * (len(template[0]) - 2) + "}"


def _fence_after(line: str, fence: str) -> str:
    """Return the fence of the code block that is open after a line, or nothing."""
    if fence:
        return "" if line.startswith(fence) and not line.strip(fence[0]) else fence
    return str(_FENCE.findall(line)[0])
