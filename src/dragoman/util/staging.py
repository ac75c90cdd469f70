"""Drafts: files that are written beside their target, and take its name only once they are complete.

Each has a hidden folder with a lock that its process holds. A folder whose lock is free was left by a run
that was killed, and `tidy` removes it.
"""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec
import portalocker

STAGING_SUFFIX = ".dragoman-draft"
_LOCK, _OLD, _JOURNAL = f"lock{STAGING_SUFFIX}", f"old{STAGING_SUFFIX}", f"journal{STAGING_SUFFIX}"


class StagedFile:
    def __init__(self, target: Path) -> None:
        self.target = target.resolve()
        self.target.parent.mkdir(parents=True, exist_ok=True)
        lock = None
        while lock is None:  # Another run may tidy the folder away before it is locked.
            self.folder = Path(
                tempfile.mkdtemp(STAGING_SUFFIX, f".{self.target.name[:40]}-", self.target.parent)
            )
            lock = _lock(self.folder)
        self._lock = lock
        self.path = self.folder / self.target.name

    def finish(self, mode: int | None = None) -> None:
        """Put it on the disk, with the mode of the file that it replaces, or else with `mode`."""
        # Without this, a power cut could leave the new name on empty files.
        for path in (self.path, *self.path.rglob("*")):
            if path.is_file():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
        if self.target.is_file():
            shutil.copymode(self.target, self.path)
        elif mode is not None:
            self.path.chmod(mode)

    def hold_old(self) -> Path | None:
        """Give the target a second name, under which a change in its last moment can still be seen."""
        try:
            os.link(self.target, self.folder / _OLD)
        except OSError:  # There is no target, or the file system has no hard links.
            return None
        return self.folder / _OLD

    def publish(self) -> None:
        """Give it the target's name in one step."""
        if self.target.is_dir():
            self.target.rmdir()
        self.path.replace(self.target)

    def discard(self) -> None:
        """Remove the hidden folder, with whatever is still in it."""
        self._lock.close()
        shutil.rmtree(self.folder, ignore_errors=True)


class _Step(msgspec.Struct, frozen=True):
    """One file of a set that is published together."""

    folder: bytes
    name: bytes
    stamp: tuple[int, int]


def publish_together(drafts: Sequence[StagedFile]) -> None:
    """Publish all of the files or none. Old and new ones never stand side by side, even after a kill."""
    if len(drafts) == 1:
        drafts[0].publish()
        return
    steps = [
        _Step(os.fsencode(draft.folder), os.fsencode(draft.target.name), _stamp(draft.path))
        for draft in drafts
    ]
    # The set counts as unfinished for as long as the first folder has its journal.
    for draft in reversed(drafts):
        (draft.folder / _JOURNAL).write_bytes(msgspec.json.encode(steps))
    try:
        for draft in drafts:
            if draft.target.exists():
                draft.target.rename(draft.folder / _OLD)
        for draft in drafts:
            draft.publish()
        (drafts[0].folder / _JOURNAL).unlink()
    except BaseException:
        _roll_back(drafts[0].folder)
        raise


def clean_up_staging(folder: Path) -> bool:
    """Undo and remove what killed runs left in a folder. Tell whether there was anything."""
    was_interrupted = False
    for draft_folder in list(folder.glob(f".*{STAGING_SUFFIX}")):
        # Another user's draft is not ours to remove.
        with suppress(PermissionError):
            if not draft_folder.is_symlink() and draft_folder.is_dir() and (lock := _lock(draft_folder)):
                with lock:
                    _roll_back(draft_folder)
                shutil.rmtree(draft_folder, ignore_errors=True)
                was_interrupted = True
    return was_interrupted


def _lock(folder: Path) -> IO[str] | None:
    """Return the folder's lock, unless it is taken or the folder is gone."""
    try:
        file = (folder / _LOCK).open("a")
    except FileNotFoundError:
        return None
    with suppress(portalocker.AlreadyLocked):
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        if (folder / _LOCK).exists():
            return file
    file.close()
    return None


def _roll_back(folder: Path) -> None:
    try:
        steps = msgspec.json.decode((folder / _JOURNAL).read_bytes(), type=list[_Step])
    except (FileNotFoundError, msgspec.DecodeError):
        return
    # A journal can move a file only between a draft's folder and the folder around it.
    places = [(Path(os.fsdecode(step.folder)), Path(os.fsdecode(step.name)).name) for step in steps]
    if not places or any(not own.name.endswith(STAGING_SUFFIX) for own, _ in places):
        return
    first_journal = places[0][0] / _JOURNAL
    if not first_journal.exists():
        return
    for step, (own, name) in zip(steps, places, strict=True):
        target, draft = own.parent / name, own / name
        if own.exists() and not draft.exists() and target.exists() and _stamp(target) == step.stamp:
            target.rename(draft)
    for own, name in places:
        if (own / _OLD).exists() and not (own.parent / name).exists():
            (own / _OLD).rename(own.parent / name)
    first_journal.unlink()


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
