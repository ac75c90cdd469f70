"""Between text and a phrase model's words."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from dragoman.engines.phrase.decoding.translation_options import SourceBatch
from dragoman.kernels.ragged import from_lists
from dragoman.text.detokeniser import JOINING_HYPHEN, Detokeniser, SpacingRule
from dragoman.text.editing import Span
from dragoman.text.morphology import KnownForms
from dragoman.text.moses_escapes import ESCAPED, escape, unescape
from dragoman.text.protected_patterns import PROTECTED_TOKEN
from dragoman.text.quotes import SINGLE_QUOTES, find_enclosing_marks
from dragoman.text.script import is_sentence_mark
from dragoman.text.tokeniser import TokenChunk, Tokeniser, straighten_apostrophes
from dragoman.text.truecasing import has_capitals, recase, truecase, truecase_token
from dragoman.text.vocabulary import UNKNOWN, Vocabulary

# Words stay on their side of these marks, of the others that enclose, and of those that end a sentence.
# It costs no BLEU, and keeps brackets and quotations in order.
_WALLS = frozenset('()[]:;|"“”„«»')


class TextConventions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a model's training text was made into words."""

    source: str | None  # unknown for some imported models
    target: str | None
    plain_moses: bool = False  # tokenised by Moses's rules alone, and escaped
    lowercase: bool = False
    usual_forms: dict[str, str] | None = None  # of source words; None if they were not truecased
    habits: dict[str, SpacingRule] = {}  # of target punctuation
    # Whether the target's sentences begin with capitals. If it is not stored, the vocabulary tells.
    capitalises: bool | msgspec.UnsetType = msgspec.UNSET


class SourceSentence(NamedTuple):
    text: str
    chunks: Sequence[TokenChunk] | None  # None for text that came tokenised
    tokens: list[str]  # as they are to be copied
    spans: list[Span]  # of each token in the text, which may have marks before and after them all
    words: list[int]
    walls: list[bool]
    guessed: Sequence[int] = ()  # the positions of unknown words that are read as another form
    recased: Sequence[int] = ()  # and of those that are read in another letter case


class PhraseTextProcessor:
    def __init__(self, conventions: TextConventions, source: Vocabulary, target: Vocabulary) -> None:
        self._conventions = conventions
        self._vocabulary = source
        self._target = target
        self._relatives = KnownForms(source, conventions.source)
        self._tokeniser = Tokeniser(conventions.source or "en", conventions.plain_moses)
        self._target_tokeniser = Tokeniser(conventions.target or "en", conventions.plain_moses)
        self._detokeniser = Detokeniser(conventions.target or "en", conventions.habits)
        capitalises = conventions.capitalises
        if capitalises is msgspec.UNSET:
            capitalises = conventions.plain_moses or has_capitals(target)
        self._recases = capitalises and not conventions.lowercase

    def read(self, text: str) -> SourceSentence:
        conventions = self._conventions
        if conventions.source is None and all(map(self._is_token, tokens := text.split())):
            words = self._vocabulary.lookup(tokens)
            return SourceSentence(text, None, tokens, _spans(text, tokens), words, [False] * len(tokens))
        marks = set() if conventions.plain_moses else {mark.position for mark in find_enclosing_marks(text)}
        start, end = self._inside_unknown_marks(text, marks)
        chunks = _with_marks_apart(text, start, self._tokeniser.tokenise_chunks(text[start:end]), marks)
        spans = _spans(text, chain.from_iterable(chunks), start)
        if conventions.lowercase:
            chunks = [tuple(map(str.lower, chunk)) for chunk in chunks]
        tokens = list(chain.from_iterable(chunks))
        forms = truecase(straighten_all(tokens), conventions.usual_forms)
        if conventions.plain_moses:
            tokens, forms = list(map(escape, tokens)), list(map(escape, forms))
        walls = [False] * len(tokens) if conventions.plain_moses else _walls(tokens, spans, marks)
        sentence = SourceSentence(text, chunks, tokens, spans, self._vocabulary.lookup(forms), walls)
        return self._with_stand_ins(sentence, forms) if UNKNOWN in sentence.words else sentence

    def _inside_unknown_marks(self, text: str, marks: Collection[int]) -> Span:
        """Unknown marks at the edges stay out of the search, as they would hide where the sentence starts."""
        start, end = 0, len(text)
        while start in marks and self._stays_out(text[start]):
            start += 1
        while end - 1 in marks and self._stays_out(text[end - 1]):
            end -= 1
        return (start, end) if text[start:end].strip() else (0, len(text))

    def _stays_out(self, mark: str) -> bool:
        """A single quotation mark does not, as only its partner tells it from an apostrophe."""
        return mark not in SINGLE_QUOTES and not (mark in self._vocabulary and mark in self._target)

    def _with_stand_ins(self, sentence: SourceSentence, forms: Sequence[str]) -> SourceSentence:
        """An unknown word is read in its usual case, or as another form unless it may be a name."""
        words, guessed, recased = list(sentence.words), [], []
        for position, typed in enumerate(sentence.tokens):
            if words[position] != UNKNOWN:
                continue
            usual = truecase_token(forms[position], self._conventions.usual_forms or {})
            if usual in self._vocabulary:
                words[position] = self._vocabulary[usual]
                recased.append(position)
            elif typed.isalpha() and typed.islower() and not self._conventions.lowercase:
                relative = self._relatives.find_substitute(typed)
                if relative:
                    words[position] = self._vocabulary[relative]
                    guessed.append(position)
        return sentence._replace(words=words, guessed=guessed, recased=recased)

    def _is_token(self, chunk: str) -> bool:
        return chunk in self._vocabulary or len(self._tokeniser[chunk]) == 1 or bool(ESCAPED.search(chunk))

    def write(self, tokens: list[str], source: SourceSentence) -> list[str]:
        """Each token as it stands in the translation, with the space before it."""
        if source.chunks is None:
            return [" " * bool(position) + token for position, token in enumerate(tokens)]
        if self._conventions.plain_moses:
            tokens = list(map(unescape, tokens))
        if self._recases:
            tokens = recase(tokens, list(chain.from_iterable(source.chunks)))
        spaces = self._detokeniser.predict_spaces(tokens, source.chunks)
        return [
            "-" if token == JOINING_HYPHEN else " " + token if space else token
            for token, space in zip(tokens, spaces, strict=True)
        ]

    def numbered(self, translation: str) -> list[int]:
        """Its first word is in lower case, if the model knows it so."""
        tokens = self._target_tokeniser.tokenise(translation)
        if tokens and tokens[0].lower() in self._target:
            tokens[0] = tokens[0].lower()
        return self._target.lookup(tokens)


