"""Reading a game of 50,000 lines and writing it back. Run it on an idle machine."""

import argparse
import gc
import itertools
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import Cells, data_option, dragoman, median_runs, print_table, text_of

from dragoman import load, translate_file
from dragoman.hypothesis import Hypothesis

LINES, FILES, SCENE = 50_000, 10, 25


def sentences(data: Path) -> Iterator[str]:
    """Real dialogue, with a number that makes each line a new one."""
    lines = text_of(data / "quest-en-pl/train.en.xz").split("\n")
    plain = [line for line in lines if re.fullmatch(r"[A-Z][A-Za-z ,.!?']{10,200}", line)]
    return (f"{line} {number}." for number, line in enumerate(itertools.cycle(plain)))


def renpy(number: int, text: str) -> str:
    text = f"{{i}}{text}{{/i}} [name]" if number % 10 == 0 else text
    return f"label s{number}:\n" * (number % SCENE == 0) + f'    "Kit" "{text}"\n'


def kag(number: int, text: str) -> str:
    text = f"[font italic=true]{text}[resetfont] [emb exp=f.name]" if number % 10 == 0 else text
    return f"*s{number}\n" * (number % SCENE == 0) + f"{text}[p][cm]\n"


def nscripter(number: int, text: str) -> str:
    text = f"`{text} `$1" if number % 10 == 0 else f"`{text}`"
    return "*define\ngame\n" * (number == 0) + f"*s{number}\n" * (number % SCENE == 0) + f"{text}\\\n"


def measure(data: Path, scratch: Path, line, name: str) -> Cells:
    game, out, texts = scratch / line.__name__, scratch / "out", enumerate(sentences(data))
    for file in range(FILES):
        (path := game / name.format(file)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(itertools.starmap(line, itertools.islice(texts, LINES // FILES))))

    def translate():
        shutil.rmtree(out, ignore_errors=True)
        return dragoman("translate", "pseudo", game, "-o", out, "--threads", 1)

    [run] = median_runs(3, translate)
    alone = statistics.median(without_translating(game, out) for _ in range(3))
    return {
        "Read, written and checked, CPU seconds": f"{alone:.1f}",
        "The whole command with `pseudo` (peak MB)": f"{run.cpu:.1f} ({run.megabytes:.0f})",
    }


def without_translating(game: Path, out: Path) -> float:
    translator = load("pseudo")
    translator.translate_segments = lambda texts, *_: [[Hypothesis(f"Żółw {text}", 0.0)] for text in texts]
    shutil.rmtree(out)
    gc.set_threshold(200_000)  # as the command does
    start = time.process_time()
    assert translate_file(translator, game, out).translated >= LINES
    return time.process_time() - start


def main() -> None:
    data = data_option(argparse.ArgumentParser(description=__doc__)).data
    games = {"Ren'Py": (renpy, "game/{}.rpy"), "KiriKiri": (kag, "{}.ks"), "NScripter": (nscripter, "{}.txt")}
    with tempfile.TemporaryDirectory() as scratch:
        print_table({engine: measure(data, Path(scratch), *game) for engine, game in games.items()})


if __name__ == "__main__":
    main()
