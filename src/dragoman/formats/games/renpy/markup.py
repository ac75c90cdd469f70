"""Text tags and interpolation inside a Ren'Py string."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from dragoman.formats.inline import NativeCode, Ruby, TextFragment, build_fragment, is_reading

_PIECE = re.compile(r"\[\[|\{\{|%%|%\([^()]*\)[-#0 +\d.]*[a-zA-Z]|\{rt\}[^{}]*\{/rt\}|\{[^{}]*\}|\[")
# A reading is over what {rb} encloses, or over the character before it. Ren'Py 8.2 added 【word｜reading】.
_RUBY = re.compile(
    r"""(?:\{rb\}(?P<enclosed>[^{}\[\]%]++)\{/rb\}|(?P<single>[^{}\[\]%]))
      (?P<notes>(?:\{a?rt\}[^{}]*+\{/a?rt\})++)
    | 【(?P<bracketed>[^【】｜|{}\[\]%]++)[｜|](?P<reading>[^【】{}\[\]]++)】""",
    re.VERBOSE,
)
_IN_BRACKETS = re.compile(r"""'[^']*'|"[^"]*"|[\[\]]""")
_DIRECTIVE = re.compile(r"%(?:\([^()]*\))?[-#0+\d.]*[a-zA-Z]")
_LONE = {"p": "seg", "clear": "seg", "vspace": "seg", "image": "v"} | dict.fromkeys(
    ["w", "nw", "fast", "done", "space"], "m"
)
_OWN_NAMES = ("a", "b", "i", "u")


def read_text(text: str, doubles_percent: bool, numbers: dict[Hashable, int] | None = None) -> TextFragment:
    if not any(sign in text for sign in "[{%【"):
        return TextFragment(text)
    parts: list[str | NativeCode | Ruby] = []
    opened: list[tuple[str, int, NativeCode]] = []
    seen: Counter[str] = Counter()
    for is_code, piece in _split_at_rubies(text, doubles_percent):
        if not is_code or isinstance(piece, Ruby):
            parts.append(piece)
            continue
        name = piece[1:-1].partition("=")[0] if piece[0] == "{" else ""
        seen[piece] += 1
        is_word = not name or name.isdecimal()  # as `{0}` is, for `format`
        lone = NativeCode(
            "lone", "v" if is_word else _LONE.get(name, "m"), (piece, seen[piece]), piece, piece
        )
        parts.append(lone)
        while (
            name.startswith("/")
            and opened
            and opened[-1][0] not in (name[1:], *_OWN_NAMES)
            and any(one[0] == name[1:] for one in opened)
        ):
            opened.pop()  # a tag of the game's own, which needs no closing
        if opened and name == f"/{opened[-1][0]}":
            name, at, first = opened.pop()
            parts[at] = first = first._replace(shape="open", name=name if name in _OWN_NAMES else "g")
            parts[-1] = first._replace(shape="close", native=piece)
        elif name.isidentifier() and name not in _LONE:
            opened.append((name, len(parts) - 1, lone))
    return build_fragment(parts, numbers)


def _split_at_rubies(text: str, doubles_percent: bool) -> Iterator[tuple[bool, str | Ruby]]:
    position = 0
    for ruby in _RUBY.finditer(text) if "rt}" in text or "【" in text else ():
        base = ruby["enclosed"] or ruby["single"] or ruby["bracketed"]
        if is_reading(base, ruby["notes"] or ruby["reading"]):
            yield from _split(text[position : ruby.start()], doubles_percent)
            yield False, Ruby(base, NativeCode("lone", "m", ruby.start(), ruby[0]))
            position = ruby.end()
    yield from _split(text[position:], doubles_percent)


def _split(text: str, doubles_percent: bool) -> Iterator[tuple[bool, str]]:
    at = 0
    while found := _PIECE.search(text, at):
        yield False, text[at : found.start()]
        at = _closing_bracket(text, found.start()) if found[0] == "[" else found.end()
        piece = text[found.start() : at]
        if piece in ("[[", "{{", "%%"):
            yield False, piece if piece == "%%" and not doubles_percent else piece[0]
        else:
            yield True, piece
    yield False, text[at:]


def _closing_bracket(text: str, start: int) -> int:
    depth = 0
    for found in _IN_BRACKETS.finditer(text, start):
        depth += (found[0] == "[") - (found[0] == "]")
        if not depth:
            return found.end()
    return len(text)


def write_text(place: TextFragment, text: str, doubles_percent: bool, language: str | None) -> str:
    return "".join(
        part.native
        if isinstance(part, NativeCode)
        else part.replace("[", "[[").replace("{", "{{").replace("%", "%%" if doubles_percent else "%")
        for part in place.output_parts(text, language)
    )


def write_string(place: TextFragment, text: str, language: str | None) -> str:
    """A `new` string is not formatted with `%`, unless the game's code does that, as its directives show."""
    own = Counter(_DIRECTIVE.findall(place.text.replace("%%", "")))
    if not own and not any(code.native.startswith("%") for code in place.codes.values()):
        return write_text(place, text, False, language)

    def escape(found: re.Match[str]) -> str:
        own[found[0]] -= 1
        return found[0] if own[found[0]] >= 0 or found[0] == "%%" else f"%{found[0]}"

    return write_text(place, re.sub(rf"%%|{_DIRECTIVE.pattern}|%", escape, text), False, language)
