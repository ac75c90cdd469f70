"""`dragoman translate`: one line out for each line in."""

from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Json, Model, TextIn, TextOut, Threads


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
        typer.Option("--beam", metavar="N", help="Hypotheses for each source word; fewer is faster."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the phrases used, and their scores.")
    ] = False,
    threads: Threads = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Translate standard input or a text file, line by line."""
    from dragoman.cli import listing
    from dragoman.cli.streams import line_batches, text_output
    from dragoman.translation.translator import load

    translator = load(model, threads=threads)
    listed = n_best is not None
    style = (
        listing.as_json
        if as_json
        else listing.explained
        if explain
        else listing.n_best
        if listed
        else listing.plain
    )
    number = 0
    with text_output(out) as output:
        for lines in line_batches(text, encoding, "Translating" if out else None):
            wanted = 1 if n_best is None else n_best
            for found in translator.hypotheses(
                lines, n_best=wanted, beam=beam, details=style is not listing.plain
            ):
                output.write(style(number, found))
                number += 1
            output.flush()
