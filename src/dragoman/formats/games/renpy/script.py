"""A script's dialogue, with Ren'Py's own identifiers, and its strings and characters."""

import hashlib
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.formats.document import SkippedText
from dragoman.formats.games.renpy.dialect import Dialect
from dragoman.formats.games.renpy.lexer import (
    STRING,
    Logical,
    hashed_form,
    logical_lines,
    paragraphs,
    python_value,
    said,
)
from dragoman.formats.games.renpy.says import Say, leading_literal, parse_say
from dragoman.formats.games.renpy.unmarked import Variables, find_variables, shown_strings
from dragoman.util.paths import StrPath

MAX_DEPTH = 100
_KEYWORDS = """if elif else while pass menu return jump call scene show camera hide with image define default
    transform python label init rpy screen testcase testsuite translate style layeredimage pause play queue
    stop voice"""
_STATEMENTS = frozenset(_KEYWORDS.split())
_FIRST_WORD = re.compile(r"\w*")
_HOLDS_SCRIPT = re.compile(r"(?:if|elif|else|while)\b|init\s*(?:-?\d+\s*)?:")
_LABEL = re.compile(r"(?:init\s+(?:-?\d+\s+)?)?(?:label|menu)\s+([\w.]+)")
_RETURN_LABEL = re.compile(r"call\b.*\sfrom\s+([\w.]+)", re.DOTALL)
_MARKED = re.compile(rf"\b_[_p]?\s*\(\s*[uU]?{STRING}\s*\)", re.DOTALL)
_PLAIN_SAY = re.compile(rf"(?:\w++ ++)?{STRING}", re.DOTALL)
_CHARACTER = re.compile(
    rf"([\w.]+)\s*=\s*\w*(?<!Dynamic)Character\s*\(\s*(?:name\s*=\s*)?(?:__?\(\s*)?([uU]?{STRING})", re.DOTALL
)
_DELIMITERS = {"double": "\n\n", "single": "\n", "none": ""}


class Block(NamedTuple):
    identifier: str
    line: int
    before: list[str]  # such as `voice`
    say: Say | None
    text: str


class Phrase(NamedTuple):
    """What is translated by an `old` and `new` pair."""

    line: int
    text: str
    is_marked: bool = True  # whether Ren'Py itself would extract it


class _Node(NamedTuple):
    logical: Logical
    children: list["_Node"]


