"""Finding the strings without `_()` that a game shows.

These can be translated too, since Ren'Py looks for a translation of every text that it shows.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dragoman.formats.games.prose import has_words, is_prose
from dragoman.formats.games.renpy.lexer import STRING, parse_python_string

_LITERAL = re.compile(rf"(?<!\w)(?P<prefix>[uUrRfF]{{0,2}}){STRING}", re.DOTALL)
_SHOWING_CALLS = r"""renpy\.(?:input|notify|confirm)|Notify|Confirm|Text|Tooltip|ui\.(?:text|textbutton|label)
    |layout\.yesno_screen|narrator|centered"""
_TEXT_KEYWORDS = "prompt|message|text|what|tooltip|alt|caption"
# Each of these matches the code that comes just before a string.
_SHOWS_ANYWHERE = re.compile(
    rf"""(?: (?<![\w.])(?:{_SHOWING_CALLS})\s*\(\s*(?:(?:{_TEXT_KEYWORDS})\s*=\s*)?
           | \brenpy\.say\s*\([^,()]+,\s*(?:what\s*=\s*)?
           | ^show\s+text\s+\(?\s*
         )\Z""",
    re.VERBOSE,
)
_SHOWS_ON_A_SCREEN = re.compile(r"(?:^(?:text|textbutton|label)|\b(?:tooltip|alt))(?:\s+|\s*\(\s*)\Z")
_OTHER_BRANCH = re.compile(r"\belse\s+\Z")
_CHOICE = re.compile(r"[\[,]\s*\(\s*\Z")
_MARK = re.compile(r"\b_[_p]?\s*\(\s*\Z")
_COMPARISON = re.compile(r"(?:[=!]=|\bin)\s*\Z")
# This follows a string that is only a part of a text.
_STRING_OPERATION = re.compile(r"\s*(?:[%+]|\.\w)")
_PASSES_TO_A_SCREEN = re.compile(
    r"(?:call|show)\s+screen\b|use\s|.*?\b(?:Show|renpy\.(?:call|show)_screen)\s*\(", re.DOTALL
)
_ASSIGNMENT = re.compile(r"(?:\$|default\s|define\s)?\s*(?:store\.)?([\w.]+)\s*=\s*\Z")
_INTERPOLATION = re.compile(r"(?<!\[)\[([A-Za-z_][\w.]*+)(?:!(\w++))?(?::[^\]\n]{0,20})?\]")
_SHOWN_VARIABLE = re.compile(
    r"""(?m)^[ \t]*+(?:text|textbutton|label)[ \t]++([\w.]++)(?![(\[])|DynamicCharacter\(\s*["']([\w.]+)"""
)
_SHOWN_BY_RENPY = frozenset(["save_name", "config.window_title"])
_CONTEXT_CHARACTERS = 80  # how much of the code before a string is looked at


class ShownVariables(NamedTuple):
    """The variables whose values a game shows."""

    translated: frozenset[str]  # as in [name!t]
    verbatim: frozenset[str]  # as in [name]


class ShownString(NamedTuple):
    """A string that a player will see."""

    text: str
    skip_reason: str = ""  # why no translation can take its place


def find_shown_variables(scripts: Iterable[str]) -> ShownVariables:
    """Find the variables that any of a game's scripts shows."""
    translated = set(_SHOWN_BY_RENPY)
    verbatim = set()
    for text in scripts:
        translated.update("".join(names) for names in _SHOWN_VARIABLE.findall(text))
        for name, flags in _INTERPOLATION.findall(text):
            if "t" in flags:
                translated.add(name)
            else:
                verbatim.add(name)
    return ShownVariables(frozenset(translated), frozenset(verbatim))


def find_shown_strings(code: str, is_on_screen: bool, variables: ShownVariables) -> Iterator[ShownString]:
    """Yield the unmarked strings of a statement that a player will see."""
    showing_contexts = [_SHOWS_ANYWHERE]
    if is_on_screen:
        showing_contexts.append(_SHOWS_ON_A_SCREEN)
    if "display_menu" in code:
        showing_contexts.append(_CHOICE)
    is_passed_to_screen = _PASSES_TO_A_SCREEN.match(code)
    for literal in _LITERAL.finditer(code):
        before = code[max(0, literal.start() - _CONTEXT_CHARACTERS) : literal.start()]
        if _MARK.search(before) or _COMPARISON.search(before):
            continue
        text, is_built = _read_literal(literal, before)
        is_shown = any(context.search(before) for context in showing_contexts)
        if is_shown or (is_passed_to_screen and is_prose(text)):
            # If one branch of a conditional expression is shown, so is the other.
            if _OTHER_BRANCH not in showing_contexts:
                showing_contexts.append(_OTHER_BRANCH)
            yield from _as_shown(text, is_built)
        elif (assignment := _ASSIGNMENT.match(code, 0, literal.start())) and has_words(text):
            yield from _as_value_of(assignment[1], text, is_built, variables)


def _read_literal(literal: re.Match[str], before: str) -> tuple[str, bool]:
    """Return a literal's text, and whether the code builds a longer text from it."""
    if "f" in literal["prefix"].lower():
        return parse_python_string(literal[0].removeprefix(literal["prefix"])) or "", True
    is_operand = _STRING_OPERATION.match(literal.string, literal.end()) or before.rstrip().endswith("+")
    return parse_python_string(literal[0]) or "", bool(is_operand)


def _as_shown(text: str, is_built: bool) -> Iterator[ShownString]:
    if not is_built:
        yield ShownString(text)
    elif has_words(re.sub(r"%\S+", "", text)):
        yield ShownString(text, "a text that the code builds is not translated; put __() around its strings")


def _as_value_of(name: str, text: str, is_built: bool, variables: ShownVariables) -> Iterator[ShownString]:
    if name in variables.translated:
        yield from _as_shown(text, is_built)
    if name in variables.verbatim:
        reason = f"the value of {name} is not translated where it is shown; write [{name}!t] there"
        yield ShownString(text, reason)
