"""The codes in a line of text, read in any of the engine's notations and written between `^` marks."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from dragoman.formats.games.fonts import Font
from dragoman.formats.inline import NativeCode

PAGE, WAIT, JOIN = "\\", "@", "/"
_ANYWHERE = r"(?P<stop>[@\\])|(?P<mark>\#[0-9a-fA-F]{6}|~[bi]+~|_(?=[@\\]))"
_MARKED = re.compile(
    rf"""{_ANYWHERE} | (?P<switch>[`^]) | \((?P<base>[^()/]+)/[\u3041-\u30ff]+\)
    | (?P<text>[^@\\\#~_`^(]+|.)""",
    re.VERBOSE,
)
_UNMARKED = re.compile(
    rf"""{_ANYWHERE} | (?P<switch>[`^]) | (?P<speed>!(?:sd|[swd]\d+) | _ | <\d* | >) | (?P<join>/\s*$)
    | (?P<variable>[%$]+\w+ | \?\w+(?:\[[^\]]*\])+) | \((?P<base>[^()/]*)/[^()]*\)
    | (?P<text>[^@\\\#~_`^!<>/%$?(]+|.)""",
    re.VERBOSE | re.ASCII,
)
_TAG = re.compile(r"\[[^\]]*\]")  # For the game's own routine, such as a voice's name.
# What the engine would act on has no escape. Of each one's look-alikes, the first that the font has is taken.
_LOOK_ALIKES = {
    "(": "（[",
    ")": "）]",
    "#": "＃♯№",
    "@": "＠©",
    "\\": "＼∖/",
    "<": "＜‹",
    ">": "＞›",
    "_": "＿‗-",
}
_LOOK_ALIKES |= {"^": "＾ˆ'", "~": "～∼-", "`": "｀‘'", "\t": " "}


def read_line(line: str, english: bool) -> Iterator[str | NativeCode]:
    """Keys are left to the caller. `english` says whether `>` opens marked text."""
    is_marked = english and line.startswith(">")
    at = int(is_marked)
    if tag := _TAG.match(line):
        yield NativeCode("lone", "seg", 0, tag[0], tag[0])
        at = tag.end()
    while found := (_MARKED if is_marked else _UNMARKED).match(line, at):
        at, kind = found.end(), found.lastgroup or ""
        if kind == "switch":
            is_marked = not is_marked
        elif kind in ("text", "base"):
            yield found[kind] if is_marked else found[kind].replace(" ", "").replace("\t", "")
        else:
            code = found[0].strip()
            yield NativeCode(
                "lone", {"stop": "seg", "join": "seg", "variable": "v"}.get(kind, "m"), 0, code, code
            )


def harmless(font: Font | None) -> dict[int, str]:
    return {
        ord(sign): next((one for one in others if font is None or one in font.widths), others[-1])
        for sign, others in _LOOK_ALIKES.items()
    }


def write_line(parts: Iterable[str | NativeCode], look_alikes: dict[int, str]) -> str:
    """Codes stand outside the marks, since this engine hangs on a wait that follows a letter inside them."""
    written = []
    for is_text, group in groupby(filter(None, parts), key=lambda part: isinstance(part, str)):
        text = "".join(part if isinstance(part, str) else part.native for part in group)
        written.append(f"^{text.translate(look_alikes)}^" if is_text else text)
    line = "".join(written)
    return f"^^{line}" if line.startswith(("_", "~", ">")) else line
