"""The three ways of `dragoman stream`: live text, a test set, and speech."""

import io
import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from dragoman.cli.lines import line_batches
from dragoman.cli.output import print_json
from dragoman.errors import DragomanError, FileError
from dragoman.metrics.latency import INSTANCES_LOG, write_instances
from dragoman.report.latency import latency_page, latency_table
from dragoman.report.tables import format_text
from dragoman.text.lines import read_lines, stream_words
from dragoman.translate.streaming import speech_translation
from dragoman.translate.streaming.evaluation import (
    LatencyRecorder,
    StreamingRun,
    score_run,
    split_stream_words,
    stream_test_set,
)
from dragoman.translate.streaming.stream import format_wait
from dragoman.translate.translator import Translator
from dragoman.util.environment import require_extra
from dragoman.util.outputs import OutputGuard
from dragoman.util.paths import check_html_suffix
from dragoman.util.progress import track_progress
from dragoman.util.storage import write_bytes, write_html
from dragoman.util.threads import thread_count

log = logging.getLogger("dragoman")


class Job(NamedTuple):
    text: Path | None
    reference: Path | None
    instances: Path | None
    report: Path | None
    subtitles: Path | None
    rate: float
    encoding: str | None
    as_json: bool
    outputs: OutputGuard


def plan_outputs(
    logs: Path | None,
    report: Path | None,
    subtitles: Path | None,
    inputs: Sequence[Path | None],
    runs: Sequence[tuple[str, str]],
    force: bool,
) -> OutputGuard:
    """Check the outputs before any work, since a live stream cannot be had again."""
    check_html_suffix(report)
    if logs and len(runs) > 1 and logs.is_file():
        raise FileError(logs, "is a file; for several runs, --log takes a folder")
    if subtitles and subtitles.suffix.lower() != ".srt":
        raise FileError(subtitles, "would be subtitles; end its name in .srt")
    paths = [*(_log_paths(logs, runs) if logs else ()), report, subtitles]
    return OutputGuard("stream", paths, inputs, force, is_data=subtitles is not None)


