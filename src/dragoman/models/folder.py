"""The model folder: `model.json`, and a subfolder with the engine's files.

A folder is a model exactly when it has `model.json`. That file names the subfolder, so putting a new one in
place switches from one whole model to another in a single step.
"""

import logging
import shutil
from pathlib import Path
from typing import Annotated, Any

import msgspec

from dragoman.engines.registry import ENGINES
from dragoman.errors import DamagedModelError, DragomanError, FileError
from dragoman.util.options import option
from dragoman.util.outputs import OutputGuard, remove_with_backup
from dragoman.util.storage import (
    atomic_path,
    atomic_text_file,
    check_format_version,
    file_digest,
    read_json,
    write_json,
)

log = logging.getLogger("dragoman")

# Format 2 stores a pretrained network in another int8 form, and allows one inside a combined model.
FORMAT = 2
MODEL_INFO_FILE = "model.json"
REPORT_FILE = "report.html"


class Evaluation(msgspec.Struct, frozen=True):
    """A model's scores on one dev or test set."""

    name: str
    role: str  # It is "dev" or "test".
    segments: int
    scores: dict[str, float]


class DataSummary(msgspec.Struct, frozen=True):
    """What became of the pairs that were given for training."""

    read: int
    dropped: dict[str, int]
    set_aside: int
    trained_on: int
    mono_lines: int
    fingerprints: dict[str, str]  # The SHA-256 of each prepared set.

    @property
    def unused(self) -> int:
        """Return the number of pairs that the engine had no time for."""
        return self.read - self.trained_on - self.set_aside - sum(self.dropped.values())


class Distillation(msgspec.Struct, frozen=True):
    """The teacher model whose translations a model learnt from."""

    fingerprint: str
    originals: bool  # The corpus's own translations were learnt too.


class Provenance(msgspec.Struct, frozen=True):
    """The published model that a model was built on."""

    name: str
    licence: str | None  # It is None for a model that is not in the catalogue.


class Baseline(msgspec.Struct, frozen=True):
    """A system that the automatic choice compared, scored on the same pairs as the model."""

    name: str
    evaluations: list[Evaluation]


class Calibration(msgspec.Struct, frozen=True):
    """How an engine's confidence fits one model. Each pair is a slope and a bias, in log-odds."""

    sentence: tuple[float, float]
    word: tuple[float, float]
    typical: float  # the mean confidence of the held-out translations


class ModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    """The contents of `model.json`."""

    format: int = FORMAT
    source: str | None  # Some imported models do not know their languages.
    target: str | None
    engine: str
    settings: dict[str, Any] = {}
    seed: int | None = None
    minutes: float | None = None
    steps: int | None = None
    base: str | None = None  # The SHA-256 of the engine's files in the model that was fine-tuned.
    built_on: Provenance | None = None
    teacher: Distillation | None = None
    choice: str | None = None  # Why the automatic choice kept this engine.
    data: DataSummary | None = None
    evaluations: list[Evaluation] = []
    baselines: list[Baseline] = []
    confidence: Calibration | None = None  # Without one, the engine's own scale is used.
    engine_folder: Annotated[str, msgspec.Meta(pattern=r"\A[a-z]+(-[0-9]+)?\Z")] = ""
    files: dict[str, int] = {}  # Each file's size shows an incomplete copy.
    digests: dict[str, str] = {}  # Each file's SHA-256. Older models have none.

    def baselines_on(self, evaluation: Evaluation) -> list[tuple[str, Evaluation]]:
        """Return the name and the scores of each baseline that was scored on the same set."""
        return [
            (baseline.name, other)
            for baseline in self.baselines
            for other in baseline.evaluations
            if (other.role, other.name) == (evaluation.role, evaluation.name)
        ]


class _Version(msgspec.Struct):
    format: int


