"""A Transformer's weights in CTranslate2's format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs

from dragoman.engines.neural.model import WEIGHTS, load_model, load_weights
from dragoman.engines.neural.shape import ROTARY_BASE, TransformerShape
from dragoman.engines.neural.text.tokens import Tokens
from dragoman.engines.registry import Languages
from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array

# As a bias, so that no program which runs an exported model sees these tokens.
_NEVER = -1e4


def compile_transformer(
    shape: TransformerShape, tokens: Tokens, weights: Mapping[str, Array], precision: str, folder: Path
) -> None:
    weights = {name: array.copy() for name, array in weights.items()}  # the library quantises in place
    both = {"pre_norm": True, "rotary_dim": 0, "rotary_interleave": False, "rotary_base": ROTARY_BASE}
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(shape.encoder_layers, shape.heads, **both),
        specs.TransformerDecoderSpec(
            shape.decoder_layers, shape.heads, alignment_layer=-1, alignment_heads=1, **both
        ),
    )
    spec.encoder.position_encodings.encodings = specs.model_spec.OPTIONAL
    tables = {
        name: weights[f"tables.{'shared' if shape.tied else name}"] for name in ("source", "target", "output")
    }
    spec.encoder.embeddings[0].weight, spec.decoder.embeddings.weight = tables["source"], tables["target"]
    bias = np.zeros(shape.target_tokens, np.float32)
    bias[tokens.forbidden] = _NEVER
    spec.decoder.projection.weight, spec.decoder.projection.bias = tables["output"], bias
    for name, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        _set_norm(stack.layer_norm, weights, f"{name}_norm")
        for number, layer in enumerate(stack.layer):
            prefix = f"{name}.{number}"
            opening, closing = layer.self_attention.linear
            _set_block(layer.self_attention.layer_norm, opening, closing, weights, f"{prefix}.within")
            _set_block(
                layer.ffn.layer_norm, layer.ffn.linear_0, layer.ffn.linear_1, weights, f"{prefix}.feed"
            )
            if name == "decoder":
                queries, memory, closing = layer.attention.linear
                _set_block(layer.attention.layer_norm, queries, closing, weights, f"{prefix}.across")
                memory.weight = weights[f"{prefix}.memory"]
    spec.register_source_vocabulary(tokens.source.words)
    spec.register_target_vocabulary(tokens.target.words)
    spec.config.add_source_eos = True
    spec.validate()
    spec.optimize(quantization=precision)
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))


def export_ctranslate2(files: Path, out: Path, languages: Languages) -> None:
    """Write the Transformer in `files` as a CTranslate2 folder, which does not record its languages."""
    export_transformer(files, out)


def export_transformer(files: Path, out: Path) -> None:
    """In float32, which CTranslate2 turns into any other type as it loads."""
    model = load_model(files)
    assert isinstance(model.description.shape, TransformerShape)
    if model.description.shape.simultaneous:
        raise DragomanError("CTranslate2 cannot run a simultaneous model; export an ordinary Transformer")
    compile_transformer(model.description.shape, model.tokens, load_weights(files / WEIGHTS), "float32", out)
    model.tokens.save(out)


def _set_block(norm: Any, opening: Any, closing: Any, weights: Mapping[str, Array], name: str) -> None:
    _set_norm(norm, weights, f"{name}.norm")
    opening.weight, closing.weight = weights[f"{name}.opening"], weights[f"{name}.closing"]


def _set_norm(norm: Any, weights: Mapping[str, Array], name: str) -> None:
    norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]
