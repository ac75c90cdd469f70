"""Fine-tuning a pretrained model, with the neural engines' loop."""

import logging
import random
from pathlib import Path
from typing import Any

import msgspec

from dragoman.engines.base import DecodeOptions, Request
from dragoman.engines.job import CURVES_FILE, TrainingJob, TrainingResult
from dragoman.engines.neural.config import TransformerConfig
from dragoman.engines.neural.data.dataset import NO_LINKS, BatchSampler, Examples
from dragoman.engines.neural.data.encoding import Pairs, count_source_words, take_words
from dragoman.engines.neural.planning import BaseNetwork, PlanInputs, TrainingPlan, make_plan
from dragoman.engines.neural.settings import NeuralSettings, PretrainedSettings
from dragoman.engines.neural.trainer.devices import choose_device, measure_hardware, training_context
from dragoman.engines.neural.trainer.distributed import ProcessGroup, join_process_group
from dragoman.engines.neural.trainer.loop import Trainer
from dragoman.engines.neural.trainer.step import TrainStep
from dragoman.engines.neural.trainer.validation import Validator
from dragoman.engines.pretrained import engine, files
from dragoman.engines.pretrained.lora import LoraNetwork
from dragoman.engines.pretrained.processing import PretrainedProcessor
from dragoman.errors import DragomanError
from dragoman.kernels import clock
from dragoman.kernels.ragged import Array, from_lists
from dragoman.util.progress import track_progress
from dragoman.util.storage import read_json, write_json

log = logging.getLogger("dragoman")

_MOST_EPOCHS, _FEWEST_STEPS = 10, 60
_WORDS_TO_REHEARSE = 300
_SECONDS_TO_WRITE_A_WEIGHT = 1.2e-7


def train(job: TrainingJob, settings: PretrainedSettings) -> TrainingResult:
    assert job.base
    base, work, folder = job.base, job.scratch / "pretrained-work", job.scratch / job.engine
    if settings.lowercase:
        raise DragomanError("a pretrained model keeps its letter case; leave out --set lowercase")
    if job.mono:
        log.warning("A pretrained model does not learn from --mono.")
    wording = PretrainedProcessor(base, job.source, job.target, will_learn=True)
    with training_context(), join_process_group(choose_device(settings.device)) as team:
        network = files.load_folder_network(base)
        size, adapter = int(network.num_parameters()), LoraNetwork(network, settings.rank, job.seed)
        if not (work / "plan.json").exists():
            write_json(work / "plan.json", _plan(job, settings, network.config, team))
        plan = read_json(work / "plan.json", TrainingPlan)
        with track_progress("Cutting into tokens"):
            examples = _examples(random.Random(job.seed).sample(job.pairs, plan.pairs), wording)
            dev = _examples(
                take_words(random.Random(0).sample(job.dev, len(job.dev)), plan.words_to_watch), wording
            )
        if examples.source.n_rows < plan.pairs / 2:
            raise DragomanError(f"the --base model cannot write many letters of {job.target}; choose another")
        learner = TrainStep(adapter, plan, examples, team)
        log.info(
            f"It learns {len(learner.weights.values) / 1e6:.1f} million changes to {size / 1e6:.0f} "
            f"million weights, on {team.device.type} in {plan.machine.precision}."
        )
        watch = Validator(
            learner, BatchSampler(dev, plan.batch_tokens, True, 0) if dev.source.n_rows else None
        )
        trainer = Trainer(learner, watch, plan, work / "state.safetensors", job.budget.remaining())

        def closing_seconds(weights: dict[str, Array]) -> float:
            return (
                2
                + _SECONDS_TO_WRITE_A_WEIGHT * size
                + job.budget.reserved_words * _seconds_for_a_word(job, base, wording)
            )

        weights = trainer.run(team, folder, closing_seconds)
    with track_progress("Writing the model"):
        adapter.merge_into(network := files.load_folder_network(base), weights)
        origin = files.read_origin(base)
        name = Path(origin.name).name if Path(origin.name).is_absolute() else origin.name
        files.write_folder(
            network, files.load_hf_tokeniser(base), files.Origin(name, origin.kind, is_tuned=True), folder
        )
        watch.write_curves(folder / CURVES_FILE)
    chosen = msgspec.structs.replace(settings, device=plan.machine.device, precision=plan.machine.precision)
    return TrainingResult(folder, chosen, plan.pairs)


def _plan(job: TrainingJob, settings: PretrainedSettings, config: Any, team: ProcessGroup) -> TrainingPlan:
    shape = TransformerConfig(
        source_tokens=config.vocab_size,
        target_tokens=config.vocab_size,
        tied=True,
        width=config.d_model,
        encoder_layers=config.num_hidden_layers,
        decoder_layers=config.num_hidden_layers,
        heads=1,
        feed_forward=4 * config.d_model,
    )
    shared = {name: getattr(settings, name) for name in settings.__struct_fields__ if name != "rank"}
    usual = NeuralSettings(**shared, guidance=0, dropout=0, weight_decay=0, warmup_steps=10)
    characters = sum(len(target) for _, target in job.pairs)
    demand = PlanInputs(
        job.engine,
        len(job.pairs),
        characters,
        job.budget.remaining(),
        job.steps,
        job.budget.reserved_words,
        job.seed,
        in_domain_pairs=len(job.pairs),  # Fine-tuning oversamples no part.
    )
    plan = make_plan(
        demand, usual, measure_hardware(team.device, usual, 1, job.threads), BaseNetwork(shape, "subwords")
    )
    if job.steps or settings.epochs:
        return plan
    # A small memory is learnt by heart long before the time is up.
    return msgspec.structs.replace(
        plan, steps=max(_FEWEST_STEPS, round(_MOST_EPOCHS * characters / 4 / plan.batch_tokens))
    )


def _examples(pairs: Pairs, wording: PretrainedProcessor) -> Examples:
    numbered = list(filter(None, (wording.numbers(*pair) for pair in pairs)))
    source, target = (from_lists([pair[side] for pair in numbered]) for side in (0, 1))
    return Examples(source, target, NO_LINKS).short_enough()


def _seconds_for_a_word(job: TrainingJob, base: Path, wording: PretrainedProcessor) -> float:
    sample = take_words(job.dev or job.pairs, _WORDS_TO_REHEARSE)
    translator, started = engine.PretrainedEngine(base, wording, 1), clock.now()
    translator.translate([Request(source) for source, _ in sample], DecodeOptions())
    return float((clock.now() - started) / count_source_words(sample) / job.threads**0.8)
