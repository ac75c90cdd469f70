"""The processes that `torchrun` starts. The first leads: it alone reads the corpus and writes the model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import torch
from torch import Tensor, distributed

from dragoman.errors import DragomanError
from dragoman.util.environment import torchrun_ranks

_PATIENCE = timedelta(hours=12)  # helpers wait while the leader prepares the data
_BYTES_AT_ONCE = 1 << 26


class ProcessGroup:
    """Alone, a process is a team of one, and nothing is sent."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.rank, self.size = torchrun_ranks().rank, torchrun_ranks().world_size

    def total(self, *tensors: Tensor) -> None:
        for tensor in tensors if self.size > 1 else ():
            with _contact():
                distributed.all_reduce(tensor)

    def leaders(self, number: float) -> float:
        if self.size == 1:
            return number
        return float(self._broadcast(torch.tensor([number], dtype=torch.float64, device=self.device)))

    def share(self, folder: Path, paths: list[Path]) -> None:
        """Copy the leader's files into each helper's folder, as other machines may not see them."""
        if self.size == 1:
            return
        names = self._leaders_bytes("\n".join(path.relative_to(folder).as_posix() for path in paths).encode())
        for name in names.decode().split("\n"):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise DragomanError("the first process sent a file that is no part of the job")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("wb" if self.rank else "rb") as file:
                while part := self._leaders_bytes(b"" if self.rank else file.read(_BYTES_AT_ONCE)):
                    if self.rank:
                        file.write(part)

    def _leaders_bytes(self, data: bytes) -> bytes:
        if not (size := int(self.leaders(len(data)))):
            return b""
        sent = torch.frombuffer(bytearray(size if self.rank else data), dtype=torch.uint8)
        return self._broadcast(sent.to(self.device)).cpu().numpy().tobytes()

    def _broadcast(self, tensor: Tensor) -> Tensor:
        with _contact():
            distributed.broadcast(tensor, 0)
        return tensor


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise DragomanError(
            "lost contact with another training process; run the same command to go on"
        ) from None


@contextmanager
def join_process_group(device: torch.device) -> Iterator[ProcessGroup]:
    team = ProcessGroup(device)
    if team.size == 1:
        yield team
        return
    if device.type == "mps":
        raise DragomanError("several processes cannot share an mps device; add --set device=cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    with _contact():
        distributed.init_process_group(
            "nccl" if device.type == "cuda" and os.name != "nt" else "gloo", timeout=_PATIENCE
        )
    try:
        yield team
    finally:
        distributed.destroy_process_group()
