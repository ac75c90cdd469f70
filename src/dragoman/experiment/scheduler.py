"""Handing a study's steps to Dask."""

import functools
import logging
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dragoman.errors import DragomanError
from dragoman.experiment.steps import (
    LOG_FILE,
    FileDigests,
    Step,
    StepOutcome,
    StepTask,
    read_record,
    step_folder,
)
from dragoman.experiment.study_file import SlurmConfig
from dragoman.util.environment import require_extra
from dragoman.util.progress import track_progress
from dragoman.util.threads import thread_count

log = logging.getLogger("dragoman")

SKIPPED = "it needs a step that failed"
_USUAL_JOBS = 4


class ComputeOptions(NamedTuple):
    jobs: int | None = None
    threads: int = 1  # for each
    scheduler: str | None = None
    slurm: SlurmConfig | None = None


def find_cached(
    root: Path, steps: Mapping[str, Step], contents: FileDigests, known: Mapping[str, StepOutcome]
) -> dict[str, StepOutcome]:
    """`known`, with each step that has been done on the very same inputs."""
    found = dict(known)
    for name, step in steps.items():
        if all(part.step in found for part in step.inputs.values()):
            folder = step_folder(
                root, step, contents.of(step), {role: found[part.step] for role, part in step.inputs.items()}
            )
            if record := read_record(folder):
                found[name] = StepOutcome(str(folder), record)
    return found


class _Job:
    """What a worker is sent. It needs only Dragoman, and the same folders."""

    def __init__(
        self, root: Path, step: Step, contents: dict[str, str], known: dict[str, StepOutcome]
    ) -> None:
        self._root, self._step, self._contents, self._known = root, step, contents, known

    def __call__(self, *earlier: StepOutcome) -> StepOutcome:
        step, root = self._step, self._root
        inputs = self._known | dict(
            zip((role for role in step.inputs if role not in self._known), earlier, strict=True)
        )
        if not all(outcome.record for outcome in inputs.values()):
            return StepOutcome(error=SKIPPED)
        if not root.is_dir():
            return StepOutcome(error=f"a worker cannot see {root}; put it on a disk that all share")
        if record := read_record(folder := step_folder(root, step, self._contents, inputs)):
            return StepOutcome(str(folder), record)
        folder.mkdir(parents=True, exist_ok=True)
        paths = {role: f"{inputs[role].folder}/{part.name}" for role, part in step.inputs.items()}
        task = StepTask(step.title, step.kind, str(folder), step.settings, paths, step.places)
        command, environment = (
            [sys.executable, "-P", "-m", "dragoman.experiment.worker"],
            {"OPENBLAS_NUM_THREADS": "1", **os.environ},
        )
        with (
            (folder / LOG_FILE).open("ab") as notes,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=notes, env=environment
            ) as process,
        ):
            assert process.stdin and process.stdout
            process.stdin.write(msgspec.json.encode(task) + b"\n")
            process.stdin.flush()
            said = process.stdout.read().decode(errors="replace").strip()
            process.wait()
        if record := read_record(folder):
            return StepOutcome(str(folder), record)
        return StepOutcome(
            str(folder), error=said or f"it ended with status {process.returncode}; see {folder / LOG_FILE}"
        )


Compute = Callable[[Mapping[str, Any], Callable[[str, StepOutcome], None]], None]


def run_steps(
    root: Path,
    steps: Mapping[str, Step],
    contents: FileDigests,
    known: Mapping[str, StepOutcome],
    compute: Callable[[], Compute],
) -> dict[str, StepOutcome]:
    outcomes = find_cached(root, steps, contents, known)
    if not (waiting := {name: step for name, step in steps.items() if name not in outcomes}):
        return outcomes
    from dask.delayed import delayed

    tasks: dict[str, Any] = {}
    for name, step in waiting.items():
        ready = {role: outcomes[part.step] for role, part in step.inputs.items() if part.step in outcomes}
        earlier = (tasks[part.step] for role, part in step.inputs.items() if role not in ready)
        tasks[name] = delayed(_Job(root, step, contents.of(step), ready), pure=False)(
            *earlier, dask_key_name=f"{step.kind}-{uuid.uuid4().hex}"
        )
    with track_progress("Running", len(waiting)) as advance:

        def note(name: str, outcome: StepOutcome) -> None:
            outcomes[name] = outcome
            said = (
                f"{outcome.record.seconds:.0f} s"
                if outcome.record
                else f"{'Skipped' if outcome.error == SKIPPED else 'Failed'}, as {outcome.error}"
            )
            log.info(f"{steps[name].title}: {said}")
            advance(1)

        compute()(tasks, note)
    return outcomes


@contextmanager
def dask_at(where: ComputeOptions, root: Path) -> Iterator[Callable[[], Compute]]:
    """A cluster is reached only if there is work for it."""
    with ExitStack() as stack:

        @functools.cache
        def compute() -> Compute:
            if not (where.scheduler or where.slurm):
                return functools.partial(
                    _on_threads, where.jobs or max(1, thread_count(None) // where.threads)
                )
            return functools.partial(_on_cluster, _client(where, root, stack))

        yield compute


def _on_threads(jobs: int, tasks: Mapping[str, Any], note: Callable[[str, StepOutcome], None]) -> None:
    """Each thread waits for a step's process. No port is opened."""
    from dask.base import compute
    from dask.callbacks import Callback

    names = {task.key: name for name, task in tasks.items()}
    with Callback(posttask=lambda key, result, *state: note(names[key], result) if key in names else None):
        compute(*tasks.values(), scheduler="threads", num_workers=jobs, optimize_graph=False)


def _on_cluster(client: Any, tasks: Mapping[str, Any], note: Callable[[str, StepOutcome], None]) -> None:
    from distributed import as_completed

    names = dict(zip(client.compute(list(tasks.values()), optimize_graph=False), tasks, strict=True))
    for future in as_completed(names):
        try:
            outcome = future.result()
        except Exception as error:  # such as a step that has killed several workers
            outcome = StepOutcome(
                error=f"the cluster gave up on it ({type(error).__name__}: {str(error)[:200]})"
            )
        note(names[future], outcome)


def _client(where: ComputeOptions, root: Path, stack: ExitStack) -> Any:
    require_extra("cluster", "running on a cluster")
    from distributed import Client

    try:
        client = stack.enter_context(Client(where.scheduler or _slurm(where, root, stack), timeout=30))
    except (OSError, ValueError, RuntimeError) as error:
        raise DragomanError(
            f"the cluster cannot be reached ({error}); check its address and settings"
        ) from None
    if not client.nthreads():
        log.info("Waiting for the cluster's workers.")
    return client


def _slurm(where: ComputeOptions, root: Path, stack: ExitStack) -> Any:
    from dask_jobqueue import SLURMCluster

    assert where.slurm
    if not shutil.which("sbatch"):
        raise DragomanError("--slurm needs the program sbatch; run this on the cluster's login node")
    told = where.slurm
    cluster = SLURMCluster(
        cores=1,
        processes=1,
        job_cpu=where.threads,
        memory=told.memory,
        walltime=told.walltime,
        queue=told.queue,
        account=told.account,
        job_extra_directives=[f"--gres={told.gres}"] if told.gres else [],
        # Whoever reaches a scheduler can run code on its workers, so they share a key.
        security=True,
        shared_temp_directory=str(root),
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        | ({"host": told.host} if told.host else {}),
    )
    stack.enter_context(cluster).scale(jobs=where.jobs or _USUAL_JOBS)
    return cluster
