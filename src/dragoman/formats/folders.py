"""TODO."""

import os
from collections.abc import Iterator
from pathlib import Path

from dragoman.util.outputs import STATE_FOLDER
from dragoman.util.staging import STAGING_SUFFIX as DRAFT_SUFFIX

_NOT_CONTENT = frozenset([STATE_FOLDER, ".git", ".hg", ".svn"])


def walk_files(folder: Path, out: Path) -> Iterator[Path]:
    """List a folder's files. Links are not followed, and an output inside the folder is no part of it."""
    for root, folders, files in os.walk(folder, onerror=_raise_error):
        here = [Path(root, name) for name in sorted(folders) if _is_content(name)]
        folders[:] = [path.name for path in here if not path.is_symlink() and path.resolve() != out.resolve()]
        paths = [*(Path(root, name) for name in sorted(files)), *filter(Path.is_symlink, here)]
        yield from (path for path in paths if path.is_symlink() or path.is_file())


def _is_content(name: str) -> bool:
    return name not in _NOT_CONTENT and not name.endswith(DRAFT_SUFFIX)


def _raise_error(error: OSError) -> None:
    raise error
