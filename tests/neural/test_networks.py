"""The networks and the search, against slow and obvious versions and against CTranslate2."""

import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from dragoman.engines.neural.config import RecurrentConfig, TransformerConfig
from dragoman.engines.neural.ct2 import CT2Searcher, convert_transformer
from dragoman.engines.neural.data.dataset import Examples
from dragoman.engines.neural.networks import attention
from dragoman.engines.neural.networks.beam_search import TorchSearcher
from dragoman.engines.neural.networks.builders import build_network
from dragoman.engines.neural.networks.dropout import PooledDropout
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.engines.neural.search import SearchOptions
from dragoman.engines.neural.text.tokenisers import SubwordTokeniser, WordTokeniser
from dragoman.engines.neural.trainer.loss import (
    compute_loss,
    cross_entropy_gradient,
    cross_entropy_gradient_torch,
)
from dragoman.kernels.ragged import from_lists
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START, Vocabulary

CPU, SIZE = torch.device("cpu"), 12
SIZES = {"source_tokens": SIZE, "target_tokens": SIZE, "width": 16, "encoder_layers": 2, "decoder_layers": 2}
SOURCES = [[3, 4, 5, 6, 7, 8, 9], [10], [11, 3, 3, 5]]


def recurrent(cell, scoring, focus, bidirectional=True, feeding=True):
    return RecurrentConfig(
        **SIZES, tied=feeding, cell=cell, bidirectional=bidirectional, input_feeding=feeding,
        attention=scoring, focus=focus, window=2,
    )  # fmt: skip


SHAPES = {
    "transformer": TransformerConfig(**SIZES, tied=True, heads=2, feed_forward=24),
    "untied transformer": TransformerConfig(**SIZES, tied=False, heads=4, feed_forward=16),
    "lstm": recurrent("lstm", "general", "global"),
    "lstm, one way": recurrent("lstm", "dot", "local-m", bidirectional=False),
    "gru": recurrent("gru", "concat", "local-p"),
    "gru, no feeding": recurrent("gru", "general", "global", feeding=False),
}
every_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def random_network(shape, seed=0):
    """A new one has matrices of zeros, behind which any fault could hide."""
    network, chance = build_network(shape), torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.3 * torch.randn(weights.shape, generator=chance)
    return network


def rows(sentences):
    return PackedBatch(from_lists(sentences), CPU)


@torch.no_grad()
def read_whole(network, source, tokens):
    """Without a cache or a batch: the log-probability, and the attention at each token."""
    output = network(rows([[*source, SENTENCE_END]]), rows([[SENTENCE_START, *tokens[:-1]]]))
    scores = output.states[: len(tokens)] @ network.table("output").T
    scores[:, SubwordTokeniser.forbidden] = scores[0, SENTENCE_END] = -math.inf
    return scores.log_softmax(1)[range(len(tokens)), tokens].sum().item(), output.attention[: len(tokens)]


@every_shape
@pytest.mark.parametrize(
    "orders", [SearchOptions(1, 9), SearchOptions(4, 9), SearchOptions(1, 9, temperature=0.7)], ids=str
)
def test_cached_decoding_in_batches_equals_reading_each_translation_whole(shape, orders):
    network = random_network(shape)
    for source, found in zip(
        SOURCES, TorchSearcher(network, SubwordTokeniser.forbidden).search(SOURCES, orders), strict=True
    ):
        assert len({tuple(one.tokens) for one in found}) == orders.beam
        for one in found:
            expected, weights = read_whole(network, source, [*one.tokens, SENTENCE_END][: orders.longest])
            assert one.log_probability == pytest.approx(expected, abs=2e-3)
            assert one.alignment == weights[: len(one.tokens), : len(source)].argmax(1).tolist()


@every_shape
def test_the_beam_finds_the_best_of_all_translations_of_two_tokens(shape):
    network = random_network(shape)
    words = range(SENTENCE_END + 1, SIZE)
    scores = {
        pair: read_whole(network, SOURCES[0], list(pair))[0] for pair in itertools.product(words, repeat=2)
    }
    [found] = TorchSearcher(network, SubwordTokeniser.forbidden).search(SOURCES[:1], SearchOptions(5, 2))
    assert next(tuple(one.tokens) for one in found if len(one.tokens) == 2) == max(scores, key=scores.get)


