"""The phrase engine beside Moses, and the word aligner beside eflomal: `make benchmark-phrase`."""

import argparse
import json
import lzma
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from measuring import (
    PEERS,
    Cells,
    compile_kernels,
    dragoman,
    format_scores,
    languages_of,
    lead,
    median_runs,
    moses_output,
    parse_arguments,
    print_table,
    read_lines,
    read_text,
    train,
    training_scores,
    translate_test_set,
    translation_speed,
    write_lines,
)

NARROW_BEAM = 15


def xz_seconds(data: Path) -> float:
    """Time `xz -9 -T1`, by which this processor is compared with the one that ran the peers."""
    text = read_text(data / "multi30k-en-de" / "train.de.xz").encode()
    times = []
    for _ in range(5):
        started = time.process_time()
        lzma.compress(text, preset=9)
        times.append(time.process_time() - started)
    return statistics.median(times)


def measure_engine(corpus: Path, model: Path, repeats: int) -> Cells:
    """Train a model on one and on two threads, and translate with it."""
    moses = PEERS["moses"][corpus.name]
    train_model = partial(train, corpus, model, "--engine", "phrase")
    one_thread, two_threads = median_runs(repeats, train_model, partial(train_model, "--threads", 2))
    megabytes = json.loads(one_thread.output)["bytes"] / 1e6
    speed, start = translation_speed(corpus, model, 3)
    lead_over_moses = lead(corpus, translate_test_set(corpus, model), moses_output(corpus))
    narrow = ["--beam", NARROW_BEAM]
    narrow_speed, _ = translation_speed(corpus, model, 3, *narrow)
    narrow_lead = lead(corpus, translate_test_set(corpus, model, *narrow), moses_output(corpus))
    return {
        "Test BLEU / chrF++": format_scores(training_scores(one_thread)),
        "Moses": f"{moses['bleu']} / {moses['chrf']}",
        "Lead over Moses's tuned output (p)": lead_over_moses,
        "`train`, seconds (Moses)": f"{one_thread.wall:.1f} ({moses['train_seconds']})",
        "`train` on two threads, seconds": f"{two_threads.wall:.1f}",
        "`train`, peak MB (Moses)": f"{one_thread.megabytes:.0f} ({moses['megabytes']})",
        "Model, MB (Moses)": f"{megabytes:.0f} ({moses['disk_megabytes']})",
        "Source words a CPU second (Moses2; Moses)": (
            f"{speed:,.0f} ({moses['moses2_words_per_second']:,}; {moses['words_per_second']})"
        ),
        f"With `--beam {NARROW_BEAM}`: words a CPU second": f"{narrow_speed:,.0f}",
        f"With `--beam {NARROW_BEAM}`: lead over Moses (p)": narrow_lead,
        "Start to first translation, seconds": f"{start:.2f}",
    }


def measure_alignment(corpus: Path, scratch: Path) -> Cells:
    """Align the text of all three splits, and judge the links of the test split."""
    source, target = languages_of(corpus)
    for language in (source, target):
        lines = []
        for split in ("test", "dev", "train"):
            lines += read_lines(corpus / f"{split}.{language}.xz")
        write_lines(scratch / f"all.{language}", lines)
    run = dragoman("corpus", "align-words", scratch / "all", "--from", source, "--to", target, "--tokenised")
    gold = [set(line.split()) for line in read_lines(corpus / "test.align.xz")]
    predicted = [set(line.split()) for line in run.output.split("\n")[: len(gold)]]
    correct = sum(len(links & gold_links) for links, gold_links in zip(predicted, gold, strict=True))
    # Every gold link is a sure one, so the error rate is one minus F1.
    error_rate = 100 * (1 - 2 * correct / sum(map(len, predicted + gold)))
    return {"Alignment error rate (eflomal on stems)": f"{error_rate:.1f} ({PEERS['eflomal'][corpus.name]})"}


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1, help="how often each model is trained")
    options = parse_arguments(parser)
    data = options.data
    print(
        f"xz takes {xz_seconds(data):.3f} s here, and took {PEERS['reference_xz_seconds']} s for the peers."
    )
    [help_run] = median_runs(5, partial(dragoman, "--help"))
    print(f"`--help` takes {help_run.wall:.2f} s.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        compile_kernels(data, scratch)
        print_table(
            {name: measure_engine(data / name, scratch / name, options.repeats) for name in PEERS["moses"]}
        )
        print_table({name: measure_alignment(data / name, scratch) for name in PEERS["eflomal"]})


if __name__ == "__main__":
    main()
