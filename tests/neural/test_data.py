"""Examples on disk, batches and word links."""

import numpy as np
import toy
from hypothesis import given
from hypothesis import strategies as st

from dragoman.engines.neural.data.dataset import (
    NO_LINKS,
    BatchSampler,
    Examples,
    load_examples,
    save_examples,
)
from dragoman.engines.neural.data.encoding import make_training_examples
from dragoman.engines.neural.data.guided_alignment import WordAlignedPair, project_links
from dragoman.engines.neural.text.known_words import learn_known_words
from dragoman.engines.neural.text.placeholders import PlaceholderMasker
from dragoman.engines.neural.text.tokenisers import learn_words
from dragoman.kernels.ragged import from_lists


@given(
    st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=1, max_size=60),
    st.integers(1, 300),
    st.booleans(),
)
def test_each_epoch_has_every_pair_once_in_batches_of_bounded_size(lengths, batch_tokens, by_length):
    sides = (from_lists([[number] * pair[side] for number, pair in enumerate(lengths)]) for side in (0, 1))
    examples = Examples(*sides, NO_LINKS)
    batches = BatchSampler(examples, batch_tokens, by_length, seed=1)
    for epoch in (1, 0):
        taken = [batches[epoch * batches.per_epoch + number] for number in range(batches.per_epoch)]
        assert sorted(row[0] for batch in taken for row in batch.target.to_lists()) == list(
            range(len(lengths))
        )
        for batch in taken:
            assert [row[0] for row in batch.source.to_lists()] == [row[0] for row in batch.target.to_lists()]
            mean = sum(map(sum, lengths)) / batches.per_epoch
            assert 0 < len(batch.source.values) + len(batch.target.values) <= mean + 2 * 120


def test_all_pieces_of_a_word_are_linked_to_all_pieces_of_its_translation():
    pairs = [
        WordAlignedPair("a", "b", []),
        WordAlignedPair("Old dogs, 7.", "7 psi stari.", [(0, 2), (1, 1), (3, 0)]),
    ]
    source = [["▁a"], ["▁Old", "▁d", "og", "s", ",", "▁", "7", "."]]
    target = [["▁b"], ["▁", "7", "▁psi", "▁st", "ari", "."]]
    unlinked = [[0, 0], [0, 0]]
    assert project_links(pairs, source, target).tolist() == [
        *unlinked,
        [6, 7],
        [6, 7],
        [1, 4],
        [0, 1],
        [0, 1],
        *unlinked,
    ]


def test_examples_come_back_from_disk_with_links_between_translations(tmp_path):
    pairs = [*toy.pairs(400), ("dog " * 600 + "sees", "hund")]
    tokeniser = learn_words(pairs, 1000)
    save_examples(
        make_training_examples(pairs, 300, PlaceholderMasker(learn_known_words(pairs)), tokeniser, 1, 1),
        tmp_path / "e",
    )
    examples = load_examples(tmp_path / "e")
    assert isinstance(examples.source.values.base, np.memmap)
    assert examples.source.lengths().max() < 20
    batch = examples.take(np.array([examples.source.n_rows - 1, *range(50)]))
    assert (
        "".join(tokeniser.target.words[token] for token in batch.target.row(0)[:-1]).replace("▁", " ")
        == f" {pairs[399][1]}"
    )
    assert not batch.links[: batch.target.offsets[1]].any()
    sentences, verbs = (
        batch.target.row_indices(),
        {f"▁{word}": f"▁{english}" for english, word in toy.VERBS.items()},
    )
    is_right = [
        tokeniser.source.words[batch.source.row(sentence)[end - 1]] == verbs[tokeniser.target.words[token]]
        for token, sentence, (_, end) in zip(batch.target.values, sentences, batch.links, strict=True)
        if sentence and tokeniser.target.words[token] in verbs
    ]
    assert is_right == [True] * 50
