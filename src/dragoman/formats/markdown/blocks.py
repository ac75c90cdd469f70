"""Finding the paragraphs, headings, cells and HTML blocks of a Markdown file.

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
FILLER = "\ue000"  # It masks the inside of a template's expression.
_LINE_END = re.compile(r"\r\n?|\n")
_TEMPLATE = re.compile(r"(?<!\\)(?:\{\{[^\n`]{1,300}?\}\}+|\{%[^\n`]{1,300}?%\})")
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n ?(?=[\w\"'#{-]).*?\n ?(?:---|\.\.\.)[ \t]*$|\+\+\+[ \t]*\n.*?\n ?\+\+\+", re.S | re.M
)
_VISIBLE_FIELD = re.compile(
    r"^ ?(title|subtitle|description|summary|excerpt|abstract|caption|linkTitle|sidebar_label)\s*[:=]", re.M
)
_MARGIN = re.compile(r"[ \t>]*+")
_EMPTY_HEADING = "#"  # It ends a paragraph, and holds nothing.
_LIST_ITEM = "-   "
# Each marker, with the text after it as a group, and what takes its place.
_MARKERS = [
    (re.compile(r"\[\^[^\]\s]++\]:[ \t]*+(.*)"), _LIST_ITEM),
    (re.compile(r":[ \t]++(.+)"), _LIST_ITEM),
    (
        re.compile(r'(?:!!!|\?\?\?\+?|===(?=[+!]* "))[+!]* ++(?=\S)[\w -]*+(?:"(.*)")?[ \t]*'),
        f"{_LIST_ITEM}# ",
    ),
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
_VISIBLE_FENCE = re.compile(r"mermaid|plantuml|\{(?:note|tip|hint|warning|important|caution|admonition)\}")
_CHECKBOX_OR_ANCHOR = re.compile(r"""\[[ xX]\][ \t]+|(?:<a (?:id|name)="[^"<>]*+"></a>[ \t]*+)++""")
_TRAILING_ATTRIBUTES = re.compile(r"[ \t]\{:?[ \t]*[#.][^{}\n]{1,200}+\}$")
_MAX_ATTRIBUTES_LENGTH = 220


class BlockKind(Enum):
    """The kind of a block, which decides how its text is read and escaped."""

    PARAGRAPH = auto()
    HEADING = auto()
    SETEXT_HEADING = auto()  # one that is underlined
    LABEL = auto()  # the title of a note or a tab
    CELL = auto()
    FIRST_CELL = auto()  # of a row that has no bar before it
    HTML = auto()
    DEFINITION = auto()  # of a link


class Block(NamedTuple):
    """A block, with the offsets of its content in the file."""

    kind: BlockKind
    start: int
    end: int


@cache
def _block_parser() -> MarkdownIt:
    options = {"inline_definitions": True, "maxNesting": MAX_NESTING + 3}
    return MarkdownIt("commonmark", options).enable("table").disable("inline")


