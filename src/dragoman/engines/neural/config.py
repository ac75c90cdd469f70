"""What a network's weights mean: its architecture and sizes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

# A network never reads or writes more tokens than this in one sentence.
MAX_TOKENS = 512
# Of a Transformer's rotary positions (Su et al. 2021), as CTranslate2 has them by default.
ROTARY_BASE = 10_000.0

Size = Annotated[int, Meta(ge=1, le=1_000_000)]
Layers = Annotated[int, Meta(ge=1, le=24)]
Width = Annotated[int, Meta(ge=8, le=4096)]
AttentionScore = Literal["dot", "general", "concat"]
AttentionFocus = Literal["global", "local-m", "local-p"]


class _BaseConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="architecture"):
    source_tokens: Size
    target_tokens: Size
    tied: bool  # one table for both languages' embeddings and for the output layer
    width: Width
    encoder_layers: Layers
    decoder_layers: Layers


class TransformerConfig(_BaseConfig, frozen=True, kw_only=True, tag="transformer"):
    heads: Size
    feed_forward: Size
    simultaneous: bool = False  # its encoder looks only to the left


class RecurrentConfig(_BaseConfig, frozen=True, kw_only=True, tag="recurrent"):
    cell: Literal["lstm", "gru"]
    bidirectional: bool
    input_feeding: bool
    attention: AttentionScore
    focus: AttentionFocus
    window: Size


ModelConfig = TransformerConfig | RecurrentConfig


def is_simultaneous(shape: ModelConfig) -> bool:
    return isinstance(shape, TransformerConfig) and shape.simultaneous