class _Screen:
    """Words go out at once."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self.is_open = as_json, False

    def show(self, read: str, written: Sequence[str], ends_line: bool, doubts: Sequence[str]) -> None:
        if self._as_json:
            shown = {"read": read, "written": written, "finished": ends_line}
            print_json(shown | {"doubts": doubts} if doubts else shown)
        else:
            sys.stdout.write(" " * bool(self.is_open and written) + " ".join(written) + "\n" * ends_line)
        self.is_open = not ends_line and (self.is_open or bool(written))
        sys.stdout.flush()
        if doubts and not self._as_json:
            log.warning(f"Check the last sentence: {'; '.join(doubts)}")


def follow(job: Job, name: str, translator: Translator, waits: Sequence[int]) -> None:
    wait = waits[0] if waits else translator.default_wait
    stream, screen = translator.stream(wait), _Screen(job.as_json)
    recorder = LatencyRecorder(stream, job.rate)
    try:
        for word, ends_line in _arriving(job):
            written = (recorder if job.instances else stream).read(word, ends_line)
            screen.show(word, written, ends_line, stream.doubts)
    finally:
        if job.instances and recorder.instances:
            with job.outputs.transaction():
                _write_logs(job.instances, [StreamingRun(name, format_wait(wait), recorder.instances, {})])


def _arriving(job: Job) -> Iterable[tuple[str, bool]]:
    if job.text in (None, Path("-")):
        return stream_words(sys.stdin.buffer, "standard input", job.encoding)
    return (
        word
        for lines in line_batches(job.text, job.encoding)
        for line in lines
        for word in split_stream_words(line)
    )


def test(job: Job, translators: Mapping[str, Translator], waits: Sequence[int]) -> None:
    assert job.reference
    references = read_lines(job.reference, job.encoding)
    lines = [line for batch in line_batches(job.text, job.encoding) for line in batch]
    if len(lines) != len(references) or not any(map(str.strip, lines)):
        raise DragomanError(
            f"{job.text or 'standard input'} has {len(lines):,} lines and {job.reference} has "
            f"{len(references):,}; give a source and a reference with the same sentences"
        )
    trials = []
    for name, translator in translators.items():
        for wait in waits or [translator.default_wait]:
            with track_progress(f"Streaming at wait {format_wait(wait)}", len(lines)) as advance:
                instances = stream_test_set(translator, wait, lines, job.rate, advance)
            trials.append(
                score_run(name, format_wait(wait), instances, references, translator.target, job.rate)
            )
    if len(trials) == 1 and not job.as_json:
        sys.stdout.writelines(f"{one.prediction}\n" for one in trials[0].instances)
    _conclude(job, trials)


def speak(
    job: Job,
    name: str,
    translator: Translator,
    waits: Sequence[int],
    path: Path,
    whisper: str,
    threads: int | None,
) -> None:
    require_extra("speech", "--audio")
    from dragoman.speech import audio
    from dragoman.speech.recognition import recognise_stream
    from dragoman.speech.whisper import Whisper

    references = [" ".join(filter(None, read_lines(job.reference, job.encoding)))] if job.reference else []
    sound = None if path == Path("-") else audio.read_audio_file(path)
    with track_progress("Loading Whisper"):
        recogniser = Whisper(whisper, translator.source, thread_count(threads))
    sound = sound or audio.read_audio_pipe(cast(io.BufferedReader, sys.stdin.buffer))
    wait, screen, turns = waits[0] if waits else translator.default_wait, _Screen(job.as_json), []
    speech, stream = recognise_stream(sound, recogniser), translator.stream(wait)
    try:
        for turn in speech_translation.translate_speech(speech, stream):
            turns += [turn] if job.subtitles or job.instances or references else []
            if (turn.written or turn.recognised.words or screen.is_open) and not (references and job.as_json):
                screen.show(
                    " ".join(turn.recognised.words),
                    turn.written,
                    turn.recognised.ends_sentence,
                    stream.doubts,
                )
    finally:  # A talk is ended with Ctrl-C.
        if job.subtitles and turns:
            with job.outputs.transaction():
                write_bytes(job.subtitles, speech_translation.format_subtitles(turns).encode())
        if turns and (job.instances or references):
            instances = [speech_translation.make_instance(turns, str(path))]
            _conclude(
                job, [score_run(name, format_wait(wait), instances, references, translator.target, job.rate)]
            )


def _conclude(job: Job, trials: Sequence[StreamingRun]) -> None:
    runs = [(trial.model, trial.wait, trial.scores) for trial in trials]
    with job.outputs.transaction():
        if job.instances:
            _write_logs(job.instances, trials)
        if job.report:
            write_html(job.report, latency_page(runs, len(trials[0].instances), job.rate))
    if job.as_json and job.reference:
        found = [{"model": model, "wait": wait, "scores": scores} for model, wait, scores in runs]
        print_json({"sentences": len(trials[0].instances), "rate": job.rate, "runs": found})
    else:
        (print if len(trials) > 1 else log.info)(format_text(latency_table(runs)).rstrip())


def _write_logs(path: Path, trials: Sequence[StreamingRun]) -> None:
    paths = _log_paths(path, [(trial.model, trial.wait) for trial in trials])
    for trial, log_path in zip(trials, paths, strict=True):
        write_instances(log_path, trial.instances)


def _log_paths(path: Path, runs: Sequence[tuple[str, str]]) -> list[Path]:
    """Name the log of each model and wait."""
    if len(runs) == 1:
        return [path / INSTANCES_LOG if path.is_dir() else path]
    models = list(dict.fromkeys(model for model, _ in runs))
    paths = []
    for model, wait in runs:
        name = re.sub(r"[^\w.-]", "_", Path(model).name)
        number = f"{models.index(model) + 1}-" if len(models) > 1 else ""
        paths.append(path / f"{number}{name}-wait-{wait}" / INSTANCES_LOG)
    return paths
