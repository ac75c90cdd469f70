"""`dragoman corpus`: work on parallel text."""

from typing import Annotated

import typer

from dragoman.cli.options import CORPUS_HELP, Encoding, Seed, SourceLanguage, TargetLanguage, TextOut, Threads

app = typer.Typer(help="Work on parallel text.", no_args_is_help=True)


@app.command("align-words")
def align_words(
    corpus: Annotated[str, typer.Argument(metavar="CORPUS", help=CORPUS_HELP)],
    source: SourceLanguage,
    target: TargetLanguage,
    tokenised: Annotated[bool, typer.Option("--tokenised", help="The text is tokenised already.")] = False,
    out: TextOut = None,
    threads: Threads = None,
    seed: Seed = 1,
    encoding: Encoding = None,
) -> None:
    """Print each pair's word links, such as 0-0 1-2.

    The source comes first, and words are counted between spaces, from 0.
    """
    from dragoman.alignment.text import align_text
    from dragoman.cli.streams import text_output
    from dragoman.corpus.reading import read_corpus

    pairs = read_corpus(corpus, source, target, encoding)
    with text_output(out) as output:
        for links in align_text(pairs, None if tokenised else (source, target), seed, threads):
            output.write(" ".join(f"{left}-{right}" for left, right in links) + "\n")
