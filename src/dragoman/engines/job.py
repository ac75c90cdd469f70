"""What an engine is given to train on, and what it gives back."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

CURVES = "curves.csv"  # among an engine's files: how training went, with a row for each step or round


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
