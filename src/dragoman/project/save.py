"""An output folder's other files: copies of the source's, and those that a game needs."""

import hashlib
import os
import shutil
from collections.abc import Collection
from pathlib import Path

from dragoman.project.store import ProjectStore
from dragoman.util.outputs import back_up
from dragoman.util.storage import atomic_path, file_digest

Content = Path | bytes  # a file to copy, or what was made for the output

_DIGEST_LENGTH = 16


class Copier:
    """One that a person has since replaced, such as a picture with translated text, stays."""

    def __init__(self, store: ProjectStore, base: Path, force: bool) -> None:
        """`base` is the folder of the outputs, as a resolved path."""
        self._store, self._base, self._force = store, base, force
        self._prefix = base.relative_to(store.root)
        self._known = store.copies(self._prefix.as_posix())
        self._before = dict(self._known)

    def expect(self, path: Path, content: Content) -> str:
        """Note the contents that are about to be written, so that a kill cannot make them a person's."""
        contents = _digest(content)
        self._note(path, {*self._known.get(self._name(path), ()), contents}, content)
        return contents

    def commit(self) -> None:
        """Put on the disk what `expect` has noted."""
        self._store.commit()

    def put(self, path: Path, content: Content, contents: str) -> str | None:
        """Write a file that `expect` has the digest of. Return what the user should be told, if anything."""
        target = self._base / path
        if isinstance(content, Path) and content.is_symlink():
            self._link(content, target)
            return None
        if isinstance(content, bytes):
            self.withdraw(path, only_link=True)
        elif target.exists() and target.samefile(content):
            return None
        found = _file_digest(target) if target.exists() else None
        known = self._known[self._name(path)]
        note = None
        if found is not None and found not in known:
            if not self._force:
                self._note(path, {contents}, content)
                is_news = self._before.get(self._name(path)) != {contents}
                return "was changed by a person, and is kept" if is_news else None
            note = f"as it was before is kept as {back_up(target, self._store.folder)}"
        if found != contents:
            _write(target, content)
        self._note(path, {contents}, content)
        return note

    def withdraw(self, path: Path, only_link: bool = False) -> None:
        """Remove a copy that nobody has changed. Writing through a link would change the original."""
        target, known = self._base / path, self._known.get(self._name(path), set())
        is_untouched = not only_link and target.is_file() and _file_digest(target) in known
        if known and (target.is_symlink() or is_untouched):
            target.unlink()

    def generated(self, but: Collection[Path]) -> list[Path]:
        """List the files that earlier runs made for a game, and that nobody has changed."""
        made = self._store.copies(self._prefix.as_posix(), only_generated=True)
        paths = {Path(name).relative_to(self._prefix): digests for name, digests in made.items()}
        return [
            path
            for path, digests in paths.items()
            if path not in but
            and (self._base / path).is_file()
            and _file_digest(self._base / path) in digests
        ]

    def _note(self, path: Path, digests: set[str], content: Content) -> None:
        name = self._name(path)
        if self._known.get(name) != digests or isinstance(content, bytes):
            self._known[name] = digests
            self._store.set_copy(name, digests, isinstance(content, bytes))

    def _link(self, link: Path, target: Path) -> None:
        if os.path.lexists(target):
            return
        leads_to = Path(os.path.normpath(target.parent / link.readlink()))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(link.readlink() if leads_to.is_relative_to(self._base) else link.resolve())

    def _name(self, path: Path) -> str:
        return (self._prefix / path).as_posix()


def is_untouched_copy(store: ProjectStore, name: str, path: Path) -> bool:
    """Tell whether an earlier run only copied a file, as it does under another `--format`."""
    return _file_digest(path) in store.copy_digests(name)


def _write(target: Path, content: Content) -> None:
    with atomic_path(target) as draft:
        if isinstance(content, bytes):
            draft.write_bytes(content)
        else:
            shutil.copyfile(content, draft)
            draft.chmod(content.stat().st_mode & 0o777 | 0o200)


def _digest(content: Content) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]
    return "" if content.is_symlink() else _file_digest(content)


def _file_digest(path: Path) -> str:
    return file_digest(path)[:_DIGEST_LENGTH]
