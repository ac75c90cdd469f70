"""BLEU and chrF++ of a corpus, through sacrebleu."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from dragoman.errors import DragomanError
from dragoman.text.languages import base_language, parse_language
from dragoman.text.lines import normalise

log = logging.getLogger("dragoman")


class MetricKind(NamedTuple):
    title: str
    build: Callable[[Any, str], Metric]  # From the references and the name of a tokeniser.


METRICS = {
    "bleu": MetricKind("BLEU", lambda refs, tokeniser: BLEU(references=refs, tokenize=tokeniser, force=True)),
    "chrf++": MetricKind("chrF++", lambda refs, _: CHRF(references=refs, word_order=2)),
}
# Languages without spaces. Japanese goes by characters, since sacrebleu's tokeniser needs a dictionary.
_TOKENISERS = dict.fromkeys(["zh", "cmn", "yue"], "zh") | dict.fromkeys(
    ["ja", "th", "lo", "km", "my", "bo"], "char"
)
_HAN = re.compile("[\u3400-\u9fff]")
_OTHER_UNSPACED = re.compile("[\u3040-\u30ff\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]")


class Scorer:
    """Scores any number of systems against the same references, which it analyses once."""

    def __init__(
        self,
        references: Sequence[Sequence[str]],
        language: str | None = None,
        metrics: Sequence[str] = tuple(METRICS),
    ) -> None:
        sets = _reference_sets(references)
        self.segments = len(sets[0])
        tokeniser = _tokeniser(language, sets[0])
        with_gaps = _mark_gaps(sets)
        self._metrics = {name: METRICS[name].build(with_gaps, tokeniser) for name in _known(metrics)}

    @property
    def signatures(self) -> dict[str, str]:
        return {name: metric.get_signature().format() for name, metric in self._metrics.items()}

    def scores(self, hypotheses: Sequence[str]) -> dict[str, float]:
        segments = _segments(hypotheses, "the translations")
        if len(segments) != self.segments:
            raise DragomanError(
                f"there are {len(segments)} translations but {self.segments} segments in each reference set; "
                "give one list for each reference set, as long as the translations"
            )
        # Rounding error would otherwise put a perfect score just above 100.
        return {
            name: min(float(metric.corpus_score(segments, None).score), 100.0)
            for name, metric in self._metrics.items()
        }


def _known(metrics: Sequence[str]) -> list[str]:
    names = [name.strip().lower() for name in metrics if name.strip()]
    unknown = [name for name in names if name not in METRICS]
    if unknown or not names:
        problem = f"unknown metric '{unknown[0]}'" if unknown else "no metric is named"
        raise DragomanError(f"{problem}; --metrics takes {', '.join(METRICS)}")
    return names


def _segments(texts: Sequence[str], what: str) -> list[str]:
    if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
        raise DragomanError(f"{what} must be a list of strings, one for each segment")
    return [normalise(text) for text in texts]


def _reference_sets(references: Sequence[Sequence[str]]) -> list[list[str]]:
    sets = [_segments(texts, "each reference set") for texts in references]
    lengths = [len(texts) for texts in sets]
    if not any(lengths):
        raise DragomanError("there are no references; give at least one segment")
    if len(set(lengths)) > 1:
        raise DragomanError(f"the reference sets differ in length, {lengths}; fill gaps with empty strings")
    return sets


def _mark_gaps(sets: list[list[str]]) -> list[list[str | None]]:
    """A blank is a missing reference, not one of length 0, which would cancel the brevity penalty."""
    covered = [any(texts) for texts in zip(*sets, strict=True)]
    return [
        [None if has_other and not text else text for text, has_other in zip(texts, covered, strict=True)]
        for texts in sets
    ]


def _tokeniser(language: str | None, references: list[str]) -> str:
    if language is not None:
        return _TOKENISERS.get(base_language(parse_language(language)), "13a")
    text = "".join(references[:1000])
    han, other = len(_HAN.findall(text)), len(_OTHER_UNSPACED.findall(text))
    if han + other <= len(text) / 4:
        return "13a"
    tokeniser = "char" if other > han / 10 else "zh"
    log.warning(
        f"The references are written without spaces, so BLEU uses the {tokeniser} tokeniser (see --to)."
    )
    return tokeniser
