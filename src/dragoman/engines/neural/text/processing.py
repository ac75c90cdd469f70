"""Turning a sentence into a network's tokens, and its output back into text with a word alignment."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from dragoman.checks.unknown_words import UnknownSpans
from dragoman.engines.neural.config import MAX_TOKENS
from dragoman.engines.neural.search import TokenHypothesis
from dragoman.engines.neural.text.placeholders import (
    MaskedSpan,
    PlaceholderMasker,
    is_inside_word,
    mask_copies,
)
from dragoman.engines.neural.text.repair import (
    RepairedTokens,
    SourceTokens,
    TargetToken,
    repair_continuation,
    repair_tokens,
)
from dragoman.engines.neural.text.symbols import LETTERS, SPACE, WORD
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser
from dragoman.hypothesis import Link
from dragoman.text.editing import Span
from dragoman.text.protected_patterns import PROTECTED_TOKEN
from dragoman.text.truecasing import capitalise_first, first_letter, is_all_caps
from dragoman.text.vocabulary import UNKNOWN


class TargetPrefix(NamedTuple):
    """The words with which a translation must start, and the tokens that the network is made to write."""

    text: str = ""
    ids: tuple[int, ...] = ()
    letters: str = ""  # The text ends in these, which may be the start of a word, and are not in the ids.


class EncodedSentence(NamedTuple):
    """A source sentence as a network reads it, with all that is needed to undo the preprocessing."""

    source: SourceTokens
    ids: list[int]
    all_caps: bool  # The translation is to be put in capitals.
    ending: str  # If there is one, the network is given a full stop in its place.
    truecased: str  # This is the text in the letter case that the network is given.
    unknowns: UnknownSpans
    prefix: TargetPrefix = TargetPrefix()


class TextProcessor:
    """Preprocesses and postprocesses for one model.

    With `by_word`, no placeholder covers two words. Without `capitalises`, no capitals are added.
    """

    def __init__(
        self,
        tokeniser: NetworkTokeniser,
        masker: PlaceholderMasker,
        lowercase: bool,
        by_word: bool = False,
        capitalises: bool = True,
    ) -> None:
        self._tokeniser = tokeniser
        self._masker = masker
        self._lowercase = lowercase
        self._by_word = by_word
        self._capitalises = capitalises

    def preprocess(
        self,
        text: str,
        previous: EncodedSentence | None = None,
        is_whole: bool = True,
        prefix: str = "",
        letters: str = "",
    ) -> EncodedSentence:
        """Truecase, mask and tokenise a sentence. If the text continues `previous`, so do its tokens."""
        ending = self._masker.unknown_ending(text) if is_whole else ""
        if ending:
            text = text.removesuffix(ending) + "."
        all_caps = is_all_caps(WORD.findall(PROTECTED_TOKEN.sub(" ", text)))
        truecased = self._masker.truecase(text, all_caps)
        if previous:
            truecased = previous.truecased + truecased[len(previous.truecased) :]
        masked, masked_spans = self._masker.mask(truecased, across_spaces=not self._by_word)
        unknowns = self._masker.unknowns(text, masked_spans)
        if self._lowercase:  # This comes after masking, since capitals tell which new words are names.
            unknowns = unknowns._replace(recased=())
            text = lower_same_length(text)
            masked = lower_same_length(masked)
            all_caps = False
        [tokens] = self._tokeniser.split([masked])
        sentence = EncodedSentence(
            _locate_tokens(text, tokens, masked_spans),
            self._tokeniser.source.lookup(tokens),
            all_caps and truecased != text and self._capitalises,
            ending,
            truecased,
            unknowns,
        )
        return (
            sentence._replace(prefix=self._encode_prefix(prefix, letters, sentence)) if prefix else sentence
        )

    def _encode_prefix(self, prefix: str, letters: str, sentence: EncodedSentence) -> TargetPrefix:
        if sentence.all_caps:
            letters = ""
        whole_words = prefix.removesuffix(letters.lstrip()).rstrip()
        if not whole_words.endswith(sentence.ending):
            sentence = sentence._replace(ending="")
        if self._lowercase:
            whole_words = lower_same_length(whole_words)
        ids = self.encode_target(whole_words, sentence) if whole_words else []
        return TargetPrefix(
            prefix, tuple(token for token in ids if token not in self._tokeniser.forbidden), letters
        )

    def postprocess(self, output: TokenHypothesis, sentence: EncodedSentence) -> RepairedTokens:
        """Return the translation token by token, with what had to be repaired."""
        tokens = self.decode(output, sentence)
        if sentence.prefix.text:
            return self._postprocess_after_prefix(tokens, sentence)
        repaired = repair_tokens(tokens, sentence.source)
        return repaired._replace(tokens=self.restore_case_and_ending(repaired.tokens, sentence))

    def _postprocess_after_prefix(
        self, tokens: list[TargetToken], sentence: EncodedSentence
    ) -> RepairedTokens:
        """Keep the prefix as it was typed, and postprocess only what the network added to it."""
        prefix = sentence.prefix
        continuation = tokens[len(prefix.ids) :]
        written = tokens[: len(prefix.ids)]
        spelt = ""
        while continuation and len(spelt) < len(prefix.letters):
            spelt += continuation[0].text
            written.append(continuation.pop(0))
        while not spelt and continuation and is_inside_word(prefix.text[-1] + continuation[0].text[0]):
            del continuation[0]  # The last word of the prefix is whole.
        repaired = repair_continuation(written, continuation, sentence.source)
        if prefix.text.endswith(sentence.ending):
            sentence = sentence._replace(ending="")
        continuation = self.restore_case_and_ending(repaired.tokens, sentence, is_start=False)
        return repaired._replace(
            tokens=[TargetToken(prefix.text + spelt[len(prefix.letters) :], 0), *continuation]
        )

    def unknowns(self, output: TokenHypothesis, sentence: EncodedSentence, translation: str) -> UnknownSpans:
        """Return what became of the sentence's unknown words. A network may copy one by itself."""
        source = sentence.source
        copied = set(sentence.unknowns.copied)
        guessed = set(sentence.unknowns.guessed)
        # A network of whole words may also lack a word that training had once, or a word for the translation.
        positions = [position for position, token in enumerate(sentence.ids) if token == UNKNOWN]
        for token, position in zip(output.tokens, output.alignment, strict=True):
            if token == UNKNOWN:
                positions.append(position)
        for position in positions:
            if LETTERS.fullmatch(source.text, *source.spans[position]):
                guessed.add(source.spans[position])
        if guessed:
            target_words = set(LETTERS.findall(lower_same_length(translation)))
            for start, end in guessed:
                if lower_same_length(source.text[start:end]) in target_words:
                    copied.add((start, end))
        return UnknownSpans(sorted(copied), sorted(guessed - copied), sentence.unknowns.recased)

    def encode_target(self, translation: str, sentence: EncodedSentence) -> list[int]:
        """Return the token ids with which the network would have written a translation."""
        source = sentence.source
        if sentence.ending:
            translation = translation.removesuffix(sentence.ending) + "."
        originals = [
            (source.original(position), placeholder) for position, placeholder in source.placeholders.items()
        ]
        masked = mask_copies(translation, originals)
        masked = masked.encode(errors="replace").decode()  # A lone surrogate may have been copied.
        [tokens] = self._tokeniser.split([masked.capitalize() if sentence.all_caps else masked])
        return self._tokeniser.target.lookup(tokens)[: MAX_TOKENS - 1]

    def decode(self, output: TokenHypothesis, sentence: EncodedSentence) -> list[TargetToken]:
        """Turn ids into text. An unknown token becomes the source token it attends to (Luong et al. 2015)."""
        vocabulary = self._tokeniser.target.words
        tokens = []
        for token_id, position in zip(output.tokens, output.alignment, strict=True):
            token = sentence.source.tokens[position] if token_id == UNKNOWN else vocabulary[token_id]
            tokens.append(TargetToken(token.replace(SPACE, " "), position))
        return tokens

    def restore_case_and_ending(
        self, tokens: list[TargetToken], sentence: EncodedSentence, is_start: bool = True
    ) -> list[TargetToken]:
        """Give a translation the source's final marks and capitals. The list may be changed in place."""
        if sentence.ending:
            if tokens and not tokens[-1].copied:
                tokens[-1] = tokens[-1]._replace(text=tokens[-1].text.rstrip(". "))
            tokens.append(TargetToken(sentence.ending, len(sentence.source.tokens) - 1))
        if sentence.all_caps:
            return [token if token.copied else token._replace(text=token.text.upper()) for token in tokens]
        if is_start and self._capitalises and first_letter(sentence.source.text).isupper():
            _capitalise(tokens)
        return tokens


