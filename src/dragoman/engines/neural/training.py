"""Training a neural model: plan, prepare, learn, tune. Each step leaves its result in the scratch folder."""

import logging
import math
import random
import shutil
import tempfile
from pathlib import Path

import msgspec

from dragoman.engines.base import LoadOptions
from dragoman.engines.job import CURVES, Trained, TrainingJob
from dragoman.engines.neural import engine
from dragoman.engines.neural.compiling import compile_transformer
from dragoman.engines.neural.data.batches import Batches
from dragoman.engines.neural.data.encoding import Pairs, count_words, encode, first_words
from dragoman.engines.neural.data.examples import load_examples
from dragoman.engines.neural.data.waiting import Waiting
from dragoman.engines.neural.learning.learner import Learner
from dragoman.engines.neural.learning.machine import choose_device, survey, training_conditions
from dragoman.engines.neural.learning.team import Team, assembled
from dragoman.engines.neural.learning.trainer import Trainer, follow
from dragoman.engines.neural.learning.watch import Watch
from dragoman.engines.neural.model import (
    COMPILED,
    WEIGHTS,
    NeuralModel,
    load_model,
    load_weights,
    save_model,
    save_weights,
)
from dragoman.engines.neural.networks.building import build
from dragoman.engines.neural.planning import Demand, Plan, filled_in, make_plan
from dragoman.engines.neural.preparing import EXAMPLES, in_case, prepare
from dragoman.engines.neural.settings import NeuralSettings
from dragoman.engines.neural.shape import TransformerShape, is_simultaneous
from dragoman.engines.neural.sizing import Base
from dragoman.engines.neural.text.marks import UNSPACED
from dragoman.engines.neural.text.standins import StandIns
from dragoman.engines.neural.tuning import best_reward, candidates
from dragoman.errors import DragomanError
from dragoman.kernels import clock
from dragoman.kernels.ragged import Array
from dragoman.util.launch import place
from dragoman.util.progress import stage
from dragoman.util.storage import atomic_path, read_json, write_json

log = logging.getLogger("dragoman")

_PLAN, _PREPARED, _STATE = "plan.json", "prepared", "state.safetensors"
_WORDS_TO_REHEARSE = 600
_PAIRS_TO_CHECK, _LETTERS_FOR_A_SPACE = 2000, 8
_SECONDS_TO_FINISH, _SECONDS_TO_SCORE_A_WORD = 1.0, 6e-5


def train(job: TrainingJob, settings: NeuralSettings) -> Trained:
    work, folder = job.scratch / "neural-work", job.scratch / job.engine
    base = load_model(job.base) if job.base else None
    if base and base.description.lowercase != settings.lowercase:
        raise DragomanError(
            f"to match the --base model, --set lowercase={str(base.description.lowercase).lower()}"
        )
    with training_conditions(), assembled(choose_device(settings.device)) as team:
        if not (work / _PLAN).exists():
            plan = _plan(job, settings, team, base)
            if is_simultaneous(plan.shape):
                _check_spaced(job.pairs)
            write_json(work / _PLAN, plan)
        plan = read_json(work / _PLAN, Plan)
        if not (work / _PREPARED).exists():
            with atomic_path(work / _PREPARED) as draft:
                prepare(job, plan, settings.lowercase, base, draft)
        model = load_model(work / _PREPARED)
        dev = in_case(_shuffled(job.dev), settings.lowercase)
        weights = _learn(job, plan, model, dev, team, work, folder)
    _write(model, weights, folder)
    with stage("Tuning the length reward"):
        pairs = sorted(first_words(dev, plan.words_to_tune_on), key=lambda pair: -len(pair[0]))
        loaded = engine.load(folder, LoadOptions(job.threads, source=job.source, target=job.target))
        found = candidates(loaded, [source for source, _ in pairs], job.threads)
        reward = best_reward(found, [target for _, target in pairs], job.target)
    save_model(
        model._replace(description=msgspec.structs.replace(model.description, length_reward=reward)), folder
    )
    return Trained(folder, filled_in(settings, plan, model.description.shape), plan.pairs)


def assist(settings: NeuralSettings) -> None:
    """The part of each process but the first, under `torchrun`."""
    device = choose_device(settings.device, place().rank_here)
    with training_conditions(), assembled(device) as team, tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        team.share(work, [])
        learner = _learner(load_model(work / _PREPARED), read_json(work / _PLAN, Plan), team, work)
        learner.restore(load_weights(work / _STATE))
        follow(learner, team)


