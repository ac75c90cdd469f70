"""`dragoman run`: the steps, then the report of those that succeeded, and a campaign for raters."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
import portalocker

from dragoman.errors import DragomanError, FileError
from dragoman.experiment.design import Study, listed, unknown
from dragoman.experiment.grid import Grid, Run
from dragoman.experiment.running import SKIPPED, Where, cached, carry_out, dask_at
from dragoman.experiment.steps import (
    RECORD,
    Contents,
    Outcome,
    Part,
    Record,
    Step,
    check_folder,
    claim_folder,
    digest,
    finished,
)
from dragoman.text.lines import read_lines
from dragoman.util.outputs import FOLDER, announce_copy
from dragoman.util.storage import atomic_path, file_digest

RESULTS = "results"


class Planned(NamedTuple):
    title: str
    kind: str
    is_cached: bool


class Finished(NamedTuple):
    results: Path | None
    failures: dict[str, str]
    campaign: Path | None


def lay_out(study: Study, path: Path) -> Grid:
    try:
        grid = Grid(study)
        if review := study.review:
            from dragoman.human_eval import designing

            designing.new_design(designing.Asked(review.task, review.scale, review.tagset, review.ask), [])
            for what, names, known in (
                ("test set", listed(review.test or []), study.tests),
                ("system", review.systems, list(study.systems)),
            ):
                if strange := [name for name in names if name not in known]:
                    raise DragomanError(unknown(what, strange[0], known))
    except DragomanError as error:
        raise FileError(path, str(error).replace("--set ", "")) from None
    return grid


def plan(grid: Grid, root: Path) -> list[Planned]:
    check_folder(root)
    done = cached(root, grid.steps, Contents(root), {})
    return [Planned(step.title, step.kind, name in done) for name, step in grid.steps.items()]


def conduct(grid: Grid, root: Path, where: Where) -> Finished:
    check_folder(root)
    claim_folder(root)
    contents = Contents(root)
    with dask_at(where, root) as compute:
        outcomes = carry_out(root, grid.steps, contents, {}, compute)
        contents.save()
        failures = {
            grid.steps[name].title: one.error
            for name, one in outcomes.items()
            if one.error not in ("", SKIPPED)
        }
        runs = [run for run in grid.runs if outcomes[run.output.step].record]
        if not runs:
            return Finished(None, failures, None)
        step = _report_step(grid, runs, list(failures))
        report = carry_out(root, {step.name: step}, contents, outcomes, compute)[step.name]
    if report.error:
        return Finished(None, failures | {step.title: report.error}, None)
    with (root / ".lock").open("a") as lock:
        portalocker.lock(lock, portalocker.LOCK_EX)
        _publish(Path(report.folder), root / RESULTS)
        return Finished(
            root / RESULTS,
            failures,
            _campaign(grid, outcomes, root) if grid.study.review and not failures else None,
        )


def _report_step(grid: Grid, runs: list[Run], failed: list[str]) -> Step:
    study, inputs, rows = grid.study, dict[str, Part](), []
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
        (out / RECORD).exists()
        and (out / RECORD).read_bytes() == (made / RECORD).read_bytes()
        and finished(out)
    ):
        return
    before, now = (
        msgspec.json.decode((one / RECORD).read_bytes(), type=Record).files if (one / RECORD).exists() else {}
        for one in (out, made)
    )
    for name in sorted({*before, *now}):
        path, own = out / name, [files[name][1] for files in (before, now) if name in files]
        if path.resolve().is_relative_to(out.resolve()) and path.is_file() and file_digest(path) not in own:
            announce_copy(path, out.parent / FOLDER)
    for name in [*now, RECORD]:
        with atomic_path(out / name) as draft:
            shutil.copyfile(made / name, draft)
    for name in set(before) - set(now):
        if (out / name).resolve().is_relative_to(out.resolve()):
            (out / name).unlink(missing_ok=True)


def _campaign(grid: Grid, outcomes: Mapping[str, Outcome], root: Path) -> Path:
    """Other translations make another campaign, and the earlier one stays."""
    from dragoman.human_eval import designing, store
    from dragoman.metrics.comparison import Material

    review, (source, target) = grid.study.review, grid.languages.values()
    assert review
    tests, runs = listed(review.test or grid.study.tests), dict[str, dict[str, Run]]()
    for run in grid.runs:
        if run.test in tests and (not review.systems or run.system in review.systems):
            runs.setdefault(run.variant, {}).setdefault(run.test, run)

    def lines(part: Part, ending: str) -> list[str]:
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
    if not (path := root / f"review-{digest([review, sources, references, outputs])[:8]}.db").exists():
        material = Material(
            outputs | ({"reference": references} if review.with_reference else {}),
            {"reference": references},
            sources,
            labels,
        )
        asked = designing.Asked(
            review.task, review.scale, review.tagset, review.ask, source=source, target=target
        )
        raters = designing.parse_raters(
            ",".join(review.raters) if isinstance(review.raters, list) else str(review.raters)
        )
        design = designing.new_design(asked, list(material.outputs))
        store.create(path, designing.new_campaign(design, material, raters, review.sample, 1))
    return path
