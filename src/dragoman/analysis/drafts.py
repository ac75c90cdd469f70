"""Forecasting whether a model's drafts will help, from its confidence in a sample of the job."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Literal

from dragoman.analysis.counting import Sentence, count_sentence
from dragoman.engines.base import DecodeOptions
from dragoman.hypothesis import Hypothesis
from dragoman.text.script import count_words
from dragoman.util.progress import hide_progress, track_progress
from dragoman.util.threads import chunk_ranges

if TYPE_CHECKING:
    from dragoman.translate.translator import Translator

Verdict = Literal["likely", "partly", "unlikely", "unknown"]

SAMPLE_SIZE = 400
_BATCH_SIZE = 100
# Confidence estimates chrF. From the first, a draft has about half of what a person would write.
_GOOD_CONFIDENCE = 0.5
_FAIR_CONFIDENCE = 0.35
_UNKNOWN_CODES = ("untranslated", "guessed")
_WORDS_LISTED = 20


@dataclass(frozen=True)
class DraftForecast:
    """What a model makes of the sentences that are neither 100% matches nor repetitions."""

    name: str
    sentences: int  # So many need a draft.
    sampled: int  # So many of them were translated for this forecast.
    unknown_share: float  # It is a share of the sample's words, from 0 to 1.
    unknown_words: list[str]  # These are the commonest.
    confidence: float | None  # In this mean, a sentence counts by its words.
    usual_confidence: float | None  # The model had this on held-out text like its own corpus.
    good_share: float | None  # This share of the words is in drafts with a good confidence.
    drafts_help: Verdict


def forecast_drafts(translator: "Translator", sentences: Sequence[Sentence], seed: int) -> DraftForecast:
    """Translate the sentences, or a random sample of many, and sum up the engine's view of its drafts."""
    sample = random.Random(seed).sample(sentences, min(len(sentences), SAMPLE_SIZE))
    drafts = _translate(translator, [sentence.raw for sentence in sample])
    sizes = [count_sentence(sentence).words for sentence in sample]
    unknown: Counter[str] = Counter()
    confidences = []
    weights = []
    for sentence, draft, size in zip(sample, drafts, sizes, strict=True):
        unknown.update(_unknown_words(sentence.raw, draft))
        # Only a copy of a text without words has a confidence of 1.
        if draft.confidence is not None and draft.confidence < 1 and not draft.from_memory:
            confidences.append(draft.confidence)
            weights.append(size)
    unknown_count = sum(count_words(word) * uses for word, uses in unknown.items())
    confidence = good_share = None
    if confidences:
        confidence = round(fmean(confidences, weights), 3)
        good_share = round(fmean([value >= _GOOD_CONFIDENCE for value in confidences], weights), 3)
    return DraftForecast(
        name=translator.name,
        sentences=len(sentences),
        sampled=len(sample),
        unknown_share=round(min(1.0, unknown_count / max(1, sum(sizes))), 4),
        unknown_words=[word for word, _ in unknown.most_common(_WORDS_LISTED)],
        confidence=confidence,
        usual_confidence=translator.calibration.typical if translator.calibration else None,
        good_share=good_share,
        drafts_help=_judge(confidence),
    )


def _translate(translator: "Translator", texts: Sequence[str]) -> list[Hypothesis]:
    drafts = []
    progress = (
        track_progress("Translating a sample", len(texts)) if len(texts) > _BATCH_SIZE else hide_progress()
    )
    with progress as advance:
        for start, stop in chunk_ranges(len(texts), _BATCH_SIZE):
            results = translator.translate_segments(texts[start:stop], DecodeOptions(confidence=True))
            drafts += [best for best, *_ in results]
            advance(stop - start)
    return drafts


def _unknown_words(text: str, draft: Hypothesis) -> list[str]:
    """Return each use of a word that the engine copied or guessed. A name or an acronym is not among them."""
    spans = {span for flag in draft.flags if flag.code in _UNKNOWN_CODES for span in flag.source}
    return [text[start:end].lower() for start, end in sorted(spans)]


def _judge(confidence: float | None) -> Verdict:
    if confidence is None:
        return "unknown"
    if confidence >= _GOOD_CONFIDENCE:
        return "likely"
    return "partly" if confidence >= _FAIR_CONFIDENCE else "unlikely"
