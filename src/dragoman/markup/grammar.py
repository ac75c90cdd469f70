"""Tags, variables, addresses and code: what a translation must repeat exactly."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, cast

import regex

Kind = Literal["tag", "variable", "literal", "word", "break"]

_NAME = r"[A-Za-z][\w:.-]*+"
_ATTRIBUTE = (
    rf"""\s+{_NAME}\s*=\s*(?:"[^"]{{0,2000}}+"|'[^']{{0,2000}}+'|[^\s"'<>]++)(?:\s+{_NAME}(?!\s*=))*"""
)
_CODE_ELEMENTS = "code|kbd|samp|tt|var|pre"
_PIECES = rf"""
      (?P<variable>
          <(?P<element>(?i:{_CODE_ELEMENTS}))(?:{_ATTRIBUTE})*+>(?s:.{{0,2000}}?)</(?P=element)>
        | %\([\w.-]++\)[-+\#0]*\d*(?:\.\d+)?[a-zA-Z]
        | %[A-Z_]{{3,}}+%?
        | (?<!\d)%(?:\d++\$)?[-+\#0]?\d*+(?:\.\d++)?(?:ll?|z)?[a-zA-Z@](?![a-z]{{3}})
        | %\d++(?![\w$]) | %\{{\w++\}}
        | \{{\{{[^{{}}\n]{{1,200}}+\}}\}} | \{{%[^{{}}\n]{{1,200}}?%\}}
        | \$\{{[^{{}}\n]{{1,200}}+\}} | \$\(\w++\) | \$[A-Za-z_]\w*+\$?
        | \{{[\w.\[\]-]*+(?:[:!][^{{}}\s]{{0,40}}+|(?:,\ ?[\w\#.:]{{1,40}}+){{1,2}})?\}}
      )
    | (?P<tag> </{_NAME}\s*> | <{_NAME}(?:{_ATTRIBUTE})*+\s*(?:…|\.\.\.)?/?> )
    | (?P<literal>
          (?:https?://|ftp://|mailto:|www\.)[!#-;=?-~\p{{Latin}}]*[\p{{Latin}}\d_/]
        | (?a:(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+)
        | `[^`\n]{{1,200}}+`
        | &(?:[a-zA-Z]\w{{1,30}}+|\#\d++|\#[xX][0-9a-fA-F]++);
        | %%
      )
    | (?P<word>
          (?<![\w.:/])(?: ~?(?:/[\w.-]*\w){{2,}}+/? | [A-Z]:(?:\\[\w.-]*\w)++\\? )
        | (?<![\w-])--[a-z][a-zA-Z-]*[a-zA-Z](?!\w)
        | (?<![\w.])(?a:[A-Za-z][\w.]*+\(\) | [a-z][a-zA-Z\d]*+(?:_[a-zA-Z\d]++)++)(?!\w)
      )
    | (?P<break> [\n\t] | \\n | (?<=[.!?])\|(?=[^\s|]) )
"""
# ICU's plural and select messages. Their frame stays where it is, and each branch is a text of its own.
_CHOICE = r"\{\s*\w++\s*,\s*(?:plural|select|selectordinal)\s*,\s*(?:offset:\d++\s*)?=?\w++\s*\{"
_PLAIN = regex.compile(_PIECES, regex.VERBOSE)
# Trying the pieces only at these signs is several times faster, and does where none opens with a letter.
_AT_SIGNS = regex.compile(rf"(?=[<%{{$&`/~\\|\n\t-])(?:{_PIECES})", regex.VERBOSE)
_OPENS_WITH_A_LETTER = re.compile(r"[@_]|:[/\\]|\(\)|www\.|mailto:")
_WITH_CHOICES = regex.compile(
    rf"(?P<break> {_CHOICE} | \}}\s*=?\w++\s*\{{ | \}}\s*\}} ) | (?P<variable>\#) | {_PIECES}", regex.VERBOSE
)
_HAS_CHOICE = re.compile(_CHOICE)
_MAY_HOLD_ONE = re.compile(r"[<%{$&@`/\\_|\n\t]|www\.|--|\(\)")
_TAG_NAME = re.compile(rf"<(/?)({_NAME})")
# Filled in by their order, which a translation therefore cannot change.
UNNUMBERED = re.compile(r"%[-+#0]?\d*(?:\.\d+)?(?:ll?|z)?[sdifuxXc@]|\{(?:[:!][^{}]*)?\}")


class Placeholder(NamedTuple):
    start: int
    end: int
    text: str
    kind: Kind  # A literal is an address or the like. A word is code that only its shape gives away.


def find_placeholders(text: str) -> list[Placeholder]:
    if not _MAY_HOLD_ONE.search(text):
        return []
    pattern = (
        _WITH_CHOICES
        if _HAS_CHOICE.search(text)
        else _PLAIN
        if _OPENS_WITH_A_LETTER.search(text)
        else _AT_SIGNS
    )
    return [
        Placeholder(*found.span(), found[0], cast(Kind, found.lastgroup)) for found in pattern.finditer(text)
    ]


def without_placeholders(text: str, gap: str) -> str:
    return _PLAIN.sub(gap, text) if _MAY_HOLD_ONE.search(text) else text


def tag_name(piece: str) -> str:
    found = _TAG_NAME.match(piece)
    return found[2].lower() if found else ""


def tag_pairs(pieces: Sequence[Placeholder]) -> dict[int, int]:
    """For each opening tag that is closed, with all inside it well nested, the number of its closing tag."""
    pairs: dict[int, int] = {}
    opened: list[tuple[str, int]] = []
    waiting: Counter[str] = Counter()
    for number, piece in enumerate(pieces):
        if piece.kind != "tag" or piece.text.endswith("/>"):
            continue
        name = tag_name(piece.text)
        if not piece.text.startswith("</"):
            opened.append((name, number))
            waiting[name] += 1
        elif waiting[name]:
            while True:
                other, start = opened.pop()
                waiting[other] -= 1
                if other == name:
                    break
            pairs[start] = number
    return pairs


def placeholder_fault(
    source: str, translation: str, kinds: Sequence[Kind] = ("tag", "variable", "literal")
) -> str | None:
    wanted, found = (
        [piece for piece in find_placeholders(text) if piece.kind in kinds] for text in (source, translation)
    )
    ours, theirs = (Counter(piece.text for piece in pieces) for pieces in (wanted, found))
    faults = [
        f"{what} {' '.join(texts)}"
        for what, texts in (("lost", ours - theirs), ("added", theirs - ours))
        if texts
    ]
    if faults:
        return "; ".join(faults)
    if len(tag_pairs(found)) < len(tag_pairs(wanted)):
        return "tags are out of order"
    ours_in_order, theirs_in_order = (
        [one.text for one in pieces if UNNUMBERED.fullmatch(one.text)] for pieces in (wanted, found)
    )
    return "variables are out of order" if ours_in_order != theirs_in_order else None
