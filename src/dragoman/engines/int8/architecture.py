"""One description and one set of weight names for all the families of Transformers.

A layer has the sublayers `self_attn`, in a decoder `cross_attn`, and `feed_forward`. Each has a `norm`, an
`in_proj` and an `out_proj`, and `cross_attn` also has a `memory_proj` for the source's keys and values.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec

MAX_TOKENS = 500  # on either side of a sentence
Activation = Literal["relu", "swish", "gelu"]
Side = Literal["encoder", "decoder"]
_Count = Annotated[int, msgspec.Meta(ge=1, le=1000)]


class Architecture(msgspec.Struct, frozen=True, kw_only=True):
    """What the shapes of a network's weights do not tell."""

    encoder_layers: _Count
    decoder_layers: _Count
    heads: _Count
    activation: Activation
    is_gated: bool  # The activation of one half of the feed-forward layer multiplies its other half.
    is_pre_norm: bool  # Each sublayer normalises its input, and not its sum with the residual stream.
    is_rms_norm: bool  # Normalising subtracts no mean.
    norm_epsilon: float
    embedding_scale: float
    attention_scale: float
    output_scale: float
    start_token: int
    # Matrices that are equal are stored once, so these name the one to use in each role.
    source_embeddings: str
    target_embeddings: str
    output_layer: str
    rotary_base: float | None = None  # With one, self-attention has rotary positions (Su et al. 2021).
    alignment_heads: int | None = None  # So many heads give the attention that is kept. None means all.

    def sublayers(self, side: Side) -> Iterator[tuple[str, str]]:
        """Yield the name and the kind of each sublayer, in the order in which they run."""
        kinds = ["self_attn", "feed_forward"]
        if side == "decoder":
            kinds.insert(1, "cross_attn")
        for layer in range(self.encoder_layers if side == "encoder" else self.decoder_layers):
            for kind in kinds:
                yield f"{side}.{layer}.{kind}", kind
