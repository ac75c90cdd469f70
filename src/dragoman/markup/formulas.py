"""Tags that are part of a value, as in 10³, ½, H₂O and m², and the raised numbers of notes.

The patterns read a skeleton of the text, in which one control character stands for each piece.
"""

from collections.abc import Iterator

import regex

from dragoman.text.editing import Span
from dragoman.text.protected_patterns import LETTER

OTHER, OPEN, CLOSE, MARK, RAISE = "\0\1\2\3\4"  # The last opens raised or lowered text.
_TAG = f"[{OPEN}-{RAISE}]{{0,8}}"
_OPENS, _CLOSES = f"[{OPEN}{RAISE}]", f"{CLOSE}{{1,4}}"

_ENDING = r"(?i:st|nd|rd|th|ers?|res?|ère|i?è?mes?|es?|d|[oaºª]s?|[.])"
_FIGURES = r"[\[(]?[\d*†+−-]{1,4}+[\])]?"
_ORDINAL = rf"(?<=\d{_TAG}){_ENDING}{CLOSE}"
_RAISED = rf"{OPEN}{{0,3}}{RAISE}{OPEN}{{0,3}}(?!{_ORDINAL})[^\s{OTHER}-{RAISE}]{{1,12}}+{_CLOSES}"
# Formats that do not name their tags leave only the number to go by.
_INDEX = rf"(?:{_RAISED}|{OPEN}{{1,4}}{_FIGURES}{_CLOSES})"
_UNIT = "[kcdmµμn]m|[ксмд]?м|ft|in|yd|mi|kg|mol|min|log|sin|cos|tan"
_SYMBOL = rf"(?:(?:[A-Z][a-z]?){{1,6}}|{_UNIT}|[\p{{Latin}}\p{{Greek}}])"
_BASE = rf"{OPEN}{{0,3}}(?:\d++(?:[.,]\d++)*+{_SYMBOL}?|{_SYMBOL}){CLOSE}{{0,3}}"

_CHAIN = rf"(?:{_RAISED})?(?>{_BASE}{_INDEX}{{1,2}}){{1,20}}+{_SYMBOL}?"
_ISOTOPE = rf"{_INDEX}(?!(?:A|I|In|It|He|As|At|No|If|We|So|On|To|By|My|Do)\ )[A-Z][a-z]?"
_FORMULA = regex.compile(
    rf"(?<!{LETTER}{_TAG})(?:(?:{_CHAIN}|{_ISOTOPE})(?!{_TAG}{LETTER})|{LETTER}++{_RAISED}{LETTER}++)"
)
_NUMBER = regex.compile(rf"{_OPENS}{{0,4}}\d++(?:{_TAG}[.,:/⁄×+−-]?{_TAG}\d++)++{CLOSE}{{0,4}}")
_TAG_BETWEEN_DIGITS = regex.compile(rf"\d\D?[{OPEN}-{RAISE}]++\D?{_TAG}\d")
_NOTE = regex.compile(
    rf"(?<=(?:{LETTER}|[.,;)”]){CLOSE}{{0,4}}){_INDEX}(?!{_TAG}{LETTER})|(?<=\w){_RAISED}|{_RAISED}(?={_TAG}\w)"
    rf"|(?<!\w){_INDEX}(?=\p{{Lu}}\p{{Ll}})"
)
_MAY_HOLD_ONE = regex.compile(rf"{RAISE}|[{OPEN}-{MARK}](?:(?<=\d\D?.)|[\[(]?[\d*†+−-])")


def needs_named_tag(before: str, raised: str) -> bool:
    """Tell whether raised or lowered text is handled rightly only if its tag says what it is."""
    is_ordinal = before[-1:].isdigit() and regex.fullmatch(_ENDING, raised)
    return not is_ordinal and not regex.fullmatch(_FIGURES, raised)


def find_formulas(skeleton: str) -> Iterator[tuple[Span, bool]]:
    """Yield each stretch that must stay whole, in order, and whether it is a value or else a note's mark."""
    if not _MAY_HOLD_ONE.search(skeleton):
        return
    numbers = [match.span() for match in _NUMBER.finditer(skeleton) if _TAG_BETWEEN_DIGITS.search(match[0])]
    values: list[Span] = []
    for start, end in sorted([*numbers, *(match.span() for match in _FORMULA.finditer(skeleton))]):
        if values and start < values[-1][1]:
            values[-1] = values[-1][0], max(end, values[-1][1])
        else:
            values.append((start, end))
    searched = 0
    for start, end in [*values, (len(skeleton), len(skeleton))]:
        yield from ((match.span(), False) for match in _NOTE.finditer(skeleton, searched, start))
        if start < end:
            yield (start, end), True
        searched = end
