"""`dragoman lm`: n-gram language models."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.console import print_json
from dragoman.cli.options import (
    STANDARD_STREAM,
    EncodingOption,
    ForceOption,
    JsonOption,
    TextArgument,
    TextOutOption,
)

app = typer.Typer(help="Train and query n-gram language models.", no_args_is_help=True)

TokeniseOption = Annotated[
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
    out: TextOutOption = None,
    order: Annotated[int, typer.Option("--order", metavar="N", help="The longest n-grams, from 1 to 9.")] = 5,
    language: TokeniseOption = None,
    force: ForceOption = False,
    encoding: EncodingOption = None,
) -> None:
    """Estimate a modified Kneser-Ney model, and write it as ARPA text."""
    from dragoman.cli.text_io import open_text_output, read_line_batches
    from dragoman.lm.plain_text import train_arpa
    from dragoman.util.outputs import OutputGuard

    guard = OutputGuard("lm train", [out], texts or (), force)
    batches = chain.from_iterable(read_line_batches(path, encoding) for path in texts or [STANDARD_STREAM])
    with guard.transaction(), open_text_output(out) as output:
        train_arpa(chain.from_iterable(batches), order, language, output)


@app.command()
def score(
    model: Annotated[Path, typer.Argument(metavar="ARPA", help="An ARPA file, which may be compressed.")],
    text: TextArgument = None,
    words: Annotated[
        bool, typer.Option("--words", help="Also print each word's n-gram length and score.")
    ] = False,
    language: TokeniseOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print each line's log10 probability and unknown words, then the perplexity."""
    from dataclasses import asdict

    from dragoman.cli.text_io import read_line_batches
    from dragoman.lm.plain_text import ArpaScorer

    scorer = ArpaScorer(model, language)
    sentences = chain.from_iterable(map(scorer.score, read_line_batches(text, encoding)))
    if as_json:
        records = [asdict(sentence) for sentence in sentences]  # The totals are known only after these.
        print_json({**scorer.totals(), "sentences": records})
        return
    for sentence in sentences:
        word_scores = (
            [f"{word.word} {word.order} {word.log10:.6f}" for word in sentence.words] if words else []
        )
        print(f"{sentence.log10:.6f}", sentence.unknown, *word_scores, sep="\t", flush=True)
    totals = scorer.totals()
    print(
        f"Perplexity {totals['perplexity']:.2f} on {totals['tokens']:,} tokens; "
        f"{totals['perplexity_of_known']:.2f} without the {totals['unknown']:,} unknown"
    )
