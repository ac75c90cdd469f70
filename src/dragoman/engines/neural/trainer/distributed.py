"""Data-parallel training under `torchrun`. The first process leads: only it reads and writes the files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import torch
from torch import Tensor, distributed

from dragoman.errors import DragomanError
from dragoman.util.environment import torchrun_ranks
from dragoman.util.options import setting

_TIMEOUT = timedelta(hours=12)  # The other processes wait while the leader prepares the data.
_BYTES_PER_MESSAGE = 1 << 26


class ProcessGroup:
    """The processes that train together. A process on its own is a group of one, and sends nothing."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.rank = torchrun_ranks().rank
        self.size = torchrun_ranks().world_size

    def all_reduce(self, *tensors: Tensor) -> None:
        """Replace each tensor by its sum over all processes."""
        if self.size == 1:
            return
        with _reporting_lost_contact():
            for tensor in tensors:
                distributed.all_reduce(tensor)

    def broadcast_number(self, number: float) -> float:
        """Return the number that the leader passed."""
        if self.size == 1:
            return number
        return float(self._broadcast(torch.tensor([number], dtype=torch.float64, device=self.device)))

    def broadcast_files(self, folder: Path, paths: list[Path]) -> None:
        """Copy the leader's files into each other process's folder, as other machines may not see them."""
        if self.size == 1:
            return
        listing = "\n".join(path.relative_to(folder).as_posix() for path in paths)
        for name in self._broadcast_bytes(listing.encode()).decode().split("\n"):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise DragomanError("the first process sent a file that is no part of the job")
            if self.rank == 0:
                self._send_file(folder / name)
            else:
                self._receive_file(folder / name)

    def _send_file(self, path: Path) -> None:
        with path.open("rb") as file:
            while chunk := file.read(_BYTES_PER_MESSAGE):
                self._broadcast_bytes(chunk)
        self._broadcast_bytes(b"")  # An empty message ends the file.

    def _receive_file(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            while chunk := self._broadcast_bytes(b""):
                file.write(chunk)

    def _broadcast_bytes(self, data: bytes) -> bytes:
        size = int(self.broadcast_number(len(data)))
        if not size:
            return b""
        buffer = bytearray(data) if self.rank == 0 else bytearray(size)
        tensor = torch.frombuffer(buffer, dtype=torch.uint8).to(self.device)
        return self._broadcast(tensor).cpu().numpy().tobytes()

    def _broadcast(self, tensor: Tensor) -> Tensor:
        with _reporting_lost_contact():
            distributed.broadcast(tensor, 0)
        return tensor


@contextmanager
def _reporting_lost_contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise DragomanError(
            "lost contact with another training process; run the same command to go on"
        ) from None


@contextmanager
def join_process_group(device: torch.device) -> Iterator[ProcessGroup]:
    """Connect to the other processes that `torchrun` started, if there are any."""
    group = ProcessGroup(device)
    if group.size == 1:
        yield group
        return
    if device.type == "mps":
        raise DragomanError(f"several processes cannot share an mps device; add {setting('device', 'cpu')}")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    backend = "nccl" if device.type == "cuda" and os.name != "nt" else "gloo"
    with _reporting_lost_contact():
        distributed.init_process_group(backend, timeout=_TIMEOUT)
    try:
        yield group
    finally:
        distributed.destroy_process_group()
