"""What subtitle formats share: sentences that run over lines and cues, and wrapping their translations."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dragoman.documents.document import Document, Translation, Unit, core_of
from dragoman.documents.inline import Code, Place
from dragoman.documents.source import Source, Splices
from dragoman.markup.grammar import find_placeholders
from dragoman.markup.wrapping import Unwrapped, join_lines, runs_on, share_out, unwrap, visible
from dragoman.text.script import ends_clause

_USUAL_WIDTH = 42
_LONGEST_PAUSE = 2.0  # seconds, inside a sentence
_MOST_CUES = 4
_TRAILING_DOTS, _LEADING_DOTS = re.compile(r"\s*(?:\.\.\.|…)$"), re.compile(r"(?:\.\.\.|…)\s*")
_INNER_CAPITAL = re.compile(r"(?<=[\w,] )[^\W\d_a-z]\w*")


class Cue(NamedTuple):
    line: int
    start: int  # of its text in the file
    end: int
    begins: float  # in seconds
    ends: float
    place: Place
    speaker: str = ""
    style: str = ""


class _Text(NamedTuple):
    """A cue's words, and what is around them."""

    before: str
    words: Unwrapped
    after: str


class Subtitles(Document):
    wraps_itself = False

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        cues = list(self.read_cues())
        texts = [_take_apart(cue.place.text) for cue in cues]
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
            self.units.append(Unit(first.line, words, [cues[at].place for at in group], first.speaker))

    @abstractmethod
    def read_cues(self) -> Iterable[Cue]: ...

    @abstractmethod
    def escape(self, text: str) -> str: ...

    def times(self, unit: int) -> tuple[float, float]:
        return self._cues[unit][0].begins, self._cues[unit][-1].ends

    def lay_out(self, unit: Unit, translation: str) -> list[str]:
        texts = self._texts[unit.line]
        translation = "\n".join(filter(None, map(str.strip, translation.split("\n"))))
        if len(texts) > 1:
            translation = translation.replace("\n", " ")
        shares = share_out(translation, [len(text.words.text) for text in texts])
        shares += ["…"] * (len(texts) - len(shares))
        return [
            text.before + self._wrapped(share, text.words) + text.after
            for share, text in zip(shares, texts, strict=True)
        ]

    def _wrapped(self, text: str, original: Unwrapped) -> str:
        lengths = [[1] * len(lines) for lines in original.lengths]  # Even lines read best.
        if lengths == [[1]] and not self.wraps_itself and len(visible(text)) > self._width:
            lengths = [[1, 1]]
        return original._replace(lengths=lengths).rewrap(text)

    def write(self, translations: Mapping[int, Translation], language: str | None) -> bytes:
        splices = Splices(self.source.text)
        for number, translation in translations.items():
            for cue, text in zip(self._cues[number], translation.places, strict=True):
                parts = (
                    part.native if isinstance(part, Code) else self.escape(part)
                    for part in cue.place.parts(text)
                )
                splices.put(cue.start, cue.end, "".join(parts))
        return self.source.encode(splices.result())


def seconds(time: str) -> float:
    *larger, whole, fraction = re.split(r"\D", time if re.search(r"[.,]|(?:.*:){3}", time) else f"{time}.0")
    return sum(int(part) * 60**power for power, part in enumerate([whole, *larger[::-1]])) + float(
        f"0.{fraction}"
    )


def _take_apart(text: str) -> _Text:
    words = unwrap(text, runs_on)
    before, core, after = words.text.partition(core_of(words.text) or words.text or " ")
    if "\n" in before + after:
        return _Text("", words, "")
    return _Text(before, words._replace(text=core), after)


def _sentences(cues: Sequence[Cue], texts: Sequence[_Text]) -> Iterator[list[int]]:
    words = [text.words.text for text in texts]
    is_punctuated = 2 * sum(map(ends_clause, words)) >= len(words)
    capitalised = {"I", *_INNER_CAPITAL.findall("\n".join(words))} if is_punctuated else set()
    group: list[int] = []
    for at, cue in enumerate(cues):
        if group and not (
            len(group) < _MOST_CUES
            and _may_join(cues[at - 1], cue, texts[at - 1], texts[at])
            and _reads_on(words[at - 1], words[at], is_punctuated, capitalised)
        ):
            yield group
            group = []
        group.append(at)
    if group:
        yield group


def _may_join(first: Cue, second: Cue, ours: _Text, theirs: _Text) -> bool:
    """Tags inside the words would have to be cut in two."""
    looks = [
        [one.native if isinstance(one, Code) else one for one in cue.place.parts(text.before)]
        for cue, text in ((first, ours), (second, theirs))
    ]
    inner = (one.kind for text in (ours, theirs) for one in find_placeholders(text.words.text))
    return (
        -0.5 <= second.begins - first.ends <= _LONGEST_PAUSE
        and (first.speaker, first.style) == (second.speaker, second.style)
        and (
            looks[0] == looks[1]
            or (not theirs.before and not visible(ours.after) and ours.before == visible(ours.before))
        )
        and not visible(theirs.before).strip()
        and {"tag", "break"}.isdisjoint(inner)
    )


def _reads_on(text: str, following: str, is_punctuated: bool, capitalised: set[str]) -> bool:
    if not any(map(str.isalpha, text)) or not any(map(str.isalpha, following)):
        return False
    if _TRAILING_DOTS.search(text[-5:]):
        return _LEADING_DOTS.sub("", following[:5], count=1)[:1].islower()
    if not runs_on(text, following):
        return False
    first_word, last_word = re.split(r"\W", following, maxsplit=1)[0], text.rpartition(" ")[2]
    if following[0].islower() or text.endswith(("、", "，")):
        return True
    is_open = text.endswith(",") or (
        last_word.islower() and (len(last_word) <= 2 or first_word in capitalised)
    )
    return is_punctuated and (is_open or (following[0].isalpha() and not following[0].isupper()))


def _without_joining_dots(texts: list[_Text]) -> list[_Text]:
    """Dots that only say that the sentence goes on are put back at each cut."""
    bare = []
    for number, (before, words, after) in enumerate(texts):
        text = words.text
        if number and (dots := _LEADING_DOTS.match(text)):
            before, text = before + dots[0], text[dots.end() :]
        if number < len(texts) - 1 and (dots := _TRAILING_DOTS.search(text)):
            text, after = text[: dots.start()], dots[0] + after
        bare.append(_Text(before, words._replace(text=text), after))
    return bare
