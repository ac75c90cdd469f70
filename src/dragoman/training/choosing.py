"""`--engine auto`: the phrase engine, then a Transformer if it stands a chance, and the better of the two."""

import logging
import time
from collections.abc import Callable

import msgspec

from dragoman.engine import TrainingJob
from dragoman.extras import missing
from dragoman.training.candidate import Candidate

log = logging.getLogger("dragoman")

FEWEST_WORDS = 200_000
_FEWEST_SECONDS = 20
_CHARACTERS_PER_WORD = 5.5


def choose(job: TrainingJob, train: Callable[[str], Candidate]) -> Candidate:
    phrase = train("phrase")
    if obstacle := _obstacle(job):
        return _because(phrase, f"No Transformer was trained, as {obstacle}")
    if job.deadline:
        left = (job.deadline - time.monotonic()) / 60
        log.info(
            f"The phrase engine scores {_dev_bleu(phrase):.2f} BLEU on the dev pairs. A Transformer now "
            f"gets the {left:.1f} minutes that are left; --engine phrase would stop here."
        )
    transformer = train("transformer")
    better, worse = sorted((phrase, transformer), key=_dev_bleu, reverse=True)
    return _because(
        better,
        f"On the dev pairs the {better.info.engine} engine scored {_dev_bleu(better):.2f} BLEU, "
        f"and the {worse.info.engine} engine {_dev_bleu(worse):.2f}.",
    )


def _obstacle(job: TrainingJob) -> str | None:
    characters = max(sum(len(pair[side]) for pair in job.pairs) for side in (0, 1))
    if characters < FEWEST_WORDS * _CHARACTERS_PER_WORD:
        return f"one needs about {FEWEST_WORDS:,} words to match the phrase engine."
    if not job.dev:
        return "there are no dev pairs to compare it on."
    if lack := missing("neural"):
        return f"that needs {lack}"
    if job.deadline and job.deadline - time.monotonic() < _FEWEST_SECONDS:
        return "the time was up; give more --minutes."
    return None


def _dev_bleu(candidate: Candidate) -> float:
    return candidate.info.evaluations[0].scores["bleu"]


def _because(candidate: Candidate, reason: str) -> Candidate:
    return candidate._replace(info=msgspec.structs.replace(candidate.info, choice=reason))
