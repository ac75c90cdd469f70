import itertools
import json
import math
import re

import kit
import numpy as np
import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st

from dragoman.engines.phrase import features as f
from dragoman.engines.phrase.context.network import NOTHING, OUTSIDE, ContextNetwork
from dragoman.engines.phrase.decoding.decoder import decode
from dragoman.engines.phrase.decoding.translation_options import DecoderModel, SourceBatch
from dragoman.engines.phrase.language_models import TargetLanguageModels
from dragoman.engines.phrase.phrase_table import PhrasePairs, build_table
from dragoman.kernels.ragged import from_lists
from dragoman.kernels.spilling import open_spill_folder
from dragoman.lm.kneser_ney import estimate_ngrams
from dragoman.lm.ngram_model import build_language_model, score_sentences

WORDS, COPY = 8, 7


@pytest.fixture(scope="module")
def kit_translations(shared, tmp_path_factory):
    model = tmp_path_factory.mktemp("kit") / "model"
    run("import", shared / "moses/moses.ini", "--out", model)
    output = run("translate", model, shared / "moses/input.en", "--n-best", 10, "--json").stdout
    return [json.loads(line)["translations"] for line in output.split("\n")[:-1]]


def test_reaches_moses_best_total_on_every_sentence(shared, kit_translations):
    best = {}
    for number, _, _, total, _ in kit.rows(shared, "nbest10.txt"):
        best.setdefault(int(number), float(total))
    assert len(best) == 50
    assert [found[0]["score"] for found in kit_translations] == pytest.approx(list(best.values()), abs=1e-3)


def test_n_best_has_moses_translations_with_its_feature_values(shared, kit_translations):
    seen, compared = set(), 0
    for number, text, named, total, _ in kit.rows(shared, "nbest10.txt"):
        if (number, text) in seen:  # a worse derivation of the same words
            continue
        seen.add((number, text))
        listed = {found["text"]: found for found in kit_translations[int(number)]}
        if text not in listed:  # only a tie for the last place excuses that
            assert float(total) == pytest.approx(kit_translations[int(number)][-1]["score"], abs=1e-3)
            continue
        assert listed[text]["score"] == pytest.approx(float(total), abs=1e-3)
        ours = list(listed[text]["features"].values())
        scalars = [
            ours[place] for place in (f.DISTORTION, f.LANGUAGE_MODEL, f.WORD_PENALTY, f.PHRASE_PENALTY)
        ]
        theirs = list(map(float, re.sub(r"\S+=", "", named).split()))
        compared += [*ours[f.REORDERING : f.TRANSLATION], *scalars, *ours[f.TRANSLATION :]] == pytest.approx(
            theirs, abs=2e-3
        )
    assert compared >= 0.98 * len(seen)  # derivations with equal totals may differ


def as_sources(sentences, wall=None):
    words = from_lists(sentences)
    return SourceBatch(words, np.full(len(words.values), COPY, np.int32), words.values == wall)


def random_model(random, distortion_limit):
    def phrase(longest, words):
        return random.integers(3, words, random.integers(1, longest + 1)).tolist()

    sources = sorted({tuple(phrase(3, 6)) for _ in range(12)})
    counts = random.integers(1, 3, len(sources)).astype(np.int32)
    targets = from_lists([phrase(2, WORDS) for _ in range(counts.sum())])
    scores, reordering = (-random.random((targets.n_rows, columns), np.float32) for columns in (2, 6))
    lengths = np.repeat(np.repeat(list(map(len, sources)), counts), targets.lengths())
    links = random.integers(0, 1 << lengths).astype(np.uint8)
    pairs = PhrasePairs(from_lists(sources), counts, targets, links, scores, reordering)
    context = ContextNetwork(
        *(random.standard_normal(shape, np.float32) for shape in ((WORDS, 7, 3), (WORDS, 3)))
    )
    text, class_of = (
        from_lists([phrase(5, WORDS) for _ in range(20)]),
        random.integers(3, 5, WORDS).astype(np.int32),
    )
    with open_spill_folder() as spill:
        classes = build_language_model(
            estimate_ngrams(text._replace(values=class_of[text.values]), 5, 4, spill)
        )
        fluency = TargetLanguageModels(
            build_language_model(estimate_ngrams(text, WORDS, 3, spill)), classes, class_of
        )
    weights = random.normal(0.3, 0.3, f.TRANSLATION + 2).astype(np.float32)
    weights[f.UNKNOWN_PENALTY] = 0.01
    return DecoderModel(build_table(pairs, fluency), fluency, context, weights, distortion_limit, 5000, 0)


