"""The format strings of a program's messages, as an entry's flags such as `c-format` declare them."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from dragoman.formats.inline import NativeCode, TextFragment, build_fragment, find_placeholder_offsets
from dragoman.markup.arguments import BRACES, GO, POSIX, number_variables_like

# A directive has an optional name or number, then flags, a width, a precision, a length and a conversion.
_PRINTF_DIRECTIVE = re.compile(
    r"%%|%(?:\([^()]*\)|\d+\$|\[\d+\])?[-+ #0']*(?:\*(?:\d+\$)?|\d+)?(?:\.(?:\*(?:\d+\$)?|\d*))?"
    r"(?:hh?|ll?|[Ljzt])?(?:[a-zA-Z@]|<PRI\w+>)"
)
_BRACE_DIRECTIVE = re.compile(r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}")  # It may hold one more level of braces.
_NAMED_OR_NUMBERED = re.compile(r"%\(|%\d+\$|%\[|\{\w")
_ESCAPED_SIGNS = ("%%", "{{", "}}")


class _DirectiveSyntax(NamedTuple):
    pattern: re.Pattern[str]
    signs: str  # They must be doubled to stand for themselves.
    numbering_styles: set[str]  # the ways in which a translation may number its arguments


_SYNTAX_BY_LANGUAGE = {
    **dict.fromkeys(
        ["c", "php", "perl", "objc", "javascript", "awk", "ruby", "java-printf"],
        _DirectiveSyntax(_PRINTF_DIRECTIVE, "%", {POSIX}),
    ),
    **dict.fromkeys(["python", "lua"], _DirectiveSyntax(_PRINTF_DIRECTIVE, "%", set())),
    "go": _DirectiveSyntax(_PRINTF_DIRECTIVE, "%", {GO}),
    **dict.fromkeys(
        ["python-brace", "csharp", "rust", "c++"], _DirectiveSyntax(_BRACE_DIRECTIVE, "{}", {BRACES})
    ),
}


class FormatStringSyntax:
    """The directives that an entry's flags allow in its text. Without such a flag there are none."""

    def __init__(self, flags: Iterable[str]) -> None:
        self._syntaxes: dict[str, _DirectiveSyntax] = {}  # by their signs
        for flag in flags:
            syntax = _SYNTAX_BY_LANGUAGE.get(flag.removesuffix("-format"))
            if syntax is None:
                continue
            earlier = self._syntaxes.get(syntax.signs)
            if earlier:  # The text must suit both languages.
                syntax = syntax._replace(numbering_styles=earlier.numbering_styles & syntax.numbering_styles)
            self._syntaxes[syntax.signs] = syntax

    def read(self, text: str) -> TextFragment:
        """Return a text with tags for the directives that would not be recognised in ordinary text."""
        recognised = find_placeholder_offsets(text)
        spans = [
            match.span() for syntax in self._syntaxes.values() for match in syntax.pattern.finditer(text)
        ]
        parts: list[str | NativeCode] = []
        position = 0
        for start, end in sorted(spans):
            if start >= position and not recognised.issuperset(range(start, end)):
                parts += [text[position:start], NativeCode("lone", "v", start, text[start:end])]
                position = end
        return build_fragment([*parts, text[position:]])

    def write(self, fragment: TextFragment, translation: str) -> str:
        """Return a translation with its directives back. A sign that would start a new one is doubled."""
        parts = list(fragment.parts(translation))
        for syntax in self._syntaxes.values():
            unused = Counter(_expected_directives(syntax, fragment.text, translation))
            doubled_signs = [2 * sign for sign in syntax.signs]
            longest_first = sorted([*unused, *doubled_signs], key=len, reverse=True)
            pattern = re.compile("|".join(map(re.escape, [*longest_first, *syntax.signs])))
            for index, part in enumerate(parts):
                if isinstance(part, str):
                    parts[index] = _escape_stray_signs(part, pattern, syntax.signs, unused)
        return "".join(part.native if isinstance(part, NativeCode) else part for part in parts)

    def has_same_directives(self, source: str, translation: str) -> bool:
        """Tell whether a translation has its source's directives, in their order unless it numbers them."""
        return all(
            _summarise_arguments(_expected_directives(syntax, source, translation))
            == _summarise_arguments(syntax.pattern.findall(translation))
            for syntax in self._syntaxes.values()
        )


def _expected_directives(syntax: _DirectiveSyntax, source: str, translation: str) -> list[str]:
    """Return the source's directives, numbered in the way that the translation numbers its own."""
    return number_variables_like(
        syntax.pattern.findall(source), syntax.pattern.findall(translation), syntax.numbering_styles
    )


def _summarise_arguments(directives: list[str]) -> tuple[list[str], list[str]]:
    """Return all directives that show an argument, sorted, and the positional ones in their order."""
    arguments = [directive for directive in directives if directive not in _ESCAPED_SIGNS]
    return sorted(arguments), [argument for argument in arguments if not _NAMED_OR_NUMBERED.match(argument)]


def _escape_stray_signs(text: str, pattern: re.Pattern[str], signs: str, unused: Counter[str]) -> str:
    """Double the signs in each match that is not one of the `unused` directives, and count those down."""

    def escape(match: re.Match[str]) -> str:
        directive = match[0]
        unused[directive] -= 1
        if unused[directive] >= 0 or directive in _ESCAPED_SIGNS:
            return directive
        return "".join(2 * character if character in signs else character for character in directive)

    return pattern.sub(escape, text)
