"""Advice on what to do next for a better model, drawn from what its training showed."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from dragoman.corpus.filters.rules import LENGTH_RATIO, TOO_LONG, UNTRANSLATED
from dragoman.engines.registry import ENGINES
from dragoman.metrics.comparison import Comparison
from dragoman.models.folder import ModelInfo
from dragoman.text.script import LETTER_WORD, count_words, has_unspaced_script
from dragoman.training.auto import name_quick_engine, suggest_other_engine
from dragoman.util.options import option

Curves = dict[str, list[float]]  # the columns of an engine's `curves.csv`, by their headings

_MAX_POINTS = 3
# A model below both has learnt nothing. BLEU alone is 0 for right translations of under four words.
_USELESS_BLEU = 2.0
_USELESS_CHRF = 20.0
_PAIRS_PER_CHUNK = 5000
# Each of these is the threshold of one point of advice.
_NOTABLE_DROPPED_SHARE = 0.1
_NOTABLE_UNKNOWN_SHARE = 0.03
_SHORT_LENGTH_RATIO = 0.9
_FEW_EPOCHS = 15
_FEW_FINE_TUNING_EPOCHS = 3
_OVERFITTED_RATIO = 1.05  # of the last dev perplexity to the lowest
_SMALL_TEST_SEGMENTS = 200


class WordCoverage(NamedTuple):
    """How well the training sources cover the held-out sources."""

    words: int  # the number of running words in the training sources
    unknown: float  # the share of the held-out source words that never occur there


def measure_word_coverage(pairs: Sequence[tuple[str, str]], held_out: Sequence[str]) -> WordCoverage:
    """Count the words of the training sources, and the share of the held-out words that they lack.

    In a script without spaces the engines learn characters, so characters are looked up, and not words.
    """
    vocabulary: set[str] = set()
    words = 0
    for start in range(0, len(pairs), _PAIRS_PER_CHUNK):
        text = " ".join(source for source, _ in pairs[start : start + _PAIRS_PER_CHUNK])
        vocabulary.update(LETTER_WORD.findall(" ".join(set(text.lower().split()))))
        words += count_words(text)
    held_out_words = LETTER_WORD.findall(" ".join(held_out).lower())
    return WordCoverage(
        words, sum(word not in vocabulary for word in held_out_words) / max(len(held_out_words), 1)
    )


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
            f"Train again with {option('--force', True)} and more {limit}, or with {name_quick_engine()}."
        )
    best = max(row["bleu"] for row in scores)
    return f"This model has learnt next to nothing ({best:.2f} BLEU), so do not translate with it. {remedy}"


def write_advice(
    info: ModelInfo, curves: Curves, coverage: WordCoverage, comparison: Comparison | None
) -> str:
    """Return the few most pressing points. `comparison` has the held-out scores, if there are any."""
    points = chain(
        _advise_on_run(info, is_tested=comparison is not None),
        _advise_on_engine(info, curves, coverage),
        _advise_on_more_data(info, coverage, comparison),
        _advise_on_test(comparison) if comparison else (),
    )
    return " ".join(islice(points, _MAX_POINTS))


def _advise_on_run(info: ModelInfo, is_tested: bool) -> Iterator[str]:
    assert info.data is not None
    if failure := describe_failure(info):
        yield failure
    if not info.data.trained_on:
        yield (
            f"To use your pairs as fuzzy matches, give them to `translate` with {option('--memory')}. "
            "Train again when you have a thousand or more."
        )
    if not is_tested:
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
        share = info.data.dropped.get(reason, 0) / info.data.read
        if share > _NOTABLE_DROPPED_SHARE:
            yield f"{share:.0%} of the pairs were dropped ({reason}): {remedy}."
    if info.data.unused:
        yield f"There was no time for {info.data.unused:,} pairs: raise {option('--minutes')}."


def _advise_on_engine(info: ModelInfo, curves: Curves, coverage: WordCoverage) -> Iterator[str]:
    perplexities = curves.get("dev_perplexity")
    epochs = curves.get("epoch")
    if suggestion := suggest_other_engine(info.engine, coverage.words, is_fine_tuned=bool(info.base)):
        yield suggestion
    elif perplexities and perplexities[-1] > _OVERFITTED_RATIO * min(perplexities):
        yield "The network had begun to learn its pairs by heart, so more time would not help it."
    elif epochs and epochs[-1] < (_FEW_FINE_TUNING_EPOCHS if info.built_on else _FEW_EPOCHS):
        yield f"The network saw each pair only {epochs[-1]:.1f} times: give it more {option('--minutes')}."


def _advise_on_more_data(
    info: ModelInfo, coverage: WordCoverage, comparison: Comparison | None
) -> Iterator[str]:
    assert info.data is not None
    if coverage.unknown > _NOTABLE_UNKNOWN_SHARE:
        unit = "characters" if comparison and _is_mostly_unspaced(comparison.eval_set.source) else "words"
        yield (
            f"{coverage.unknown:.0%} of the {unit} in the held-out source never occur in training: "
            "add translations on the same subject, and any glossary as one more corpus."
        )
    else:
        yield "More translations of the kind that you will translate are the surest gain."
    if ENGINES[info.engine].uses_mono and not info.data.mono_lines:
        yield (
            f"Text in the target language alone, given with {option('--mono')}, "
            "makes the wording more natural."
        )


def _advise_on_test(comparison: Comparison) -> Iterator[str]:
    bleu = comparison.systems[0].bleu
    if bleu and bleu.length_ratio < _SHORT_LENGTH_RATIO:
        yield (
            f"Translations are {1 - bleu.length_ratio:.0%} too short: "
            f"tune on a {option('--dev')} more like the test."
        )
    if comparison.segments < _SMALL_TEST_SEGMENTS:
        yield (
            f"The test is too small to show small gains: give a {option('--test')} of about a thousand pairs."
        )


def _is_mostly_unspaced(lines: Sequence[str] | None) -> bool:
    return lines is not None and sum(map(has_unspaced_script, lines)) > len(lines) / 2
