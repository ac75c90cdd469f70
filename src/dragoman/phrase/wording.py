"""Between text and a phrase model's words."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np

from dragoman.engine import Span
from dragoman.kernels.ragged import from_lists
from dragoman.phrase.options import Sources
from dragoman.text.casing import recase, truecase, usual_form
from dragoman.text.escaping import ESCAPED, escape, unescape
from dragoman.text.relatives import Relatives
from dragoman.text.spacing import JOINING_HYPHEN, Detokeniser, Habit
from dragoman.text.tokens import Chunk, Tokeniser, straighten_apostrophes
from dragoman.text.vocabulary import UNKNOWN, Vocabulary

# Words stay on their side of these marks. It costs no BLEU, and keeps brackets and quotations in order.
_WALLS = frozenset('()[]:;.!?|"“”„«»')


class Conventions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a model's training text was made into words."""

    source: str | None  # unknown for some imported models
    target: str | None
    plain_moses: bool = False  # tokenised by Moses's rules alone, and escaped
    lowercase: bool = False
    usual_forms: dict[str, str] | None = None  # of source words; None if they were not truecased
    habits: dict[str, Habit] = {}  # of target punctuation


class Sentence(NamedTuple):
    text: str
    chunks: Sequence[Chunk] | None  # None for text that came tokenised
    tokens: list[str]  # as they are to be copied
    words: list[int]
    walls: list[bool]


class Wording:
    def __init__(self, conventions: Conventions, vocabulary: Vocabulary) -> None:
        self._conventions = conventions
        self._vocabulary = vocabulary
        self._relatives = Relatives(vocabulary)
        self._walls = frozenset() if conventions.plain_moses else _WALLS
        self._tokeniser = Tokeniser(conventions.source or "en", conventions.plain_moses)
        self._target_tokeniser = Tokeniser(conventions.target or "en", conventions.plain_moses)
        self._detokeniser = Detokeniser(conventions.target or "en", conventions.habits)

    def read(self, text: str) -> Sentence:
        conventions = self._conventions
        if conventions.source is None and all(map(self._is_token, tokens := text.split())):
            return Sentence(text, None, tokens, self._vocabulary.known(tokens), [False] * len(tokens))
        chunks = self._tokeniser.chunks(text)
        if conventions.lowercase:
            chunks = [tuple(map(str.lower, chunk)) for chunk in chunks]
        tokens = list(chain.from_iterable(chunks))
        forms = truecase(straighten_all(tokens), conventions.usual_forms)
        if conventions.plain_moses:
            tokens, forms = list(map(escape, tokens)), list(map(escape, forms))
        words = self._vocabulary.known(forms)
        for position, word in enumerate(words):
            if word == UNKNOWN:
                words[position] = self._stand_in(tokens[position], forms[position])
        return Sentence(text, chunks, tokens, words, [token in self._walls for token in tokens])

    def _stand_in(self, typed: str, form: str) -> int:
        """The same word in another letter case, or with another ending unless it may be a name."""
        word = self._vocabulary.get(usual_form(form, self._conventions.usual_forms or {}), UNKNOWN)
        if word == UNKNOWN and typed.isalpha() and typed.islower() and not self._conventions.lowercase:
            return self._relatives.closest(typed)
        return word

    def _is_token(self, chunk: str) -> bool:
        return chunk in self._vocabulary or len(self._tokeniser[chunk]) == 1 or bool(ESCAPED.search(chunk))

    def write(self, tokens: list[str], source: Sentence) -> list[str]:
        """Each token as it stands in the translation, with the space before it."""
        if source.chunks is None:
            return [" " * bool(position) + token for position, token in enumerate(tokens)]
        if self._conventions.plain_moses:
            tokens = list(map(unescape, tokens))
        if not self._conventions.lowercase:
            tokens = recase(tokens, list(chain.from_iterable(source.chunks)))
        spaces = self._detokeniser.spaces(tokens, source.chunks)
        return [
            "-" if token == JOINING_HYPHEN else " " + token if space else token
            for token, space in zip(tokens, spaces, strict=True)
        ]

    def numbered(self, translation: str, target: Vocabulary) -> list[int]:
        """Its first word is in lower case, if the model knows it so."""
        tokens = self._target_tokeniser.tokens(translation)
        return target.known(
            token.lower() if not at and token.lower() in target else token for at, token in enumerate(tokens)
        )

    def spans(self, sentence: Sentence) -> list[Span]:
        """Where each token stands in the text."""
        spans, end = [], 0
        for token in sentence.tokens if sentence.chunks is None else self._tokeniser.tokens(sentence.text):
            start = sentence.text.index(token, end)
            spans.append((start, end := start + len(token)))
        return spans


def as_sources(
    sentences: Sequence[Sentence], target_numbers: Callable[[Iterable[str]], list[int]]
) -> Sources:
    return Sources(
        from_lists([sentence.words for sentence in sentences]),
        np.array(target_numbers(token for sentence in sentences for token in sentence.tokens), np.int32),
        from_lists([sentence.walls for sentence in sentences], bool).values,
    )


def straighten_all(tokens: list[str]) -> list[str]:
    """Source words are known by one kind of apostrophe, whichever was typed."""
    return list(map(straighten_apostrophes, tokens)) if "’" in "".join(tokens) else tokens
