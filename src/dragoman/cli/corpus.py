"""`dragoman corpus`: work on parallel text."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli import corpus_files
from dragoman.cli.options import (
    CORPUS_HELP,
    Encoding,
    Format,
    Json,
    Replace,
    Seed,
    SourceLanguage,
    TargetLanguage,
    TextOut,
    Threads,
)
from dragoman.cli.output import print_json
from dragoman.util.paths import check_html_suffix

app = typer.Typer(help="Work on parallel text.", no_args_is_help=True)
log = logging.getLogger("dragoman")

for command in (corpus_files.stats, corpus_files.convert, corpus_files.clean, corpus_files.split):
    app.command()(command)


@app.command()
def align(
    original: Annotated[Path, typer.Argument(metavar="SRC", help="A document, or a folder of them.")],
    translation: Annotated[Path, typer.Argument(metavar="TGT", help="Its translation.")],
    source: SourceLanguage,
    target: TargetLanguage,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="OUT", help="A TMX, TSV or other corpus. Default: printed."),
    ] = None,
    lines: Annotated[bool, typer.Option("--lines", help="Each line is one sentence.")] = False,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="A model whose translations help.")
    ] = None,
    least: Annotated[
        float, typer.Option("--min-confidence", metavar="P", min=0, max=1, help="Leave out pairs below it.")
    ] = 0.5,
    report: Annotated[
        Path | None,
        typer.Option("--report", metavar="F.html", help="The side-by-side page. Default: OUT.html."),
    ] = None,
    format: Format = None,
    force: Replace = False,
    threads: Threads = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Pair the sentences of a text and its translation, each pair with a confidence."""
    from dragoman.corpus.pairs import OriginalUnits
    from dragoman.corpus.sentence_alignment import documents
    from dragoman.corpus.writing import corpus_output_files, make_layout, write_corpus
    from dragoman.formats.tmx import build_tmx_unit
    from dragoman.translate.translator import load
    from dragoman.util.outputs import OutputGuard
    from dragoman.util.storage import write_html
    from dragoman.util.threads import thread_count

    layout = make_layout(source, target)._replace(
        extra_columns=("confidence", "docid")[: 1 + original.is_dir()]
    )
    languages = layout.source, layout.target
    report = report or (Path(f"{out.split(',')[0]}.html") if out else None)
    check_html_suffix(report)
    paths = [*(corpus_output_files(out, layout) if out else ()), report]
    outputs = OutputGuard("corpus align", paths, [original, translation], force, is_data=True)
    translator = load(model, threads=threads, source=source, target=target) if model else None
    aligned = documents.align_documents(
        original,
        translation,
        languages,
        documents.ReadOptions(lines, format, encoding),
        translator,
        thread_count(threads),
    )
    paired = [(pair, text.name) for text in aligned for pair in text.pairs if pair.source and pair.target]
    kept = [(pair, name) for pair, name in paired if pair.confidence >= least and not pair.is_untranslated]
    rows = [
        (pair.source, pair.target, f"{pair.confidence:.3f}", name)[: 2 + len(layout.extra_columns)]
        for pair, name in kept
    ]
    with outputs.transaction():
        if out:
            write_corpus(
                out, rows, layout, OriginalUnits(build_tmx_unit(languages, pair.parts) for pair, _ in kept)
            )
        if report:
            write_html(report, documents.render_report(aligned, languages, least))
    if as_json:
        found = [
            {
                "name": one.name,
                "beads": [[list(bead.source), list(bead.target)] for bead in one.beads],
                "confidences": [round(pair.confidence, 3) for pair in one.pairs],
            }
            for one in aligned
        ]
        print_json({"documents": found} if original.is_dir() else found[0])
    elif not out:
        print("".join("\t".join(row) + "\n" for row in rows), end="")
    alone = sum(bool(pair.source) != bool(pair.target) for text in aligned for pair in text.pairs)
    copies = sum(pair.is_untranslated for pair, _ in paired)
    doubtful = len(paired) - len(rows) - copies
    log.info(f"Pairs: {len(rows):,}, and {doubtful:,} doubtful ones left out. Unpaired: {alone:,}.")
    if copies:
        log.warning(f"Left out as not translated yet: {copies:,}.")
    if report:
        log.info(f"Check them in {report}.")


@app.command()
def fetch(
    source: SourceLanguage,
    target: TargetLanguage,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME[@VERSION]", help="Default: list them.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List or download the OPUS corpora of a language pair."""
    from dragoman.corpus import opus
    from dragoman.report.tables import NumberCell, ReportTable, format_text
    from dragoman.text.languages import parse_language

    source, target = parse_language(source), parse_language(target)
    if names:
        files = {
            name: list(map(str, opus.fetch(name.removeprefix("opus:"), source, target, newest=True)))
            for name in names
        }
        print_json({"files": files}) if as_json else print("\n".join(map(",".join, files.values())))
        log.info("Give it as opus:NAME wherever a corpus goes. Each corpus has its own licence.")
    elif as_json:
        offers = opus.list_corpora(source, target)
        print_json(
            {
                "corpora": [
                    {"name": one.corpus, "version": one.version, "pairs": one.pairs, "kib": one.kibibytes}
                    for one in offers
                ]
            }
        )
    elif offers := opus.list_corpora(source, target):
        rows = [
            (
                one.corpus,
                one.version,
                None if one.pairs is None else NumberCell(one.pairs, 0),
                None if one.kibibytes is None else NumberCell(one.kibibytes / 1024, 1),
            )
            for one in offers
        ]
        print(format_text(ReportTable("", ["Corpus", "Version", "Pairs", "MB"], rows)).rstrip())
    else:
        log.info(f"OPUS has no corpus of {source} and {target}.")


@app.command("align-words")
def align_words(
    corpus: Annotated[str, typer.Argument(metavar="CORPUS", help=CORPUS_HELP)],
    source: SourceLanguage,
    target: TargetLanguage,
    tokenised: Annotated[bool, typer.Option("--tokenised", help="The text is tokenised already.")] = False,
    out: TextOut = None,
    force: Replace = False,
    threads: Threads = None,
    seed: Seed = 1,
    encoding: Encoding = None,
) -> None:
    """Print each pair's word links, such as 0-0 1-2.

    The source comes first, and words are counted between spaces, from 0.
    """
    from dragoman.alignment.plain_text import align_text
    from dragoman.cli.lines import text_output
    from dragoman.corpus.reading import corpus_input_files, read_corpus
    from dragoman.util.outputs import OutputGuard

    outputs = OutputGuard("corpus align-words", [out], corpus_input_files(corpus), force)
    pairs = read_corpus(corpus, source, target, encoding)
    with outputs.transaction(), text_output(out) as output:
        for links in align_text(pairs, None if tokenised else (source, target), seed, threads):
            output.write(" ".join(f"{left}-{right}" for left, right in links) + "\n")
