"""The folder beside the model's where unfinished work waits, so that the same command can resume it."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import portalocker

from dragoman.errors import DragomanError, FileError

log = logging.getLogger("dragoman")

_LOCK = "dragoman.lock"


@contextmanager
def workshop(out: Path, job: str) -> Iterator[Path]:
    """A folder for the job with this fingerprint. It is removed when the block ends without an error."""
    out = out.resolve()
    root = out.with_name(f"{out.name}.unfinished")
    if root.exists() and not (root / _LOCK).exists() and (root.is_file() or any(root.iterdir())):
        raise FileError(root, "is in the way, and is not Dragoman's; move it, or choose another --out")
    root.mkdir(parents=True, exist_ok=True)
    with (root / _LOCK).open("a") as lock:
        try:
            portalocker.lock(lock, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            raise FileError(out, "is being made by another run; wait, or choose another --out") from None
        folder = root / f"job-{job}"
        if folder.exists():
            log.info("Resuming the unfinished work in %s.", root.name)
        _discard(root, keep=folder)
        folder.mkdir(exist_ok=True)
        try:
            yield folder
        except DragomanError:
            if not any(folder.iterdir()):  # refused before any work
                shutil.rmtree(root, ignore_errors=True)
            raise
        _discard(root, keep=None)
    shutil.rmtree(root, ignore_errors=True)


def _discard(root: Path, keep: Path | None) -> None:
    for folder in [*root.glob("discarded-*"), *root.glob("job-*")]:
        if folder != keep:
            # Renamed first: half a job must never be resumed.
            shutil.rmtree(
                folder.rename(root / f"discarded-{folder.name.rpartition('-')[2]}"), ignore_errors=True
            )
