"""From a sentence to a network's tokens, and from its answer back to text with word links."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from dragoman.engine import Link, Span
from dragoman.neural.found import Found
from dragoman.neural.text.marks import SPACE, WORD
from dragoman.neural.text.mending import Source, Written, mend
from dragoman.neural.text.standins import StandIns
from dragoman.neural.text.tokens import Tokens
from dragoman.text.casing import is_shouted
from dragoman.text.indivisible import INDIVISIBLE
from dragoman.text.vocabulary import UNKNOWN


class Sentence(NamedTuple):
    source: Source
    numbers: list[int]
    shouted: bool
    ending: str  # if there is one, the network is given a full stop in its place


class Wording:
    def __init__(self, tokens: Tokens, stand_ins: StandIns, lowercase: bool) -> None:
        self._tokens, self._stand_ins, self._lowercase = tokens, stand_ins, lowercase

    def read(self, text: str) -> Sentence:
        if ending := self._stand_ins.strange_ending(text):
            text = text.removesuffix(ending) + "."
        shouted = is_shouted(WORD.findall(INDIVISIBLE.sub(" ", text)))
        calm = self._stand_ins.usual_case(text, shouted)
        hidden, kept = self._stand_ins.hide(calm)
        if self._lowercase:  # only now, as capitals tell which new words are names
            text, hidden, shouted = lower(text), lower(hidden), False
        [tokens] = self._tokens.split([hidden])
        spans: list[Span] = []
        markers, waiting, at = {}, kept[::-1], -1
        for token in tokens:
            if waiting and waiting[-1].span[0] == at:
                span, markers[len(spans)] = waiting.pop()
            else:
                span = at + token.startswith(SPACE), at + len(token)
            spans.append(span)
            at = span[1]
        numbers = self._tokens.source.known(tokens)
        return Sentence(Source(text, tokens, spans, markers), numbers, shouted and calm != text, ending)

    def write(self, found: Found, sentence: Sentence) -> tuple[list[Written], int]:
        """The translation token by token, and how many faults had to be mended."""
        source, spellings = sentence.source, self._tokens.target.words
        written = [
            Written(spellings[token].replace(SPACE, " "), at)
            if token != UNKNOWN
            else Written(source.tokens[at].replace(SPACE, " "), at)  # Luong et al. (2015)
            for token, at in zip(found.tokens, found.looked_at, strict=True)
        ]
        written, faults = mend(written, source)
        if sentence.ending:
            last = (
                written[-1]
                if written[-1].copied
                else written[-1]._replace(text=written[-1].text.rstrip(". "))
            )
            written = [*written[:-1], last, Written(sentence.ending, len(source.tokens) - 1)]
        if sentence.shouted:
            return [
                part if part.copied else part._replace(text=part.text.upper()) for part in written
            ], faults
        first = next((at for at, part in enumerate(written) if any(map(str.isalnum, part.text))), None)
        if (
            first is not None
            and next(filter(str.isalnum, source.text), "").isupper()
            and not written[first].copied
        ):
            text = written[first].text
            letter = next(at for at, char in enumerate(text) if char.isalnum())
            written[first] = written[first]._replace(
                text=text[:letter] + text[letter].title() + text[letter + 1 :]
            )
        return written, faults


def lower(text: str) -> str:
    """Of the same length, so that places in it hold for the original."""
    return text.replace("İ", "i").lower()


def links_of(written: Sequence[Written], source: Source) -> list[Link]:
    """Each word of the translation, with the source word that the network looked at as it began that word."""
    source_words = [word.span() for word in WORD.finditer(source.text)]
    word_ends = [end for _, end in source_words]
    token_ends = list(accumulate(len(part.text) for part in written))
    links: dict[Link, None] = {}
    for word in WORD.finditer("".join(part.text for part in written)):
        token = bisect_right(token_ends, word.start())
        span = source.spans[written[token].looked_at]
        if written[token].copied:
            links[Link(span, (token_ends[token] - len(written[token].text.lstrip()), token_ends[token]))] = (
                None
            )
        elif source_words:
            links[
                Link(source_words[min(bisect_right(word_ends, span[0]), len(word_ends) - 1)], word.span())
            ] = None
    return list(links)
