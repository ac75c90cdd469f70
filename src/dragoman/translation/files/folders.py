"""A folder's twin: its documents translated, and its other files as they are."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from dragoman.documents.formats import format_of, known_format
from dragoman.errors import FileError
from dragoman.progress import stage
from dragoman.storage import appearing
from dragoman.translation.files.record import FOLDER, Record, keep_copy, read_record, write_record
from dragoman.translation.files.summary import Summary

_NOT_CONTENT = frozenset([FOLDER, ".git", ".hg", ".svn"])
_COPIES = "copied files"
# Text by their ending, but read by programs or by lawyers.
_NOT_PROSE = ("robots.", "requirements", "cmakelists.", "license", "licence", "copying", ".", "~$")

TranslateFile = Callable[[Path, str, Path], None]


def mirror(
    folder: Path, out: Path, only: str | None, translate: TranslateFile, force: bool, summary: Summary
) -> None:
    """A file that fails is listed, and stops no other."""
    _check_places(folder, out)
    wanted = only and format_of(folder, only)
    copier = Copier(out, force, summary)
    paths = list(files_in(folder, out))
    kinds = {path: kind for path in paths if (kind := _kind(path, wanted))}
    if not kinds:
        raise FileError(
            folder, "holds no file of a format that can be translated; see `dragoman translate --help`"
        )
    with stage("Translating", len(paths)) as advance, copier:
        for path in paths:
            twin = out / path.relative_to(folder)
            try:
                if path not in kinds:
                    copier.copy(path, twin)
                elif path.suffix.lower() == ".pot" and not path.with_suffix(".po").exists():
                    translate(path, kinds[path], twin.with_suffix(".po"))
                else:
                    translate(path, kinds[path], twin)
            except FileError as error:
                summary.errors.append(str(error))
            except (PermissionError, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
                summary.errors.append(f"{error.filename or path}: {error.strerror}")
            advance(1)


def _check_places(folder: Path, out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise FileError(out, "is a file, and a folder's translation is a folder; give -o another name")
    if out.resolve() in folder.resolve().parents:
        raise FileError(out, "holds the input, which could be overwritten; give -o a folder of its own")


def _kind(path: Path, wanted: str | None) -> str | None:
    kind = None if path.is_symlink() or path.name.lower().startswith(_NOT_PROSE[-2:]) else known_format(path)
    if kind == "text" and path.name.lower().startswith(_NOT_PROSE):
        return None
    return "lines" if (kind, wanted) == ("text", "lines") else kind if wanted in (None, kind) else None


def files_in(folder: Path, out: Path) -> Iterator[Path]:
    """Links are not followed, and an output inside the folder is no part of it."""
    for root, folders, files in os.walk(folder, onerror=_refuse):
        here = [Path(root, name) for name in sorted(folders) if name not in _NOT_CONTENT]
        folders[:] = [path.name for path in here if not path.is_symlink() and path.resolve() != out.resolve()]
        paths = [*(Path(root, name) for name in sorted(files)), *filter(Path.is_symlink, here)]
        yield from (path for path in paths if path.is_symlink() or path.is_file())


def _refuse(error: OSError) -> None:
    raise error


class Copier:
    """A copy that a person has since replaced, such as a picture with translated text, stays."""

    def __init__(self, out: Path, force: bool, summary: Summary) -> None:
        self._out, self._force, self._summary = out, force, summary
        self._copies = dict((read_record(out / _COPIES) or Record()).copies)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._copies:
            write_record(self._out / _COPIES, Record(copies=self._copies))

    def copy(self, path: Path, twin: Path) -> None:
        if path.is_symlink():
            if not os.path.lexists(twin):
                twin.parent.mkdir(parents=True, exist_ok=True)
                twin.symlink_to(path.readlink())
            return
        if twin.exists() and twin.samefile(path):
            return
        name, content = (
            os.fsencode(twin.relative_to(self._out).as_posix()).decode(errors="replace"),
            _file_digest(path),
        )
        found = _file_digest(twin) if twin.exists() else None
        if found not in (None, content, self._copies.get(name)):
            if not self._force:
                self._summary.notes += [f"{twin} was changed by a person, and is kept."] * (
                    content != self._copies.get(name)
                )
                return
            keep_copy(twin)
        if found != content:
            with appearing(twin) as draft:
                shutil.copyfile(path, draft)
                draft.chmod(path.stat().st_mode & 0o777 | 0o200)
        self._copies[name] = content


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
