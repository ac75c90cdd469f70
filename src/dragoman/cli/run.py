"""`dragoman run`: a whole study from one file."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Json
from dragoman.cli.output import print_json
from dragoman.errors import DragomanError

log = logging.getLogger("dragoman")


def run(
    path: Annotated[
        Path, typer.Argument(metavar="STUDY.toml", help="Corpora, systems, test sets and metrics.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FOLDER", help="Default: STUDY.study, beside the file."),
    ] = None,
    corpora: Annotated[
        list[str] | None,
        typer.Option("--corpus", metavar="NAME=CORPUS", help="Use this one in its place. May be repeated."),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option("--minutes", metavar="N", min=0.01, help="For each network without its own limit."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list the steps, and which are cached.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option("--jobs", metavar="N", min=1, help="Steps at once. Default: by the cores.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Of a running Dask cluster.")
    ] = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Start workers as Slurm jobs.")] = False,
    as_json: Json = False,
) -> None:
    """Train, translate and score a grid of systems, and write one report."""
    from dragoman.experiment import runner
    from dragoman.experiment.scheduler import ComputeOptions
    from dragoman.experiment.study_file import read_study

    if scheduler and slurm:
        raise DragomanError("--slurm starts a cluster of its own; leave out --scheduler")
    study = read_study(path, corpora or ())
    study.minutes = minutes or study.minutes
    grid, root = runner.build_grid(study, path), (out or path.with_suffix(".study")).resolve()
    if dry_run:
        steps = runner.plan_steps(grid, root)
        if as_json:
            print_json(
                {"steps": [{"title": title, "kind": kind, "cached": done} for title, kind, done in steps]}
            )
        else:
            print("\n".join(f"{'cached' if done else 'run':<8}{title}" for title, _, done in steps))
        return
    try:
        found = runner.run_study(
            grid, root, ComputeOptions(jobs, study.threads, scheduler, study.slurm if slurm else None)
        )
    except KeyboardInterrupt:
        log.warning("Stopped. Run the same command to go on.")
        raise
    if found.results and as_json:
        figures = json.loads((found.results / "results.json").read_bytes())
        print_json(
            figures
            | {
                "report": str(found.results / "report.html"),
                "campaign": found.campaign and str(found.campaign),
            }
        )
    elif found.results:
        print(
            f"{(found.results / 'summary.txt').read_text('utf-8')}\nReport    {found.results / 'report.html'}"
        )
        if found.campaign:
            print(f"Campaign  dragoman review serve {found.campaign}")
    if found.failures:
        title, cause = next(iter(found.failures.items()))
        raise DragomanError(f"steps failed ({len(found.failures)}). {title}: {cause}")
