"""One training step: forward and backward passes on some batches, and an update of the weights."""

from functools import partial

import torch
from torch import Tensor

from dragoman.engines.neural.data.dataset import BatchSampler, Examples
from dragoman.engines.neural.data.wait_k import WaitKPolicy
from dragoman.engines.neural.networks.base import TrainableNetwork
from dragoman.engines.neural.networks.dropout import PooledDropout
from dragoman.engines.neural.networks.threads import map_on_threads
from dragoman.engines.neural.planning import TrainingPlan
from dragoman.engines.neural.trainer.distributed import ProcessGroup
from dragoman.engines.neural.trainer.loss import compute_loss
from dragoman.engines.neural.trainer.optimisers import MasterWeights, OptimiserFactory, build_optimiser
from dragoman.kernels.ragged import Array

_MIN_TOKENS_PER_THREAD = 250


class TrainStep:
    """A network with its optimiser and its batches. Every process of a group has one, and they stay alike."""

    def __init__(
        self,
        network: TrainableNetwork,
        plan: TrainingPlan,
        examples: Examples,
        group: ProcessGroup,
        wait_k: WaitKPolicy | None = None,
        make_optimiser: OptimiserFactory | None = None,
    ) -> None:
        """Without `make_optimiser`, the optimiser is the one that the plan names."""
        self._network = network
        self._plan = plan
        self._group = group
        self._wait_k = wait_k
        self._threads = min(plan.hardware.threads, max(1, plan.batch_tokens // _MIN_TOKENS_PER_THREAD))
        dtype = getattr(torch, plan.hardware.precision)
        network.dropout = PooledDropout(plan.dropout)
        self.weights = MasterWeights(network, group.device, dtype)
        if make_optimiser:
            self._optimiser = make_optimiser(self.weights, dtype, self._threads)
        else:
            self._optimiser = build_optimiser(
                plan.optimiser, self.weights, plan.weight_decay, dtype, self._threads
            )
        needs_padding = group.device.type != "cpu" or not network.is_packed_on_cpu
        self.batches = BatchSampler(examples, plan.batch_tokens, by_length=needs_padding, seed=plan.seed)
        self.batches_per_step = plan.accumulation * group.size
        self._counters = torch.zeros(2, dtype=torch.int64)  # It counts the steps, and the batches, so far.

    @property
    def steps(self) -> int:
        """Return the number of updates so far."""
        return int(self._counters[0])

    @property
    def epochs(self) -> float:
        """Return the number of passes over the data so far."""
        return int(self._counters[1]) / self.batches.per_epoch

    def compile_kernels(self) -> None:
        """Run a batch without an update, so that compiling is not mistaken for the pace of training."""
        self._forward_backward("warm-up", (0, self.batches[0]))

    def step(self, rate: float) -> Tensor:
        """Update the weights once, and return `BatchLoss.totals` summed over all processes."""
        first_batch = int(self._counters[1])
        end_batch = first_batch + self.batches_per_step
        shard_totals: list[Tensor] = []
        for batch_index in range(first_batch + self._group.rank, end_batch, self._group.size):
            shards = list(enumerate(self.batches[batch_index].split(self._threads)))
            forward_backward = partial(self._forward_backward, f"{self._plan.seed} {batch_index}")
            for gradients, totals in map_on_threads(forward_backward, shards, self._threads):
                self.weights.accumulate(gradients, is_first=not shard_totals)
                shard_totals.append(totals)
        totals = torch.stack(shard_totals).sum(0)
        self._group.all_reduce(self.weights.gradient, totals)
        self._counters += torch.tensor([1, self.batches_per_step])
        self._optimiser.step(self.steps, rate, tokens=totals[0], sentences=totals[3])
        self.weights.copy_to_network(self.weights.values)
        return totals

    def _forward_backward(
        self, batch_seed: str, numbered_shard: tuple[int, Examples]
    ) -> tuple[list[Tensor], Tensor]:
        """Return the gradients and the totals for one thread's part of a batch."""
        index, shard = numbered_shard
        shard_seed = f"{batch_seed} {index}"
        self._network.dropout.seed(shard_seed)
        mask = self._wait_k_mask(shard, batch_seed, shard_seed)
        loss = compute_loss(self._network, shard, self._plan.label_smoothing, self._plan.guidance, mask)
        return self.weights.compute_gradients(loss.objective), loss.totals

    def _wait_k_mask(self, shard: Examples, batch_seed: str, shard_seed: str | None) -> Array | None:
        if self._wait_k is None:
            return None
        return self._wait_k.wait_k_mask(shard, self._wait_k.sample_wait(batch_seed), shard_seed)

    def evaluate(self, weights: Tensor, batches: BatchSampler) -> Tensor:
        """Return `BatchLoss.totals` over an epoch of batches, with other weights and without dropout."""

        def evaluate_batch(index: int) -> Tensor:
            batch = batches[index]
            self._network.dropout.seed(None)
            mask = self._wait_k_mask(batch, str(index), None)
            with torch.no_grad():
                return compute_loss(self._network, batch, smoothing=0, guidance=0, wait_k_mask=mask).totals

        self.weights.copy_to_network(weights)
        totals = map_on_threads(evaluate_batch, range(batches.per_epoch), self._threads)
        self.weights.copy_to_network(self.weights.values)
        return torch.stack(totals).sum(0)

    def state(self) -> dict[str, Tensor]:
        """Return all the tensors that the next steps depend on."""
        return {"weights": self.weights.values, "counters": self._counters, **self._optimiser.state}

    def restore(self, saved: dict[str, Array]) -> None:
        """Take back what `state` gave."""
        for name, tensor in self.state().items():
            tensor.copy_(torch.from_numpy(saved[name]))
        self.weights.copy_to_network(self.weights.values)

    def initialise_from(self, base: dict[str, Array]) -> None:
        """Start from another model's weights. The embeddings of tokens that it lacked stay random."""
        for name, tensor in self.weights.by_name(self.weights.values).items():
            tensor[: len(base[name])] = torch.from_numpy(base[name])
        self.weights.copy_to_network(self.weights.values)

    def to_arrays(self, weights: Tensor) -> dict[str, Array]:
        """Split flat weights into a NumPy array for each parameter."""
        return {name: part.numpy() for name, part in self.weights.by_name(weights.cpu()).items()}
