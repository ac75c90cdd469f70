import random

import pytest
import toy

import dragoman


def sentences(count):
    """The first word decides the noun's case, from beyond the reach of these phrases and n-grams."""
    chance, made = random.Random(0), set()
    while len(made) < count:
        verb, ending = chance.choice([("sees", "a"), ("helps", "u")])
        noun, (first, second) = chance.choice(list(toy.NOUNS)), chance.sample(list(toy.ADJECTIVES), 2)
        source = f"{verb} {first} {second} {noun}"
        made.add((source, f"{toy.ADJECTIVES[first]} {toy.ADJECTIVES[second]} {toy.NOUNS[noun]}{ending}"))
    return chance.sample(sorted(made), count)


@pytest.mark.parametrize("context_model", [True, False])
def test_a_source_word_outside_the_phrase_decides_an_ending(tmp_path, context_model):
    pairs = sentences(460)
    settings = {"max_phrase_length": 2, "context_model": context_model}
    corpus = toy.write(tmp_path / "c", pairs[60:])
    dragoman.train(corpus, source="en", target="hr", out=tmp_path / "m", settings=settings)
    found = dragoman.load(tmp_path / "m").translate(source for source, _ in pairs[:60])
    right = sum(target.split()[-1] in ours.split() for ours, (_, target) in zip(found, pairs, strict=False))
    assert right > 55 if context_model else right < 40
