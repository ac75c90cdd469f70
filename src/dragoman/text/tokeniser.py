"""Tokens: Moses's rules, applied to one space-separated chunk at a time so that results can be remembered.

A chunk's tokens always spell the chunk, so nothing is lost or escaped.
"""

import re
from itertools import accumulate, chain, pairwise

import regex
from sacremoses import MosesTokenizer

from dragoman.text.languages import base_language
from dragoman.text.protected_patterns import PROTECTED_TOKEN
from dragoman.text.script import HAN, KANA

TokenChunk = tuple[str, ...]

# Chinese and Japanese have no spaces, and go by characters.
_OWN_TOKEN = regex.compile(rf"({PROTECTED_TOKEN.pattern} | [{HAN}{KANA}])", regex.VERBOSE)
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}\u200c\u200d]+")
_WORD_WITH_APOSTROPHES = regex.compile(rf"{_WORD.pattern}(?:['’]{_WORD.pattern})*")
_FOREIGN_TO_MOSES = regex.compile(r"[^\p{L}\p{N}]|[\p{Lo}\p{Lm}]|[^\0-\u052f]")
_SIMPLE = re.compile(r"""([("„“»«]*)([0-9A-Za-zÀ-ÖØ-öø-ɏА-я]+)(\.?)([)"“”»«,;:!?]*)""")
_ELIDING = ("en", "fr", "it")  # Moses has rules for their apostrophes; elsewhere it cuts the word in three
_MAX_REMEMBERED = 500_000


class FastMosesTokenizer(MosesTokenizer):  # type: ignore[misc]
    """The library builds a set of all the letters in Unicode for each of these questions."""

    def islower(self, text: str) -> bool:
        return text.islower()

    def isanyalpha(self, text: str) -> bool:
        return any(map(str.isalpha, text))


class Tokeniser(dict[str, TokenChunk]):
    """Maps a chunk to its tokens. With `plain`, Moses's rules have no exceptions, as its models expect."""

    def __init__(self, language: str, plain: bool = False) -> None:
        language = base_language(language)
        self._moses = FastMosesTokenizer(language)
        self._abbreviations = frozenset(self._moses.NONBREAKING_PREFIXES)
        self._plain = plain
        self._word = _WORD if plain or language in _ELIDING else _WORD_WITH_APOSTROPHES

    def tokenise_chunks(self, text: str) -> list[TokenChunk]:
        chunks = list(map(self.__getitem__, text.split()))
        if chunks and (last := chunks[-1][-1])[-1] == "." and last[-2:-1].isalnum():
            chunks[-1] = (*chunks[-1][:-1], last[:-1], ".")  # not an abbreviation's, but the sentence's
        return chunks

    def tokenise(self, text: str) -> list[str]:
        return list(chain.from_iterable(self.tokenise_chunks(text)))

    def __missing__(self, chunk: str) -> TokenChunk:
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        tokens = self[chunk] = self._split_chunk(chunk)
        return tokens

    def _split_chunk(self, chunk: str) -> TokenChunk:
        # Nearly every chunk is a word with a few marks around it, which is quicker split here than by Moses.
        if (simple := _SIMPLE.fullmatch(chunk)) and not (simple[3] and simple[2] in self._abbreviations):
            return (*simple[1], simple[2], *simple[3], *simple[4])
        tokens: list[str] = []
        for number, part in enumerate([chunk] if self._plain else _OWN_TOKEN.split(chunk)):
            if part:
                tokens += [part] if number % 2 or self._word.fullmatch(part) else self._split_by_moses(part)
        return tuple(tokens)

    def _split_by_moses(self, text: str) -> list[str]:
        # Moses sees a twin of the same length, in which what belongs to a word is a letter that it knows.
        twin = text
        if not text.isascii() or "'" in text:
            twin = straighten_apostrophes(
                self._word.sub(lambda word: _FOREIGN_TO_MOSES.sub("a", word[0]), text)
            )
        tokens = self._moses.tokenize(twin, escape=False)
        if "".join(tokens) != twin:
            return [text]
        return [text[start:end] for start, end in pairwise(accumulate(map(len, tokens), initial=0))]


def straighten_apostrophes(text: str) -> str:
    return text.replace("’", "'")
