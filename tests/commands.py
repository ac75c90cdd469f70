"""Runs the real command in a process of its own."""

import subprocess
import sys

DRAGOMAN = [sys.executable, "-m", "dragoman"]


def run(*arguments, stdin=b"", status=0, cwd=None):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run([*DRAGOMAN, *map(str, arguments)], input=data, capture_output=True, cwd=cwd)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done