def all_derivations(model, sentence, steps=(), covered=frozenset()):
    """Each as a tuple of (start, end, pair), with None for a copy."""
    if len(covered) == len(sentence):
        yield steps
        return
    pairs = model.table.pairs
    sources = [
        source
        for source, n in zip(pairs.sources.to_lists(), pairs.translation_counts, strict=True)
        for _ in range(n)
    ]
    gap, last_end = min(set(range(len(sentence))) - covered), steps[-1][1] if steps else 0
    for start in range(len(sentence)):
        for end in range(start + 1, len(sentence) + 1):
            too_far = abs(start - last_end) > model.distortion_limit or (
                start != gap and end - gap > model.distortion_limit
            )
            if too_far or covered.intersection(range(start, end)):
                continue
            options = [pair for pair, source in enumerate(sources) if source == sentence[start:end]]
            for pair in options or [None] * (end - start == 1):
                yield from all_derivations(
                    model, sentence, (*steps, (start, end, pair)), covered.union(range(start, end))
                )


def context_by_definition(model, sentence, start, end, pair):
    pairs, (inputs, outputs), padded = (
        model.table.pairs,
        model.context,
        [OUTSIDE] * 3 + sentence + [OUTSIDE] * 3,
    )
    linked = zip(
        pairs.targets.row(pair), pairs.targets._replace(values=pairs.links).row(pair).tolist(), strict=True
    )
    owned = [(start + mask.bit_length() - 1, word) for word, mask in linked if mask]
    owned += [(position, NOTHING) for position in range(start, end) if position not in dict(owned)]
    sums = (inputs[padded[position : position + 7], range(7)].sum(axis=0) for position, _ in owned)
    return sum(total / (1 + abs(total)) @ outputs[word] for total, (_, word) in zip(sums, owned, strict=True))


def score_by_definition(model, sentence, steps):
    pairs, fluency, values = model.table.pairs, model.fluency, np.zeros(len(model.weights))
    words, classes, shown, before = [], [], [], (0, 0, None)
    for start, end, pair in steps:
        side = f.MONOTONE if start == before[1] else f.SWAP if end == before[0] else f.DISCONTINUOUS
        values[f.DISTORTION] -= abs(start - before[1])
        if before[2] is not None:
            values[f.REORDERING + f.NEXT + side] += pairs.reordering[before[2], f.NEXT + side]
        if pair is None:
            values[f.UNKNOWN_PENALTY] -= 100
        else:
            values[f.REORDERING + side] += pairs.reordering[pair, side]
            values[f.TRANSLATION :] += pairs.scores[pair]
            values[f.CONTEXT_MODEL] += context_by_definition(model, sentence, start, end, pair)
        target = [] if pair is None else pairs.targets.row(pair).tolist()
        words += target or [COPY]
        classes += fluency.class_of[target or [0]].tolist()
        shown += target or [-1 - start]
        before = start, end, pair
    values[f.WORD_PENALTY], values[f.PHRASE_PENALTY] = -len(words), len(steps)
    for place, language_model, text in (
        (f.LANGUAGE_MODEL, fluency.words, words),
        (f.CLASS_MODEL, fluency.classes, classes),
    ):
        values[place] = (
            math.log(10) * score_sentences(language_model, from_lists([text])).log_probs.values.sum()
        )
    return float(values @ model.weights), tuple(shown)


@given(st.integers(0, 10**6), st.integers(0, 4), st.lists(st.integers(3, 6), min_size=1, max_size=4))
def test_a_wide_beam_finds_what_trying_everything_finds(seed, distortion_limit, sentence):
    model = random_model(np.random.default_rng(seed), distortion_limit)
    everything = sorted(
        (score_by_definition(model, sentence, steps) for steps in all_derivations(model, sentence)),
        reverse=True,
    )
    best_of = {words: score for score, words in reversed(everything)}
    found = decode(model, as_sources([sentence]), n_best=20)
    scores = (found.features @ model.weights).tolist()
    assert scores == pytest.approx(sorted(best_of.values(), reverse=True)[:20], abs=1e-3)
    assert scores == pytest.approx([best_of[tuple(words)] for words in found.words.to_lists()], abs=1e-3)


@given(st.integers(0, 10**6), st.integers(0, 30), st.integers(1, 12), st.integers(1, 200))
def test_a_narrow_beam_still_covers_each_word_once_and_crosses_no_wall(seed, distortion_limit, beam, length):
    random = np.random.default_rng(seed)
    model = random_model(random, distortion_limit)._replace(beam=beam, table_limit=1)
    sentence = random.integers(3, 7, length).tolist()
    found = decode(model, as_sources([sentence, [3]], wall=6), n_best=3)
    for row in range(found.first[1]):
        steps = [
            (start, end, None if pair < 0 else pair) for pair, start, end in found.steps.row(row).tolist()
        ]
        assert sorted(word for start, end, _ in steps for word in range(start, end)) == list(range(length))
        assert found.features[row] @ model.weights == pytest.approx(
            score_by_definition(model, sentence, steps)[0], abs=1e-3
        )
        for (start, _, _), (_, later_end, _) in itertools.combinations(steps, 2):
            assert later_end > start or 6 not in sentence[later_end - 1 : start + 1]
    assert np.diff(found.first).min() >= 1
