"""The one seam: what every engine is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from dragoman.hypothesis import Hypothesis

MAX_BEAM = 10_000


class Speaker(NamedTuple):
    name: str
    gender: str = ""  # female, male or other, if known


@dataclass(frozen=True, slots=True)
class Request:
    """One sentence of normalised text, never empty. Stand-ins in it, such as `{0}`, should come back."""

    text: str
    speaker: Speaker | None = None
    terms: Sequence[tuple[str, str]] = ()  # of the glossary that it has, with their translations
    before: Sequence[str] = ()  # the texts around it in a document
    after: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class DecodeOptions:
    n_best: int = 1
    beam: int | None = None  # None leaves it to the engine
    details: bool = False  # whether to give links, phrases and features
    temperature: float = 0.0  # above zero, translations are drawn at random
    seed: int = 1


@dataclass(frozen=True, slots=True)
class LoadOptions:
    threads: int = 1
    checkpoint: int | None = None  # the epoch whose weights to use
    precision: str | None = None  # None leaves it to the engine
    source: str | None = None
    target: str | None = None


class InputLimits(NamedTuple):
    """How much an engine is given at once. A longer sentence comes in pieces."""

    words: int = 100
    characters: int = 1000
    requests: int = 16
    context: bool = False  # whether it takes several sentences at once, and the texts around them
    escapes: bool = False  # whether Moses's, such as `&quot;`, are words to it, and no markup
    one_language: bool = False  # whether it knows no words but its target language's


class Engine(Protocol):
    appetite: InputLimits

    def translate(self, requests: Sequence[Request], search: DecodeOptions) -> list[list[Hypothesis]]:
        """For each request at least one hypothesis, best first. Several threads may call this at once."""
        ...


class StreamingDecoder(Protocol):
    """One sentence, word by word."""

    def hear(self, word: str | None, is_last: bool) -> list[str]:
        """The words that can now be written. None only ends the sentence."""
        ...


@runtime_checkable
class Simultaneous(Protocol):
    """An engine that was trained to write before its source has ended."""

    wait: int | None  # if it was trained for only one

    def listen(self, wait: int) -> StreamingDecoder: ...
