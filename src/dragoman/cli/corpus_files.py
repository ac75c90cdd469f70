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
from dragoman.util.paths import check_page

if TYPE_CHECKING:
    from dragoman.corpus.reading import Corpus
    from dragoman.util.outputs import Outputs

log = logging.getLogger("dragoman")

Corpora = Annotated[list[str], typer.Argument(metavar="CORPUS", help=CORPUS_HELP)]


def _outputs(command: str, paths: Iterable[Path], corpora: list[str], force: bool) -> "Outputs":
    from dragoman.corpus.reading import files_named
    from dragoman.util.outputs import Outputs

    inputs = [path for name in corpora for path in files_named(name)]
    is_corpus = command != "stats"
    return Outputs(f"corpus {command}", paths, inputs, force, is_data=is_corpus, in_place=is_corpus)


def _open(
    names: list[str], source: str, target: str, encoding: str | None, outputs: Iterable[str] = ()
) -> "Corpus":
    from dragoman.corpus.pairing import NoPairsError
    from dragoman.corpus.reading import open_corpora
    from dragoman.corpus.writing import holds_originals

    corpus = open_corpora(names, source, target, encoding, keep_originals=any(map(holds_originals, outputs)))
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
    from dragoman.report.tables import as_text
    from dragoman.util.storage import write_page

    check_page(report)
    outputs = _outputs("stats", [report] if report else [], [*corpora, *(test or ())], force)
    tests = {name: _open([name], source, target, encoding) for name in test or ()}
    figures = statistics.measure(_open(corpora, source, target, encoding), tests)
    if report:
        with outputs.writing():
            write_page(report, statistics.report(", ".join(Path(name).name for name in corpora), figures))
    if as_json:
        print_json(msgspec.to_builtins(figures))
    else:
        print(
            "\n\n".join(f"{table.title}\n{as_text(table).rstrip()}" for table in statistics.tables(figures))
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

    from dragoman.corpus.writing import files_of, layout_of, write_corpus

    layout = layout_of(source, target)
    outputs = _outputs("convert", files_of(out, layout), corpora, force)
    corpus = _open(corpora, source, target, encoding, [out])
    count = min(first or len(corpus), len(corpus))
    if max(first or 0, sample or 0) > count:
        log.warning(f"There are only {count:,} pairs to take.")
    chosen = (
        set(random.Random(seed).sample(range(count), sample)) if sample and sample < count else range(count)
    )
    is_chosen = bytes(index in chosen for index in range(count))
    with outputs.writing():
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

    from dragoman.corpus.cleaning import sift
    from dragoman.corpus.faults import Limits
    from dragoman.corpus.spool import Spool
    from dragoman.corpus.writing import files_of, layout_of, write_corpus
    from dragoman.util.threads import thread_count

    layout, aside = layout_of(source, target), dropped or f"{out.split(',')[0]}.dropped.tsv"
    reasoned = layout._replace(further=("reason", "number"))
    outputs = _outputs("clean", [*files_of(out, layout), *files_of(aside, reasoned)], corpora, force)
    corpus, judged = _open(corpora, source, target, encoding, [out, aside]), Spool(tuple[str, str, str])
    limits, off = (
        Limits(min_words, max_words, max_ratio),
        [name for given in keep or () for name in given.split(",")],
    )
    judged.extend((*pair, reason or "") for pair, reason in sift(corpus, limits, off, thread_count(threads)))
    is_kept = bytes(not row[2] for row in judged)
    dropped_rows = ((*row, str(number)) for number, row in enumerate(judged, 1) if row[2])
    with outputs.writing():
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

    from dragoman.corpus import splitting
    from dragoman.corpus.writing import FORMATS, files_of, layout_of, write_corpus

    if kind not in (None, *FORMATS):
        raise DragomanError(f"unknown format '{kind}'; --as takes {', '.join(FORMATS)}")
    layout = layout_of(source, target)
    names = {part: str(out / (f"{part}.{kind}" if kind else part)) for part in splitting.PARTS}
    paths = [path for name in names.values() for path in files_of(name, layout)]
    outputs = _outputs("split", paths, corpora, force)
    corpus = _open(corpora, source, target, encoding, names.values())
    documents = None if by_pair else splitting.numbered_documents(corpus.documents())
    if documents:
        log.info(f"Splitting by document; there are {max(documents) + 1:,}.")
    parts = splitting.split(corpus, documents, dev, test, None if in_order else seed)
    with outputs.writing():
        for number, name in enumerate(names.values()):
            write_corpus(name, compress(corpus, parts == number), layout, corpus.originals(parts == number))
    _print_counts({part: int((parts == number).sum()) for number, part in enumerate(names)}, as_json)
