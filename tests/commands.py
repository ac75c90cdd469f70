"""Runs the real command in a process of its own."""

import json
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


class Server:
    """A command that serves on loopback, at a free port unless one is given. `told` is the JSON that it prints."""

    def __init__(self, *arguments, port=0, **options):
        command = [*DRAGOMAN, *map(str, arguments), "--port", str(port), "--json"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, **options)
        self.told = json.loads(self.process.stdout.readline())

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.process.returncode is None:
            self.kill()
