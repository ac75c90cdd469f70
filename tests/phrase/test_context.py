import random

import pytest
import toy

import dragoman


def make_pairs(count):
    """The first word decides the noun's case, from beyond the reach of these phrases and n-grams."""
    rng = random.Random(0)
    pairs = set()
    while len(pairs) < count:
        verb, ending = rng.choice([("sees", "a"), ("helps", "u")])
        noun = rng.choice(list(toy.NOUNS))
        first, second = rng.sample(list(toy.ADJECTIVES), 2)
        source = f"{verb} {first} {second} {noun}"
        pairs.add((source, f"{toy.ADJECTIVES[first]} {toy.ADJECTIVES[second]} {toy.NOUNS[noun]}{ending}"))
    return rng.sample(sorted(pairs), count)


@pytest.mark.parametrize("context_model", [True, False])
def test_a_source_word_outside_the_phrase_decides_an_ending(tmp_path, context_model):
    pairs = make_pairs(460)
    settings = {"max_phrase_length": 2, "context_model": context_model}
    corpus = toy.write(tmp_path / "c", pairs[60:])
    dragoman.train(corpus, source="en", target="hr", out=tmp_path / "m", settings=settings)
    translations = dragoman.load(tmp_path / "m").translate(source for source, _ in pairs[:60])
    n_correct = sum(
        target.split()[-1] in translation.split()
        for translation, (_, target) in zip(translations, pairs, strict=False)
    )
    if context_model:
        assert n_correct > 55
    else:
        assert n_correct < 40
