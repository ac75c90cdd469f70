"""`dragoman models`, `info`, `import` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import (
    ForceModelOption,
    JsonOption,
    ModelArgument,
    ModelOutOption,
    SourceOption,
    TargetOption,
)


def list_models(source: SourceOption, target: TargetOption, as_json: JsonOption = False) -> None:
    """List the pretrained models for a language pair, best first. This needs no network."""
    from dragoman.cli.model_table import print_catalogue

    print_catalogue(source, target, as_json)


def info(model: ModelArgument, as_json: JsonOption = False) -> None:
    """Verify a model's files, and show its languages, engine, data, scores and size."""
    from dragoman.cli.model_summary import print_model_summary
    from dragoman.models.folder import read_model_info, verify_files

    model_info = read_model_info(model)
    verify_files(model, model_info)
    print_model_summary(model, model_info, as_json)


def import_model(
    ini: Annotated[
        Path, typer.Argument(metavar="MOSES_INI", help="The moses.ini of a model with text tables.")
    ],
    out: ModelOutOption,
    source: Annotated[
        str | None, typer.Option("--from", metavar="L", help="Source language, for tokenising.")
    ] = None,
    target: Annotated[
        str | None, typer.Option("--to", metavar="L", help="Target language, for detokenising.")
    ] = None,
    force: ForceModelOption = False,
    as_json: JsonOption = False,
) -> None:
    """Make a model from a Moses text model."""
    from dragoman.cli.model_summary import print_model_summary
    from dragoman.models.import_export import import_moses

    print_model_summary(out, import_moses(ini, out, source, target, force), as_json)


def export_model(
    model: ModelArgument,
    format_name: Annotated[
        str,
        typer.Option("--as", metavar="FORMAT", help="The format: moses, ctranslate2, argos or simuleval."),
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="PATH", help="The new folder or file.")],
) -> None:
    """Write a model in another tool's format."""
    from dragoman.models import import_export

    import_export.export_model(model, format_name, out)
    print(f"Wrote {out}")
