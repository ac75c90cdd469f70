"""Heavy libraries are installed apart, as extras."""

import shlex
import sys
from importlib.util import find_spec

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


def missing(extra: str) -> str | None:
    """What is lacking and how to add it, unless the extra is all there."""
    absent = ", ".join(name for name in _LIBRARIES[extra] if find_spec(name) is None)
    if not absent:
        return None
    # Pip finds the package installed, wherever it came from, and fetches only what the extra adds.
    wanted = [f'"dragoman[{extra}]"', *[_TESTED_TORCH] * ("torch" in absent.split(", "))]
    return f"{absent}; run: {shlex.quote(sys.executable)} -m pip install {' '.join(wanted)}"


def require(extra: str, job: str) -> None:
    if lack := missing(extra):
        raise DragomanError(f"{job} needs {lack}")
