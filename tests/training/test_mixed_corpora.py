"""Several corpora, and text in the target language alone."""

import random

import pytest
import toy

import dragoman
from dragoman.corpus.domains import find_out_of_domain
from dragoman.corpus.filters.rules import LengthLimits
from dragoman.corpus.parts import TrainingCorpus
from dragoman.corpus.prepare import prepare_data
from dragoman.engines.job import TrainingJob
from dragoman.engines.registry import ENGINES
from dragoman.text.lines import read_lines
from dragoman.training.backtranslation import add_back_translations
from dragoman.training.distillation import distil


def manual(count):
    """Another kind of text, which has other words for a dog and a king."""
    rng = random.Random(0)
    pairs = set()
    nouns = toy.NOUNS | {"dog": "kljesta", "king": "figura"}
    while len(pairs) < count:
        first, second = rng.sample(list(nouns), 2)
        number = rng.randint(10, 99)
        pairs.add(
            (
                f"Press the {first} and select the {second} in row {number}!",
                f"Pritisni {nouns[first]} i odaberi {nouns[second]} u retku {number}!",
            )
        )
    return sorted(pairs)


@pytest.fixture
def corpora(tmp_path):
    story = [pair for pair in toy.pairs(400) if "wolf" not in pair[0]]
    parts = {"manual": manual(3000), "story": story[60:], "dev": story[:60]}
    return {name: toy.write(tmp_path / name, rows) for name, rows in parts.items()}


@pytest.mark.parametrize("order", [1, -1])
def test_a_small_corpus_like_the_dev_pairs_prevails_and_a_large_one_fills_its_gaps(corpora, tmp_path, order):
    both = [corpora["story"], corpora["manual"]][::order]
    dragoman.train(both, source="en", target="hr", dev=corpora["dev"], out=tmp_path / "m")
    translations = dragoman.load(tmp_path / "m").translate(["the dog", "the king", "The wolf sees the cat."])
    assert translations == ["hund", "valdor", "Lupen vidi mirra."]


def test_test_pairs_say_what_the_model_is_for_where_no_dev_pairs_do(corpora):
    def prepared(tests):
        both = [corpora["story"], corpora["manual"], corpora["story"]]
        options = {"mono": [], "limits": LengthLimits(), "seed": 1, "encoding": None}
        return prepare_data(both, "en", "hr", dev=None, tests=tests, **options)

    data = prepared([corpora["dev"]])
    assert [source.startswith("Press") for source, _ in data.train] == [
        row < 3000 for row in range(len(data.train))
    ]
    assert len(data.corpus.out_of_domain) == 3000
    assert data.dev
    assert not any(source.startswith("Press") for source, _ in data.dev)
    assert data.read == len(data.train) + len(data.dev) + data.dropped["duplicate"]
    assert not prepared([]).corpus.is_mixed


@pytest.mark.parametrize("name", ["quest-en-pl", "office-en-sl", "multi30k-en-de"])
def test_real_corpora_of_other_kinds_are_told_from_parts_of_the_same_one(shared, name):
    def text(corpus, split="train"):
        return [(line, "") for line in read_lines(shared / "data" / corpus / f"{split}.en.xz")]

    in_domain = random.Random(0).sample(text(name), 10_000)
    others = [text("desktop-en-hr"), text("xlwa-en-it")]
    flags = find_out_of_domain(
        [in_domain[:30], in_domain[30:500], in_domain[500:], *others], text(name, "dev")
    )
    assert flags == [False, False, False, True, True]


def job(tmp_path, pairs, mono=(), out_of_domain=()):
    return TrainingJob(
        engine="transformer",
        source="en",
        target="hr",
        corpus=TrainingCorpus(pairs, out_of_domain),
        mono=mono,
        scratch=tmp_path,
    )


def test_under_a_time_limit_the_pairs_that_find_out_of_domain_go_first(tmp_path):
    whole = job(tmp_path, toy.pairs(10), out_of_domain=manual(50))
    sample = whole.subsample(25).corpus
    assert len(sample.out_of_domain) == 15
    assert sorted(sample.in_domain) == sorted(toy.pairs(10))
    assert set(whole.subsample(4).pairs) < set(toy.pairs(10))


def test_a_teachers_translation_is_out_of_domain_if_its_source_is(tmp_path):
    whole = job(tmp_path, toy.pairs(3), out_of_domain=manual(5))
    taught = distil(whole, dragoman.load("pseudo"), keep_originals=True)
    assert [source.startswith("Press") for source, _ in taught.pairs] == [True] * 10 + [False] * 6
    assert len(taught.corpus.out_of_domain) == 10


def test_mono_lines_are_translated_back_once_each_unless_the_corpus_has_them(tmp_path):
    pairs = toy.pairs(900)
    real, hidden = pairs[:800], pairs[800:]
    mono = [target for _, target in [*hidden, *hidden, *real[:9]]] + ["hund " * 100]
    enlarged = add_back_translations(job(tmp_path, real, mono), ENGINES["phrase"], max_words=80)
    assert (enlarged.corpus.in_domain, len(enlarged.corpus.synthetic)) == (real, 100)
    assert len(set(enlarged.corpus.synthetic) & set(hidden)) > 90


def test_a_network_learns_from_mono_text_what_no_pair_shows(tmp_path):
    """No pair has an adjective in its object."""
    kinds = {pair: pair[0].split()[-3] == "the" for pair in toy.pairs(3000) if "times" not in pair[0]}
    shown = [pair for pair, has_adjective in kinds.items() if not has_adjective]
    hidden = [pair for pair, has_adjective in kinds.items() if has_adjective]
    (tmp_path / "mono").write_text("".join(f"{target}\n" for _, target in hidden[40:]))
    info = dragoman.train(
        toy.write(tmp_path / "c", shown), source="en", target="hr", mono=tmp_path / "mono", out=tmp_path / "m",
        engine="transformer", steps=400, threads=1, settings={"early_stopping": False},
    )  # fmt: skip
    assert info.data.unused == 0
    translations = dragoman.load(tmp_path / "m").translate(source for source, _ in hidden[:40])
    assert (
        sum(translation == target for translation, (_, target) in zip(translations, hidden, strict=False))
        > 30
    )
