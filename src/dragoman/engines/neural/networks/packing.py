"""Sentences laid end to end, one row for each token, so that no work is spent on padding."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dragoman.kernels.ragged import Array, Ragged

# oneDNN compiles a routine for each new size of matrix, so sizes are kept few.
_ROUND_TO = 32


def to_device(array: Array, device: torch.device) -> Tensor:
    # Only CUDA is sure to have read the array by the time this returns.
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


class PackedBatch:
    """After the `real` rows come a few spare ones, which nothing may depend on."""

    def __init__(self, sentences: Ragged, device: torch.device, sight: Array | None = None) -> None:
        """`sight` says how many source tokens each row may look at, if not at all of them."""
        self.sight = sight
        self.offsets, self.lengths = sentences.offsets, sentences.lengths()
        self.count, self.longest = sentences.n_rows, int(self.lengths.max())
        self._device = device
        self._sentence = sentences.row_indices()
        self._position = np.arange(len(sentences.values)) - self.offsets[self._sentence]
        self.real = len(sentences.values)
        self.tokens = self._by_row(sentences.values)

    def _by_row(self, numbers: Array) -> Tensor:
        return self._tensor(np.concatenate([numbers, np.zeros(-self.real % _ROUND_TO, numbers.dtype)]))

    def _tensor(self, numbers: Array) -> Tensor:
        return to_device(numbers.astype(np.int64), self._device)

    @cached_property
    def mirrored(self) -> Tensor:
        """The order of rows in which each sentence runs backwards."""
        return self._by_row(self.offsets[self._sentence + 1] - 1 - self._position)

    @cached_property
    def last(self) -> Tensor:
        return self._tensor(self.offsets[1:] - 1)

    @cached_property
    def padding(self) -> Tensor:
        """[sentence, position]: true past each sentence's end."""
        return torch.arange(self.longest, device=self._device) >= self._tensor(self.lengths)[:, None]

    def hidden(self, source: "PackedBatch") -> Tensor:
        """[sentence, position, source position]: true where a row may not look."""
        if self.sight is None:
            return source.padding[:, None]
        sight = self.pad(self._by_row(self.sight)[:, None]).clamp(min=1)
        return torch.arange(source.longest, device=self._device) >= sight

    @cached_property
    def _places(self) -> Tensor:
        return self._by_row(self._sentence * self.longest + self._position)

    def pad(self, rows: Tensor) -> Tensor:
        """[token, feature] to [sentence, position, feature]."""
        padded = rows.new_zeros(self.count * self.longest, rows.shape[1])
        padded.index_copy_(0, self._places[: self.real], rows[: self.real])
        return padded.view(self.count, self.longest, -1)

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._places)
