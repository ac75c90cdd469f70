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
from dragoman.engines.neural.ct2 import CT2Searcher
from dragoman.engines.neural.ct2_conversion import convert_transformer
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


CONFIGS = {
    "transformer": TransformerConfig(**SIZES, tied=True, heads=2, feed_forward=24),
    "untied transformer": TransformerConfig(**SIZES, tied=False, heads=4, feed_forward=16),
    "lstm": recurrent("lstm", "general", "global"),
    "lstm, one way": recurrent("lstm", "dot", "local-m", bidirectional=False),
    "gru": recurrent("gru", "concat", "local-p"),
    "gru, no feeding": recurrent("gru", "general", "global", feeding=False),
}
every_config = pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)


def random_network(config, seed=0):
    """A new one has matrices of zeros, behind which any fault could hide."""
    network, generator = build_network(config), torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.3 * torch.randn(weights.shape, generator=generator)
    return network


def packed(sentences):
    return PackedBatch(from_lists(sentences), CPU)


@torch.no_grad()
def read_whole(network, source, tokens):
    """Without a cache or a batch, return the log-probability, and the attention at each token."""
    output = network(packed([[*source, SENTENCE_END]]), packed([[SENTENCE_START, *tokens[:-1]]]))
    scores = output.hidden[: len(tokens)] @ network.output_layer().T
    scores[:, SubwordTokeniser.forbidden] = scores[0, SENTENCE_END] = -math.inf
    return scores.log_softmax(1)[range(len(tokens)), tokens].sum().item(), output.attention[: len(tokens)]


@every_config
@pytest.mark.parametrize(
    "options", [SearchOptions(1, 9), SearchOptions(4, 9), SearchOptions(1, 9, temperature=0.7)], ids=str
)
def test_cached_decoding_in_batches_equals_reading_each_translation_whole(config, options):
    network = random_network(config)
    for source, hypotheses in zip(
        SOURCES, TorchSearcher(network, SubwordTokeniser.forbidden).search(SOURCES, options), strict=True
    ):
        assert len({tuple(hypothesis.tokens) for hypothesis in hypotheses}) == options.beam_size
        for hypothesis in hypotheses:
            expected, weights = read_whole(
                network, source, [*hypothesis.tokens, SENTENCE_END][: options.max_length]
            )
            assert hypothesis.log_probability == pytest.approx(expected, abs=2e-3)
            assert hypothesis.alignment == weights[: len(hypothesis.tokens), : len(source)].argmax(1).tolist()


@every_config
def test_the_beam_finds_the_best_of_all_translations_of_two_tokens(config):
    network = random_network(config)
    words = range(SENTENCE_END + 1, SIZE)
    scores = {
        pair: read_whole(network, SOURCES[0], list(pair))[0] for pair in itertools.product(words, repeat=2)
    }
    [hypotheses] = TorchSearcher(network, SubwordTokeniser.forbidden).search(SOURCES[:1], SearchOptions(5, 2))
    assert next(tuple(hypothesis.tokens) for hypothesis in hypotheses if len(hypothesis.tokens) == 2) == max(
        scores, key=scores.get
    )


def ct2_searcher(config, network, folder, precision="float32"):
    words = Vocabulary(f"w{number}" for number in range(SENTENCE_END + 1, SIZE))
    tokeniser = WordTokeniser(words, words)
    tokeniser.forbidden = SubwordTokeniser.forbidden
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    convert_transformer(config, tokeniser, weights, precision, folder)
    return CT2Searcher(folder, tokeniser, 1)


