"""The networks that a plan chooses among, and what each costs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec

from dragoman.engines.neural.config import ModelConfig, RecurrentConfig, TransformerConfig
from dragoman.engines.neural.settings import NeuralSettings, RecurrentSettings, TransformerSettings
from dragoman.errors import DragomanError

Value = TypeVar("Value")

_WHOLE_WORDS = 50_000
# Width, encoder layers and decoder layers. A shallow decoder loses little, and translates faster.
_TRANSFORMERS = [
    (64, 2, 1),
    (96, 2, 1),
    (128, 2, 1),
    (128, 3, 2),
    (160, 3, 2),
    (192, 3, 2),
    (256, 4, 2),
    (320, 4, 2),
    (384, 6, 3),
    (512, 6, 3),
]
_RECURRENT = [(64, 1, 1), (96, 1, 1), (128, 1, 1), (192, 1, 1), (256, 1, 1), (384, 2, 1), (512, 2, 2)]
_MOST_WEIGHTS = 1_000_000_000


class BaseNetwork(NamedTuple):
    shape: ModelConfig
    tokens: str


def count_multiplications(shape: ModelConfig) -> int:
    """For one source and one target token. It is also about the number of weights."""
    square = shape.width**2
    if isinstance(shape, TransformerConfig):
        layers = (shape.encoder_layers + shape.decoder_layers) * (
            4 * square + 2 * shape.width * shape.feed_forward
        )
        layers += shape.decoder_layers * 4 * square
    else:
        layers = (6 * shape.encoder_layers + 8 * shape.decoder_layers + 7) * square
    return layers + shape.width * shape.target_tokens


def check_config(shape: ModelConfig) -> ModelConfig:
    if shape.width % 2:
        raise DragomanError(f"width cannot be {shape.width}; --set width takes an even number")
    if isinstance(shape, TransformerConfig) and shape.width % (2 * shape.heads):
        raise DragomanError(
            f"width {shape.width} is no multiple of twice {shape.heads} heads; change --set width or heads"
        )
    if count_multiplications(shape) > _MOST_WEIGHTS:
        raise DragomanError("that network would have over a billion weights; lower --set width or vocabulary")
    return shape


def given_or(given: Value | None, chosen: Value) -> Value:
    return chosen if given is None else given


def shapes_to_choose_from(engine: str, settings: NeuralSettings, corpus: float) -> Sequence[ModelConfig]:
    """From small to large."""
    shapes: list[ModelConfig] = []
    for width, encoder_layers, decoder_layers in _TRANSFORMERS if engine == "transformer" else _RECURRENT:
        width, words = given_or(settings.width, width), settings.tokens == "words"
        vocabulary = given_or(
            settings.vocabulary,
            min(_WHOLE_WORDS, round(corpus / 30) + 500) if words else _subwords(corpus, width),
        )
        common: dict[str, Any] = {
            "source_tokens": vocabulary,
            "target_tokens": vocabulary,
            "tied": not words,
            "width": width,
            "encoder_layers": given_or(settings.encoder_layers, encoder_layers),
            "decoder_layers": given_or(settings.decoder_layers, decoder_layers),
        }
        if isinstance(settings, TransformerSettings):
            heads = math.gcd(8 if width >= 384 else 4, width // 2)
            shapes.append(
                TransformerConfig(
                    **common,
                    heads=given_or(settings.heads, heads),
                    feed_forward=given_or(settings.feed_forward, 3 * width),
                    simultaneous=bool(settings.simultaneous or settings.wait),
                )
            )
        elif isinstance(settings, RecurrentSettings):
            shapes.append(
                RecurrentConfig(
                    **common,
                    cell="gru" if engine == "gru" else "lstm",
                    bidirectional=given_or(settings.bidirectional, True),
                    input_feeding=given_or(settings.input_feeding, True),
                    attention=settings.attention or "general",
                    focus=settings.focus or "global",
                    window=settings.window or 10,
                )
            )
    return shapes


def inherited_shape(base: BaseNetwork, settings: NeuralSettings) -> ModelConfig:
    fixed = msgspec.structs.asdict(base.shape) | {
        "tokens": base.tokens,
        "vocabulary": base.shape.target_tokens,
    }
    fixed.pop("simultaneous", None)
    for key, value in fixed.items():
        if getattr(settings, key, None) not in (None, value):
            raise DragomanError(
                f"the --base model has {key}={str(value).lower()}, which stays; leave out --set {key}"
            )
    if isinstance(settings, TransformerSettings) and (settings.wait or settings.simultaneous is not None):
        return msgspec.structs.replace(base.shape, simultaneous=bool(settings.wait or settings.simultaneous))
    return base.shape


def _subwords(corpus: float, width: int) -> int:
    """Each must occur often enough to be learnt, and the output layer must not take most of the time."""
    return max(500, int(round(min(5.5 * math.sqrt(corpus), width**2 / 9 + 1000, 32_000), -2)))


# From the data, the budget and the machine to a network's size and the way it is trained.


_CHARACTERS_PER_TOKEN = 4.0
_TOKENS_PER_WEIGHT = 1.8  # a larger network would stay undertrained
_WEIGHTS_PER_CORPUS_TOKEN = 12  # a larger one would only learn the corpus by heart
_MOST_EPOCHS, _FEWEST_STEPS = 60, 500  # for a time budget that a small corpus cannot fill
_MOST_SIGHTS = 30
_SHARE_FOR_TRAINING = 0.93  # the rest goes to preparing, checking and tuning
_WORDS_A_SECOND = 3000  # to translate and score
_RATES = {"muon": 0.0012, "adam": 0.002, "sgd": 1.0}
_FINE_TUNING_RATE = 0.4


class Hardware(msgspec.Struct, frozen=True):
    device: str
    precision: str
    speed: float  # useful floating-point operations a second, in all processes together
    processes: int
    threads: int  # in each


class PlanInputs(NamedTuple):
    engine: str
    pairs: int
    target_characters: int
    seconds: float | None
    steps: int | None
    words_to_score: int
    seed: int
    in_domain_pairs: int


class TrainingPlan(msgspec.Struct, frozen=True, kw_only=True):
    """Where a field has the name of a setting, it holds that setting's value."""

    machine: Hardware
    seed: int
    shape: ModelConfig  # its numbers of tokens are those wished for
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


