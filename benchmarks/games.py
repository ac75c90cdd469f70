"""Reading a game of 50,000 lines and writing it back: `make benchmark-games`."""

import argparse
import gc
import itertools
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import Cells, Run, dragoman, median_runs, parse_arguments, print_table, read_lines

from dragoman import load, translate_file
from dragoman.hypothesis import Hypothesis

LINES = 50_000
FILES = 10
SCENE_LINES = 25
MARKUP_EVERY = 10
# It writes a line of dialogue, given its number and its text, in an engine's script language.
LineWriter = Callable[[int, str], str]


def dialogue(data: Path) -> Iterator[str]:
    """Repeat real dialogue without end, with a number that makes each line a new one."""
    lines = read_lines(data / "quest-en-pl/train.en.xz")
    plain = [line for line in lines if re.fullmatch(r"[A-Z][A-Za-z ,.!?']{10,200}", line)]
    return (f"{line} {number}." for number, line in enumerate(itertools.cycle(plain)))


def renpy_line(number: int, text: str) -> str:
    """Write a say statement of Ren'Py."""
    if number % MARKUP_EVERY == 0:
        text = f"{{i}}{text}{{/i}} [name]"
    label = f"label s{number}:\n" if number % SCENE_LINES == 0 else ""
    return f'{label}    "Kit" "{text}"\n'


def kag_line(number: int, text: str) -> str:
    """Write a page of KiriKiri's KAG."""
    if number % MARKUP_EVERY == 0:
        text = f"[font italic=true]{text}[resetfont] [emb exp=f.name]"
    label = f"*s{number}\n" if number % SCENE_LINES == 0 else ""
    return f"{label}{text}[p][cm]\n"


def nscripter_line(number: int, text: str) -> str:
    """Write a page of NScripter."""
    text = f"`{text} `$1" if number % MARKUP_EVERY == 0 else f"`{text}`"
    header = "*define\ngame\n" if number == 0 else ""
    label = f"*s{number}\n" if number % SCENE_LINES == 0 else ""
    return f"{header}{label}{text}\\\n"


def write_game(data: Path, game: Path, write_line: LineWriter, file_pattern: str) -> None:
    """Write the scripts of a game."""
    numbered_lines = enumerate(dialogue(data))
    for file_number in range(FILES):
        path = game / file_pattern.format(file_number)
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = itertools.islice(numbered_lines, LINES // FILES)
        path.write_text("".join(write_line(number, text) for number, text in lines))


def seconds_without_engine(game: Path, out: Path) -> float:
    """Time all that a game's translation does but the translating itself."""
    translator = load("pseudo")
    translator.translate_segments = lambda texts, *_: [[Hypothesis(f"Żółw {text}", 0.0)] for text in texts]
    shutil.rmtree(out)
    gc.set_threshold(200_000)  # The command sets this too.
    started = time.process_time()
    assert translate_file(translator, game, out).translated >= LINES
    return time.process_time() - started


def measure(game: Path, out: Path) -> Cells:
    """Translate a game three times with the command, and three times without an engine."""

    def translate() -> Run:
        shutil.rmtree(out, ignore_errors=True)
        return dragoman("translate", "pseudo", game, "-o", out, "--threads", 1)

    [run] = median_runs(3, translate)
    without_engine = statistics.median(seconds_without_engine(game, out) for _ in range(3))
    return {
        "Read, written and checked, CPU seconds": f"{without_engine:.1f}",
        "The whole command with `pseudo` (peak MB)": f"{run.cpu:.1f} ({run.megabytes:.0f})",
    }


def main() -> None:
    """Print a column for each game engine."""
    data = parse_arguments(argparse.ArgumentParser(description=__doc__)).data
    engines = {
        "Ren'Py": (renpy_line, "game/{}.rpy"),
        "KiriKiri": (kag_line, "{}.ks"),
        "NScripter": (nscripter_line, "{}.txt"),
    }
    columns = {}
    for engine, (write_line, file_pattern) in engines.items():
        with tempfile.TemporaryDirectory() as folder:
            game = Path(folder, "novel")
            write_game(data, game, write_line, file_pattern)
            columns[engine] = measure(game, Path(folder, "out"))
    print_table(columns)


if __name__ == "__main__":
    main()
