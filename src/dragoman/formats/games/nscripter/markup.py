"""Reading and writing the codes in a line of NScripter's text.

Text between two markers, which are backquotes or carets, keeps its spaces and has fewer codes. Either marker
is read, and only the caret is written.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from dragoman.formats.games.fonts import Font
from dragoman.formats.inline import NativeCode

PAGE = "\\"  # This waits for a click, and clears the window.
WAIT = "@"  # This waits for a click.
JOIN = "/"  # This lets the next line go on in the same row.

_CODE_ANYWHERE = r"(?P<stop>[@\\])|(?P<mark>\#[0-9a-fA-F]{6}|~[bi]+~|_(?=[@\\]))"
_MARKED_TOKEN = re.compile(
    rf"""{_CODE_ANYWHERE} | (?P<switch>[`^]) | \((?P<base>[^()/]+)/[\u3041-\u30ff]+\)
    | (?P<text>[^@\\\#~_`^(]+|.)""",
    re.VERBOSE,
)
_UNMARKED_TOKEN = re.compile(
    rf"""{_CODE_ANYWHERE} | (?P<switch>[`^]) | (?P<speed>!(?:sd|[swd]\d+) | _ | <\d* | >) | (?P<join>/\s*$)
    | (?P<variable>[%$]+\w+ | \?\w+(?:\[[^\]]*\])+) | \((?P<base>[^()/]*)/[^()]*\)
    | (?P<text>[^@\\\#~_`^!<>/%$?(]+|.)""",
    re.VERBOSE | re.ASCII,
)
_INLINE_CODE_NAMES = {"stop": "seg", "join": "seg", "variable": "v"}  # Any other code is a mark.
_LEADING_TAG = re.compile(r"\[[^\]]*\]")  # The game's own routine reads this, for example as a voice's name.
# The engine acts on these characters and has no escapes for them, so look-alikes take their place.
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


def read_line(line: str, is_english_mode: bool) -> Iterator[str | NativeCode]:
    """Split a line into text and inline codes, whose keys are left to the caller."""
    is_marked = is_english_mode and line.startswith(">")
    position = 1 if is_marked else 0
    if tag := _LEADING_TAG.match(line):
        yield NativeCode("lone", "seg", 0, tag[0], tag[0])
        position = tag.end()
    while match := (_MARKED_TOKEN if is_marked else _UNMARKED_TOKEN).match(line, position):
        position = match.end()
        kind = match.lastgroup or ""
        if kind == "switch":
            is_marked = not is_marked
        elif kind in ("text", "base"):  # Of a word with a reading, only the word is kept.
            yield match[kind] if is_marked else match[kind].replace(" ", "").replace("\t", "")
        else:
            code = match[0].strip()
            yield NativeCode("lone", _INLINE_CODE_NAMES.get(kind, "m"), 0, code, code)


def choose_look_alikes(font: Font | None) -> dict[int, str]:
    """Return a table for `str.translate` that gives each special character a look-alike that the font has."""
    table = {}
    for special, look_alikes in _LOOK_ALIKES.items():
        available = (char for char in look_alikes if font is None or char in font.widths)
        table[ord(special)] = next(available, look_alikes[-1])
    return table


def write_line(parts: Iterable[str | NativeCode], look_alikes: dict[int, str]) -> str:
    """Join text and inline codes into a line of script."""
    # Codes stand outside the markers, since the engine hangs on a wait that follows a letter inside them.
    line = ""
    for is_text, group in groupby(filter(None, parts), key=lambda part: isinstance(part, str)):
        text = "".join(part if isinstance(part, str) else part.native for part in group)
        line += f"^{text.translate(look_alikes)}^" if is_text else text
    # A line that starts with one of these codes would not be read as text.
    return f"^^{line}" if line.startswith(("_", "~", ">")) else line
