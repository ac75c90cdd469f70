"""A scripted translator works in the editor, in Chromium: `make benchmark-editor`."""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from measuring import Cells, parse_arguments, print_table, read_lines, train, write_lines
from playwright.sync_api import Page, sync_playwright
from rapidfuzz.distance import Levenshtein, Prefix

import dragoman
from dragoman.project.sentences import sentence_spans_with_tags

JOB_LINES = 300
LARGE_LINES = 30_000
MEMORY_PAIRS = 100_000
TIMED_LINES = 40
# A fast typist leaves so long between keys, and a moment between sentences, in which drafting goes on.
KEY_SECONDS = 0.1
READING_SECONDS = 0.5

# This runs in the page. It resolves when a key has had its whole effect, and the next frame is drawn.
WATCH = """() => {
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const tick = () => new Promise((resolve) => setTimeout(resolve));
  const text = (node) => node?.dataset?.piece ?? node?.data ?? [...node?.childNodes ?? []].map(text).join("");
  const find = (selector) => document.querySelector(selector);
  let pressedAt = 0;
  let refreshes = 0;
  let hasSaved = false;
  addEventListener("keydown", (event) => {
    pressedAt = event.timeStamp;
    hasSaved = false;
    refreshes = 0;
  }, true);
  addEventListener("beforeinput", (event) => (pressedAt = event.timeStamp), true);
  const send = window.fetch;
  window.fetch = async (address, options) => {
    const isAfterSave = hasSaved;
    const reply = await send(address, options);
    const parse = reply.json.bind(reply);
    reply.json = () => parse().finally(() => {
      if (options.method === "PUT" && JSON.parse(options.body).state === "confirmed") hasSaved = true;
      if (isAfterSave && address.endsWith("/view")) refreshes++;
    });
    return reply;
  };
  window.settled = async (hasConfirmed) => {
    do await tick(); while (hasConfirmed ? !refreshes : find(".field").ariaBusy === "true");
    await frame();
    const milliseconds = performance.now() - pressedAt;
    while (find(".field").ariaBusy === "true") await tick();
    const choices = [...document.querySelectorAll(".word bdi")].map(text);
    const source = text(find(".active .source"));
    return { milliseconds, source, typed: text(find(".input")), grey: text(find(".ghost")), choices };
  };
}"""
IS_READY = "document.activeElement.matches('.input') && document.querySelector('.ghost, .input:not(:empty)')"


class Screen(NamedTuple):
    """What the translator sees, and how long it took to appear after the last key."""

    milliseconds: float
    source: str
    typed: str
    grey: str
    choices: list[str]


