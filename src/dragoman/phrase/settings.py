"""What `--set` reaches in the phrase engine."""

from typing import Annotated, Literal

from msgspec import Meta

from dragoman.engine import EngineSettings
from dragoman.lm.model import MAX_ORDER
from dragoman.phrase.extraction import MAX_PHRASE_LENGTH
from dragoman.phrase.search import MAX_DISTORTION


class PhraseSettings(EngineSettings, frozen=True, kw_only=True):
    lm_order: Annotated[int, Meta(ge=1, le=MAX_ORDER)] = 5
    word_classes: Annotated[int, Meta(ge=0, le=1000)] = 128
    context_model: bool = True
    max_phrase_length: Annotated[int, Meta(ge=1, le=MAX_PHRASE_LENGTH)] = 7
    smoothing: Literal["kneser-ney", "none"] = "kneser-ney"
    reordering: Literal["msd-bidirectional-fe", "distance", "none"] = "msd-bidirectional-fe"
    distortion_limit: Annotated[int, Meta(ge=0, le=MAX_DISTORTION)] = 6
    tuning: Literal["mira", "mert", "none"] = "mira"
    tuning_rounds: Annotated[int, Meta(ge=1, le=50)] = 5
