"""Finding tags that are part of a value, as in 10³, ½, H₂O and m², and the superscripts of footnotes.

The patterns read a skeleton of the text, in which one control character stands for each inline code.
"""

from collections.abc import Iterator

import regex

from dragoman.text.editing import Span
from dragoman.text.protected_patterns import LETTER

# These are the skeleton's characters. The patterns rely on their order.
OTHER = "\0"
OPEN = "\1"
CLOSE = "\2"
MARK = "\3"
RAISE = "\4"  # It opens a superscript or a subscript.

_TAG = f"[{OPEN}-{RAISE}]{{0,8}}"
_OPENS = f"[{OPEN}{RAISE}]"
_CLOSES = f"{CLOSE}{{1,4}}"

_ORDINAL_ENDING = r"(?i:st|nd|rd|th|ers?|res?|ère|i?è?mes?|es?|d|[oaºª]s?|[.])"
_FIGURES = r"[\[(]?[\d*†+−-]{1,4}+[\])]?"
_ORDINAL = rf"(?<=\d{_TAG}){_ORDINAL_ENDING}{CLOSE}"
_RAISED = rf"{OPEN}{{0,3}}{RAISE}{OPEN}{{0,3}}(?!{_ORDINAL})[^\s{OTHER}-{RAISE}]{{1,12}}+{_CLOSES}"
# Formats that do not name their tags leave only the number to go by.
_INDEX = rf"(?:{_RAISED}|{OPEN}{{1,4}}{_FIGURES}{_CLOSES})"
_UNIT = "[kcdmµμn]m|[ксмд]?м|ft|in|yd|mi|kg|mol|min|log|sin|cos|tan"
_SYMBOL = rf"(?:(?:[A-Z][a-z]?){{1,6}}|{_UNIT}|[\p{{Latin}}\p{{Greek}}])"
_BASE = rf"{OPEN}{{0,3}}(?:\d++(?:[.,]\d++)*+{_SYMBOL}?|{_SYMBOL}){CLOSE}{{0,3}}"

# A chain is bases with indices, as in C₆H₁₂O₆. An isotope has its index first, as ¹⁴C has.
_CHAIN = rf"(?:{_RAISED})?(?>{_BASE}{_INDEX}{{1,2}}){{1,20}}+{_SYMBOL}?"
_ISOTOPE = rf"{_INDEX}(?!(?:A|I|In|It|He|As|At|No|If|We|So|On|To|By|My|Do)\ )[A-Z][a-z]?"
_FORMULA = regex.compile(
    rf"(?<!{LETTER}{_TAG})(?:(?:{_CHAIN}|{_ISOTOPE})(?!{_TAG}{LETTER})|{LETTER}++{_RAISED}{LETTER}++)"
)
_TAGGED_NUMBER = regex.compile(rf"{_OPENS}{{0,4}}\d++(?:{_TAG}[.,:/⁄×+−-]?{_TAG}\d++)++{CLOSE}{{0,4}}")
_TAG_BETWEEN_DIGITS = regex.compile(rf"\d\D?[{OPEN}-{RAISE}]++\D?{_TAG}\d")
# A footnote's mark follows a word or its punctuation, or opens a sentence.
_FOOTNOTE = regex.compile(
    rf"(?<=(?:{LETTER}|[.,;)”]){CLOSE}{{0,4}}){_INDEX}(?!{_TAG}{LETTER})|(?<=\w){_RAISED}|{_RAISED}(?={_TAG}\w)"
    rf"|(?<!\w){_INDEX}(?=\p{{Lu}}\p{{Ll}})"
)
# Nothing above can match without a superscript, a subscript or a tag beside a figure.
_PREFILTER = regex.compile(rf"{RAISE}|[{OPEN}-{MARK}](?:(?<=\d\D?.)|[\[(]?[\d*†+−-])")


def needs_named_tag(before: str, raised: str) -> bool:
    """Tell whether a superscript or subscript is handled correctly only if its tag is `sup` or `sub`.

    Figures and the endings of ordinals are recognised inside any tag.
    """
    is_ordinal = before[-1:].isdigit() and regex.fullmatch(_ORDINAL_ENDING, raised)
    return not is_ordinal and not regex.fullmatch(_FIGURES, raised)


def find_formulas(skeleton: str) -> Iterator[tuple[Span, bool]]:
    """Yield each span that must stay whole, with True for a value and False for a footnote's mark."""
    if not _PREFILTER.search(skeleton):
        return
    position = 0
    for start, end in _find_values(skeleton):
        for match in _FOOTNOTE.finditer(skeleton, position, start):
            yield match.span(), False
        yield (start, end), True
        position = end
    for match in _FOOTNOTE.finditer(skeleton, position):
        yield match.span(), False


def _find_values(skeleton: str) -> list[Span]:
    """Return the spans of formulas and of numbers with tags inside, merged where they overlap."""
    spans = [
        match.span() for match in _TAGGED_NUMBER.finditer(skeleton) if _TAG_BETWEEN_DIGITS.search(match[0])
    ]
    spans += [match.span() for match in _FORMULA.finditer(skeleton)]
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            previous_start, previous_end = merged.pop()
            merged.append((previous_start, max(end, previous_end)))
        else:
            merged.append((start, end))
    return merged
