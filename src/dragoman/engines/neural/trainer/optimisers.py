"""The optimisers and their learning rate schedules, over float32 weights that lie in one flat tensor."""

import math
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from dragoman.engines.neural.networks.base import TrainableNetwork
from dragoman.engines.neural.networks.threads import map_on_threads
from dragoman.engines.neural.planning import TrainingPlan
from dragoman.util.threads import chunk_ranges

NEWTON_SCHULZ_STEPS = 4
# These are the coefficients of s, s^3 and s^5 in Jordan et al. (2024), for each singular value s.
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.7750, 2.0315
_MUON_MOMENTUM = 0.95
_ADAM_BETAS = 0.9, 0.98
_ADAM_EPSILON = 1e-9
_ADAM_RATE_BESIDE_MUON = 7.0  # It is a multiple of Muon's rate.
_MAX_SGD_GRADIENT_NORM = 5.0
_LINEAR_DECAY_SHARE = 0.7
_SGD_HALVINGS = 5


class MasterWeights:
    """The float32 weights of a network that may compute with rounded copies, and their summed gradient."""

    def __init__(self, network: TrainableNetwork, device: torch.device, dtype: torch.dtype) -> None:
        # Hidden matrices come first, and those of one shape lie together, so that Muon can batch them.
        trainable = [(name, tensor) for name, tensor in network.named_parameters() if tensor.requires_grad]
        trainable.sort(key=lambda item: (not _is_hidden_matrix(*item), item[1].shape))
        self.matrix_shapes = [tensor.shape for name, tensor in trainable if _is_hidden_matrix(name, tensor)]
        self._shapes = {name: tensor.shape for name, tensor in trainable}
        self.values = torch.cat([tensor.detach().flatten() for _, tensor in trainable]).to(device)
        self.gradient = torch.zeros_like(self.values)
        network.to(device, dtype)
        self._parameters: list[Tensor] = [network.get_parameter(name) for name in self._shapes]
        self._gradient_views = list(self.by_name(self.gradient).values())

    def by_name(self, flat: Tensor) -> dict[str, Tensor]:
        """Split a tensor that is laid out like `values` into a view for each parameter."""
        parts = flat.split([shape.numel() for shape in self._shapes.values()])  # type: ignore[no-untyped-call]
        return {
            name: part.view(shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def copy_to_network(self, flat: Tensor) -> None:
        """Have the network compute with these weights."""
        with torch.no_grad():
            torch._foreach_copy_(self._parameters, list(self.by_name(flat).values()))

    def compute_gradients(self, objective: Tensor) -> list[Tensor]:
        """Return each parameter's gradient without storing it, so that threads can do this at once."""
        return list(torch.autograd.grad(objective, self._parameters))

    def accumulate(self, gradients: list[Tensor], is_first: bool) -> None:
        """Add gradients to `gradient`. The first ones of a step replace what it held."""
        if is_first:
            torch._foreach_copy_(self._gradient_views, gradients)
        else:
            torch._foreach_add_(self._gradient_views, gradients)


def _is_hidden_matrix(name: str, parameter: Tensor) -> bool:
    return parameter.ndim == 2 and min(parameter.shape) > 1 and not name.startswith("embeddings.")


class Optimiser(Protocol):
    """Updates master weights from their gradient."""

    state: dict[str, Tensor]  # These are saved under their names, and restored in place.

    def step(self, step: int, rate: float, tokens: Tensor, sentences: Tensor) -> None:
        """Update the weights. Steps count from 1. The gradient is a sum over tokens, and is overwritten."""
        ...


# This gets the weights, the type to compute in, and the number of threads.
OptimiserFactory = Callable[[MasterWeights, torch.dtype, int], Optimiser]


def build_optimiser(
    name: str, weights: MasterWeights, weight_decay: float, dtype: torch.dtype, threads: int = 1
) -> Optimiser:
    """Build the optimiser that the `optimiser` setting names."""
    if name == "adam":
        return _Adam(weights, weight_decay)
    if name == "sgd":
        return _Sgd(weights)
    return _Muon(weights, weight_decay, dtype, threads)


class _Adam:
    """PyTorch's Adam with decoupled weight decay, on the mean gradient over tokens."""

    def __init__(self, weights: MasterWeights, weight_decay: float) -> None:
        values = weights.values
        values.grad = self._gradient = weights.gradient
        self._optimiser = torch.optim.AdamW(
            [values], betas=_ADAM_BETAS, eps=_ADAM_EPSILON, weight_decay=weight_decay, fused=values.is_cpu
        )
        # The optimiser is handed its state, so that restoring these tensors restores it.
        self.state = {"mean": torch.zeros_like(values), "square": torch.zeros_like(values)}
        self._steps_taken = torch.zeros(())
        self._optimiser.state[values] = {
            "step": self._steps_taken,
            "exp_avg": self.state["mean"],
            "exp_avg_sq": self.state["square"],
        }

    def step(self, step: int, rate: float, tokens: Tensor, sentences: Tensor) -> None:
        self._gradient /= tokens
        self._steps_taken.fill_(step - 1)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()


class _Sgd:
    """PyTorch's SGD on the clipped mean gradient over sentences, which OpenNMT's rates are meant for."""

    def __init__(self, weights: MasterWeights) -> None:
        self._weights = weights
        weights.values.grad = weights.gradient
        self._optimiser = torch.optim.SGD([weights.values])
        self.state: dict[str, Tensor] = {}

    def step(self, step: int, rate: float, tokens: Tensor, sentences: Tensor) -> None:
        self._weights.gradient /= sentences
        torch.nn.utils.clip_grad_norm_(self._weights.values, _MAX_SGD_GRADIENT_NORM)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()


class _ParameterGroup(NamedTuple):
    """Neighbouring weights that one thread updates together."""

    span: slice
    matrix_shape: torch.Size | None  # It is None for the weights that are no hidden matrices.


class _Muon:
    """Muon (Jordan et al. 2024) for the hidden matrices, and Adam for embeddings, norms and biases.

    PyTorch's Muon takes one matrix at a time, and always in bfloat16, which a processor with only AVX2 must
    emulate. There it is many times slower than this: see benchmarks/operators.py.
    """

    def __init__(self, weights: MasterWeights, weight_decay: float, dtype: torch.dtype, threads: int) -> None:
        self._weights = weights
        self._weight_decay = weight_decay
        self._dtype = dtype
        self._threads = threads
        matrix_groups = []
        offset = 0
        for shape, same_shapes in groupby(weights.matrix_shapes):
            count = len(list(same_shapes))
            for start, stop in chunk_ranges(count, math.ceil(count / threads)):
                size = (stop - start) * shape.numel()
                matrix_groups.append(_ParameterGroup(slice(offset, offset + size), shape))
                offset += size
        self._groups = [_ParameterGroup(slice(offset, None), None), *matrix_groups]
        self.state = {
            "mean": torch.zeros_like(weights.values),
            "square": torch.zeros_like(weights.values[offset:]),
        }

    def step(self, step: int, rate: float, tokens: Tensor, sentences: Tensor) -> None:
        def update(group: _ParameterGroup) -> None:
            self._weights.gradient[group.span] /= tokens
            if group.matrix_shape is None:
                self._update_others(group.span, step, rate * _ADAM_RATE_BESIDE_MUON)
            else:
                self._update_matrices(group.span, group.matrix_shape, rate)

        map_on_threads(update, self._groups, self._threads)

    def _update_matrices(self, span: slice, shape: torch.Size, rate: float) -> None:
        values = self._weights.values[span].view(-1, *shape)  # (matrices, rows, columns)
        gradient = self._weights.gradient[span].view(-1, *shape)
        momentum = self.state["mean"][span].view(-1, *shape)
        gradient.copy_(muon_direction(gradient, momentum, self._dtype))
        values.mul_(1 - rate * self._weight_decay)
        # With this scale, each weight changes by about `rate`.
        values.add_(gradient, alpha=-rate * math.sqrt(max(shape)))

    def _update_others(self, span: slice, step: int, rate: float) -> None:
        """Take an Adam step, with the bias correction in the step size (Kingma and Ba 2015, section 2).

        PyTorch's Adam places epsilon otherwise, so it would change every network that a seed gives.
        """
        beta1, beta2 = _ADAM_BETAS
        gradient = self._weights.gradient[span]
        mean = self.state["mean"][span]
        square = self.state["square"]
        mean.lerp_(gradient, 1 - beta1)
        square.mul_(beta2).addcmul_(gradient, gradient, value=1 - beta2)
        denominator = torch.sqrt(square, out=gradient).add_(_ADAM_EPSILON)
        step_size = rate * math.sqrt(1 - beta2**step) / (1 - beta1**step)
        self._weights.values[span].addcdiv_(mean, denominator, value=-step_size)


def muon_direction(gradient: Tensor, momentum: Tensor, dtype: torch.dtype) -> Tensor:
    """Update the momentum (matrices, rows, columns), use up the gradient, and return the direction."""
    momentum.lerp_(gradient, 1 - _MUON_MOMENTUM)
    gradient.lerp_(momentum, _MUON_MOMENTUM)  # This is Nesterov's momentum.
    return orthogonalise(gradient, dtype)


def orthogonalise(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Take the singular values of (matrices, rows, columns) near 1, by Newton-Schulz iteration.

    The singular vectors stay. The input is overwritten.
    """
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.div_(torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-20).to(dtype)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x.mT @ x if is_tall else x @ x.mT  # This is the smaller of the two Gram matrices.
        factor = gram.baddbmm(gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal(dim1=1, dim2=2).add_(linear)
        x = x @ factor if is_tall else factor @ x
    return x


def learning_rate(plan: TrainingPlan, step: int, progress: float) -> float:
    """Return the scheduled rate. Steps count from 1, and progress runs from 0 to 1."""
    warmup = min(1.0, step / plan.warmup_steps)
    if plan.optimiser == "adam":  # This is the inverse square root of Vaswani et al. (2017), equation 3.
        return plan.learning_rate * min(warmup, math.sqrt(plan.warmup_steps / step))
    if plan.optimiser == "sgd":  # As in OpenNMT, the rate is halved again and again through the second half.
        halvings = max(0, math.floor((2 * progress - 1) * _SGD_HALVINGS) + 1)
        return plan.learning_rate * warmup * 0.5**halvings
    return plan.learning_rate * warmup * min(1.0, (1 - progress) / _LINEAR_DECAY_SHARE)
