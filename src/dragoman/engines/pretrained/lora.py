"""Low-rank adaptation (Hu et al. 2022): the model's weights are frozen, and a change to each is learnt."""

import math
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman.engines.int8.architecture import Side
from dragoman.engines.neural.data.dataset import Examples
from dragoman.engines.neural.networks.attention import AttentionStyle, cross_attention, self_attention
from dragoman.engines.neural.networks.base import DecoderOutput, TrainableNetwork
from dragoman.engines.neural.networks.packing import PackedBatch, as_array, to_device
from dragoman.engines.neural.networks.threads import map_on_threads
from dragoman.engines.neural.trainer.loss import compute_loss
from dragoman.engines.pretrained.conversion import NetworkParts
from dragoman.engines.pretrained.rms_norm import rms_norm
from dragoman.engines.pretrained.whitening import Whitening, estimate_whitening
from dragoman.kernels.int8 import Int8Linear, quantise
from dragoman.kernels.ragged import Array

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "swish": functional.silu,
    "gelu": partial(functional.gelu, approximate="tanh"),
}


# In white coordinates, a step changes each factor by this multiple of the learning rate. The change to `up`
# is felt at once in the output, and that to `down` only through `up`.
_UP_STEP = 0.1
_DOWN_STEP = 100.0


class _LoraLinear(nn.Module):
    """A linear layer whose matrix is `weight + up.T @ down`."""

    def __init__(self, weight: Tensor, bias: Tensor | None, rank: int, in_int8: bool) -> None:
        super().__init__()
        n_outputs, n_inputs = weight.shape
        self.down = nn.Parameter(torch.zeros(rank, n_inputs))
        self.up = nn.Parameter(torch.zeros(rank, n_outputs))
        self._int8: tuple[Int8Linear, Int8Linear] | None = None
        if in_int8:
            quantised = quantise(weight.numpy())
            forward = Int8Linear(quantised, None if bias is None else bias.numpy())
            self._int8 = forward, Int8Linear.transposed(quantised)
        else:
            self.register_buffer("weight", weight)
            self.register_buffer("bias", bias)

    def forward(self, inputs: Tensor) -> Tensor:
        if self._int8:
            outputs: Tensor = _Int8Lora.apply(inputs, self.down, self.up, *self._int8)  # type: ignore[no-untyped-call]
            return outputs
        frozen = functional.linear(inputs, self.get_buffer("weight"), self._buffers["bias"])
        return torch.addmm(frozen, inputs @ self.down.T, self.up)


