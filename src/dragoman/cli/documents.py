"""`dragoman extract` and `dragoman insert`."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Format, Json, MaybeSource, MaybeTarget, Overwrite
from dragoman.cli.output import print_summary

Input = Annotated[Path, typer.Argument(metavar="INPUT", help="The document, in its own language.")]


def extract(
    document: Input,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="F", help="A .po or .xliff file. Default: the text alone, printed."
        ),
    ] = None,
    source: MaybeSource = None,
    target: MaybeTarget = None,
    format: Format = None,
    encoding: Encoding = None,
    force: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Take a document's segments out, to translate them in Poedit, OmegaT or the like."""
    from dragoman.text.languages import parse_language
    from dragoman.translation.files import exchange

    if out is None:
        for text in exchange.passages(document, format, encoding):
            print(text)
        return
    languages = source and parse_language(source), target and parse_language(target)
    print_summary(
        exchange.extract(document, out, languages, format, encoding, force), as_json, "to translate"
    )


def insert(
    document: Input,
    translated: Annotated[Path, typer.Argument(metavar="F", help="The file from `extract`, translated.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="OUT", help="The translated document to write.")
    ],
    target: MaybeTarget = None,
    format: Format = None,
    encoding: Encoding = None,
    force: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Put translated segments back into their document."""
    from dragoman.text.languages import parse_language
    from dragoman.translation.files import exchange

    language = target and parse_language(target)
    print_summary(
        exchange.insert(document, translated, out, language, format, encoding, force), as_json, "inserted"
    )
