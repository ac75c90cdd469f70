"""Heavy libraries are installed apart, as extras."""

import ipaddress
import os
import shlex
import sys
from importlib.util import find_spec
from typing import NamedTuple

from dragoman.errors import DragomanError

_TESTED_TORCH = "torch==2.13.0"
_RUNTIME = ("ctranslate2", "safetensors", "sentencepiece")
_LIBRARIES = {
    "runtime": _RUNTIME,
    "neural": ("torch", *_RUNTIME),
    "cluster": ("distributed", "dask_jobqueue", "cryptography"),
    "hub": ("torch", "transformers", *_RUNTIME),
    "speech": ("torch", "transformers", "soundfile"),
}


def describe_missing_extra(extra: str) -> str | None:
    """What is lacking and how to add it, unless the extra is all there."""
    absent = ", ".join(name for name in _LIBRARIES[extra] if find_spec(name) is None)
    if not absent:
        return None
    # Pip finds the package installed, wherever it came from, and fetches only what the extra adds.
    wanted = [f'"dragoman[{extra}]"', *[_TESTED_TORCH] * ("torch" in absent.split(", "))]
    return f"{absent}; run: {shlex.quote(sys.executable)} -m pip install {' '.join(wanted)}"


def require_extra(extra: str, job: str) -> None:
    if lack := describe_missing_extra(extra):
        raise DragomanError(f"{job} needs {lack}")


# This process's place among those that `torchrun` started.


class TorchrunRanks(NamedTuple):
    rank: int = 0
    world_size: int = 1
    local_rank: int = 0  # on this machine
    local_world_size: int = 1


def torchrun_ranks() -> TorchrunRanks:
    # A cluster may set WORLD_SIZE and RANK for any job, so only torchrun's own variable counts.
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return TorchrunRanks()
    return TorchrunRanks(
        *(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"))
    )


# Names for this machine.


def is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
