"""What to do next to get a better model, from what its training showed."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from dragoman.corpus.faults import RATIO, TOO_LONG, UNTRANSLATED
from dragoman.metrics.comparison import Comparison
from dragoman.models.folder import ModelInfo
from dragoman.text.script import LETTER_WORD, count_words, has_unspaced_script
from dragoman.training.choosing import FEWEST_WORDS

Curves = dict[str, list[float]]

_MOST_POINTS = 3
# A model below both has learnt nothing. BLEU alone is 0 for right translations of under four words.
_USELESS_BLEU = 2.0
_USELESS_CHRF = 20.0
_PAIRS_AT_ONCE = 5000
_NOTABLE_LOSS, _NOTABLE_UNKNOWN, _TOO_SHORT = 0.1, 0.03, 0.9
_FEW_EPOCHS, _OVERFITTED = 15, 1.05
_SMALL_TEST = 200
_REMEDIES = {
    TOO_LONG: "cut paragraphs into sentences, or raise --set max_words",
    RATIO: "check that the two sides are aligned line by line",
    UNTRANSLATED: "finish or remove the entries that only repeat their source",
}


class Coverage(NamedTuple):
    words: int  # of the source in training
    unknown: float  # the share of the test's source words that are not among them


def word_coverage(pairs: Sequence[tuple[str, str]], tested: Sequence[str]) -> Coverage:
    """Count the words of the training sources, and the share of the tested ones that they lack.

    In a script without spaces the engines learn characters, so it is those that are known or not.
    """
    vocabulary: set[str] = set()
    words = 0
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        text = " ".join(source for source, _ in pairs[start : start + _PAIRS_AT_ONCE])
        vocabulary.update(LETTER_WORD.findall(" ".join(set(text.lower().split()))))
        words += count_words(text)
    asked = LETTER_WORD.findall(" ".join(tested).lower())
    return Coverage(words, sum(word not in vocabulary for word in asked) / max(len(asked), 1))


def failure(info: ModelInfo) -> str | None:
    """Say that a model has learnt nothing and what to do about it, if all of its scores show that."""
    scores = [evaluation.scores for evaluation in info.evaluations]
    if not scores or any(row["bleu"] >= _USELESS_BLEU or row["chrf++"] >= _USELESS_CHRF for row in scores):
        return None
    if info.engine in ("phrase", "combined"):
        remedy = "Check that the two sides are aligned line by line, and add more pairs."
    else:
        limit = "--steps" if info.steps else "--minutes"
        remedy = f"Train again with --force and more {limit}, or with --engine phrase."
    best = max(row["bleu"] for row in scores)
    return f"This model has learnt next to nothing ({best:.2f} BLEU), so do not translate with it. {remedy}"


def advice(info: ModelInfo, curves: Curves, coverage: Coverage, tested: Comparison | None) -> str:
    """The most pressing points first."""
    return " ".join(islice(_points(info, curves, coverage, tested), _MOST_POINTS))


def _points(info: ModelInfo, curves: Curves, coverage: Coverage, tested: Comparison | None) -> Iterator[str]:
    assert info.data is not None
    if problem := failure(info):
        yield problem
    if tested is None:
        yield "No pairs could be set aside, so the model is untested: add more, or give --dev and --test."
    for reason, remedy in _REMEDIES.items():
        if (share := info.data.dropped.get(reason, 0) / info.data.read) > _NOTABLE_LOSS:
            yield f"{share:.0%} of the pairs were dropped ({reason}): {remedy}."
    if info.data.unused:
        yield f"There was no time for {info.data.unused:,} pairs: raise --minutes."
    yield from _on_the_engine(info, curves, coverage)
    if coverage.unknown > _NOTABLE_UNKNOWN:
        yield (
            f"{coverage.unknown:.0%} of the {_unit(tested)} in the held-out source never occur in training: "
            "add translations on the same subject, and any glossary as one more corpus."
        )
    else:
        yield "More translations of the kind that you will translate are the surest gain."
    if info.engine != "pretrained" and not info.data.mono_lines:
        yield "Text in the target language alone, given with --mono, makes the wording more natural."
    if tested and (bleu := tested.systems[0].bleu) and bleu.length_ratio < _TOO_SHORT:
        yield f"Translations are {1 - bleu.length_ratio:.0%} too short: tune on a --dev more like the test."
    if tested and tested.segments < _SMALL_TEST:
        yield "The test is too small to show small gains: give a --test of about a thousand pairs."


def _unit(tested: Comparison | None) -> str:
    sources = (tested and tested.material.source) or []
    return "characters" if 2 * sum(map(has_unspaced_script, sources)) > len(sources) else "words"


def _on_the_engine(info: ModelInfo, curves: Curves, coverage: Coverage) -> Iterator[str]:
    if info.engine == "phrase":
        if coverage.words >= FEWEST_WORDS:
            yield "With this much text a Transformer may do better: try --engine transformer --minutes 30."
    elif coverage.words < FEWEST_WORDS and not info.base:
        yield f"With under {FEWEST_WORDS:,} words the phrase engine usually does better: try --engine phrase."
    elif (dev := curves.get("dev_perplexity")) and dev[-1] > _OVERFITTED * min(dev):
        yield "The network had begun to learn its pairs by heart, so more time would not help it."
    elif curves.get("epoch", [_FEW_EPOCHS])[-1] < _FEW_EPOCHS:
        yield f"The network saw each pair only {curves['epoch'][-1]:.1f} times: give it more --minutes."
