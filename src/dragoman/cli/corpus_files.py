"""The `dragoman corpus` commands that take a corpus: stats, convert, clean and split."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.options import (
    CORPUS_HELP,
    CorpusOut,
    Encoding,
    Json,
    Replace,
    Seed,
    SourceLanguage,
    TargetLanguage,
    Threads,
)
from dragoman.cli.output import print_json
from dragoman.errors import DragomanError
from dragoman.util.paths import check_html_suffix

if TYPE_CHECKING:
    from dragoman.corpus.reading import Corpus
    from dragoman.util.outputs import OutputGuard

log = logging.getLogger("dragoman")

Corpora = Annotated[list[str], typer.Argument(metavar="CORPUS", help=CORPUS_HELP)]


def _outputs(command: str, paths: Iterable[Path], corpora: list[str], force: bool) -> "OutputGuard":
    from dragoman.corpus.reading import corpus_input_files
    from dragoman.util.outputs import OutputGuard

    inputs = [path for name in corpora for path in corpus_input_files(name)]
    is_corpus = command != "stats"
    return OutputGuard(f"corpus {command}", paths, inputs, force, is_data=is_corpus, in_place=is_corpus)


def _open(
    names: list[str], source: str, target: str, encoding: str | None, outputs: Iterable[str] = ()
) -> "Corpus":
    from dragoman.corpus.pairs import NoPairsError
    from dragoman.corpus.reading import open_corpora
    from dragoman.corpus.writing import can_hold_originals

    corpus = open_corpora(
        names, source, target, encoding, keep_originals=any(map(can_hold_originals, outputs))
    )
    if not len(corpus):
        raise NoPairsError(", ".join(names))
    return corpus


def _print_counts(counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json(counts)
    else:
        print("\n".join(f"{count:>11,}  {name}" for name, count in counts.items()))


def stats(
    corpora: Corpora,
    source: SourceLanguage,
    target: TargetLanguage,
    test: Annotated[
        list[str] | None,
        typer.Option("--test", metavar="CORPUS", help="A test set to compare. May be repeated."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option("--report", metavar="F.html", help="Write a page with charts.")
    ] = None,
    force: Replace = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Count pairs, words and lengths, and what a test set shares with the corpus."""
    import msgspec

    from dragoman.corpus import statistics
    from dragoman.report.tables import format_text
    from dragoman.util.storage import write_html

    check_html_suffix(report)
    outputs = _outputs("stats", [report] if report else [], [*corpora, *(test or ())], force)
    tests = {name: _open([name], source, target, encoding) for name in test or ()}
    figures = statistics.compute_statistics(_open(corpora, source, target, encoding), tests)
    if report:
        with outputs.transaction():
            write_html(
                report, statistics.render_report(", ".join(Path(name).name for name in corpora), figures)
            )
    if as_json:
        print_json(msgspec.to_builtins(figures))
    else:
        print(
            "\n\n".join(
                f"{table.title}\n{format_text(table).rstrip()}" for table in statistics.build_tables(figures)
            )
        )


