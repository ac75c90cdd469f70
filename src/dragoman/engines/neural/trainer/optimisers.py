"""Muon, Adam and SGD, over float32 weights that lie end to end in one tensor."""

import math
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from dragoman.engines.neural.networks.base import TrainableNetwork
from dragoman.engines.neural.networks.threads import map_on_threads
from dragoman.engines.neural.planning import TrainingPlan
from dragoman.util.threads import chunk_ranges

# Newton-Schulz steps that take all singular values near 1, as the factors of s, s^3 and s^5.
_POLAR_STEPS = [(3.4445, -4.7750, 2.0315)] * 4
_MOMENTUM = 0.95
_ADAM_DECAYS = 0.9, 0.98
_ADAM_BESIDE_MUON = 7.0  # times Muon's rate
_LONGEST_SGD_GRADIENT = 5.0


class MasterWeights:
    """The true weights of a network that computes with rounded copies, and their summed gradients."""

    def __init__(self, network: TrainableNetwork, device: torch.device, precision: torch.dtype) -> None:
        # Hidden matrices come first, and those of one shape together, to be treated as one.
        learnt = (item for item in network.named_parameters() if item[1].requires_grad)
        named = sorted(learnt, key=lambda item: (not _is_hidden(*item), item[1].shape))
        self.matrices = [parameter.shape for name, parameter in named if _is_hidden(name, parameter)]
        self._shapes = {name: parameter.shape for name, parameter in named}
        self.values = torch.cat([parameter.detach().flatten() for _, parameter in named]).to(device)
        self.gradient = torch.zeros_like(self.values)
        network.to(device, precision)
        self._copies: list[Tensor] = [network.get_parameter(name) for name in self._shapes]
        self._gradients = list(self.by_name(self.gradient).values())

    def by_name(self, flat: Tensor) -> dict[str, Tensor]:
        parts = flat.split([shape.numel() for shape in self._shapes.values()])  # type: ignore[no-untyped-call]
        return {
            name: part.view(shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def use(self, flat: Tensor) -> None:
        """Have the network compute with these weights."""
        with torch.no_grad():
            torch._foreach_copy_(self._copies, list(self.by_name(flat).values()))

    def gradients_of(self, objective: Tensor) -> list[Tensor]:
        return list(torch.autograd.grad(objective, self._copies))

    def gather(self, gradients: list[Tensor], first: bool) -> None:
        (torch._foreach_copy_ if first else torch._foreach_add_)(self._gradients, gradients)


def _is_hidden(name: str, parameter: Tensor) -> bool:
    return parameter.ndim == 2 and min(parameter.shape) > 1 and not name.startswith("tables.")


class _Stretch(NamedTuple):
    """Weights that are updated together."""

    part: slice
    matrix: torch.Size | None  # the shape of each matrix there, if they are for Muon


class Optimiser:
    def __init__(
        self, kind: str, weights: MasterWeights, decay: float, precision: torch.dtype, threads: int = 1
    ) -> None:
        self._kind, self._weights, self._decay = kind, weights, decay
        self._precision, self._threads = precision, threads
        self._stretches, start = [], 0
        for shape, alike in groupby(weights.matrices if kind == "muon" else []):
            count = len(list(alike))
            for first, end in chunk_ranges(count, math.ceil(count / threads)):
                self._stretches.append(
                    _Stretch(slice(start, start := start + (end - first) * shape.numel()), shape)
                )
        self._stretches.insert(0, _Stretch(slice(start, None), None))
        adapted = torch.empty(0) if kind == "sgd" else weights.values
        self.state = {"mean": torch.zeros_like(adapted), "square": torch.zeros_like(adapted[start:])}

    def step(self, number: int, rate: float, tokens: Tensor, sentences: Tensor) -> None:
        """Steps are numbered from 1. The gradient is the sum over `tokens`, and is used up."""
        values, gradient = self._weights.values, self._weights.gradient
        if self._kind == "sgd":  # as in OpenNMT, whose rates are for the mean over sentences
            values.sub_(
                gradient * (rate * (_LONGEST_SGD_GRADIENT / gradient.norm()).clamp(max=1 / sentences))
            )
            return

        def update(stretch: _Stretch) -> None:
            gradient[stretch.part] /= tokens
            if stretch.matrix is not None:
                self._muon(stretch.part, stretch.matrix, rate)
            elif self._kind == "muon":
                self._adam(stretch.part, number, rate * _ADAM_BESIDE_MUON, 0)
            else:
                self._adam(stretch.part, number, rate, self._decay)

        map_on_threads(update, self._stretches, self._threads)

    def _adam(self, part: slice, number: int, rate: float, decay: float) -> None:
        values, gradient = self._weights.values[part], self._weights.gradient[part]
        mean, square, (quick, slow) = self.state["mean"][part], self.state["square"], _ADAM_DECAYS
        mean.lerp_(gradient, 1 - quick)
        square.mul_(slow).addcmul_(gradient, gradient, value=1 - slow)
        spread = torch.sqrt(square, out=gradient).add_(1e-9)
        values.mul_(1 - rate * decay)
        values.addcdiv_(mean, spread, value=-rate * math.sqrt(1 - slow**number) / (1 - quick**number))

    def _muon(self, part: slice, shape: torch.Size, rate: float) -> None:
        """Jordan et al. (2024), scaled so that a weight changes by about `rate`."""
        flats = self._weights.values, self._weights.gradient, self.state["mean"]
        values, gradient, mean = (flat[part].view(-1, *shape) for flat in flats)
        mean.lerp_(gradient, 1 - _MOMENTUM)
        gradient.copy_(orthogonalise(gradient.lerp_(mean, _MOMENTUM), self._precision))
        values.mul_(1 - rate * self._decay).add_(gradient, alpha=-rate * math.sqrt(max(shape)))


def orthogonalise(matrices: Tensor, precision: torch.dtype) -> Tensor:
    """The same singular vectors, with singular values near 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.div_(torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-20).to(precision)
    for linear, cubic, quintic in _POLAR_STEPS:
        gram = x.mT @ x if tall else x @ x.mT
        factor = gram.baddbmm(gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal(dim1=1, dim2=2).add_(linear)
        x = x @ factor if tall else factor @ x
    return x


# The learning rate at each step.


_SHARE_OF_DECAY = 0.7
_SGD_HALVINGS = 5


def learning_rate(plan: TrainingPlan, step: int, progress: float) -> float:
    """Steps count from 1, and progress from 0 to 1."""
    warmth = min(1.0, step / plan.warmup_steps)
    if plan.optimiser == "adam":
        return plan.learning_rate * min(warmth, math.sqrt(plan.warmup_steps / step))
    if plan.optimiser == "sgd":  # OpenNMT's default: halved again and again through the second half
        halvings = max(0, math.floor((2 * progress - 1) * _SGD_HALVINGS) + 1)
        return plan.learning_rate * warmth * 0.5**halvings
    return plan.learning_rate * warmth * min(1.0, (1 - progress) / _SHARE_OF_DECAY)
