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
    engine: Annotated[
        str, typer.Option("--engine", metavar="NAME", help="auto, phrase, transformer, combined, lstm, gru.")
    ] = "auto",
    minutes: Annotated[
        float | None, typer.Option("--minutes", metavar="N", help="Time for the whole job. Default: 10.")
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option("--steps", metavar="N", help="Train a network for N steps, which repeats exactly."),
    ] = None,
    base: Annotated[
        str | None, typer.Option("--base", metavar="MODEL", help="A neural model to fine-tune, or hub:NAME.")
    ] = None,
    simultaneous: Annotated[
        bool, typer.Option("--simultaneous", help="A Transformer for `dragoman stream`, at any wait.")
    ] = False,
    wait: Annotated[
        int | None, typer.Option("--wait", metavar="K", help="Likewise, but only for a wait of K words.")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option("--teacher", metavar="MODEL", help="Also learn from its translations.")
    ] = None,
    no_originals: Annotated[
        bool, typer.Option("--no-originals", help="Learn from the teacher's alone.")
    ] = False,
    dev: Annotated[
        str | None,
        typer.Option("--dev", metavar="CORPUS", help="Pairs to tune on. Default: some are set aside."),
    ] = None,
    tests: Annotated[
        list[str] | None,
        typer.Option(
            "--test",
            metavar="CORPUS",
            help="Pairs to score on. May be repeated. Default: set aside, unless --dev is given.",
        ),
    ] = None,
    mono: Annotated[
        list[Path] | None,
        typer.Option("--mono", metavar="FILE", help="Text in the target language alone. May be repeated."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="May be repeated. All engines: min_words, max_words, max_ratio, lowercase. "
            "Phrase: lm_order, word_classes, context_model, max_phrase_length, smoothing, reordering, "
            "distortion_limit, tuning, tuning_rounds. "
            "Neural: tokens, vocabulary, width, encoder_layers, decoder_layers, "
            "dropout, label_smoothing, guidance, optimiser, learning_rate, warmup_steps, weight_decay, "
            "batch_tokens, accumulation, epochs, early_stopping, patience, checkpoint_epochs, device, "
            "precision. Transformer: heads, feed_forward, simultaneous, wait. LSTM and GRU: "
            "bidirectional, input_feeding, attention, focus, window. Pretrained: rank.",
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
    from dragoman.training.advice import describe_failure
    from dragoman.training.config import TrainConfig
    from dragoman.training.pipeline import run_training
    from dragoman.training.settings import gather_settings

    try:
        config = TrainConfig(
            corpus=corpora,
            source=source,
            target=target,
            out=out,
            engine=engine,
            dev=dev,
            test=tests or (),
            mono=mono or (),
            settings=gather_settings(settings, assignments or ()),
            minutes=minutes,
            steps=steps,
            base=base,
            simultaneous=simultaneous,
            wait=wait,
            teacher=teacher,
            originals=not no_originals,
            seed=seed,
            threads=threads,
            encoding=encoding,
            force=force,
        )
        info = run_training(config)
    except KeyboardInterrupt:
        logging.getLogger("dragoman").warning("Stopped. Run the same command to go on.")
        raise
    print_model(out, info, as_json)
    if as_json:
        return
    if describe_failure(info):
        print("\nNot usable: this model has learnt next to nothing. Its report says what to do.")
    else:
        quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
        command = "stream" if info.settings.get("simultaneous") else "translate"
        print(f'\nTry it:   echo "Your sentence here." | {quote(["dragoman", command, str(out)])}')
