"""A study's steps, and the folder that caches each result under a digest of all that went into it."""

import glob
import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from dragoman.errors import DragomanError, FileError
from dragoman.experiment.study_file import describe_unknown
from dragoman.models.ref import ModelRef
from dragoman.util.storage import check_format_version, file_digest, read_json, write_json

FORMAT = 1
RECORD_FILE = "done.json"
LOG_FILE = "log.txt"
_STUDY_INFO_FILE = "study.json"
_DIGEST_CACHE_FILE = "known-files.json"

# These are the prefixes of the usual artifacts.
PAIRS_PREFIX = "pairs."
MODEL_PREFIX = "model/"
OUTPUT_PREFIX = "output"


class Artifact(Struct, frozen=True):
    """The files of one step whose names have a common prefix, such as the two sides of a corpus."""

    step: str
    prefix: str


class Step(Struct, frozen=True):
    """One unit of work. Its inputs and paths are keyed by their role, such as `dev` or `teacher`.

    The roles and the settings are part of a stored digest, so a change to their spelling reruns the step.
    """

    title: str
    kind: str
    settings: dict[str, Any]
    inputs: dict[str, Artifact] = {}
    user_paths: dict[str, str] = {}  # Only the content of these files counts, and not where they are.

    @property
    def name(self) -> str:
        """Return the step's name within one run. Its folder has another, known once its inputs are made."""
        return f"{self.kind}-{digest_json([self.settings, self.inputs, self.user_paths])[:16]}"


class StepRecord(Struct, frozen=True):
    """The contents of `done.json`, which marks a step's folder as finished."""

    title: str
    files: dict[str, tuple[int, str]]  # the size and SHA-256 of each
    seconds: float
    cpu_seconds: float
    megabytes: float | None
    versions: dict[str, str]

    def digest_artifact(self, prefix: str) -> str:
        """Return one digest for all the files whose names have this prefix."""
        return digest_json(
            [
                [name.removeprefix(prefix), digest]
                for name, (_, digest) in self.files.items()
                if name.startswith(prefix)
            ]
        )


class StepOutcome(NamedTuple):
    """A step's record or its error. A failure is a value, so that the rest of the graph goes on."""

    folder: str = ""
    record: StepRecord | None = None
    error: str = ""


class StepTask(Struct, frozen=True):
    """A step whose inputs have been made, as it is sent to its worker process."""

    title: str
    kind: str
    folder: str
    settings: dict[str, Any]
    inputs: dict[str, str]  # the path of each artifact, up to the end of its prefix
    user_paths: dict[str, str]

    def side_file(self, role: str, side: str) -> Path:
        """Return the file of an input corpus's "source" or "target" side."""
        return Path(self.inputs[role] + self.settings[side])

    def corpus(self, role: str) -> str:
        """Return an input corpus as the prefix that the commands take."""
        return self.inputs[role].removesuffix(".")


class StepGraph:
    """A study's steps as they are collected. A step that is asked for twice is there once."""

    def __init__(self, languages: Mapping[str, str]) -> None:
        self._languages = languages
        self._steps: dict[str, Step] = {}
        self._being_resolved: list[tuple[str, str]] = []

    def add(
        self,
        prefix: str,
        title: str,
        kind: str,
        settings: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Artifact] | None = None,
        user_paths: Mapping[str, str] | None = None,
    ) -> Artifact:
        """Add a step, and return the artifact of it that has this prefix."""
        all_settings = {**self._languages, **(settings or {})}
        step = Step(title, kind, all_settings, dict(inputs or {}), dict(user_paths or {}))
        self._steps.setdefault(step.name, step)
        return Artifact(step.name, prefix)

    def steps_needed_for(self, artifacts: Iterable[Artifact]) -> dict[str, Step]:
        """Return the steps that lead to these artifacts, each after its inputs."""
        needed = {artifact.step for artifact in artifacts}
        for name, step in reversed(self._steps.items()):
            if name in needed:
                needed.update(artifact.step for artifact in step.inputs.values())
        return {name: step for name, step in self._steps.items() if name in needed}

    @contextmanager
    def resolving(self, kind: str, name: str, known: Collection[str]) -> Iterator[None]:
        """Guard the planning of a corpus or system against an unknown name, and against a cycle."""
        if name not in known:
            raise DragomanError(describe_unknown(kind, name, known))
        if (kind, name) in self._being_resolved:
            raise DragomanError(f"the {kind} '{name}' depends on itself; break the circle")
        self._being_resolved.append((kind, name))
        yield
        self._being_resolved.pop()


