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
from dragoman.util.staging import StagedFile, clean_up_staging, publish_together
from dragoman.util.storage import atomic_path, deferred_files, file_digest, is_device

log = logging.getLogger("dragoman")

STATE_FOLDER = ".dragoman"
REMEDY = "give another name, or add --force, which keeps a copy"
_LONGEST_NAME = 240  # bytes, which leaves room for a copy's number


class OutputGuard:
    """Checks a command's outputs before any work. They are then written inside `writing`."""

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
        """Other work may rest on data, such as a test set, so even its own command asks for `force`.

        A command that can work `in_place` may replace an input with `force`, and always keeps a copy of it.
        """
        named = [path for path in paths if path and not _is_stream(path)]
        self._command = command
        self._inputs = [path for path in inputs if path and not _is_stream(path)]
        check_distinct_paths(named, () if in_place and force else self._inputs)
        self._identities = set(map(_identity, self._inputs))
        folders = {path.resolve().parent for path in named}
        was_interrupted = [
            clean_up_staging(place) for folder in folders for place in (folder, folder / STATE_FOLDER)
        ]
        may_renew = not is_data or any(was_interrupted)
        self._found = {path.resolve(): _contents(path) for path in named}
        for path in named:
            contents = self._found[path.resolve()]
            if contents and not force and not (may_renew and _is_own(command, path, contents)):
                raise FileError(path, f"exists; {REMEDY}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold back the outputs that the block writes, and publish them when it ends without an error."""
        held: dict[Path, StagedFile | None] = dict.fromkeys(self._found)
        token = deferred_files.set(held)
        try:
            yield
            deferred_files.set(None)
            self._publish([draft for draft in held.values() if draft])
        finally:
            deferred_files.reset(token)
            for draft in filter(None, held.values()):
                draft.discard()

    def _publish(self, drafts: list[StagedFile]) -> None:
        if not drafts:
            return
        for draft in drafts:
            draft.finish(draft.path.stat().st_mode & self._readers())
        written = [file_digest(draft.path) if draft.path.is_file() else "" for draft in drafts]
        with _ledger_lock():
            for draft, new in zip(drafts, written, strict=True):
                old = _contents(draft.target)
                is_input = _identity(draft.target) in self._identities
                was_own = not is_input and _is_own(self._command, draft.target, old)
                if old and old != new and not was_own:
                    back_up_with_warning(draft.target)
                # Both count as its own, since a kill may leave either.
                _remember(self._command, draft.target, [new, old] if was_own else [new])
            publish_together(drafts)

    def _readers(self) -> int:
        """What is made from a private file is private too."""
        mode = 0o777
        for path in filter(Path.is_file, self._inputs):
            if not path.stat().st_mode & 0o004:
                mode &= path.stat().st_mode | 0o700
        return mode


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
    while len(os.fsencode(name)) > _LONGEST_NAME:
        name = name[1:]
    for number in itertools.count(1):
        copy = (folder or path.parent / STATE_FOLDER) / f"{number}-{name}"
        if not copy.exists():
            with atomic_path(copy) as draft:
                shutil.copyfile(path, draft)
                draft.chmod(path.stat().st_mode & 0o777 | 0o600)
            break
        if filecmp.cmp(copy, path, shallow=False):
            break
    return copy


def remove_with_backup(command: str, path: Path) -> None:
    """Remove a file that stands in a command's way, and keep a copy unless it is the command's own."""
    contents = _contents(path)
    if contents and not _is_own(command, path, contents):
        back_up_with_warning(path)
    path.unlink(missing_ok=True)


def back_up_with_warning(path: Path, folder: Path | None = None) -> None:
    """Keep a copy of a file that is about to be replaced, and say where."""
    log.warning(f"{path} as it was before is kept as {back_up(path, folder)}.")


def _is_own(command: str, path: Path, contents: str) -> bool:
    """Tell whether the command wrote the file with this digest, by the ledger in the user's cache."""
    try:
        return bool(contents) and contents in _ledger_entry(command, path).read_text("ascii").split()
    except (OSError, ValueError):
        return False


def _remember(command: str, path: Path, contents: Iterable[str]) -> None:
    """Note the digests of a command's result. Where that fails, the next run only has to ask for --force."""
    with suppress(OSError):
        entry = _ledger_entry(command, path)
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_text(" ".join(contents), "ascii")


def _ledger() -> Path:
    return Path(platformdirs.user_cache_dir("dragoman"), "outputs")


def _ledger_entry(command: str, path: Path) -> Path:
    return _ledger() / hashlib.sha256(os.fsencode(f"{command} {path.resolve()}")).hexdigest()[:32]


@contextmanager
def _ledger_lock() -> Iterator[None]:
    """Two runs that end at once must not mix their files."""
    with ExitStack() as stack:
        with suppress(OSError):
            _ledger().mkdir(parents=True, exist_ok=True)
            portalocker.lock(stack.enter_context((_ledger() / "lock").open("a")), portalocker.LOCK_EX)
        yield


def _contents(path: Path) -> str:
    """An empty file, such as one from `mktemp`, holds nothing to lose."""
    return file_digest(path) if path.is_file() and path.stat().st_size else ""


def _identity(path: Path) -> object:
    """Two names can be one file through a link, or through their letter case."""
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _is_stream(path: Path) -> bool:
    """A terminal may well be both input and output."""
    return path == Path("-") or is_device(path)
