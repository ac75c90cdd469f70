"""What each kind of step does. `python -m dragoman.experiment.worker` does one, in a process of its own."""

import logging
import os
import platform
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import msgspec
import portalocker

from dragoman.corpus.pairs import NoPairsError
from dragoman.corpus.reading import open_corpora
from dragoman.corpus.writing import CorpusLayout, write_corpus
from dragoman.errors import DragomanError, FileError
from dragoman.experiment.steps import LOG_FILE, RECORD_FILE, StepRecord, StepTask, read_record
from dragoman.text.lines import normalise, read_lines
from dragoman.util.options import use_command_line_names
from dragoman.util.storage import atomic_text_file, file_digest, write_json

_LIBRARIES = ("dragoman", "numba", "numpy", "torch", "ctranslate2", "sentencepiece", "transformers")


def _pairs(task: StepTask, start: str) -> Iterator[tuple[str, str]]:
    for role in sorted(task.inputs):
        if role.startswith(start):
            ours, theirs = (
                task.file(role, side).open(encoding="utf-8", newline="\n") for side in ("source", "target")
            )
            with ours, theirs:
                yield from ((source[:-1], target[:-1]) for source, target in zip(ours, theirs, strict=True))


def _write(task: StepTask, name: str, pairs: Iterable[tuple[str, str]]) -> None:
    write_corpus(
        str(Path(task.folder, name)), pairs, CorpusLayout(task.settings["source"], task.settings["target"])
    )


def _read(task: StepTask) -> None:
    corpus = open_corpora([task.places["corpus"]], task.settings["source"], task.settings["target"], None)
    if not len(corpus):
        raise NoPairsError(task.places["corpus"])
    _write(task, "pairs", (pair.normalised() for pair in corpus))


def _split(task: StepTask) -> None:
    from dragoman.corpus.split import SPLIT_NAMES, split_corpus

    corpus = open_corpora([task.corpus("pairs")], task.settings["source"], task.settings["target"], "utf-8")
    parts = split_corpus(corpus, None, task.settings.get("dev", 0), task.settings.get("test", 0), 1)
    for number, name in enumerate(SPLIT_NAMES[:3]):
        _write(
            task,
            name,
            (pair for pair, part in zip(_pairs(task, "pairs"), parts, strict=True) if part == number),
        )


def _sample(task: StepTask) -> None:
    """A smaller sample is a part of a larger one."""
    import numpy as np

    count = sum(1 for _ in _pairs(task, "pairs"))
    is_chosen = np.random.RandomState(1).permutation(count) < task.settings["size"]
    _write(
        task, "pairs", (pair for pair, chosen in zip(_pairs(task, "pairs"), is_chosen, strict=True) if chosen)
    )


def _gather(task: StepTask) -> None:
    from dragoman.corpus.dedup import sentence_key

    held = {sentence_key(source) for source, _ in _pairs(task, "test")}
    _write(task, "pairs", (pair for pair in _pairs(task, "pairs") if sentence_key(pair[0]) not in held))


def _train(task: StepTask) -> None:
    from dragoman.training.config import TrainConfig
    from dragoman.training.pipeline import run_training

    others: dict[str, Any] = {
        role: task.inputs.get(role) or task.places.get(role) for role in ("base", "teacher")
    }
    corpora = [task.corpus(role) for role in sorted(task.inputs) if role.startswith("train")]
    # The model records its dev set's name, which should not tell others the user's folders.
    dev = os.path.relpath(task.corpus("dev"), task.folder) if "dev" in task.inputs else None
    with chdir(task.folder):
        run_training(
            TrainConfig(
                corpus=corpora, dev=dev, out="model", force=True, encoding="utf-8", **task.settings, **others
            )
        )


def _translate(task: StepTask) -> None:
    from dragoman.metrics.latency import DEFAULT_SPEAKING_RATE, write_instances
    from dragoman.translate.streaming.evaluation import stream_test_set
    from dragoman.translate.streaming.stream import parse_wait
    from dragoman.translate.translator import load

    told, pairs = task.settings, list(_pairs(task, "test"))
    model, sources = task.inputs.get("model") or task.places["model"], [source for source, _ in pairs]
    translator = load(
        model,
        threads=told["threads"],
        checkpoint=told["checkpoint"],
        source=told["source"],
        target=told["target"],
    )
    if not told["wait"]:
        _write_output(task, translator.translate(sources, beam=told["beam"]))
        return
    instances = stream_test_set(
        translator, parse_wait(told["wait"]), sources, DEFAULT_SPEAKING_RATE, lambda done: None
    )
    for instance, (_, reference) in zip(instances, pairs, strict=True):
        instance.reference = reference
    write_instances(Path(task.folder, "output.log"), instances)
    _write_output(task, [instance.prediction for instance in instances])


def _take(task: StepTask) -> None:
    lines, count = read_lines(Path(task.places["file"])), sum(1 for _ in _pairs(task, "test"))
    if len(lines) != count:
        raise FileError(
            task.places["file"], f"has {len(lines):,} lines, and its test set {count:,}; give one for each"
        )
    _write_output(task, lines)


def _write_output(task: StepTask, lines: list[str]) -> None:
    with atomic_text_file(Path(task.folder, "output.txt")) as file:
        file.writelines(f"{normalise(line)}\n" for line in lines)


def _report(task: StepTask) -> None:
    from dragoman.experiment.report import write_results

    write_results(task)


_WORK: dict[str, Callable[[StepTask], None]] = {
    "read": _read,
    "split": _split,
    "sample": _sample,
    "gather": _gather,
    "train": _train,
    "translate": _translate,
    "take": _take,
    "report": _report,
}


def _record(task: StepTask, started: float) -> StepRecord:
    folder, used = Path(task.folder), os.times()
    made = (path for path in sorted(folder.rglob("*")) if path.is_file())
    names = [
        name
        for path in made
        if (name := path.relative_to(folder).as_posix()) not in (RECORD_FILE, LOG_FILE)
        and not name.startswith(".")
    ]
    versions = {
        name: one.version for name in _LIBRARIES if name in sys.modules for one in distributions(name=name)
    }
    files = {name: ((folder / name).stat().st_size, file_digest(folder / name)) for name in names}
    seconds = time.monotonic() - started
    return StepRecord(
        task.title,
        files,
        seconds,
        used.user + used.system,
        _peak_megabytes(),
        {"python": platform.python_version(), **versions},
    )


def _peak_megabytes() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )


def _stop_with_parent() -> None:
    """As at Ctrl-C, so that training saves its state."""
    while os.read(0, 1024):
        pass
    signal.raise_signal(signal.SIGINT)


def main() -> None:
    use_command_line_names()
    task = msgspec.json.decode(sys.stdin.buffer.readline(), type=StepTask)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dragoman").setLevel(logging.INFO)
    try:
        with Path(task.folder, ".lock").open("a") as lock:
            portalocker.lock(lock, portalocker.LOCK_EX)  # Another run may be doing the same step.
            if not read_record(Path(task.folder)):
                started = time.monotonic()
                _WORK[task.kind](task)
                write_json(Path(task.folder, RECORD_FILE), _record(task, started))
    except (DragomanError, OSError, MemoryError) as error:
        print(str(error) or "out of memory")
    except KeyboardInterrupt:
        print("it was stopped")


if __name__ == "__main__":
    main()
