"""Making one model of a trained phrase model and a trained Transformer."""

import random
import shutil
from pathlib import Path

from dragoman.engines.base import DecodeOptions, LoadOptions, Request
from dragoman.engines.combination.engine import NAMES, PHRASE, TRANSFORMER, WEIGHTS, Pooler
from dragoman.engines.combination.tuning import tune
from dragoman.engines.job import CURVES, TrainingJob
from dragoman.engines.neural.data.encoding import first_words
from dragoman.util.progress import stage
from dragoman.util.storage import atomic_path, write_json
from dragoman.util.threads import parallel_map, ranges

WORDS_TO_TUNE_ON = 12_000


def tune_weights(job: TrainingJob, phrase_files: Path, network_files: Path) -> dict[str, float]:
    """Return each feature's weight, tuned on the job's dev pairs. Neither model may have learnt those."""
    options = LoadOptions(job.threads, source=job.source, target=job.target)
    pooler = Pooler(phrase_files, network_files, options)
    limits = pooler.neural.capabilities.limits
    short_enough = [
        (source, target)
        for source, target in random.Random(0).sample(job.dev, len(job.dev))
        if source.count(" ") < limits.words and len(source) <= limits.characters
    ]
    pairs = sorted(first_words(short_enough, WORDS_TO_TUNE_ON), key=lambda pair: -len(pair[0]))
    batches = (
        [Request(source) for source, _ in pairs[start:stop]]
        for start, stop in ranges(len(pairs), limits.requests)
    )
    pools = []
    with stage("Weighing both engines", len(pairs)) as advance:
        for batch_pools in parallel_map(lambda batch: pooler(batch, DecodeOptions()), batches, job.threads):
            pools += batch_pools
            advance(len(batch_pools))
        references = [target.lower() if pooler.is_lowercase else target for _, target in pairs]
        return dict(zip(NAMES, tune(pools, references, job.target).round(4).tolist(), strict=True))


def write_combined(folder: Path, phrase_files: Path, network_files: Path, weights: dict[str, float]) -> None:
    """Write a combined model's files: a copy of each part, and the weights."""
    shutil.rmtree(folder, ignore_errors=True)
    with atomic_path(folder) as draft:
        shutil.copytree(phrase_files, draft / PHRASE)
        shutil.copytree(network_files, draft / TRANSFORMER)
        (draft / TRANSFORMER / CURVES).rename(draft / CURVES)
        write_json(draft / WEIGHTS, weights)
