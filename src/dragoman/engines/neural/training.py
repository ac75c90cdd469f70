"""Training a neural model: plan, prepare, learn, tune. Each step leaves its result in the scratch folder."""

import logging
import math
import random
import shutil
import tempfile
from pathlib import Path

import msgspec

from dragoman.engines.base import LoadOptions
from dragoman.engines.job import CURVES_FILE, TrainingJob, TrainingResult
from dragoman.engines.neural import engine
from dragoman.engines.neural.config import TransformerConfig, is_simultaneous
from dragoman.engines.neural.ct2 import convert_transformer
from dragoman.engines.neural.data.dataset import BatchSampler, load_examples
from dragoman.engines.neural.data.encoding import Pairs, count_source_words, encode_pairs, take_words
from dragoman.engines.neural.data.wait_k import WaitKPolicy
from dragoman.engines.neural.model import (
    CT2_FOLDER,
    WEIGHTS_FILE,
    NeuralModel,
    load_model,
    load_weights,
    save_model,
    save_weights,
)
from dragoman.engines.neural.networks.builders import build_network
from dragoman.engines.neural.planning import (
    BaseNetwork,
    PlanInputs,
    TrainingPlan,
    make_plan,
    resolve_settings,
)
from dragoman.engines.neural.preparation import EXAMPLES_FOLDER, apply_case, prepare
from dragoman.engines.neural.settings import NeuralSettings
from dragoman.engines.neural.text.placeholders import PlaceholderMasker
from dragoman.engines.neural.text.symbols import UNSPACED
from dragoman.engines.neural.trainer.devices import choose_device, measure_hardware, training_context
from dragoman.engines.neural.trainer.distributed import ProcessGroup, join_process_group
from dragoman.engines.neural.trainer.loop import Trainer, follow_leader
from dragoman.engines.neural.trainer.step import TrainStep
from dragoman.engines.neural.trainer.validation import Validator
from dragoman.engines.neural.tuning import translate_n_best, tune_length_reward
from dragoman.errors import DragomanError
from dragoman.kernels import clock
from dragoman.kernels.ragged import Array
from dragoman.util.environment import torchrun_ranks
from dragoman.util.progress import track_progress
from dragoman.util.storage import atomic_path, read_json, write_json

log = logging.getLogger("dragoman")

_PLAN, _PREPARED, _STATE = "plan.json", "prepared", "state.safetensors"
_WORDS_TO_REHEARSE = 600
_PAIRS_TO_CHECK, _LETTERS_FOR_A_SPACE = 2000, 8
_SECONDS_TO_FINISH, _SECONDS_TO_SCORE_A_WORD = 1.0, 6e-5


def train(job: TrainingJob, settings: NeuralSettings) -> TrainingResult:
    work, folder = job.scratch / "neural-work", job.scratch / job.engine
    base = load_model(job.base) if job.base else None
    if base and base.description.lowercase != settings.lowercase:
        raise DragomanError(
            f"to match the --base model, --set lowercase={str(base.description.lowercase).lower()}"
        )
    with training_context(), join_process_group(choose_device(settings.device)) as team:
        if not (work / _PLAN).exists():
            plan = _plan(job, settings, team, base)
            if is_simultaneous(plan.shape):
                _check_spaced(job.pairs)
            write_json(work / _PLAN, plan)
        plan = read_json(work / _PLAN, TrainingPlan)
        if not (work / _PREPARED).exists():
            with atomic_path(work / _PREPARED) as draft:
                prepare(job, plan, settings.lowercase, base, draft)
        model = load_model(work / _PREPARED)
        dev = apply_case(_shuffled(job.dev), settings.lowercase)
        weights = _learn(job, plan, model, dev, team, work, folder)
    _write(model, weights, folder)
    with track_progress("Tuning the length reward"):
        pairs = sorted(take_words(dev, plan.words_to_tune_on), key=lambda pair: -len(pair[0]))
        loaded = engine.load(folder, LoadOptions(job.threads, source=job.source, target=job.target))
        found = translate_n_best(loaded, [source for source, _ in pairs], job.threads)
        reward = tune_length_reward(found, [target for _, target in pairs], job.target)
    save_model(
        model._replace(description=msgspec.structs.replace(model.description, length_reward=reward)), folder
    )
    return TrainingResult(folder, resolve_settings(settings, plan, model.description.shape), plan.pairs)


def assist(settings: NeuralSettings) -> None:
    """The part of each process but the first, under `torchrun`."""
    device = choose_device(settings.device, torchrun_ranks().local_rank)
    with training_context(), join_process_group(device) as team, tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        team.share(work, [])
        learner = _learner(load_model(work / _PREPARED), read_json(work / _PLAN, TrainingPlan), team, work)
        learner.restore(load_weights(work / _STATE))
        follow_leader(learner, team)


