"""Hashes of what was written into an output, by which the next run can tell a person's edits."""

import hashlib
import itertools
import shutil
from pathlib import Path
from typing import Literal

import msgspec

from dragoman.storage import appearing, check_format, write_bytes

FORMAT = 1
FOLDER = ".dragoman"

Author = Literal["nobody", "machine", "insert", "person"]


class Entry(msgspec.Struct, frozen=True, array_like=True):
    source: str
    places: list[str]
    author: Author


class Record(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    input: str = ""
    maker: str | None = None  # the model and all else that decides its translations
    output: str = ""
    entries: list[Entry] = []
    copies: dict[str, str] = {}  # of a folder: the files that were copied as they are


def digest(content: str | bytes) -> str:
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def read_record(out: Path) -> Record | None:
    """A damaged one is as good as none: then nothing is overwritten."""
    try:
        record = msgspec.json.decode(_path(out).read_bytes(), type=Record)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    check_format(out, record.format, FORMAT)
    return record


def write_record(out: Path, record: Record) -> None:
    write_bytes(_path(out), msgspec.json.encode(record))


def keep_copy(out: Path) -> Path:
    names = (out.parent / FOLDER / f"{number}-{out.name}" for number in itertools.count(1))
    copy = next(name for name in names if not name.exists())
    with appearing(copy) as draft:
        shutil.copy2(out, draft)
    return copy


def _path(out: Path) -> Path:
    return out.parent / FOLDER / f"{out.name}.json"
