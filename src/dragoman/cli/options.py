"""Options that several commands share, so that each has one name and one description."""

from typing import Annotated

import typer

SourceLanguage = Annotated[str, typer.Option("--from", metavar="L", help="Source language, such as en.")]
TargetLanguage = Annotated[str, typer.Option("--to", metavar="L", help="Target language, such as hr.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[
    str | None, typer.Option("--encoding", metavar="E", help="Encoding of the input. Default: detected.")
]
Threads = Annotated[
    int | None, typer.Option("--threads", metavar="N", min=1, help="Threads to use. Default: one per core.")
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", min=0, help="Seed of all random choices.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what --out holds already.")]
