"""The phrase engine beside Moses and eflomal. Run it on an idle machine: `make benchmark-phrase`."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

from measuring import (
    PEERS,
    Cells,
    data_option,
    dragoman,
    lead,
    median_runs,
    moses_output,
    print_table,
    scores_of,
    text_of,
    train,
    translate_test,
    translating_speed,
    two_core_gain,
    warm_up,
    xz_slowness,
)

NARROW_BEAM = 15


def measure_engine(corpus: Path, scratch: Path, slowness: float, repeats: int) -> Cells:
    moses, model = PEERS["moses"][corpus.name], scratch / corpus.name
    one, two = median_runs(
        repeats, *(partial(train, corpus, model, "--engine", "phrase", "--threads", n) for n in (1, 2))
    )
    speed, start = translating_speed(corpus, model, 3 * repeats)
    narrow = "--beam", NARROW_BEAM
    return {
        "Test BLEU / chrF++": scores_of(one),
        "Moses": f"{moses['bleu']} / {moses['chrf']}",
        "Lead over Moses's tuned output (p)": lead(
            corpus, translate_test(corpus, model), moses_output(corpus)
        ),
        "`train`, CPU seconds (Moses, scaled)": f"{one.cpu:.1f} ({moses['train_seconds'] * slowness:,.0f})",
        "`train`, peak MB (Moses)": f"{one.megabytes:.0f} ({moses['megabytes']})",
        "`train` on two threads, times as fast": f"{one.wall / two.wall:.2f}",
        "Model, MB (Moses)": f"{json.loads(one.output)['bytes'] / 1e6:.0f} ({moses['disk_megabytes']})",
        "Source words a CPU second (Moses2; Moses, scaled)": (
            f"{speed:,.0f} ({moses['moses2_words_per_second'] / slowness:,.0f}; "
            f"{moses['words_per_second'] / slowness:,.0f})"
        ),
        f"With `--beam {NARROW_BEAM}`: words a CPU second": (
            f"{translating_speed(corpus, model, 3 * repeats, *narrow)[0]:,.0f}"
        ),
        f"With `--beam {NARROW_BEAM}`: lead over Moses (p)": lead(
            corpus, translate_test(corpus, model, *narrow), moses_output(corpus)
        ),
        "Start to first translation, seconds": f"{start:.2f}",
    }


def measure_alignment(corpus: Path, scratch: Path) -> Cells:
    """Trained on the text of all three splits, and judged on the test links."""
    source, target = corpus.name.split("-")[-2:]
    for language in (source, target):
        text = "".join(text_of(corpus / f"{split}.{language}.xz") for split in ("test", "dev", "train"))
        (scratch / f"all.{language}").write_text(text, encoding="utf-8")
    run = dragoman("corpus", "align-words", scratch / "all", "--from", source, "--to", target, "--tokenised")
    gold = [set(line.split()) for line in text_of(corpus / "test.align.xz").split("\n")[:-1]]
    found = [set(line.split()) for line in run.output.split("\n")[: len(gold)]]
    shared = sum(len(ours & theirs) for ours, theirs in zip(found, gold, strict=True))
    error = 100 * (1 - 2 * shared / sum(map(len, found + gold)))
    return {"Alignment error rate (eflomal on stems)": f"{error:.1f} ({PEERS['eflomal'][corpus.name]})"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="how many runs each time is the median of")
    options = data_option(parser)
    data, slowness = options.data, xz_slowness(options.data)
    text = text_of(data / "multi30k-en-de" / "train.de.xz")
    print(f"Two threads of xz are {two_core_gain(text):.2f} times as fast as one.")
    print(f"`--help` takes {median_runs(5, partial(dragoman, '--help'))[0].wall:.2f} s.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        warm_up(data, scratch := Path(folder))
        print_table(
            {name: measure_engine(data / name, scratch, slowness, options.repeats) for name in PEERS["moses"]}
        )
        print_table({name: measure_alignment(data / name, scratch) for name in PEERS["eflomal"]})


if __name__ == "__main__":
    main()
