"""`dragoman score`: automatic scores of translations against references."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Json
from dragoman.cli.output import print_json


def score(
    hypotheses: Annotated[
        list[Path], typer.Argument(metavar="HYP", help="Translations to score, one segment a line.")
    ],
    references: Annotated[
        list[Path], typer.Option("--ref", metavar="REF", help="Reference translation. May be repeated.")
    ],
    language: Annotated[
        str | None, typer.Option("--to", metavar="L", help="Language of the translations, for tokenising.")
    ] = None,
    metrics: Annotated[
        str, typer.Option("--metrics", metavar="M,M", help="Metrics to compute.")
    ] = "bleu,chrf++",
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Score translations against references with BLEU and chrF++."""
    from dragoman.metrics.comparison import compare_files

    comparison = compare_files(hypotheses, references, metrics.split(","), language, encoding)
    if as_json:
        print_json(comparison.as_json())
    else:
        print(comparison.as_table())
