"""Where a network trains, in what precision, and how fast that is."""

import ctypes
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from dragoman.engines.neural.networks.threads import one_torch_thread
from dragoman.engines.neural.planning import Hardware
from dragoman.engines.neural.settings import NeuralSettings
from dragoman.errors import DragomanError

_MOST_THREADS = 8  # more would only wait for the interpreter; `torchrun` can use further cores
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # as malloc.h numbers them
# The sizes of a product that is typical of training there, and the share of its speed that a step reaches.
_YARDSTICKS = {
    "cpu": ((2000, 192, 576), 0.55),
    "cuda": ((16384, 512, 2048), 0.2),
    "mps": ((4096, 256, 1024), 0.3),
}


def choose_device(asked: str | None, number: int = 0) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    kind = asked or next(kind for kind, is_present in present.items() if is_present)
    if not present[kind]:
        raise DragomanError(f"PyTorch finds no {kind} device here; leave out --set device")
    if kind == "cuda" and number >= torch.cuda.device_count():
        raise DragomanError("there are more processes than GPUs; start one for each, or add --set device=cpu")
    return torch.device(kind, number) if kind == "cuda" else torch.device(kind)


def measure_hardware(
    device: torch.device, settings: NeuralSettings, processes: int, threads: int
) -> Hardware:
    precision = settings.precision or ("bfloat16" if _gains_from_bfloat16(device) else "float32")
    threads = min(threads, _MOST_THREADS) if device.type == "cpu" else 1
    speed = _speed(device, getattr(torch, precision)) * _YARDSTICKS[device.type][1] * threads**0.8
    return Hardware(device.type, precision, speed * processes, processes, threads)


def _gains_from_bfloat16(device: torch.device) -> bool:
    if device.type != "cpu":
        return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    # Timing alone could go either way on a processor that only imitates the type, and runs must repeat.
    capabilities = torch.cpu.get_capabilities()
    native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return bool(native) and _speed(device, torch.bfloat16) > _speed(device, torch.float32)


def _speed(device: torch.device, precision: torch.dtype) -> float:
    """Floating-point operations a second, in the best of a few products."""
    rows, depth, columns = _YARDSTICKS[device.type][0]
    left, right = (
        torch.ones(size, device=device, dtype=precision) for size in ((rows, depth), (depth, columns))
    )
    times: list[float] = []
    while len(times) < 3 or sum(times[1:]) < 0.05:
        started = time.perf_counter()
        (left @ right)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * rows * depth * columns / min(times)


@contextmanager
def training_context() -> Iterator[None]:
    if platform.libc_ver()[0] == "glibc":
        # The GNU allocator would hand each step's tensors back to the system, and fault them in again.
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 1 << 25)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 1 << 30)
    try:
        with one_torch_thread(), torch.enable_grad():
            yield
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and "memory" not in str(error):
            raise
        raise DragomanError("out of memory; lower --set batch_tokens, width or vocabulary") from None
