"""`--engine auto` in ten minutes of one core, and a Transformer in sixty: `make benchmark-choosing`."""

import argparse
import json
import tempfile
from pathlib import Path

from measuring import (
    PEERS,
    Cells,
    data_option,
    lead,
    moses_output,
    network,
    neural_slowness,
    print_table,
    scores_of,
    test_bleu,
    train,
    translate_test,
    translating_speed,
    warm_up,
)


def measure_auto(corpus: Path, model: Path, minutes: float) -> Cells:
    run = train(corpus, model, "--minutes", minutes)
    info = json.loads(run.output)
    return {
        "Engine kept": info["engine"],
        "Why": info["choice"],
        "Test BLEU / chrF++": scores_of(run),
        "Lead over Moses's tuned output (p)": lead(
            corpus, translate_test(corpus, model), moses_output(corpus)
        ),
        "Seconds taken, of those given": f"{run.wall:,.0f} of {60 * minutes:,.0f}",
        "Source words a CPU second": f"{translating_speed(corpus, model, 1)[0]:,.0f}",
    }


def measure_long_run(corpus: Path, model: Path, minutes: float) -> Cells:
    run = train(corpus, model, *network("transformer"), "--minutes", minutes)
    as_published = "--lowercase", "--tokenise", "moses", "--to", "de"
    bleu = test_bleu(corpus, translate_test(corpus, model), *as_published)
    return {"Test BLEU / chrF++": scores_of(run), "Lower-cased and tokenised (41.02)": f"{bleu:.2f}"}


def main() -> None:
    data = data_option(argparse.ArgumentParser(description=__doc__)).data
    slowness = neural_slowness()
    with tempfile.TemporaryDirectory() as folder:
        warm_up(data, scratch := Path(folder))
        print_table(
            {name: measure_auto(data / name, scratch / name, 10 * slowness) for name in PEERS["moses"]}
        )
        corpus = data / "multi30k-en-de"
        print_table({corpus.name: measure_long_run(corpus, scratch / "long", 60 * slowness)})


if __name__ == "__main__":
    main()
