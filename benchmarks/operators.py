"""Time Dragoman's own attention, dropout, loss and Muon against PyTorch's.

Each is timed alone, and within a whole training step in which only it is swapped for PyTorch's. Times are
medians of CPU time on one thread, with the two versions taking turns. Add `--avx2` to keep PyTorch and the
kernels to the instructions of an older processor.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from measuring import print_table
from torch import Tensor
from torch.nn import functional

from dragoman.engines.neural.data.dataset import NO_LINKS, Examples
from dragoman.engines.neural.networks import attention, transformer
from dragoman.engines.neural.networks.builders import build_network
from dragoman.engines.neural.networks.dropout import PooledDropout
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.engines.neural.planning import PlanInputs, TrainingPlan, make_plan
from dragoman.engines.neural.settings import TransformerSettings
from dragoman.engines.neural.trainer import loss, optimisers, step
from dragoman.engines.neural.trainer.devices import measure_hardware, training_context
from dragoman.engines.neural.trainer.distributed import ProcessGroup
from dragoman.kernels.ragged import from_lists

CPU = torch.device("cpu")
AVX2_ENVIRONMENT = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
SECONDS_PER_COMPARISON = 6
MIN_ROUNDS = 3
RATE = 1e-4

Action = Callable[[], object]


class Timing(NamedTuple):
    """The milliseconds that an action takes with each implementation."""

    dragoman: float
    pytorch: float


class TorchDropout(PooledDropout):
    """PyTorch's dropout, in the place of the pooled one."""

    def __call__(self, values: Tensor) -> Tensor:
        """Drop some of the values."""
        return functional.dropout(values, self._rate)

    def add(self, residual: Tensor, values: Tensor) -> Tensor:
        """Drop some of the values, and add the rest to the residual stream."""
        return residual + self(values)


class TorchMuon:
    """PyTorch's Muon for the hidden matrices, with as many iterations as ours, and its Adam for the rest."""

    def __init__(self, weights: optimisers.MasterWeights) -> None:
        self._weights = weights
        parameters = list(weights.by_name(weights.values).values())
        for parameter, gradient in zip(parameters, weights.by_name(weights.gradient).values(), strict=True):
            parameter.grad = gradient
        n_matrices = len(weights.matrix_shapes)
        self._muon = torch.optim.Muon(parameters[:n_matrices], RATE, ns_steps=optimisers.NEWTON_SCHULZ_STEPS)
        self._adam = torch.optim.Adam(parameters[n_matrices:], RATE, fused=True)

    def step(self, step: int, rate: float, tokens: Tensor, sentences: Tensor) -> None:
        """Update all weights once."""
        self._weights.gradient /= tokens
        self._muon.step()
        self._adam.step()


