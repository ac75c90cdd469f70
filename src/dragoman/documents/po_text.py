"""What is particular to the text of a program's messages: its format strings."""

import re
from collections import Counter
from collections.abc import Iterable

from dragoman.documents.inline import Code, Place, tagged
from dragoman.markup.grammar import find_placeholders

_PRINTF = re.compile(
    r"%%|%(?:\([^()]*\)|\d+\$)?[-+ #0']*(?:\*(?:\d+\$)?|\d+)?(?:\.(?:\*(?:\d+\$)?|\d*))?"
    r"(?:hh?|ll?|[Ljzt])?(?:[a-zA-Z@]|<PRI\w+>)"
)
_BRACES = re.compile(r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}")
_SYNTAXES = dict.fromkeys(
    ["c", "python", "php", "perl", "objc", "javascript", "awk", "lua", "ruby", "go", "java-printf"],
    (_PRINTF, "%"),
)
_SYNTAXES |= dict.fromkeys(["python-brace", "csharp", "rust", "c++"], (_BRACES, "{}"))
_NAMED = re.compile(r"%\(|%\d+\$|\{\w")


class FormatString:
    """The syntax that an entry's flags give its text."""

    def __init__(self, flags: Iterable[str]) -> None:
        kinds = (flag.removesuffix("-format") for flag in flags)
        self._syntaxes = dict(_SYNTAXES[kind] for kind in kinds if kind in _SYNTAXES)

    def read(self, text: str) -> Place:
        """Directives that would not be recognised in ordinary text become tags."""
        known = {at for piece in find_placeholders(text) for at in range(piece.start, piece.end)}
        parts: list[str | Code] = []
        at = 0
        for start, end in sorted(one.span() for pattern in self._syntaxes for one in pattern.finditer(text)):
            if start >= at and not known.issuperset(range(start, end)):
                parts += text[at:start], Code("lone", "v", start, text[start:end])
                at = end
        return tagged([*parts, text[at:]])

    def write(self, place: Place, translation: str) -> str:
        """A sign that would start a directive of its own is doubled."""
        parts = list(place.parts(translation))
        for pattern, signs in self._syntaxes.items():
            own = {one[0] for one in pattern.finditer(place.text)}
            known = sorted([*own, *(2 * sign for sign in signs)], key=len, reverse=True)
            spare = Counter(one[0] for one in pattern.finditer(place.text))
            finder = re.compile("|".join(map(re.escape, [*known, *signs])))
            parts = [
                part if isinstance(part, Code) else _escaped(part, finder, signs, spare) for part in parts
            ]
        return "".join(part.native if isinstance(part, Code) else part for part in parts)

    def agree(self, source: str, translation: str) -> bool:
        def directives(text: str) -> tuple[list[str], list[str]]:
            found = [
                one[0]
                for pattern in self._syntaxes
                for one in pattern.finditer(text)
                if one[0] not in ("%%", "{{", "}}")
            ]
            return sorted(found), [one for one in found if not _NAMED.match(one)]

        return directives(source) == directives(translation)


def _escaped(text: str, finder: re.Pattern[str], signs: str, spare: Counter[str]) -> str:
    def escape(found: re.Match[str]) -> str:
        spare[found[0]] -= 1
        if spare[found[0]] >= 0 or found[0] in (2 * sign for sign in signs):
            return found[0]
        return "".join(2 * char if char in signs else char for char in found[0])

    return finder.sub(escape, text)
