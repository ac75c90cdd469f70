"""How many pairs a fine-tuning run can see, and in what batches."""

import time

import msgspec
import numpy as np
import torch

from dragoman.engines.job import TrainingJob
from dragoman.engines.neural.config import TransformerConfig
from dragoman.engines.neural.planning import BaseNetwork, PlanInputs, TrainingPlan, make_plan
from dragoman.engines.neural.settings import NeuralSettings, PretrainedSettings
from dragoman.engines.neural.trainer.devices import measure_hardware
from dragoman.engines.pretrained.conversion import NetworkParts
from dragoman.kernels.int8 import Int8Linear, quantise

_MAX_EPOCHS = 3  # A memory is learnt by heart after that, however much time is left.
_MIN_STEPS = 20
_SMALL_BATCH = 600
_TOKENS_FOR_LARGE_BATCHES = 150_000  # They are twice the size, which is a tenth faster.
_SHARE_OF_TIME_IN_PRODUCTS = 0.5
_THREAD_SCALING = 0.9
_WARMUP_STEPS = 10


def plan_fine_tuning(
    job: TrainingJob,
    settings: PretrainedSettings,
    parts: NetworkParts,
    device: torch.device,
    tokens_per_pair: float,
    seconds_after: float,
) -> TrainingPlan:
    """Plan a run. Its `pairs` is how many pairs of the usual length it has time for."""
    # The general planner needs only a step's cost, so a Transformer of about this size stands for the model.
    architecture = parts.architecture
    vocabulary, width = parts.embeddings[architecture.output_layer].shape
    config = TransformerConfig(
        source_tokens=vocabulary,
        target_tokens=vocabulary,
        tied=True,
        width=width,
        encoder_layers=architecture.encoder_layers,
        decoder_layers=architecture.decoder_layers,
        heads=1,
        feed_forward=4 * width,
    )
    shared = {name: getattr(settings, name) for name in settings.__struct_fields__ if name != "rank"}
    neural_settings = NeuralSettings(
        **shared, guidance=0, dropout=0, weight_decay=0, warmup_steps=_WARMUP_STEPS
    )
    hardware = measure_hardware(device, neural_settings, 1, job.threads)
    seconds = job.budget.remaining()
    inputs = PlanInputs(
        job.engine,
        pairs=len(job.pairs),
        target_characters=sum(len(target) for _, target in job.pairs),
        seconds=seconds,
        steps=job.steps,
        words_to_score=job.budget.reserved_words,
        seed=job.seed,
        in_domain_pairs=len(job.pairs),  # Fine-tuning oversamples no part.
    )
    plan = make_plan(inputs, neural_settings, hardware, BaseNetwork(config, "subwords"))

    corpus_tokens = len(job.pairs) * tokens_per_pair
    tokens = (settings.epochs or _MAX_EPOCHS) * corpus_tokens
    if job.steps:
        tokens = job.steps * (settings.batch_tokens or _SMALL_BATCH)
    if seconds and device.type == "cpu":
        training_seconds = max(seconds - seconds_after, seconds / 4)
        tokens = min(tokens, training_seconds * _tokens_per_second(parts) * hardware.threads**_THREAD_SCALING)
    is_long = tokens > _TOKENS_FOR_LARGE_BATCHES and not job.steps
    batch_tokens = settings.batch_tokens or _SMALL_BATCH * (2 if is_long else 1)
    steps = job.steps
    if not steps and not settings.epochs:
        steps = max(_MIN_STEPS, round(_MAX_EPOCHS * corpus_tokens / batch_tokens))
    rate = _learning_rate(max(_MIN_STEPS, tokens / batch_tokens), batch_tokens, tokens / corpus_tokens)
    pairs = max(1, round(tokens / tokens_per_pair))
    return msgspec.structs.replace(
        plan,
        steps=steps,
        batch_tokens=batch_tokens,
        learning_rate=rate if settings.learning_rate is None else settings.learning_rate,
        pairs=min(plan.pairs if device.type != "cpu" else len(job.pairs), pairs),
        seconds_after=seconds_after,
    )


def _learning_rate(steps: float, batch_tokens: int, epochs: float) -> float:
    """Return the peak rate. Muon's steps never shrink, so a long run takes small ones, not to drift."""
    rate = 2.2e-4 * (200 / steps) ** 0.4 * (batch_tokens / 1200) ** 0.25 / max(1.0, epochs) ** 0.25
    return float(f"{rate:.2g}")


def _tokens_per_second(parts: NetworkParts) -> float:
    """Estimate one core's training speed, in target tokens, from its speed at one product in int8."""
    linear = Int8Linear(quantise(np.ones((2048, 512), np.float32)))
    inputs = np.ones((600, 512), np.float32)
    times = []
    for _ in range(8):
        started = time.perf_counter()
        linear(inputs)
        times.append(time.perf_counter() - started)
    products_per_second = inputs.size * linear.n_outputs / min(times)
    n_weights = sum(linear.weight.numel() for linears in parts.linears.values() for linear in linears)
    # Each weight is used forwards and backwards.
    return float(_SHARE_OF_TIME_IN_PRODUCTS * products_per_second / (2 * n_weights))
