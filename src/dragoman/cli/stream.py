"""`dragoman stream` and `dragoman latency`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Json, MaybeSource, MaybeTarget, Replace, Threads
from dragoman.cli.output import print_json
from dragoman.errors import DragomanError

log = logging.getLogger("dragoman")

Rate = Annotated[
    float,
    typer.Option("--rate", metavar="N", min=1, max=10_000, help="Words a minute, at which text is spoken."),
]


def stream(
    models: Annotated[
        list[str],
        typer.Argument(metavar="MODEL... [INPUT]", help="With --ref, one or more. Default: standard input."),
    ],
    wait: Annotated[
        str | None,
        typer.Option("--wait", metavar="K", help="Words to stay behind, or full. With --ref: 1,3,5,full."),
    ] = None,
    reference: Annotated[
        Path | None, typer.Option("--ref", metavar="REF", help="Score the translations against it.")
    ] = None,
    instances: Annotated[
        Path | None,
        typer.Option(
            "--log", metavar="F", help="Write SimulEval's instances.log. For several runs, a folder."
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option("--report", metavar="F.html", help="Draw quality against latency.")
    ] = None,
    rate: Rate = 150,
    audio: Annotated[
        Path | None,
        typer.Option("--audio", metavar="FILE", help="Speech to translate; - for 16 kHz samples on a pipe."),
    ] = None,
    whisper: Annotated[
        str, typer.Option("--whisper", metavar="NAME", help="The recogniser: a folder, or on Hugging Face.")
    ] = "openai/whisper-base",
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="F.srt", help="With --audio, write subtitles.")
    ] = None,
    force: Replace = False,
    source: MaybeSource = None,
    target: MaybeTarget = None,
    threads: Threads = None,
    encoding: Encoding = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="With --ref the scores; without it, a line for each word read.")
    ] = False,
) -> None:
    """Translate words or speech as they arrive, or measure how well that works."""
    from dragoman.cli import streaming
    from dragoman.translate.streaming.stream import format_wait, parse_wait
    from dragoman.translate.translator import load

    text = (
        Path(models.pop()) if len(models) > 1 and (models[-1] == "-" or Path(models[-1]).is_file()) else None
    )
    waits = list(dict.fromkeys(map(parse_wait, wait.split(",")))) if wait is not None else []
    names, several = list(dict.fromkeys(models)), len(set(models)) > 1 or len(waits) > 1
    if (several or report) and (audio or not reference):
        raise DragomanError("several models or waits, and --report, are for a test set of text; add --ref")
    if (out and not audio) or (audio and text):
        raise DragomanError(
            "-o writes the subtitles of --audio, which takes the place of text; give one input"
        )
    translators = {name: load(name, threads=threads, source=source, target=target) for name in names}
    runs = [(name, format_wait(one)) for name in names for one in waits or [translators[name].default_wait]]
    outputs = streaming.plan_outputs(instances, report, out, [text, reference, audio], runs, force)
    job = streaming.Job(text, reference, instances, report, out, rate, encoding, as_json, outputs)
    if audio:
        streaming.speak(job, names[0], translators[names[0]], waits, audio, whisper, threads)
    elif reference:
        streaming.test(job, translators, waits)
    else:
        streaming.follow(job, names[0], translators[names[0]], waits)


def latency(
    instances: Annotated[
        Path, typer.Argument(metavar="INSTANCES_LOG", help="From `dragoman stream --log`, or SimulEval.")
    ],
    rate: Rate = 150,
    by_reference: Annotated[
        bool,
        typer.Option(" /--no-ref-length", show_default=False, help="Use the translation's length instead."),
    ] = True,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Measure how far translations lag: AL, LAAL, AP, DAL and ATD."""
    from dragoman.metrics import latency as lags
    from dragoman.metrics.latency import read_instances

    timings = [one.timing(by_reference) for one in read_instances(instances, encoding)]
    scores, counted = lags.corpus_latency(timings, rate), [one for one in timings if one.delays]
    unit, at_rate = ("ms", None) if counted[0].is_speech else ("words", rate if "AL_CA" in scores else None)
    if skipped := len(timings) - len(counted):
        log.warning(f"Sentences without a translation are left out: {skipped:,}.")
    if as_json:
        print_json({"sentences": len(counted), "unit": unit, "rate": at_rate, "scores": scores})
        return
    for name, value in scores.items():
        own = "" if name.startswith("AP") else "ms" if name.endswith("_CA") else unit
        print(f"{name.replace('_', '-'):<8}{value:>z12,.3f} {own}".rstrip())
    if at_rate:
        print(f"CA counts the time to compute, for a speaker of {at_rate:g} words a minute.")
    elif "AL_CA" not in scores:
        log.info("The log has no computing times, so there are no computation-aware figures.")
