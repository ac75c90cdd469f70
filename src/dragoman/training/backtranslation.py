"""Back-translation (Sennrich et al. 2016): making pairs of text that is in the target language alone."""

import logging
import random
from dataclasses import replace

from dragoman.engines.base import LoadOptions
from dragoman.engines.job import TrainingJob
from dragoman.engines.registry import EngineSpec
from dragoman.models.ref import load_engine
from dragoman.text.script import count_words
from dragoman.training.distillation import translate_within_budget
from dragoman.training.settings import parse_settings
from dragoman.translate.translator import Translator
from dragoman.util.options import option

log = logging.getLogger("dragoman")

# These are shares of the remaining time.
_REVERSE_MODEL_SHARE = 0.1
_TRANSLATION_SHARE = 0.1
_MAX_SYNTHETIC_PER_REAL_PAIR = 4
_REVERSE_DEV_PAIRS = 500


def add_back_translations(job: TrainingJob, reverse_engine: EngineSpec, max_words: int) -> TrainingJob:
    """Return the job with a synthetic pair for each new monolingual line that there is time for.

    Their sources are written by a model of `reverse_engine`, trained on the corpus in the other direction.
    """
    known_targets = {target for _, target in job.pairs}
    lines = [
        line
        for line in dict.fromkeys(job.mono)
        if line not in known_targets and count_words(line) <= max_words
    ]
    count = min(len(lines), _MAX_SYNTHETIC_PER_REAL_PAIR * len(job.pairs))
    if not count:
        return job
    lines = random.Random(job.seed).sample(lines, count)
    translator = _train_reverse_model(job, reverse_engine)
    title = f"Translating {option('--mono')} back"
    sources = translate_within_budget(job, translator, lines, title, _TRANSLATION_SHARE)
    synthetic = [(source, line) for source, line in zip(sources, lines, strict=False) if source]
    log.info(
        f"{len(synthetic):,} of the {len(job.mono):,} lines of {option('--mono')} were translated back, "
        "and join the pairs."
    )
    return replace(job, corpus=replace(job.corpus, synthetic=synthetic))


def _train_reverse_model(job: TrainingJob, spec: EngineSpec) -> Translator:
    dev_sample = job.dev[:: 1 + len(job.dev) // _REVERSE_DEV_PAIRS]
    reverse_job = replace(
        job,
        engine=spec.name,
        source=job.target,
        target=job.source,
        corpus=job.corpus.swap_sides(),
        dev=[(target, source) for source, target in dev_sample],
        mono=[],
        scratch=job.scratch / "reverse",
        budget=job.budget.share(_REVERSE_MODEL_SHARE),
    )
    settings = parse_settings([spec], spec.quick_settings)[spec.name]
    trained = spec.load_trainer().train(reverse_job, settings)
    engine = load_engine(spec.name, trained.files, LoadOptions(job.threads))
    return Translator(engine, job.target, job.source, job.threads)