def torch_cross_entropy(
    hidden: Tensor, output_layer: Tensor, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Compute the loss with PyTorch's operators. It is spared the accuracy and the unsmoothed loss."""
    logits = functional.linear(hidden[: len(labels)], output_layer)
    objective = functional.cross_entropy(logits, labels, label_smoothing=smoothing, reduction="sum")
    return objective, torch.tensor([float(len(labels)), 0.0, 0.0])


def make_examples(vocabulary_size: int) -> Examples:
    """Make random pairs with about 18 tokens a side, and a spread of lengths like that of real sentences."""
    rng = np.random.default_rng(0)
    source_lengths = rng.lognormal(2.75, 0.5, 2000).clip(3, 80)
    target_lengths = source_lengths * rng.uniform(0.8, 1.3, len(source_lengths))
    sources = [rng.integers(3, vocabulary_size, round(length)).tolist() for length in source_lengths]
    targets = [rng.integers(3, vocabulary_size, round(length)).tolist() for length in target_lengths]
    return Examples(from_lists(sources), from_lists(targets), NO_LINKS)


def make_benchmark_plan(precision: str | None) -> TrainingPlan:
    """Plan a Transformer of the size that about ten minutes on a CPU can train."""
    settings = TransformerSettings(
        width=192,
        encoder_layers=3,
        decoder_layers=2,
        vocabulary=4000,
        batch_tokens=2000,
        dropout=0.1,
        precision=precision,
    )
    inputs = PlanInputs("transformer", 30_000, 2_000_000, None, 2000, 0, 1, 30_000)
    return make_plan(inputs, settings, measure_hardware(CPU, settings, 1, 1), None)


def compare(with_dragoman: Action, with_pytorch: Action) -> Timing:
    """Time two actions by turns. The first round only warms up."""
    dragoman_times: list[float] = []
    pytorch_times: list[float] = []
    while (
        len(pytorch_times) <= MIN_ROUNDS
        or sum(dragoman_times[1:] + pytorch_times[1:]) < SECONDS_PER_COMPARISON
    ):
        for action, times in ((with_dragoman, dragoman_times), (with_pytorch, pytorch_times)):
            start_time = time.process_time()
            action()
            times.append(time.process_time() - start_time)
    return Timing(1000 * statistics.median(dragoman_times[1:]), 1000 * statistics.median(pytorch_times[1:]))


def random_input(plan: TrainingPlan, rows: int, columns: int) -> Tensor:
    """Make a matrix in the plan's precision, whose gradient is wanted."""
    return torch.randn(rows, columns).to(getattr(torch, plan.hardware.precision)).requires_grad_()


def time_attention(plan: TrainingPlan, batch: Examples) -> Timing:
    """Time a decoder layer's self-attention and cross-attention, forward and backward."""
    source = PackedBatch(batch.source, CPU)
    target = PackedBatch(batch.target, CPU)
    width = plan.config.width
    qkv = random_input(plan, len(target.tokens), 3 * width)
    memory = random_input(plan, len(source.tokens), 2 * width)

    def run(
        self_attention: Callable[..., Tensor], cross_attention: Callable[..., tuple[Tensor, Tensor]]
    ) -> None:
        queries = self_attention(qkv, target, plan.config.heads, True)
        context, _ = cross_attention(queries, memory, target, source, plan.config.heads)
        torch.autograd.grad(context, [qkv, memory], context)

    return compare(
        partial(run, attention.self_attention, attention.cross_attention),
        partial(run, attention.padded_self_attention, attention.padded_cross_attention),
    )


def time_dropout(plan: TrainingPlan, batch: Examples) -> Timing:
    """Time dropout and the residual sum after it, forward and backward."""
    values = random_input(plan, len(batch.target.values), plan.config.width)
    residual = values.detach()

    def run(dropout: PooledDropout) -> None:
        dropout.seed("benchmark")
        torch.autograd.grad(dropout.add(residual, values), values, residual)

    return compare(partial(run, PooledDropout(plan.dropout)), partial(run, TorchDropout(plan.dropout)))


def time_loss(plan: TrainingPlan, batch: Examples) -> Timing:
    """Time the output layer and the cross-entropy, forward and backward."""
    labels = torch.from_numpy(batch.target.values).long()
    hidden = random_input(plan, len(PackedBatch(batch.target, CPU).tokens), plan.config.width)
    output_layer = random_input(plan, plan.config.target_tokens, plan.config.width)
    output_layer.data /= plan.config.width**0.5

    def run(cross_entropy: Callable[..., tuple[Tensor, Tensor]]) -> None:
        objective, _ = cross_entropy(hidden, output_layer, labels, plan.label_smoothing)
        torch.autograd.grad(objective, [hidden, output_layer])

    return compare(partial(run, loss.cross_entropy), partial(run, torch_cross_entropy))


def time_muon(plan: TrainingPlan, batch: Examples) -> Timing:
    """Time one update of all the weights."""
    dtype = getattr(torch, plan.hardware.precision)
    weights = optimisers.MasterWeights(build_network(plan.config), CPU, dtype)
    gradient = torch.randn_like(weights.gradient)
    tokens = torch.tensor(float(len(batch.target.values)))

    def run(optimiser: optimisers.Optimiser | TorchMuon) -> None:
        weights.gradient.copy_(gradient)
        optimiser.step(1, RATE, tokens, tokens)

    muon = optimisers.build_optimiser("muon", weights, plan.weight_decay, dtype)
    return compare(partial(run, muon), partial(run, TorchMuon(weights)))


OPERATOR_TIMERS = {"Attention": time_attention, "Dropout": time_dropout, "Loss": time_loss, "Muon": time_muon}
SWAPS = {
    "Attention": [
        (transformer, "self_attention", attention.padded_self_attention),
        (transformer, "cross_attention", attention.padded_cross_attention),
    ],
    "Dropout": [(step, "PooledDropout", TorchDropout)],
    "Loss": [(loss, "cross_entropy", torch_cross_entropy)],
    "Muon": [(step, "build_optimiser", lambda name, weights, *_: TorchMuon(weights))],
}


@contextmanager
def swapped_for_pytorch(operator: str) -> Iterator[None]:
    """Make the trainer use PyTorch's version of one operator."""
    with ExitStack() as stack:
        for module, name, replacement in SWAPS[operator]:
            stack.enter_context(patch.object(module, name, replacement))
        yield


def make_train_step(plan: TrainingPlan, examples: Examples) -> step.TrainStep:
    """Build a new network with its optimiser."""
    return step.TrainStep(build_network(plan.config), plan, examples, ProcessGroup(CPU))


def time_training_step(plan: TrainingPlan, examples: Examples, operator: str) -> Timing:
    """Time whole steps with and without the swap. Both see the same batch each time."""
    usual_step = make_train_step(plan, examples)
    with swapped_for_pytorch(operator):
        swapped_step = make_train_step(plan, examples)

    def run_swapped() -> None:
        with swapped_for_pytorch(operator):
            swapped_step.step(RATE)

    return compare(partial(usual_step.step, RATE), run_swapped)


def add_cells(columns: dict[str, dict[str, str]], row: str, scope: str, timing: Timing) -> None:
    """Put a timing and its ratio into three columns of the table."""
    columns.setdefault(f"{scope}, ms", {})[row] = f"{timing.dragoman:.2f}"
    columns.setdefault(f"{scope} with PyTorch's, ms", {})[row] = f"{timing.pytorch:.2f}"
    columns.setdefault(f"{scope}, ratio", {})[row] = f"{timing.pytorch / timing.dragoman:.2f}"


def main() -> None:
    """Print one table, with a row for each operator."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", choices=["bfloat16", "float32"], help="the default is the trainer's")
    parser.add_argument("--avx2", action="store_true", help="use float32, and no instructions past AVX2")
    options = parser.parse_args()
    if options.avx2:  # The libraries read these variables when they are imported.
        command = [sys.executable, __file__, "--precision", "float32"]
        sys.exit(subprocess.run(command, env=os.environ | AVX2_ENVIRONMENT).returncode)

    with training_context():
        plan = make_benchmark_plan(options.precision)
        # An epoch is one batch, since oneDNN would compile its routines again for each new size of batch.
        batch = make_train_step(plan, make_examples(plan.config.target_tokens)).batches[0]
        print(
            f"PyTorch {torch.__version__} with {torch.backends.cpu.get_cpu_capability()}, "
            f"in {plan.hardware.precision}, on batches of {len(batch.target.values):,} target tokens."
        )
        columns: dict[str, dict[str, str]] = {}
        for operator, time_operator in OPERATOR_TIMERS.items():
            add_cells(columns, operator, "Operator", time_operator(plan, batch))
            add_cells(columns, operator, "Step", time_training_step(plan, batch, operator))
    print_table(columns)


if __name__ == "__main__":
    main()
