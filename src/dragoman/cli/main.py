"""The `dragoman` command. Each command imports its work when called, so that `--help` is instant."""

import logging
import sys

import typer

from dragoman.cli.score import score
from dragoman.errors import DragomanError

app = typer.Typer(rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False)
app.command()(score)


@app.callback()
def dragoman() -> None:
    """Build, run and judge machine translation for your own language pair."""


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        app()
    except DragomanError as error:
        print(f"dragoman: {error}", file=sys.stderr)
        sys.exit(2)