class _Int8Lora(torch.autograd.Function):
    """Multiplies by the frozen matrix in int8, both forwards and backwards (Wortsman et al. 2023)."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, down: Tensor, up: Tensor, frozen: Int8Linear, transposed: Int8Linear
    ) -> Tensor:
        reduced = inputs @ down.T  # (tokens, rank)
        ctx.save_for_backward(inputs, reduced, down, up)
        ctx.transposed = transposed
        return _apply_int8(frozen, inputs).addmm_(reduced, up)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> tuple[Tensor | None, ...]:
        [gradient] = grad_outputs
        inputs, reduced, down, up = ctx.saved_tensors
        grad_reduced = gradient @ up.T
        grad_inputs = None
        if ctx.needs_input_grad[0]:
            grad_inputs = _apply_int8(ctx.transposed, gradient).addmm_(grad_reduced, down)
        return grad_inputs, grad_reduced.T @ inputs, reduced.T @ gradient, None, None


def _apply_int8(linear: Int8Linear, inputs: Tensor) -> Tensor:
    array = as_array(inputs)
    return torch.from_numpy(linear(array, array.dtype)).view(inputs.dtype)


class LoraNetwork(TrainableNetwork):
    """A pretrained network with an adapter on each linear layer of its encoder and decoder.

    Its output layer has only the tokens in `shortlist`, and target tokens are given by their index in that.
    """

    is_packed_on_cpu = True

    def __init__(self, parts: NetworkParts, shortlist: Array, rank: int, in_int8: bool) -> None:
        super().__init__()
        architecture = self._architecture = parts.architecture
        self.linears = nn.ModuleDict(
            {_key(name): _LoraLinear(*parts.joined(name), rank, in_int8) for name in parts.linears}
        )
        self._styles = {}
        for side in ("encoder", "decoder"):
            bias = parts.floats.get(f"{side}.position_bias", torch.zeros(0, 0)).contiguous().numpy()
            self._styles[side] = AttentionStyle(False, bias, architecture.attention_scale)

        output = parts.embeddings[architecture.output_layer][shortlist] * architecture.output_scale
        if "output.bias" in parts.floats:
            # Marian's bias becomes a last column, which meets a constant 1 in the hidden state.
            output = torch.cat([output, parts.floats["output.bias"][shortlist, None]], 1)
        target_tokens = np.append(shortlist, architecture.start_token)
        buffers = {
            **parts.floats,
            "encoder.embeddings": parts.embeddings[architecture.source_embeddings],
            "decoder.embeddings": parts.embeddings[architecture.target_embeddings][target_tokens],
            "output": output,
        }
        for name, tensor in buffers.items():
            self.register_buffer(_key(name), tensor)

    def initialise(self, sample: Examples, seed: int, threads: int) -> dict[str, Whitening]:
        """Measure each layer on some pairs, draw its `down`, and return the whitening for each parameter.

        The network must still be on the CPU, and in float32.
        """
        calls: dict[nn.Module, tuple[Tensor, Tensor]] = {}

        def record(layer: nn.Module, inputs: tuple[Tensor], outputs: Tensor) -> None:
            calls[layer] = inputs[0].detach(), outputs

        with ExitStack() as hooks:
            for layer in self.linears.values():
                hooks.enter_context(layer.register_forward_hook(record))
            loss = compute_loss(self, sample, smoothing=0, guidance=0)
        gradients = torch.autograd.grad(loss.objective, [calls[layer][1] for layer in self.linears.values()])

        def initialise_layer(item: tuple[tuple[str, Any], Tensor]) -> dict[str, Whitening]:
            (name, layer), gradient = item
            generator = torch.Generator().manual_seed(zlib.crc32(f"{seed} {name}".encode()))
            of_inputs = estimate_whitening(calls[layer][0], generator)
            start = torch.randn(layer.down.shape, generator=generator) / math.sqrt(layer.down.shape[1])
            layer.down.data = of_inputs.after(start)
            # A whitening is applied to the gradient and to the step, but Muon undoes the first one's scale.
            return {
                f"linears.{name}.down": of_inputs.times(_DOWN_STEP),
                f"linears.{name}.up": estimate_whitening(gradient, generator).times(_UP_STEP),
            }

        whitenings: dict[str, Whitening] = {}
        for of_layer in map_on_threads(
            initialise_layer, zip(self.linears.items(), gradients, strict=True), threads
        ):
            whitenings |= of_layer
        return whitenings

    def _frozen(self, name: str) -> Any:
        return self._buffers.get(_key(name))

    def output_layer(self) -> Tensor:
        """Return the frozen output layer (shortlist, width), with one more column if it has a bias."""
        return self.get_buffer("output")

    def forward(self, source: PackedBatch, target_input: PackedBatch) -> DecoderOutput:
        """Decode with teacher forcing. The output has no attention weights."""
        output_layer = self.output_layer()
        tokens = target_input.tokens.clone()
        start_token = len(output_layer)
        tokens[to_device(target_input.offsets[:-1], tokens.device)] = start_token
        encoded = self._run_stack("encoder", source.tokens, source, None)
        hidden = self._run_stack("decoder", tokens, target_input, (encoded, source))
        bias_columns = output_layer.shape[1] - hidden.shape[1]
        return DecoderOutput(functional.pad(hidden, (0, bias_columns), value=1.0), attention=hidden[:0])

    def _run_stack(
        self, side: Side, tokens: Tensor, batch: PackedBatch, source: tuple[Tensor, PackedBatch] | None
    ) -> Tensor:
        architecture = self._architecture
        hidden: Tensor = self._frozen(f"{side}.embeddings")[tokens] * architecture.embedding_scale
        if (table := self._frozen(f"{side}.positions")) is not None:
            hidden = hidden + table[batch.positions.clamp(max=len(table) - 1)]
        for name, kind in architecture.sublayers(side):
            inputs = self._normalise(name, hidden) if architecture.is_pre_norm else hidden
            inner = self.linears[_key(f"{name}.in_proj")](inputs)
            if kind == "self_attn":
                inner = self_attention(
                    inner, batch, architecture.heads, side == "decoder", self._styles[side]
                )
            elif kind == "cross_attn":
                assert source is not None
                encoded, source_batch = source
                memory = self.linears[_key(f"{name}.memory_proj")](encoded)
                inner, _ = cross_attention(
                    inner, memory, batch, source_batch, architecture.heads, self._styles[side]
                )
            elif architecture.is_gated:
                gate, values = inner.chunk(2, 1)
                inner = _ACTIVATIONS[architecture.activation](gate) * values
            else:
                inner = _ACTIVATIONS[architecture.activation](inner)
            hidden = hidden + self.linears[_key(f"{name}.out_proj")](inner)
            if not architecture.is_pre_norm:
                hidden = self._normalise(name, hidden)
        return self._normalise(side, hidden) if architecture.is_pre_norm else hidden

    def _normalise(self, name: str, hidden: Tensor) -> Tensor:
        gain = self._frozen(f"{name}.norm.weight")
        epsilon = self._architecture.norm_epsilon
        if self._architecture.is_rms_norm:
            return rms_norm(hidden, gain, epsilon)
        return functional.layer_norm(hidden, gain.shape, gain, self._frozen(f"{name}.norm.bias"), epsilon)


def merge_changes(parts: NetworkParts, weights: Mapping[str, Array]) -> None:
    """Add the changes that a `LoraNetwork` has learnt to the network that it was made from."""
    for name, linears in parts.linears.items():
        up, down = (torch.from_numpy(weights[f"linears.{_key(name)}.{factor}"]) for factor in ("up", "down"))
        for linear, change in zip(linears, (up.T @ down).chunk(len(linears)), strict=True):
            linear.weight.data = linear.weight.data + change


def _key(name: str) -> str:
    """Spell a name without dots, which PyTorch reserves."""
    return name.replace(".", "/")
