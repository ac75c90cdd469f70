"""The errors that a user can cause, and can mend."""

from os import PathLike


class DragomanError(Exception):
    """A problem with the user's input or request. The message is one line: the cause, then the remedy."""


class FileError(DragomanError):
    """A problem in one file, at a line where that is known."""

    def __init__(self, path: str | PathLike[str], problem: str, line: int | None = None) -> None:
        place = f"{path}" if line is None else f"{path}, line {line}"
        super().__init__(f"{place}: {problem}")


class DamagedModelError(FileError):
    """A model's file that cannot be read as what it should be."""

    def __init__(self, path: str | PathLike[str]) -> None:
        super().__init__(path, "is damaged; copy or train the model again")