def compiled(shape, network, folder, precision="float32"):
    words = Vocabulary(f"w{number}" for number in range(SENTENCE_END + 1, SIZE))
    tokens = WordTokeniser(words, words)
    tokens.forbidden = SubwordTokeniser.forbidden
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    convert_transformer(shape, tokens, weights, precision, folder)
    return CT2Searcher(folder, tokens, 1)


@pytest.mark.parametrize("name", ["transformer", "untied transformer"])
@pytest.mark.parametrize("beam", [1, 2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_ctranslate2_in_float32_equals_pytorch(tmp_path, name, beam, seed):
    network = random_network(SHAPES[name], seed)
    ours = TorchSearcher(network, SubwordTokeniser.forbidden).search(SOURCES, SearchOptions(beam, 20))
    theirs = compiled(SHAPES[name], network, tmp_path).search(SOURCES, SearchOptions(beam, 20))
    for mine, other in zip(itertools.chain(*ours), itertools.chain(*theirs), strict=True):
        assert (mine.tokens, mine.alignment) == (other.tokens, other.looked_at)
        assert mine.log_probability == pytest.approx(other.log_probability, abs=2e-3)


def test_int8_leaves_the_weights_as_they_were(tmp_path):
    network = random_network(SHAPES["transformer"])
    compiled(SHAPES["transformer"], network, tmp_path, "int8")
    torch.testing.assert_close(network.state_dict(), random_network(SHAPES["transformer"]).state_dict())


@pytest.mark.parametrize("library", ["pytorch", "ctranslate2"])
def test_samples_follow_the_network_and_the_seed(tmp_path, library):
    network = random_network(SHAPES["transformer"])
    searcher = TorchSearcher(network, SubwordTokeniser.forbidden)
    if library == "ctranslate2":
        searcher = compiled(SHAPES["transformer"], network, tmp_path)
    first, again, other = (
        searcher.search(SOURCES[:1] * 2000, SearchOptions(1, 1, 2.0, seed)) for seed in (1, 1, 2)
    )
    assert first == again != other
    logs = {token: read_whole(network, SOURCES[0], [token])[0] for token in range(SENTENCE_END + 1, SIZE)}
    expected = torch.tensor(list(logs.values())).div(2).softmax(0).numpy()
    drawn = np.bincount([found.tokens[0] for [found] in first], minlength=SIZE)[SENTENCE_END + 1 :]
    assert drawn / 2000 == pytest.approx(expected, abs=0.04)
    assert first[0][0].log_probability == pytest.approx(logs[first[0][0].tokens[0]], abs=2e-3)


@settings(max_examples=30)
@given(
    lengths=st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=4),
    heads=st.integers(1, 3),
    size=st.sampled_from([2, 16, 22, 48]),
    kind=st.sampled_from(["within", "causal", "across"]),
    precision=st.sampled_from([torch.float32, torch.bfloat16]),
)
def test_compiled_attention_and_its_gradient_equal_pytorchs(lengths, heads, size, kind, precision):
    target, source = (rows([[0] * pair[side] for pair in lengths]) for side in (0, 1))
    width, chance = heads * size, torch.Generator().manual_seed(0)
    shapes = [(target, width), (source, 2 * width)] if kind == "across" else [(target, 3 * width)]
    inputs = [torch.randn(len(side.tokens), count, generator=chance).to(precision) for side, count in shapes]

    def results(within, across, precision):
        given = [part.to(precision).requires_grad_() for part in inputs]
        outputs = (
            across(*given, target, source, heads)
            if kind == "across"
            else [within(*given, target, heads, kind == "causal")]
        )
        outputs = [output[: target.real].float() for output in outputs]
        loss = sum((output * torch.arange(output.numel()).sin().view_as(output)).sum() for output in outputs)
        return [*outputs, *(part.float() for part in torch.autograd.grad(loss, given))]

    found = results(attention.self_attention, attention.cross_attention, precision)
    tolerance = 1e-4 if precision == torch.float32 else 0.02
    expected = results(attention.padded_self_attention, attention.padded_cross_attention, torch.float32)
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("kind", [torch.nn.LSTMCell, torch.nn.GRUCell])
def test_decoder_cells_equal_pytorchs(kind):
    is_lstm = kind is torch.nn.LSTMCell
    cell, theirs = random_network(SHAPES["lstm" if is_lstm else "gru"]).decoder[1], kind(16, 16)
    order = [0, 1, 3, 2] if is_lstm else [0, 1, 2]  # of the gates
    with torch.no_grad():
        theirs.bias_ih.zero_()
        for name, ours in {
            "weight_ih": cell.below.weight,
            "weight_hh": cell.own.weight,
            "bias_hh": cell.own.bias,
        }.items():
            getattr(theirs, name).copy_(torch.cat([ours.split(16)[gate] for gate in order]))
    below, hidden, memory = torch.randn(3, 5, 16, generator=torch.Generator().manual_seed(0))
    expected = theirs(below, (hidden, memory)) if is_lstm else (theirs(below, hidden), memory)
    torch.testing.assert_close(cell(None, below, hidden, memory), expected)


def test_monotonic_local_attention_stays_in_its_window():
    _, weights = read_whole(random_network(SHAPES["lstm, one way"]), SOURCES[0], [5] * 12)
    for position, row in enumerate(weights):
        assert row.nonzero().flatten().tolist() == [at for at in range(8) if abs(at - min(position, 7)) <= 2]


@every_shape
def test_the_loss_and_its_gradient_equal_the_plain_formula(shape):
    network, targets = (
        random_network(shape),
        [[4, 5, SENTENCE_END], [6, SENTENCE_END], [7, 7, 8, 9, SENTENCE_END]],
    )
    sources = [[*source, SENTENCE_END] for source in SOURCES]
    links = np.zeros((10, 2), np.int16)
    links[1], links[3] = (0, 2), (0, 1)
    measured = compute_loss(network, Examples(from_lists(sources), from_lists(targets), links), 0.1, 0.5)
    outputs = [
        network(rows([source]), rows([[SENTENCE_START, *target[:-1]]]))
        for source, target in zip(sources, targets, strict=True)
    ]
    scores = (
        torch.cat([out.states[: len(target)] for out, target in zip(outputs, targets, strict=True)])
        @ network.table("output").T
    )
    expected = torch.tensor(list(itertools.chain(*targets)))
    plain = functional.cross_entropy(scores, expected, label_smoothing=0.1, reduction="sum")
    plain -= 0.5 * (
        (outputs[0].attention[1, :2].sum() + 1e-4).log() + (outputs[1].attention[0, 0] + 1e-4).log()
    )
    surprise, right = (
        functional.cross_entropy(scores, expected, reduction="sum"),
        (scores.argmax(1) == expected).sum(),
    )
    assert measured.totals.tolist() == pytest.approx([10, surprise.item(), right.item(), 3], rel=1e-4)
    gradients = (
        torch.autograd.grad(loss, list(network.parameters())) for loss in (measured.objective, plain)
    )
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=2e-3)


