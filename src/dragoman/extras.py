"""Heavy libraries are installed apart, as extras."""

from importlib.util import find_spec

from dragoman.errors import DragomanError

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
    return (
        f'{absent}; in Dragoman\'s folder, run: pip install ".[{extra}]" -c constraints.txt'
        if absent
        else None
    )


def require(extra: str, job: str) -> None:
    if lack := missing(extra):
        raise DragomanError(f"{job} needs {lack}")
