"""Prints `docs/commands.md` from the commands' own help: `make reference`."""

import typer.main

from dragoman.cli.main import app

OPENING = """\
# Commands

This page lists the `--help` of every command. `make reference` writes it, and a test keeps it up to date.

Results go to standard output, and progress goes to standard error.

| Exit status | Meaning |
|---|---|
| 0 | Success |
| 1 | The program that was reading the output closed the pipe |
| 2 | A mistake, which one line explains |
| 130 | Stopped with Ctrl-C |
"""


def helps(command, name, parent=None):
    """Yield the full name and the help of a command, and of each of its subcommands."""
    context = command.context_class(command, parent, name, terminal_width=110, max_content_width=110)
    yield context.command_path, command.get_help(context)
    for name, inner in getattr(command, "commands", {}).items():
        yield from helps(inner, name, context)


def page():
    """Return the whole text of `docs/commands.md`."""
    sections = helps(typer.main.get_command(app), "dragoman")
    return OPENING + "".join(f"\n## {name}\n\n```\n{text}\n```\n" for name, text in sections)


if __name__ == "__main__":
    print(page(), end="")
