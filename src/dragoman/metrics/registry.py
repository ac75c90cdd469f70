"""The metrics by name, and scoring normalised text with several of them."""

from collections.abc import Iterable, Sequence

from dragoman.errors import DragomanError
from dragoman.metrics.base import Metric
from dragoman.metrics.bleu import Bleu, Nist
from dragoman.metrics.chrf import Chrf, ChrfPlusPlus
from dragoman.metrics.edit_rate import CharacTer, Per, Ter, Wer
from dragoman.metrics.tokenisation import TokenisedText
from dragoman.metrics.word_overlap import Gtm, Gtm2, Meteor, Ribes, Rouge1, Rouge2, RougeL

METRICS: dict[str, type[Metric]] = {
    "bleu": Bleu,
    "chrf": Chrf,
    "chrf++": ChrfPlusPlus,
    "ter": Ter,
    "wer": Wer,
    "per": Per,
    "nist": Nist,
    "ribes": Ribes,
    "meteor": Meteor,
    "rouge": RougeL,
    "rouge-1": Rouge1,
    "rouge-2": Rouge2,
    "gtm": Gtm,
    "gtm-2": Gtm2,
    "character": CharacTer,
}
DEFAULT_METRICS = ("bleu", "chrf++")


def parse_metric_names(asked: str | Iterable[str]) -> list[str]:
    given = asked.split(",") if isinstance(asked, str) else map(str, asked)
    names = [name.strip().lower() for name in given if name.strip()]
    unknown = [name for name in names if name not in (*METRICS, "all")]
    if unknown or not names:
        problem = f"unknown metric '{unknown[0]}'" if unknown else "no metric is named"
        raise DragomanError(f"{problem}; --metrics takes {', '.join(METRICS)} or all")
    return list(METRICS if "all" in names else dict.fromkeys(names))


def check_segment_lengths(name: str, text: TokenisedText, metrics: Sequence[str]) -> None:
    limits = [(limit, metric) for metric in metrics if (limit := METRICS[metric].max_tokens)]
    if not limits:
        return
    limit, metric = min(limits)
    for number, tokens in enumerate(text.tokens, 1):
        if len(tokens) > limit:
            raise DragomanError(
                f"{name}, line {number}: {len(tokens):,} tokens, and {METRICS[metric].title} takes at most "
                f"{limit:,}; give one sentence a line, or leave {metric} out of --metrics"
            )
