"""Steps, and the folder that keeps their results by the content of all that went into them."""

import glob
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from dragoman.errors import FileError
from dragoman.util.storage import check_format_version, file_digest, read_json, write_json

FORMAT = 1
RECORD_FILE, LOG_FILE = "done.json", "log.txt"
_DESCRIPTION, _KNOWN_FILES = "study.json", "known-files.json"


class Artifact(Struct, frozen=True):
    """Those files of a step whose names begin so."""

    step: str
    name: str


class Step(Struct, frozen=True):
    title: str
    kind: str
    settings: dict[str, Any]
    inputs: dict[str, Artifact] = {}
    places: dict[str, str] = {}  # of the user's files, of which only the content counts

    @property
    def name(self) -> str:
        """Within one run. Its result's name is known only once its inputs are."""
        return f"{self.kind}-{digest_json([self.settings, self.inputs, self.places])[:16]}"


class StepRecord(Struct, frozen=True):
    title: str
    files: dict[str, tuple[int, str]]  # each one's size and SHA-256
    seconds: float
    cpu_seconds: float
    megabytes: float | None
    versions: dict[str, str]

    def digest_of(self, part: str) -> str:
        return digest_json(
            [[name.removeprefix(part), own] for name, (_, own) in self.files.items() if name.startswith(part)]
        )


class StepOutcome(NamedTuple):
    folder: str = ""
    record: StepRecord | None = None
    error: str = ""


class StepTask(Struct, frozen=True):
    """A step whose inputs are there."""

    title: str
    kind: str
    folder: str
    settings: dict[str, Any]
    inputs: dict[str, str]  # the beginning of each part's paths
    places: dict[str, str]

    def file(self, role: str, side: str) -> Path:
        return Path(self.inputs[role] + self.settings[side])

    def corpus(self, role: str) -> str:
        return self.inputs[role].removesuffix(".")


class _Description(Struct):
    format: int


def digest_json(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()


def check_folder(root: Path) -> None:
    if (root / _DESCRIPTION).is_file():
        check_format_version(root, read_json(root / _DESCRIPTION, _Description).format, FORMAT)
    elif root.is_file() or (
        root.is_dir()
        and any(not one.name.startswith((".", _DESCRIPTION)) for one in root.iterdir())
        and not (root / _DESCRIPTION).exists()
    ):
        raise FileError(root, "holds other files; choose another --out")


def claim_folder(root: Path) -> None:
    if not (root / _DESCRIPTION).exists():
        write_json(root / _DESCRIPTION, _Description(FORMAT))


def step_folder(
    root: Path, step: Step, contents: Mapping[str, str], inputs: Mapping[str, StepOutcome]
) -> Path:
    parts = {
        role: record.digest_of(part.name)
        for role, part in step.inputs.items()
        if (record := inputs[role].record)
    }
    return root / "steps" / f"{step.kind}-{digest_json([step.settings, parts, contents])[:20]}"


def read_record(folder: Path) -> StepRecord | None:
    """None as well if a file of it has gone."""
    try:
        record = msgspec.json.decode((folder / RECORD_FILE).read_bytes(), type=StepRecord)
        return (
            record
            if all((folder / name).stat().st_size == size for name, (size, _) in record.files.items())
            else None
        )
    except (OSError, ValueError):
        return None


class FileDigests:
    """Digests of the user's files. One that has not been touched is not read again."""

    def __init__(self, root: Path) -> None:
        self._path = root / _KNOWN_FILES
        self._known = read_json(self._path, dict[str, str]) if self._path.exists() else {}
        self._seen: dict[str, str] = {}

    def of(self, step: Step) -> dict[str, str]:
        return {role: self._of_place(place) for role, place in step.places.items()}

    def _of_place(self, place: str) -> str:
        files = files_at(place)
        services = [part for part in place.split("+") if not Path(part.removeprefix("hub:")).is_absolute()]
        return (
            digest_json([services, [[name, self._of_file(path)] for name, path in files]]) if files else place
        )

    def _of_file(self, path: Path) -> str:
        status = path.stat()
        key = digest_json([ascii(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns])
        self._seen[key] = self._seen.get(key) or self._known.get(key) or file_digest(path)
        return self._seen[key]

    def save(self) -> None:
        if self._seen != self._known:
            write_json(self._path, self._seen)


def files_at(place: str) -> Sequence[tuple[str, Path]]:
    """Of a corpus or a model, each with as much of its name as matters. A service has none."""
    found = []
    # A comma or a plus sign parts two of them, or is a part of a name.
    for part in dict.fromkeys([place, *place.split(","), *place.split("+")]):
        if not (path := Path(part.removeprefix("hub:"))).is_absolute():
            continue
        if path.is_dir():
            found += [(ascii(one.relative_to(path)), one) for one in sorted(path.rglob("*")) if one.is_file()]
        else:
            beside = [path] if path.is_file() else sorted(path.parent.glob(f"{glob.escape(path.name)}.*"))
            found += [(ascii(one.name.partition(".")[2]), one) for one in beside if one.is_file()]
    return found
