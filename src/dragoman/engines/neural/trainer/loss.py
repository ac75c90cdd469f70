"""The loss of a batch: label-smoothed cross-entropy, plus a guided alignment loss on the attention."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from dragoman.engines.neural.data.dataset import Examples
from dragoman.engines.neural.networks.base import TrainableNetwork
from dragoman.engines.neural.networks.packing import PackedBatch, as_array, to_device
from dragoman.kernels.jit import as_float32, as_index, kernel
from dragoman.kernels.ragged import Array
from dragoman.kernels.simd import LANES, read_block, softmax, write_block
from dragoman.text.vocabulary import SENTENCE_START
from dragoman.util.threads import chunk_ranges

# So many logits are computed at once. On a CPU, they then stay in its cache while they are used.
_LOGITS_PER_CHUNK_ON_CPU = 4_200_000
_LOGITS_PER_CHUNK_ON_GPU = 500_000_000


class BatchLoss(NamedTuple):
    """What to differentiate for a batch, and what to report."""

    objective: Tensor  # Its gradient is that of the smoothed loss, although its value has no smoothing.
    totals: Tensor  # It is (4,): the tokens, their summed NLL, the correct tokens, and the sentences.


def compute_loss(
    network: TrainableNetwork,
    batch: Examples,
    smoothing: float,
    guidance: float,
    wait_k_mask: Array | None = None,
) -> BatchLoss:
    """Run the network on a batch with teacher forcing, and sum the loss over its target tokens."""
    output_layer = network.output_layer()
    device = output_layer.device
    target = batch.target
    shifted = target.values.take(range(-1, len(target.values) - 1))
    shifted[target.offsets[:-1]] = SENTENCE_START
    target_input = PackedBatch(target._replace(values=shifted), device, wait_k_mask)
    output = network(PackedBatch(batch.source, device), target_input)
    objective, totals = cross_entropy(
        output.hidden, output_layer, to_device(target.values, device).long(), smoothing
    )
    if guidance and torch.is_grad_enabled():
        spans = to_device(batch.links, device)
        objective = objective + guidance * _guided_alignment_loss(output.attention[: len(spans)], spans)
    return BatchLoss(objective, torch.cat([totals, totals.new_full((1,), target.n_rows)]))


def _guided_alignment_loss(attention: Tensor, spans: Tensor) -> Tensor:
    """Sum the negative log of the attention (tokens, src_len) on each token's source span (tokens, 2).

    This follows Garg et al. (2019), but leaves it to the network which subword of a word to attend to.
    """
    positions = torch.arange(attention.shape[1], device=attention.device)
    starts = spans[:, :1]
    ends = spans[:, 1:]
    in_span = (starts <= positions) & (positions < ends)  # (tokens, src_len)
    is_aligned = (ends > starts)[:, 0]
    attention_in_span = (attention * in_span).sum(1)
    return -((attention_in_span + 1e-4).log() * is_aligned).sum()


def cross_entropy(
    hidden: Tensor, output_layer: Tensor, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Apply the output layer and the loss. Return the objective, and the first three of `BatchLoss.totals`.

    `hidden` is (tokens, width), and may have spare rows past those of `labels`. In bfloat16 on a CPU this
    takes about a quarter less time than PyTorch's linear layer and cross-entropy, and in float32 a little
    less: see benchmarks/operators.py.
    """
    with_gradients = torch.is_grad_enabled()
    objective, totals = _FusedCrossEntropy.apply(hidden, output_layer, labels, smoothing, with_gradients)  # type: ignore[no-untyped-call]
    return objective, totals


class _FusedCrossEntropy(torch.autograd.Function):
    """Computes the gradients in the forward pass, chunk by chunk, so that the logits need not be kept."""

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, output_layer: Tensor, labels: Tensor, smoothing: float, with_gradients: bool
    ) -> tuple[Tensor, Tensor]:
        logits_per_chunk = _LOGITS_PER_CHUNK_ON_CPU if output_layer.is_cpu else _LOGITS_PER_CHUNK_ON_GPU
        rows_per_chunk = 256 * max(1, logits_per_chunk // len(output_layer) // 256)
        grad_output_layer = torch.zeros_like(output_layer) if output_layer.requires_grad else None
        grad_hidden = []
        probabilities = []
        for start, stop in chunk_ranges(len(hidden), rows_per_chunk):
            logits = hidden[start:stop] @ output_layer.T  # (rows, vocabulary)
            grad_logits, chunk_probabilities = cross_entropy_gradient(logits, labels[start:stop], smoothing)
            probabilities.append(chunk_probabilities)
            if with_gradients:
                grad_hidden.append(grad_logits @ output_layer)
                if grad_output_layer is not None:
                    grad_output_layer.addmm_(grad_logits.T, hidden[start:stop])
        if with_gradients:
            ctx.save_for_backward(torch.cat(grad_hidden), grad_output_layer)
        label_probability, top_probability = torch.cat(probabilities).T
        nll = -label_probability.clamp(min=1e-30).log().sum()
        n_correct = (label_probability >= top_probability).sum()
        totals = torch.stack([torch.full_like(nll, len(labels)), nll, n_correct])
        ctx.mark_non_differentiable(totals)
        return nll, totals

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> tuple[Tensor | None, ...]:
        grad_hidden, grad_output_layer = ctx.saved_tensors
        scale = grad_outputs[0]
        if grad_output_layer is not None:
            grad_output_layer = grad_output_layer * scale
        return grad_hidden * scale, grad_output_layer, None, None, None


def cross_entropy_gradient(logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """Return the gradient for the logits, and (labels, 2): the label's probability and the highest one.

    With label smoothing e (Szegedy et al. 2016), the gradient is softmax(logits) - (1 - e) * one_hot - e / V.
    It may overwrite the logits. Rows past those of `labels` get a gradient of zero.
    """
    if not logits.is_cpu:
        return cross_entropy_gradient_torch(logits, labels, smoothing)
    probabilities = torch.empty(len(labels), 2, dtype=torch.float32)
    buffer = torch.zeros(1, logits.shape[1] + LANES, dtype=torch.float32)
    _gradient_kernel(as_array(logits), labels.numpy(), smoothing, buffer.numpy(), probabilities.numpy())
    logits[len(labels) :] = 0
    return logits, probabilities


def cross_entropy_gradient_torch(logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """Compute `cross_entropy_gradient` with PyTorch's operators, for any device."""
    gradient = logits.softmax(1)
    label_indices = torch.arange(len(labels), device=logits.device), labels
    label_probability = gradient[label_indices]
    top_probability = gradient[: len(labels)].amax(1)
    gradient.index_put_(label_indices, label_probability - (1 - smoothing))
    gradient.sub_(smoothing / logits.shape[1])
    gradient[len(labels) :] = 0
    return gradient, torch.stack([label_probability, top_probability], 1).float()


@kernel
def _gradient_kernel(
    logits: Array, labels: Array, smoothing: float, buffer: Array, probabilities: Array
) -> None:
    vocabulary_size = logits.shape[1]
    values = buffer[0]
    uniform_share = as_float32(smoothing / vocabulary_size)
    for row, label in enumerate(labels):
        read_block(logits, row, 0, 1, vocabulary_size, buffer)
        probabilities[row, 1] = softmax(values, vocabulary_size, vocabulary_size, as_float32(1))
        probabilities[row, 0] = values[label]
        values[label] -= 1 - smoothing
        for column in range(vocabulary_size):
            values[as_index(column)] -= uniform_share
        write_block(logits, row, 0, 1, vocabulary_size, buffer)
