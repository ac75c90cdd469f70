"""What `--set` reaches in the phrase engine."""

from typing import Annotated, Literal

from msgspec import Meta

from dragoman.engine import EngineSettings


class PhraseSettings(EngineSettings, frozen=True, kw_only=True):
    lm_order: Annotated[int, Meta(ge=1, le=9)] = 5
    word_classes: Annotated[int, Meta(ge=0, le=1000)] = 128
    max_phrase_length: Annotated[int, Meta(ge=1, le=8)] = 7
    smoothing: Literal["kneser-ney", "none"] = "kneser-ney"
    reordering: Literal["msd-bidirectional-fe", "distance", "none"] = "msd-bidirectional-fe"
    distortion_limit: Annotated[int, Meta(ge=0, le=30)] = 6
    tuning: Literal["mira", "mert", "none"] = "mira"
    tuning_rounds: Annotated[int, Meta(ge=1, le=50)] = 5
