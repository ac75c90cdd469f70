"""A stream of words, which is cut into sentences for a `StreamingDecoder` each."""

import re
from collections.abc import Callable

from dragoman.engines.base import InputLimits, StreamingDecoder
from dragoman.errors import DragomanError
from dragoman.markup.grammar import strip_tags
from dragoman.text.languages import base_language
from dragoman.text.lines import normalise
from dragoman.text.script import ends_sentence
from dragoman.text.segmentation import split_into_chunks
from dragoman.translate.streaming.partial_markup import ends_inside_placeholder
from dragoman.util.options import option

DEFAULT_WAIT = 5
FULL_SENTENCE_WAIT = 1_000_000  # No sentence is this long.
_INITIAL = re.compile(r"\W*[^\W\d_]\.")  # It matches one letter and a full stop, as in `J. Smith`.
_PROBE_WORD = "Xavier"
# After a sentence was cut for its length, the next may have only this share of the engine's limit.
# Given more of such unpunctuated text, a network skips words.
_RUN_ON_LENGTH_SHARE = 0.4


def parse_wait(wait: int | str) -> int:
    """Turn a number of words, or `full`, into the k of wait-k."""
    text = str(wait).strip().lower()
    if text == "full":
        return FULL_SENTENCE_WAIT
    if not re.fullmatch(r"0*[1-9][0-9]{0,6}", text):
        raise DragomanError(
            f"{option('--wait')} cannot be '{wait}'; it takes a number of words from 1 up, or full"
        )
    return min(int(text), FULL_SENTENCE_WAIT)


def format_wait(wait: int) -> str:
    """Spell a wait as `parse_wait` takes it."""
    return "full" if wait == FULL_SENTENCE_WAIT else str(wait)


class Stream:
    """Translates words as they arrive. It keeps only the current sentence, and cuts one that grows too long.

    `doubts` holds the flags of the sentences that the latest `read` or `finish` ended.
    """

    def __init__(
        self,
        start_sentence: Callable[[], StreamingDecoder],
        check: Callable[[str, str], list[str]],
        language: str | None,
        limits: InputLimits,
    ) -> None:
        self.doubts: list[str] = []
        self._start_sentence = start_sentence
        self._check = check
        self._language = base_language(language or "en")
        self._limits = limits
        self._max_words = limits.words
        self._decoder: StreamingDecoder | None = None
        self._source_words: list[str] = []
        self._target_words: list[str] = []

    def read(self, text: str, last: bool = False) -> list[str]:
        """Take one or more whole words, and return the target words that are now decided.

        With `last`, the sentence ends after them.
        """
        self.doubts = []
        words = normalise(text).split()
        written: list[str] = []
        for number, word in enumerate(words, 1):
            written += self._read_word(word, is_last=last and number == len(words))
        if last:
            written += self._end_sentence()
        return written

    def finish(self) -> list[str]:
        """End the sentence, and return the rest of its translation. The stream can go on afterwards."""
        self.doubts = []
        return self._end_sentence()

    def _end_sentence(self) -> list[str]:
        return self._push(None, is_last=True) if self._source_words else []

    def _read_word(self, word: str, is_last: bool) -> list[str]:
        if len(word) >= self._limits.characters:  # No engine can take it, so it is copied.
            return [*self._end_sentence(), word]
        new_length = sum(map(len, self._source_words)) + len(self._source_words) + len(word)
        written = self._end_sentence() if new_length > self._limits.characters else []
        self._source_words.append(word)
        if is_last or self._is_at_sentence_end():
            self._max_words = self._limits.words
            return written + self._push(word, is_last=True)
        is_run_on = len(self._source_words) >= self._max_words
        if is_run_on:
            self._max_words = max(1, round(_RUN_ON_LENGTH_SHARE * self._limits.words))
        return written + self._push(word, is_last=is_run_on)

    def _push(self, word: str | None, is_last: bool) -> list[str]:
        """Pass the newest word on. Decoding starts at a sentence's first letter; one with none is copied."""
        decoder = self._decoder
        source_words = self._source_words
        written: list[str] = []
        if decoder is None and word and any(map(str.isalpha, word)):
            decoder = self._start_sentence()
            for earlier_word in source_words[:-1]:
                written += decoder.push(earlier_word, False)
        if is_last:
            self._decoder = None
            self._source_words = []
        else:
            self._decoder = decoder
        if decoder is None:
            return source_words if is_last else []
        written += decoder.push(word, is_last)
        self._target_words += written
        if is_last:
            self.doubts += self._check(" ".join(source_words), " ".join(self._target_words))
            self._target_words = []
        return written

    def _is_at_sentence_end(self) -> bool:
        last_word = strip_tags(self._source_words[-1])
        if not ends_sentence(last_word) or _INITIAL.fullmatch(last_word):
            return False
        if ends_inside_placeholder(" ".join(self._source_words)):
            return False
        # A speaker pauses here, so the next word cannot be waited for. The splitter is shown a name instead.
        text = strip_tags(" ".join([*self._source_words[-3:], _PROBE_WORD]))
        sentences = split_into_chunks(text, self._language, InputLimits().words, len(text))
        return sentences[-1].text == _PROBE_WORD
