"""The phrase engine on a tenth, a third and all of Europarl: `make benchmark-scale`."""

import argparse
import json
import tempfile
from pathlib import Path

from measuring import (
    Cells,
    data_option,
    lines_of,
    print_table,
    scores_of,
    train,
    translating_speed,
    warm_up,
    write_lines,
    xz_slowness,
)

PARTS = {"A tenth": 10, "A third": 3, "All": 1}


def measure(corpus: Path, every: int, scratch: Path) -> Cells:
    for language in ("fr", "en"):
        lines = lines_of(corpus / f"train.{language}.xz")[::every]
        write_lines(scratch / f"part.{language}", lines)
    words = sum(len(line.split()) for line in lines)
    del lines  # or it would count towards the next process's memory
    run = train(corpus, model := scratch / "model", "--engine", "phrase", pairs=[scratch / "part"])
    speed, start = translating_speed(corpus, model, 3)
    return {
        "Source words, millions": f"{words / 1e6:.1f}",
        "Test BLEU / chrF++": scores_of(run),
        "`train`, CPU seconds": f"{run.cpu:,.0f}",
        "`train`, peak MB": f"{run.megabytes:,.0f}",
        "Model, MB": f"{json.loads(run.output)['bytes'] / 1e6:,.0f}",
        "Source words a CPU second": f"{speed:,.0f}",
        "Start to first translation, seconds": f"{start:.2f}",
    }


def main() -> None:
    data = data_option(argparse.ArgumentParser(description=__doc__)).data
    xz_slowness(data)
    with tempfile.TemporaryDirectory() as folder:
        warm_up(data, scratch := Path(folder))
        print_table({name: measure(data / "europarl-en-fr", every, scratch) for name, every in PARTS.items()})


if __name__ == "__main__":
    main()
