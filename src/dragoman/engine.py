"""The one seam: what every engine is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple, Protocol

import msgspec

MAX_BEAM = 10_000

Span = tuple[int, int]  # characters of a text, with the end excluded


class Link(NamedTuple):
    source: Span
    target: Span


class Phrase(NamedTuple):
    source: str
    target: str
    scores: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Request:
    """One sentence of normalised text, never empty."""

    text: str


@dataclass(frozen=True, slots=True)
class Search:
    n_best: int = 1
    beam: int | None = None  # None leaves it to the engine
    details: bool = False  # whether to give links, phrases and features


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A translation. A higher score is better; scores compare only for one text and one model."""

    text: str
    score: float
    links: Sequence[Link] = ()
    phrases: Sequence[Phrase] = ()
    features: Mapping[str, float] = field(default_factory=dict)


class Engine(Protocol):
    def translate(self, requests: Sequence[Request], search: Search) -> list[list[Hypothesis]]:
        """For each request at least one hypothesis, best first. Several threads may call this at once."""
        ...


class EngineSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What `--set` reaches in every engine."""

    min_words: Annotated[int, msgspec.Meta(ge=1)] = 1
    max_words: Annotated[int, msgspec.Meta(ge=1, le=500)] = 80
    max_ratio: Annotated[float, msgspec.Meta(ge=1)] = 9.0
    lowercase: bool = False


@dataclass(frozen=True)
class TrainingJob:
    """What an engine learns from. All text is normalised."""

    source: str
    target: str
    pairs: Sequence[tuple[str, str]]
    dev: Sequence[tuple[str, str]]  # may be empty
    mono: Sequence[str]
    seed: int
    threads: int
    scratch: Path  # survives an interruption, and holds nothing from any other job
