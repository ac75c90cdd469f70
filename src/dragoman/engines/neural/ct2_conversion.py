"""Converting a Transformer to CTranslate2's format.

This is apart from the search, since CTranslate2's converters import PyTorch, which takes most of a second.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs

from dragoman.engines.neural.config import ROTARY_BASE, TransformerConfig
from dragoman.engines.neural.model import WEIGHTS_FILE, load_model, load_weights
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser
from dragoman.engines.registry import Languages
from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array

# Forbidden tokens get this bias, so that no program which runs an exported model writes them.
_FORBIDDEN_BIAS = -1e4


def convert_transformer(
    config: TransformerConfig,
    tokeniser: NetworkTokeniser,
    weights: Mapping[str, Array],
    precision: str,
    folder: Path,
) -> None:
    """Write a Transformer's weights into `folder` as a CTranslate2 model."""
    weights = {name: array.copy() for name, array in weights.items()}  # CTranslate2 quantises in place.
    layout = {"pre_norm": True, "rotary_dim": 0, "rotary_interleave": False, "rotary_base": ROTARY_BASE}
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(config.encoder_layers, config.heads, **layout),
        specs.TransformerDecoderSpec(
            config.decoder_layers, config.heads, alignment_layer=-1, alignment_heads=1, **layout
        ),
    )

    def embeddings(role: str) -> Array:
        return weights["embeddings.shared" if config.tied else f"embeddings.{role}"]

    output_bias = np.zeros(config.target_tokens, np.float32)
    output_bias[tokeniser.forbidden] = _FORBIDDEN_BIAS
    spec.encoder.position_encodings.encodings = specs.model_spec.OPTIONAL
    spec.encoder.embeddings[0].weight = embeddings("source")
    spec.decoder.embeddings.weight = embeddings("target")
    spec.decoder.projection.weight = embeddings("output")
    spec.decoder.projection.bias = output_bias
    _set_stack(spec.encoder, weights, "encoder")
    _set_stack(spec.decoder, weights, "decoder")
    spec.register_source_vocabulary(tokeniser.source.words)
    spec.register_target_vocabulary(tokeniser.target.words)
    spec.config.add_source_eos = True
    spec.validate()
    spec.optimize(quantization=precision)
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))


def _set_stack(stack: Any, weights: Mapping[str, Array], side: str) -> None:
    def set_norm(norm: Any, name: str) -> None:
        norm.gamma = weights[f"{name}.weight"]
        norm.beta = weights[f"{name}.bias"]

    def set_sublayer(norm: Any, in_proj: Any, out_proj: Any, name: str) -> None:
        set_norm(norm, f"{name}.norm")
        in_proj.weight = weights[f"{name}.in_proj"]
        out_proj.weight = weights[f"{name}.out_proj"]

    set_norm(stack.layer_norm, f"{side}_norm")
    for index, layer in enumerate(stack.layer):
        name = f"{side}.{index}"
        in_proj, out_proj = layer.self_attention.linear
        set_sublayer(layer.self_attention.layer_norm, in_proj, out_proj, f"{name}.self_attn")
        set_sublayer(layer.ffn.layer_norm, layer.ffn.linear_0, layer.ffn.linear_1, f"{name}.feed_forward")
        if side == "decoder":
            in_proj, memory_proj, out_proj = layer.attention.linear
            set_sublayer(layer.attention.layer_norm, in_proj, out_proj, f"{name}.cross_attn")
            memory_proj.weight = weights[f"{name}.memory_proj"]


def export_ctranslate2(files: Path, out: Path, languages: Languages) -> None:
    """Write the Transformer in `files` as a CTranslate2 folder, which does not record its languages."""
    export_transformer(files, out)


def export_transformer(files: Path, out: Path) -> None:
    """Write a Transformer and its tokeniser in float32, which CTranslate2 can quantise as it loads."""
    model = load_model(files)
    config = model.description.config
    assert isinstance(config, TransformerConfig)
    if config.simultaneous:
        raise DragomanError("CTranslate2 cannot run a simultaneous model; export an ordinary Transformer")
    convert_transformer(config, model.tokeniser, load_weights(files / WEIGHTS_FILE), "float32", out)
    model.tokeniser.save(out)
