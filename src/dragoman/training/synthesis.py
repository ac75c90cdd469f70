"""Pairs that one model makes for another to learn from."""

import logging
import random
from dataclasses import replace

from dragoman.engines.base import LoadOptions
from dragoman.engines.job import EngineSettings, TrainingJob
from dragoman.engines.phrase.settings import PhraseSettings
from dragoman.kernels import clock
from dragoman.models.ref import load_engine
from dragoman.text.lines import normalise
from dragoman.text.script import count_words
from dragoman.training.engines import trainer_module
from dragoman.translate.translator import Translator
from dragoman.util.progress import stage
from dragoman.util.storage import read_json, write_json
from dragoman.util.threads import ranges

log = logging.getLogger("dragoman")

_LINES_AT_ONCE = 1000
# Shares of the time that is left.
_FOR_THE_TEACHER, _FOR_THE_REVERSE_MODEL, _FOR_TRANSLATING_BACK = 0.3, 0.1, 0.1
_MOST_MADE_FOR_A_REAL_PAIR = 4
_REVERSE_DEV_PAIRS, _REVERSE_TUNING_ROUNDS = 500, 2


def distilled(job: TrainingJob, teacher: Translator, originals: bool) -> TrainingJob:
    """With a teacher's translations (Kim and Rush 2016). Those it has no time for stay."""
    order = random.Random(job.seed).sample(range(len(job.pairs)), len(job.pairs))
    sources = [job.pairs[at][0] for at in order]
    answers = _translations(job, teacher, sources, "Asking the teacher", _FOR_THE_TEACHER)
    taught = dict(zip(order, answers, strict=False))
    if untaught := len(order) - len(taught):
        log.warning(f"The teacher had no time for {untaught:,} of the pairs; give more --minutes.")
    theirs = {at: (job.pairs[at][0], text) for at, text in sorted(taught.items()) if text}
    if not originals:
        return replace(job, pairs=[theirs.get(at, pair) for at, pair in enumerate(job.pairs)])
    off_topic, on_topic = (
        [*(job.pairs[at] for at in group), *(theirs[at] for at in group if at in theirs)]
        for group in (range(job.off_topic), range(job.off_topic, len(job.pairs)))
    )
    return replace(job, pairs=[*off_topic, *on_topic], off_topic=len(off_topic))


def back_translated(job: TrainingJob, settings: EngineSettings) -> TrainingJob:
    """With a pair for each `--mono` line that there is time for (Sennrich et al. 2016).

    A phrase model writes their sources, since it is ready in seconds and leaves nothing out.
    """
    known = {target for _, target in job.pairs}
    lines = [
        line
        for line in dict.fromkeys(job.mono)
        if line not in known and count_words(line) <= settings.max_words
    ]
    lines = random.Random(job.seed).sample(
        lines, min(len(lines), _MOST_MADE_FOR_A_REAL_PAIR * len(job.pairs))
    )
    if not lines:
        return job
    sources = _translations(job, _reverse_model(job), lines, "Translating --mono back", _FOR_TRANSLATING_BACK)
    made = [pair for pair in zip(sources, lines, strict=False) if pair[0]]
    log.info(
        f"{len(made):,} of the {len(job.mono):,} lines of --mono were translated back, and join the pairs."
    )
    return replace(job, pairs=[*made, *job.pairs], off_topic=job.off_topic + len(made))


def _reverse_model(job: TrainingJob) -> Translator:
    reverse = replace(
        job,
        engine="phrase",
        source=job.target,
        target=job.source,
        pairs=[(target, source) for source, target in job.pairs],
        dev=[(target, source) for source, target in job.dev[:: 1 + len(job.dev) // _REVERSE_DEV_PAIRS]],
        mono=[],
        scratch=job.scratch / "reverse",
        deadline=_after(job, _FOR_THE_REVERSE_MODEL),
    )
    files = (
        trainer_module("phrase").train(reverse, PhraseSettings(tuning_rounds=_REVERSE_TUNING_ROUNDS)).files
    )
    return Translator(
        load_engine("phrase", files, LoadOptions(job.threads)), job.target, job.source, job.threads
    )


def _after(job: TrainingJob, share: float) -> float | None:
    return job.deadline and clock.now() + share * (job.deadline - clock.now())


def _translations(
    job: TrainingJob, model: Translator, sources: list[str], title: str, share: float
) -> list[str]:
    """Each part is kept for a resumed run, which must also stop at the same one."""
    folder, until, found = job.scratch / f"into-{model.target}", _after(job, share), list[str]()
    with stage(title, len(sources)) as advance:
        for start, stop in ranges(len(sources), _LINES_AT_ONCE):
            if not (part := folder / f"{start}.json").exists():
                is_late = start and until and clock.now() > until
                write_json(part, [] if is_late else model.translate(sources[start:stop]))
            if not (translations := read_json(part, list[str])):
                break
            found += map(normalise, translations)
            advance(stop - start)
    return found