def _walls(tokens: Sequence[str], spans: Sequence[Span], marks: Collection[int]) -> list[bool]:
    walls = [
        token in _WALLS or is_sentence_mark(token) or start in marks
        for token, (start, _) in zip(tokens, spans, strict=True)
    ]
    if tokens[-1] == "。":  # It is translated together with the verb before it, which has far to move.
        walls[-1] = False
    return walls


def _spans(text: str, tokens: Iterable[str], offset: int = 0) -> list[Span]:
    spans, end = [], offset
    for token in tokens:
        start = text.index(token, end)
        end = start + len(token)
        spans.append((start, end))
    return spans


def _with_marks_apart(
    text: str, offset: int, chunks: list[TokenChunk], marks: Collection[int]
) -> list[TokenChunk]:
    """Moses's rules leave a single quotation mark on its word, which would then be unknown."""
    if not marks:
        return chunks
    spans = iter(_spans(text, chain.from_iterable(chunks), offset))
    parted = []
    for chunk in chunks:
        tokens: list[str] = []
        for token, (start, end) in zip(chunk, spans, strict=False):
            if token.isalnum() or len(token) == 1 or PROTECTED_TOKEN.fullmatch(token):
                tokens.append(token)
                continue
            cuts = {start, end}
            cuts.update(mark + side for mark in range(start, end) if mark in marks for side in (0, 1))
            tokens += [text[left:right] for left, right in pairwise(sorted(cuts))]
        parted.append(tuple(tokens))
    return parted


def as_sources(
    sentences: Sequence[SourceSentence], target_numbers: Callable[[Iterable[str]], list[int]]
) -> SourceBatch:
    return SourceBatch(
        from_lists([sentence.words for sentence in sentences]),
        np.array(target_numbers(token for sentence in sentences for token in sentence.tokens), np.int32),
        from_lists([sentence.walls for sentence in sentences], bool).values,
    )


def straighten_all(tokens: list[str]) -> list[str]:
    """Source words are known by one kind of apostrophe, whichever was typed."""
    return list(map(straighten_apostrophes, tokens)) if "’" in "".join(tokens) else tokens
