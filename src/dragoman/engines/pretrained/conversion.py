"""Reading a network of the `transformers` library in the terms of `Architecture`."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from dragoman.engines.int8.architecture import MAX_TOKENS, Activation, Architecture, Side
from dragoman.errors import DragomanError
from dragoman.kernels.int8 import quantise
from dragoman.kernels.ragged import Array

MODEL_TYPES = ("marian", "m2m_100", "t5", "mt5")
_ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "swish": "swish",
    "silu": "swish",
    "gelu": "gelu",
    "gelu_new": "gelu",
}
_SIDES: tuple[Side, Side] = ("encoder", "decoder")


class NetworkParts(NamedTuple):
    """A network's own modules and tensors, by the names that `architecture.py` gives them."""

    architecture: Architecture
    linears: dict[str, list[nn.Linear]]  # Those that read the same input are joined into one.
    embeddings: dict[str, Tensor]  # Each is (vocabulary, width).
    # The norms' `.weight` and `.bias`, `output.bias`, and for each side either `.positions` (length, width)
    # or `.position_bias` (heads, 2 * length - 1), which goes by the key's position less the query's.
    floats: dict[str, Tensor]

    def joined(self, name: str) -> tuple[Tensor, Tensor | None]:
        """Return the weight (outputs, inputs) and the bias of one of `linears`."""
        linears = self.linears[name]
        weight = torch.cat([linear.weight.detach() for linear in linears])
        biases = [linear.bias.detach() for linear in linears if linear.bias is not None]
        return weight, torch.cat(biases) if biases else None


def take_apart(network: Any) -> NetworkParts:
    """Name the parts of a Marian, M2M-100, NLLB or T5 network. The linear layers are not copied."""
    is_t5 = network.config.model_type in ("t5", "mt5")
    linears: dict[str, list[nn.Linear]] = {}
    floats: dict[str, Tensor] = {}
    for side, stack in zip(_SIDES, (network.get_encoder(), network.get_decoder()), strict=True):
        modules = _name_t5_modules(stack, side) if is_t5 else _name_fairseq_modules(stack, side)
        for name, module in modules.items():
            if isinstance(module, list):
                linears[name] = module
            elif isinstance(module, Tensor):
                floats[name] = module.detach()
            else:
                floats |= {f"{name}.{key}": value.detach() for key, value in module.named_parameters()}
    if hasattr(network, "final_logits_bias"):
        floats["output.bias"] = network.final_logits_bias[0]
    embeddings, roles = _name_embeddings(network)
    architecture = _describe_t5(network.config, roles) if is_t5 else _describe_fairseq(network.config, roles)
    return NetworkParts(architecture, linears, embeddings, floats)


def quantise_parts(parts: NetworkParts) -> dict[str, Array]:
    """Return the arrays to store: each matrix as an int8 `.weight` with its `.scales`, and the rest."""
    arrays = {name: tensor.contiguous().numpy() for name, tensor in parts.floats.items()}

    def add(name: str, matrix: Tensor) -> None:
        arrays[f"{name}.weight"], arrays[f"{name}.scales"] = quantise(matrix.numpy())

    for name, matrix in parts.embeddings.items():
        add(name, matrix)
    for name in parts.linears:
        weight, bias = parts.joined(name)
        add(name, weight)
        if bias is not None:
            arrays[f"{name}.bias"] = bias.numpy()
    return arrays


