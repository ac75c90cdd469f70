"""`dragoman translate`: one line out for each line in."""

from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Json, Model, Seed, TextIn, TextOut, Threads
from dragoman.errors import FileError

_HYPOTHESES_AT_ONCE = 4000
_MARKED_UP = {
    ".ass",
    ".docx",
    ".htm",
    ".html",
    ".po",
    ".pot",
    ".srt",
    ".tmx",
    ".vtt",
    ".xlf",
    ".xliff",
    ".xlsx",
}


def translate(
    model: Model,
    text: TextIn = None,
    out: TextOut = None,
    n_best: Annotated[
        int | None,
        typer.Option(
            "--n-best", metavar="N", help="List N translations: line ||| text ||| features ||| score."
        ),
    ] = None,
    beam: Annotated[
        int | None,
        typer.Option("--beam", metavar="N", help="Breadth of the search; less is faster, and 1 is greedy."),
    ] = None,
    sample: Annotated[
        float | None,
        typer.Option("--sample", metavar="T", help="Neural: draw translations at random, at temperature T."),
    ] = None,
    seed: Seed = 1,
    checkpoint: Annotated[
        int | None, typer.Option("--checkpoint", metavar="EPOCH", help="Neural: use the weights kept then.")
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option("--precision", metavar="TYPE", help="Transformer: int8 (default) or float32."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show what each word or phrase became, and the scores.")
    ] = False,
    threads: Threads = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Translate standard input or a text file, line by line."""
    from dragoman.cli import listing
    from dragoman.cli.streams import line_batches, text_output
    from dragoman.translation.translator import load

    if text and text.suffix.lower() in _MARKED_UP:
        raise FileError(
            text, "its markup would be damaged, as only plain text is translated; save its text as .txt"
        )
    translator = load(model, threads=threads, checkpoint=checkpoint, precision=precision)
    listed = listing.plain if n_best is None else listing.n_best
    style = listing.as_json if as_json else listing.explained if explain else listed
    wanted, number = 1 if n_best is None else n_best, 0
    with text_output(out) as output:
        for lines in line_batches(
            text, encoding, _HYPOTHESES_AT_ONCE // max(wanted, 1) + 1, "Translating" if out else None
        ):
            for found in translator.hypotheses(
                lines,
                n_best=wanted,
                beam=beam,
                details=style is not listing.plain,
                sample=sample,
                seed=seed + number * 2**32,
            ):
                output.write(style(number, found))
                number += 1
            output.flush()
