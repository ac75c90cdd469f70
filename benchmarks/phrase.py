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
    median_runs,
    print_table,
    text_of,
    two_core_gain,
    xz_seconds,
)


def measure_engine(corpus: Path, scratch: Path, slowness: float) -> Cells:
    source, target = corpus.name.split("-")[-2:]
    moses, model = PEERS["moses"][corpus.name], scratch / corpus.name
    command = ["train", corpus / "train", "--dev", corpus / "dev", "--test", corpus / "test"]
    command += ["--from", source, "--to", target, "--engine", "phrase", "--out", model, "--force", "--json"]
    one, two = median_runs(3, *(partial(dragoman, *command, "--threads", threads) for threads in (1, 2)))
    info = json.loads(one.output)
    scores = info["evaluations"][-1]["scores"]

    unseen = "".join(text_of(corpus / f"{split}.{source}.xz") for split in ("dev", "test"))
    first_line = unseen[: unseen.index("\n") + 1]
    jobs = [(1, first_line), (1, unseen), (2, unseen)]
    start, alone, paired = median_runs(
        9, *(partial(dragoman, "translate", model, "--threads", n, stdin=text) for n, text in jobs)
    )
    speed = (len(unseen.split()) - len(first_line.split())) / (alone.cpu - start.cpu)
    gain = (alone.wall - start.wall) / (paired.wall - start.wall)
    return {
        "Test BLEU (Moses)": f"{scores['bleu']:.2f} ({moses['bleu']})",
        "Test chrF++ (Moses)": f"{scores['chrf++']:.2f} ({moses['chrf']})",
        "`train`, CPU seconds (Moses, scaled)": f"{one.cpu:.1f} ({moses['train_seconds'] * slowness:,.0f})",
        "`train`, peak MB (Moses)": f"{one.megabytes:.0f} ({moses['megabytes']})",
        "Model, MB (Moses)": f"{info['bytes'] / 1e6:.0f} ({moses['disk_megabytes']})",
        "Source words a CPU second (Moses2; Moses, scaled)": (
            f"{speed:,.0f} ({moses['moses2_words_per_second'] / slowness:,.0f}; "
            f"{moses['words_per_second'] / slowness:,.0f})"
        ),
        "Two threads, times as fast: `train`": f"{one.wall / two.wall:.2f}",
        "Two threads, times as fast: `translate`": f"{gain:.2f}",
        "Start to first translation, seconds": f"{start.wall:.2f}",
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
    data = data_option(parser).data
    text = text_of(data / "multi30k-en-de" / "train.de.xz")
    seconds = xz_seconds(text)
    slowness = seconds / PEERS["reference_xz_seconds"]
    print(f"xz takes {seconds:.3f} s here, so the peers' times are scaled by {slowness:.2f}.")
    print(f"Two threads of xz are {two_core_gain(text):.2f} times as fast as one.")
    print(f"`--help` takes {median_runs(5, partial(dragoman, '--help'))[0].wall:.2f} s.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch, small = Path(folder), data / "quest-en-pl"
        # Compiles every kernel, which the figures leave out.
        dragoman("train", small / "dev", "--from", "en", "--to", "pl", "--out", scratch / "warm-up")
        print_table({name: measure_engine(data / name, scratch, slowness) for name in PEERS["moses"]})
        print_table({name: measure_alignment(data / name, scratch) for name in PEERS["eflomal"]})


if __name__ == "__main__":
    main()
