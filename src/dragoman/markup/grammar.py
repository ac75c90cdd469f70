"""Tags, variables, addresses and code: what a translation must repeat exactly."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, cast

import regex

from dragoman.markup.icu import (
    CATEGORIES,
    Choice,
    Count,
    Part,
    choices_in,
    flattened,
    has_choice,
    parse_message,
    written,
)
from dragoman.text.rewriting import Change, Rewriting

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
_PLAIN = regex.compile(_PIECES, regex.VERBOSE)
# Trying the pieces only at these signs is several times faster, and does where none opens with a letter.
_AT_SIGNS = regex.compile(rf"(?=[<%{{$&`/~\\|\n\t-])(?:{_PIECES})", regex.VERBOSE)
_OPENS_WITH_A_LETTER = re.compile(r"[@_]|:[/\\]|\(\)|www\.|mailto:")
# What still shows of the frame of an ICU message whose braces do not fit together.
_BROKEN_MESSAGE = regex.compile(
    r"(?P<break> \{\s*+\w++\s*+,\s*+\w++\s*+,\s*+(?:offset:\d++\s*+)?=?\w++\s*+\{"
    rf"| \}}\s*+(?:=?\w++\s*+\{{|\}})? ) | (?P<variable>\#) | {_PIECES}",
    regex.VERBOSE,
)
_MAY_HOLD_ONE = re.compile(r"[<%{$&@`/\\_|\n\t]|www\.|--|\(\)")
_PLAIN_NUMBER = re.compile(r"^\{\s*(\w+)\s*(?:,\s*number\s*)?\}$")
_TAG_NAME = re.compile(rf"<(/?)({_NAME})")
# Filled in by their order, which a translation therefore cannot change.
UNNUMBERED = re.compile(r"%[-+#0]?\d*(?:\.\d+)?(?:ll?|z)?[sdifuxXc@]|\{(?:[:!][^{}]*)?\}")


class Placeholder(NamedTuple):
    start: int
    end: int
    text: str
    kind: Kind  # A literal is an address or the like. A word is code that only its shape gives away.


def find_placeholders(text: str) -> list[Placeholder]:
    """Return the pieces of a text, in their order."""
    if not _MAY_HOLD_ONE.search(text):
        return []
    if not has_choice(text):
        return _scan(_PLAIN if _OPENS_WITH_A_LETTER.search(text) else _AT_SIGNS, text, 0)
    parts = parse_message(text)
    if parts is None:
        return _scan(_BROKEN_MESSAGE, text, 0)
    pieces: list[Placeholder] = []
    start = 0
    for stretch, part in flattened(parts):
        if isinstance(part, str):
            pieces += _scan(_PLAIN, stretch, start)
        else:
            kind: Kind = "break" if isinstance(part, Choice) else "variable"
            pieces.append(Placeholder(start, start + len(stretch), stretch, kind))
        start += len(stretch)
    return pieces


def _scan(pattern: regex.Pattern[str], text: str, offset: int) -> list[Placeholder]:
    return [
        Placeholder(offset + match.start(), offset + match.end(), match[0], cast(Kind, match.lastgroup))
        for match in pattern.finditer(text)
    ]


def without_placeholders(text: str, gap: str) -> str:
    """Return the prose of a text, with a gap in the place of each piece."""
    pieces = find_placeholders(text)
    return Rewriting(text, (Change(piece.start, piece.end, gap) for piece in pieces)).text if pieces else text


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
    """Say how a translation fails to repeat its source's pieces of these kinds, if it does."""
    if (has_choice(source) or has_choice(translation)) and (parts := parse_message(source)):
        return _message_fault(parts, translation, kinds)
    wanted, found = (
        [piece for piece in find_placeholders(text) if piece.kind in kinds] for text in (source, translation)
    )
    ours, theirs = (Counter(piece.text for piece in pieces) for pieces in (wanted, found))
    if fault := _lost_and_added(ours - theirs, theirs - ours):
        return fault
    if len(tag_pairs(found)) < len(tag_pairs(wanted)):
        return "tags are out of order"
    ours_in_order, theirs_in_order = (
        [one.text for one in pieces if UNNUMBERED.fullmatch(one.text)] for pieces in (wanted, found)
    )
    return "variables are out of order" if ours_in_order != theirs_in_order else None


def _message_fault(source: Sequence[Part], translation: str, kinds: Sequence[Kind]) -> str | None:
    """A translation of an ICU message may have other branches, and so repeat a piece more or less often."""
    parts = parse_message(translation)
    if parts is None:
        return "its braces do not fit together"
    always, ever = _shown(source, kinds)
    arguments = {f"{{{choice.argument}}}" for choice in choices_in(source)}
    for choice in choices_in(parts):
        if f"{{{choice.argument}}}" not in arguments | ever:
            return f"added {choice.head}"
        if fault := _key_fault(choice, source):
            return fault
    kept_always, kept_ever = _shown(parts, kinds)
    # A branch may spell its number out.
    lost = (ever - kept_ever) | (always - arguments - kept_always)
    if fault := _lost_and_added(sorted(lost), sorted(kept_ever - ever - arguments)):
        return fault
    if _unpaired_tags(translation) - _unpaired_tags(written(source)):
        return "tags are out of order"
    return None


def _key_fault(choice: Choice, source: Sequence[Part]) -> str | None:
    keys = {branch.key for branch in choice.branches}
    like = [other for other in choices_in(source) if other.argument == choice.argument]
    known = {branch.key for other in like for branch in other.branches}
    if "other" not in keys and ("other" in known or not like):
        return f"{choice.head} lacks the branch other"
    if choice.kind == "select":
        # A language may need a branch more or one less, but both together are a translated key.
        strange = keys - known if known - keys else set()
    else:
        strange = {key for key in keys - known if key not in CATEGORIES and not key.startswith("=")}
    if strange:
        return f"{choice.head} has the unknown branch {' '.join(sorted(strange))}"
    if like and all(other.offset != choice.offset for other in like):
        return f"{choice.head} has another offset"
    return None


def _shown(parts: Sequence[Part], kinds: Sequence[Kind]) -> tuple[set[str], set[str]]:
    """The pieces that a message shows whichever branches are taken, and those that it may show."""
    always: set[str] = set()
    ever: set[str] = set()
    for part in parts:
        if isinstance(part, Choice):
            branches = [_shown(branch.parts, kinds) for branch in part.branches]
            always |= set.intersection(*(pieces for pieces, _ in branches))
            ever.update(*(pieces for _, pieces in branches))
        elif isinstance(part, Count):
            always.add(f"{{{part.argument}}}")
        elif isinstance(part, str):
            pieces = [piece.text for piece in find_placeholders(part) if piece.kind in kinds]
            always.update(_PLAIN_NUMBER.sub(r"{\1}", piece) for piece in pieces)
    return always, ever | always


def _unpaired_tags(text: str) -> set[str]:
    tags = [piece for piece in find_placeholders(text) if piece.kind == "tag"]
    pairs = tag_pairs(tags)
    paired = {*pairs, *pairs.values()}
    return {tag.text for number, tag in enumerate(tags) if number not in paired}


def _lost_and_added(lost: Collection[str], added: Collection[str]) -> str:
    faults = (("lost", lost), ("added", added))
    return "; ".join(f"{what} {' '.join(texts)}" for what, texts in faults if texts)
