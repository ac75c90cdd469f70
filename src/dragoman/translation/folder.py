"""The model folder: `model.json`, and a subfolder with the engine's files.

A folder is a model exactly when it has `model.json`. That file names the subfolder, so putting a new one in
place switches from one whole model to another in a single step.
"""

import itertools
import shutil
from pathlib import Path
from typing import Annotated, Any

import msgspec

from dragoman.errors import DragomanError, FileError
from dragoman.storage import appearing, check_format, read_json, write_json, writing_text

FORMAT = 1
COMBINED = "combined"
DESCRIPTION, REPORT = "model.json", "report.html"


class Evaluation(msgspec.Struct, frozen=True):
    name: str
    role: str  # "dev" or "test"
    segments: int
    scores: dict[str, float]


class DataSummary(msgspec.Struct, frozen=True):
    read: int
    dropped: dict[str, int]
    set_aside: int
    trained_on: int
    mono_lines: int
    fingerprints: dict[str, str]  # SHA-256 of each prepared set

    @property
    def unused(self) -> int:
        """Pairs that the engine had no time for."""
        return self.read - self.trained_on - self.set_aside - sum(self.dropped.values())


class Teaching(msgspec.Struct, frozen=True):
    fingerprint: str  # of the model whose translations were learnt from
    originals: bool  # whether the corpus's own were too


class ModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    source: str | None  # unknown for some imported models
    target: str | None
    engine: str
    settings: dict[str, Any] = {}
    seed: int | None = None
    minutes: float | None = None
    steps: int | None = None
    base: str | None = None  # SHA-256 of the engine's files in the model that was fine-tuned
    teacher: Teaching | None = None
    choice: str | None = None  # why `--engine auto` kept this engine
    data: DataSummary | None = None
    evaluations: list[Evaluation] = []
    engine_folder: Annotated[str, msgspec.Meta(pattern=r"\A[a-z]+(-[0-9]+)?\Z")] = ""
    files: dict[str, int] = {}  # the size of each, to notice an incomplete copy


class _Version(msgspec.Struct):
    format: int


def read_info(folder: Path) -> ModelInfo:
    path = folder / DESCRIPTION
    if not path.is_file():
        problem = f"is not a model, as it has no {DESCRIPTION}" if folder.exists() else "no such model folder"
        raise FileError(folder, f"{problem}; name the folder that `dragoman train --out` made")
    check_format(folder, read_json(path, _Version).format, FORMAT)
    return read_json(path, ModelInfo)


def engine_files(folder: Path, info: ModelInfo) -> Path:
    """The engine's subfolder, once its files are known to be all there."""
    for name, size in info.files.items():
        path = folder / info.engine_folder / name
        if not path.is_file() or path.stat().st_size != size:
            raise FileError(path, "is missing or incomplete; copy the whole model folder again")
    return folder / info.engine_folder


def part_files(folder: Path, info: ModelInfo, engine: str) -> Path | None:
    """Of this engine, if the model is one or has one."""
    if info.engine == COMBINED and engine in ("phrase", "transformer"):
        return engine_files(folder, info) / engine
    return engine_files(folder, info) if info.engine == engine else None


def check_destination(out: Path, force: bool) -> None:
    if out.exists() and not out.is_dir():
        raise FileError(out, "is a file, and a model is a folder; choose another --out")
    if out.is_dir() and any(out.iterdir()) and not force:
        holds = "a model" if (out / DESCRIPTION).exists() else "other files"
        raise FileError(out, f"holds {holds} already; choose another --out, or add --force")


def publish(files: Path, info: ModelInfo, out: Path, report: str | None = None) -> ModelInfo:
    """Move an engine's files into `out`. Of what was there, only an earlier model's own files are removed."""
    sizes = {
        path.relative_to(files).as_posix(): path.stat().st_size for path in files.rglob("*") if path.is_file()
    }
    names = itertools.chain([info.engine], (f"{info.engine}-{number}" for number in itertools.count(2)))
    name = next(name for name in names if not (out / name).exists())
    info = msgspec.structs.replace(info, engine_folder=name, files=dict(sorted(sizes.items())))
    if not out.exists():
        with appearing(out) as draft:
            draft.mkdir()
            files.rename(draft / name)
            _describe(draft, info, report)
        return info
    try:
        replaced = read_info(out).engine_folder
    except DragomanError:
        replaced = ""
    shutil.move(files, out / name)
    if replaced:  # A report never outlives the model that it describes.
        (out / REPORT).unlink(missing_ok=True)
    _describe(out, info, report)
    if replaced and replaced != name:
        shutil.rmtree(out / replaced, ignore_errors=True)
    return info


def _describe(folder: Path, info: ModelInfo, report: str | None) -> None:
    write_json(folder / DESCRIPTION, info)
    if report:
        with writing_text(folder / REPORT) as file:
            file.write(report)
