"""A trained phrase model and a trained Transformer as one engine."""

import random
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from dragoman.engines.base import DecodeOptions, LoadOptions, Request
from dragoman.engines.combination.engine import NAMES, PHRASE, TRANSFORMER, WEIGHTS, Pooler
from dragoman.engines.combination.tuning import tune
from dragoman.engines.job import CURVES, TrainingJob
from dragoman.engines.neural.data.encoding import first_words
from dragoman.training.candidate import Candidate
from dragoman.training.evaluation import HeldOut, evaluate
from dragoman.util.progress import stage
from dragoman.util.storage import atomic_path, write_json
from dragoman.util.threads import parallel_map, ranges

WORDS_TO_TUNE_ON = 12_000


def combine(job: TrainingJob, phrase: Candidate, network: Candidate, sets: Sequence[HeldOut]) -> Candidate:
    """The weights, and the dev score, come from a phrase model that has not learnt the dev pairs."""
    loading = LoadOptions(job.threads, source=job.source, target=job.target)
    weights = _weights(job, Pooler(phrase.before_dev, network.files, loading))
    settings = network.info.settings | phrase.info.settings
    info = msgspec.structs.replace(phrase.info, engine="combined", settings=settings)
    tested, folders = [], {}
    for role, files in (("dev", phrase.before_dev), ("test", phrase.files)):
        if files not in folders:
            folders[files] = _assembled(job.scratch / f"combined-{role}", files, network.files, weights)
        tested += evaluate(info, folders[files], [one for one in sets if one.role == role], job.threads)
    info = msgspec.structs.replace(info, evaluations=[one.evaluation for one in tested])
    return Candidate(folders[phrase.files], info, tested, folders[phrase.before_dev])


def _weights(job: TrainingJob, pooler: Pooler) -> dict[str, float]:
    appetite = pooler.neural.appetite
    fitting = [
        pair
        for pair in random.Random(0).sample(job.dev, len(job.dev))
        if pair[0].count(" ") < appetite.words and len(pair[0]) <= appetite.characters
    ]
    pairs = sorted(first_words(fitting, WORDS_TO_TUNE_ON), key=lambda pair: -len(pair[0]))
    batches = (
        [Request(source) for source, _ in pairs[start:stop]]
        for start, stop in ranges(len(pairs), appetite.requests)
    )
    pools = []
    with stage("Weighing both engines", len(pairs)) as advance:
        for found in parallel_map(lambda batch: pooler(batch, DecodeOptions()), batches, job.threads):
            pools += found
            advance(len(found))
        references = [target.lower() if pooler.is_lowercase else target for _, target in pairs]
        return dict(zip(NAMES, tune(pools, references, job.target).round(4).tolist(), strict=True))


def _assembled(folder: Path, phrases: Path, network: Path, weights: dict[str, float]) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    with atomic_path(folder) as draft:
        shutil.copytree(phrases, draft / PHRASE)
        shutil.copytree(network, draft / TRANSFORMER)
        (draft / TRANSFORMER / CURVES).rename(draft / CURVES)
        write_json(draft / WEIGHTS, weights)
    return folder
