"""Choosing a network's size and hyperparameters from the corpus, the budget and the hardware."""

import math
from typing import Any, NamedTuple, TypeVar

import msgspec

from dragoman.engines.neural.config import ModelConfig, RecurrentConfig, TransformerConfig
from dragoman.engines.neural.settings import NeuralSettings, RecurrentSettings, TransformerSettings
from dragoman.errors import DragomanError
from dragoman.util.options import option

Value = TypeVar("Value")

# Each is a width, encoder layers and decoder layers. A shallow decoder loses little, and translates faster.
_TRANSFORMER_SIZES = [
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
_RECURRENT_SIZES = [(64, 1, 1), (96, 1, 1), (128, 1, 1), (192, 1, 1), (256, 1, 1), (384, 2, 1), (512, 2, 2)]
_MAX_WORD_VOCABULARY = 50_000
_MAX_WEIGHTS = 1_000_000_000
_CHARACTERS_PER_TOKEN = 4.0
_MIN_TOKENS_PER_WEIGHT = 1.8  # A larger network would stay undertrained.
_MAX_WEIGHTS_PER_CORPUS_TOKEN = 12  # A larger network would only memorise the corpus.
# These two limit a run whose corpus is too small to fill its time budget.
_MAX_EPOCHS = 60
_MIN_STEPS = 500
_MAX_IN_DOMAIN_PASSES = 30
_TRAINING_SHARE_OF_TIME = 0.93  # The rest goes to preparation, validation and tuning.
_SCORED_WORDS_PER_SECOND = 3000
_LEARNING_RATES = {"muon": 0.0012, "adam": 0.002, "sgd": 1.0}
_FINE_TUNING_RATE_FACTOR = 0.4


class Hardware(msgspec.Struct, frozen=True):
    """Where a network trains, and how fast."""

    device: str
    precision: str
    speed: float  # It is useful floating-point operations a second, in all processes together.
    processes: int
    threads: int  # Each process has this many.


class BaseNetwork(NamedTuple):
    """What fine-tuning cannot change in the network that it starts from."""

    config: ModelConfig
    tokens: str


class PlanInputs(NamedTuple):
    """The facts about a training job that its plan depends on."""

    engine: str
    pairs: int
    target_characters: int
    seconds: float | None
    steps: int | None
    words_to_score: int
    seed: int
    in_domain_pairs: int


class TrainingPlan(msgspec.Struct, frozen=True, kw_only=True):
    """Every choice for one run. It is stored, so that a resumed run makes the same choices.

    A field that has the name of a setting holds that setting's value.
    """

    hardware: Hardware = msgspec.field(name="machine")
    seed: int
    config: ModelConfig = msgspec.field(name="shape")  # The tokeniser may yet change its vocabulary sizes.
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
    pairs: int  # No more could be seen within the budget.
    oversampling: int = msgspec.field(name="repeats")  # An epoch has each in-domain pair this many times.
    pairs_to_align: int = msgspec.field(name="pairs_to_link")
    validation_words: int = msgspec.field(name="words_to_watch")  # This and the next count dev source words.
    tuning_words: int = msgspec.field(name="words_to_tune_on")
    seconds_after: float  # It is a first guess at the time for tuning and scoring.


def make_plan(
    inputs: PlanInputs, settings: NeuralSettings, hardware: Hardware, base: BaseNetwork | None
) -> TrainingPlan:
    """Choose the largest network that the budget can train, and every value that the settings leave open."""
    corpus_tokens = inputs.target_characters / _CHARACTERS_PER_TOKEN + inputs.pairs
    batches_per_step = settings.accumulation * hardware.processes
    batch_tokens = _or_default(settings.batch_tokens, _batch_tokens(corpus_tokens, hardware))
    seconds_after = 1 + inputs.words_to_score / _SCORED_WORDS_PER_SECOND / hardware.threads

    def affordable_tokens(config: ModelConfig) -> float:
        limits = []
        if inputs.seconds:
            seconds = max(_TRAINING_SHARE_OF_TIME * inputs.seconds - seconds_after, inputs.seconds / 4)
            # Training takes about six operations for each weight and token (Kaplan et al. 2020).
            limits.append(seconds * hardware.speed / (6 * count_multiplications(config)))
        if inputs.steps:
            limits.append(inputs.steps * batches_per_step * batch_tokens)
        if settings.epochs:
            limits.append(settings.epochs * corpus_tokens)
        return min(limits)

    def is_trainable(config: ModelConfig) -> bool:
        by_budget = affordable_tokens(config) / _MIN_TOKENS_PER_WEIGHT
        return count_multiplications(config) <= min(by_budget, corpus_tokens * _MAX_WEIGHTS_PER_CORPUS_TOKEN)

    if base:
        config = _inherited_config(base, settings)
    else:
        candidates = _candidate_configs(inputs.engine, settings, corpus_tokens)
        config = next(filter(is_trainable, reversed(candidates)), candidates[0])
    check_config(config)

    tokens_seen = affordable_tokens(config)
    steps = inputs.steps
    if steps is None and settings.epochs is None and settings.early_stopping:
        steps = max(_MIN_STEPS, round(_MAX_EPOCHS * corpus_tokens / batch_tokens / batches_per_step))
        tokens_seen = min(tokens_seen, steps * batch_tokens * batches_per_step)
    expected_steps = tokens_seen / batch_tokens / batches_per_step
    pairs_per_token = inputs.pairs / corpus_tokens
    margin = 1 if hardware.device == "cpu" else 3  # A GPU's speed is harder to foresee.
    pairs = min(inputs.pairs, max(50_000, round(margin * tokens_seen * pairs_per_token)))
    pairs_to_align = max(2000, round(min(tokens_seen / 4, 3e6) * pairs_per_token))
    return TrainingPlan(
        hardware=hardware,
        seed=inputs.seed,
        config=config,
        tokens=base.tokens if base else settings.tokens or "subwords",
        dropout=_or_default(settings.dropout, _dropout(tokens_seen / corpus_tokens)),
        label_smoothing=settings.label_smoothing,
        guidance=settings.guidance,
        optimiser=settings.optimiser,
        learning_rate=_or_default(
            settings.learning_rate, _peak_learning_rate(settings.optimiser, config, base is not None)
        ),
        warmup_steps=_or_default(settings.warmup_steps, _warmup_steps(settings.optimiser, expected_steps)),
        weight_decay=_or_default(settings.weight_decay, 0.1 if settings.optimiser == "muon" else 0.0),
        batch_tokens=batch_tokens,
        accumulation=settings.accumulation,
        epochs=settings.epochs,
        steps=steps,
        early_stopping=settings.early_stopping,
        patience=settings.patience,
        checkpoint_epochs=settings.checkpoint_epochs,
        wait=getattr(settings, "wait", None),
        pairs=pairs,
        oversampling=_oversampling(pairs, inputs.in_domain_pairs, tokens_seen * pairs_per_token),
        pairs_to_align=pairs_to_align if settings.guidance else 0,
        validation_words=max(1000, round(tokens_seen / 600)),
        tuning_words=max(500, round(tokens_seen / 200)),
        seconds_after=seconds_after,
    )


def resolve_settings(settings: NeuralSettings, plan: TrainingPlan, config: ModelConfig) -> NeuralSettings:
    """Return the settings with the values that were really used in place of those that were left open."""
    used = {"vocabulary": config.target_tokens}
    for record in (plan.hardware, plan, config):
        used |= msgspec.structs.asdict(record)
    changes = {key: used[key] for key in settings.__struct_fields__ if key in used}
    return msgspec.structs.replace(settings, **changes)


def count_multiplications(config: ModelConfig) -> int:
    """Count the multiplications for one source and one target token, which is about the number of weights."""
    square = config.width**2
    if isinstance(config, TransformerConfig):
        per_layer = 4 * square + 2 * config.width * config.feed_forward
        cross_attention = config.decoder_layers * 4 * square
        in_layers = (config.encoder_layers + config.decoder_layers) * per_layer + cross_attention
    else:
        in_layers = (6 * config.encoder_layers + 8 * config.decoder_layers + 7) * square
    return in_layers + config.width * config.target_tokens


def check_config(config: ModelConfig) -> None:
    """Refuse sizes that do not fit together, or that are far too large."""
    if config.width % 2:
        raise DragomanError(f"width cannot be {config.width}; give an even number with {option('--set')}")
    if isinstance(config, TransformerConfig) and config.width % (2 * config.heads):
        raise DragomanError(
            f"width {config.width} is no multiple of twice {config.heads} heads; "
            f"change width or heads with {option('--set')}"
        )
    if count_multiplications(config) > _MAX_WEIGHTS:
        raise DragomanError(
            "that network would have over a billion weights; "
            f"lower width or vocabulary with {option('--set')}"
        )


def _or_default(value: Value | None, default: Value) -> Value:
    return default if value is None else value


def _candidate_configs(engine: str, settings: NeuralSettings, corpus_tokens: float) -> list[ModelConfig]:
    """Return the networks that the settings allow, from small to large."""
    sizes = _TRANSFORMER_SIZES if engine == "transformer" else _RECURRENT_SIZES
    configs: list[ModelConfig] = []
    for default_width, encoder_layers, decoder_layers in sizes:
        width = _or_default(settings.width, default_width)
        vocabulary = _or_default(settings.vocabulary, _vocabulary_size(settings.tokens, corpus_tokens, width))
        common: dict[str, Any] = {
            "source_tokens": vocabulary,
            "target_tokens": vocabulary,
            "tied": settings.tokens != "words",
            "width": width,
            "encoder_layers": _or_default(settings.encoder_layers, encoder_layers),
            "decoder_layers": _or_default(settings.decoder_layers, decoder_layers),
        }
        if isinstance(settings, TransformerSettings):
            heads = math.gcd(8 if width >= 384 else 4, width // 2)
            configs.append(
                TransformerConfig(
                    **common,
                    heads=_or_default(settings.heads, heads),
                    feed_forward=_or_default(settings.feed_forward, 3 * width),
                    simultaneous=bool(settings.simultaneous or settings.wait),
                )
            )
        elif isinstance(settings, RecurrentSettings):
            configs.append(
                RecurrentConfig(
                    **common,
                    cell="gru" if engine == "gru" else "lstm",
                    bidirectional=_or_default(settings.bidirectional, True),
                    input_feeding=_or_default(settings.input_feeding, True),
                    attention=_or_default(settings.attention, "general"),
                    focus=_or_default(settings.focus, "global"),
                    window=_or_default(settings.window, 10),
                )
            )
    return configs


def _inherited_config(base: BaseNetwork, settings: NeuralSettings) -> ModelConfig:
    fixed = msgspec.structs.asdict(base.config)
    fixed |= {"tokens": base.tokens, "vocabulary": base.config.target_tokens}
    fixed.pop("simultaneous", None)
    for key, value in fixed.items():
        if getattr(settings, key, None) not in (None, value):
            raise DragomanError(
                f"the {option('--base')} model has {key}={str(value).lower()}, which stays; "
                f"leave {key} out of {option('--set')}"
            )
    if isinstance(settings, TransformerSettings) and (settings.wait or settings.simultaneous is not None):
        return msgspec.structs.replace(base.config, simultaneous=bool(settings.wait or settings.simultaneous))
    return base.config


def _vocabulary_size(tokens: str | None, corpus_tokens: float, width: int) -> int:
    if tokens == "words":
        return min(_MAX_WORD_VOCABULARY, round(corpus_tokens / 30) + 500)
    # Each subword must occur often enough to be learnt, and the output layer must not take most of the time.
    size = min(5.5 * math.sqrt(corpus_tokens), width**2 / 9 + 1000, 32_000)
    return max(500, int(round(size, -2)))


def _batch_tokens(corpus_tokens: float, hardware: Hardware) -> int:
    limit = max(2000, 600 * hardware.threads) if hardware.device == "cpu" else 16_000
    return max(256, int(round(min(limit, corpus_tokens / 100), -2)))


def _oversampling(pairs: int, in_domain_pairs: int, pairs_seen: float) -> int:
    """Make in-domain pairs half of the training data (Chu et al. 2017), unless they would be memorised."""
    share = min(0.5, _MAX_IN_DOMAIN_PASSES * in_domain_pairs / pairs_seen)
    return max(1, round(share / (1 - share) * (pairs - in_domain_pairs) / in_domain_pairs))


def _dropout(epochs: float) -> float:
    return round(min(0.35, max(0.0, 0.06 * math.log2(epochs / 2.5))), 2)


def _peak_learning_rate(optimiser: str, config: ModelConfig, fine_tuning: bool) -> float:
    rate = _LEARNING_RATES[optimiser]
    if optimiser != "sgd":
        rate *= math.sqrt(192 / config.width)
    if fine_tuning:
        rate *= _FINE_TUNING_RATE_FACTOR
    return round(rate, 5)


def _warmup_steps(optimiser: str, steps: float) -> int:
    by_optimiser = {"muon": min(60, steps / 10), "adam": min(4000, steps / 5), "sgd": 1}
    return max(1, round(by_optimiser[optimiser]))
