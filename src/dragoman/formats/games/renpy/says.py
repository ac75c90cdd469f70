"""The say statement: `who attributes @ attributes "text" nointeract id name (arguments) with transition`."""

import re
from itertools import pairwise
from typing import NamedTuple

from dragoman.formats.games.renpy.lexer import STRING

_LITERAL = re.compile(rf"r?{STRING}", re.DOTALL)
_SIMPLE = re.compile(rf"(?:(\w++) ++)?({STRING})", re.DOTALL)
_NAME = re.compile(r"[^\W\d]\w*+")
_SPACE = re.compile(r"(?:\s|\\\n)*+")
_ATTRIBUTE = re.compile(r"""-?\s*(?!r["'`])\w[\w-]*+""")
_INSIDE_BRACKETS = re.compile(rf"{STRING}|[()\[\]{{}},]", re.DOTALL)
_CLAUSE = re.compile(r"(nointeract|with|id)\b")
_KEYWORD_ARGUMENT = re.compile(r"(\w+)\s*=(?!=)\s*")


class Say(NamedTuple):
    who: str
    attributes: list[str]
    literal: str
    start: int  # of the literal, in the statement
    clauses: dict[str, str]  # nointeract, id, arguments and with, each as Ren'Py writes it

    def code(self, literal: str, order: tuple[str, ...]) -> str:
        clauses = (self.clauses.get(name) for name in order)
        return " ".join(filter(None, [self.who, *self.attributes, literal, *clauses]))


def parse_say(code: str) -> Say | None:
    if simple := _SIMPLE.fullmatch(code):
        return Say(simple[1] or "", [], simple[2], simple.start(2), {})
    if (literal := _LITERAL.match(code)) and (clauses := _clauses(code, literal.end())) is not None:
        return Say("", [], literal[0], 0, clauses)
    if not (end := expression_end(code, 0)):
        return None
    attributes, at = [], _skip(code, end)
    while not (literal := _LITERAL.match(code, at)):
        found = _ATTRIBUTE.match(code, at)
        if not found and not code.startswith("@", at):
            return None
        attributes.append("".join(found[0].split()) if found else "@")
        at = _skip(code, found.end() if found else at + 1)
    clauses = _clauses(code, literal.end())
    return None if clauses is None else Say(code[:end], attributes, literal[0], at, clauses)


def leading_literal(code: str) -> str | None:
    return found[0] if (found := _LITERAL.match(code)) else None


def expression_end(code: str, at: int) -> int:
    """Of a name, string or bracket, with the fields, calls and indices after it. 0 if there is none."""
    first = _LITERAL.match(code, at) or _NAME.match(code, at)
    end = first.end() if first else _brackets(code, at)[-1]
    while end:
        following = _skip(code, end)
        field = code.startswith(".", following) and _NAME.match(code, _skip(code, following + 1))
        if not (further := field.end() if field else _brackets(code, following)[-1]):
            break
        end = further
    return end


def _brackets(code: str, at: int) -> list[int]:
    """The places after the bracket that opens here, after each of its own commas, and after its partner."""
    depth, places = 0, []
    for found in _INSIDE_BRACKETS.finditer(code, at) if code[at : at + 1] in tuple("([{") else ():
        depth += (found[0] in tuple("([{")) - (found[0] in tuple(")]}"))
        if not depth or found.start() == at or (depth == 1 and found[0] == ","):
            places.append(found.end())
        if not depth:
            return places
    return [0]


def _clauses(code: str, at: int) -> dict[str, str] | None:
    clauses = {}
    while (at := _skip(code, at)) < len(code):
        if code[at] == "(" and (places := _brackets(code, at))[-1]:
            given = (code[start : end - 1].lstrip() for start, end in pairwise(places))
            written = [
                f"{named[1]}={one[named.end() :]}" if (named := _KEYWORD_ARGUMENT.match(one)) else one
                for one in given
            ]
            clauses["arguments"], at = f"({', '.join(filter(None, written))})", places[-1]
        elif not (keyword := _CLAUSE.match(code, at)):
            return None
        elif keyword[1] == "nointeract":
            clauses["nointeract"], at = "nointeract", keyword.end()
        else:
            start = _skip(code, keyword.end())
            name = _NAME.match(code, start) if keyword[1] == "id" else None
            if not (at := name.end() if name else expression_end(code, start)):
                return None
            clauses[keyword[1]] = f"{keyword[1]} {code[start:at]}"
    return clauses


def _skip(code: str, at: int) -> int:
    return found.end() if (found := _SPACE.match(code, at)) else at
