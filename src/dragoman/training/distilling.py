"""Sequence-level distillation (Kim and Rush 2016): learning from another model's translations."""

import logging
import random
import time

from dragoman.engine import TrainingJob
from dragoman.kernels.threads import ranges
from dragoman.progress import stage
from dragoman.storage import read_json, write_json
from dragoman.text.lines import normalise
from dragoman.translation.translator import Translator

log = logging.getLogger("dragoman")

_LINES_AT_ONCE = 1000
_SHARE_OF_THE_TIME = 0.3


def distilled(job: TrainingJob, teacher: Translator, originals: bool) -> list[tuple[str, str]]:
    """The pairs to train on, in their order. Those that the teacher has no time for stay as they are."""
    order = random.Random(job.seed).sample(range(len(job.pairs)), len(job.pairs))
    taught = dict(zip(order, _translations(job, teacher, [job.pairs[at][0] for at in order]), strict=False))
    if untaught := len(order) - len(taught):
        log.warning(f"The teacher had no time for {untaught:,} of the pairs; give more --minutes.")
    theirs = {at: (job.pairs[at][0], text) for at, text in sorted(taught.items()) if text}
    if originals:
        return [*job.pairs, *theirs.values()]
    return [theirs.get(at, pair) for at, pair in enumerate(job.pairs)]


def _translations(job: TrainingJob, teacher: Translator, sources: list[str]) -> list[str]:
    """Each part is kept for a resumed run, which must also stop at the same one."""
    folder, started, found = job.scratch / "teacher", time.monotonic(), list[str]()
    until = job.deadline and started + _SHARE_OF_THE_TIME * (job.deadline - started)
    with stage("Asking the teacher", len(sources)) as advance:
        for start, stop in ranges(len(sources), _LINES_AT_ONCE):
            if not (part := folder / f"{start}.json").exists():
                is_late = start and until and time.monotonic() > until
                write_json(part, [] if is_late else teacher.translate(sources[start:stop]))
            if not (translations := read_json(part, list[str])):
                break
            found += map(normalise, translations)
            advance(stop - start)
    return found
