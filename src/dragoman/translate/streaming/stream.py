"""Words in, words out: where sentences end, for any engine's `Listener`."""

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

DEFAULT_WAIT = 5
FULL_SENTENCE_WAIT = 1_000_000  # a wait that no sentence outlasts
_INITIAL = re.compile(r"\W*[^\W\d_]\.")
_A_NAME = "Xavier"
_AFTER_A_RUN_ON = 0.4  # of the engine's longest sentence; given more of such text, a network skips words


def parse_wait(given: int | str) -> int:
    text = str(given).strip().lower()
    if text != "full" and not re.fullmatch(r"0*[1-9][0-9]{0,6}", text):
        raise DragomanError(f"--wait cannot be '{given}'; it takes a number of words from 1 up, or full")
    return FULL_SENTENCE_WAIT if text == "full" else min(int(text), FULL_SENTENCE_WAIT)


def format_wait(wait: int) -> str:
    return "full" if wait == FULL_SENTENCE_WAIT else str(wait)


class Stream:
    """It keeps only the sentence at hand, and ends one that outgrows the engine."""

    def __init__(
        self,
        listen: Callable[[], StreamingDecoder],
        check: Callable[[str, str], list[str]],
        language: str | None,
        limits: InputLimits,
    ) -> None:
        self._listen, self._check, self._limits = listen, check, limits
        self.doubts: list[str] = []  # about the sentences that the latest `read` or `finish` ended
        self._written: list[str] = []
        self._language = base_language(language or "en")
        self._listener: StreamingDecoder | None = None
        self._words: list[str] = []
        self._most_words = limits.words

    def read(self, text: str, last: bool = False) -> list[str]:
        """Give one or more whole words, and get those that are now decided. `last` ends the sentence."""
        self.doubts = []
        words, written = normalise(text).split(), list[str]()
        for number, word in enumerate(words, 1):
            written += self._hear(word, last and number == len(words))
        return written + self._finish() if last else written

    def finish(self) -> list[str]:
        """The rest of the sentence's translation. The stream can go on."""
        self.doubts = []
        return self._finish()

    def _finish(self) -> list[str]:
        return self._tell(None, True) if self._words else []

    def _hear(self, word: str, is_last: bool) -> list[str]:
        if len(word) >= self._limits.characters:
            return [*self._finish(), word]
        is_full = sum(map(len, self._words)) + len(self._words) + len(word) > self._limits.characters
        written = self._finish() if is_full else []
        self._words.append(word)
        if is_last or self._ends_sentence():
            self._most_words = self._limits.words
            return written + self._tell(word, True)
        if runs_on := len(self._words) >= self._most_words:
            self._most_words = max(1, round(_AFTER_A_RUN_ON * self._limits.words))
        return written + self._tell(word, runs_on)

    def _tell(self, word: str | None, is_last: bool) -> list[str]:
        """A sentence reaches the engine with its first letter. One without any stays as it is."""
        listener, heard, written = self._listener, self._words, list[str]()
        if listener is None and word and any(map(str.isalpha, word)):
            listener = self._listen()
            for earlier in heard[:-1]:
                written += listener.push(earlier, False)
        self._listener, self._words = (None, []) if is_last else (listener, heard)
        if listener is None:
            return heard if is_last else []
        written += listener.push(word, is_last)
        self._written += written
        if is_last:
            self.doubts += self._check(" ".join(heard), " ".join(self._written))
            self._written = []
        return written

    def _ends_sentence(self) -> bool:
        """A speaker pauses here, so the next word cannot be waited for. It is taken to be a name."""
        word = strip_tags(self._words[-1])
        if (
            not ends_sentence(word)
            or _INITIAL.fullmatch(word)
            or ends_inside_placeholder(" ".join(self._words))
        ):
            return False
        text = strip_tags(" ".join([*self._words[-3:], _A_NAME]))
        return split_into_chunks(text, self._language, InputLimits().words, len(text))[-1].text == _A_NAME
