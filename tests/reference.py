"""Prints `docs/commands.md` from the commands' own help: `make reference`."""

import typer.main

from dragoman.cli.main import app

OPENING = """\
# Commands

Each command's `--help`. `make reference` writes this page, and a test holds it to the program.

Results go to standard output, and progress to standard error. The exit status is 0 for success, 2 for a mistake that one line explains, 130 after Ctrl-C, and 1 if the reader of a pipe has gone.
"""


def helps(command, name, parent=None):
    context = command.context_class(command, parent, name, terminal_width=110, max_content_width=110)
    yield context.command_path, command.get_help(context)
    for name, inner in getattr(command, "commands", {}).items():
        yield from helps(inner, name, context)


def page():
    found = helps(typer.main.get_command(app), "dragoman")
    return OPENING + "".join(f"\n## {name}\n\n```\n{text}\n```\n" for name, text in found)


if __name__ == "__main__":
    print(page(), end="")