def read_model_info(folder: Path) -> ModelInfo:
    """Read a model folder's `model.json`, and refuse a format that is newer than this release."""
    path = folder / MODEL_INFO_FILE
    if not path.is_file():
        problem = (
            f"is not a model, as it has no {MODEL_INFO_FILE}" if folder.exists() else "no such model folder"
        )
        raise FileError(folder, f"{problem}; name the folder that `dragoman train --out` made")
    check_format_version(folder, read_json(path, _Version).format, FORMAT)
    return read_json(path, ModelInfo)


def engine_files(folder: Path, info: ModelInfo) -> Path:
    """Return the engine's subfolder, once its files are known to be all there."""
    for name, size in info.files.items():
        path = folder / info.engine_folder / name
        if not path.is_file() or path.stat().st_size != size:
            raise FileError(path, "is missing or incomplete; copy the whole model folder again")
    return folder / info.engine_folder


def verify_files(folder: Path, info: ModelInfo) -> None:
    """Read all of a model, and refuse it if the contents of any file have changed."""
    files = engine_files(folder, info)
    for name, digest in info.digests.items():
        if file_digest(files / name) != digest:
            raise DamagedModelError(files / name)
    if info.files and not info.digests:
        log.info(f"{folder} has no checksums, so only the sizes of its files are verified.")


def part_files(folder: Path, info: ModelInfo, engine: str) -> Path | None:
    """Return the files of this engine, if the model is of that engine or has it as a part."""
    has_part = any(name.startswith(f"{engine}/") for name in info.files)
    if info.engine in ENGINES and ENGINES[info.engine].parts and has_part:
        return engine_files(folder, info) / engine
    return engine_files(folder, info) if info.engine == engine else None


def check_destination(out: Path, force: bool) -> None:
    """Refuse a path to which a model cannot be written without harm."""
    remedy = f"choose another {option('--out')}"
    if out.exists() and not out.is_dir():
        raise FileError(out, f"is a file, and a model is a folder; {remedy}")
    if out.is_dir() and any(out.iterdir()) and not force:
        holds = "a model" if (out / MODEL_INFO_FILE).exists() else "other files"
        raise FileError(out, f"holds {holds} already; {remedy}, or add {option('--force', True)}")


def publish_model(files: Path, info: ModelInfo, out: Path, report: str | None = None) -> ModelInfo:
    """Move an engine's files into `out`. Of what was there, only an earlier model's own files are removed."""
    sizes = {
        path.relative_to(files).as_posix(): path.stat().st_size for path in files.rglob("*") if path.is_file()
    }
    digests = {name: file_digest(files / name) for name in sorted(sizes)}
    name = _unused_subfolder(out, info.engine)
    info = msgspec.structs.replace(
        info, engine_folder=name, files=dict(sorted(sizes.items())), digests=digests
    )
    if not out.exists():
        with atomic_path(out) as staged:
            staged.mkdir()
            files.rename(staged / name)
            write_json(staged / MODEL_INFO_FILE, info)
        _write_report(out, report)
        return info
    try:
        replaced = read_model_info(out).engine_folder
    except DragomanError:
        replaced = ""
        remove_with_backup("train", out / MODEL_INFO_FILE)
    shutil.move(files, out / name)
    if replaced:  # A report never outlives the model that it describes.
        remove_with_backup("train", out / REPORT_FILE)
    write_json(out / MODEL_INFO_FILE, info)
    _write_report(out, report)
    if replaced and replaced != name:
        shutil.rmtree(out / replaced, ignore_errors=True)
    return info


def _unused_subfolder(out: Path, engine: str) -> str:
    """Choose a new name, since an earlier model's subfolder must stay until `model.json` is replaced."""
    name = engine
    number = 1
    while (out / name).exists():
        number += 1
        name = f"{engine}-{number}"
    return name


def _write_report(out: Path, report: str | None) -> None:
    if report:
        with (
            OutputGuard("train", [out / REPORT_FILE], force=True).transaction(),
            atomic_text_file(out / REPORT_FILE) as file,
        ):
            file.write(report)
