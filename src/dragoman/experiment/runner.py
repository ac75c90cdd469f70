"""`dragoman run`: the steps, then the report of those that succeeded, and a campaign for raters."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
import portalocker

from dragoman.errors import DragomanError, FileError
from dragoman.experiment.grid import StudyGrid, SystemRun
from dragoman.experiment.scheduler import SKIPPED, ComputeOptions, dask_at, find_cached, run_steps
from dragoman.experiment.steps import (
    RECORD_FILE,
    Artifact,
    FileDigests,
    Step,
    StepOutcome,
    StepRecord,
    check_folder,
    claim_folder,
    digest_json,
    read_record,
)
from dragoman.experiment.study_file import Study, as_list, describe_unknown
from dragoman.human_eval import creation
from dragoman.text.lines import read_lines
from dragoman.util.outputs import STATE_FOLDER, back_up_with_warning
from dragoman.util.storage import atomic_path, file_digest

RESULTS = "results"


class PlannedStep(NamedTuple):
    title: str
    kind: str
    is_cached: bool


class StudyOutcome(NamedTuple):
    results: Path | None
    failures: dict[str, str]
    campaign: Path | None


def build_grid(study: Study, path: Path) -> StudyGrid:
    try:
        grid = StudyGrid(study)
        if review := study.review:
            creation.new_design(
                creation.CampaignOptions(review.task, review.scale, review.tagset, review.ask), []
            )
            for what, names, known in (
                ("test set", as_list(review.test or []), study.tests),
                ("system", review.systems, list(study.systems)),
            ):
                if strange := [name for name in names if name not in known]:
                    raise DragomanError(describe_unknown(what, strange[0], known))
    except DragomanError as error:
        raise FileError(path, str(error).replace("--set ", "")) from None
    return grid


def plan_steps(grid: StudyGrid, root: Path) -> list[PlannedStep]:
    check_folder(root)
    done = find_cached(root, grid.steps, FileDigests(root), {})
    return [PlannedStep(step.title, step.kind, name in done) for name, step in grid.steps.items()]


def run_study(grid: StudyGrid, root: Path, where: ComputeOptions) -> StudyOutcome:
    check_folder(root)
    claim_folder(root)
    contents = FileDigests(root)
    with dask_at(where, root) as compute:
        outcomes = run_steps(root, grid.steps, contents, {}, compute)
        contents.save()
        failures = {
            grid.steps[name].title: one.error
            for name, one in outcomes.items()
            if one.error not in ("", SKIPPED)
        }
        runs = [run for run in grid.runs if outcomes[run.output.step].record]
        if not runs:
            return StudyOutcome(None, failures, None)
        step = _report_step(grid, runs, list(failures))
        report = run_steps(root, {step.name: step}, contents, outcomes, compute)[step.name]
    if report.error:
        return StudyOutcome(None, failures | {step.title: report.error}, None)
    with (root / ".lock").open("a") as lock:
        portalocker.lock(lock, portalocker.LOCK_EX)
        _publish(Path(report.folder), root / RESULTS)
        return StudyOutcome(
            root / RESULTS,
            failures,
            _campaign(grid, outcomes, root) if grid.study.review and not failures else None,
        )


def _report_step(grid: StudyGrid, runs: list[SystemRun], failed: list[str]) -> Step:
    study, inputs, rows = grid.study, dict[str, Artifact](), []
    for number, run in enumerate(runs):
        inputs |= {f"test {run.test}": grid.tests[run.test], f"output {number}": run.output}
        inputs |= {f"model {number}": run.trained} if run.trained else {}
        rows.append({key: getattr(run, key) for key in ("model", "variant", "seed", "wait", "test")})
    scoring = {
        key: getattr(study, key) for key in ("title", "metrics", "tokenise", "lowercase", "char_order")
    }
    return Step(
        "Score and report", "report", {**grid.languages, **scoring, "runs": rows, "failed": failed}, inputs
    )


def _publish(made: Path, out: Path) -> None:
    """Only what an earlier report put there is removed. A file that a person has changed is first copied."""
    if (
        (out / RECORD_FILE).exists()
        and (out / RECORD_FILE).read_bytes() == (made / RECORD_FILE).read_bytes()
        and read_record(out)
    ):
        return
    before, now = (
        msgspec.json.decode((one / RECORD_FILE).read_bytes(), type=StepRecord).files
        if (one / RECORD_FILE).exists()
        else {}
        for one in (out, made)
    )
    for name in sorted({*before, *now}):
        path, own = out / name, [files[name][1] for files in (before, now) if name in files]
        if path.resolve().is_relative_to(out.resolve()) and path.is_file() and file_digest(path) not in own:
            back_up_with_warning(path, out.parent / STATE_FOLDER)
    for name in [*now, RECORD_FILE]:
        with atomic_path(out / name) as draft:
            shutil.copyfile(made / name, draft)
    for name in set(before) - set(now):
        if (out / name).resolve().is_relative_to(out.resolve()):
            (out / name).unlink(missing_ok=True)


def _campaign(grid: StudyGrid, outcomes: Mapping[str, StepOutcome], root: Path) -> Path:
    """Other translations make another campaign, and the earlier one stays."""
    from dragoman.human_eval import creation, store
    from dragoman.metrics.evaluation_set import EvaluationSet

    review, (source, target) = grid.study.review, grid.languages.values()
    assert review
    tests, runs = as_list(review.test or grid.study.tests), dict[str, dict[str, SystemRun]]()
    for run in grid.runs:
        if run.test in tests and (not review.systems or run.system in review.systems):
            runs.setdefault(run.variant, {}).setdefault(run.test, run)

    def lines(part: Artifact, ending: str) -> list[str]:
        return read_lines(Path(outcomes[part.step].folder, part.name + ending), "utf-8")

    outputs = {
        name: [line for test in tests for line in lines(own[test].output, ".txt")]
        for name, own in runs.items()
        if len(own) == len(tests)
    }
    sources, references = (
        [line for test in tests for line in lines(grid.tests[test], side)] for side in (source, target)
    )
    labels = [test for test in tests for _ in lines(grid.tests[test], source)] if len(tests) > 1 else None
    if not outputs:
        raise DragomanError("no system of [review] has translated all of its test sets; give it fewer")
    if not (path := root / f"review-{digest_json([review, sources, references, outputs])[:8]}.db").exists():
        material = EvaluationSet(
            outputs | ({"reference": references} if review.with_reference else {}),
            {"reference": references},
            sources,
            labels,
        )
        asked = creation.CampaignOptions(
            review.task, review.scale, review.tagset, review.ask, source=source, target=target
        )
        raters = creation.parse_raters(
            ",".join(review.raters) if isinstance(review.raters, list) else str(review.raters)
        )
        design = creation.new_design(asked, list(material.hypotheses))
        store.create_store(path, creation.new_campaign(design, material, raters, review.sample, 1))
    return path
