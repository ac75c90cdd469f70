"""Options that several commands share, so that each has one name and one description."""

from pathlib import Path
from typing import Annotated

import typer

SourceLanguage = Annotated[str, typer.Option("--from", metavar="L", help="Source language, such as en.")]
TargetLanguage = Annotated[str, typer.Option("--to", metavar="L", help="Target language, such as hr.")]
MaybeSource = Annotated[
    str | None, typer.Option("--from", metavar="L", help="Source language, if not known.")
]
MaybeTarget = Annotated[str | None, typer.Option("--to", metavar="L", help="Target language, if not known.")]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="F",
        help="Such as lines, text, srt, vtt, ass, po, xliff, html, markdown, docx, renpy, kag, nscripter.",
    ),
]
Font = Annotated[
    Path | None, typer.Option("--font", metavar="F", help="Games: a font that has the new letters.")
]
Width = Annotated[
    int | None, typer.Option("--width", metavar="N", help="KiriKiri and NScripter: the letters in a row.")
]
Overwrite = Annotated[
    bool, typer.Option("--force", help="Start afresh, even over a person's work, of which a copy is kept.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[
    str | None, typer.Option("--encoding", metavar="E", help="Encoding of the input. Default: detected.")
]
Threads = Annotated[
    int | None, typer.Option("--threads", metavar="N", min=1, help="Threads to use. Default: one per core.")
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", min=0, help="Seed of all random choices.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the model that --out holds.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")]
ModelOut = Annotated[Path, typer.Option("--out", "-o", metavar="MODEL", help="The model folder to make.")]
TextIn = Annotated[Path | None, typer.Argument(metavar="INPUT", help="A text file. Default: standard input.")]
TextOut = Annotated[
    Path | None,
    typer.Option("--out", "-o", metavar="FILE", help="The file to write. Default: standard output."),
]
CorpusOut = Annotated[
    str,
    typer.Option("--out", "-o", metavar="OUT", help="A TMX, XLIFF, PO, TSV, CSV or XLSX file, or a prefix."),
]
Glossaries = Annotated[
    list[Path] | None,
    typer.Option(
        "--glossary", metavar="F", help="Terms and names, as CSV, TSV, XLSX or TBX. May be repeated."
    ),
]
Host = Annotated[str, typer.Option("--host", metavar="H", help="The address to listen on.")]
Port = Annotated[int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 takes a free one.")]
Replace = Annotated[
    bool, typer.Option("--force", help="Replace files that exist, keeping a copy of those from elsewhere.")
]
CORPUS_HELP = (
    "A prefix (train for train.en and train.hr), SRC,TGT, "
    "a TMX, XLIFF, PO, MO, TSV, CSV or XLSX file, a folder, a game, or opus:NAME."
)
Memories = Annotated[
    list[str] | None,
    typer.Option("--memory", metavar="CORPUS", help=f"Translations to reuse. {CORPUS_HELP} May be repeated."),
]
