"""What subtitle formats share: sentences that run over lines and cues, and wrapping their translations."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from dragoman.formats.document import Document, TextUnit, UnitTranslation, strip_outer_markup
from dragoman.formats.inline import NativeCode, TextFragment
from dragoman.formats.source import SourceFile, Splicer
from dragoman.markup.grammar import find_placeholders, strip_tags
from dragoman.markup.wrapping import (
    UnwrappedText,
    continues_sentence,
    join_lines,
    split_proportionally,
    unwrap,
)
from dragoman.text.script import ends_clause, ends_sentence, final_marks, is_pause

_USUAL_WIDTH = 42
_LONGEST_PAUSE = 2.0  # seconds, inside a sentence
_MOST_CUES = 4
_MOST_ROLLING_LINES = 3
_TRAILING_DOTS = re.compile(r"\s*(?:\.\.\.|…{1,2})$")
_LEADING_DOTS = re.compile(r"(?:\.\.\.|…{1,2})\s*")
# Arabic and Hebrew subtitles often have these around each line.
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_NO_FULL_STOPS = "?!？！؟…:："
_INNER_CAPITAL = re.compile(r"(?<=[\w,] )[^\W\d_a-z]\w*")


class Cue(NamedTuple):
    line: int
    start: int  # of its text in the file
    end: int
    begins: float  # in seconds
    ends: float
    place: TextFragment
    speaker: str = ""
    style: str = ""


class _Text(NamedTuple):
    """A cue's words, and what is around them."""

    before: str
    words: UnwrappedText
    after: str
    rolls: bool = False  # It shares a line with the cue before or after it, as live captions do.


class SubtitleDocument(Document):
    wraps_itself = False

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        cues = list(self.read_cues())
        rolling = _rolling(cues)
        texts = [_take_apart(cue.place.text, number in rolling) for number, cue in enumerate(cues)]
        self._width = max(
            [_USUAL_WIDTH, *(length for text in texts for lines in text.words.lengths for length in lines)]
        )
        self._cues: list[list[Cue]] = []
        self._texts: dict[int, list[_Text]] = {}
        self.units = []
        for group in _sentences(cues, texts):
            first = cues[group[0]]
            self._cues.append([cues[at] for at in group])
            own = self._texts[first.line] = _without_joining_dots([texts[at] for at in group])
            words = join_lines([text.words.text for text in own])
            self.units.append(TextUnit(first.line, words, [cues[at].place for at in group], first.speaker))

    @abstractmethod
    def read_cues(self) -> Iterable[Cue]: ...

    @abstractmethod
    def escape(self, text: str) -> str: ...

    def render(self, cue: Cue, text: str, language: str | None) -> str:
        """Write a cue's text in the format's own markup."""
        parts = cue.place.output_parts(text, language)
        return "".join(part.native if isinstance(part, NativeCode) else self.escape(part) for part in parts)

    def unit_times(self, index: int) -> tuple[float, float]:
        return self._cues[index][0].begins, self._cues[index][-1].ends

    def lay_out(self, unit: TextUnit, translation: str) -> list[str]:
        texts = self._texts[unit.line]
        translation = "\n".join(filter(None, map(str.strip, translation.split("\n"))))
        if len(texts) > 1:
            translation = translation.replace("\n", " ")
        shares = split_proportionally(translation, [len(text.words.text) for text in texts])
        shares += ["…"] * (len(texts) - len(shares))
        return [
            text.before + (share if text.rolls else self._wrapped(share, text.words)) + text.after
            for share, text in zip(shares, texts, strict=True)
        ]

    def _wrapped(self, text: str, original: UnwrappedText) -> str:
        lengths = [[1] * len(lines) for lines in original.lengths]  # Even lines read best.
        if lengths == [[1]] and not self.wraps_itself and len(strip_tags(text)) > self._width:
            lengths = [[1, 1]]
        return original._replace(lengths=lengths).rewrap(text)

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        splices = Splicer(self.source.text)
        for number, translation in translations.items():
            for cue, text in zip(self._cues[number], translation.texts, strict=True):
                splices.put(cue.start, cue.end, self.render(cue, text, language))
        return self.source.encode(splices.result())


def seconds(time: str) -> float:
    *larger, whole, fraction = re.split(r"\D", time if re.search(r"[.,]|(?:.*:){3}", time) else f"{time}.0")
    return sum(int(part) * 60**power for power, part in enumerate([whole, *larger[::-1]])) + float(
        f"0.{fraction}"
    )


def _lines_of(text: str) -> list[str]:
    return [" ".join(line.split()) for line in strip_tags(text).split("\n") if line.strip()]


def _rolling(cues: Sequence[Cue]) -> set[int]:
    """Find the cues whose last lines are the first lines of the next one, and those next ones."""
    lines = [_lines_of(cue.place.text) for cue in cues]
    rolling: set[int] = set()
    repeated: set[int] = set()
    for number, (first, second) in enumerate(pairwise(lines)):
        if first == second:
            repeated.update([number, number + 1] if len(first) == 1 else [])
        elif any(first[-count:] == second[:count] for count in range(1, _MOST_ROLLING_LINES + 1)):
            rolling.update([number, number + 1])
    return rolling | repeated if rolling else rolling


