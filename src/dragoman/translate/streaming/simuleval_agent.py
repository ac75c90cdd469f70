"""A SimulEval agent for a Dragoman model.

Run it with `simuleval --agent THIS_FILE --wait 3 --source S --target T`.
The model runs in a process of its own, so SimulEval may be installed apart from Dragoman.
"""

import json
import subprocess
from argparse import ArgumentParser, Namespace
from typing import Any

from simuleval.agents import TextToTextAgent
from simuleval.agents.actions import ReadAction, WriteAction
from simuleval.utils import entrypoint

DRAGOMAN = ["dragoman"]
MODEL = "."


@entrypoint
class DragomanAgent(TextToTextAgent):  # type: ignore[misc]
    """Passes each source word to `dragoman stream`, and writes the words that it answers with."""

    def __init__(self, args: Namespace) -> None:
        super().__init__(args)
        wait = [] if args.wait is None else [f"--wait={args.wait}"]
        self._process = subprocess.Popen(
            [*DRAGOMAN, "stream", "--json", "--encoding=utf-8", *wait, "--", args.model],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        """Add the agent's options to SimulEval's."""
        parser.add_argument("--model", default=MODEL, help="A Dragoman model.")
        parser.add_argument("--wait", help="The words to stay behind, or full.")

    def policy(self) -> Any:
        """Decide whether to read or to write. SimulEval adds one source word before each call."""
        process = self._process
        is_last = self.states.source_finished
        assert process.stdin and process.stdout
        word = self.states.source[-1] if self.states.source else ""
        process.stdin.write(f"{word}\n" if is_last else f"{word} ")
        process.stdin.flush()
        answer = process.stdout.readline()
        if not answer:
            raise SystemExit("Dragoman has stopped; see its message above.")
        written = " ".join(json.loads(answer)["written"])
        return WriteAction(written, finished=is_last) if written or is_last else ReadAction()
