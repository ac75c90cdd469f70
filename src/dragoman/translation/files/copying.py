"""The files of an output folder that are no documents."""

import hashlib
import os
import shutil
from pathlib import Path
from typing import Self

from dragoman.storage import appearing, file_digest, write_bytes
from dragoman.translation.files.record import Record, keep_copy, read_record, write_record
from dragoman.translation.files.summary import Summary

_COPIES = "copied files"


class Copier:
    """A copy that a person has since replaced, such as a picture with translated text, stays."""

    def __init__(self, out: Path, force: bool, summary: Summary) -> None:
        self._out, self._force, self._summary = out, force, summary
        self._copies = dict((read_record(out / _COPIES) or Record()).copies)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._copies:
            write_record(self._out / _COPIES, Record(copies=self._copies))

    def copy(self, path: Path, twin: Path) -> None:
        if path.is_symlink():
            self._link(path, twin)
        elif not (twin.exists() and twin.samefile(path)) and self._makes_way(
            twin, content := _file_digest(path)
        ):
            with appearing(twin) as draft:
                shutil.copyfile(path, draft)
                draft.chmod(path.stat().st_mode & 0o777 | 0o200)
            self._copies[self._name(twin)] = content

    def put(self, data: bytes, twin: Path) -> None:
        self.withdraw(twin, only_link=True)
        if self._makes_way(twin, content := hashlib.sha256(data).hexdigest()[:16]):
            write_bytes(twin, data)
            self._copies[self._name(twin)] = content

    def withdraw(self, twin: Path, only_link: bool = False) -> None:
        """Removes a copy that nobody has changed. Writing through a link would change the original."""
        name = self._name(twin)
        if name in self._copies and (
            twin.is_symlink()
            or (not only_link and twin.is_file() and _file_digest(twin) == self._copies[name])
        ):
            twin.unlink()
            del self._copies[name]

    def _link(self, path: Path, twin: Path) -> None:
        if not os.path.lexists(twin):
            leaves = not Path(os.path.normpath(twin.absolute().parent / path.readlink())).is_relative_to(
                os.path.normpath(self._out.absolute())
            )
            twin.parent.mkdir(parents=True, exist_ok=True)
            twin.symlink_to(path.resolve() if leaves else path.readlink())
            self._copies[self._name(twin)] = ""

    def _makes_way(self, twin: Path, content: str) -> bool:
        name, found = self._name(twin), _file_digest(twin) if twin.exists() else None
        if found == content:
            self._copies[name] = content
        elif found not in (None, self._copies.get(name)):
            if not self._force:
                self._summary.notes += [f"{twin} was changed by a person, and is kept."] * (
                    content != self._copies.get(name)
                )
                return False
            keep_copy(twin)
        return found != content

    def _name(self, twin: Path) -> str:
        return os.fsencode(twin.relative_to(self._out).as_posix()).decode(errors="replace")


def _file_digest(path: Path) -> str:
    return file_digest(path)[:16]
