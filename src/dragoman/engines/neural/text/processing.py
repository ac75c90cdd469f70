"""From a sentence to a network's tokens, and from its answer back to text with word links."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from dragoman.checks.unknown_words import UnknownSpans
from dragoman.engines.neural.config import MAX_TOKENS
from dragoman.engines.neural.search import TokenHypothesis
from dragoman.engines.neural.text.placeholders import PlaceholderMasker, mask_copies
from dragoman.engines.neural.text.repair import RepairedTokens, SourceTokens, TargetToken, repair_tokens
from dragoman.engines.neural.text.symbols import LETTERS, SPACE, WORD
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser
from dragoman.hypothesis import Link
from dragoman.text.editing import Span
from dragoman.text.protected_patterns import PROTECTED_TOKEN
from dragoman.text.truecasing import capitalise_first, first_letter, is_all_caps
from dragoman.text.vocabulary import UNKNOWN


class EncodedSentence(NamedTuple):
    source: SourceTokens
    ids: list[int]
    shouted: bool
    ending: str  # if there is one, the network is given a full stop in its place
    calm: str  # the text in the letter case that the network is given
    unknowns: UnknownSpans


class TextProcessor:
    def __init__(
        self,
        tokens: NetworkTokeniser,
        stand_ins: PlaceholderMasker,
        lowercase: bool,
        by_word: bool = False,
        capitalises: bool = True,
    ) -> None:
        """`by_word`, no stand-in takes in the next word. Only if it `capitalises` are capitals added."""
        self._tokens, self._stand_ins, self._lowercase, self._by_word = tokens, stand_ins, lowercase, by_word
        self._capitalises = capitalises

    def preprocess(
        self, text: str, before: EncodedSentence | None = None, is_whole: bool = True
    ) -> EncodedSentence:
        """If the text goes on from `before`, so do its tokens."""
        if ending := self._stand_ins.strange_ending(text) if is_whole else "":
            text = text.removesuffix(ending) + "."
        shouted = is_all_caps(WORD.findall(PROTECTED_TOKEN.sub(" ", text)))
        calm = self._stand_ins.usual_case(text, shouted)
        calm = before.calm + calm[len(before.calm) :] if before else calm
        hidden, kept = self._stand_ins.mask(calm, across_spaces=not self._by_word)
        unknowns = self._stand_ins.unknowns(text, kept)
        if self._lowercase:  # only now, as capitals tell which new words are names
            unknowns = unknowns._replace(recased=())
            text, hidden, shouted = lower_same_length(text), lower_same_length(hidden), False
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
        numbers = self._tokens.source.lookup(tokens)
        shouted = shouted and calm != text and self._capitalises
        return EncodedSentence(
            SourceTokens(text, tokens, spans, markers), numbers, shouted, ending, calm, unknowns
        )

    def postprocess(self, found: TokenHypothesis, sentence: EncodedSentence) -> RepairedTokens:
        """Return the translation token by token, with what had to be mended."""
        mended = repair_tokens(self.spell(found, sentence), sentence.source)
        return mended._replace(tokens=self.dressed(mended.tokens, sentence))

    def unknowns(self, found: TokenHypothesis, sentence: EncodedSentence, translation: str) -> UnknownSpans:
        """Return what became of the sentence's unknown words. A network may copy one by itself."""
        source, unknowns = sentence.source, sentence.unknowns
        copied, guessed = set(unknowns.copied), set(unknowns.guessed)
        # A network of whole words may also lack a word that training had once, or a word for the translation.
        unread = [position for position, number in enumerate(sentence.ids) if number == UNKNOWN]
        unwritten = [at for token, at in zip(found.tokens, found.alignment, strict=True) if token == UNKNOWN]
        for position in (*unread, *unwritten):
            if LETTERS.fullmatch(source.text, *source.spans[position]):
                guessed.add(source.spans[position])
        if guessed:
            written = set(LETTERS.findall(lower_same_length(translation)))
            copied.update(span for span in guessed if lower_same_length(source.text[slice(*span)]) in written)
        return UnknownSpans(sorted(copied), sorted(guessed - copied), unknowns.recased)

    def numbered(self, translation: str, sentence: EncodedSentence) -> list[int]:
        """As the network would have written it."""
        source = sentence.source
        if sentence.ending:
            translation = translation.removesuffix(sentence.ending) + "."
        hidden = mask_copies(
            translation,
            ((source.text[slice(*source.spans[at])], marker) for at, marker in source.markers.items()),
        )
        hidden = hidden.encode(errors="replace").decode()  # A lone surrogate may have been copied.
        [tokens] = self._tokens.split([hidden.capitalize() if sentence.shouted else hidden])
        return self._tokens.target.lookup(tokens)[: MAX_TOKENS - 1]

    def spell(self, found: TokenHypothesis, sentence: EncodedSentence) -> list[TargetToken]:
        source, spellings = sentence.source, self._tokens.target.words
        return [
            TargetToken(spellings[token].replace(SPACE, " "), at)
            if token != UNKNOWN
            else TargetToken(source.tokens[at].replace(SPACE, " "), at)  # Luong et al. (2015)
            for token, at in zip(found.tokens, found.alignment, strict=True)
        ]

    def dressed(
        self, written: list[TargetToken], sentence: EncodedSentence, is_start: bool = True
    ) -> list[TargetToken]:
        """Give a translation the source's ending and capitals."""
        if sentence.ending:
            if written and not written[-1].copied:
                written[-1] = written[-1]._replace(text=written[-1].text.rstrip(". "))
            written.append(TargetToken(sentence.ending, len(sentence.source.tokens) - 1))
        if sentence.shouted:
            return [part if part.copied else part._replace(text=part.text.upper()) for part in written]
        if is_start and self._capitalises and first_letter(sentence.source.text).isupper():
            _capitalise(written)
        return written


def _capitalise(written: list[TargetToken]) -> None:
    for at, part in enumerate(written):
        if first_letter(part.text):
            if not part.copied:
                written[at] = part._replace(text=capitalise_first(part.text))
            return


def lower_same_length(text: str) -> str:
    """Of the same length, so that places in it hold for the original."""
    return text.replace("İ", "i").lower()


def extract_links(written: Sequence[TargetToken], source: SourceTokens) -> list[Link]:
    """Each word of the translation, with the source word that the network looked at as it began that word."""
    source_words = [word.span() for word in WORD.finditer(source.text)]
    word_ends = [end for _, end in source_words]
    token_ends = list(accumulate(len(part.text) for part in written))
    links = []
    for word in WORD.finditer("".join(part.text for part in written)):
        token = bisect_right(token_ends, word.start())
        span, end = source.spans[written[token].source_position], token_ends[token]
        if written[token].copied:
            links.append(Link(span, (end - len(written[token].text.lstrip()), end)))
        else:
            nearest = min(bisect_right(word_ends, span[0]), len(word_ends) - 1)
            links.append(Link(source_words[nearest], word.span()))
    return list(dict.fromkeys(links))