@given(st.integers(2, 70), st.sampled_from([0.1, 3, 100]), st.sampled_from([torch.float32, torch.bfloat16]))
def test_the_compiled_cross_entropy_equals_pytorchs(size, spread, precision):
    scores = (spread * torch.randn(6, size, generator=torch.Generator().manual_seed(size))).to(precision)
    expected, tolerance = torch.arange(4) % size, 1e-5 if precision == torch.float32 else 0.004
    found = [part.float() for part in cross_entropy_gradient(scores.clone(), expected, 0.1)]
    torch.testing.assert_close(
        found, list(cross_entropy_gradient_torch(scores.float(), expected, 0.1)), atol=tolerance, rtol=0
    )


def test_dropout_keeps_the_mean_and_repeats_for_a_seed():
    dropout, ones = PooledDropout(0.25), torch.ones(300, 200)
    assert dropout(ones) is ones
    dropout.seed("a")
    first, second = dropout(ones), dropout(ones)
    assert (first.mean().item(), (first == 0).float().mean().item()) == pytest.approx((1, 0.25), abs=0.01)
    assert (first * second).mean().item() == pytest.approx(1, abs=0.02)  # independent
    dropout(torch.ones(3_000_000))  # the pool grows
    dropout.seed("a")
    assert torch.equal(dropout.add(ones, ones), 1 + first)
