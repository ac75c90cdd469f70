"""The one seam: what every engine is asked, and what it answers."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, NamedTuple, Protocol, runtime_checkable

import msgspec

MAX_BEAM = 10_000
CURVES = "curves.csv"  # among an engine's files: how training went, with a row for each step or round

Span = tuple[int, int]  # characters of a text, with the end excluded


class Link(NamedTuple):
    source: Span
    target: Span


class Phrase(NamedTuple):
    source: str
    target: str
    scores: Mapping[str, float]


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
class Search:
    n_best: int = 1
    beam: int | None = None  # None leaves it to the engine
    details: bool = False  # whether to give links, phrases and features
    temperature: float = 0.0  # above zero, translations are drawn at random
    seed: int = 1


@dataclass(frozen=True, slots=True)
class Loading:
    threads: int = 1
    checkpoint: int | None = None  # the epoch whose weights to use
    precision: str | None = None  # None leaves it to the engine
    source: str | None = None
    target: str | None = None


class Appetite(NamedTuple):
    """How much an engine is given at once. A longer sentence comes in pieces."""

    words: int = 100
    characters: int = 1000
    requests: int = 16
    context: bool = False  # whether it takes several sentences at once, and the texts around them
    escapes: bool = False  # whether Moses's, such as `&quot;`, are words to it, and no markup
    one_language: bool = False  # whether it knows no words but its target language's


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


class Engine(Protocol):
    appetite: Appetite

    def translate(self, requests: Sequence[Request], search: Search) -> list[list[Hypothesis]]:
        """For each request at least one hypothesis, best first. Several threads may call this at once."""
        ...


class Listener(Protocol):
    """One sentence, word by word."""

    def hear(self, word: str | None, is_last: bool) -> list[str]:
        """The words that can now be written. None only ends the sentence."""
        ...


@runtime_checkable
class Simultaneous(Protocol):
    """An engine that was trained to write before its source has ended."""

    wait: int | None  # if it was trained for only one

    def listen(self, wait: int) -> Listener: ...


class EngineSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What `--set` reaches in every engine."""

    min_words: Annotated[int, msgspec.Meta(ge=1)] = 1
    max_words: Annotated[int, msgspec.Meta(ge=1, le=500)] = 80
    max_ratio: Annotated[float, msgspec.Meta(ge=1)] = 9.0
    lowercase: bool = False


@dataclass(frozen=True)
class TrainingJob:
    """What an engine learns from. All text is normalised."""

    engine: str
    source: str
    target: str
    pairs: Sequence[tuple[str, str]]
    dev: Sequence[tuple[str, str]]  # may be empty
    mono: Sequence[str]
    seed: int
    threads: int
    scratch: Path  # survives an interruption, and holds nothing from any other job
    deadline: float | None = None  # by `kernels.clock.now`
    words_to_score: int = 0  # which the trained model must translate before the deadline
    steps: int | None = None
    base: Path | None = None  # the files of the model to go on from
    off_topic: int = 0  # how many pairs, at the start, are unlike the dev pairs, or made by a model

    def with_at_most(self, pairs: int) -> "TrainingJob":
        """A random sample, for which the pairs that are off topic come last in line."""
        if pairs >= len(self.pairs):
            return self
        chance, others, own = (
            random.Random(self.seed),
            self.pairs[: self.off_topic],
            self.pairs[self.off_topic :],
        )
        off_topic = max(0, pairs - len(own))
        kept = [*chance.sample(others, off_topic), *chance.sample(own, pairs - off_topic)]
        return replace(self, pairs=kept, off_topic=off_topic)


class Trained(NamedTuple):
    files: Path  # inside the job's scratch folder
    settings: EngineSettings  # with all that was left to the engine filled in
    pairs: int  # how many it learnt from
