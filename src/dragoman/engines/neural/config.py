"""The architecture and sizes of a network."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

# A network never reads or writes more tokens than this in one sentence.
MAX_TOKENS = 512
# The base of a Transformer's rotary positions (Su et al. 2021) is CTranslate2's default.
ROTARY_BASE = 10_000.0

Size = Annotated[int, Meta(ge=1, le=1_000_000)]
Layers = Annotated[int, Meta(ge=1, le=24)]
Width = Annotated[int, Meta(ge=8, le=4096)]
AttentionScore = Literal["dot", "general", "concat"]
AttentionFocus = Literal["global", "local-m", "local-p"]


class _BaseConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="architecture"):
    source_tokens: Size  # This and the next are vocabulary sizes.
    target_tokens: Size
    tied: bool  # One matrix serves as both languages' embeddings and as the output layer.
    width: Width  # This is the size of embeddings and of hidden states.
    encoder_layers: Layers
    decoder_layers: Layers


class TransformerConfig(_BaseConfig, frozen=True, kw_only=True, tag="transformer"):
    """The sizes of a Transformer."""

    heads: Size
    feed_forward: Size
    simultaneous: bool = False  # Its encoder is causal, so that it can read a sentence word by word.


class RecurrentConfig(_BaseConfig, frozen=True, kw_only=True, tag="recurrent"):
    """The sizes of an LSTM or GRU network, and its kind of attention."""

    cell: Literal["lstm", "gru"]
    bidirectional: bool
    input_feeding: bool
    attention: AttentionScore
    focus: AttentionFocus
    window: Size  # Local attention reaches this many tokens to each side.


ModelConfig = TransformerConfig | RecurrentConfig


def is_simultaneous(config: ModelConfig) -> bool:
    """Tell whether a network is a wait-k Transformer."""
    return isinstance(config, TransformerConfig) and config.simultaneous