def make_plan(
    demand: PlanInputs, settings: NeuralSettings, machine: Hardware, base: BaseNetwork | None
) -> TrainingPlan:
    corpus = demand.target_characters / _CHARACTERS_PER_TOKEN + demand.pairs
    batches_per_step = settings.accumulation * machine.processes
    batch, steps = given_or(settings.batch_tokens, _batch(corpus, machine)), demand.steps
    seconds_after = 1 + demand.words_to_score / _WORDS_A_SECOND / machine.threads
    seconds = demand.seconds and max(_SHARE_FOR_TRAINING * demand.seconds - seconds_after, demand.seconds / 4)

    def tokens_seen(shape: ModelConfig) -> float:
        by_time = seconds and seconds * machine.speed / (6 * count_multiplications(shape))
        by_steps = demand.steps and demand.steps * batches_per_step * batch
        by_epochs = settings.epochs and settings.epochs * corpus
        return min(limit for limit in (by_time, by_steps, by_epochs) if limit)

    shapes = (
        [inherited_shape(base, settings)] if base else shapes_to_choose_from(demand.engine, settings, corpus)
    )
    fitting = [
        shape
        for shape in shapes
        if count_multiplications(shape)
        <= min(tokens_seen(shape) / _TOKENS_PER_WEIGHT, corpus * _WEIGHTS_PER_CORPUS_TOKEN)
    ]
    shape = check_config(fitting[-1] if fitting else shapes[0])
    seen = tokens_seen(shape)
    if steps is None and settings.epochs is None and settings.early_stopping:
        steps = max(_FEWEST_STEPS, round(_MOST_EPOCHS * corpus / batch / batches_per_step))
        seen = min(seen, steps * batch * batches_per_step)
    pairs_per_token, words_to_tune_on = demand.pairs / corpus, max(500, round(seen / 200))
    margin = 1 if machine.device == "cpu" else 3  # a GPU's speed is harder to foresee
    pairs = min(demand.pairs, max(50_000, round(margin * seen * pairs_per_token)))
    return TrainingPlan(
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


def resolve_settings(settings: NeuralSettings, plan: TrainingPlan, shape: ModelConfig) -> NeuralSettings:
    known = {"vocabulary": shape.target_tokens}
    for record in (plan.machine, plan, shape):
        known |= msgspec.structs.asdict(record)
    return msgspec.structs.replace(
        settings, **{key: known[key] for key in settings.__struct_fields__ if key in known}
    )


def _batch(corpus: float, machine: Hardware) -> int:
    most = max(2000, 600 * machine.threads) if machine.device == "cpu" else 16_000
    return max(256, int(round(min(most, corpus / 100), -2)))


def _repeats(pairs: int, in_domain: int, seen: float) -> int:
    """Enough to be half of what is seen (Chu et al. 2017), unless they would be learnt by heart."""
    share = min(0.5, _MOST_SIGHTS * in_domain / seen)
    return max(1, round(share / (1 - share) * (pairs - in_domain) / in_domain))


def _dropout(epochs: float) -> float:
    return round(min(0.35, max(0.0, 0.06 * math.log2(epochs / 2.5))), 2)


def _rate(optimiser: str, shape: ModelConfig, fine_tuning: bool) -> float:
    by_width = 1 if optimiser == "sgd" else math.sqrt(192 / shape.width)
    return round(_RATES[optimiser] * by_width * (_FINE_TUNING_RATE if fine_tuning else 1), 5)


def _warmup(optimiser: str, steps: float) -> int:
    return max(1, round({"muon": min(60, steps / 10), "adam": min(4000, steps / 5), "sgd": 1}[optimiser]))
