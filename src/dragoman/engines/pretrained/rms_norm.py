"""RMS normalisation with a frozen gain, compiled for the CPU, where PyTorch's takes a dozen passes."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dragoman.engines.neural.networks.packing import as_array
from dragoman.kernels.jit import as_float32, as_index, dot, kernel
from dragoman.kernels.ragged import Array
from dragoman.kernels.simd import read_block, write_block


def rms_norm(hidden: Tensor, gain: Tensor, epsilon: float) -> Tensor:
    """Scale each row of (tokens, width) by the gain over its root mean square (Zhang and Sennrich 2019)."""
    if not hidden.is_cpu:
        return functional.rms_norm(hidden, gain.shape, gain, epsilon)
    result: Tensor = _RmsNorm.apply(hidden, gain.float().numpy(), epsilon)  # type: ignore[no-untyped-call]
    return result


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, gain: Array, epsilon: float) -> Tensor:
        ctx.save_for_backward(hidden)
        ctx.constants = gain, epsilon
        result = torch.empty(hidden.shape, dtype=hidden.dtype)
        _forward(as_array(hidden), gain, epsilon, np.empty((1, len(gain)), np.float32), as_array(result))
        return result

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> tuple[Tensor | None, ...]:
        [hidden] = ctx.saved_tensors
        result = torch.empty(hidden.shape, dtype=hidden.dtype)
        buffers = np.empty((2, 1, hidden.shape[1]), np.float32)
        gain, epsilon = ctx.constants
        _backward(as_array(hidden), as_array(grad_outputs[0]), gain, epsilon, buffers, as_array(result))
        return result, None, None


@kernel
def _forward(hidden: Array, gain: Array, epsilon: float, buffer: Array, out: Array) -> None:
    width = len(gain)
    x = buffer[0]
    for row in range(len(hidden)):
        read_block(hidden, row, 0, 1, width, buffer)
        factor = as_float32(1 / math.sqrt(dot(x, x) / width + epsilon))
        for column in range(width):
            x[as_index(column)] *= factor * gain[as_index(column)]
        write_block(out, row, 0, 1, width, buffer)


@kernel
def _backward(
    hidden: Array, gradient: Array, gain: Array, epsilon: float, buffers: Array, out: Array
) -> None:
    """Compute r g - r^3 x mean(g x), where r is 1 / RMS(x) and g is the gain times the gradient."""
    width = len(gain)
    x = buffers[0, 0]
    g = buffers[1, 0]
    for row in range(len(hidden)):
        read_block(hidden, row, 0, 1, width, buffers[0])
        read_block(gradient, row, 0, 1, width, buffers[1])
        for column in range(width):
            g[as_index(column)] *= gain[as_index(column)]
        factor = as_float32(1 / math.sqrt(dot(x, x) / width + epsilon))
        pull = as_float32(factor * factor * dot(g, x) / width)
        for column in range(width):
            g[as_index(column)] = factor * (g[as_index(column)] - pull * x[as_index(column)])
        write_block(out, row, 0, 1, width, buffers[1])
