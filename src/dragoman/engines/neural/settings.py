"""The settings of the neural engines. None leaves a value to the corpus, the budget and the hardware."""

from typing import Annotated, Literal

from msgspec import Meta

from dragoman.engines.job import EngineSettings
from dragoman.engines.neural.config import AttentionFocus, AttentionScore, Layers, Width


class NeuralSettings(EngineSettings, frozen=True, kw_only=True):
    """The settings that all architectures share."""

    tokens: Literal["subwords", "words"] | None = None
    vocabulary: Annotated[int, Meta(ge=1, le=500_000)] | None = None
    width: Width | None = None
    encoder_layers: Layers | None = None
    decoder_layers: Layers | None = None
    dropout: Annotated[float, Meta(ge=0, le=0.9)] | None = None
    label_smoothing: Annotated[float, Meta(ge=0, le=0.9)] = 0.1
    guidance: Annotated[float, Meta(ge=0, le=10)] = 0.3
    optimiser: Literal["muon", "adam", "sgd"] = "muon"
    learning_rate: Annotated[float, Meta(ge=0, le=100)] | None = None
    warmup_steps: Annotated[int, Meta(ge=1, le=10**6)] | None = None
    weight_decay: Annotated[float, Meta(ge=0, le=10)] | None = None
    batch_tokens: Annotated[int, Meta(ge=1, le=500_000)] | None = None
    accumulation: Annotated[int, Meta(ge=1, le=1000)] = 1
    epochs: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    early_stopping: bool = True
    patience: Annotated[int, Meta(ge=1, le=1000)] = 4
    checkpoint_epochs: Annotated[int, Meta(ge=0, le=100_000)] = 0
    device: Literal["cpu", "cuda", "mps"] | None = None
    precision: Literal["bfloat16", "float32"] | None = None


class TransformerSettings(NeuralSettings, frozen=True, kw_only=True):
    """The settings of the `transformer` engine."""

    heads: Annotated[int, Meta(ge=1, le=64)] | None = None
    feed_forward: Annotated[int, Meta(ge=8, le=16_384)] | None = None
    simultaneous: bool | None = None
    wait: Annotated[int, Meta(ge=1, le=500)] | None = None


class RecurrentSettings(NeuralSettings, frozen=True, kw_only=True):
    """The settings of the `lstm` and `gru` engines."""

    bidirectional: bool | None = None
    input_feeding: bool | None = None
    attention: AttentionScore | None = None
    focus: AttentionFocus | None = None
    window: Annotated[int, Meta(ge=1, le=500)] | None = None


class PretrainedSettings(EngineSettings, frozen=True, kw_only=True):
    """The settings for fine-tuning a pretrained model with LoRA."""

    rank: Annotated[int, Meta(ge=2, le=1024)] = 32
    learning_rate: Annotated[float, Meta(ge=0, le=100)] | None = None
    label_smoothing: Annotated[float, Meta(ge=0, le=0.9)] = 0.0
    batch_tokens: Annotated[int, Meta(ge=1, le=500_000)] | None = None
    epochs: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    early_stopping: bool = True
    patience: Annotated[int, Meta(ge=1, le=1000)] = 4
    device: Literal["cpu", "cuda", "mps"] | None = None
    precision: Literal["bfloat16", "float32"] | None = None
