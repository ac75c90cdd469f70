"""`dragoman extract` and `dragoman insert`."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Font, Format, Json, MaybeSource, MaybeTarget, Overwrite, Width
from dragoman.cli.output import print_summary
from dragoman.errors import DragomanError

Input = Annotated[
    Path, typer.Argument(metavar="INPUT", help="The document or the game's folder, in its own language.")
]


def extract(
    document: Input,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="F", help="A .po, .xliff or .xlsx file. Default: the text alone, printed."
        ),
    ] = None,
    translation: Annotated[
        Path | None,
        typer.Option(
            "--translation", metavar="OUT", help="Show this translation in the sheet, with its flags."
        ),
    ] = None,
    source: MaybeSource = None,
    target: MaybeTarget = None,
    format: Format = None,
    encoding: Encoding = None,
    force: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Take the segments out of a document or game, for Poedit, OmegaT or a spreadsheet."""
    from dragoman.project import extract_insert as exchange
    from dragoman.project.documents import DocumentOptions
    from dragoman.text.languages import parse_language

    options = DocumentOptions(format, encoding, force)
    if out is None and translation:
        raise DragomanError("--translation goes into a sheet; name one with -o, such as lines.xlsx")
    if out is None:
        for text in exchange.untranslated_passages(document, options):
            print(text)
        return
    languages = source and parse_language(source), target and parse_language(target)
    print_summary(exchange.extract(document, out, languages, options, translation), as_json, "to translate")


def insert(
    document: Input,
    translated: Annotated[Path, typer.Argument(metavar="F", help="The file from `extract`, translated.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="OUT", help="The translated document or game to write.")
    ],
    target: MaybeTarget = None,
    font: Font = None,
    width: Width = None,
    format: Format = None,
    encoding: Encoding = None,
    force: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Put translated segments back into their document or game."""
    from dragoman.project import extract_insert as exchange
    from dragoman.project.documents import DocumentOptions
    from dragoman.text.languages import parse_language

    language = target and parse_language(target)
    print_summary(
        exchange.insert(
            document, translated, out, language, DocumentOptions(format, encoding, force, font, width)
        ),
        as_json,
        "inserted",
    )