class Script:
    def __init__(
        self, text: str, name: StrPath, dialect: Dialect, taken: set[str], variables: Variables | None = None
    ) -> None:
        """`taken` has the identifiers of the scripts before this one, and gets this one's."""
        self._name, self._dialect, self._taken = name, dialect, taken
        self._variables = variables or find_variables([text])
        self.skipped: list[SkippedText] = []
        self.blocks: list[Block] = []
        self.phrases: list[Phrase] = []
        self.characters: dict[str, str] = {}  # by variable
        self._label: str | None = None
        self._delimiter = _DELIMITERS["double"]
        self._repeats: dict[str, Iterator[int]] = {}
        self._reserved = set(re.findall(r"""["'`]\s+id\s+(\w+)""", text)) if dialect.is_recent else set()
        roots = self._tree([one for one in logical_lines(text, name) if one.code])
        self._walk(roots, "")
        self._scan(roots, on_screen=False)
        self.phrases.sort()

    def _tree(self, lines: list[Logical]) -> list[_Node]:
        path = [_Node(Logical(0, 0, -1, ""), [])]
        for logical in lines:
            while logical.indent <= path[-1].logical.indent:
                path.pop()
            path[-1].children.append(_Node(logical, []))
            path.append(path[-1].children[-1])
            if len(path) > MAX_DEPTH:
                raise FileError(
                    self._name, f"blocks are nested over {MAX_DEPTH} deep; check the indents", logical.line
                )
        return path[0].children

    def _walk(self, nodes: list[_Node], outer_label: str) -> None:
        group: list[Logical] = []
        for logical, children in nodes:
            code = logical.code
            if _opens_with(code, self._dialect.translatable):
                group.append(logical)
                continue
            word = _FIRST_WORD.findall(code)[0]
            is_statement = word in _STATEMENTS or children or _opens_with(code, self._dialect.statements)
            if not is_statement and (say := parse_say(code)):
                group = self._add_says(say, logical, group)
                continue
            group = self._add_block(group, None, "", 0)
            if label := _LABEL.match(code) or _RETURN_LABEL.fullmatch(code):
                outer_label = self._enter_label(label[1], code, outer_label)
            if word == "menu":
                self._walk_menu(children, outer_label)
            elif label or _HOLDS_SCRIPT.match(code) or _opens_with(code, self._dialect.holding_script):
                self._walk(children, outer_label)
            elif code.startswith("rpy monologue"):
                self._delimiter = _DELIMITERS.get(code.split()[-1], self._delimiter)
        self._add_block(group, None, "", 0)

    def _enter_label(self, name: str, code: str, outer_label: str) -> str:
        full = outer_label + name if name.startswith(".") else name
        if not full.startswith("_") and not re.search(r"\shide\s*:$", code):
            self._label = full
        return outer_label if code.startswith("call") else full.partition(".")[0]

    def _walk_menu(self, items: list[_Node], outer_label: str) -> None:
        for logical, children in items:  # Its say comes before all its choices, wherever it stands.
            if (
                not children
                and not _opens_with(logical.code, ("set", "with"))
                and (say := parse_say(logical.code))
                and say.who
            ):
                self._add_says(say._replace(clauses=say.clauses | {"nointeract": "nointeract"}), logical, [])
        for logical, children in items:
            if (literal := leading_literal(logical.code)) and (children or literal == logical.code):
                text = said(literal, not self._dialect.is_recent)
                self.phrases.append(
                    Phrase(logical.line, text.replace("%%", "%") if self._dialect.doubles_percent else text)
                )
                self._walk(children, outer_label)

    def _add_says(self, say: Say, logical: Logical, group: list[Logical]) -> list[Logical]:
        collapses, quotes = not self._dialect.is_recent, say.literal.removeprefix("r")[:3]
        if len(say.literal) < 6 or quotes != quotes[0] * 3:
            return self._add_block(group, say, said(say.literal, collapses), logical.line)
        for text in paragraphs(say.literal, self._delimiter, collapses):
            # This clears the page, and belongs to no block.
            is_clearing = text == "{clear}"
            group = self._add_block(group, None if is_clearing else say, text, logical.line)
        return group

    def _add_block(self, group: list[Logical], say: Say | None, text: str, line: int) -> list[Logical]:
        """Gives the next group, which is empty."""
        if not group and not say:
            return []
        before = [one.code for one in group]
        hashed = [
            *before * (not self._dialect.hashes_only_says),
            *([say.code(hashed_form(text), self._dialect.clause_order)] if say else []),
        ]
        digest = hashlib.md5(
            "".join(f"{code}\r\n" for code in hashed).encode(errors="replace"), usedforsecurity=False
        ).hexdigest()[:8]
        identifier = base = f"{self._label.replace('.', '_')}_{digest}" if self._label else digest
        while identifier in self._taken or identifier in self._reserved:
            identifier = f"{base}_{next(self._repeats.setdefault(base, itertools.count(1)))}"
        self._taken.add(identifier)
        identifier = say.clauses["id"].split()[1] if say and "id" in say.clauses else identifier
        self._taken.add(identifier)
        self.blocks.append(Block(identifier, group[0].line if group else line, before, say, text))
        if say and (name := python_value(say.who) if say.who.startswith(('"', "'")) else None):
            self._add_character(say.who, name, line)
        return []

    def _scan(self, nodes: list[_Node], on_screen: bool) -> None:
        for (line, _, _, code, _), children in nodes:
            if "_" in code:
                self.phrases += [
                    Phrase(line, python_value(found[0]) or "") for found in _MARKED.finditer(code)
                ]
            for variable, literal in (
                _CHARACTER.findall(code) if "Character" in code and "dynamic=True" not in code else ()
            ):
                self._add_character(variable.removeprefix("character."), python_value(literal) or "", line)
            if ('"' in code or "'" in code) and (on_screen or not _PLAIN_SAY.fullmatch(code)):
                self._add_unmarked(code, line, on_screen)
            if children and not code.startswith("translate "):
                self._scan(children, on_screen or code.startswith("screen "))

    def _add_unmarked(self, code: str, line: int, on_screen: bool) -> None:
        for text, obstacle in shown_strings(code, on_screen, self._variables):
            if obstacle:
                self.skipped.append(SkippedText(line, obstacle))
            else:
                self.phrases.append(Phrase(line, text, is_marked=False))

    def _add_character(self, variable: str, name: str, line: int) -> None:
        if name and variable not in self.characters:
            self.characters[variable] = name
            self.phrases.append(Phrase(line, name, is_marked=False))


def _opens_with(code: str, statements: tuple[str, ...]) -> bool:
    return code.startswith(statements) and any(re.match(rf"{name}\b", code) for name in statements)
