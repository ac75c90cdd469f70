"""What is particular to the text of a program's messages: format strings and keyboard mnemonics."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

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
_LONGEST_LABEL = 8  # words
_OFTEN = 3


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


def mnemonic_signs(texts: Collection[str]) -> str:
    """The signs that open labels so often that they mark an underlined letter inside a word too."""
    return "".join(
        sign
        for sign in "_&"
        if sum(text.startswith(sign) and text[1:2].isupper() for text in texts) >= _OFTEN
    )


def split_mnemonic(text: str, signs: str) -> tuple[str, str]:
    """The label without it, and the sign with its letter."""
    for sign in "_&":
        before, _, after = text.partition(sign)
        if text.count(sign) != 1 or not after[:1].isalpha() or text.count(" ") >= _LONGEST_LABEL:
            continue
        word_start = before.rpartition(" ")[2]
        is_inside_label = (
            sign in signs and word_start.isalpha() and (before + after)[0].isupper() and after[0].islower()
        )
        if (not word_start or is_inside_label) and not re.match(r"\w+;", after):
            return before + after, sign + after[0]
    return text, ""


def with_mnemonic(text: str, mnemonic: str) -> str:
    """On the same letter if the translation has it, and else on its first."""
    if not mnemonic or mnemonic[0] in text:
        return text
    hidden = {at for piece in find_placeholders(text) for at in range(piece.start, piece.end)}
    letters = [at for at, char in enumerate(text) if char.isalpha() and at not in hidden]
    at = min(letters, key=lambda at: text[at].lower() != mnemonic[1].lower(), default=None)
    return text if at is None else text[:at] + mnemonic[0] + text[at:]
