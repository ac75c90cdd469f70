"""Sequence-level knowledge distillation (Kim and Rush 2016): learning from a teacher's translations."""

import logging
import random
from dataclasses import replace

from dragoman.corpus.parts import Pairs, TrainingCorpus
from dragoman.engines.job import TrainingJob
from dragoman.text.lines import normalise
from dragoman.translate.translator import Translator
from dragoman.util.options import option
from dragoman.util.progress import track_progress
from dragoman.util.storage import read_json, write_json
from dragoman.util.threads import chunk_ranges

log = logging.getLogger("dragoman")

_LINES_PER_CHUNK = 1000
_TEACHER_SHARE = 0.3  # of the remaining time


def distil(job: TrainingJob, teacher: Translator, keep_originals: bool) -> TrainingJob:
    """Return the job with the teacher's translations beside the corpus's own, or in their place.

    Each joins the part of the corpus that its source is in. A pair that the teacher has no time for stays.
    """
    order = random.Random(job.seed).sample(range(len(job.pairs)), len(job.pairs))
    sources = [job.pairs[row][0] for row in order]
    translations = translate_within_budget(job, teacher, sources, "Asking the teacher", _TEACHER_SHARE)
    if skipped := len(sources) - len(translations):
        log.warning(f"The teacher had no time for {skipped:,} of the pairs; give more {option('--minutes')}.")
    teacher_pairs = {
        row: (source, translation)
        for row, source, translation in zip(order, sources, translations, strict=False)
        if translation
    }

    def distil_part(rows: range) -> Pairs:
        if not keep_originals:
            return [teacher_pairs.get(row, job.pairs[row]) for row in rows]
        originals = [job.pairs[row] for row in rows]
        return originals + [teacher_pairs[row] for row in rows if row in teacher_pairs]

    rows = job.corpus.in_domain_rows
    corpus = TrainingCorpus(in_domain=distil_part(rows), out_of_domain=distil_part(range(rows.start)))
    return replace(job, corpus=corpus)


def translate_within_budget(
    job: TrainingJob, translator: Translator, sources: list[str], title: str, share: float
) -> list[str]:
    """Translate as many of the first `sources` as fit in a share of the job's remaining time.

    Each chunk is saved. An empty one marks where the time ran out, so that a resumed run stops there too.
    """
    folder = job.scratch / f"into-{translator.target}"
    budget = job.budget.share(share)
    translations: list[str] = []
    with track_progress(title, len(sources)) as advance:
        for start, stop in chunk_ranges(len(sources), _LINES_PER_CHUNK):
            path = folder / f"{start}.json"
            if not path.exists():
                is_late = start > 0 and budget.is_spent()
                write_json(path, [] if is_late else translator.translate(sources[start:stop]))
            chunk = read_json(path, list[str])
            if not chunk:
                break
            translations += map(normalise, chunk)
            advance(stop - start)
    return translations
