"""What is particular to the text of a program's messages: its format strings."""

import re
from collections import Counter
from collections.abc import Iterable

from dragoman.formats.inline import NativeCode, TextFragment, build_fragment
from dragoman.markup.arguments import BRACES, GO, POSIX, number_variables_like
from dragoman.markup.grammar import find_placeholders

_PRINTF = re.compile(
    r"%%|%(?:\([^()]*\)|\d+\$|\[\d+\])?[-+ #0']*(?:\*(?:\d+\$)?|\d+)?(?:\.(?:\*(?:\d+\$)?|\d*))?"
    r"(?:hh?|ll?|[Ljzt])?(?:[a-zA-Z@]|<PRI\w+>)"
)
_BRACES = re.compile(r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}")
# Each format's directives, its signs, and the way in which a translation may number its arguments.
_SYNTAXES: dict[str, tuple[re.Pattern[str], str, set[str]]] = {
    **dict.fromkeys(
        ["c", "php", "perl", "objc", "javascript", "awk", "ruby", "java-printf"], (_PRINTF, "%", {POSIX})
    ),
    **dict.fromkeys(["python", "lua"], (_PRINTF, "%", set())),
    "go": (_PRINTF, "%", {GO}),
    **dict.fromkeys(["python-brace", "csharp", "rust", "c++"], (_BRACES, "{}", {BRACES})),
}
_NAMED = re.compile(r"%\(|%\d+\$|%\[|\{\w")


class FormatString:
    """The syntax that an entry's flags give its text."""

    def __init__(self, flags: Iterable[str]) -> None:
        kinds = (flag.removesuffix("-format") for flag in flags)
        self._syntaxes: dict[re.Pattern[str], str] = {}
        self._numbering: dict[re.Pattern[str], set[str]] = {}
        for pattern, signs, styles in (_SYNTAXES[kind] for kind in kinds if kind in _SYNTAXES):
            self._syntaxes[pattern] = signs
            self._numbering[pattern] = self._numbering.get(pattern, styles) & styles

    def read(self, text: str) -> TextFragment:
        """Directives that would not be recognised in ordinary text become tags."""
        known = {at for piece in find_placeholders(text) for at in range(piece.start, piece.end)}
        parts: list[str | NativeCode] = []
        at = 0
        for start, end in sorted(one.span() for pattern in self._syntaxes for one in pattern.finditer(text)):
            if start >= at and not known.issuperset(range(start, end)):
                parts += text[at:start], NativeCode("lone", "v", start, text[start:end])
                at = end
        return build_fragment([*parts, text[at:]])

    def write(self, place: TextFragment, translation: str) -> str:
        """A sign that would start a directive of its own is doubled."""
        parts = list(place.parts(translation))
        for pattern, signs in self._syntaxes.items():
            spare = Counter(self._expected(pattern, place.text, translation))
            known = sorted([*spare, *(2 * sign for sign in signs)], key=len, reverse=True)
            finder = re.compile("|".join(map(re.escape, [*known, *signs])))
            parts = [
                part if isinstance(part, NativeCode) else _escaped(part, finder, signs, spare)
                for part in parts
            ]
        return "".join(part.native if isinstance(part, NativeCode) else part for part in parts)

    def agree(self, source: str, translation: str) -> bool:
        """Tell whether a translation has its source's directives, in their order unless it numbers them."""
        return all(
            _arguments(self._expected(pattern, source, translation))
            == _arguments(pattern.findall(translation))
            for pattern in self._syntaxes
        )

    def _expected(self, pattern: re.Pattern[str], source: str, translation: str) -> list[str]:
        return number_variables_like(
            pattern.findall(source), pattern.findall(translation), self._numbering[pattern]
        )


def _arguments(directives: list[str]) -> tuple[list[str], list[str]]:
    """Return all that show an argument, and in their order those without a name or a number."""
    shown = [directive for directive in directives if directive not in ("%%", "{{", "}}")]
    return sorted(shown), [directive for directive in shown if not _NAMED.match(directive)]


def _escaped(text: str, finder: re.Pattern[str], signs: str, spare: Counter[str]) -> str:
    def escape(found: re.Match[str]) -> str:
        spare[found[0]] -= 1
        if spare[found[0]] >= 0 or found[0] in (2 * sign for sign in signs):
            return found[0]
        return "".join(2 * char if char in signs else char for char in found[0])

    return finder.sub(escape, text)
