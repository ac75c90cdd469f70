"""Strings without `_()` that a game shows. Ren'Py looks for a translation of every text that it shows."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dragoman.formats.games.prose import has_words, is_prose
from dragoman.formats.games.renpy.lexer import STRING, python_value

_LITERAL = re.compile(rf"(?<!\w)(?P<prefix>[uUrRfF]{{0,2}}){STRING}", re.DOTALL)
_CALLS = r"""renpy\.(?:input|notify|confirm)|Notify|Confirm|Text|Tooltip|ui\.(?:text|textbutton|label)
    |layout\.yesno_screen|narrator|centered"""
_KEYWORDS = "prompt|message|text|what|tooltip|alt|caption"
# Each of these matches the code that comes just before a string.
_SHOWS_ANYWHERE = re.compile(
    rf"""(?: (?<![\w.])(?:{_CALLS})\s*\(\s*(?:(?:{_KEYWORDS})\s*=\s*)?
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
# What follows a string that is only a part of a text.
_BUILDS = re.compile(r"\s*(?:[%+]|\.\w)")
_PASSES_TO_A_SCREEN = re.compile(
    r"(?:call|show)\s+screen\b|use\s|.*?\b(?:Show|renpy\.(?:call|show)_screen)\s*\(", re.DOTALL
)
_ASSIGNMENT = re.compile(r"(?:\$|default\s|define\s)?\s*(?:store\.)?([\w.]+)\s*=\s*\Z")
_INTERPOLATION = re.compile(r"(?<!\[)\[([A-Za-z_][\w.]*+)(?:!(\w++))?(?::[^\]\n]{0,20})?\]")
_SHOWN_VARIABLE = re.compile(
    r"""(?m)^[ \t]*+(?:text|textbutton|label)[ \t]++([\w.]++)(?![(\[])|DynamicCharacter\(\s*["']([\w.]+)"""
)
_SHOWN_BY_RENPY = frozenset(["save_name", "config.window_title"])
_CONTEXT = 80  # characters before a string


class Variables(NamedTuple):
    """The variables whose values a game shows."""

    looked_up: frozenset[str]  # as in [name!t]
    inserted: frozenset[str]  # as they are, as in [name]


class Shown(NamedTuple):
    text: str
    obstacle: str = ""  # why no translation can take its place


def find_variables(scripts: Iterable[str]) -> Variables:
    """Find the variables that any of a game's scripts shows."""
    looked_up = set(_SHOWN_BY_RENPY)
    inserted: set[str] = set()
    for text in scripts:
        looked_up.update("".join(names) for names in _SHOWN_VARIABLE.findall(text))
        for name, flags in _INTERPOLATION.findall(text):
            (looked_up if "t" in flags else inserted).add(name)
    return Variables(frozenset(looked_up), frozenset(inserted))


def shown_strings(code: str, is_on_screen: bool, variables: Variables) -> Iterator[Shown]:
    """Yield the unmarked strings of a statement that a player will see."""
    is_passed = bool(_PASSES_TO_A_SCREEN.match(code))
    has_choices = "display_menu" in code
    has_shown = False
    for literal in _LITERAL.finditer(code):
        before = code[max(0, literal.start() - _CONTEXT) : literal.start()]
        if _MARK.search(before) or _COMPARISON.search(before):
            continue
        text = (
            python_value(literal[0][len(literal["prefix"]) :] if _is_formatted(literal) else literal[0]) or ""
        )
        is_built = (
            _is_formatted(literal) or _BUILDS.match(code, literal.end()) or before.rstrip().endswith("+")
        )
        is_shown = (
            _SHOWS_ANYWHERE.search(before)
            or (is_on_screen and _SHOWS_ON_A_SCREEN.search(before))
            or (has_shown and _OTHER_BRANCH.search(before))
            or (has_choices and _CHOICE.search(before))
            or (is_passed and is_prose(text))
        )
        if is_shown:
            has_shown = True
            yield from _shown(text, bool(is_built))
        elif (assignment := _ASSIGNMENT.match(code, 0, literal.start())) and has_words(text):
            yield from _value_of(assignment[1], text, bool(is_built), variables)


def _is_formatted(literal: re.Match[str]) -> bool:
    return "f" in literal["prefix"].lower()


def _shown(text: str, is_built: bool) -> Iterator[Shown]:
    if not is_built:
        yield Shown(text)
    elif has_words(re.sub(r"%\S+", "", text)):
        yield Shown(text, "a text that the code builds is not translated; put __() around its strings")


def _value_of(name: str, text: str, is_built: bool, variables: Variables) -> Iterator[Shown]:
    if name in variables.looked_up:
        yield from _shown(text, is_built)
    if name in variables.inserted:
        yield Shown(text, f"the value of {name} is not translated where it is shown; write [{name}!t] there")