@pytest.mark.parametrize("name", ["transformer", "untied transformer"])
@pytest.mark.parametrize("beam", [1, 2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_ctranslate2_in_float32_equals_pytorch(tmp_path, name, beam, seed):
    network = random_network(CONFIGS[name], seed)
    by_pytorch = TorchSearcher(network, SubwordTokeniser.forbidden).search(SOURCES, SearchOptions(beam, 20))
    by_ct2 = ct2_searcher(CONFIGS[name], network, tmp_path).search(SOURCES, SearchOptions(beam, 20))
    for expected, actual in zip(itertools.chain(*by_pytorch), itertools.chain(*by_ct2), strict=True):
        assert (expected.tokens, expected.alignment) == (actual.tokens, actual.alignment)
        assert expected.log_probability == pytest.approx(actual.log_probability, abs=2e-3)


def test_int8_leaves_the_weights_as_they_were(tmp_path):
    network = random_network(CONFIGS["transformer"])
    ct2_searcher(CONFIGS["transformer"], network, tmp_path, "int8")
    torch.testing.assert_close(network.state_dict(), random_network(CONFIGS["transformer"]).state_dict())


@pytest.mark.parametrize("library", ["pytorch", "ctranslate2"])
def test_samples_follow_the_network_and_the_seed(tmp_path, library):
    network = random_network(CONFIGS["transformer"])
    searcher = TorchSearcher(network, SubwordTokeniser.forbidden)
    if library == "ctranslate2":
        searcher = ct2_searcher(CONFIGS["transformer"], network, tmp_path)
    first, again, other = (
        searcher.search(SOURCES[:1] * 2000, SearchOptions(1, 1, 2.0, seed)) for seed in (1, 1, 2)
    )
    assert first == again != other
    logs = {token: read_whole(network, SOURCES[0], [token])[0] for token in range(SENTENCE_END + 1, SIZE)}
    expected = torch.tensor(list(logs.values())).div(2).softmax(0).numpy()
    drawn = np.bincount([sample.tokens[0] for [sample] in first], minlength=SIZE)[SENTENCE_END + 1 :]
    assert drawn / 2000 == pytest.approx(expected, abs=0.04)
    assert first[0][0].log_probability == pytest.approx(logs[first[0][0].tokens[0]], abs=2e-3)


@settings(max_examples=30)
@given(
    lengths=st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=4),
    heads=st.integers(1, 3),
    size=st.sampled_from([2, 16, 22, 48]),
    kind=st.sampled_from(["self", "causal", "cross"]),
    precision=st.sampled_from([torch.float32, torch.bfloat16]),
)
def test_compiled_attention_and_its_gradient_equal_pytorchs(lengths, heads, size, kind, precision):
    target, source = (packed([[0] * pair[side] for pair in lengths]) for side in (0, 1))
    width, generator = heads * size, torch.Generator().manual_seed(0)
    sizes = [(target, width), (source, 2 * width)] if kind == "cross" else [(target, 3 * width)]
    inputs = [
        torch.randn(len(side.tokens), count, generator=generator).to(precision) for side, count in sizes
    ]

    def results(self_attn, cross_attn, precision):
        leaves = [part.to(precision).requires_grad_() for part in inputs]
        outputs = (
            cross_attn(*leaves, target, source, heads)
            if kind == "cross"
            else [self_attn(*leaves, target, heads, kind == "causal")]
        )
        outputs = [output[: target.n_tokens].float() for output in outputs]
        loss = sum((output * torch.arange(output.numel()).sin().view_as(output)).sum() for output in outputs)
        return [*outputs, *(part.float() for part in torch.autograd.grad(loss, leaves))]

    actual = results(attention.self_attention, attention.cross_attention, precision)
    tolerance = 1e-4 if precision == torch.float32 else 0.02
    expected = results(attention.padded_self_attention, attention.padded_cross_attention, torch.float32)
    torch.testing.assert_close(actual, expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("kind", [torch.nn.LSTMCell, torch.nn.GRUCell])
def test_decoder_cells_equal_pytorchs(kind):
    is_lstm = kind is torch.nn.LSTMCell
    cell, reference = random_network(CONFIGS["lstm" if is_lstm else "gru"]).decoder[1], kind(16, 16)
    order = [0, 1, 3, 2] if is_lstm else [0, 1, 2]  # of the gates
    with torch.no_grad():
        reference.bias_ih.zero_()
        for name, parameter in {
            "weight_ih": cell.input_proj.weight,
            "weight_hh": cell.hidden_proj.weight,
            "bias_hh": cell.hidden_proj.bias,
        }.items():
            getattr(reference, name).copy_(torch.cat([parameter.split(16)[gate] for gate in order]))
    inputs, hidden, memory = torch.randn(3, 5, 16, generator=torch.Generator().manual_seed(0))
    expected = reference(inputs, (hidden, memory)) if is_lstm else (reference(inputs, hidden), memory)
    torch.testing.assert_close(cell(None, inputs, hidden, memory), expected)


def test_monotonic_local_attention_stays_in_its_window():
    _, weights = read_whole(random_network(CONFIGS["lstm, one way"]), SOURCES[0], [5] * 12)
    for position, row in enumerate(weights):
        assert row.nonzero().flatten().tolist() == [
            index for index in range(8) if abs(index - min(position, 7)) <= 2
        ]


@every_config
def test_the_loss_and_its_gradient_equal_the_plain_formula(config):
    network, targets = (
        random_network(config),
        [[4, 5, SENTENCE_END], [6, SENTENCE_END], [7, 7, 8, 9, SENTENCE_END]],
    )
    sources = [[*source, SENTENCE_END] for source in SOURCES]
    links = np.zeros((10, 2), np.int16)
    links[1], links[3] = (0, 2), (0, 1)
    measured = compute_loss(network, Examples(from_lists(sources), from_lists(targets), links), 0.1, 0.5)
    outputs = [
        network(packed([source]), packed([[SENTENCE_START, *target[:-1]]]))
        for source, target in zip(sources, targets, strict=True)
    ]
    scores = (
        torch.cat([out.hidden[: len(target)] for out, target in zip(outputs, targets, strict=True)])
        @ network.output_layer().T
    )
    expected = torch.tensor(list(itertools.chain(*targets)))
    plain = functional.cross_entropy(scores, expected, label_smoothing=0.1, reduction="sum")
    plain -= 0.5 * (
        (outputs[0].attention[1, :2].sum() + 1e-4).log() + (outputs[1].attention[0, 0] + 1e-4).log()
    )
    nll, n_correct = (
        functional.cross_entropy(scores, expected, reduction="sum"),
        (scores.argmax(1) == expected).sum(),
    )
    assert measured.totals.tolist() == pytest.approx([10, nll.item(), n_correct.item(), 3], rel=1e-4)
    gradients = (
        torch.autograd.grad(loss, list(network.parameters())) for loss in (measured.objective, plain)
    )
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=2e-3)


@given(st.integers(2, 70), st.sampled_from([0.1, 3, 100]), st.sampled_from([torch.float32, torch.bfloat16]))
def test_the_compiled_cross_entropy_equals_pytorchs(size, spread, precision):
    scores = (spread * torch.randn(6, size, generator=torch.Generator().manual_seed(size))).to(precision)
    expected, tolerance = torch.arange(4) % size, 1e-5 if precision == torch.float32 else 0.004
    actual = [part.float() for part in cross_entropy_gradient(scores.clone(), expected, 0.1)]
    torch.testing.assert_close(
        actual, list(cross_entropy_gradient_torch(scores.float(), expected, 0.1)), atol=tolerance, rtol=0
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
