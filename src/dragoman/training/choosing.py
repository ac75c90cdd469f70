"""`--engine auto`: the phrase engine, a Transformer if it stands a chance, both together, and the best."""

import logging
from collections.abc import Callable
from dataclasses import replace

import msgspec

from dragoman.engines.job import TrainingJob
from dragoman.errors import DragomanError
from dragoman.kernels import clock
from dragoman.training.candidate import Candidate
from dragoman.training.evaluation import HeldOut, words_in
from dragoman.util.extras import missing

log = logging.getLogger("dragoman")

FEWEST_WORDS = 200_000
_FEWEST_SECONDS = 20
_CHARACTERS_PER_WORD = 5.5
# Whether to combine is decided before there is a network to time, and so by a usual speed.
_COMBINED_WORDS_A_SECOND, _MOST_TIME_TO_COMBINE = 700, 0.3
_SLOWER_THAN_A_NETWORK = 3.5
_WORTH_BEING_SLOWER = 0.3  # BLEU; about what tuning on the dev pairs alone could give


def choose(
    job: TrainingJob, train: Callable[[TrainingJob], Candidate], sets: list[HeldOut], must_combine: bool
) -> Candidate:
    if must_combine and not job.dev:
        raise DragomanError("the combined engine needs dev pairs to weigh its two parts on; give --dev")
    phrase = train(replace(job, engine="phrase"))
    if not must_combine and (obstacle := _obstacle(job)):
        return _because(phrase, f"No Transformer was trained, as {obstacle}")
    from dragoman.training.combining import WORDS_TO_TUNE_ON, combine

    words = words_in(sets) + min(WORDS_TO_TUNE_ON, words_in(sets[:1]))
    seconds, left = words / _COMBINED_WORDS_A_SECOND / job.threads**0.8, clock.seconds_until(job.deadline)
    will_combine = must_combine or left is None or seconds < _MOST_TIME_TO_COMBINE * left
    if left and not must_combine:
        log.info(
            f"The phrase engine scores {_dev_bleu(phrase):.2f} BLEU on the dev pairs. A Transformer now "
            f"gets the {left / 60:.1f} minutes that are left; --engine phrase would stop here."
        )
    # The network's trainer times its own translating, and so keeps back as much as this machine needs.
    as_if = round(_SLOWER_THAN_A_NETWORK * words) * will_combine
    candidates = [phrase, train(replace(job, engine="transformer", words_to_score=as_if))]
    if will_combine:
        candidates.append(combine(job, phrase, candidates[1], sets))
    best = max(
        candidates, key=lambda one: _dev_bleu(one) - _WORTH_BEING_SLOWER * (one.info.engine == "combined")
    )
    scores = ", ".join(f"the {one.info.engine} engine scored {_dev_bleu(one):.2f} BLEU" for one in candidates)
    untried = "" if will_combine else " There was no time to try both together; give more --minutes."
    return _because(candidates[-1] if must_combine else best, f"On the dev pairs {scores}.{untried}")


def _obstacle(job: TrainingJob) -> str | None:
    characters = max(sum(len(pair[side]) for pair in job.pairs) for side in (0, 1))
    if characters < FEWEST_WORDS * _CHARACTERS_PER_WORD:
        return f"one needs about {FEWEST_WORDS:,} words to match the phrase engine."
    if not job.dev:
        return "there are no dev pairs to compare it on."
    if lack := missing("neural"):
        return f"that needs {lack}"
    if job.deadline and job.deadline - clock.now() < _FEWEST_SECONDS:
        return "the time was up; give more --minutes."
    return None


def _dev_bleu(candidate: Candidate) -> float:
    return candidate.info.evaluations[0].scores["bleu"]


def _because(candidate: Candidate, reason: str) -> Candidate:
    return candidate._replace(info=msgspec.structs.replace(candidate.info, choice=reason))
