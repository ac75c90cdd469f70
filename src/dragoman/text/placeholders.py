"""Tags, variables, addresses and code: what a translation must repeat exactly."""

import re
from collections import Counter
from collections.abc import Sequence

import regex

_NAME = r"[A-Za-z][\w:.-]*+"
_ATTRIBUTE = rf"""\s+{_NAME}\s*=\s*(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++)(?:\s+{_NAME}(?!\s*=))*"""
_TAG = rf"</{_NAME}\s*> | <{_NAME}(?:{_ATTRIBUTE})*+\s*/?>"
_PLACEHOLDER = regex.compile(
    rf"""
      (?P<tag>{_TAG})
    | (?:https?://|ftp://|mailto:|www\.)[!#-;=?-~\p{{Latin}}]*[\p{{Latin}}\d_/]
    | (?a:(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+)
    | `[^`\n]{{1,200}}+`
    | %\(\w++\)[-+\#0]*\d*(?:\.\d+)?[a-zA-Z]
    | (?<!\d)%(?:\d++\$)?[-+\#0]?\d*+(?:\.\d++)?(?:ll?|z)?[sdifuxXc@](?![a-z]{{3}})
    | %% | %\d++(?![\w$]) | %\{{\w++\}}
    | \{{\{{[^{{}}\n]{{1,200}}+\}}\}} | \{{%[^{{}}\n]{{1,200}}?%\}}
    | \$\{{[^{{}}\n]{{1,200}}+\}} | \$[A-Za-z_]\w*+
    | \{{[\w.\[\]-]*+(?:[,:!][^{{}}\s]{{0,40}}+)?\}}
    | &(?:[a-zA-Z]\w{{1,30}}+|\#\d++|\#[xX][0-9a-fA-F]++);
    """,
    regex.VERBOSE,
)
_MAY_HOLD_ONE = re.compile(r"[<%{$&@`]|://|www\.")
_TAG_NAME = regex.compile(rf"<(/?)({_NAME})")


def find_placeholders(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _PLACEHOLDER.finditer(text)] if _MAY_HOLD_ONE.search(text) else []


def without_placeholders(text: str, gap: str) -> str:
    return _PLACEHOLDER.sub(gap, text) if _MAY_HOLD_ONE.search(text) else text


def tag_pairs(pieces: Sequence[str]) -> dict[int, int]:
    """For each opening tag that is closed, with all inside it well nested, the number of its closing tag."""
    pairs: dict[int, int] = {}
    opened: list[tuple[str, int]] = []
    waiting: Counter[str] = Counter()
    for number, piece in enumerate(pieces):
        if not (found := _TAG_NAME.match(piece)) or piece.endswith("/>"):
            continue
        name = found[2].lower()
        if not found[1]:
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


def placeholder_fault(source: str, translation: str) -> str | None:
    wanted, found = (
        [text[start:end] for start, end in find_placeholders(text)] for text in (source, translation)
    )
    lost, added = Counter(wanted) - Counter(found), Counter(found) - Counter(wanted)
    faults = [f"{what} {' '.join(pieces)}" for what, pieces in (("lost", lost), ("added", added)) if pieces]
    if not faults and len(tag_pairs(found)) < len(tag_pairs(wanted)):
        return "tags are out of order"
    return "; ".join(faults) or None
