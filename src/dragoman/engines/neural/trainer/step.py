"""A network that takes training steps. Every process of a team has one, and they stay alike."""

import torch
from torch import Tensor

from dragoman.engines.neural.data.dataset import BatchSampler, Examples
from dragoman.engines.neural.data.wait_k import WaitKPolicy
from dragoman.engines.neural.networks.base import TrainableNetwork
from dragoman.engines.neural.networks.dropout import PooledDropout
from dragoman.engines.neural.networks.threads import map_on_threads
from dragoman.engines.neural.networks.transformer import Transformer
from dragoman.engines.neural.planning import TrainingPlan
from dragoman.engines.neural.trainer.distributed import ProcessGroup
from dragoman.engines.neural.trainer.loss import compute_loss
from dragoman.engines.neural.trainer.optimisers import MasterWeights, Optimiser
from dragoman.kernels.ragged import Array

_FEWEST_TOKENS_FOR_A_THREAD = 250


class TrainStep:
    def __init__(
        self,
        network: TrainableNetwork,
        plan: TrainingPlan,
        examples: Examples,
        team: ProcessGroup,
        waiting: WaitKPolicy | None = None,
    ) -> None:
        self._waiting = waiting
        self._plan, self._team, precision = plan, team, getattr(torch, plan.machine.precision)
        self._threads = min(plan.machine.threads, max(1, plan.batch_tokens // _FEWEST_TOKENS_FOR_A_THREAD))
        self._network = network
        self._network.dropout = PooledDropout(plan.dropout)
        self.weights = MasterWeights(self._network, team.device, precision)
        self._optimiser = Optimiser(plan.optimiser, self.weights, plan.weight_decay, precision, self._threads)
        pads = team.device.type != "cpu" or not isinstance(network, Transformer)
        self.batches = BatchSampler(examples, plan.batch_tokens, pads, plan.seed)
        self.batches_per_step = plan.accumulation * team.size
        self._counters = torch.zeros(2, dtype=torch.int64)

    @property
    def steps(self) -> int:
        return int(self._counters[0])

    @property
    def epochs(self) -> float:
        return int(self._counters[1]) / self.batches.per_epoch

    def warm_up(self) -> None:
        """Get compiling done, before it could be mistaken for the pace of training."""
        self._differentiate((self.batches[0], "warm-up", 0))

    def step(self, rate: float) -> Tensor:
        """Returns the totals of `measure`, over the whole team."""
        first = int(self._counters[1])
        totals: list[Tensor] = []
        for number in range(first + self._team.rank, first + self.batches_per_step, self._team.size):
            parts = enumerate(self.batches[number].split(self._threads))
            seeded = [(part, f"{self._plan.seed} {number}", place) for place, part in parts]
            for gradients, measured in map_on_threads(self._differentiate, seeded, self._threads):
                self.weights.gather(gradients, first=not totals)
                totals.append(measured)
        total = torch.stack(totals).sum(0)
        self._team.total(self.weights.gradient, total)
        self._counters += torch.tensor([1, self.batches_per_step])
        self._optimiser.step(self.steps, rate, tokens=total[0], sentences=total[3])
        self.weights.use(self.weights.values)
        return total

    def _differentiate(self, seeded: tuple[Examples, str, int]) -> tuple[list[Tensor], Tensor]:
        part, seed, place = seeded
        self._network.dropout.seed(f"{seed} {place}")
        sight = self._sight(part, seed, f"{seed} {place}")
        measured = compute_loss(self._network, part, self._plan.label_smoothing, self._plan.guidance, sight)
        return self.weights.gradients_of(measured.objective), measured.totals

    def _sight(self, part: Examples, batch_seed: str, seed: str | None) -> Array | None:
        return (
            self._waiting.wait_k_mask(part, self._waiting.sample_wait(batch_seed), seed)
            if self._waiting
            else None
        )

    def evaluate(self, weights: Tensor, batches: BatchSampler) -> Tensor:
        def totals_of(number: int) -> Tensor:
            batch = batches[number]
            self._network.dropout.seed(None)
            with torch.no_grad():
                return compute_loss(self._network, batch, 0, 0, self._sight(batch, str(number), None)).totals

        self.weights.use(weights)
        totals = map_on_threads(totals_of, range(batches.per_epoch), self._threads)
        self.weights.use(self.weights.values)
        return torch.stack(totals).sum(0)

    def state(self) -> dict[str, Tensor]:
        """All that the next steps depend on."""
        return {"weights": self.weights.values, "counters": self._counters, **self._optimiser.state}

    def restore(self, saved: dict[str, Array]) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(torch.from_numpy(saved[name]))
        self.weights.use(self.weights.values)

    def inherit(self, base: dict[str, Array]) -> None:
        """Start from another model's weights. Rows for tokens that it lacked stay random."""
        for name, tensor in self.weights.by_name(self.weights.values).items():
            tensor[: len(base[name])] = torch.from_numpy(base[name])
        self.weights.use(self.weights.values)

    def named(self, weights: Tensor) -> dict[str, Array]:
        return {name: part.numpy() for name, part in self.weights.by_name(weights.cpu()).items()}
