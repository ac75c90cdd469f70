"""The `auto` engine: train the phrase engine, a Transformer if it stands a chance, and both combined.

This is the only module above the engine seam that names engines.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from dragoman.engines.job import TrainingJob
from dragoman.errors import DragomanError
from dragoman.training.candidate import Candidate
from dragoman.training.evaluation import HeldOut, count_source_words, evaluate, with_role
from dragoman.util.environment import describe_missing_extra
from dragoman.util.options import option

log = logging.getLogger("dragoman")

AUTO = "auto"
BASELINE = "phrase"  # It is trained first, and is the best on a small corpus.
NETWORK = "transformer"
COMBINED = "combined"

MIN_WORDS_FOR_NETWORK = 200_000
_MIN_SECONDS_FOR_NETWORK = 20
_CHARACTERS_PER_WORD = 5.5
# Whether to combine is decided before there is a network to time, and so by a typical speed.
_COMBINED_WORDS_PER_SECOND = 700
_THREAD_SCALING = 0.8  # That speed grows with the number of threads to this power.
_MAX_SHARE_TO_COMBINE = 0.3  # of the remaining time
_COMBINED_SLOWDOWN = 3.5  # against the network alone
_MIN_GAIN_TO_COMBINE = 0.3  # in BLEU; about what tuning on the dev pairs alone could give


def choose_engine(
    job: TrainingJob, train: Callable[[TrainingJob], Candidate], sets: list[HeldOut], must_combine: bool
) -> Candidate:
    """Train the engines that are worth trying, and return the best on the dev pairs, with the reason.

    `train` trains and scores the engine that its job names. With `must_combine`, both are always trained,
    and their combination is returned whatever it scores.
    """
    if must_combine and not job.dev:
        raise DragomanError(
            f"the combined engine needs dev pairs to weigh its two parts on; give {option('--dev')}"
        )
    baseline = train(replace(job, engine=BASELINE))
    obstacle = None if must_combine else _find_obstacle_to_network(job)
    if obstacle:
        return _record_choice(baseline, f"No Transformer was trained, as {obstacle}")

    from dragoman.engines.combination.training import WORDS_TO_TUNE_ON

    words = count_source_words(sets) + min(WORDS_TO_TUNE_ON, count_source_words(with_role(sets, "dev")))
    seconds_to_combine = words / _COMBINED_WORDS_PER_SECOND / job.threads**_THREAD_SCALING
    will_combine = must_combine or job.budget.share(_MAX_SHARE_TO_COMBINE).allows(seconds_to_combine)
    remaining = job.budget.remaining()
    if remaining and not must_combine:
        log.info(
            f"The phrase engine scores {_dev_bleu(baseline):.2f} BLEU on the dev pairs. A Transformer now "
            f"gets the {remaining / 60:.1f} minutes that are left; {option('--engine', BASELINE)} would "
            "stop here."
        )
    # The network's trainer times its own translating, and so keeps back as much as this machine needs.
    budget = job.budget.reserve(round(_COMBINED_SLOWDOWN * words)) if will_combine else job.budget
    network = train(replace(job, engine=NETWORK, budget=budget))
    candidates = [baseline, network]
    if will_combine:
        candidates.append(_combine(job, baseline, network, sets))

    scores = ", ".join(
        f"the {candidate.info.engine} engine scored {_dev_bleu(candidate):.2f} BLEU"
        for candidate in candidates
    )
    reason = f"On the dev pairs {scores}."
    if not will_combine:
        reason += f" There was no time to try both together; give more {option('--minutes')}."
    return _record_choice(candidates[-1] if must_combine else max(candidates, key=_merit), reason)


def suggest_other_engine(engine: str, words: int, is_fine_tuned: bool) -> str | None:
    """Return advice to try another engine, if one usually does better on a corpus of so many words."""
    if engine == BASELINE and words >= MIN_WORDS_FOR_NETWORK:
        options = f"{option('--engine', NETWORK)} {option('--minutes', 30)}"
        return f"With this much text a Transformer may do better: try {options}."
    if engine != BASELINE and words < MIN_WORDS_FOR_NETWORK and not is_fine_tuned:
        return (
            f"With under {MIN_WORDS_FOR_NETWORK:,} words the phrase engine usually does better: "
            f"try {option('--engine', BASELINE)}."
        )
    return None


def _find_obstacle_to_network(job: TrainingJob) -> str | None:
    source_characters = sum(len(source) for source, _ in job.pairs)
    target_characters = sum(len(target) for _, target in job.pairs)
    if max(source_characters, target_characters) < MIN_WORDS_FOR_NETWORK * _CHARACTERS_PER_WORD:
        return f"one needs about {MIN_WORDS_FOR_NETWORK:,} words to match the phrase engine."
    if not job.dev:
        return "there are no dev pairs to compare it on."
    if libraries := describe_missing_extra("neural"):
        return f"that needs {libraries}"
    if not job.budget.allows(_MIN_SECONDS_FOR_NETWORK):
        return f"the time was up; give more {option('--minutes')}."
    return None


def _combine(job: TrainingJob, baseline: Candidate, network: Candidate, sets: Sequence[HeldOut]) -> Candidate:
    """Combine two models. The weights and the dev score come from a baseline that never saw the dev pairs."""
    from dragoman.engines.combination.training import tune_weights, write_combined

    weights = tune_weights(job, baseline.files_without_dev, network.files)
    settings = network.info.settings | baseline.info.settings
    info = msgspec.structs.replace(baseline.info, engine=COMBINED, settings=settings)
    results = []
    folders: dict[Path, Path] = {}  # the combined model for each version of the baseline
    for role, files in (("dev", baseline.files_without_dev), ("test", baseline.files)):
        if files not in folders:
            folders[files] = job.scratch / f"combined-{role}"
            write_combined(folders[files], files, network.files, weights)
        results += evaluate(info, folders[files], with_role(sets, role), job.threads)
    info = msgspec.structs.replace(info, evaluations=[result.evaluation for result in results])
    return Candidate(folders[baseline.files], info, results, folders[baseline.files_without_dev])


def _dev_bleu(candidate: Candidate) -> float:
    return candidate.info.evaluations[0].scores["bleu"]


def _merit(candidate: Candidate) -> float:
    """Return the dev score, less what the combined engine must gain to be worth its slowness."""
    handicap = _MIN_GAIN_TO_COMBINE if candidate.info.engine == COMBINED else 0.0
    return _dev_bleu(candidate) - handicap


def _record_choice(candidate: Candidate, reason: str) -> Candidate:
    return candidate._replace(info=msgspec.structs.replace(candidate.info, choice=reason))
