"""A network's tokeniser: SentencePiece's subwords, or whole words.

A text's tokens spell it, with a space in front. A digit or a placeholder is always a token of its own.
"""

import io
import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import ClassVar

import regex
import sentencepiece

from dragoman.engines.neural.text.symbols import LETTERS, PLACEHOLDERS, SPACE
from dragoman.errors import DamagedModelError
from dragoman.text.vocabulary import MARKERS, SENTENCE_START, UNKNOWN, Vocabulary
from dragoman.util.storage import read_json, write_json

SUBWORDS_FILE = "sentencepiece.model"
_WORDS_FILE = "words.json"
_CHUNK_CACHE_SIZE = 200_000
_REQUIRED_TOKENS = SPACE + PLACEHOLDERS
_WORD_TOKEN = regex.compile(
    rf"{SPACE}?(?:{LETTERS.pattern}|[^{_REQUIRED_TOKENS}])|.", regex.V1 | regex.DOTALL
)


class NetworkTokeniser(ABC):
    """Splits text into tokens, and holds the vocabularies of both languages."""

    forbidden: ClassVar[list[int]]  # A search never writes these tokens.

    def __init__(self, source: Vocabulary, target: Vocabulary) -> None:
        self.source = source
        self.target = target

    @abstractmethod
    def split(self, texts: Sequence[str]) -> list[list[str]]:
        """Return the tokens of each text."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the file that `load_network_tokeniser` reads."""

    @abstractmethod
    def extended(self, pairs: Sequence[tuple[str, str]]) -> "NetworkTokeniser":
        """Return a tokeniser with further tokens at the end, for what these pairs have and none spells."""


class SubwordTokeniser(NetworkTokeniser):
    """A SentencePiece model, with one vocabulary for both languages."""

    forbidden: ClassVar = [UNKNOWN, SENTENCE_START]

    def __init__(self, model: bytes) -> None:
        self._model = model
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        # No subword crosses a space, and looking a word up is much quicker than splitting it again.
        self._split_chunk = lru_cache(_CHUNK_CACHE_SIZE)(
            partial(processor.encode, out_type=str, num_threads=1)
        )
        vocabulary = Vocabulary(processor.id_to_piece(list(range(len(MARKERS), len(processor)))))
        super().__init__(vocabulary, vocabulary)

    def split(self, texts: Sequence[str]) -> list[list[str]]:
        """Return the subwords of each text."""
        return [list(chain.from_iterable(map(self._split_chunk, text.split(" ")))) for text in texts]

    def save(self, folder: Path) -> None:
        """Write the model in SentencePiece's own format."""
        (folder / SUBWORDS_FILE).write_bytes(self._model)

    def extended(self, pairs: Sequence[tuple[str, str]]) -> "SubwordTokeniser":
        """Return a tokeniser that also has each new character of these pairs as a token."""
        characters = set("".join(chain.from_iterable(pairs)))
        new_characters = sorted(characters.difference(self.source, " "))
        # The model is a protocol buffer, whose list of pieces grows when more are appended to it.
        return SubwordTokeniser(self._model + b"".join(map(_encode_piece, new_characters)))


def _encode_piece(character: str) -> bytes:
    """Encode one more of a model's pieces (field 1), with its text (field 1) and a low score (field 2)."""
    text = character.encode()
    piece = b"\x0a%c%s\x15%s" % (len(text), text, struct.pack("<f", -1e9))
    return b"\x0a%c%s" % (len(piece), piece)


class WordTokeniser(NetworkTokeniser):
    """Whole words, with a vocabulary for each language."""

    forbidden: ClassVar = [SENTENCE_START]

    def split(self, texts: Sequence[str]) -> list[list[str]]:
        """Return the words and the punctuation marks of each text."""
        return list(map(_split_words, texts))

    def save(self, folder: Path) -> None:
        """Write both vocabularies as JSON."""
        write_json(folder / _WORDS_FILE, [list(self.source), list(self.target)])

    def extended(self, pairs: Sequence[tuple[str, str]]) -> "WordTokeniser":
        """Return a tokeniser that also has the common words of these pairs."""
        added = learn_words(pairs, len(self.target))
        return WordTokeniser(Vocabulary(self.source | added.source), Vocabulary(self.target | added.target))


def _split_words(text: str) -> list[str]:
    return _WORD_TOKEN.findall(f" {text}".replace(" ", SPACE))


def learn_subwords(pairs: Sequence[tuple[str, str]], size: int) -> SubwordTokeniser:
    """Learn `size` BPE subwords, or fewer if the text cannot fill that, or more if its alphabet needs it."""
    chunk_counts = Counter(" ".join(chain.from_iterable(pairs)).split(" "))
    alphabet = set("".join(chunk_counts)).union(_REQUIRED_TOKENS)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"{chunk}\t{count}" for chunk, count in chunk_counts.items()),
        input_format="tsv",
        model_writer=model,
        model_type="bpe",
        vocab_size=max(size, len(MARKERS) + len(alphabet) * 5 // 4),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        user_defined_symbols=list(PLACEHOLDERS),
        max_sentence_length=1 << 20,
        num_threads=1,
        minloglevel=2,
    )
    return SubwordTokeniser(model.getvalue())


def learn_words(pairs: Sequence[tuple[str, str]], size: int) -> WordTokeniser:
    """Take each language's commonest words. Those seen once are left out, to teach the unknown token."""

    def commonest(texts: Iterable[str]) -> Vocabulary:
        counts = Counter(chain.from_iterable(map(_split_words, texts)))
        words = [word for word, count in counts.most_common(size) if count > 1]
        return Vocabulary(dict.fromkeys([*_REQUIRED_TOKENS, *words]))

    return WordTokeniser(commonest(source for source, _ in pairs), commonest(target for _, target in pairs))


def load_network_tokeniser(folder: Path) -> NetworkTokeniser:
    """Read whichever kind of tokeniser a folder holds."""
    if (folder / _WORDS_FILE).exists():
        source_words, target_words = read_json(folder / _WORDS_FILE, tuple[list[str], list[str]])
        return WordTokeniser(Vocabulary(source_words), Vocabulary(target_words))
    try:
        return SubwordTokeniser((folder / SUBWORDS_FILE).read_bytes())
    except RuntimeError:
        raise DamagedModelError(folder / SUBWORDS_FILE) from None
