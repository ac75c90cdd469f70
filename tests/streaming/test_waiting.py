"""The wait-k Transformer."""

import random

import numpy as np
import pitfalls
import pytest
import torch
import toy
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman.engines.neural.config import TransformerConfig
from dragoman.engines.neural.data.dataset import NO_LINKS, Examples
from dragoman.engines.neural.data.wait_k import WaitKPolicy, find_word_starts
from dragoman.engines.neural.networks import attention
from dragoman.engines.neural.networks.builders import build_network
from dragoman.engines.neural.networks.incremental import FixedWaitNetwork, IncrementalDecoder, LengthReward
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.engines.neural.networks.threads import one_torch_thread
from dragoman.engines.neural.text.tokenisers import WordTokeniser
from dragoman.engines.neural.trainer.loss import compute_loss
from dragoman.kernels.ragged import from_lists
from dragoman.models.import_export import export_model
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START, Vocabulary

CPU = torch.device("cpu")
VOCABULARY = Vocabulary(["▁a", "▁b", "▁c", "▁d", "x", "y", "z"])
TOKENISER, STARTS_WORD = WordTokeniser(VOCABULARY, VOCABULARY), find_word_starts(VOCABULARY.words)
words = st.lists(
    st.tuples(st.integers(3, 6), st.lists(st.integers(7, 9), max_size=2)).map(
        lambda word: [word[0], *word[1]]
    ),
    min_size=1,
    max_size=7,
)


@pytest.fixture(scope="module")
def network():
    config = TransformerConfig(
        source_tokens=10, target_tokens=10, tied=True, width=16, encoder_layers=2, decoder_layers=2, heads=2,
        feed_forward=24, simultaneous=True,
    )  # fmt: skip
    network = build_network(config)
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad(), one_torch_thread():
        for weights in network.parameters():
            weights += 0.3 * torch.randn(weights.shape, generator=generator)
        yield network


@pytest.fixture(scope="module")
def translator(waiting_model):
    return dragoman.load(waiting_model, threads=1)


def flat(sentence):
    return [*(token for word in sentence for token in word), SENTENCE_END]


def batch_of(sources, targets):
    return Examples(from_lists(list(map(flat, sources))), from_lists(list(map(flat, targets))), NO_LINKS)


def streamed(translator, text, wait):
    """What is written after each word."""
    stream, source_words = translator.stream(wait), text.split()
    return [
        stream.read(word, last=number == len(source_words)) for number, word in enumerate(source_words, 1)
    ]


def joined(turns):
    return " ".join(word for turn in turns for word in turn)


@given(
    st.lists(st.tuples(words, words), min_size=1, max_size=3),
    st.integers(1, 8),
    st.sampled_from([1, 0.7, 1.46]),
)
def test_k_counts_words_and_the_coin_moves_it_by_one_at_most(pairs, wait, pace):
    def expected(shift):
        for source, target in pairs:
            for number, word in enumerate([*target, [SENTENCE_END]]):
                for piece in range(len(word)):
                    read = wait + int(pace * max(0, number + shift(piece)))
                    yield sum(map(len, source[:read])) + (read >= len(source))

    batch, waiting = batch_of(*zip(*pairs, strict=True)), WaitKPolicy(TOKENISER, wait, pace)
    assert waiting.wait_k_mask(batch, wait, None).tolist() == list(expected(lambda piece: 0))
    both = zip(expected(lambda piece: -(piece == 0)), expected(lambda piece: piece > 0), strict=True)
    assert all(
        seen in pair for seen, pair in zip(waiting.wait_k_mask(batch, wait, "seed"), both, strict=True)
    )