class _StudyInfo(Struct):
    format: int


def digest_json(value: object) -> str:
    """Return the SHA-256 of a value's JSON, which does not depend on the order of keys."""
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()


def check_folder(root: Path) -> None:
    """Refuse a folder that holds other files than a study's, or a study of a newer format."""
    info_path = root / _STUDY_INFO_FILE
    if info_path.is_file():
        check_format_version(root, read_json(info_path, _StudyInfo).format, FORMAT)
        return
    has_other_files = root.is_dir() and any(
        not path.name.startswith((".", _STUDY_INFO_FILE)) for path in root.iterdir()
    )
    # Another run may have claimed the folder, and begun to fill it, since the first look.
    if root.is_file() or (has_other_files and not info_path.exists()):
        raise FileError(root, "holds other files; choose another --out")


def claim_folder(root: Path) -> None:
    """Mark a folder as a study's."""
    if not (root / _STUDY_INFO_FILE).exists():
        write_json(root / _STUDY_INFO_FILE, _StudyInfo(FORMAT))


def step_folder(
    root: Path, step: Step, user_digests: Mapping[str, str], inputs: Mapping[str, StepOutcome]
) -> Path:
    """Return the folder of a step, which is named by its settings and the content of its inputs."""
    input_digests = {}
    for role, artifact in step.inputs.items():
        if record := inputs[role].record:
            input_digests[role] = record.digest_artifact(artifact.prefix)
    return root / "steps" / f"{step.kind}-{digest_json([step.settings, input_digests, user_digests])[:20]}"


def read_record(folder: Path) -> StepRecord | None:
    """Return a step's record, or None if it is unfinished or one of its files is missing or cut short."""
    try:
        record = msgspec.json.decode((folder / RECORD_FILE).read_bytes(), type=StepRecord)
        is_whole = all((folder / name).stat().st_size == size for name, (size, _) in record.files.items())
    except (OSError, ValueError):
        return None
    return record if is_whole else None


class FileDigests:
    """The digests of the user's files. A file that has not changed since the last run is not read again."""

    def __init__(self, root: Path) -> None:
        self._path = root / _DIGEST_CACHE_FILE
        self._stored = read_json(self._path, dict[str, str]) if self._path.exists() else {}
        self._current: dict[str, str] = {}

    def digest_user_paths(self, step: Step) -> dict[str, str]:
        """Return a digest for each of a step's user paths, by role."""
        return {role: self._digest_location(location) for role, location in step.user_paths.items()}

    def save(self) -> None:
        """Keep the digests that this run used, for the next run."""
        if self._current != self._stored:
            write_json(self._path, self._current)

    def _digest_location(self, location: str) -> str:
        files = _list_files(location)
        if not files:
            return location
        # A chain may join folders with services, which have only their names.
        services = [ref.name for ref in ModelRef.split(location) if not Path(ref.location).is_absolute()]
        return digest_json([services, [[name, self._digest_file(path)] for name, path in files]])

    def _digest_file(self, path: Path) -> str:
        status = path.stat()
        key = digest_json([ascii(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns])
        if key not in self._current:
            self._current[key] = self._stored.get(key) or file_digest(path)
        return self._current[key]


def _list_files(location: str) -> list[tuple[str, Path]]:
    """Return the files of a corpus or a model, each with as much of its name as matters."""
    files = []
    # A comma or a plus sign may separate two names, or may be a part of one.
    names = [location, *location.split(","), *(ref.name for ref in ModelRef.split(location))]
    for name in dict.fromkeys(names):
        path = Path(ModelRef.single(name).location)
        if not path.is_absolute():
            continue
        if path.is_dir():
            files += [(ascii(file.relative_to(path)), file) for file in sorted(path.rglob("*"))]
        else:
            matches = [path] if path.is_file() else sorted(path.parent.glob(f"{glob.escape(path.name)}.*"))
            files += [(ascii(file.name.partition(".")[2]), file) for file in matches]
    return [(name, file) for name, file in files if file.is_file()]
