"""A translation of one text, with what is known about its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Span = tuple[int, int]  # characters of a text, with the end excluded


class Link(NamedTuple):
    source: Span
    target: Span


class Phrase(NamedTuple):
    source: str
    target: str
    scores: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A translation. A higher score is better; scores compare only for one text and one model."""

    text: str
    score: float
    links: Sequence[Link] = ()
    phrases: Sequence[Phrase] = ()
    features: Mapping[str, float] = field(default_factory=dict)
    doubts: Sequence[str] = ()  # why a person should look at it
    from_memory: bool = False
    failed: bool = False  # whether some of it got no usable translation, and should be asked for again
