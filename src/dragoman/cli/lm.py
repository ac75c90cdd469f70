"""`dragoman lm`: n-gram language models."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Json, Replace, TextIn, TextOut
from dragoman.cli.output import print_json

app = typer.Typer(help="Train and query n-gram language models.", no_args_is_help=True)

Tokenise = Annotated[
    str | None,
    typer.Option(
        "--tokenise", metavar="L", help="Tokenise by this language's rules. Default: split at spaces."
    ),
]


@app.command()
def train(
    texts: Annotated[
        list[Path] | None,
        typer.Argument(metavar="TEXT", help="One sentence a line. Default: standard input."),
    ] = None,
    out: TextOut = None,
    order: Annotated[int, typer.Option("--order", metavar="N", help="The longest n-grams, from 1 to 9.")] = 5,
    language: Tokenise = None,
    force: Replace = False,
    encoding: Encoding = None,
) -> None:
    """Estimate a modified Kneser-Ney model, and write it as ARPA text."""
    from dragoman.cli.lines import line_batches, text_output
    from dragoman.lm.plain_text import train_arpa
    from dragoman.util.outputs import OutputGuard

    outputs = OutputGuard("lm train", [out], texts or (), force)
    batches = chain.from_iterable(line_batches(path, encoding) for path in texts or [Path("-")])
    with outputs.transaction(), text_output(out) as output:
        train_arpa(chain.from_iterable(batches), order, language, output)


@app.command()
def score(
    model: Annotated[Path, typer.Argument(metavar="ARPA", help="The model, compressed or not.")],
    text: TextIn = None,
    words: Annotated[
        bool, typer.Option("--words", help="Also print each word's n-gram length and score.")
    ] = False,
    language: Tokenise = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Print each line's log10 probability and unknown words, then the perplexity."""
    from dataclasses import asdict

    from dragoman.cli.lines import line_batches
    from dragoman.lm.plain_text import ArpaScorer

    scorer = ArpaScorer(model, language)
    sentences = chain.from_iterable(map(scorer.score, line_batches(text, encoding)))
    if as_json:
        listed = [asdict(sentence) for sentence in sentences]
        print_json({**scorer.totals(), "sentences": listed})
        return
    for sentence in sentences:
        each = [f"{word.word} {word.order} {word.log10:.6f}" for word in sentence.words] if words else []
        print(f"{sentence.log10:.6f}", sentence.unknown, *each, sep="\t", flush=True)
    totals = scorer.totals()
    print(
        f"Perplexity {totals['perplexity']:.2f} on {totals['tokens']:,} tokens; "
        f"{totals['perplexity_of_known']:.2f} without the {totals['unknown']:,} unknown"
    )
