"""Detokenising: where a translation's tokens have spaces between them.

Moses's detokeniser knows straight quotation marks and contractions, but not „such“ or »such« marks, nor
whether a slash or a tag had spaces around it. So the source's spacing decides for what was taken over from
it, the training text's habits for other marks, and Moses for the rest.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import regex
from sacremoses import MosesDetokenizer

from dragoman.text.languages import base_language
from dragoman.text.quotes import SINGLE_QUOTES
from dragoman.text.script import has_unspaced_script, takes_no_space
from dragoman.text.tokeniser import TokenChunk, straighten_apostrophes

SpacingRule = tuple[bool | None, bool | None]  # a space before, and after; None where the text varies
JOINING_HYPHEN = "@-@"  # as Moses models may write one

# Marks that each language spaces in its own way.
_PUNCTUATION = regex.compile(r"[.,;:!?…%\p{Quotation_Mark}\p{Terminal_Punctuation}()¿¡]+")
_FIRST_JOINED = "\u1100"  # from here on come the scripts that Moses writes without spaces
_WORDS_AND_STOPS = re.compile(r"(?:(?:[0-9A-Za-zÀ-ÖØ-öø-ɏА-я]++|[,.])(?: |$))++")
_AGREEMENT = 0.85
_UNSPACED_LANGUAGES = frozenset(["bo", "ja", "km", "lo", "my", "th", "yue", "zh"])
_SINGLE_QUOTES = frozenset(SINGLE_QUOTES)


def train_spacing_model(sentences: Iterable[Sequence[TokenChunk]]) -> dict[str, SpacingRule]:
    """How each mark is spaced from the words next to it."""
    seen: Counter[tuple[str, int, bool]] = Counter()
    for chunks in sentences:
        left = "."
        for chunk in chunks:
            space = True
            for right in chunk:
                if right.isalnum() != left.isalnum():
                    seen[(right, 0, space) if left.isalnum() else (left, 1, space)] += 1
                left, space = right, False

    def habit(mark: str, side: int) -> bool | None:
        spaced, joined = seen[mark, side, True], seen[mark, side, False]
        return spaced > joined if max(spaced, joined) > _AGREEMENT * (spaced + joined) else None

    marks = sorted({mark for mark, _, _ in seen if not any(map(str.isalnum, mark))})
    return {mark: (habit(mark, 0), habit(mark, 1)) for mark in marks}


class Detokeniser:
    def __init__(self, language: str, spacing_model: Mapping[str, SpacingRule]) -> None:
        language = base_language(language)
        # Moses's rules for Czech can raise an error, and add nothing that habits do not.
        self._moses = MosesDetokenizer("sk" if language == "cs" else language)
        self._habits = spacing_model
        self._is_unspaced = language in _UNSPACED_LANGUAGES

    def predict_spaces(self, tokens: Sequence[str], source: Sequence[TokenChunk]) -> list[bool]:
        """For each token, whether a space comes before it."""
        spaces = self._by_moses(tokens)
        typed = _typed_spacing(source, self._is_unspaced)
        for position, (left, right) in enumerate(pairwise(tokens), 1):
            space = typed.get((left, right))
            if space is None and not (left.isalnum() and right.isalnum()):
                space = self._beside_mark(left, right, typed)
            if space is not None:
                spaces[position] = space
        _space_single_quotes(tokens, source, spaces)
        return spaces

    def _beside_mark(self, left: str, right: str, typed: Mapping[tuple[str, str], bool]) -> bool | None:
        if JOINING_HYPHEN in (left, right):
            return False
        after = typed.get((left, ""), self._habits.get(left, (None, None))[1])
        before = typed.get(("", right), self._habits.get(right, (None, None))[0])
        if after is False or before is False:
            return False
        return True if (after or left.isalnum()) and (before or right.isalnum()) else None

    def _by_moses(self, tokens: Sequence[str]) -> list[bool]:
        # Most sentences have only words, commas and a full stop, which need none of Moses's slow rules.
        if tokens and _WORDS_AND_STOPS.fullmatch(" ".join(tokens)):
            return [False, *(token not in ",." for token in tokens[1:])]
        plain = ["-" if token == JOINING_HYPHEN else straighten_apostrophes(token) for token in tokens]
        text = self._moses.detokenize(plain, unescape=False)
        spaces, at = [], 0
        for token in plain:
            spaces.append(text.startswith(" ", at))
            at += spaces[-1] + len(token)
        return spaces


def _space_single_quotes(tokens: Sequence[str], source: Sequence[TokenChunk], spaces: list[bool]) -> None:
    """Where the source quotes with them, they open and close by turns. Habits take them for apostrophes."""
    places = [position for position, token in enumerate(tokens) if token in _SINGLE_QUOTES]
    if len(places) < 2 or len(places) % 2 or not any(_SINGLE_QUOTES.intersection(chunk) for chunk in source):
        return
    for opening, closing in zip(places[::2], places[1::2], strict=True):
        spaces[opening + 1] = spaces[closing] = False
        if opening and _is_word(tokens[opening - 1]):
            spaces[opening] = True
        if closing + 1 < len(tokens) and _is_word(tokens[closing + 1]):
            spaces[closing + 1] = True


def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token)) and not has_unspaced_script(token)


def _typed_spacing(chunks: Sequence[TokenChunk], target_is_unspaced: bool) -> dict[tuple[str, str], bool]:
    """The source's spacing between two tokens, and on each side of a symbol (with "" for any neighbour)."""
    typed: dict[tuple[str, str], bool] = {}
    conflicting: set[tuple[str, str]] = set()
    left, left_is_edge = "", False
    for chunk in chunks:
        if len(chunk) == 1 and chunk[0].isalnum() and left.isalnum() and chunk[0] < _FIRST_JOINED:
            left = chunk[0]  # two words, which need no rule
            continue
        words = [place for place, token in enumerate(chunk) if token.isalnum() or not _is_punctuation(token)]
        for place, right in enumerate(chunk):
            is_edge = not words or not words[0] <= place <= words[-1]
            if left and not is_edge and not left_is_edge:
                keys = [(left, right)]
                # That a symbol touches a script without spaces says nothing about a script with them.
                if _is_symbol(left) and (target_is_unspaced or not takes_no_space(right[0])):
                    keys.append((left, ""))
                if _is_symbol(right) and (target_is_unspaced or not takes_no_space(left[-1])):
                    keys.append(("", right))
                conflicting.update(key for key in keys if typed.setdefault(key, place == 0) != (place == 0))
            left, left_is_edge = right, is_edge
    return {key: space for key, space in typed.items() if key not in conflicting}


@functools.lru_cache(maxsize=4096)
def _is_punctuation(token: str) -> bool:
    return bool(_PUNCTUATION.fullmatch(token))


def _is_symbol(token: str) -> bool:
    return not token[0].isalnum() and token[0] not in "'’" and not _is_punctuation(token)