def _learner(model: NeuralModel, plan: Plan, team: Team, work: Path) -> Learner:
    shape = model.description.shape
    waiting = Waiting(model.tokens, plan.wait, model.description.pace) if is_simultaneous(shape) else None
    return Learner(build(shape, plan.seed), plan, load_examples(work / _PREPARED / EXAMPLES), team, waiting)


def _check_spaced(pairs: Pairs) -> None:
    for side in zip(*pairs[:_PAIRS_TO_CHECK], strict=True):
        text = "".join(side)
        if len(UNSPACED.findall(text)) > _LETTERS_FOR_A_SPACE * text.count(" ") + len(text) / 10:
            raise DragomanError(
                "a simultaneous model counts words by their spaces; put spaces between the corpus's words"
            )


def _plan(job: TrainingJob, settings: NeuralSettings, team: Team, base: NeuralModel | None) -> Plan:
    demand = Demand(
        job.engine,
        len(job.pairs),
        sum(len(target) for _, target in job.pairs),
        seconds=job.budget.remaining(),
        steps=job.steps,
        words_to_score=job.budget.reserved_words,
        seed=job.seed,
        in_domain_pairs=len(job.corpus.in_domain),
    )
    inherited = base and Base(base.description.shape, "subwords" if base.description.shape.tied else "words")
    return make_plan(demand, settings, survey(team.device, settings, team.size, job.threads), inherited)


def _learn(
    job: TrainingJob, plan: Plan, model: NeuralModel, dev: Pairs, team: Team, work: Path, folder: Path
) -> dict[str, Array]:
    shape = model.description.shape
    learner = _learner(model, plan, team, work)
    log.info(
        f"The {job.engine} has {shape.encoder_layers}+{shape.decoder_layers} layers of width {shape.width}, "
        f"{shape.target_tokens:,} tokens and {len(learner.weights.values) / 1e6:.1f} million weights; "
        f"it trains on {team.device.type} in {plan.machine.precision}."
    )
    if job.base:
        learner.inherit(load_weights(job.base / WEIGHTS))
    learner.warm_up()
    watch = Watch(learner, _dev_batches(first_words(dev, plan.words_to_watch), model, plan, job.source))
    trainer = Trainer(learner, watch, plan, work / _STATE, job.budget.remaining())
    if team.size > 1:
        trainer.save()
        prepared = filter(Path.is_file, (work / _PREPARED).rglob("*"))
        team.share(work, [work / _PLAN, work / _STATE, *prepared])
    words_after = job.budget.reserved_words + count_words(first_words(dev, plan.words_to_tune_on))
    weights = trainer.run(
        team, folder, lambda now: _rehearse(model, now, dev or job.pairs, words_after, work, job.threads)
    )
    watch.write_curves(folder / CURVES)
    return weights


def _dev_batches(dev: Pairs, model: NeuralModel, plan: Plan, language: str) -> Batches | None:
    stand_ins = StandIns(model.lexicon, language)
    examples = encode([stand_ins.hide_in_pair(*pair, spelt_out=False) for pair in dev], model.tokens)
    return Batches(examples, plan.batch_tokens, True, 0) if examples.source.rows else None


def _rehearse(
    model: NeuralModel, weights: dict[str, Array], pairs: Pairs, words: int, work: Path, threads: int
) -> float:
    """How long it will take to write the model, and to translate and score so many words with it."""
    sample = sorted(
        first_words(pairs[:_WORDS_TO_REHEARSE], _WORDS_TO_REHEARSE), key=lambda pair: -len(pair[0])
    )
    started = clock.now()
    _write(model, weights, work / "rehearsal")
    loaded = engine.load(work / "rehearsal", LoadOptions(1))
    ready = clock.now()
    candidates(loaded, [source for source, _ in sample], 1)
    per_word = (clock.now() - ready) / count_words(sample) / math.pow(threads, 0.7)
    shutil.rmtree(work / "rehearsal")
    return _SECONDS_TO_FINISH + 2 * (ready - started) + words * (per_word + _SECONDS_TO_SCORE_A_WORD)


def _write(model: NeuralModel, weights: dict[str, Array], folder: Path) -> None:
    save_weights(weights, folder / WEIGHTS)
    save_model(model, folder)
    if isinstance(shape := model.description.shape, TransformerShape) and not shape.simultaneous:
        compile_transformer(shape, model.tokens, weights, "int8", folder / COMPILED)


def _shuffled(pairs: Pairs) -> Pairs:
    return random.Random(0).sample(pairs, len(pairs))
