"""The names that a user gives for files, and what is checked of an output's before any work."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from dragoman.errors import FileError

Name = str | PathLike[str]


def several(given: Name | Sequence[Name]) -> list[Name]:
    return [given] if isinstance(given, str | PathLike) else list(given)


def check_page(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise FileError(path, "would be a page; end its name in .html")
