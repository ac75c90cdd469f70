"""The one rule for the files that a command writes.

An output is never one of the inputs. A file that exists is replaced only if it is the same command's earlier
result and nobody has changed it, or else with `--force`. Whatever Dragoman did not write is first kept
as a copy. A command's files appear together or not at all. Translated documents follow this rule in
`project`, which can also merge a person's changes.
"""

import filecmp
import hashlib
import itertools
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
import portalocker

from dragoman.errors import FileError
from dragoman.util.options import option
from dragoman.util.staging import StagedFile, clean_up_staging, publish_together
from dragoman.util.storage import atomic_path, deferred_files, file_digest, is_device

log = logging.getLogger("dragoman")

STATE_FOLDER = ".dragoman"
_MAX_NAME_BYTES = 240  # This leaves room for a backup's number.


def overwrite_hint() -> str:
    """Return the end of an error message about an output that must not be overwritten."""
    return f"give another name, or add {option('--force', True)}, which keeps a copy"


class OutputGuard:
    """Checks a command's outputs before any work. They are then written inside `transaction`."""

    def __init__(
        self,
        command: str,
        paths: Iterable[Path | None],
        inputs: Iterable[Path | None] = (),
        force: bool = False,
        *,
        is_data: bool = False,
        in_place: bool = False,
    ) -> None:
        """Refuse any of `paths` that the command may not write.

        Other work may rest on data, such as a test set, so with `is_data` even its own command needs `force`.
        A command that can work `in_place` may replace an input with `force`, and always keeps a copy of it.
        """
        outputs = [path for path in paths if path and not _is_stream(path)]
        self._command = command
        self._inputs = [path for path in inputs if path and not _is_stream(path)]
        check_distinct_paths(outputs, () if in_place and force else self._inputs)
        self._identities = set(map(_identity, self._inputs))
        was_interrupted = _clean_up_beside(outputs)
        may_replace_own = not is_data or was_interrupted
        self._targets = [path.resolve() for path in outputs]
        for path in outputs:
            digest = _content_digest(path)
            if digest and not force and not (may_replace_own and _is_own(command, path, digest)):
                raise FileError(path, f"exists; {overwrite_hint()}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold back the outputs that the block writes, and publish them when it ends without an error."""
        deferred: dict[Path, StagedFile | None] = dict.fromkeys(self._targets)
        token = deferred_files.set(deferred)
        try:
            yield
            deferred_files.set(None)
            self._publish([staged for staged in deferred.values() if staged])
        finally:
            deferred_files.reset(token)
            for staged in filter(None, deferred.values()):
                staged.discard()

    def _publish(self, files: list[StagedFile]) -> None:
        if not files:
            return
        for staged in files:
            staged.finish(staged.path.stat().st_mode & self._allowed_mode())
        digests = [file_digest(staged.path) if staged.path.is_file() else "" for staged in files]
        with _ledger_lock():
            for staged, new in zip(files, digests, strict=True):
                old = _content_digest(staged.target)
                is_input = _identity(staged.target) in self._identities
                was_own = not is_input and _is_own(self._command, staged.target, old)
                if old and old != new and not was_own:
                    back_up_with_warning(staged.target)
                # Both count as its own, since a kill may leave either.
                _record_in_ledger(self._command, staged.target, [new, old] if was_own else [new])
            publish_together(files)

    def _allowed_mode(self) -> int:
        """Return a mask of permissions, so that what is made from a private file is private too."""
        mode = 0o777
        for path in filter(Path.is_file, self._inputs):
            if not path.stat().st_mode & 0o004:
                mode &= path.stat().st_mode | 0o700
        return mode


def _clean_up_beside(outputs: Iterable[Path]) -> bool:
    """Remove what killed runs left beside the outputs. Tell whether there was anything."""
    was_interrupted = False
    for folder in {path.resolve().parent for path in outputs}:
        was_interrupted |= clean_up_staging(folder)
        was_interrupted |= clean_up_staging(folder / STATE_FOLDER)
    return was_interrupted


def check_distinct_paths(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse a result that would replace what it is made from, or another result."""
    taken = set(map(_identity, inputs))
    for path in outputs:
        if _identity(path) in taken:
            raise FileError(path, "is an input or another output; give it another name")
        taken.add(_identity(path))


def back_up(path: Path, folder: Path | None = None, name: str | None = None) -> Path:
    """Copy a file into `.dragoman` beside it, or into `folder`, as 1-NAME, 2-NAME and so on."""
    name = name or path.name
    while len(os.fsencode(name)) > _MAX_NAME_BYTES:
        name = name[1:]
    for number in itertools.count(1):
        copy = (folder or path.parent / STATE_FOLDER) / f"{number}-{name}"
        if not copy.exists():
            with atomic_path(copy) as temporary:
                shutil.copyfile(path, temporary)
                temporary.chmod(path.stat().st_mode & 0o777 | 0o600)
            break
        if filecmp.cmp(copy, path, shallow=False):
            break
    return copy


def remove_with_backup(command: str, path: Path) -> None:
    """Remove a file that stands in a command's way, and keep a copy unless it is the command's own."""
    digest = _content_digest(path)
    if digest and not _is_own(command, path, digest):
        back_up_with_warning(path)
    path.unlink(missing_ok=True)


def back_up_with_warning(path: Path, folder: Path | None = None) -> None:
    """Keep a copy of a file that is about to be replaced, and say where."""
    log.warning(f"{path} as it was before is kept as {back_up(path, folder)}.")


def _is_own(command: str, path: Path, digest: str) -> bool:
    """Tell whether the command wrote the file with this digest, by the ledger in the user's cache."""
    try:
        return bool(digest) and digest in _ledger_entry(command, path).read_text("ascii").split()
    except (OSError, ValueError):
        return False


def _record_in_ledger(command: str, path: Path, digests: Iterable[str]) -> None:
    """Note the digests of a command's result. Where that fails, the next run only has to ask for --force."""
    with suppress(OSError):
        entry = _ledger_entry(command, path)
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_text(" ".join(digests), "ascii")


def _ledger() -> Path:
    return Path(platformdirs.user_cache_dir("dragoman"), "outputs")


def _ledger_entry(command: str, path: Path) -> Path:
    return _ledger() / hashlib.sha256(os.fsencode(f"{command} {path.resolve()}")).hexdigest()[:32]


@contextmanager
def _ledger_lock() -> Iterator[None]:
    """Lock the ledger, so that two runs that end at once do not mix their files."""
    with ExitStack() as stack:
        with suppress(OSError):
            _ledger().mkdir(parents=True, exist_ok=True)
            portalocker.lock(stack.enter_context((_ledger() / "lock").open("a")), portalocker.LOCK_EX)
        yield


def _content_digest(path: Path) -> str:
    """Return a file's digest, or "" if there is nothing to lose, as in an empty file from `mktemp`."""
    return file_digest(path) if path.is_file() and path.stat().st_size else ""


def _identity(path: Path) -> object:
    """Return a value that is equal for two names of one file, through a link or by letter case."""
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _is_stream(path: Path) -> bool:
    """Tell whether a path is a stream such as a terminal, which may be both input and output."""
    return path == Path("-") or is_device(path)
