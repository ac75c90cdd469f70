"""Pseudo-localisation: accents on every word show what a real model would translate."""

import unicodedata
from collections.abc import Sequence

import regex

from dragoman.engines.base import Capabilities, DecodeOptions, InputLimits, LoadOptions, Request
from dragoman.errors import DragomanError
from dragoman.hypothesis import Hypothesis, Link
from dragoman.text.editing import EditedText, TextEdit
from dragoman.text.script import UNSPACED, token_spans

_ACCENTED = str.maketrans("aceinosuyzACEINOSUYZ", "áçéíñóšúýžÁÇÉÍÑÓŠÚÝŽ")
# This matches the first letter of a word that got no accent.
_BARE_WORD = regex.compile(
    r"(?<![\w\p{M}])(?![\w\p{M}]*[áçéíñóšúýžÁÇÉÍÑÓŠÚÝŽ])"
    # A run of a script without spaces is marked at its end, so that it can still be searched for.
    rf"(?:[{UNSPACED}]*(?=[{UNSPACED}])\K)?\p{{L}}\p{{M}}*"
)


class PseudoEngine:
    """An engine that needs no model, for trying out a file before translating it."""

    capabilities = Capabilities(
        limits=InputLimits(words=1_000_000, characters=10_000_000, requests=1000),
        word_links=True,
        sampling=True,  # Any options that a real model takes can be tried out with it.
        pseudo_localisation=True,
    )

    def translate(self, requests: Sequence[Request], options: DecodeOptions) -> list[list[Hypothesis]]:
        """Return each text with accents."""
        return [[_accent(request.text, options.details)] for request in requests]


def load_named(scheme: str, argument: str, options: LoadOptions) -> PseudoEngine:
    """Return the engine, which is the same for all languages."""
    if argument:
        raise DragomanError(f"{scheme} takes nothing after it; leave out ':{argument}'")
    return PseudoEngine()


def _accent(text: str, details: bool) -> Hypothesis:
    accented = text.translate(_ACCENTED)
    # A word without any of those letters, as in another script, gets a mark on its first one.
    marks = [
        TextEdit(*first.span(), unicodedata.normalize("NFC", first[0] + "\u0307"))
        for first in _BARE_WORD.finditer(accented)
    ]
    result = EditedText(accented, marks)
    links = [Link(span, result.map_forward(span)) for span in token_spans(text)] if details else []
    return Hypothesis(result.text, 0.0, links)
