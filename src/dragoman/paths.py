"""The names that a user gives for files, and what is checked of an output's before any work."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from dragoman.errors import FileError

Name = str | PathLike[str]


def several(given: Name | Sequence[Name]) -> list[Name]:
    return [given] if isinstance(given, str | PathLike) else list(given)


def check_apart(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Not even `--force` lets a result replace what it is made from, or another result."""
    taken = {path.resolve() for path in inputs if path and not _is_stream(path)}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise FileError(path, "is an input or another output; give it another name")
        taken.add(path.resolve())


def _is_stream(path: Path) -> bool:
    """A terminal may well be both input and output."""
    return path == Path("-") or path.is_char_device()


def check_free(outputs: Sequence[Path], force: bool) -> None:
    check_apart(outputs)
    for path in outputs:
        if path.is_file() and not force:
            raise FileError(path, "exists; give another name, or add --force to replace it")


def check_page(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise FileError(path, "would be a page; end its name in .html")
