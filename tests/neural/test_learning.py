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
from dragoman.engines.neural.trainer.optimisers import MasterWeights, Optimiser, learning_rate, orthogonalise
from dragoman.engines.neural.trainer.step import TrainStep
from dragoman.engines.neural.tuning import DEFAULT_LENGTH_REWARD, tune_length_reward
from dragoman.hypothesis import Hypothesis
from dragoman.kernels.ragged import from_lists

LAPTOP = Hardware("cpu", "bfloat16", 2e11, 1, 1)


def plan(
    pairs=30_000, minutes=10, machine=LAPTOP, steps=None, engine="transformer", out_of_domain=0, **settings
):
    kind = TransformerSettings if engine == "transformer" else RecurrentSettings
    return make_plan(
        PlanInputs(engine, pairs, 70 * pairs, minutes and 60 * minutes, steps, 0, 1, pairs - out_of_domain),
        kind(**settings),
        machine,
        None,
    )


def test_pairs_on_topic_are_repeated_to_be_half_of_the_text_but_not_until_they_are_known_by_heart():
    assert plan(100_000).repeats == plan(100_000, out_of_domain=30_000).repeats == 1
    assert plan(100_000, out_of_domain=80_000).repeats == 4
    assert 1 < plan(100_000, out_of_domain=99_900).repeats < 30


@pytest.mark.parametrize("kind", ["adam", "sgd"])
def test_adam_and_sgd_equal_pytorchs(kind):
    ours = build_network(plan(width=8, vocabulary=20).shape)
    theirs, weights = (
        build_network(plan(width=8, vocabulary=20).shape),
        MasterWeights(ours, torch.device("cpu"), torch.float32),
    )
    optimiser = Optimiser(kind, weights, 0.0, torch.float32)
    reference = (
        torch.optim.Adam(theirs.parameters(), 0.01, (0.9, 0.98), 1e-9)
        if kind == "adam"
        else torch.optim.SGD(theirs.parameters(), 0.01)
    )
    for step, scale in enumerate([0.01, 30, 1], 1):
        weights.gather(
            weights.gradients_of(scale * sum((part + 1).square().sum() for part in ours.parameters())),
            first=True,
        )
        optimiser.step(step, 0.01, tokens=torch.tensor(40.0), sentences=torch.tensor(4.0))
        weights.use(weights.values)
        reference.zero_grad()
        (
            scale
            * sum((part + 1).square().sum() for part in theirs.parameters())
            / (40 if kind == "adam" else 4)
        ).backward()
        if kind == "sgd":
            torch.nn.utils.clip_grad_norm_(theirs.parameters(), 5)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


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
            {"machine": msgspec.structs.replace(LAPTOP, speed=2e10)},
        )
    ]
    larger = plan(engine=engine, pairs=3_000_000, minutes=600)
    assert (
        max(count_multiplications(one.shape) for one in smaller)
        < count_multiplications(usual.shape)
        < count_multiplications(larger.shape)
    )
    assert (
        plan(engine=engine, pairs=3_000_000).dropout < usual.dropout < plan(engine=engine, pairs=5000).dropout
    )


def test_a_plan_for_steps_does_not_depend_on_the_machines_speed():
    slow = plan(minutes=None, steps=2000, machine=msgspec.structs.replace(LAPTOP, speed=1e9))
    assert msgspec.structs.replace(slow, machine=LAPTOP) == plan(minutes=None, steps=2000)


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
    learner = TrainStep(
        build_network(chosen.shape),
        chosen,
        Examples(sentences, sentences, NO_LINKS),
        ProcessGroup(torch.device("meta")),
    )
    assert learner.step(0.1).is_meta
    assert learner.evaluate(learner.weights.values, learner.batches).is_meta
