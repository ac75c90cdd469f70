"""Optimisers, schedules and plans."""

import msgspec
import pytest
import torch

import dragoman
from dragoman.engines.neural.data.dataset import NO_LINKS, Examples
from dragoman.engines.neural.networks.builders import build_network
from dragoman.engines.neural.networks.threads import one_torch_thread
from dragoman.engines.neural.planning import Hardware, PlanInputs, count_multiplications, make_plan
from dragoman.engines.neural.settings import RecurrentSettings, TransformerSettings
from dragoman.engines.neural.trainer.distributed import ProcessGroup
from dragoman.engines.neural.trainer.optimisers import (
    MasterWeights,
    build_optimiser,
    learning_rate,
    orthogonalise,
)
from dragoman.engines.neural.trainer.step import TrainStep
from dragoman.engines.neural.tuning import DEFAULT_LENGTH_REWARD, tune_length_reward
from dragoman.hypothesis import Hypothesis
from dragoman.kernels.ragged import from_lists

LAPTOP = Hardware("cpu", "bfloat16", 2e11, 1, 1)


def plan(
    pairs=30_000, minutes=10, hardware=LAPTOP, steps=None, engine="transformer", out_of_domain=0, **settings
):
    kind = TransformerSettings if engine == "transformer" else RecurrentSettings
    return make_plan(
        PlanInputs(engine, pairs, 70 * pairs, minutes and 60 * minutes, steps, 0, 1, pairs - out_of_domain),
        kind(**settings),
        hardware,
        None,
    )


def test_in_domain_pairs_are_oversampled_to_half_of_the_data_but_not_until_they_are_memorised():
    assert plan(100_000).oversampling == plan(100_000, out_of_domain=30_000).oversampling == 1
    assert plan(100_000, out_of_domain=80_000).oversampling == 4
    assert 1 < plan(100_000, out_of_domain=99_900).oversampling < 30


@pytest.mark.parametrize("name", ["adam", "sgd"])
def test_adam_and_sgd_scale_the_gradient_and_resume_from_their_stored_state(name):
    """Each step has a new optimiser, which gets only what a saved run holds."""
    config = plan(width=8, vocabulary=20).config
    network = build_network(config)
    weights = MasterWeights(network, torch.device("cpu"), torch.float32)
    reference_network = build_network(config)
    if name == "adam":
        reference = torch.optim.AdamW(reference_network.parameters(), 0.01, (0.9, 0.98), 1e-9, 0.1)
    else:
        reference = torch.optim.SGD(reference_network.parameters(), 0.01)

    def loss_of(network):
        return sum((parameter + 1).square().sum() for parameter in network.parameters())

    saved = {"mean": torch.zeros_like(weights.values), "square": torch.zeros_like(weights.values)}
    for step, scale in enumerate([0.01, 30, 1], 1):
        optimiser = build_optimiser(name, weights, 0.1, torch.float32)
        for key, tensor in optimiser.state.items():
            tensor.copy_(saved[key])
        weights.accumulate(weights.compute_gradients(scale * loss_of(network)), is_first=True)
        optimiser.step(step, 0.01, tokens=torch.tensor(40.0), sentences=torch.tensor(4.0))
        weights.copy_to_network(weights.values)
        saved = optimiser.state

        reference.zero_grad()
        (scale * loss_of(reference_network) / (40 if name == "adam" else 4)).backward()
        if name == "sgd":
            torch.nn.utils.clip_grad_norm_(reference_network.parameters(), 5)
        reference.step()
    torch.testing.assert_close(network.state_dict(), reference_network.state_dict())