def _name_embeddings(network: Any) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the distinct matrices, and the name of the one that each role uses."""
    by_role = {
        "source_embeddings": network.get_encoder().embed_tokens.weight.detach(),
        "target_embeddings": network.get_decoder().embed_tokens.weight.detach(),
        "output_layer": network.lm_head.weight.detach(),
    }
    roles = {
        role: next(name for name, other in by_role.items() if other.is_set_to(matrix))
        for role, matrix in by_role.items()
    }
    return {name: by_role[name] for name in roles.values()}, roles


def _name_t5_modules(stack: Any, side: Side) -> dict[str, Any]:
    first_attention = stack.block[0].layer[0].SelfAttention
    bias = first_attention.compute_bias(MAX_TOKENS, MAX_TOKENS)[0]  # (heads, query, key)
    modules = {
        f"{side}.norm": stack.final_layer_norm,
        f"{side}.position_bias": torch.cat([bias[:, -1, :-1], bias[:, 0]], 1),
    }
    for index, block in enumerate(stack.block):
        name = f"{side}.{index}"
        attention = block.layer[0].SelfAttention
        dense = block.layer[-1].DenseReluDense
        modules |= {
            f"{name}.self_attn.norm": block.layer[0].layer_norm,
            f"{name}.self_attn.in_proj": [attention.q, attention.k, attention.v],
            f"{name}.self_attn.out_proj": [attention.o],
            f"{name}.feed_forward.norm": block.layer[-1].layer_norm,
            f"{name}.feed_forward.in_proj": [dense.wi] if hasattr(dense, "wi") else [dense.wi_0, dense.wi_1],
            f"{name}.feed_forward.out_proj": [dense.wo],
        }
        if side == "decoder":
            attention = block.layer[1].EncDecAttention
            modules |= {
                f"{name}.cross_attn.norm": block.layer[1].layer_norm,
                f"{name}.cross_attn.in_proj": [attention.q],
                f"{name}.cross_attn.memory_proj": [attention.k, attention.v],
                f"{name}.cross_attn.out_proj": [attention.o],
            }
    return modules


def _name_fairseq_modules(stack: Any, side: Side) -> dict[str, Any]:
    """Name the modules of Marian, M2M-100 or NLLB, which the library lays out as fairseq does."""
    positions = stack.embed_positions
    # M2M-100 counts positions from just after its padding token's id.
    table = (
        positions.weights[positions.padding_idx + 1 :] if hasattr(positions, "weights") else positions.weight
    )
    modules = {f"{side}.positions": table[:MAX_TOKENS].clone()}
    if hasattr(stack, "layer_norm"):
        modules[f"{side}.norm"] = stack.layer_norm
    for index, layer in enumerate(stack.layers):
        name = f"{side}.{index}"
        attention = layer.self_attn
        modules |= {
            f"{name}.self_attn.norm": layer.self_attn_layer_norm,
            f"{name}.self_attn.in_proj": [attention.q_proj, attention.k_proj, attention.v_proj],
            f"{name}.self_attn.out_proj": [attention.out_proj],
            f"{name}.feed_forward.norm": layer.final_layer_norm,
            f"{name}.feed_forward.in_proj": [layer.fc1],
            f"{name}.feed_forward.out_proj": [layer.fc2],
        }
        if side == "decoder":
            attention = layer.encoder_attn
            modules |= {
                f"{name}.cross_attn.norm": layer.encoder_attn_layer_norm,
                f"{name}.cross_attn.in_proj": [attention.q_proj],
                f"{name}.cross_attn.memory_proj": [attention.k_proj, attention.v_proj],
                f"{name}.cross_attn.out_proj": [attention.out_proj],
            }
    return modules


def _describe_t5(config: Any, roles: dict[str, Any]) -> Architecture:
    scales_output = config.model_type == "t5" and config.scale_decoder_outputs
    return Architecture(
        encoder_layers=config.num_layers,
        decoder_layers=config.num_decoder_layers,
        heads=config.num_heads,
        activation=_activation(config.dense_act_fn),
        is_gated=config.is_gated_act,
        is_pre_norm=True,
        is_rms_norm=True,
        norm_epsilon=config.layer_norm_epsilon,
        embedding_scale=1.0,
        attention_scale=1.0,
        output_scale=config.d_model**-0.5 if scales_output else 1.0,
        start_token=getattr(config, "decoder_start_token_id", None) or config.pad_token_id,
        **roles,
    )


def _describe_fairseq(config: Any, roles: dict[str, Any]) -> Architecture:
    if config.encoder_attention_heads != config.decoder_attention_heads:
        raise DragomanError("its encoder and decoder have different numbers of heads; use another model")
    return Architecture(
        encoder_layers=config.encoder_layers,
        decoder_layers=config.decoder_layers,
        heads=config.encoder_attention_heads,
        activation=_activation(config.activation_function),
        is_gated=False,
        is_pre_norm=config.model_type == "m2m_100",
        is_rms_norm=False,
        norm_epsilon=1e-5,
        embedding_scale=math.sqrt(config.d_model) if config.scale_embedding else 1.0,
        attention_scale=(config.d_model / config.encoder_attention_heads) ** -0.5,
        output_scale=1.0,
        start_token=config.decoder_start_token_id,
        **roles,
    )


def _activation(name: str) -> Activation:
    if name not in _ACTIVATIONS:
        raise DragomanError(f"its activation function, {name}, is not supported; use another model")
    return _ACTIVATIONS[name]
