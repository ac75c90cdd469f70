"""Rules for the source that no linter holds."""

import ast
import re
from pathlib import Path

from radon.complexity import cc_visit
from radon.visitors import Function

import dragoman
from dragoman.engines.registry import ENGINES, SCHEMES

PACKAGE = Path(dragoman.__file__).parent
MODULES = {path.relative_to(PACKAGE).as_posix(): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}
MAX_COMPLEXITY = 20
# No Python API leads to these, so their messages may name command-line options.
COMMAND_LINE_ONLY = (
    "cli/", "server/", "human_eval/", "experiment/", "util/options.py", "util/web/", "project/summary.py",
    "translate/streaming/simuleval_agent.py",
)  # fmt: skip
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]+")


def functions_in(blocks):
    for block in blocks:
        if isinstance(block, Function):
            yield block
            yield from functions_in(block.closures)


def string_literals(source):
    """Each string but docstrings and the names that are given to `option`, with its line."""
    tree = ast.parse(source)
    skipped = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr):
            skipped.add(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "option":
            skipped.update(ast.walk(node.args[0]))
        elif isinstance(node, ast.JoinedStr) and "`dragoman " in ast.unparse(node):
            skipped.update(ast.walk(node))
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.lineno, node.value


def test_no_function_is_too_complex():
    complexity = {
        f"{name}:{function.lineno} {function.name}": function.complexity
        for name, source in MODULES.items()
        for function in functions_in(cc_visit(source))
    }
    assert len(complexity) > 1000
    assert {place: count for place, count in complexity.items() if count > MAX_COMPLEXITY} == {}


def test_library_messages_name_options_through_the_helper():
    """A message may quote a whole command to run, and a bare name is on its way to `option`."""
    offenders = [
        f"{name}:{line} {text}"
        for name, source in MODULES.items()
        if not name.startswith(COMMAND_LINE_ONLY)
        for line, text in string_literals(source)
        if OPTION.search(text) and not OPTION.fullmatch(text) and "dragoman " not in text
    ]
    assert offenders == []


def test_only_auto_names_an_engine_above_the_seam():
    names = {*ENGINES, *SCHEMES} - {"hub"}  # That is also the name of an extra.
    package_import = re.compile(
        r"dragoman\.engines\.(phrase|neural|pretrained|combination|providers|pseudo)\b"
    )
    offenders = []
    for name, source in MODULES.items():
        if name.startswith(("engines/", "training/auto", "models/auto")):
            continue
        offenders += [f"{name}:{line} {text}" for line, text in string_literals(source) if text in names]
        offenders += [f"{name} {match[0]}" for match in package_import.finditer(source)]
    assert offenders == []