@pytest.mark.parametrize("size", [(16, 48), (48, 16)])
def test_muon_keeps_singular_vectors_and_evens_out_their_values(size):
    matrices = (
        torch.randn(2, *size, generator=torch.Generator().manual_seed(0))
        * torch.tensor([1e-4, 50])[:, None, None]
    )
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    inner = left.mT @ orthogonalise(matrices.clone(), torch.float32) @ right.mT
    torch.testing.assert_close(inner, torch.eye(16).expand(2, 16, 16), atol=0.4, rtol=0)
    assert (inner - inner.diagonal(dim1=1, dim2=2).diag_embed()).abs().max() < 0.01


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="needs MKL")
def test_pytorchs_threads_stay_off_after_a_transformer_has_been_loaded(networks):
    model = networks("transformer")
    torch.set_num_threads(2)
    dragoman.load(model)
    with one_torch_thread():
        assert "mkl_get_max_threads() : 1" in torch.__config__.parallel_info()


def test_each_optimiser_has_its_schedule():
    def rates(optimiser, *moments):
        chosen = plan(optimiser=optimiser, learning_rate=1, warmup_steps=100)
        return [learning_rate(chosen, *moment) for moment in moments]

    assert rates("muon", (50, 0.0), (200, 0.1), (900, 1.0)) == [0.5, 1, 0]
    assert rates("adam", (50, 0.0), (100, 0.1), (400, 0.9)) == [0.5, 1, 0.5]
    assert rates("sgd", (200, 0.49), (300, 0.51), (400, 0.65)) == [1, 0.5, 0.25]


@pytest.mark.parametrize("engine", ["transformer", "lstm"])
def test_more_time_data_or_speed_give_a_larger_network(engine):
    usual = plan(engine=engine)
    smaller = [
        plan(engine=engine, **less)
        for less in (
            {"minutes": 1},
            {"pairs": 1000},
            {"hardware": msgspec.structs.replace(LAPTOP, speed=2e10)},
        )
    ]
    larger = plan(engine=engine, pairs=3_000_000, minutes=600)
    assert (
        max(count_multiplications(small.config) for small in smaller)
        < count_multiplications(usual.config)
        < count_multiplications(larger.config)
    )
    assert (
        plan(engine=engine, pairs=3_000_000).dropout < usual.dropout < plan(engine=engine, pairs=5000).dropout
    )


def test_a_plan_for_steps_does_not_depend_on_the_machines_speed():
    slow = plan(minutes=None, steps=2000, hardware=msgspec.structs.replace(LAPTOP, speed=1e9))
    assert msgspec.structs.replace(slow, hardware=LAPTOP) == plan(minutes=None, steps=2000)


def test_a_huge_corpus_is_prepared_only_as_far_as_the_time_reaches():
    assert plan(pairs=10_000_000).pairs < 2_000_000
    assert plan(pairs=10_000_000, minutes=None, epochs=1).pairs == 10_000_000


@pytest.mark.parametrize(("reference", "side"), [("a b c d e f g h", 1), ("a b c d e", -1)])
def test_the_length_reward_moves_towards_the_references(reference, side):
    short = Hypothesis("a b c d e", side, features={"length": 5})
    long = Hypothesis("a b c d e f g h", 0, features={"length": 8})
    assert (
        side * (tune_length_reward([[short, long]] * 30, [reference] * 30, "hr") - DEFAULT_LENGTH_REWARD) > 0
    )


@pytest.mark.parametrize("optimiser", ["muon", "adam", "sgd"])
@pytest.mark.parametrize("engine", ["transformer", "lstm", "gru"])
def test_a_step_keeps_all_tensors_on_the_device_and_never_waits_for_one(engine, optimiser):
    """PyTorch's device without data takes a GPU's path, and refuses to be read or mixed with the CPU."""
    extra = {"attention": "concat", "focus": "local-p"} if engine == "gru" else {}
    chosen = plan(
        engine=engine, width=16, vocabulary=20, dropout=0.1, accumulation=2, optimiser=optimiser, **extra
    )
    sentences = from_lists([[3, 4, 2], [5, 2]])
    train_step = TrainStep(
        build_network(chosen.config),
        chosen,
        Examples(sentences, sentences, NO_LINKS),
        ProcessGroup(torch.device("meta")),
    )
    assert train_step.step(0.1).is_meta
    assert train_step.evaluate(train_step.weights.values, train_step.batches).is_meta
