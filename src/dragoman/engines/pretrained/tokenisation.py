"""A pretrained model's subwords, without the `transformers` library, which takes seconds to import."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import sentencepiece
import tokenizers

from dragoman.errors import DamagedModelError
from dragoman.kernels.ragged import Array
from dragoman.text.editing import Span

_WORD_START = "▁"
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
_NON_SPACE = re.compile(r"\S+")
_TOKENIZERS_FILE = "tokenizer.json"
# These are each family's SentencePiece files, for the source and the target.
_SENTENCEPIECE_FILES = [("source.spm", "target.spm"), ("sentencepiece.bpe.model", "sentencepiece.bpe.model")]


class Vocabulary(msgspec.Struct, frozen=True):
    """The ids that the model's own tokeniser gives, and what it says about languages."""

    source: dict[str, int]
    target: dict[str, int] | None  # None means that it is the source's.
    special: list[str]
    unknown: str
    end: str
    languages: list[str | None]  # OPUS-MT names its source and its target.
    tasks: list[str]  # T5 lists the pairs that it translates, as in `en_to_de`.


def read_vocabulary(tokeniser: Any, config: Any) -> Vocabulary:
    """Take the vocabulary from a tokeniser and a configuration of the `transformers` library."""
    language_tokens = getattr(tokeniser, "lang_token_to_id", {})  # M2M-100 keeps these apart.
    has_two = getattr(tokeniser, "separate_vocabs", False)
    tasks = getattr(config, "task_specific_params", None) or {}
    return Vocabulary(
        source=tokeniser.get_src_vocab() if has_two else {**tokeniser.get_vocab(), **language_tokens},
        target=dict(tokeniser.target_encoder) if has_two else None,
        special=[*tokeniser.all_special_tokens, *language_tokens],
        unknown=tokeniser.unk_token,
        end=tokeniser.eos_token,
        languages=[getattr(tokeniser, name, None) for name in ("source_lang", "target_lang")],
        tasks=[name.removeprefix("translation_") for name in tasks if name.startswith("translation_")],
    )


class SideTokeniser:
    """Cuts one language's text into subwords. Threads may use it at once."""

    def __init__(
        self, split: Callable[[str], list[str]], ids: dict[str, int], vocabulary: Vocabulary
    ) -> None:
        self.split = split
        self.ids = ids
        self.unknown = ids[vocabulary.unknown]
        self.end = ids[vocabulary.end]
        self._special = set(vocabulary.special)
        self._tokens = {token_id: token for token, token_id in ids.items()}

    def to_ids(self, subwords: Sequence[str]) -> list[int]:
        """Look subwords up. Text that only spells a special token is unknown."""
        return [
            self.unknown if subword in self._special else self.ids.get(subword, self.unknown)
            for subword in subwords
        ]

    def encode(self, text: str) -> list[int]:
        """Return the ids of a text, without any special token."""
        return self.to_ids(self.split(text))

    def spell(self, ids: Sequence[int]) -> list[str]:
        """Return the text that each token adds, with a space before a word. A special token adds none."""
        texts = []
        pending = b""
        for token in map(self._tokens.__getitem__, ids):
            if byte := _BYTE_TOKEN.fullmatch(token):
                pending += bytes.fromhex(byte[1])
                texts.append(pending.decode(errors="ignore"))
                pending = b"" if texts[-1] else pending
            else:
                texts.append("" if token in self._special else token.replace(_WORD_START, " "))
                pending = b""
        return texts


class Tokeniser:
    """The tokenisers of both sides of the model in a folder."""

    def __init__(self, folder: Path, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._target_pieces: Any = None
        files = next((names for names in _SENTENCEPIECE_FILES if (folder / names[0]).exists()), None)
        if (folder / _TOKENIZERS_FILE).exists() or files is None:
            split_source = split_target = _load_tokenizers(folder / _TOKENIZERS_FILE)
        else:
            source_pieces, self._target_pieces = (_load_sentencepiece(folder / name) for name in files)
            split_source = source_pieces.encode_as_pieces
            split_target = self._target_pieces.encode_as_pieces
        self.source = SideTokeniser(split_source, vocabulary.source, vocabulary)
        self.target = SideTokeniser(split_target, vocabulary.target or vocabulary.source, vocabulary)

    def writable_ids(self) -> Array:
        """Return the ids that a translation may have, with the end token.

        OPUS-MT's vocabulary also holds the source's subwords, though it learnt to write only the target's.
        """
        tokens = self.target.ids.keys() - self._vocabulary.special
        if self._target_pieces:
            pieces = set(self._target_pieces.id_to_piece(list(range(len(self._target_pieces)))))
            tokens = {token for token in tokens if token in pieces or len(token) == 1}
        return np.array(sorted({self.target.end, *map(self.target.ids.__getitem__, tokens)}))


def _load_sentencepiece(path: Path) -> Any:
    try:
        return sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
    except (OSError, RuntimeError):
        raise DamagedModelError(path) from None


def _load_tokenizers(path: Path) -> Callable[[str], list[str]]:
    try:
        tokeniser = tokenizers.Tokenizer.from_file(str(path))
    except Exception:  # The library raises nothing more specific.
        raise DamagedModelError(path) from None
    tokeniser.no_truncation()
    tokeniser.no_padding()
    tokeniser.encode_special_tokens = True  # A word such as `eng_Latn` in the text is only text.
    return lambda text: list(tokeniser.encode(text, add_special_tokens=False).tokens)


def locate_subwords(text: str, subwords: Sequence[str]) -> list[Span]:
    """Return the span of each subword of a text. Where normalising changed a word, they stay inside it."""
    words = _NON_SPACE.finditer(text)
    position = word_end = 0
    spans: list[Span] = []
    for subword in subwords:
        if (subword.startswith(_WORD_START) or not spans) and (word := next(words, None)):
            position, word_end = word.span()
        end = min(position + len(subword.removeprefix(_WORD_START)), word_end)
        spans.append((min(position, word_end - 1), max(end, min(position + 1, word_end))))
        position = end
    return spans