def _locate_tokens(text: str, tokens: list[str], masked_spans: list[MaskedSpan]) -> SourceTokens:
    """Find the span of the unmasked text that each token stands for."""
    spans: list[Span] = []
    placeholders = {}
    remaining = masked_spans[::-1]
    offset = -1  # The tokens spell the text with a space in front.
    for position, token in enumerate(tokens):
        if remaining and remaining[-1].span[0] == offset:
            span, placeholder = remaining.pop()
            placeholders[position] = placeholder
        elif token.startswith(SPACE):
            span = offset + 1, offset + len(token)
        else:
            span = offset, offset + len(token)
        spans.append(span)
        offset = span[1]
    return SourceTokens(text, tokens, spans, placeholders)


def _capitalise(tokens: list[TargetToken]) -> None:
    for index, token in enumerate(tokens):
        if first_letter(token.text):
            if not token.copied:
                tokens[index] = token._replace(text=capitalise_first(token.text))
            return


def lower_same_length(text: str) -> str:
    """Put text in lower case without changing its length, so that spans hold for the original too."""
    return text.replace("İ", "i").lower()


def extract_links(tokens: Sequence[TargetToken], source: SourceTokens, start: int = 0) -> list[Link]:
    """Link each target word from character `start` on to the source word that its first token attends to."""
    source_words = [word.span() for word in WORD.finditer(source.text)]
    source_word_ends = [end for _, end in source_words]
    token_ends = list(accumulate(len(token.text) for token in tokens))
    links = []
    for word in WORD.finditer("".join(token.text for token in tokens), start):
        index = bisect_right(token_ends, word.start())
        token = tokens[index]
        source_span = source.spans[token.source_position]
        if token.copied:
            end = token_ends[index]
            links.append(Link(source_span, (end - len(token.text.lstrip()), end)))
        else:
            nearest = min(bisect_right(source_word_ends, source_span[0]), len(source_words) - 1)
            links.append(Link(source_words[nearest], word.span()))
    return list(dict.fromkeys(links))
