"""A network's vocabulary: SentencePiece's subwords, or whole words.

A text's tokens spell it, with a space in front. A digit or a stand-in is always a token of its own.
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

from dragoman.engines.neural.text.symbols import COPY_PLACEHOLDERS, DIGITS, DROPPED_NUMBER, LETTERS, SPACE
from dragoman.errors import DamagedModelError
from dragoman.text.vocabulary import MARKERS, SENTENCE_START, UNKNOWN, Vocabulary
from dragoman.util.storage import read_json, write_json

SUBWORDS_FILE = "sentencepiece.model"
_CHUNKS_REMEMBERED = 200_000
_WORDS_FILE = "words.json"
_ALWAYS = [SPACE, *DIGITS, *COPY_PLACEHOLDERS, DROPPED_NUMBER]
_WHOLE_WORD = regex.compile(
    rf"{SPACE}?(?:{LETTERS.pattern}|[^{''.join(_ALWAYS)}])|.", regex.V1 | regex.DOTALL
)


class NetworkTokeniser(ABC):
    forbidden: ClassVar[list[int]]  # never to be written

    def __init__(self, source: Vocabulary, target: Vocabulary) -> None:
        self.source, self.target = source, target

    @abstractmethod
    def split(self, texts: Sequence[str]) -> list[list[str]]: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def extended(self, pairs: Sequence[tuple[str, str]]) -> "NetworkTokeniser":
        """With tokens added at the end, for what these pairs have and no token spells."""


class SubwordTokeniser(NetworkTokeniser):
    """One vocabulary for both languages."""

    forbidden: ClassVar = [UNKNOWN, SENTENCE_START]

    def __init__(self, model: bytes) -> None:
        self._model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        # No piece crosses a space, and looking a word up is much quicker than cutting it again.
        self._split_chunk = lru_cache(_CHUNKS_REMEMBERED)(
            partial(self._processor.encode, out_type=str, num_threads=1)
        )
        both = Vocabulary(self._processor.id_to_piece(list(range(len(MARKERS), len(self._processor)))))
        super().__init__(both, both)

    def split(self, texts: Sequence[str]) -> list[list[str]]:
        return [list(chain.from_iterable(map(self._split_chunk, text.split(" ")))) for text in texts]

    def save(self, folder: Path) -> None:
        (folder / SUBWORDS_FILE).write_bytes(self._model)

    def extended(self, pairs: Sequence[tuple[str, str]]) -> "SubwordTokeniser":
        # The model is a protocol buffer, whose list of pieces (field 1) grows by appending to it.
        new = sorted(set("".join(chain.from_iterable(pairs))).difference(self.source, " "))
        pieces = (
            b"\x0a%c%s\x15%s" % (len(char), char, struct.pack("<f", -1e9)) for char in map(str.encode, new)
        )
        return SubwordTokeniser(self._model + b"".join(b"\x0a%c%s" % (len(piece), piece) for piece in pieces))


class WordTokeniser(NetworkTokeniser):
    forbidden: ClassVar = [SENTENCE_START]

    def split(self, texts: Sequence[str]) -> list[list[str]]:
        return list(map(_whole_words, texts))

    def save(self, folder: Path) -> None:
        write_json(folder / _WORDS_FILE, [list(self.source), list(self.target)])

    def extended(self, pairs: Sequence[tuple[str, str]]) -> "WordTokeniser":
        new = learn_words(pairs, len(self.target))
        return WordTokeniser(Vocabulary(self.source | new.source), Vocabulary(self.target | new.target))


def _whole_words(text: str) -> list[str]:
    return _WHOLE_WORD.findall(f" {text}".replace(" ", SPACE))


def learn_subwords(pairs: Sequence[tuple[str, str]], size: int) -> SubwordTokeniser:
    """Fewer than `size` if the text cannot fill it, and more if its alphabet needs them."""
    chunks = Counter(" ".join(chain.from_iterable(pairs)).split(" "))
    alphabet = set("".join(chunks)).union(_ALWAYS)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"{chunk}\t{count}" for chunk, count in chunks.items()),
        input_format="tsv",
        model_writer=model,
        model_type="bpe",
        vocab_size=max(size, len(MARKERS) + len(alphabet) * 5 // 4),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        user_defined_symbols=_ALWAYS[1:],
        max_sentence_length=1 << 20,
        num_threads=1,
        minloglevel=2,
    )
    return SubwordTokeniser(model.getvalue())


def learn_words(pairs: Sequence[tuple[str, str]], size: int) -> WordTokeniser:
    """Words seen once are left out, as the network must learn what to do with an unknown one."""

    def commonest(texts: Iterable[str]) -> Vocabulary:
        counts = Counter(chain.from_iterable(map(_whole_words, texts)))
        words = [word for word, count in counts.most_common(size) if count > 1]
        return Vocabulary(dict.fromkeys([*_ALWAYS, *words]))

    return WordTokeniser(commonest(source for source, _ in pairs), commonest(target for _, target in pairs))


def load_network_tokeniser(folder: Path) -> NetworkTokeniser:
    if (folder / _WORDS_FILE).exists():
        return WordTokeniser(*map(Vocabulary, read_json(folder / _WORDS_FILE, tuple[list[str], list[str]])))
    try:
        return SubwordTokeniser((folder / SUBWORDS_FILE).read_bytes())
    except RuntimeError:
        raise DamagedModelError(folder / SUBWORDS_FILE) from None
