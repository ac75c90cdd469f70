"""Fine-tuning a pretrained model with LoRA, in the neural engines' training loop."""

import logging
import random
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import msgspec
import numpy as np

from dragoman.corpus.parts import Pairs, count_source_words, take_words
from dragoman.engines.base import DecodeOptions, Request
from dragoman.engines.job import CURVES_FILE, TrainingJob, TrainingResult, UnwritableLanguageError
from dragoman.engines.neural.data.dataset import NO_LINKS, BatchSampler, Examples
from dragoman.engines.neural.planning import TrainingPlan
from dragoman.engines.neural.settings import PretrainedSettings
from dragoman.engines.neural.trainer.devices import choose_device, training_context
from dragoman.engines.neural.trainer.distributed import join_process_group
from dragoman.engines.neural.trainer.loop import Trainer
from dragoman.engines.neural.trainer.step import TrainStep
from dragoman.engines.neural.trainer.validation import Validator
from dragoman.engines.pretrained import files
from dragoman.engines.pretrained.conversion import take_apart
from dragoman.engines.pretrained.engine import PretrainedEngine
from dragoman.engines.pretrained.lora import LoraNetwork, merge_changes
from dragoman.engines.pretrained.planning import plan_fine_tuning
from dragoman.engines.pretrained.processing import PretrainedProcessor
from dragoman.engines.pretrained.selection import select_pairs
from dragoman.engines.pretrained.whitening import WhitenedMuon
from dragoman.errors import DragomanError
from dragoman.kernels import clock
from dragoman.kernels.ragged import Array, from_lists
from dragoman.util.options import option, setting
from dragoman.util.progress import track_progress
from dragoman.util.storage import read_json, write_json

log = logging.getLogger("dragoman")

_TOKENS_TO_WHITEN_ON = 1000
_PAIRS_TO_MEASURE = 300
_WORDS_TO_TIME = 500
_SECONDS_TO_WRITE_A_WEIGHT = 4e-8


def train(job: TrainingJob, settings: PretrainedSettings) -> TrainingResult:
    """Fine-tune the job's base model within its budget, and resume any work in its scratch folder."""
    assert job.base
    base = files.with_int8_form(job.base)
    workdir = job.scratch / "pretrained-work"
    folder = job.scratch / job.engine
    if settings.lowercase:
        raise DragomanError(
            f"a pretrained model keeps its letter case; leave out {setting('lowercase', True)}"
        )
    if job.mono:
        log.warning(f"A pretrained model does not learn from {option('--mono')}.")
    processor = PretrainedProcessor(base, job.source, job.target, for_training=True)
    with training_context(), join_process_group(choose_device(settings.device)) as group:
        network = files.load_folder_network(base)
        parts = take_apart(network)
        n_weights = int(network.num_parameters())

        @cache
        def seconds_after() -> float:
            scoring_seconds = job.budget.reserved_words * _seconds_per_word(job, base, processor)
            return 1 + _SECONDS_TO_WRITE_A_WEIGHT * n_weights + scoring_seconds

        if not (workdir / "plan.json").exists():
            tokens_per_pair = _measure_tokens_per_pair(job, processor)
            reserved = seconds_after() if job.budget.deadline else 0.0
            plan = plan_fine_tuning(job, settings, parts, group.device, tokens_per_pair, reserved)
            write_json(workdir / "plan.json", plan)
        plan = read_json(workdir / "plan.json", TrainingPlan)
        with track_progress("Choosing and preparing the pairs"):
            pairs = select_pairs(job.corpus, plan.pairs, job.seed)
            dev_pairs = take_words(random.Random(0).sample(job.dev, len(job.dev)), plan.validation_words)
            shortlist, (examples, dev) = _use_shortlist(
                _encode(pairs, processor), _encode(dev_pairs, processor)
            )
            _report_unwritable(job, len(pairs), examples.source.n_rows)
            adapter = LoraNetwork(parts, shortlist, settings.rank, in_int8=group.device.type == "cpu")
            sample = BatchSampler(examples, _TOKENS_TO_WHITEN_ON, by_length=False, seed=job.seed)[0]
            make_optimiser = partial(WhitenedMuon, adapter.initialise(sample, job.seed, job.threads))
        train_step = TrainStep(adapter, plan, examples, group, make_optimiser=make_optimiser)
        log.info(
            f"It learns {len(train_step.weights.values) / 1e6:.1f} million changes to {n_weights / 1e6:.0f} "
            f"million weights, on {group.device.type} in {plan.hardware.precision}."
        )
        dev_batches = (
            BatchSampler(dev, plan.batch_tokens, by_length=True, seed=0) if dev.source.n_rows else None
        )
        validator = Validator(train_step, dev_batches)
        trainer = Trainer(train_step, validator, plan, workdir / "state.safetensors", job.budget.remaining())
        weights = trainer.run(group, folder, lambda weights: seconds_after())
    with track_progress("Writing the model"):
        merge_changes(parts, weights)
        files.write_whole_folder(network, base, True, folder)
        validator.write_curves(folder / CURVES_FILE)
    used = msgspec.structs.replace(
        settings,
        device=plan.hardware.device,
        precision=plan.hardware.precision,
        batch_tokens=plan.batch_tokens,
        learning_rate=plan.learning_rate,
    )
    return TrainingResult(folder, used, len(pairs))


