"""Listing the files in a folder of documents."""

import os
from collections.abc import Iterator
from pathlib import Path

from dragoman.util.outputs import STATE_FOLDER
from dragoman.util.staging import STAGING_SUFFIX

_IGNORED_FOLDERS = frozenset([STATE_FOLDER, ".git", ".hg", ".svn"])


def walk_files(folder: Path, out: Path) -> Iterator[Path]:
    """Yield a folder's files and links in sorted order.

    Links are not followed. If the output folder `out` lies inside `folder`, it is left out.
    """
    for root, folder_names, file_names in os.walk(folder, onerror=_raise_error):
        subfolders = [Path(root, name) for name in sorted(folder_names) if _is_content(name)]
        folder_names[:] = [
            path.name for path in subfolders if not path.is_symlink() and path.resolve() != out.resolve()
        ]
        files = [Path(root, name) for name in sorted(file_names)]
        yield from (path for path in files if path.is_symlink() or path.is_file())
        yield from filter(Path.is_symlink, subfolders)


def _is_content(folder_name: str) -> bool:
    return folder_name not in _IGNORED_FOLDERS and not folder_name.endswith(STAGING_SUFFIX)


def _raise_error(error: OSError) -> None:
    raise error
