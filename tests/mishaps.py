"""Stops a command at each of its writes in turn, and then runs it again: `python mishaps.py HOW FOLDER ARGUMENT...`.

It prints, as JSON, what the folder holds after an unbroken run, and after each stop and each second run.
A process of its own does this, since it forks.
"""

import errno
import itertools
import json
import os
import shutil
import sqlite3
import sys
from pathlib import Path

from dragoman.cli.main import main
from dragoman.project.store import ProjectStore

CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "os.chmod", "os.symlink", "commit"}


class Announcing(sqlite3.Connection):
    def commit(self):
        if self.in_transaction:
            sys.audit("commit")
        super().commit()


def stop_at(wanted, how, reached):
    """Python announces each change to a file before it makes it."""
    writes = itertools.count()

    def hook(event, arguments):
        is_write = event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if is_write and next(writes) == wanted:
            os.write(reached, b"!")
            if how == "kill":
                os._exit(9)
            raise (
                KeyboardInterrupt if how == "interrupt" else OSError(errno.ENOSPC, "No space left on device")
            )

    sys.addaudithook(hook)


def command():
    try:
        main()
    except SystemExit as end:
        return end.code
    except KeyboardInterrupt:
        return 130


def forked(stop=None, how=None):
    """The exit status, and whether the write to stop at was reached."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        status = 99
        try:
            if stop is not None:
                stop_at(stop, how, writer)
            status = command()
        finally:
            os._exit(status)
    os.close(writer)
    with os.fdopen(reader) as reached:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), bool(reached.read())


def files():
    paths = (path for path in Path().rglob("*") if path.is_file() and path.name != "project.sqlite")
    return {path.as_posix(): path.read_bytes().decode("latin-1") for path in paths}


def state():
    contents = files() | {path.as_posix(): "" for path in Path().rglob("*.dragoman-draft")}
    for path in Path().rglob("project.sqlite"):
        store = ProjectStore(path.parent.parent)
        with store.locked():
            for name in store.names():
                contents[f"record of {name}"] = [
                    [segment.id, segment.state, segment.author, segment.target]
                    for segment in store.read(name).segments
                ]
    return contents


def start_again(folder, saved):
    os.chdir(saved)
    shutil.rmtree(folder)
    shutil.copytree(saved, folder)
    os.chdir(folder)


if __name__ == "__main__":
    how, folder = sys.argv.pop(1), Path(sys.argv.pop(1))
    saved = shutil.copytree(folder, folder.with_name("saved"))
    connect, report = sqlite3.connect, os.fdopen(os.dup(1), "w")
    sqlite3.connect = lambda *arguments, **options: connect(*arguments, **options, factory=Announcing)
    os.fsync = lambda file: None  # A process is killed here, not the machine.
    os.dup2(2, 1)
    sys.dont_write_bytecode = True
    start_again(folder, saved)
    assert command() == 0  # It also imports all that the children need.
    unbroken, stops = state(), []
    for stop in itertools.count():
        start_again(folder, saved)
        status, was_reached = forked(stop, how)
        if not was_reached:
            break
        stopped = files()
        again = status and forked()[0]
        stops.append({"status": status, "stopped": stopped, "again": again, "result": state()})
    json.dump({"unbroken": unbroken, "stops": stops}, report)
    report.close()
