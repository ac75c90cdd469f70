"""What every format offers: its segments, and a way back for their translations."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from dragoman.formats.inline import NativeCode, TextFragment
from dragoman.formats.source import SourceFile
from dragoman.markup.grammar import strip_tags
from dragoman.markup.masking import mask


@dataclass(frozen=True, slots=True)
class TextUnit:
    """A text that is translated as one. The file's own markup is in it as numbered tags, such as `<b1>`."""

    line: int
    source: str
    fragments: Sequence[TextFragment]  # as it stands in the file: several, if it runs over cues or lines
    speaker: str = ""
    note: str = ""
    count: int | None = None  # for a plural form, a number that selects it
    # In a file that holds both languages:
    key: str = ""
    target: str = ""
    finished: bool = False
    scene: str = field(default="", kw_only=True)  # of a game: its label
    context: str = field(default="", kw_only=True)  # what the file calls it, such as a PO entry's msgctxt


class FuzzyMatch(NamedTuple):
    percent: int
    source: str
    target: str


class UnitTranslation(NamedTuple):
    texts: Sequence[str]
    finished: bool  # by a person, as opposed to a machine's suggestion
    match: FuzzyMatch | None = None
    flags: Sequence[str] = ()  # for a format that has a place to show them


class SkippedText(NamedTuple):
    """Text that a reader will see, and that is in no unit."""

    line: int
    reason: str  # such as "a comment is not translated"


class Document(ABC):
    units: list[TextUnit]
    skipped: Sequence[SkippedText] = ()
    characters: Sequence[str] = ()  # the names of those who speak

    def __init__(self, source: SourceFile) -> None:
        self.source = source

    def reopen(self, source: SourceFile) -> Self:
        """Its translation, read in the same way."""
        return type(self)(source)

    def check_replaceable(self, old: SourceFile) -> None:  # noqa: B027
        """Refuses an output that not even --force may replace."""

    def companion_files(self) -> dict[str, bytes]:
        """Files that must lie beside it, by name."""
        return {}

    def lay_out(self, unit: TextUnit, translation: str) -> list[str]:
        """The text for each of the unit's places."""
        before, _, after = unit.fragments[0].text.partition(unit.source)
        return [before + translation.strip() + after]

    def accepts(self, unit: TextUnit, texts: Sequence[str]) -> bool:
        return all(place.accepts(text) for place, text in zip(unit.fragments, texts, strict=True))

    def unit_times(self, index: int) -> tuple[float, float] | None:
        """Return the seconds at which a unit appears and disappears, if the format has times."""
        return None

    def code_markup(self, code: NativeCode) -> str:
        """Return an inline code as the file writes it, or nothing if that means nothing outside the file."""
        match code.native:
            case str(markup):
                return markup
            case (int(start), int(end)):
                return self.source.text[start:end]
        return ""

    @abstractmethod
    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        """By the number of their unit. All else stays as it is."""


class BilingualDocument(Document):
    """One that keeps translations beside their sources."""

    languages: tuple[str | None, str | None]

    def prepare(self, language: str | None) -> Self:
        """With the units that the target language needs."""
        return self

    @abstractmethod
    def inherit(self, earlier: Self, keys: Collection[str]) -> Self:
        """With people's work from an earlier version: the units with these keys, comments and all."""


class GameScript(Document):
    """A game's script that is translated in place."""

    characters: list[str]
    anchors: list[str]  # for each unit, the commands that lead to it, which a translation has too

    @abstractmethod
    def with_row_width(self, width: int) -> Self:
        """With rows of this many Latin letters."""

    def accepts(self, unit: TextUnit, texts: Sequence[str]) -> bool:
        return super().accepts(unit, texts) and bool(strip_tags(texts[0]).strip())


def strip_outer_markup(text: str) -> str:
    """Without the spaces, bullet and tags around it, which no translator needs to see."""
    if text[:1].isalnum() and text[-1] not in "> \t\n\xa0":
        return text
    frame, passages = mask(text)
    if len(passages) == 1 and text.startswith(frame[0]) and text.endswith(frame[1]):
        return text[len(frame[0]) : len(text) - len(frame[1])]
    return text.strip()