class ScriptedTranslator:
    """Knows each reference, and at each step presses the key that brings most of it for the least typing."""

    def __init__(self, page: Page, max_backspaces: int, takes_choices: bool, is_paced: bool = False) -> None:
        self.keystrokes = 0
        self.completion_times: list[float] = []
        self.segment_times: list[float] = []
        self._page = page
        self._max_backspaces = max_backspaces
        self._takes_choices = takes_choices
        self._is_paced = is_paced
        self._has_taken = False
        page.evaluate(WATCH)
        self._screen = Screen(**page.evaluate("settled(false)"))

    def translate(self, source: str, reference: str, language: str) -> None:
        """Work through the rows of one line."""
        sources = split_sentences(source, "en")
        targets = split_sentences(reference, language)
        # If the reference has fewer sentences, the last rows stay empty. If it has more, the last has them.
        targets = [*targets[: len(sources) - 1], " ".join(targets[len(sources) - 1 :]), *[""] * len(sources)]
        for sentence, target in zip(sources, targets, strict=False):
            if self._screen.source != sentence:
                sys.exit(f"The page shows {self._screen.source!r}, and not {sentence!r}.")
            self._write(target)
            self._press("Enter")
            time.sleep(READING_SECONDS if self._is_paced else 0)

    def _write(self, target: str) -> None:
        if not target:
            self._press("Escape")
        while (self._screen.typed or self._screen.grey).strip() != target:
            typed = self._screen.typed
            if target.startswith(typed):
                self._press(self._best_key(target.removeprefix(typed)))
            elif self._has_taken and re.match(rf"{re.escape(typed.removesuffix(' '))}[,.)]", target):
                self._press(target[len(typed) - 1])
            else:
                self._press("Backspace")

    def _best_key(self, wanted: str) -> str:
        screen = self._screen
        offers = {"Tab": re.match(r"\s*\S* ?", screen.grey)[0], "End": screen.grey}
        start = re.search(r"\w*$", screen.typed)[0]
        for number, word in enumerate(screen.choices if self._takes_choices else (), 2):
            offers[f"F{number}"] = f"{word.removeprefix(start)} "
        best_key = wanted[0]
        best_saving = 0
        for key, offer in offers.items():
            right = Prefix.similarity(offer, wanted)
            backspaces = len(offer) - right
            if offer[right:] == " " and wanted[right : right + 1] in ",.)":
                backspaces = 0  # The editor drops a taken word's space before these, and at the end.
            if backspaces <= self._max_backspaces and right - 1 - backspaces > best_saving:
                best_key = key
                best_saving = right - 1 - backspaces
        return best_key

    def _press(self, key: str) -> None:
        self.keystrokes += 1
        self._has_taken = key in ("Tab", "F2", "F3", "F4")
        if len(key) == 1:
            self._page.keyboard.type(key)
        else:
            self._page.keyboard.press(key)
        self._screen = Screen(
            **self._page.evaluate("(hasConfirmed) => settled(hasConfirmed)", key == "Enter")
        )
        (self.segment_times if key == "Enter" else self.completion_times).append(self._screen.milliseconds)
        if self._is_paced:
            time.sleep(max(0, KEY_SECONDS - self._screen.milliseconds / 1000))


def split_sentences(text: str, language: str) -> list[str]:
    """Cut a line as the editor does."""
    return [text[start:end] for start, end in sentence_spans_with_tags(text, language)]


class OpenEditor(NamedTuple):
    """A page that is ready for typing."""

    page: Page
    start_seconds: float  # from the command to its address
    ready_seconds: float  # from opening the address to a draft in the focused field


@contextmanager
def open_editor(*arguments: object) -> Iterator[OpenEditor]:
    """Run `dragoman edit`, open its page as soon as it has an address, and stop it as a user would."""
    command = [sys.executable, "-m", "dragoman", "edit", *map(str, arguments), "--port", "0", "--json"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768}, bypass_csp=True)
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                opened = time.perf_counter()
                page.goto(url)
                page.wait_for_function(IS_READY)
                yield OpenEditor(page, opened - started, time.perf_counter() - opened)
            finally:
                server.terminate()


def percentile_95(values: Sequence[float]) -> str:
    """Return the time within which 95% of the values lie."""
    return f"{statistics.quantiles(values, n=20)[-1]:.0f}"


def post_editing_keystrokes(draft: str, reference: str) -> int:
    """Count the fewest edits of a draft, with one more for each jump of the cursor, and one to confirm."""
    keystrokes = 0
    is_in_edit = False
    for kind, draft_start, draft_end, start, end in Levenshtein.opcodes(draft, reference).as_list():
        if kind != "equal":
            # Typing over a selection deletes it, so only a plain deletion costs a key.
            keystrokes += (not is_in_edit) + (end - start if end > start else min(1, draft_end - draft_start))
        is_in_edit = kind != "equal"
    return 1 + min(keystrokes, 1 + len(reference))


