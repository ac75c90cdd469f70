"""Plain text. Either way, as many lines come out as go in."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from dragoman.formats.document import Document, TextUnit, UnitTranslation
from dragoman.formats.games.wrapping import display_width
from dragoman.formats.inline import TextFragment
from dragoman.formats.source import SourceFile, SourceLine, Splicer
from dragoman.markup.wrapping import continues_sentence, join_lines, split_proportionally, starts_list_item
from dragoman.text.lines import clean_control_characters, normalise, split_lines
from dragoman.text.script import ends_sentence, has_unspaced_script

_NARROWEST, _WIDEST = 40, 120
_RAGGEDNESS = 12  # how far short of the margin a wrapped line may end, even if the next word would fit
_FEWEST_WITHOUT_MARKS = 3  # full lines, in a script such as Thai that has no full stop
_SHARE_FULL, _SHARE_RUNNING_ON = 0.7, 0.5


class LinesDocument(Document):
    """One segment a line, as in a test set."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self._lines = list(map(normalise, split_lines(source.text)))
        self.units = [
            TextUnit(number, text, [TextFragment(text)]) for number, text in enumerate(self._lines, 1) if text
        ]

    def lay_out(self, unit: TextUnit, translation: str) -> list[str]:
        return [normalise(translation)]

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        lines = list(self._lines)
        for number, translation in translations.items():
            lines[self.units[number].line - 1] = translation.texts[0]
        return "".join(f"{line}\n" for line in lines).encode()


class TextDocument(Document):
    """Indents and line ends stay. In a text that is wrapped at a margin, a paragraph is translated whole."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self._paragraphs = list(_paragraphs(list(source.lines())))
        self.units = []
        for lines in self._paragraphs:
            places = [TextFragment(clean_control_characters(line.text).strip()) for line in lines]
            self.units.append(TextUnit(lines[0].number, join_lines([place.text for place in places]), places))

    def lay_out(self, unit: TextUnit, translation: str) -> list[str]:
        weights = [len(place.text) for place in unit.fragments]
        lines = split_proportionally(translation.strip().replace("\n", " "), weights, at_pauses=False)
        return lines + ["…"] * (len(weights) - len(lines))

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        splices = Splicer(self.source.text)
        for number, translation in translations.items():
            for line, text in zip(self._paragraphs[number], translation.texts, strict=True):
                splices.put(line.start + _indent(line), line.start + len(line.text.rstrip(" \t")), text)
        return ("\ufeff" * (self.source.bom == "\ufeff".encode()) + splices.result()).encode()


def _indent(line: SourceLine) -> int:
    return len(line.text) - len(line.text.lstrip(" \t\xa0\u3000\f"))


def _paragraphs(lines: list[SourceLine]) -> Iterator[list[SourceLine]]:
    filled = [line for line in lines if clean_control_characters(line.text).strip()]
    margin = _margin(filled)
    paragraph: list[SourceLine] = []
    for line in filled:
        if paragraph and not (margin and _continues(paragraph[-1], line, margin)):
            yield paragraph
            paragraph = []
        paragraph.append(line)
    if paragraph:
        yield paragraph


def _width(line: SourceLine) -> int:
    return int(display_width(line.text.rstrip()))


def _is_full(line: SourceLine, following: SourceLine, margin: int) -> bool:
    next_word = "".join(following.text.split()[:1])
    room = _RAGGEDNESS if has_unspaced_script(next_word) else max(_RAGGEDNESS, len(next_word))
    return margin - room <= _width(line) <= margin + _RAGGEDNESS


def _continues(line: SourceLine, following: SourceLine, margin: int) -> bool:
    return (
        following.number == line.number + 1
        and _is_full(line, following, margin)
        and continues_sentence(line.text, following.text)
        and (_indent(following) <= _indent(line) or starts_list_item(line.text))
        and "\t" not in line.text.strip() + following.text.strip()
    )


def _margin(lines: Sequence[SourceLine]) -> int | None:
    """None for a file of one sentence a line, whose lines end anywhere, and at the ends of sentences."""
    neighbours = [pair for pair in pairwise(lines) if pair[1].number == pair[0].number + 1]
    if not neighbours:
        return None
    margin = sorted(_width(line) for line, _ in neighbours)[len(neighbours) * 9 // 10]
    full = [(line.text, after.text) for line, after in neighbours if _is_full(line, after, margin)]
    openings = [after.lstrip()[0] for line, after in full if continues_sentence(line, after)]
    broken = 0
    if any(line.text.lstrip()[0].isupper() for line in lines):  # A lower-cased corpus has no capitals.
        broken += sum(map(str.islower, openings))
    is_unmarked = len(full) >= _FEWEST_WITHOUT_MARKS and has_unspaced_script(full[0][0])
    if is_unmarked or any(ends_sentence(line.text) for line in lines):
        broken += sum(map(_is_caseless, openings))
    is_wrapped = len(full) >= _SHARE_FULL * len(neighbours) and broken >= _SHARE_RUNNING_ON * len(full)
    return margin if _NARROWEST <= margin <= _WIDEST and is_wrapped else None


def _is_caseless(character: str) -> bool:
    # Georgian has capitals, and starts no sentence with one.
    return character.isalpha() and character.title() == character.lower()
