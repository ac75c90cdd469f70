"""A folder's twin: its documents translated, and its other files as they are."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dragoman.documents.formats import format_of, known_format
from dragoman.errors import FileError
from dragoman.progress import stage
from dragoman.translation.files.copying import Copier
from dragoman.translation.files.record import FOLDER
from dragoman.translation.files.summary import Summary

_NOT_CONTENT = frozenset([FOLDER, ".git", ".hg", ".svn"])
# Text by their ending, but read by programs or by lawyers.
_NOT_PROSE = ("robots.", "requirements", "cmakelists.", "license", "licence", "copying", ".", "~$")

TranslateFile = Callable[[Path, str, Path], None]


def mirror(
    folder: Path, out: Path, only: str | None, translate: TranslateFile, force: bool, summary: Summary
) -> None:
    """A file that fails is listed, and stops no other."""
    check_places(folder, out)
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
            with listing_errors(path, summary):
                if path not in kinds:
                    copier.copy(path, twin)
                elif path.suffix.lower() == ".pot" and not path.with_suffix(".po").exists():
                    translate(path, kinds[path], twin.with_suffix(".po"))
                else:
                    translate(path, kinds[path], twin)
            advance(1)


@contextmanager
def listing_errors(path: Path, summary: Summary) -> Iterator[None]:
    try:
        yield
    except FileError as error:
        summary.errors.append(str(error))
    except (PermissionError, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        summary.errors.append(f"{error.filename or path}: {error.strerror}")


def check_places(folder: Path, out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise FileError(out, "is a file, and a folder's translation is a folder; give -o another name")
    if out.resolve() in folder.resolve().parents:
        raise FileError(out, "holds the input, which could be overwritten; give -o a folder of its own")


def _kind(path: Path, wanted: str | None) -> str | None:
    kind = None if path.is_symlink() or path.name.lower().startswith(_NOT_PROSE[-2:]) else known_format(path)
    if kind == "xlsx" or (kind == "text" and path.name.lower().startswith(_NOT_PROSE)):
        return None
    kind = format_of(path) if kind == "text" else kind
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
