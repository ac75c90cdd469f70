"""Pseudo-localisation: accents on every word show what a real model would translate."""

from collections.abc import Sequence

from dragoman.engines.base import Capabilities, DecodeOptions, InputLimits, LoadOptions, Request
from dragoman.errors import DragomanError
from dragoman.hypothesis import Hypothesis, Link
from dragoman.text.accents import add_accents
from dragoman.text.script import token_spans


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
    result = add_accents(text)
    links = [Link(span, result.map_forward(span)) for span in token_spans(text)] if details else []
    return Hypothesis(result.text, 0.0, links)
