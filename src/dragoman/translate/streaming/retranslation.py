"""Streaming with any engine: re-translate the sentence so far, and write what two passes agree on.

Nothing that is written can be taken back. An engine that takes a prefix is made to go on from it. Any other's
translation is compared with all that is written, and whatever that lacks is still to come.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from rapidfuzz.distance import Prefix

from dragoman.markup.grammar import strip_tags
from dragoman.text.script import final_marks, split_words
from dragoman.translate.streaming.partial_markup import (
    ends_inside_markup,
    list_markup,
    remove_markup,
    split_chunks,
)

# Two words count as forms of one if they share a stem this long, and differ only in an ending this short.
_MIN_STEM_LENGTH = 3
_MAX_ENDING_LENGTH = 2


class Retranslator:
    """A `StreamingDecoder` that needs nothing but a function that translates."""

    def __init__(self, translate: Callable[[str, str], str], wait: int) -> None:
        """`translate` gets a source and what is written, with a space after it, and goes on from that."""
        self._translate = translate
        self._wait = wait
        self._source_words: list[str] = []
        self._written: list[str] = []
        self._tentative: list[str] = []  # the chunks that the previous pass had still to write

    def push(self, word: str | None, is_last: bool) -> list[str]:
        """Take the next word of the source, and return those of the translation that are now decided."""
        if word:
            self._source_words.append(word)
        source = " ".join(self._source_words)
        # When this is 0, a pass writes nothing, but gives the next one something to agree with.
        n_due = len(self._source_words) - self._wait + 1 - len(self._written)
        if not is_last and (n_due < 0 or ends_inside_markup(source)):
            return []
        written = "".join(f"{word} " for word in self._written)
        translation = self._translate(source, written)
        if translation.startswith(written):
            unwritten = split_chunks(translation.removeprefix(written))
        else:
            unwritten = unwritten_chunks(written.rstrip(), translation)
        if is_last:
            return " ".join(_restore_final_marks(unwritten, translation, self._written)).split()
        # The last chunk is left out, as it may owe its ending and its full stop to the unfinished source.
        n_agreed = Prefix.similarity(
            list(map(_comparison_key, unwritten[:-1])), list(map(_comparison_key, self._tentative))
        )
        decided: list[str] = []
        n_chunks = 0
        while n_chunks < n_agreed and len(decided) < n_due:
            decided += unwritten[n_chunks].split()
            n_chunks += 1
        self._written += decided
        self._tentative = unwritten[n_chunks:]
        return decided


def unwritten_chunks(written: str, translation: str) -> list[str]:
    """Return the chunks of a translation that are not yet written, in that form or in another."""
    written_markup = list_markup(written)
    available: Counter[str] = Counter()
    for chunk in split_chunks(remove_markup(written, written_markup)):
        available.update(_chunk_words(chunk))
    chunks = split_chunks(remove_markup(translation, written_markup))
    # All exact matches are made first, so that no other form takes a word that has one.
    unmatched_by_chunk = [_consume_exact_matches(available, _chunk_words(chunk)) for chunk in chunks]
    unwritten = []
    for chunk, unmatched in zip(chunks, unmatched_by_chunk, strict=True):
        missing = [word for word in unmatched if not _consume_other_form(available, word)]
        if missing or list_markup(chunk):
            unwritten.append(chunk)
    return unwritten


def _chunk_words(chunk: str) -> list[str]:
    """Return a chunk's words in lower case. A chunk of signs alone, such as a dash, counts as a word."""
    words = split_words(remove_markup(chunk, list_markup(chunk)).lower())
    return words if words else [chunk]


def _comparison_key(chunk: str) -> tuple[str, ...]:
    """Reduce a chunk to its words and markup, so that case and punctuation do not block agreement."""
    return (*_chunk_words(chunk), *list_markup(chunk))


def _consume_exact_matches(available: Counter[str], words: Sequence[str]) -> list[str]:
    """Take these words out of `available`, and return those that were not there."""
    unmatched = []
    for word in words:
        if available[word] > 0:
            available[word] -= 1
        else:
            unmatched.append(word)
    return unmatched


def _consume_other_form(available: Counter[str], word: str) -> bool:
    """Take another inflected form of a word out of `available`, and tell whether there was one."""
    if not word.isalpha():
        return False
    for candidate, count in available.items():
        if count <= 0:
            continue
        stem_length = Prefix.similarity(word, candidate)
        ending_length = max(len(word), len(candidate)) - stem_length
        if stem_length >= _MIN_STEM_LENGTH and ending_length <= _MAX_ENDING_LENGTH:
            available[candidate] -= 1
            return True
    return False


def _restore_final_marks(unwritten: list[str], translation: str, written: Sequence[str]) -> list[str]:
    """Add the sentence's final punctuation, if the word that carries it was written long ago without it."""
    marks = final_marks(strip_tags(translation))
    if not marks or final_marks(strip_tags(" ".join([*written, *unwritten]))):
        return unwritten
    if not unwritten:
        return [marks]
    return [*unwritten[:-1], unwritten[-1].rstrip(",") + marks]
