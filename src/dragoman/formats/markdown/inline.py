"""Reading the inside of a Markdown block as the tokens of the HTML that it stands for."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token as MarkdownToken

from dragoman.formats.html.tokens import Attribute, Token, Tokenizer
from dragoman.formats.markdown.blocks import FILLER, MAX_NESTING, Block, BlockLayout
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
_MAX_TITLE_LENGTH = 2000


class Caption(NamedTuple):
    """An image's description or a link's title, with its offsets in the file."""

    start: int
    end: int
    text: str
    before: str  # what is written around its translation
    after: str


class InlineContent(NamedTuple):
    """The inside of a block. Captions are translated apart from the text that they stand in."""

    tokens: list[Token]
    captions: list[Caption]
    # The text of a link such as [guide] is also its label. This maps the offset of its `]` to `][guide]`.
    link_endings: dict[int, str]


def _record_span(rule: Rule) -> Rule:
    """Wrap a rule so that its last token records the span that it read. markdown-it keeps no offsets."""

    def recording_rule(state: StateInline, silent: bool) -> bool:
        start = state.pos
        has_matched = rule(state, silent)
        if has_matched and not silent and state.tokens and not state.pending:
            state.tokens[-1].meta["span"] = start, state.pos
        return has_matched

    return recording_rule


def _extension_rule(state: StateInline, silent: bool) -> bool:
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
def _inline_parser() -> MarkdownIt:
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
        parser.inline.ruler.at(name, _record_span(rule))
    parser.inline.ruler.before("link", "extension", _record_span(_extension_rule))
    return parser


def read_inline(
    block: Block, layout: BlockLayout, source: SourceFile, environment: dict[str, Any]
) -> InlineContent:
    """Read a block that is not HTML. `environment` has the links that its file defines."""
    parser = _inline_parser()
    tokens = parser.inline.parse(layout.masked[block.start : block.end], parser, environment, [])
    return _TokenConverter(block, layout, source).convert(tokens)


def find_title(text: str, start: int, end: int) -> Caption | None:
    """Find the title at the end of a link, or of its definition."""
    title = _TITLE.search(text, max(start, end - _MAX_TITLE_LENGTH), end)
    if not title:
        return None
    quoted = title[0]
    caption = _caption_text(quoted[1:-1])
    return Caption(*title.span(), caption, quoted[0], quoted[-1]) if caption else None


def _caption_text(markup: str) -> str:
    return unescapeAll(re.sub(r"[ \t\n]+", " ", markup)).strip()


def _locate_tokens(tokens: list[MarkdownToken], offset: int) -> Iterator[tuple[MarkdownToken, int, int]]:
    """Yield each token with its start and end. Tokens follow one another without gaps."""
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


class _TokenConverter:
    """Turns the tokens of markdown-it into those of HTML."""

    def __init__(self, block: Block, layout: BlockLayout, source: SourceFile) -> None:
        self._block = block
        self._text = layout.text
        self._source = source
        self._html = Tokenizer(source, layout.text)
        self._closed_elements = set(re.findall(r"</([^\s>]++)", layout.text[block.start : block.end].lower()))
        self._content = InlineContent([], [], {})

    def convert(self, tokens: list[MarkdownToken]) -> InlineContent:
        converted = self._content.tokens
        open_indices: list[int] = []
        for token, start, end in _locate_tokens(tokens, self._block.start):
            protection = self._html.protection
            if token.type == "attributes" and converted and converted[-1].kind != "text":
                converted[-1] = converted[-1]._replace(end=end)
            elif token.type == "html_inline":
                converted.append(self._convert_html_tag(start, end))
            elif token.nesting == 0 or token.markup == "autolink":
                converted.append(self._convert_leaf(token, start, end))
            elif token.nesting == 1:
                open_indices.append(len(converted))
                converted.append(Token("start", start, end, token.tag, _link_attributes(token), protection))
            else:
                opening = converted[open_indices.pop()]
                converted.append(
                    Token("end", start, end, token.tag, protection=protection, start_tag_offset=opening.start)
                )
                if token.tag == "a":
                    self._add_link(opening, start, end)
        return self._content

    def _convert_html_tag(self, start: int, end: int) -> Token:
        # A tag that is never closed, such as <var>, is most often a placeholder without its escape.
        tag = next(Tokenizer(self._source, self._text).read(start, end))
        if tag.kind == "start" and tag.name not in self._closed_elements | {"rt", "rp"}:
            return tag._replace(kind="lone", protection=self._html.protection)
        return next(self._html.read(start, end))._replace(end=end)

    def _convert_leaf(self, token: MarkdownToken, start: int, end: int) -> Token:
        protection = self._html.protection
        if token.type == "text":
            return Token("text", start, end, protection=protection, content=self._text[start:end])
        if token.type == "text_special":
            return Token("text", start, end, protection=protection, content=token.content.replace("\n", " "))
        if token.type == "attributes":
            return Token("other", start, end, protection=protection)
        if token.type == "softbreak":
            is_unspaced = takes_no_space(self._text[start - 1]) and takes_no_space(self._text[end : end + 1])
            space = "" if is_unspaced else " "
            return Token("text", start, end, "softbreak", protection=protection, content=space)
        if token.type == "hardbreak":
            return Token("lone", start, end, "br", protection=protection)
        if token.type == "image":
            self._add_image(token, start, end)
            return Token("lone", start, end, "img", _link_attributes(token), protection)
        identity = {"text": Attribute(-1, -1, " ".join(self._text[start:end].split()))}
        if self._text.startswith("[^", start):
            return Token("other", start, end, attributes=identity, protection=protection)
        return Token("word", start, end, "code", identity, protection)

    def _add_link(self, opening: Token, start: int, end: int) -> None:
        if self._text[start:end] in ("]", "][]"):
            label = " ".join(self._text[opening.end : start].split())
            self._content.link_endings[start] = f"][{label}]"
        elif self._text[start + 1] == "(" and not self._html.protection:
            self._add_title(start, end)

    def _add_title(self, start: int, end: int) -> None:
        # Without an address before it, the quoted text is itself the address.
        title = find_title(self._text, start + 2, end)
        if title and self._text[start + 2 : title.start].strip():
            self._content.captions.append(title)

    def _add_image(self, token: MarkdownToken, start: int, end: int) -> None:
        if self._html.protection:
            return
        alt_start = start + len("![")
        alt_end = alt_start + len(token.content)
        alt_markup = self._text[alt_start:alt_end]
        rest = self._text[alt_end:end]
        description = _caption_text(alt_markup)
        if description and rest in ("]", "][]"):
            # The description is also the label, which must be spelt out once the description is translated.
            label = " ".join(alt_markup.split())
            self._content.captions.append(Caption(alt_start, end - 1, description, "", f"][{label}"))
        elif description:
            self._content.captions.append(Caption(alt_start, alt_end, description, "", ""))
        if rest.startswith("]("):
            self._add_title(alt_end, end)


def _link_attributes(token: MarkdownToken) -> dict[str, Attribute]:
    return {
        name: Attribute(-1, -1, str(token.attrs[name])) for name in ("href", "src") if name in token.attrs
    }
