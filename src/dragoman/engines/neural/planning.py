"""From the data, the budget and the machine to a network's size and the way it is trained."""

import math
from typing import NamedTuple

import msgspec

from dragoman.engines.neural.settings import NeuralSettings
from dragoman.engines.neural.shape import Shape
from dragoman.engines.neural.sizing import (
    Base,
    check_shape,
    given_or,
    inherited_shape,
    multiplications,
    shapes_to_choose_from,
)

_CHARACTERS_PER_TOKEN = 4.0
_TOKENS_PER_WEIGHT = 1.8  # a larger network would stay undertrained
_WEIGHTS_PER_CORPUS_TOKEN = 12  # a larger one would only learn the corpus by heart
_MOST_EPOCHS, _FEWEST_STEPS = 60, 500  # for a time budget that a small corpus cannot fill
_MOST_SIGHTS = 30
_SHARE_FOR_TRAINING = 0.93  # the rest goes to preparing, checking and tuning
_WORDS_A_SECOND = 3000  # to translate and score
_RATES = {"muon": 0.0012, "adam": 0.002, "sgd": 1.0}
_FINE_TUNING_RATE = 0.4


class Machine(msgspec.Struct, frozen=True):
    device: str
    precision: str
    speed: float  # useful floating-point operations a second, in all processes together
    processes: int
    threads: int  # in each


class Demand(NamedTuple):
    engine: str
    pairs: int
    target_characters: int
    seconds: float | None
    steps: int | None
    words_to_score: int
    seed: int
    in_domain_pairs: int


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """Where a field has the name of a setting, it holds that setting's value."""

    machine: Machine
    seed: int
    shape: Shape  # its numbers of tokens are those wished for
    tokens: str
    dropout: float
    label_smoothing: float
    guidance: float
    optimiser: str
    learning_rate: float
    warmup_steps: int
    weight_decay: float
    batch_tokens: int
    accumulation: int
    epochs: int | None
    steps: int | None
    early_stopping: bool
    patience: int
    checkpoint_epochs: int
    wait: int | None = None
    pairs: int  # no more could be seen in the time
    repeats: int  # how often each epoch has an in-domain pair
    pairs_to_link: int
    words_to_watch: int  # of the dev set's sources
    words_to_tune_on: int
    seconds_after: float  # a first guess at the time for tuning and scoring


def make_plan(demand: Demand, settings: NeuralSettings, machine: Machine, base: Base | None) -> Plan:
    corpus = demand.target_characters / _CHARACTERS_PER_TOKEN + demand.pairs
    batches_per_step = settings.accumulation * machine.processes
    batch, steps = given_or(settings.batch_tokens, _batch(corpus, machine)), demand.steps
    seconds_after = 1 + demand.words_to_score / _WORDS_A_SECOND / machine.threads
    seconds = demand.seconds and max(_SHARE_FOR_TRAINING * demand.seconds - seconds_after, demand.seconds / 4)

    def tokens_seen(shape: Shape) -> float:
        by_time = seconds and seconds * machine.speed / (6 * multiplications(shape))
        by_steps = demand.steps and demand.steps * batches_per_step * batch
        by_epochs = settings.epochs and settings.epochs * corpus
        return min(limit for limit in (by_time, by_steps, by_epochs) if limit)

    shapes = (
        [inherited_shape(base, settings)] if base else shapes_to_choose_from(demand.engine, settings, corpus)
    )
    fitting = [
        shape
        for shape in shapes
        if multiplications(shape)
        <= min(tokens_seen(shape) / _TOKENS_PER_WEIGHT, corpus * _WEIGHTS_PER_CORPUS_TOKEN)
    ]
    shape = check_shape(fitting[-1] if fitting else shapes[0])
    seen = tokens_seen(shape)
    if steps is None and settings.epochs is None and settings.early_stopping:
        steps = max(_FEWEST_STEPS, round(_MOST_EPOCHS * corpus / batch / batches_per_step))
        seen = min(seen, steps * batch * batches_per_step)
    pairs_per_token, words_to_tune_on = demand.pairs / corpus, max(500, round(seen / 200))
    margin = 1 if machine.device == "cpu" else 3  # a GPU's speed is harder to foresee
    pairs = min(demand.pairs, max(50_000, round(margin * seen * pairs_per_token)))
    return Plan(
        machine=machine,
        seed=demand.seed,
        shape=shape,
        tokens=base.tokens if base else settings.tokens or "subwords",
        dropout=given_or(settings.dropout, _dropout(seen / corpus)),
        label_smoothing=settings.label_smoothing,
        guidance=settings.guidance,
        optimiser=settings.optimiser,
        learning_rate=given_or(settings.learning_rate, _rate(settings.optimiser, shape, base is not None)),
        warmup_steps=given_or(
            settings.warmup_steps, _warmup(settings.optimiser, seen / batch / batches_per_step)
        ),
        weight_decay=given_or(settings.weight_decay, 0.1 if settings.optimiser == "muon" else 0.0),
        batch_tokens=batch,
        accumulation=settings.accumulation,
        epochs=settings.epochs,
        steps=steps,
        early_stopping=settings.early_stopping,
        patience=settings.patience,
        checkpoint_epochs=settings.checkpoint_epochs,
        wait=getattr(settings, "wait", None),
        pairs=pairs,
        repeats=_repeats(pairs, demand.in_domain_pairs, seen * pairs_per_token),
        pairs_to_link=max(2000, round(min(seen / 4, 3e6) * pairs_per_token)) if settings.guidance else 0,
        words_to_watch=max(1000, round(seen / 600)),
        words_to_tune_on=words_to_tune_on,
        seconds_after=seconds_after,
    )


def filled_in(settings: NeuralSettings, plan: Plan, shape: Shape) -> NeuralSettings:
    known = {"vocabulary": shape.target_tokens}
    for record in (plan.machine, plan, shape):
        known |= msgspec.structs.asdict(record)
    return msgspec.structs.replace(
        settings, **{key: known[key] for key in settings.__struct_fields__ if key in known}
    )


def _batch(corpus: float, machine: Machine) -> int:
    most = max(2000, 600 * machine.threads) if machine.device == "cpu" else 16_000
    return max(256, int(round(min(most, corpus / 100), -2)))


def _repeats(pairs: int, in_domain: int, seen: float) -> int:
    """Enough to be half of what is seen (Chu et al. 2017), unless they would be learnt by heart."""
    share = min(0.5, _MOST_SIGHTS * in_domain / seen)
    return max(1, round(share / (1 - share) * (pairs - in_domain) / in_domain))


def _dropout(epochs: float) -> float:
    return round(min(0.35, max(0.0, 0.06 * math.log2(epochs / 2.5))), 2)


def _rate(optimiser: str, shape: Shape, fine_tuning: bool) -> float:
    by_width = 1 if optimiser == "sgd" else math.sqrt(192 / shape.width)
    return round(_RATES[optimiser] * by_width * (_FINE_TUNING_RATE if fine_tuning else 1), 5)


def _warmup(optimiser: str, steps: float) -> int:
    return max(1, round({"muon": min(60, steps / 10), "adam": min(4000, steps / 5), "sgd": 1}[optimiser]))
