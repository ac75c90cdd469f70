"""What to do next to get a better model, from what its training showed."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from dragoman.corpus.filters.rules import LENGTH_RATIO, TOO_LONG, UNTRANSLATED
from dragoman.engines.registry import ENGINES
from dragoman.metrics.comparison import Comparison
from dragoman.models.folder import ModelInfo
from dragoman.text.script import LETTER_WORD, count_words, has_unspaced_script
from dragoman.training.auto import BASELINE, suggest_other_engine
from dragoman.util.options import option

Curves = dict[str, list[float]]

_MOST_POINTS = 3
# A model below both has learnt nothing. BLEU alone is 0 for right translations of under four words.
_USELESS_BLEU = 2.0
_USELESS_CHRF = 20.0
_PAIRS_AT_ONCE = 5000
_NOTABLE_LOSS, _NOTABLE_UNKNOWN, _TOO_SHORT = 0.1, 0.03, 0.9
_FEW_EPOCHS, _OVERFITTED = 15, 1.05
_SMALL_TEST = 200


class WordCoverage(NamedTuple):
    words: int  # of the source in training
    unknown: float  # the share of the test's source words that are not among them


def measure_word_coverage(pairs: Sequence[tuple[str, str]], tested: Sequence[str]) -> WordCoverage:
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
    return WordCoverage(words, sum(word not in vocabulary for word in asked) / max(len(asked), 1))


def describe_failure(info: ModelInfo) -> str | None:
    """Say that a model has learnt nothing and what to do about it, if all of its scores show that."""
    scores = [evaluation.scores for evaluation in info.evaluations]
    if not scores or any(row["bleu"] >= _USELESS_BLEU or row["chrf++"] >= _USELESS_CHRF for row in scores):
        return None
    if not ENGINES[info.engine].trains_in_steps:
        remedy = "Check that the two sides are aligned line by line, and add more pairs."
    else:
        limit = option("--steps" if info.steps else "--minutes")
        remedy = (
            f"Train again with {option('--force', True)} and more {limit}, "
            f"or with {option('--engine', BASELINE)}."
        )
    best = max(row["bleu"] for row in scores)
    return f"This model has learnt next to nothing ({best:.2f} BLEU), so do not translate with it. {remedy}"


def write_advice(info: ModelInfo, curves: Curves, coverage: WordCoverage, tested: Comparison | None) -> str:
    """The most pressing points first."""
    return " ".join(islice(_points(info, curves, coverage, tested), _MOST_POINTS))


def _points(
    info: ModelInfo, curves: Curves, coverage: WordCoverage, tested: Comparison | None
) -> Iterator[str]:
    assert info.data is not None
    if problem := describe_failure(info):
        yield problem
    if tested is None:
        yield (
            "No pairs could be set aside, so the model is untested: "
            f"add more, or give {option('--dev')} and {option('--test')}."
        )
    remedies = {
        TOO_LONG: f"cut paragraphs into sentences, or raise {option('--set')} max_words",
        LENGTH_RATIO: "check that the two sides are aligned line by line",
        UNTRANSLATED: "finish or remove the entries that only repeat their source",
    }
    for reason, remedy in remedies.items():
        if (share := info.data.dropped.get(reason, 0) / info.data.read) > _NOTABLE_LOSS:
            yield f"{share:.0%} of the pairs were dropped ({reason}): {remedy}."
    if info.data.unused:
        yield f"There was no time for {info.data.unused:,} pairs: raise {option('--minutes')}."
    yield from _on_the_engine(info, curves, coverage)
    if coverage.unknown > _NOTABLE_UNKNOWN:
        yield (
            f"{coverage.unknown:.0%} of the {_unit(tested)} in the held-out source never occur in training: "
            "add translations on the same subject, and any glossary as one more corpus."
        )
    else:
        yield "More translations of the kind that you will translate are the surest gain."
    if ENGINES[info.engine].uses_mono and not info.data.mono_lines:
        yield (
            f"Text in the target language alone, given with {option('--mono')}, "
            "makes the wording more natural."
        )
    if tested and (bleu := tested.systems[0].bleu) and bleu.length_ratio < _TOO_SHORT:
        yield (
            f"Translations are {1 - bleu.length_ratio:.0%} too short: "
            f"tune on a {option('--dev')} more like the test."
        )
    if tested and tested.segments < _SMALL_TEST:
        yield (
            f"The test is too small to show small gains: give a {option('--test')} of about a thousand pairs."
        )


def _unit(tested: Comparison | None) -> str:
    sources = (tested and tested.material.source) or []
    return "characters" if 2 * sum(map(has_unspaced_script, sources)) > len(sources) else "words"


def _on_the_engine(info: ModelInfo, curves: Curves, coverage: WordCoverage) -> Iterator[str]:
    if suggestion := suggest_other_engine(info.engine, coverage.words, is_fine_tuned=bool(info.base)):
        yield suggestion
    elif (dev := curves.get("dev_perplexity")) and dev[-1] > _OVERFITTED * min(dev):
        yield "The network had begun to learn its pairs by heart, so more time would not help it."
    elif curves.get("epoch", [_FEW_EPOCHS])[-1] < _FEW_EPOCHS:
        yield (
            f"The network saw each pair only {curves['epoch'][-1]:.1f} times: "
            f"give it more {option('--minutes')}."
        )
