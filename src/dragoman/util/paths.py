"""The names that a user gives for files, and what is checked of an output's before any work."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from dragoman.errors import FileError

StrPath = str | PathLike[str]


def as_path_list(given: StrPath | Sequence[StrPath]) -> list[StrPath]:
    return [given] if isinstance(given, str | PathLike) else list(given)


def check_html_suffix(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise FileError(path, "would be a page; end its name in .html")
