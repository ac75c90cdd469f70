"""Tokens are described to the kernels by their spelling, since the model may not know them."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.decoding.overlay import TOKEN
from dragoman.engines.phrase.language_models import TargetLanguageModels
from dragoman.engines.phrase.phrase_pairs.pair_filter import checksum
from dragoman.engines.phrase.text_processing import SourceSentence
from dragoman.kernels.ragged import Array, Ragged
from dragoman.text.script import is_sentence_mark
from dragoman.text.vocabulary import UNKNOWN, Vocabulary

_CACHE_SIZE = 100_000
_SUFFIX_LENGTH = 3
_SENTENCE_MARK_CHECKSUM = 1


class ExampleBatch(NamedTuple):
    """Sentences, each with its aligned examples."""

    sentences: Ragged  # TOKEN
    first_examples: Array  # int64 [sentences + 1]
    sources: Ragged  # TOKEN [example]
    targets: Ragged  # TOKEN [example]
    weights: Array  # float64 [example]
    trust: Array  # float64 [example]: how surely it is a translation, from 0 to 1
    ages: Array  # int64 [example]


def _spelling(word: str) -> tuple[int, int, int, int]:
    lower = word.lower()
    return hash(lower), hash(lower[:5]), hash(lower[:3]), hash(lower[-5:])


def _pack(token: str, word: int, word_class: int) -> bytes:
    kept = _SENTENCE_MARK_CHECKSUM if is_sentence_mark(token) else 0 if token.isalpha() else checksum(token)
    letters = sum(map(str.isalpha, token))
    return np.array(
        (*_spelling(token), hash(token), word, word_class, kept, letters, 0, -1, 0, 0, 0), TOKEN
    ).tobytes()


@lru_cache(_CACHE_SIZE)
def _pack_source(token: str, word: int) -> bytes:
    return _pack(token, word, 0)


def pack_source(sentence: SourceSentence) -> bytes:
    """Return the bytes of a TOKEN for each token. Joining bytes is much faster than joining record arrays."""
    tokens = [sentence.tokens[0].lower(), *sentence.tokens[1:]]
    return b"".join(map(_pack_source, tokens, sentence.words))


def unpack(parts: Sequence[bytes]) -> Array:
    """Return one array of TOKEN from the bytes of several."""
    return np.frombuffer(bytearray().join(parts), TOKEN)


class TargetWords:
    """A model's target vocabulary, and after it the new words of examples. Threads may share one."""

    def __init__(self, vocabulary: Vocabulary, language_models: TargetLanguageModels) -> None:
        self.spellings = list(vocabulary.words)
        self._vocabulary = vocabulary
        self._language_models = language_models
        self._new: dict[str, int] = {}
        self._lock = threading.Lock()
        self._pack_token = lru_cache(_CACHE_SIZE)(self._pack_word)

    @cached_property
    def spelling_hashes(self) -> Array:
        """Return a TOKEN with only the hashes of its spelling, for each word that the model knows."""
        tokens = np.zeros(len(self._vocabulary.words), TOKEN)
        hashes = np.array(list(map(_spelling, self._vocabulary.words)))
        for column, name in enumerate(("lower", "stem", "root", "ending")):
            tokens[name] = hashes[:, column]
        return tokens

    def lookup(self, tokens: Iterable[str]) -> list[int]:
        """Return each token's id in the model's own vocabulary."""
        return self._vocabulary.lookup(tokens)

    def pack(self, tokens: Sequence[str], adds_words: bool) -> bytes:
        """Return the bytes of a TOKEN for each token. A word that is neither known nor added is UNKNOWN."""
        words = self._vocabulary.lookup(tokens)
        for position, token in enumerate(tokens):
            if words[position] == UNKNOWN:
                words[position] = self._add(token) if adds_words else self._new.get(token, UNKNOWN)
        return b"".join(map(self._pack_token, tokens, words))

    def truecase(self, tokens: Sequence[str], source: SourceSentence) -> list[str]:
        """Take from each sentence's first word its capital, unless it is a name."""
        cased = list(tokens)
        for position, token in enumerate(tokens):
            is_first = position == 0 or is_sentence_mark(tokens[position - 1])
            if is_first and token.istitle() and not self._is_name(token, source):
                cased[position] = token.lower()
        return cased

    def _is_name(self, token: str, source: SourceSentence) -> bool:
        as_typed, lower = self._vocabulary.lookup([token, token.lower()])
        if as_typed == UNKNOWN or lower == UNKNOWN:
            return as_typed != UNKNOWN or (lower == UNKNOWN and token in source.tokens)
        unigrams = self._language_models.words.unigrams
        return bool(unigrams[as_typed]["log_prob"] > unigrams[lower]["log_prob"])

    def _add(self, token: str) -> int:
        with self._lock:
            if token not in self._new:
                self.spellings.append(token)
                self._new[token] = len(self.spellings) - 1
            return self._new[token]

    def _pack_word(self, token: str, word: int) -> bytes:
        # A new word takes the class of a known one that ends alike, so that agreement still counts.
        is_known = UNKNOWN < word < len(self._vocabulary.words)
        like = word if is_known else self._words_by_suffix.get(_suffix(token), UNKNOWN)
        return _pack(token, word, self._language_models.class_of[like])

    @cached_property
    def _words_by_suffix(self) -> dict[tuple[bool, str], int]:
        return {_suffix(token): word for token, word in self._vocabulary.items() if token.isalpha()}


def _suffix(token: str) -> tuple[bool, str]:
    return token[0].isupper(), token[-_SUFFIX_LENGTH:]
