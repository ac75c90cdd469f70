"""`dragoman train`: from a parallel corpus to a model."""

import logging
import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import (
    CORPUS_HELP,
    Encoding,
    Force,
    Json,
    ModelOut,
    Seed,
    SourceLanguage,
    TargetLanguage,
    Threads,
)


def train(
    corpora: Annotated[list[str], typer.Argument(metavar="CORPUS", help=CORPUS_HELP)],
    source: SourceLanguage,
    target: TargetLanguage,
    out: ModelOut,
    engine: Annotated[str, typer.Option("--engine", metavar="NAME", help="auto or phrase.")] = "auto",
    dev: Annotated[
        str | None,
        typer.Option("--dev", metavar="CORPUS", help="Pairs to tune on. Default: some are set aside."),
    ] = None,
    tests: Annotated[
        list[str] | None,
        typer.Option(
            "--test",
            metavar="CORPUS",
            help="Pairs to score on; repeats. Default: set aside, unless --dev is given.",
        ),
    ] = None,
    mono: Annotated[
        list[Path] | None,
        typer.Option("--mono", metavar="FILE", help="More target text for the language model; repeats."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="A setting; repeats. lm_order, word_classes, min_words, max_words, max_ratio, "
            "max_phrase_length, lowercase, smoothing, reordering, distortion_limit, "
            "tuning (mira, mert or none), tuning_rounds.",
        ),
    ] = None,
    settings: Annotated[
        Path | None, typer.Option("--settings", metavar="F.toml", help="Settings in a file.")
    ] = None,
    threads: Threads = None,
    seed: Seed = 1,
    encoding: Encoding = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train, tune and test a model on a parallel corpus."""
    from dragoman.cli.summary import print_model
    from dragoman.training import pipeline
    from dragoman.training.settings import gather_settings

    try:
        info = pipeline.train(
            corpora,
            source=source,
            target=target,
            out=out,
            engine=engine,
            dev=dev,
            test=tests or (),
            mono=mono or (),
            settings=gather_settings(settings, assignments or ()),
            seed=seed,
            threads=threads,
            encoding=encoding,
            force=force,
        )
    except KeyboardInterrupt:
        logging.getLogger("dragoman").warning("Stopped. Run the same command to go on.")
        raise
    print_model(out, info, as_json)
    if not as_json:
        quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
        print(f'\nTry it:   echo "Your sentence here." | {quote(["dragoman", "translate", str(out)])}')
