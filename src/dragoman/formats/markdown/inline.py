"""The inside of a Markdown block as the tokens of the HTML that it stands for, each with its place."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token as MarkdownToken

from dragoman.formats.html.tokens import Attribute, Token, Tokenizer
from dragoman.formats.markdown.blocks import FILLER, MAX_NESTING, Block, Layout
from dragoman.formats.source import SourceFile
from dragoman.text.script import takes_no_space

Rule = Callable[[StateInline, bool], bool]

_EXTENSION = re.compile(
    rf"""\{{{FILLER}++\}}                                          # a template's expression
    | \[\^[^\]\s]{{1,100}}+\] | \[-?@[^\[\]]{{1,200}}+\](?![(\[])  # a footnote or a citation
    | !?\[\[[^\[\]\n]{{1,200}}+\]\](?![(\[])                       # a wiki's link
    | \$\$[^$]{{1,2000}}+\$\$ | (?<!\w)\$(?![\s,.])[^$`\n]{{1,200}}+(?<![\s(/-])\$(?!\w)  # a formula
    | (?<!\w):[a-z][a-z\d_+-]{{1,50}}+:(?!\w)                      # an emoji
    | \{{[a-z:-]{{1,30}}+\}}`[^`]{{1,500}}+`                       # a role of MyST
    """,
    re.VERBOSE,
)
_ATTRIBUTE_LIST = re.compile(r"\{(?::|[ \t]*+(?:[#.]|[\w-]++=))[^{}\n]{1,200}+\}")
_TITLE = re.compile(
    r"""(?<=[ \t\n])("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\((?:[^()\\]|\\.)*+\))(?=\s*+\)?\s*+\Z)""",
    re.DOTALL,
)
_LONGEST_TITLE = 2000


class Caption(NamedTuple):
    """A picture's description or a link's title."""

    start: int
    end: int
    text: str
    before: str  # what is written around its translation
    after: str


class Inline(NamedTuple):
    tokens: list[Token]
    captions: list[Caption]
    # The text of a link such as [guide] is its label too. These ends of links spell it out, by offset.
    endings: dict[int, str]


def _spanning(rule: Rule) -> Rule:
    """Make a rule note in its last token what it has read."""

    def spanning(state: StateInline, silent: bool) -> bool:
        start = state.pos
        has_matched = rule(state, silent)
        if has_matched and not silent and state.tokens and not state.pending:
            state.tokens[-1].meta["span"] = start, state.pos
        return has_matched

    return spanning


def _extension(state: StateInline, silent: bool) -> bool:
    match = _EXTENSION.match(state.src, state.pos, state.posMax)
    name = "extension"
    if not match and state.src[state.pos - 1] in ")]`*_":
        match = _ATTRIBUTE_LIST.match(state.src, state.pos, state.posMax)
        name = "attributes"
    if not match:
        return False
    if not silent:
        state.push(name, "", 0)
    state.pos = match.end()
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable("strikethrough")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    rules = {
        "newline": rules_inline.newline,
        "escape": rules_inline.escape,
        "backticks": rules_inline.backtick,
        "link": rules_inline.link,
        "image": rules_inline.image,
        "autolink": rules_inline.autolink,
        "html_inline": rules_inline.html_inline,
    }
    for name, rule in rules.items():
        parser.inline.ruler.at(name, _spanning(rule))
    parser.inline.ruler.before("link", "extension", _spanning(_extension))
    return parser


def read_inline(block: Block, layout: Layout, source: SourceFile, environment: dict[str, Any]) -> Inline:
    """Read a block that is not HTML. `environment` has the links that its file defines."""
    parser = _parser()
    tokens = parser.inline.parse(layout.masked[block.start : block.end], parser, environment, [])
    return _Reader(block, layout, source).read(tokens)


def title_in(text: str, start: int, end: int) -> Caption | None:
    """Find the title at the end of a link, or of its definition."""
    title = _TITLE.search(text, max(start, end - _LONGEST_TITLE), end)
    if not title or not (words := _caption_text(title[0][1:-1])):
        return None
    return Caption(*title.span(), words, title[0][0], title[0][-1])


def _caption_text(written: str) -> str:
    return unescapeAll(re.sub(r"[ \t\n]+", " ", written)).strip()


def _placed(tokens: list[MarkdownToken], offset: int) -> Iterator[tuple[MarkdownToken, int, int]]:
    """Give each token its span. They follow one another without gaps."""
    position = offset
    is_autolink = False
    for token in tokens:
        if token.markup == "autolink" and token.nesting == 1:
            is_autolink = True
        if "span" in token.meta:
            end = offset + token.meta["span"][1]
            is_autolink = False
        elif is_autolink:
            continue
        elif token.type == "text":
            end = position + len(token.content)
        else:
            end = position + len(token.markup or "[")
        if end > position:
            yield token, position, end
        position = end


class _Reader:
    def __init__(self, block: Block, layout: Layout, source: SourceFile) -> None:
        self._block = block
        self._text = layout.text
        self._source = source
        self._html = Tokenizer(source, layout.text)
        self._closed = set(re.findall(r"</([^\s>]++)", layout.text[block.start : block.end].lower()))
        self._inline = Inline([], [], {})

    def read(self, tokens: list[MarkdownToken]) -> Inline:
        result = self._inline.tokens
        opened: list[int] = []
        for token, start, end in _placed(tokens, self._block.start):
            if token.type == "attributes" and result and result[-1].kind != "text":
                result[-1] = result[-1]._replace(end=end)
            elif token.type == "html_inline":
                result.append(self._tag(start, end))
            elif token.nesting == 0 or token.markup == "autolink":
                result.append(self._leaf(token, start, end))
            elif token.nesting == 1:
                opened.append(len(result))
                result.append(Token("start", start, end, token.tag, _address(token), self._html.kept))
            else:
                opening = result[opened.pop()]
                result.append(
                    Token("end", start, end, token.tag, kept=self._html.kept, opening=opening.start)
                )
                if token.tag == "a":
                    self._add_link(opening, start, end)
        return self._inline

    def _tag(self, start: int, end: int) -> Token:
        # A tag that is never closed, such as <var>, is most often a placeholder without its escape.
        tag = next(Tokenizer(self._source, self._text).read(start, end))
        if tag.kind == "start" and tag.name not in self._closed | {"rt", "rp"}:
            return tag._replace(kind="lone", kept=self._html.kept)
        return next(self._html.read(start, end))._replace(end=end)

    def _leaf(self, token: MarkdownToken, start: int, end: int) -> Token:
        kept = self._html.kept
        if token.type == "text":
            return Token("text", start, end, kept=kept, content=self._text[start:end])
        if token.type == "text_special":
            return Token("text", start, end, kept=kept, content=token.content.replace("\n", " "))
        if token.type == "attributes":
            return Token("other", start, end, kept=kept)
        if token.type == "softbreak":
            is_unspaced = takes_no_space(self._text[start - 1]) and takes_no_space(self._text[end : end + 1])
            return Token("text", start, end, "softbreak", kept=kept, content="" if is_unspaced else " ")
        if token.type == "hardbreak":
            return Token("lone", start, end, "br", kept=kept)
        if token.type == "image":
            self._add_picture(token, start, end)
            return Token("lone", start, end, "img", _address(token), kept)
        identity = {"text": Attribute(-1, -1, " ".join(self._text[start:end].split()))}
        if self._text.startswith("[^", start):
            return Token("other", start, end, attributes=identity, kept=kept)
        return Token("word", start, end, "code", identity, kept)

    def _add_link(self, opening: Token, start: int, end: int) -> None:
        if self._text[start:end] in ("]", "][]"):
            label = " ".join(self._text[opening.end : start].split())
            self._inline.endings[start] = f"][{label}]"
        elif self._text[start + 1] == "(" and not self._html.kept:
            self._add_title(start, end)

    def _add_title(self, start: int, end: int) -> None:
        # Without an address before it, the quoted text is itself the address.
        title = title_in(self._text, start + 2, end)
        if title and self._text[start + 2 : title.start].strip():
            self._inline.captions.append(title)

    def _add_picture(self, token: MarkdownToken, start: int, end: int) -> None:
        if self._html.kept:
            return
        first, last = start + len("!["), start + len("![") + len(token.content)
        written, rest = self._text[first:last], self._text[last:end]
        if words := _caption_text(written):
            is_own_label = rest in ("]", "][]")
            after = f"][{' '.join(written.split())}" if is_own_label else ""
            last += len(rest) - 1 if is_own_label else 0
            self._inline.captions.append(Caption(first, last, words, "", after))
        if rest.startswith("]("):
            self._add_title(last, end)


def _address(token: MarkdownToken) -> dict[str, Attribute]:
    return {
        name: Attribute(-1, -1, str(token.attrs[name])) for name in ("href", "src") if name in token.attrs
    }
