"""Fine-tuning a pretrained model with LoRA, in the neural engines' training loop."""

import logging
import random
from pathlib import Path
from typing import Any

import msgspec

from dragoman.corpus.parts import Pairs
from dragoman.engines.base import DecodeOptions, Request
from dragoman.engines.job import CURVES_FILE, TrainingJob, TrainingResult
from dragoman.engines.neural.config import TransformerConfig
from dragoman.engines.neural.data.dataset import NO_LINKS, BatchSampler, Examples
from dragoman.engines.neural.data.encoding import count_source_words, take_words
from dragoman.engines.neural.planning import BaseNetwork, PlanInputs, TrainingPlan, make_plan
from dragoman.engines.neural.settings import NeuralSettings, PretrainedSettings
from dragoman.engines.neural.trainer.devices import choose_device, measure_hardware, training_context
from dragoman.engines.neural.trainer.distributed import ProcessGroup, join_process_group
from dragoman.engines.neural.trainer.loop import Trainer
from dragoman.engines.neural.trainer.step import TrainStep
from dragoman.engines.neural.trainer.validation import Validator
from dragoman.engines.pretrained import files
from dragoman.engines.pretrained.engine import PretrainedEngine
from dragoman.engines.pretrained.lora import LoraNetwork
from dragoman.engines.pretrained.processing import PretrainedProcessor
from dragoman.errors import DragomanError
from dragoman.kernels import clock
from dragoman.kernels.ragged import Array, from_lists
from dragoman.util.options import option, setting
from dragoman.util.progress import track_progress
from dragoman.util.storage import read_json, write_json

log = logging.getLogger("dragoman")

_MAX_EPOCHS = 10
_MIN_STEPS = 60
_WORDS_TO_TIME = 300
_SECONDS_TO_WRITE_A_WEIGHT = 1.2e-7


def train(job: TrainingJob, settings: PretrainedSettings) -> TrainingResult:
    """Fine-tune the job's base model within its budget, and resume any work in its scratch folder."""
    assert job.base
    base = job.base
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
        n_weights = int(network.num_parameters())
        adapter = LoraNetwork(network, settings.rank, job.seed)
        if not (workdir / "plan.json").exists():
            write_json(workdir / "plan.json", _plan(job, settings, network.config, group))
        plan = read_json(workdir / "plan.json", TrainingPlan)
        examples, dev_batches = _prepare(job, plan, processor)
        train_step = TrainStep(adapter, plan, examples, group)
        log.info(
            f"It learns {len(train_step.weights.values) / 1e6:.1f} million changes to {n_weights / 1e6:.0f} "
            f"million weights, on {group.device.type} in {plan.hardware.precision}."
        )
        validator = Validator(train_step, dev_batches)
        trainer = Trainer(train_step, validator, plan, workdir / "state.safetensors", job.budget.remaining())

        def time_inference(weights: dict[str, Array]) -> float:
            scoring_seconds = job.budget.reserved_words * _seconds_per_word(job, base, processor)
            return 2 + _SECONDS_TO_WRITE_A_WEIGHT * n_weights + scoring_seconds

        weights = trainer.run(group, folder, time_inference)
    with track_progress("Writing the model"):
        network = files.load_folder_network(base)
        adapter.merge_into(network, weights)
        files.write_folder(network, files.load_hf_tokeniser(base), _tuned_origin(base), folder)
        validator.write_curves(folder / CURVES_FILE)
    used = msgspec.structs.replace(settings, device=plan.hardware.device, precision=plan.hardware.precision)
    return TrainingResult(folder, used, plan.pairs)


def _plan(
    job: TrainingJob, settings: PretrainedSettings, hf_config: Any, group: ProcessGroup
) -> TrainingPlan:
    # The planner needs only the cost of a step, so a Transformer of about this size stands for the model.
    config = TransformerConfig(
        source_tokens=hf_config.vocab_size,
        target_tokens=hf_config.vocab_size,
        tied=True,
        width=hf_config.d_model,
        encoder_layers=hf_config.num_hidden_layers,
        decoder_layers=hf_config.num_hidden_layers,
        heads=1,
        feed_forward=4 * hf_config.d_model,
    )
    shared = {name: getattr(settings, name) for name in settings.__struct_fields__ if name != "rank"}
    neural_settings = NeuralSettings(**shared, guidance=0, dropout=0, weight_decay=0, warmup_steps=10)
    inputs = PlanInputs(
        job.engine,
        pairs=len(job.pairs),
        target_characters=sum(len(target) for _, target in job.pairs),
        seconds=job.budget.remaining(),
        steps=job.steps,
        words_to_score=job.budget.reserved_words,
        seed=job.seed,
        in_domain_pairs=len(job.pairs),  # Fine-tuning oversamples no part.
    )
    hardware = measure_hardware(group.device, neural_settings, 1, job.threads)
    plan = make_plan(inputs, neural_settings, hardware, BaseNetwork(config, "subwords"))
    if job.steps or settings.epochs:
        return plan
    # A small translation memory is memorised long before the time is up.
    steps = round(_MAX_EPOCHS * inputs.target_characters / 4 / plan.batch_tokens)
    return msgspec.structs.replace(plan, steps=max(_MIN_STEPS, steps))


def _prepare(
    job: TrainingJob, plan: TrainingPlan, processor: PretrainedProcessor
) -> tuple[Examples, BatchSampler | None]:
    """Return the training examples, and the batches of the dev set if it has any."""
    with track_progress("Cutting into tokens"):
        examples = _encode(random.Random(job.seed).sample(job.pairs, plan.pairs), processor)
        shuffled_dev = random.Random(0).sample(job.dev, len(job.dev))
        dev = _encode(take_words(shuffled_dev, plan.validation_words), processor)
    if examples.source.n_rows < plan.pairs / 2:
        raise DragomanError(
            f"the {option('--base')} model cannot write many letters of {job.target}; choose another"
        )
    if not dev.source.n_rows:
        return examples, None
    return examples, BatchSampler(dev, plan.batch_tokens, by_length=True, seed=0)


def _encode(pairs: Pairs, processor: PretrainedProcessor) -> Examples:
    sources = []
    targets = []
    for source, target in pairs:
        ids = processor.encode_pair(source, target)
        if ids is not None:
            sources.append(ids[0])
            targets.append(ids[1])
    return Examples(from_lists(sources), from_lists(targets), NO_LINKS).drop_too_long()


def _seconds_per_word(job: TrainingJob, base: Path, processor: PretrainedProcessor) -> float:
    sample = take_words(job.dev or job.pairs, _WORDS_TO_TIME)
    engine = PretrainedEngine(base, processor, threads=1)
    start_time = clock.now()
    engine.translate([Request(source) for source, _ in sample], DecodeOptions())
    return float((clock.now() - start_time) / count_source_words(sample) / job.threads**0.8)


def _tuned_origin(base: Path) -> files.Origin:
    """Name the base model, but without a path that holds only on this machine."""
    origin = files.read_origin(base)
    name = Path(origin.name).name if Path(origin.name).is_absolute() else origin.name
    return files.Origin(name, origin.kind, is_tuned=True)
