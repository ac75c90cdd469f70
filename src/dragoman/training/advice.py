"""What to do next to get a better model, from what its training showed."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from dragoman.metrics.comparison import Comparison
from dragoman.preparation.faults import RATIO, TOO_LONG, UNTRANSLATED
from dragoman.training.choosing import FEWEST_WORDS
from dragoman.translation.folder import ModelInfo

Curves = dict[str, list[float]]

_MOST_POINTS = 3
_WORD = re.compile(r"[^\W\d_]+")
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
    chunks: set[str] = set()
    words = 0
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        found = " ".join(source for source, _ in pairs[start : start + _PAIRS_AT_ONCE]).split()
        chunks.update(found)
        words += len(found)
    known, asked = (_WORD.findall(" ".join(text).lower()) for text in (chunks, tested))
    vocabulary = set(known)
    return Coverage(words, sum(word not in vocabulary for word in asked) / max(len(asked), 1))


def advice(info: ModelInfo, curves: Curves, coverage: Coverage, tested: Comparison | None) -> str:
    """The most pressing points first."""
    return " ".join(islice(_points(info, curves, coverage, tested), _MOST_POINTS))


def _points(info: ModelInfo, curves: Curves, coverage: Coverage, tested: Comparison | None) -> Iterator[str]:
    assert info.data is not None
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
            f"{coverage.unknown:.0%} of the words in the held-out source never occur in training: "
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