def _take_apart(text: str, rolls: bool) -> _Text:
    """A line that rolls is translated alone, so that it reads the same in each cue that shows it."""
    words = unwrap(text, lambda line, following: not rolls and _runs_on(line, following))
    before, core, after = words.text.partition(strip_outer_markup(words.text) or words.text or " ")
    if "\n" in before + after:
        return _Text("", words, "", rolls)
    return _Text(before, words._replace(text=core), after, rolls)


def _runs_on(line: str, following: str) -> bool:
    return continues_sentence(_DIRECTION_MARKS.sub("", line), _DIRECTION_MARKS.sub("", following))


class _Habits(NamedTuple):
    """How a file marks its sentences."""

    is_punctuated: bool
    # Chinese and Japanese subtitles often have question marks and no full stops.
    has_full_stops: bool
    capitalised: set[str]  # words that have a capital inside a sentence


def _habits(words: Sequence[str]) -> _Habits:
    is_punctuated = 2 * sum(map(ends_clause, words)) >= len(words)
    full_stops = sum(
        len(final_marks(text).strip(_NO_FULL_STOPS)) == 1 and ends_sentence(text) for text in words
    )
    capitalised = {"I", *_INNER_CAPITAL.findall("\n".join(words))} if is_punctuated else set()
    return _Habits(is_punctuated, _MOST_CUES * full_stops >= len(words), capitalised)


def _sentences(cues: Sequence[Cue], texts: Sequence[_Text]) -> Iterator[list[int]]:
    words = [_DIRECTION_MARKS.sub("", text.words.text).strip() for text in texts]
    habits = _habits(words)
    group: list[int] = []
    for number, cue in enumerate(cues):
        if group and not (
            len(group) < _MOST_CUES
            and _may_join(cues[number - 1], cue, texts[number - 1], texts[number])
            and not _repeats(words[number - 1], words[number])
            and _reads_on(words[number - 1], words[number], habits)
        ):
            yield group
            group = []
        group.append(number)
    if group:
        yield group


def _repeats(text: str, following: str) -> bool:
    """Tell whether a cue shows the one before it again, perhaps with more words."""
    rest = following.removeprefix(text)
    return rest != following and not (rest[:1].islower() or rest[:1].isupper())


def _may_join(first: Cue, second: Cue, ours: _Text, theirs: _Text) -> bool:
    """Tags inside the words would have to be cut in two."""
    looks = [
        [one.native if isinstance(one, NativeCode) else one for one in cue.place.parts(text.before)]
        for cue, text in ((first, ours), (second, theirs))
    ]
    inner = (one.kind for text in (ours, theirs) for one in find_placeholders(text.words.text))
    return (
        not (ours.rolls or theirs.rolls)
        and -0.5 <= second.begins - first.ends <= _LONGEST_PAUSE
        and (first.speaker, first.style) == (second.speaker, second.style)
        and (
            looks[0] == looks[1]
            or (not theirs.before and not strip_tags(ours.after) and ours.before == strip_tags(ours.before))
        )
        and not strip_tags(theirs.before).strip()
        and {"tag", "break"}.isdisjoint(inner)
    )


def _reads_on(text: str, following: str, habits: _Habits) -> bool:
    first_letter = next(filter(str.isalpha, following), "")
    if not any(map(str.isalpha, text)) or not first_letter:
        return False
    is_caseless = not first_letter.islower() and not first_letter.isupper()
    if _TRAILING_DOTS.search(text[-5:]):
        has_dots = bool(_LEADING_DOTS.match(following))
        return _LEADING_DOTS.sub("", following[:5], count=1)[:1].islower() or (has_dots and is_caseless)
    if not continues_sentence(text, following):
        return False
    if following[0].islower() or (is_pause(text[-1]) and (is_caseless or not text[-1].isascii())):
        return True
    if is_caseless:
        return habits.has_full_stops or (habits.is_punctuated and following[0].isalpha())
    first_word = re.split(r"\W", following, maxsplit=1)[0]
    last_word = text.rpartition(" ")[2]
    is_open = last_word.islower() and (len(last_word) <= 2 or first_word in habits.capitalised)
    return habits.is_punctuated and (is_open or text.endswith(","))


def _without_joining_dots(texts: list[_Text]) -> list[_Text]:
    """Dots that only say that the sentence goes on are put back at each cut."""
    bare = []
    for number, (before, words, after, rolls) in enumerate(texts):
        text = words.text
        if number and (dots := _LEADING_DOTS.match(text)):
            before, text = before + dots[0], text[dots.end() :]
        if number < len(texts) - 1 and (dots := _TRAILING_DOTS.search(text)):
            text, after = text[: dots.start()], dots[0] + after
        bare.append(_Text(before, words._replace(text=text), after, rolls))
    return bare
