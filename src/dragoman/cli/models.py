"""`dragoman info`, `import` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Force, Json, Model, ModelOut


def info(model: Model, as_json: Json = False) -> None:
    """Verify a model's files, and show its languages, engine, data, scores and size."""
    from dragoman.cli.summary import print_model
    from dragoman.models.folder import read_model_info, verify_files

    found = read_model_info(model)
    verify_files(model, found)
    print_model(model, found, as_json)


def import_model(
    ini: Annotated[
        Path, typer.Argument(metavar="MOSES_INI", help="The moses.ini of a model with text tables.")
    ],
    out: ModelOut,
    source: Annotated[
        str | None, typer.Option("--from", metavar="L", help="Source language, for tokenising.")
    ] = None,
    target: Annotated[
        str | None, typer.Option("--to", metavar="L", help="Target language, for detokenising.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make a model from a Moses text model."""
    from dragoman.cli.summary import print_model
    from dragoman.models.import_export import import_moses

    print_model(out, import_moses(ini, out, source, target, force), as_json)


def export_model(
    model: Model,
    kind: Annotated[
        str, typer.Option("--as", metavar="FORMAT", help="moses, ctranslate2, argos or simuleval.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="PATH", help="The new folder or file.")],
) -> None:
    """Write a model in another tool's format."""
    from dragoman.models import import_export

    import_export.export_model(model, kind, out)
    print(f"Wrote {out}")
