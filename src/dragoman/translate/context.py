"""Where a text stands in its document."""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.engines.base import Speaker

_TEXTS_BEFORE, _TEXTS_AFTER = 3, 1


class Context(NamedTuple):
    before: Sequence[str] = ()  # the nearest comes last
    after: Sequence[str] = ()
    speaker: Speaker | None = None
    key: str = ""  # what the file calls the text, such as a PO entry's msgctxt
    plural_count: int | None = None  # for a plural form, a number that selects it


def context_at(texts: Sequence[str], index: int, speaker: Speaker | None = None, key: str = "") -> Context:
    """Give the context of one text among all those of a document, in their order."""
    before = texts[max(0, index - _TEXTS_BEFORE) : index]
    return Context(before, texts[index + 1 : index + 1 + _TEXTS_AFTER], speaker, key)
