"""Ren'Py's logical lines, which run on inside strings and brackets, and its strings."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.util.paths import StrPath

STRING = "(?:{})".format(
    "|".join(
        rf"{quote}{{3}}(?:[^\\{quote}]++|\\.|{quote}(?!{quote}{quote}))*+{quote}{{3}}|{quote}(?:[^\\{quote}]++|\\.)*+{quote}"
        for quote in "\"'`"
    )
)
_PLAIN = re.compile(rf"""(?:[^\n"'`#()\[\]{{}}\\]++|{STRING}|\\.)*+""", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{1,4})|(.))")
_ESCAPED = {"{": "{{", "[": "[[", "%": "%%", "n": "\n"}
_UNSEEN = re.compile(r"[^\S \n]|[\x00-\x09\x0b-\x1f\x7f\ufeff]")


class Logical(NamedTuple):
    line: int
    start: int  # of its code, or of its comment if it has no code
    indent: int
    code: str  # with blanks in place of comments
    comment: str = ""  # of a line without code

    @property
    def end(self) -> int:
        return self.start + len(self.code or self.comment)


def logical_lines(text: str, name: StrPath) -> Iterator[Logical]:
    """Of a text whose lines end in LF."""
    at, number = 0, 1
    while at < len(text):
        start, depth, parts = at, 0, []
        while True:
            stop = plain.end() if (plain := _PLAIN.match(text, at)) else at
            parts.append(text[at:stop])
            sign, at = text[stop : stop + 1], stop + 1
            if sign == "#":
                at = end if (end := text.find("\n", stop)) >= 0 else len(text)
                sign = " " * (at - stop)
            elif sign in ("", "\n") and not depth:
                break
            elif sign in ("", '"', "'", "`", "\\"):
                raise FileError(
                    name, "a string or a bracket that opens here is never closed; mend it", number
                )
            depth = max(0, depth + (sign in tuple("([{")) - (sign in tuple(")]}")))
            parts.append(sign)
        whole = text[start : at - 1]
        indent = len(whole) - len(whole.lstrip(" \t"))
        if whole[indent:].strip():
            code = "".join(parts)[indent:].rstrip()
            yield Logical(number, start + indent, indent, code, "" if code else whole[indent:])
        number += whole.count("\n") + 1


def said(literal: str, collapses_all_spaces: bool = False) -> str:
    """The value of a string in a say or a menu."""
    if literal.startswith("r"):
        return literal[2:-1]
    return _unescape(literal[1:-1], collapses_all_spaces)


def paragraphs(literal: str, delimiter: str, collapses_all_spaces: bool) -> list[str]:
    """Of a monologue."""
    if literal.startswith("r"):
        return [literal[4:-3]]
    text = re.sub(r" *\n *", "\n", literal[3:-3])
    parts = (part.strip() for part in (text.split(delimiter) if delimiter else [text]))
    return [_unescape(part, collapses_all_spaces) for part in parts if part]


def _unescape(text: str, collapses_all_spaces: bool) -> str:
    if not text.isprintable() or "  " in text:
        text = re.sub(r"\s+" if collapses_all_spaces else r"[ \n]+", " ", text)
    if "\\" not in text:
        return text
    return _ESCAPE.sub(
        lambda found: chr(int(found[1], 16)) if found[1] else _ESCAPED.get(found[2], found[2]), text
    )


def hashed_form(text: str) -> str:
    """A say's string as Ren'Py writes it, which is also what its identifier is made from."""
    text = text.replace("\\", "\\\\").replace("\n", "\\n").replace('"', '\\"')
    return '"{}"'.format(re.sub("(?<= ) ", r"\\ ", text) if "  " in text else text)


def say_literal(text: str) -> str:
    return _escape_unseen(hashed_form(text))


def python_literal(text: str) -> str:
    return _escape_unseen('"{}"'.format(text.replace("\\", "\\\\").replace("\n", "\\n").replace('"', '\\"')))


def _escape_unseen(literal: str) -> str:
    return literal if literal.isprintable() else _UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04x}", literal)


def python_value(code: str) -> str | None:
    """Of a string literal, or of `_p()` around one. Nothing is run."""
    wrapped = re.fullmatch(r"_([p_]?)\s*\((.*)\)", code, re.DOTALL)
    literal = wrapped[2].strip() if wrapped else code
    if not re.fullmatch(rf"(?:[uUrR]{{0,2}}{STRING}\s*)++", literal, re.DOTALL):
        return None
    if literal[0] == '"' and literal.count('"') == 2 and "\\" not in literal:
        value = literal[1:-1]
    else:
        try:
            with warnings.catch_warnings(action="ignore"):  # They are about unknown escapes.
                value = ast.literal_eval(f"({literal})")
        except (ValueError, SyntaxError):
            return None
    return _reflowed(value) if wrapped and wrapped[1] == "p" else value


def _reflowed(text: str) -> str:
    lines = [line.strip() for line in text.split("\n")]
    lines = lines[not lines[0] :]
    written, joins = "", False
    for line in lines[: len(lines) - (lines[-1:] == [""])]:
        written += " " * joins + line if line else "\n\n"
        joins = bool(line) and not re.search(r"\{p[^}]*\}$", line)
    return written
