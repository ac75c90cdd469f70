"""Packed batches: sentences lie end to end with one row for each token, so no work is spent on padding."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dragoman.kernels.ragged import Array, Ragged

# oneDNN compiles a routine for each new size of matrix, so the number of rows is rounded up to this.
_ROW_MULTIPLE = 32


def to_device(array: Array, device: torch.device) -> Tensor:
    """Turn an array into a tensor on a device, without waiting where that is safe."""
    # Only CUDA is sure to have read the array by the time this returns.
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def as_array(tensor: Tensor) -> Array:
    """Return a CPU tensor as kernels take it. NumPy has no bfloat16, so that is passed as its bits."""
    tensor = tensor.detach().contiguous()
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.view(torch.uint16)
    return tensor.numpy()


class PackedBatch:
    """One side of a batch. After its `n_tokens` real rows come a few spare ones, which mean nothing.

    For a target, `wait_k_mask` may say how many source tokens each token is allowed to see.
    """

    def __init__(self, sentences: Ragged, device: torch.device, wait_k_mask: Array | None = None) -> None:
        self.wait_k_mask = wait_k_mask
        self.offsets = sentences.offsets
        self.lengths = sentences.lengths()
        self.n_sentences = sentences.n_rows
        self.n_tokens = len(sentences.values)
        self.max_length = int(self.lengths.max())
        self._device = device
        self._sentence_of_row = sentences.row_indices()
        self._position_of_row = np.arange(self.n_tokens) - self.offsets[self._sentence_of_row]
        self.tokens = self._with_spare_rows(sentences.values)

    def _with_spare_rows(self, values: Array) -> Tensor:
        spare = np.zeros(-self.n_tokens % _ROW_MULTIPLE, values.dtype)
        return self._tensor(np.concatenate([values, spare]))

    def _tensor(self, values: Array) -> Tensor:
        return to_device(values.astype(np.int64), self._device)

    @cached_property
    def positions(self) -> Tensor:
        """Return each row's position in its sentence, as (tokens,)."""
        return self._with_spare_rows(self._position_of_row)

    @cached_property
    def reversed_rows(self) -> Tensor:
        """Return the order of rows (tokens,) in which each sentence runs backwards."""
        return self._with_spare_rows(self.offsets[self._sentence_of_row + 1] - 1 - self._position_of_row)

    @cached_property
    def last_rows(self) -> Tensor:
        """Return the row of each sentence's last token, as (batch,)."""
        return self._tensor(self.offsets[1:] - 1)

    @cached_property
    def padding(self) -> Tensor:
        """Return a mask (batch, length) that is true past each sentence's end."""
        return torch.arange(self.max_length, device=self._device) >= self._tensor(self.lengths)[:, None]

    def source_mask(self, source: "PackedBatch") -> Tensor:
        """Return a mask (batch, trg_len or 1, src_len) that is true where this target may not look."""
        if self.wait_k_mask is None:
            return source.padding[:, None]
        visible = self.pad(self._with_spare_rows(self.wait_k_mask)[:, None]).clamp(min=1)
        return torch.arange(source.max_length, device=self._device) >= visible

    @cached_property
    def _padded_rows(self) -> Tensor:
        return self._with_spare_rows(self._sentence_of_row * self.max_length + self._position_of_row)

    def pad(self, packed: Tensor) -> Tensor:
        """Turn (tokens, features) into (batch, length, features), with zeros for padding."""
        padded = packed.new_zeros(self.n_sentences * self.max_length, packed.shape[1])
        padded.index_copy_(0, self._padded_rows[: self.n_tokens], packed[: self.n_tokens])
        return padded.view(self.n_sentences, self.max_length, -1)

    def unpad(self, padded: Tensor) -> Tensor:
        """Turn (batch, length, features) into (tokens, features)."""
        return padded.flatten(0, 1).index_select(0, self._padded_rows)
