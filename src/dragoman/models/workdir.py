"""The folder beside the model's where unfinished work waits, so that the same command can resume it."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import portalocker

from dragoman.errors import DragomanError, FileError
from dragoman.util.options import option

log = logging.getLogger("dragoman")

_LOCK_FILE = "dragoman.lock"


@contextmanager
def open_workdir(out: Path, job: str) -> Iterator[Path]:
    """Lock and yield the folder for the job with this fingerprint. Success removes it; an error keeps it."""
    remedy = f"choose another {option('--out')}"
    out = out.resolve()
    root = out.with_name(f"{out.name}.unfinished")
    if root.exists() and not (root / _LOCK_FILE).exists() and (root.is_file() or any(root.iterdir())):
        raise FileError(root, f"is in the way, and is not Dragoman's; move it, or {remedy}")
    root.mkdir(parents=True, exist_ok=True)
    with (root / _LOCK_FILE).open("a") as lock:
        try:
            portalocker.lock(lock, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            raise FileError(out, f"is being made by another run; wait, or {remedy}") from None
        folder = root / f"job-{job}"
        if folder.exists():
            log.info("Resuming the unfinished work in %s.", root.name)
        folder.mkdir(exist_ok=True)
        for leftover in list(folder.rglob(".*")):  # A run was killed as it wrote these.
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            yield folder
        except DragomanError:
            if not any(folder.iterdir()):  # The job was refused before any work.
                folder.rmdir()
                if not any(root.glob("job-*")):
                    shutil.rmtree(root, ignore_errors=True)
            raise
        # Other jobs' work is kept until now, so that a mistyped command does not cost it.
        for job_folder in list(root.glob("job-*")):
            # It is renamed first, since half a job must never be resumed.
            discarded = Path(tempfile.mkdtemp(prefix="discarded-", dir=root))
            shutil.rmtree(job_folder.rename(discarded / "job"), ignore_errors=True)
    shutil.rmtree(root, ignore_errors=True)
