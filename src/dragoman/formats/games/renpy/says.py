"""Parsing Ren'Py's say statement.

Its full form is `who attributes @ attributes "text" nointeract id name (arguments) with transition`.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from dragoman.formats.games.renpy.lexer import CLOSING_BRACKETS, OPENING_BRACKETS, STRING

_LITERAL = re.compile(rf"r?{STRING}", re.DOTALL)
_SIMPLE_SAY = re.compile(rf"(?:(\w++) ++)?({STRING})", re.DOTALL)
_NAME = re.compile(r"[^\W\d]\w*+")
_SPACE = re.compile(r"(?:\s|\\\n)*+")
_ATTRIBUTE = re.compile(r"""-?\s*(?!r["'`])\w[\w-]*+""")
_STRING_OR_DELIMITER = re.compile(rf"{STRING}|[()\[\]{{}},]", re.DOTALL)
_CLAUSE = re.compile(r"(nointeract|with|id)\b")
_KEYWORD_ARGUMENT = re.compile(r"(\w+)\s*=(?!=)\s*")


class Say(NamedTuple):
    """A say statement, in the parts from which Ren'Py writes it again."""

    who: str
    attributes: list[str]
    literal: str
    literal_start: int  # in the statement
    clauses: dict[str, str]  # nointeract, id, arguments and with, each as Ren'Py writes it

    def render(self, literal: str, clause_order: tuple[str, ...]) -> str:
        """Write the statement as Ren'Py does, with another literal for its text."""
        clauses = (self.clauses.get(name) for name in clause_order)
        return " ".join(filter(None, [self.who, *self.attributes, literal, *clauses]))


def parse_say(code: str) -> Say | None:
    """Parse a logical line, or return None if it is not a say statement."""
    if match := _SIMPLE_SAY.fullmatch(code):
        return Say(match[1] or "", [], match[2], match.start(2), {})
    if match := _LITERAL.match(code):
        clauses = _parse_clauses(code, match.end())
        if clauses is not None:
            return Say("", [], match[0], 0, clauses)
    # Now a leading string can only be the speaker's name.
    who_end = _find_expression_end(code, 0)
    if who_end is None:
        return None
    attributes, position = _parse_attributes(code, who_end)
    literal = _LITERAL.match(code, position)
    if not literal:
        return None
    clauses = _parse_clauses(code, literal.end())
    return None if clauses is None else Say(code[:who_end], attributes, literal[0], position, clauses)


def find_leading_literal(code: str) -> str | None:
    """Return the string literal with which a logical line starts, if it starts with one."""
    match = _LITERAL.match(code)
    return match[0] if match else None


def _parse_attributes(code: str, position: int) -> tuple[list[str], int]:
    """Return the image attributes that start here, and the position of what follows them."""
    attributes = []
    while True:
        position = _skip_space(code, position)
        if match := _ATTRIBUTE.match(code, position):
            attributes.append("".join(match[0].split()))
            position = match.end()
        elif code.startswith("@", position):
            attributes.append("@")
            position += 1
        else:
            return attributes, position


def _parse_clauses(code: str, position: int) -> dict[str, str] | None:
    """Parse the rest of a statement, or return None if it has anything but clauses."""
    clauses = {}
    position = _skip_space(code, position)
    while position < len(code):
        clause = _parse_arguments(code, position) if code[position] == "(" else _parse_keyword(code, position)
        if clause is None:
            return None
        clauses[clause.name] = clause.code
        position = _skip_space(code, clause.end)
    return clauses


class _Clause(NamedTuple):
    name: str
    code: str
    end: int


def _parse_arguments(code: str, position: int) -> _Clause | None:
    boundaries = _find_argument_boundaries(code, position)
    if not boundaries:
        return None
    arguments = []
    for start, end in pairwise(boundaries):
        argument = code[start : end - 1].lstrip()
        if match := _KEYWORD_ARGUMENT.match(argument):
            argument = f"{match[1]}={argument[match.end() :]}"
        if argument:
            arguments.append(argument)
    return _Clause("arguments", f"({', '.join(arguments)})", boundaries[-1])


def _parse_keyword(code: str, position: int) -> _Clause | None:
    match = _CLAUSE.match(code, position)
    if not match:
        return None
    keyword = match[1]
    if keyword == "nointeract":
        return _Clause(keyword, keyword, match.end())
    start = _skip_space(code, match.end())
    name = _NAME.match(code, start) if keyword == "id" else None
    end = name.end() if name else _find_expression_end(code, start)
    return None if end is None else _Clause(keyword, f"{keyword} {code[start:end]}", end)


def _find_expression_end(code: str, position: int) -> int | None:
    """Find the end of a name, string or bracket, with the fields, calls and indices after it."""
    atom = _LITERAL.match(code, position) or _NAME.match(code, position)
    end = atom.end() if atom else _find_bracket_end(code, position)
    while end is not None:
        following = _skip_space(code, end)
        field = code.startswith(".", following) and _NAME.match(code, _skip_space(code, following + 1))
        suffix_end = field.end() if field else _find_bracket_end(code, following)
        if suffix_end is None:
            break
        end = suffix_end
    return end


def _find_bracket_end(code: str, position: int) -> int | None:
    boundaries = _find_argument_boundaries(code, position)
    return boundaries[-1] if boundaries else None


def _find_argument_boundaries(code: str, position: int) -> list[int]:
    """Return the positions after the bracket that opens here, after its own commas, and after its partner.

    The list is empty if no bracket opens here, or if it is never closed.
    """
    if not code.startswith(OPENING_BRACKETS, position):
        return []
    boundaries = [position + 1]
    depth = 1
    for match in _STRING_OR_DELIMITER.finditer(code, position + 1):
        if match[0] in OPENING_BRACKETS:
            depth += 1
        elif match[0] in CLOSING_BRACKETS:
            depth -= 1
        elif match[0] == "," and depth == 1:
            boundaries.append(match.end())
        if not depth:
            return [*boundaries, match.end()]
    return []


def _skip_space(code: str, position: int) -> int:
    match = _SPACE.match(code, position)
    return match.end() if match else position