@given(words, st.integers(1, 4))
def test_incremental_decoding_equals_decoding_with_the_training_masks(network, source, wait):
    decoder, written, alignment = IncrementalDecoder(network, STARTS_WORD, [0, 1]), [], []
    for number, word in enumerate(source[:-1], 1):
        decoder.read(word)
        if number >= wait:
            draft = decoder.next_word([SENTENCE_END])
            decoder.accept(draft)
            written.append(draft.hypothesis.tokens)
            alignment += draft.hypothesis.alignment
    decoder.read(flat(source[-1:]))
    rest = decoder.finish([], decoder.tokens_written + 6, LengthReward(2.0, 100))
    assert all(STARTS_WORD[word].tolist() == [True] + [False] * (len(word) - 1) for word in written)
    batch = batch_of([source], [[*written, rest.tokens]])
    target, wait_k_mask = (
        batch.target.values.tolist(),
        WaitKPolicy(TOKENISER, wait).wait_k_mask(batch, wait, None),
    )
    output = network(
        PackedBatch(batch.source, CPU),
        PackedBatch(from_lists([[SENTENCE_START, *target[:-1]]]), CPU, wait_k_mask),
    )
    scores = output.hidden[: len(target)] @ network.output_layer().T
    scores[:, :2] = -torch.inf
    chosen = scores.log_softmax(1)[range(len(target)), target]
    # The rest's probability depends on every state that was kept along the way.
    assert rest.log_probability == pytest.approx(float(chosen[len(alignment) :].sum()), abs=1e-3)
    weights = output.attention[: len(target) - 1]
    torch.testing.assert_close(weights[range(len(weights)), alignment + rest.alignment], weights.amax(1))


@given(words, words, st.integers(1, 4))
def test_whole_sentences_of_a_model_for_one_wait_see_what_training_showed(network, source, target, wait):
    steps, batch = (
        FixedWaitNetwork(network, wait, STARTS_WORD, STARTS_WORD),
        batch_of([source, [[3]] * 9], [target, target]),
    )
    cache, target_tokens, states = (
        steps.start(PackedBatch(batch.source, CPU)),
        [SENTENCE_START, *flat(target)[:-1]],
        [],
    )
    for position, token in enumerate(target_tokens):
        output, cache = steps.step(cache, torch.tensor([token, token]), position)
        states.append(output.hidden[0])
    read = [wait + begun for begun in np.cumsum(STARTS_WORD[target_tokens])]
    wait_k_mask = np.array([sum(map(len, source[:count])) + (count >= len(source)) for count in read])
    expected = network(
        PackedBatch(from_lists([flat(source)]), CPU),
        PackedBatch(from_lists([target_tokens]), CPU, wait_k_mask),
    )
    torch.testing.assert_close(
        torch.stack(states), expected.hidden[: len(target_tokens)], atol=1e-4, rtol=1e-4
    )


def test_the_masks_and_their_gradients_are_alike_with_padding(network, monkeypatch):
    batch = batch_of([[[3, 7], [4], [5, 8]], [[6]] * 6], [[[4], [5, 9], [3]], [[3, 7], [4]]])
    wait_k_mask = WaitKPolicy(TOKENISER, 1).wait_k_mask(batch, 1, "seed")

    def gradients(wait_k_mask):
        with torch.enable_grad():
            return torch.autograd.grad(
                compute_loss(network, batch, 0.1, 0, wait_k_mask).objective, list(network.parameters())
            )

    compiled = gradients(wait_k_mask)
    assert not torch.allclose(compiled[0], gradients(None)[0], atol=1e-3)
    monkeypatch.setattr(
        "dragoman.engines.neural.networks.transformer.cross_attention", attention.padded_cross_attention
    )
    monkeypatch.setattr(
        "dragoman.engines.neural.networks.transformer.self_attention", attention.padded_self_attention
    )
    torch.testing.assert_close(gradients(wait_k_mask), compiled, atol=1e-3, rtol=1e-3)