def convert(
    corpora: Corpora,
    source: SourceLanguage,
    target: TargetLanguage,
    out: CorpusOut,
    first: Annotated[
        int | None, typer.Option("--first", metavar="N", min=1, help="Only the first N pairs.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option("--sample", metavar="N", min=1, help="Only N pairs, at random.")
    ] = None,
    seed: Seed = 1,
    force: Replace = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Write corpora as one, in another format, whole or in part."""
    import random
    from itertools import compress

    from dragoman.corpus.writing import corpus_output_files, make_layout, write_corpus

    layout = make_layout(source, target)
    outputs = _outputs("convert", corpus_output_files(out, layout), corpora, force)
    corpus = _open(corpora, source, target, encoding, [out])
    count = min(first or len(corpus), len(corpus))
    if max(first or 0, sample or 0) > count:
        log.warning(f"There are only {count:,} pairs to take.")
    chosen = (
        set(random.Random(seed).sample(range(count), sample)) if sample and sample < count else range(count)
    )
    is_chosen = bytes(index in chosen for index in range(count))
    with outputs.transaction():
        write_corpus(out, compress(corpus, is_chosen), layout, corpus.originals(is_chosen))
    _print_counts({"read": len(corpus), "written": len(chosen)}, as_json)


def clean(
    corpora: Corpora,
    source: SourceLanguage,
    target: TargetLanguage,
    out: CorpusOut,
    dropped: Annotated[
        str | None,
        typer.Option("--dropped", metavar="F", help="For the dropped pairs. Default: OUT.dropped.tsv."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option("--keep", metavar="FILTER", help="A filter to turn off. May be repeated."),
    ] = None,
    min_words: Annotated[int, typer.Option("--min-words", metavar="N", min=1, help="On each side.")] = 1,
    max_words: Annotated[int, typer.Option("--max-words", metavar="N", min=1, help="On each side.")] = 80,
    max_ratio: Annotated[
        float, typer.Option("--max-ratio", metavar="R", min=1, help="Of the sides' words.")
    ] = 9.0,
    force: Replace = False,
    threads: Threads = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Drop duplicates and noise, and list each dropped pair with its reason."""
    from collections import Counter

    from dragoman.corpus.filters.pipeline import filter_corpus
    from dragoman.corpus.filters.rules import LengthLimits
    from dragoman.corpus.pairs import Spool
    from dragoman.corpus.writing import corpus_output_files, make_layout, write_corpus
    from dragoman.util.threads import thread_count

    layout, aside = make_layout(source, target), dropped or f"{out.split(',')[0]}.dropped.tsv"
    reasoned = layout._replace(extra_columns=("reason", "number"))
    outputs = _outputs(
        "clean", [*corpus_output_files(out, layout), *corpus_output_files(aside, reasoned)], corpora, force
    )
    corpus, judged = _open(corpora, source, target, encoding, [out, aside]), Spool(tuple[str, str, str])
    limits, off = (
        LengthLimits(min_words, max_words, max_ratio),
        [name for given in keep or () for name in given.split(",")],
    )
    judged.extend(
        (*pair, reason or "") for pair, reason in filter_corpus(corpus, limits, off, thread_count(threads))
    )
    is_kept = bytes(not row[2] for row in judged)
    dropped_rows = ((*row, str(number)) for number, row in enumerate(judged, 1) if row[2])
    with outputs.transaction():
        write_corpus(aside, dropped_rows, reasoned, corpus.originals(not kept for kept in is_kept))
        write_corpus(out, (row[:2] for row in judged if not row[2]), layout, corpus.originals(is_kept))
    reasons = dict(Counter(row[2] for row in judged if row[2]).most_common())
    counts = {"read": len(corpus), "kept": len(corpus) - sum(reasons.values())}
    if as_json:
        print_json({**counts, "dropped": reasons})
    else:
        _print_counts(counts | {f"dropped: {reason}": count for reason, count in reasons.items()}, as_json)
    log.info(f"The dropped pairs are in {aside}.")


def split(
    corpora: Corpora,
    source: SourceLanguage,
    target: TargetLanguage,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FOLDER", help="For train, dev and test.")],
    dev: Annotated[
        int | None, typer.Option("--dev", metavar="N", min=0, help="Pairs. Default: 5%, at most 1,000.")
    ] = None,
    test: Annotated[int | None, typer.Option("--test", metavar="N", min=0, help="Likewise.")] = None,
    in_order: Annotated[bool, typer.Option("--in-order", help="Take dev and test from the end.")] = False,
    by_pair: Annotated[bool, typer.Option("--by-pair", help="Even where documents are known.")] = False,
    kind: Annotated[
        str | None, typer.Option("--as", metavar="ENDING", help="Such as tmx. Default: plain files.")
    ] = None,
    seed: Seed = 1,
    force: Replace = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Make training, dev and test sets that share no sentence, not even nearly."""
    from itertools import compress

    from dragoman.corpus import split as splitting
    from dragoman.corpus.writing import OUTPUT_FORMATS, corpus_output_files, make_layout, write_corpus

    if kind not in (None, *OUTPUT_FORMATS):
        raise DragomanError(f"unknown format '{kind}'; --as takes {', '.join(OUTPUT_FORMATS)}")
    layout = make_layout(source, target)
    names = {part: str(out / (f"{part}.{kind}" if kind else part)) for part in splitting.SPLIT_NAMES}
    paths = [path for name in names.values() for path in corpus_output_files(name, layout)]
    outputs = _outputs("split", paths, corpora, force)
    corpus = _open(corpora, source, target, encoding, names.values())
    documents = None if by_pair else splitting.number_documents(corpus.document_names())
    if documents:
        log.info(f"Splitting by document; there are {max(documents) + 1:,}.")
    parts = splitting.split_corpus(corpus, documents, dev, test, None if in_order else seed)
    with outputs.transaction():
        for number, name in enumerate(names.values()):
            write_corpus(name, compress(corpus, parts == number), layout, corpus.originals(parts == number))
    _print_counts({part: int((parts == number).sum()) for number, part in enumerate(names)}, as_json)
