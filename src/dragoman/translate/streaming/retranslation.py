"""Streaming with any engine: translate the sentence so far, and write what two turns agree on.

Nothing that is written can be taken back. So each turn's translation is compared with all that is written,
and what that lacks is still to come, wherever it stands. The last turn therefore loses nothing.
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

_SHORTEST_STEM, _LONGEST_ENDING = 3, 2


class Retranslator:
    """A `Listener` that needs nothing but a function that translates."""

    def __init__(self, translate: Callable[[str], str], wait: int) -> None:
        self._translate, self._wait = translate, wait
        self._heard: list[str] = []
        self._written: list[str] = []
        self._before: list[str] = []  # what the last turn had still to write

    def push(self, word: str | None, is_last: bool) -> list[str]:
        """Take the next word of the source, and return those of the translation that are now decided."""
        if word:
            self._heard.append(word)
        source = " ".join(self._heard)
        due = len(self._heard) - self._wait + 1 - len(self._written)
        if not is_last and (due < 0 or ends_inside_markup(source)):
            return []
        translation = self._translate(source)
        rest = unwritten_chunks(" ".join(self._written), translation)
        if is_last:
            return " ".join(_with_final_marks(rest, translation, self._written)).split()
        # The last word may owe its ending and its full stop to where the source breaks off.
        agreed = Prefix.similarity(list(map(_bare, rest[:-1])), list(map(_bare, self._before)))
        decided: list[str] = []
        count = 0
        while count < agreed and len(decided) < due:
            decided += rest[count].split()
            count += 1
        self._written += decided
        self._before = rest[count:]
        return decided


def unwritten_chunks(written: str, translation: str) -> list[str]:
    """Return the chunks of a translation that are not yet written, in that form or in another."""
    unwritten = split_chunks(remove_markup(translation, list_markup(written)))
    spare = Counter(
        word for chunk in split_chunks(remove_markup(written, list_markup(written))) for word in _words(chunk)
    )
    lacking = [_take(spare, _words(chunk)) for chunk in unwritten]
    rest = []
    for chunk, missing in zip(unwritten, lacking, strict=True):
        missing = [word for word in missing if not _take_other_form(spare, word)]
        if missing or list_markup(chunk):
            rest.append(chunk)
    return rest


def _words(chunk: str) -> list[str]:
    """A chunk of signs alone, such as a dash, counts as a word."""
    return split_words(remove_markup(chunk, list_markup(chunk)).lower()) or [chunk]


def _bare(chunk: str) -> tuple[str, ...]:
    return (*_words(chunk), *list_markup(chunk))


def _take(spare: Counter[str], wanted: Sequence[str]) -> list[str]:
    """Use up the written words that are wanted, and return the wanted ones that were not there."""
    missing = []
    for word in wanted:
        if spare[word] > 0:
            spare[word] -= 1
        else:
            missing.append(word)
    return missing


def _take_other_form(spare: Counter[str], word: str) -> bool:
    for other in +spare if word.isalpha() else ():
        stem = Prefix.similarity(word, other)
        if stem >= _SHORTEST_STEM and max(len(word), len(other)) - stem <= _LONGEST_ENDING:
            spare[other] -= 1
            return True
    return False


def _with_final_marks(rest: list[str], translation: str, written: Sequence[str]) -> list[str]:
    """The word that has the sentence's full stop may be one that was written long ago."""
    marks = final_marks(strip_tags(translation))
    if not marks or final_marks(strip_tags(" ".join([*written, *rest]))):
        return rest
    return [*rest[:-1], "".join(rest[-1:]).rstrip(",") + marks]