class BlockLayout:
    """The blocks of a file, and two copies of its text with the same offsets and with LF as the line end.

    `text` has spaces for the quote markers before a block's later lines. `masked` also hides the inside of
    template expressions, which may hold any characters.
    """

    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self.skipped: list[SkippedText] = []
        self.environment: dict[str, Any] = {}  # markdown-it's, with the links that are defined
        text = source.text.replace("\0", "\ufffd")
        lines = _LINE_END.split(text)
        self._line_starts = [0, *(line_end.end() for line_end in _LINE_END.finditer(text))]
        self._masked_lines = [_TEMPLATE.sub(_mask_template, line) for line in lines]
        self._label_lines: set[int] = set()
        self._margins: list[tuple[int, int]] = []
        commonmark = "\n".join(self._rewrite_extensions(lines))
        self.blocks = list(self._read_blocks(_block_parser().parse(commonmark, self.environment)))
        self.text = self._blank_margins(text.replace("\r\n", "\n ").replace("\r", "\n"))
        self.masked = _TEMPLATE.sub(_mask_template, self.text)

    def part(self, start: int, end: int) -> str:
        """Return `text` between two offsets."""
        return self.text[start:end]

    def _rewrite_extensions(self, lines: list[str]) -> Iterator[str]:
        """Yield a line of CommonMark for each line of the file."""
        body_start = self._read_front_matter(lines)
        yield from [""] * body_start
        closing_lines = (index for index, line in enumerate(lines) if _CLOSES_CODE.search(line))
        last_closing_line = max(closing_lines, default=0)
        fence = ""
        is_in_code = False
        for index in range(body_start, len(lines)):
            margin = _MARGIN.findall(lines[index])[0]
            content = lines[index][len(margin) :].rstrip()
            if is_in_code:
                is_in_code = not _CLOSES_CODE.search(content)
                yield margin + _EMPTY_HEADING
            elif fence or _FENCE.match(content):
                fence = _fence_after(content, fence)
                yield self._masked_lines[index]
            elif index < last_closing_line and _OPENS_CODE.match(content):
                is_in_code = True
                yield margin + _EMPTY_HEADING
            elif _LINE_OF_CODE.fullmatch(content):
                yield margin + _EMPTY_HEADING
            else:
                yield margin + self._rewrite_marker(index, self._masked_lines[index][len(margin) :])

    def _read_front_matter(self, lines: list[str]) -> int:
        """Count the front matter's lines, and note as skipped the fields that a site would show."""
        front_matter = _FRONT_MATTER.match("\n".join(lines))
        if not front_matter or not re.search(r"[:=]", front_matter[0]):
            return 0
        for number, line in enumerate(front_matter[0].split("\n"), 1):
            if match := _VISIBLE_FIELD.match(line):
                self.skipped.append(SkippedText(number, f"the front matter's {match[1]} is not translated"))
        return front_matter[0].count("\n") + 1

    def _rewrite_marker(self, line_index: int, line: str) -> str:
        for marker, replacement in _MARKERS:
            if match := marker.fullmatch(line):
                if "#" in replacement:
                    self._label_lines.add(line_index)
                return replacement + "".join(match.groups(""))
        return line

    def _read_blocks(self, tokens: list[Token]) -> Iterator[Block]:
        column = 0  # where the last cell of a row ends
        for index, token in enumerate(tokens):
            first_line, end_line = token.map or (0, 0)
            if token.level > MAX_NESTING + 1:
                problem = f"quotes and lists are nested over {MAX_NESTING // 2} deep; check the indents"
                raise FileError(self._source.path, problem, first_line + 1)
            if token.type == "tr_open":
                column = 0
            elif token.type == "fence":
                self._note_visible_fence(token, first_line)
            elif token.type == "definition":
                yield Block(BlockKind.DEFINITION, self._line_starts[first_line], self._line_end(end_line - 1))
            elif token.type == "html_block":
                yield Block(BlockKind.HTML, *self._locate(token.content.rstrip(), first_line))
            elif token.type == "inline" and token.content:
                opening = tokens[index - 1]
                if opening.tag in ("th", "td"):
                    cell = self._locate_cell(token.content, first_line, column)
                    column = cell.end - self._line_starts[first_line]
                    yield cell
                else:
                    kind = self._block_kind(opening, first_line)
                    yield self._trim_block(kind, *self._locate(token.content, first_line))

    def _note_visible_fence(self, fence: Token, line_index: int) -> None:
        if match := _VISIBLE_FENCE.match(fence.info.strip()):
            reason = f"the text in a {match[0]} block is not translated"
            self.skipped.append(SkippedText(line_index + 1, reason))

    def _block_kind(self, opening: Token, line_index: int) -> BlockKind:
        if opening.type == "paragraph_open":
            return BlockKind.PARAGRAPH
        if not opening.markup.startswith("#"):
            return BlockKind.SETEXT_HEADING
        return BlockKind.LABEL if line_index in self._label_lines else BlockKind.HEADING

    def _line_end(self, line_index: int) -> int:
        return self._line_starts[line_index] + len(self._masked_lines[line_index])

    def _locate(self, content: str, first_line: int) -> tuple[int, int]:
        """Return the offsets of a block's content. Each of its lines is near the end of a file's line."""
        start = end = self._line_starts[first_line]
        for index, line in enumerate(content.split("\n"), first_line):
            stripped = line.strip(" \t")
            offset = self._line_starts[index] + max(0, self._masked_lines[index].rfind(stripped))
            if index == first_line:
                start = offset
            else:
                self._margins.append((self._line_starts[index], offset))
            end = offset + len(stripped)
        return start, end

    def _locate_cell(self, content: str, line_index: int, min_column: int) -> Block:
        line = self._masked_lines[line_index]
        markup = content.replace("|", "\\|")
        column = max(0, line.find(markup, min_column))
        kind = BlockKind.CELL if line.find("|", 0, column) >= 0 else BlockKind.FIRST_CELL
        start = self._line_starts[line_index] + column
        return Block(kind, start, start + len(markup))

    def _trim_block(self, kind: BlockKind, start: int, end: int) -> Block:
        """Return a block without a task's checkbox, a heading's anchor and a list of attributes."""
        text = self._source.text
        if match := _CHECKBOX_OR_ANCHOR.match(text, start, end):
            start = match.end()
        if match := _TRAILING_ATTRIBUTES.search(text, max(start, end - _MAX_ATTRIBUTES_LENGTH), end):
            end = start + len(text[start : match.start()].rstrip(" \t"))
        return Block(kind, start, end)

    def _blank_margins(self, text: str) -> str:
        pieces = []
        position = 0
        for start, end in self._margins:
            pieces += [text[position:start], " " * (end - start)]
            position = end
        return "".join([*pieces, text[position:]])


def _mask_template(template: re.Match[str]) -> str:
    return "{" + FILLER * (len(template[0]) - 2) + "}"


def _fence_after(line: str, fence: str) -> str:
    """Return the fence of the code block that is open after a line, or nothing."""
    if not fence:
        return str(_FENCE.findall(line)[0])
    is_closing = line.startswith(fence) and not line.strip(fence[0])
    return "" if is_closing else fence
