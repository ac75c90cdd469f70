"""`dragoman analyse`: the counts for a quote, and the checks on a finished translation."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dragoman.cli.console import fail_on_errors, print_json
from dragoman.cli.options import (
    EncodingOption,
    ForceOption,
    FormatOption,
    GlossaryOption,
    JsonOption,
    MemoryOption,
    OptionalSource,
    OptionalTarget,
    SeedOption,
    ThreadsOption,
    list_resource_files,
)


def analyse(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Files, folders or games. - is standard input.")
    ],
    memory: MemoryOption = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="Tell whether this model's drafts are likely to help."),
    ] = None,
    glossary: GlossaryOption = None,
    source: OptionalSource = None,
    target: OptionalTarget = None,
    count: Annotated[
        Literal["words", "characters", "segments"],
        typer.Option("--count", metavar="UNIT", help="Show the bands in words, characters or segments."),
    ] = "words",
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="F", help="Also save a .csv or .xlsx report.")
    ] = None,
    force: ForceOption = False,
    format: FormatOption = None,
    encoding: EncodingOption = None,
    seed: SeedOption = 1,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count words, repetitions and matches for a quote, and check translations."""
    from dragoman.analysis import job
    from dragoman.analysis.output import Measure, check_report_name, format_analysis, save_analysis
    from dragoman.util.outputs import OutputGuard

    if out:
        check_report_name(out)
    guard = OutputGuard("analyse", [out], [*inputs, *list_resource_files(glossary, memory)], force)
    analysis = job.analyse(
        inputs,
        memory=memory or (),
        model=model,
        glossary=glossary or (),
        source=source,
        target=target,
        format=format,
        encoding=encoding,
        seed=seed,
        threads=threads,
    )
    # A report that lacks a file would pass for the whole job.
    if out and not analysis.errors:
        with guard.transaction():
            save_analysis(analysis, out, Measure(count))
    if as_json:
        print_json(analysis.as_json())
    else:
        print(format_analysis(analysis, Measure(count)))
    fail_on_errors(analysis.errors, "counted")
