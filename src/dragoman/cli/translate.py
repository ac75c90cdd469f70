"""`dragoman translate`: lines, documents and folders."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import (
    Encoding,
    Font,
    Format,
    Glossaries,
    Json,
    MaybeSource,
    MaybeTarget,
    Memories,
    Overwrite,
    Seed,
    Threads,
    Width,
)
from dragoman.cli.output import print_summary
from dragoman.errors import DragomanError


def translate(
    model: Annotated[
        str,
        typer.Argument(metavar="MODEL", help="A folder, hub:NAME, a provider such as deepl, A+B, or pseudo."),
    ],
    text: Annotated[
        Path | None,
        typer.Argument(metavar="INPUT", help="A file, a folder or a game. Default: standard input."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="OUT", help="Where to write. Default: standard output."),
    ] = None,
    glossary: Glossaries = None,
    memory: Memories = None,
    characters: Annotated[
        Path | None,
        typer.Option(
            "--characters", metavar="F", help="Games: the sheet of names. Default: OUT/characters.csv."
        ),
    ] = None,
    font: Font = None,
    width: Width = None,
    format: Format = None,
    force: Overwrite = False,
    source: MaybeSource = None,
    target: MaybeTarget = None,
    n_best: Annotated[
        int | None,
        typer.Option(
            "--n-best", metavar="N", help="List N translations: line ||| text ||| features ||| score."
        ),
    ] = None,
    beam: Annotated[
        int | None,
        typer.Option("--beam", metavar="N", help="Breadth of the search; less is faster, and 1 is greedy."),
    ] = None,
    sample: Annotated[
        float | None,
        typer.Option("--sample", metavar="T", help="Neural: draw translations at random, at temperature T."),
    ] = None,
    seed: Seed = 1,
    checkpoint: Annotated[
        int | None, typer.Option("--checkpoint", metavar="EPOCH", help="Neural: use the weights kept then.")
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option("--precision", metavar="TYPE", help="Transformer: int8 (default) or float32."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show what each word or phrase became, and the scores.")
    ] = False,
    threads: Threads = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Translate lines, a document, a folder or a visual novel."""
    from dragoman.cli import listing
    from dragoman.corpus.reading import corpus_input_files
    from dragoman.formats.detection import detect_format
    from dragoman.formats.registry import FORMATS
    from dragoman.formats.source import read_source_stream
    from dragoman.project.documents import DocumentOptions
    from dragoman.project.file_translator import FileTranslator
    from dragoman.project.summary import Summary
    from dragoman.translate.translator import decode_options, load
    from dragoman.util.outputs import OutputGuard

    text, out = (None if path == Path("-") else path for path in (text, out))
    kind = None if text and text.is_dir() else detect_format(text or Path(), format)
    is_plain = kind is not None and FORMATS[kind].is_plain
    is_listed = n_best is not None or explain or (as_json and is_plain)
    if is_listed and not is_plain:
        raise DragomanError("--n-best and --explain are for plain text; pipe `dragoman extract` into them")
    if as_json and not is_listed and out is None:
        raise DragomanError("for a document --json prints the summary; name the translation's file with -o")
    search = decode_options(1 if n_best is None else n_best, beam, is_listed, sample, seed)
    options = DocumentOptions(format, encoding, force, font, width)
    aids = [*(glossary or ()), *(path for corpus in memory or () for path in corpus_input_files(corpus))]
    outputs = OutputGuard("translate", [out] if is_listed else [], [text, *aids], force)
    translator = load(
        model,
        threads=threads,
        checkpoint=checkpoint,
        precision=precision,
        glossary=glossary or (),
        memory=memory or (),
        source=source,
        target=target,
        encoding=encoding,
    )
    if is_listed or (kind and FORMATS[kind].is_line_based and out is None):
        listed = listing.plain if n_best is None else listing.n_best
        style = listing.as_json if as_json else listing.explained if explain else listed
        with outputs.transaction():
            summary = listing.translate_lines(translator, search, style, text, out, encoding, force)
        if summary.flagged or summary.from_memory:
            print_summary(summary, as_json=False)
        return
    files = FileTranslator(translator, search, options, characters)
    if text:
        summary = files.translate(text, out)
    else:
        files.translate_document(
            read_source_stream(sys.stdin.buffer, Path("standard input"), encoding),
            kind or "lines",
            out,
            summary := Summary(),
        )
    print_summary(summary, as_json)