def count_keystrokes(data: Path, model: Path, scratch: Path, first_line: int) -> Cells:
    """Count the keys that it takes to arrive at the references of a manual's first lines."""
    lines = slice(first_line, first_line + JOB_LINES)
    sources = read_lines(data / "jobs/gnome-en-sl.en.xz")[lines]
    references = read_lines(data / "jobs/gnome-en-sl.sl.xz")[lines]
    job = write_lines(scratch / "job.en", sources)
    typing = sum(len(reference) + 1 for reference in references)
    drafts = dragoman.load(model).translate(sources)
    counts = {
        "Typing it all": typing,
        "Post-editing a fixed draft": sum(map(post_editing_keystrokes, drafts, references)),
    }
    ways = {
        "The editor": (3, True),
        "The editor, taking only words that are wholly right": (0, True),
        "The editor, without F2 to F4": (3, False),
    }
    for number, (name, habits) in enumerate(ways.items()):
        out = scratch / f"job-{number}.sl"
        with open_editor(model, job, "-o", out) as editor:
            translator = ScriptedTranslator(editor.page, *habits)
            for source, reference in zip(sources, references, strict=True):
                translator.translate(source, reference, "sl")
        if out.read_text(encoding="utf-8").splitlines() != references:
            sys.exit("The delivered file is not the reference.")
        counts[name] = translator.keystrokes
    return {name: f"{count:,} ({count / typing:.1%})" for name, count in counts.items()}


def time_large_project(data: Path, model: Path, scratch: Path) -> Cells:
    """Time the page on a large project, of which no draft is made yet."""
    sources = read_lines(data / "europarl-en-fr/train.en.xz")
    references = read_lines(data / "europarl-en-fr/train.fr.xz")
    memory = slice(LARGE_LINES, LARGE_LINES + MEMORY_PAIRS)
    write_lines(scratch / "memory.en", sources[memory])
    write_lines(scratch / "memory.fr", references[memory])
    job = write_lines(scratch / "large.en", sources[:LARGE_LINES])
    arguments = [model, job, "-o", scratch / "large.fr", "--memory", scratch / "memory"]
    with open_editor(*arguments) as editor:
        page = editor.page
        translator = ScriptedTranslator(page, 3, True, is_paced=True)
        for source, reference in zip(sources[:TIMED_LINES], references, strict=False):
            translator.translate(source, reference, "fr")
        page.keyboard.press("Control+s")
        started = time.perf_counter()
        with page.expect_download(timeout=0):
            page.keyboard.press("Enter")
        delivery_seconds = time.perf_counter() - started
    with open_editor(*arguments) as again:
        restart_seconds = again.start_seconds
    return {
        "From the command to the page's address, s": f"{editor.start_seconds:.1f}",
        "The same, once all drafts are made, s": f"{restart_seconds:.1f}",
        "From opening the page to the first segment, s": f"{editor.ready_seconds:.2f}",
        "95% of completions, ms": percentile_95(translator.completion_times),
        "95% of next segments, saved and drafted anew, ms": percentile_95(translator.segment_times),
        "Delivering, with every draft brought up to date, s": f"{delivery_seconds:.0f}",
    }


def main() -> None:
    """Train the models, and run the parts that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "keystrokes"])
    parser.add_argument("--keep", type=Path, help="a folder for the models, in which any that exist are used")
    parser.add_argument("--first-line", type=int, default=0, help="where to start in the manual, to tune")
    options = parse_arguments(parser)
    data = options.data
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        models = options.keep or scratch
        if "speed" in options.parts:
            model = models / "europarl-en-fr"
            if not model.exists():
                for language in ("en", "fr"):
                    lines = read_lines(data / f"europarl-en-fr/train.{language}.xz")
                    write_lines(scratch / f"train.{language}", lines[LARGE_LINES + MEMORY_PAIRS :])
                train(
                    data / model.name,
                    model,
                    "--engine",
                    "phrase",
                    "--threads",
                    2,
                    training_sets=[scratch / "train"],
                )
            print_table({"30,000 lines, 100,000 pairs": time_large_project(data, model, scratch)})
        if "keystrokes" in options.parts:
            model = models / "office-en-sl"
            if not model.exists():
                train(data / model.name, model, "--engine", "phrase", "--threads", 2)
            print_table({"Keystrokes": count_keystrokes(data, model, scratch, options.first_line)})


if __name__ == "__main__":
    main()
