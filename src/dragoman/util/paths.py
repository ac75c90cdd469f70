"""The names that a user gives for files, and what is checked of an output's before any work."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from dragoman.errors import FileError

StrPath = str | PathLike[str]


def as_path_list(paths: StrPath | Sequence[StrPath]) -> list[StrPath]:
    """Return a list of paths, whether the user gave one path or several."""
    return [paths] if isinstance(paths, str | PathLike) else list(paths)


def check_html_suffix(path: Path | None) -> None:
    """Refuse a name for a web page that a browser would not open as one."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise FileError(path, "would be a page; end its name in .html")


def printable(text: str) -> str:
    """Replace the bytes of a file's name that are no valid UTF-8, which no record or report could hold."""
    return text.encode(errors="surrogateescape").decode(errors="replace")