def copy_base(job: TrainingJob) -> Path:
    """Write the job's base model, unchanged, as files that work on any machine."""
    assert job.base
    base = files.with_int8_form(job.base)
    folder = job.scratch / "base"
    with track_progress("Writing the model"):
        files.write_whole_folder(files.load_folder_network(base), base, False, folder)
    return folder


def _encode(pairs: Pairs, processor: PretrainedProcessor) -> Examples:
    encoded = [ids for source, target in pairs if (ids := processor.encode_pair(source, target))]
    return Examples(
        from_lists([ids[0] for ids in encoded]), from_lists([ids[1] for ids in encoded]), NO_LINKS
    )


def _measure_tokens_per_pair(job: TrainingJob, processor: PretrainedProcessor) -> float:
    """Return the mean length of a side, in tokens."""
    sample = random.Random(0).sample(job.pairs, min(len(job.pairs), _PAIRS_TO_MEASURE))
    examples = _encode(sample, processor)
    _refuse_if_unwritable(job, len(sample), examples.source.n_rows)
    return fmean(examples.target.lengths())


def _refuse_if_unwritable(job: TrainingJob, n_pairs: int, n_encoded: int) -> None:
    if n_encoded < n_pairs / 2:
        raise UnwritableLanguageError(
            f"the {option('--base')} model cannot write many letters of {job.target}; choose another"
        )


def _report_unwritable(job: TrainingJob, n_pairs: int, n_encoded: int) -> None:
    _refuse_if_unwritable(job, n_pairs, n_encoded)
    if n_encoded < n_pairs:
        log.info(
            f"Fine-tuning leaves out {n_pairs - n_encoded:,} pairs that are too long, or have letters that "
            "the base cannot write."
        )


def _use_shortlist(*sets: Examples) -> tuple[Array, list[Examples]]:
    """Return the target tokens that are in use, and the sets with each target token as an index into them."""
    shortlist = np.unique(np.concatenate([examples.target.values for examples in sets]))
    renumbered = []
    for examples in sets:
        indices = np.searchsorted(shortlist, examples.target.values).astype(np.int32)
        renumbered.append(examples._replace(target=examples.target._replace(values=indices)))
    return shortlist, renumbered


def _seconds_per_word(job: TrainingJob, base: Path, processor: PretrainedProcessor) -> float:
    sample = take_words(job.dev or job.pairs, _WORDS_TO_TIME)
    engine = PretrainedEngine(base, processor)
    start_time = clock.now()
    engine.translate([Request(source) for source, _ in sample], DecodeOptions())
    return float((clock.now() - start_time) / count_source_words(sample) / job.threads**0.9)