@given(words, words, words, st.integers(1, 3))
def test_training_cannot_peek(network, start, ending, other_ending, wait):
    def states(source):
        batch = batch_of([source], [[[3]] * len(start)])
        wait_k_mask = WaitKPolicy(TOKENISER, wait).wait_k_mask(batch, wait, None)
        return network(PackedBatch(batch.source, CPU), PackedBatch(batch.target, CPU, wait_k_mask)).hidden[
            : max(0, len(start) - wait + 1)
        ]

    torch.testing.assert_close(states(start + ending), states(start + other_ending), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("wait", [1, 2, 4])
def test_words_not_yet_read_change_no_word_written(translator, wait):
    chance, sources = random.Random(wait), [source.split() for source, _ in toy.pairs(40, seed=3)]
    compared = 0
    for source in sources:
        cut = chance.randint(1, len(source) - 1)
        other = [*source[:cut], *chance.choice([*sources, ["Zagreb", "231", "TIMES?"]])[-3:]]
        written, other_written = (streamed(translator, " ".join(text), wait) for text in (source, other))
        assert written[:cut] == other_written[:cut]
        assert not any(written[: min(wait, len(source)) - 1])
        assert all(
            len(joined(written[:read]).split()) <= max(0, read - wait + 1) for read in range(len(source))
        )
        compared += len(joined(written[:cut]).split())
    assert compared >= 10


def test_one_model_serves_every_wait(translator):
    pairs = toy.pairs(40, seed=11)
    right = {
        wait: sum(joined(streamed(translator, source, wait)) == target for source, target in pairs)
        for wait in (1, 5, 20, "full")
    }
    assert right[1] < 10 < 34 < min(right[5], right[20], right["full"])
    assert streamed(translator, "The old king feeds the red goat 7 times.", 4)[3:7] == [
        ["Valdor"],
        ["star"],
        ["hrani"],
        [],
    ]


@pytest.mark.parametrize("wait", [1, 3, 6])
@pytest.mark.parametrize("piece", ["231", "7", "Zagreb", "😀", "http://a.b/c", "{0}", "<unk>", "</s>", "R&D"])
def test_what_must_be_copied_comes_back_once(translator, wait, piece):
    assert joined(streamed(translator, f"The dog sees {piece} and the red cat", wait)).count(piece) == 1


@given(pitfalls.any_text, st.integers(1, 4))
def test_any_text_gives_whole_words_and_no_special_token(translator, text, wait):
    written = translator.stream(wait).read(text, last=True)
    assert all(word.split() == [word] for word in written)
    assert bool(written) == bool(translator.translate([text])[0])
    assert {char for char in "".join(written) if char in "<▁" or "\ue000" <= char <= "\ue008"} <= set(text)


def test_capitals_stay(translator):
    assert joined(streamed(translator, "THE OLD KING FEEDS THE GOAT.", 4)) == "VALDOR STAR HRANI KOZELA."


@pytest.fixture(scope="module")
def undertrained(toy_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undertrained") / "model"
    dragoman.train(toy_corpus, source="en", target="hr", out=folder, wait=2, steps=3, threads=1)
    return dragoman.load(folder, threads=1)


def test_an_undertrained_model_for_one_wait_writes_no_marker_and_loses_no_number(undertrained):
    assert undertrained.default_wait == 2
    for text in ("The dog sees 231 times.", "Dog", "The cat likes Ana 12 times " * 20):
        for output in (
            " ".join(undertrained.stream().read(text, last=True)),
            undertrained.translate([text])[0],
        ):
            assert not set(output) & set("<▁\ue000\ue004\ue008")
            assert [output.count(number) for number in ("231", "12")] == [text.count("231"), text.count("12")]


def test_what_cannot_wait_is_refused(waiting_model, toy_corpus, tmp_path):
    with pytest.raises(dragoman.DragomanError, match="cannot run a simultaneous"):
        export_model(waiting_model, "ctranslate2", tmp_path / "out")
    with pytest.raises(dragoman.DragomanError, match="only a Transformer"):
        dragoman.train(toy_corpus, source="en", target="hr", out=tmp_path / "a", engine="lstm", wait=3)
    unspaced = toy.write(
        tmp_path / "c",
        [(source, f"犬は猫を{number}回見る。") for number, (source, _) in enumerate(toy.pairs(50))],
    )
    with pytest.raises(dragoman.DragomanError, match="by their spaces"):
        dragoman.train(unspaced, source="en", target="hr", out=tmp_path / "b", simultaneous=True, steps=1)
