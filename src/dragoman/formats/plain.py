"""Plain text, by lines or by paragraphs. Either way, as many lines come out as go in."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from typing_extensions import override

from dragoman.formats.document import Document, TextUnit, UnitTranslation
from dragoman.formats.games.wrapping import display_width
from dragoman.formats.inline import TextFragment
from dragoman.formats.source import SourceFile, SourceLine, Splicer
from dragoman.markup.wrapping import continues_sentence, join_lines, split_proportionally, starts_list_item
from dragoman.text.lines import clean_control_characters, normalise, split_lines
from dragoman.text.script import ends_sentence, has_unspaced_script

_MIN_MARGIN = 40
_MAX_MARGIN = 120
_RAGGEDNESS = 12  # how far short of the margin a wrapped line may end, even if the next word would fit
# A text is wrapped if this share of its lines is full, and this share of those breaks off in mid-sentence.
_MIN_FULL_SHARE = 0.7
_MIN_BROKEN_SHARE = 0.5
_MIN_UNPUNCTUATED_LINES = 3  # full lines, in a script such as Thai that has no full stop


class LinesDocument(Document):
    """Text with one segment a line, as in a test set."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self._lines = list(map(normalise, split_lines(source.text)))
        self.units = [
            TextUnit(number, text, [TextFragment(text)]) for number, text in enumerate(self._lines, 1) if text
        ]

    @override
    def lay_out(self, unit: TextUnit, translation: str) -> list[str]:
        return [normalise(translation)]

    @override
    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        lines = list(self._lines)
        for index, translation in translations.items():
            lines[self.units[index].line - 1] = translation.texts[0]
        return "".join(f"{line}\n" for line in lines).encode()


class TextDocument(Document):
    """Text whose indents and line ends stay. If it is wrapped at a margin, each paragraph is one unit."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self._paragraphs = list(_group_paragraphs(list(source.lines())))
        self.units = []
        for lines in self._paragraphs:
            texts = [clean_control_characters(line.text).strip() for line in lines]
            self.units.append(TextUnit(lines[0].number, join_lines(texts), list(map(TextFragment, texts))))

    @override
    def lay_out(self, unit: TextUnit, translation: str) -> list[str]:
        lengths = [len(fragment.text) for fragment in unit.fragments]
        shares = split_proportionally(translation.strip().replace("\n", " "), lengths, at_pauses=False)
        # A cut at two spaces leaves one behind, which would deepen the next line's indent.
        lines = [share.lstrip(" ") for share in shares]
        return lines + ["…"] * (len(lengths) - len(lines))

    @override
    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        splicer = Splicer(self.source.text)
        for index, translation in translations.items():
            for line, text in zip(self._paragraphs[index], translation.texts, strict=True):
                splicer.put(line.start + _indent_width(line), line.start + len(line.text.rstrip(" \t")), text)
        return splicer.result().encode("utf-8-sig" if self.source.bom == codecs.BOM_UTF8 else "utf-8")


def _group_paragraphs(lines: list[SourceLine]) -> Iterator[list[SourceLine]]:
    text_lines = [line for line in lines if clean_control_characters(line.text).strip()]
    margin = _find_margin(text_lines)
    paragraph: list[SourceLine] = []
    for line in text_lines:
        if paragraph and not (margin and _continues_paragraph(paragraph[-1], line, margin)):
            yield paragraph
            paragraph = []
        paragraph.append(line)
    if paragraph:
        yield paragraph


def _continues_paragraph(line: SourceLine, next_line: SourceLine, margin: int) -> bool:
    return (
        next_line.number == line.number + 1
        and _is_full(line, next_line, margin)
        and continues_sentence(line.text, next_line.text)
        and (_indent_width(next_line) <= _indent_width(line) or starts_list_item(line.text))
        and "\t" not in line.text.strip() + next_line.text.strip()
    )


def _find_margin(lines: Sequence[SourceLine]) -> int | None:
    """Return the column at which a text is wrapped, or None if it is not.

    A file of one sentence a line is not: its lines end at any column, and at the ends of sentences.
    """
    neighbours = [
        (line, next_line) for line, next_line in pairwise(lines) if next_line.number == line.number + 1
    ]
    if not neighbours:
        return None
    widths = sorted(_line_width(line) for line, _ in neighbours)
    margin = widths[len(widths) * 9 // 10]  # The 90th percentile ignores a few overlong lines.
    full_lines = [
        (line.text, next_line.text) for line, next_line in neighbours if _is_full(line, next_line, margin)
    ]
    is_wrapped = (
        _MIN_MARGIN <= margin <= _MAX_MARGIN
        and len(full_lines) >= _MIN_FULL_SHARE * len(neighbours)
        and _count_broken_sentences(full_lines, lines) >= _MIN_BROKEN_SHARE * len(full_lines)
    )
    return margin if is_wrapped else None


def _count_broken_sentences(full_lines: Sequence[tuple[str, str]], lines: Sequence[SourceLine]) -> int:
    """Count the full lines, each given with the next one, that clearly end in mid-sentence."""
    initials = [
        next_text.lstrip()[0] for text, next_text in full_lines if continues_sentence(text, next_text)
    ]
    broken = 0
    if any(line.text.lstrip()[0].isupper() for line in lines):  # A lower-cased corpus has no capitals.
        broken += sum(map(str.islower, initials))
    first_text, _ = full_lines[0]
    is_unpunctuated = len(full_lines) >= _MIN_UNPUNCTUATED_LINES and has_unspaced_script(first_text)
    if is_unpunctuated or any(ends_sentence(line.text) for line in lines):
        broken += sum(map(_is_caseless, initials))
    return broken


def _is_full(line: SourceLine, next_line: SourceLine, margin: int) -> bool:
    """Tell whether a line reaches so near to the margin that wrapping explains its end."""
    next_word = "".join(next_line.text.split()[:1])
    room = _RAGGEDNESS if has_unspaced_script(next_word) else max(_RAGGEDNESS, len(next_word))
    return margin - room <= _line_width(line) <= margin + _RAGGEDNESS


def _line_width(line: SourceLine) -> int:
    return int(display_width(line.text.rstrip()))


def _indent_width(line: SourceLine) -> int:
    return len(line.text) - len(line.text.lstrip(" \t\xa0\u3000\f"))


def _is_caseless(character: str) -> bool:
    # Georgian has capitals, and starts no sentence with one.
    return character.isalpha() and character.title() == character.lower()