def _learner(model: NeuralModel, plan: TrainingPlan, team: ProcessGroup, work: Path) -> TrainStep:
    shape = model.description.shape
    waiting = (
        WaitKPolicy(model.tokeniser, plan.wait, model.description.pace) if is_simultaneous(shape) else None
    )
    return TrainStep(
        build_network(shape, plan.seed),
        plan,
        load_examples(work / _PREPARED / EXAMPLES_FOLDER),
        team,
        waiting,
    )


def _check_spaced(pairs: Pairs) -> None:
    for side in zip(*pairs[:_PAIRS_TO_CHECK], strict=True):
        text = "".join(side)
        if len(UNSPACED.findall(text)) > _LETTERS_FOR_A_SPACE * text.count(" ") + len(text) / 10:
            raise DragomanError(
                "a simultaneous model counts words by their spaces; put spaces between the corpus's words"
            )


def _plan(
    job: TrainingJob, settings: NeuralSettings, team: ProcessGroup, base: NeuralModel | None
) -> TrainingPlan:
    demand = PlanInputs(
        job.engine,
        len(job.pairs),
        sum(len(target) for _, target in job.pairs),
        seconds=job.budget.remaining(),
        steps=job.steps,
        words_to_score=job.budget.reserved_words,
        seed=job.seed,
        in_domain_pairs=len(job.corpus.in_domain),
    )
    inherited = base and BaseNetwork(
        base.description.shape, "subwords" if base.description.shape.tied else "words"
    )
    return make_plan(
        demand, settings, measure_hardware(team.device, settings, team.size, job.threads), inherited
    )


def _learn(
    job: TrainingJob,
    plan: TrainingPlan,
    model: NeuralModel,
    dev: Pairs,
    team: ProcessGroup,
    work: Path,
    folder: Path,
) -> dict[str, Array]:
    shape = model.description.shape
    learner = _learner(model, plan, team, work)
    log.info(
        f"The {job.engine} has {shape.encoder_layers}+{shape.decoder_layers} layers of width {shape.width}, "
        f"{shape.target_tokens:,} tokens and {len(learner.weights.values) / 1e6:.1f} million weights; "
        f"it trains on {team.device.type} in {plan.machine.precision}."
    )
    if job.base:
        learner.inherit(load_weights(job.base / WEIGHTS_FILE))
    learner.warm_up()
    watch = Validator(learner, _dev_batches(take_words(dev, plan.words_to_watch), model, plan, job.source))
    trainer = Trainer(learner, watch, plan, work / _STATE, job.budget.remaining())
    if team.size > 1:
        trainer.save()
        prepared = filter(Path.is_file, (work / _PREPARED).rglob("*"))
        team.share(work, [work / _PLAN, work / _STATE, *prepared])
    words_after = job.budget.reserved_words + count_source_words(take_words(dev, plan.words_to_tune_on))
    weights = trainer.run(
        team,
        folder,
        lambda now: _time_inference(model, now, dev or job.pairs, words_after, work, job.threads),
    )
    watch.write_curves(folder / CURVES_FILE)
    return weights


def _dev_batches(dev: Pairs, model: NeuralModel, plan: TrainingPlan, language: str) -> BatchSampler | None:
    stand_ins = PlaceholderMasker(model.known_words, language)
    examples = encode_pairs([stand_ins.mask_pair(*pair, spelt_out=False) for pair in dev], model.tokeniser)
    return BatchSampler(examples, plan.batch_tokens, True, 0) if examples.source.n_rows else None


def _time_inference(
    model: NeuralModel, weights: dict[str, Array], pairs: Pairs, words: int, work: Path, threads: int
) -> float:
    """How long it will take to write the model, and to translate and score so many words with it."""
    sample = sorted(
        take_words(pairs[:_WORDS_TO_REHEARSE], _WORDS_TO_REHEARSE), key=lambda pair: -len(pair[0])
    )
    started = clock.now()
    _write(model, weights, work / "rehearsal")
    loaded = engine.load(work / "rehearsal", LoadOptions(1))
    ready = clock.now()
    translate_n_best(loaded, [source for source, _ in sample], 1)
    per_word = (clock.now() - ready) / count_source_words(sample) / math.pow(threads, 0.7)
    shutil.rmtree(work / "rehearsal")
    return _SECONDS_TO_FINISH + 2 * (ready - started) + words * (per_word + _SECONDS_TO_SCORE_A_WORD)


def _write(model: NeuralModel, weights: dict[str, Array], folder: Path) -> None:
    save_weights(weights, folder / WEIGHTS_FILE)
    save_model(model, folder)
    if isinstance(shape := model.description.shape, TransformerConfig) and not shape.simultaneous:
        convert_transformer(shape, model.tokeniser, weights, "int8", folder / CT2_FOLDER)


def _shuffled(pairs: Pairs) -> Pairs:
    return random.Random(0).sample(pairs, len(pairs))
