"""Quotation marks and brackets: where a text has them, and which ones a language uses."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import regex

from dragoman.text.languages import base_language
from dragoman.text.script import takes_no_space

SINGLE_QUOTES = "'‘’‚`"
# A pair is written as its opening mark and its closing one.
_STRAIGHT_PAIRS = ('""', "''", "`'")
_WIDESPREAD_PAIRS = ("“”", "‘’", "„“", "„”", "«»")
_QUOTE_PAIRS = (
    *_STRAIGHT_PAIRS, *_WIDESPREAD_PAIRS,
    "‚‘", "‚’", "‹›", "»«", "›‹", "””", "’’", "»»", "「」", "『』", "《》", "〈〉",
)  # fmt: skip
# The pairs of each language: the usual one, the usual one inside it, and others that are right too.
_LANGUAGES_BY_PAIRS = {
    "„“ ‚‘ »« ›‹ «»": "bg cs de et is ka lt mk sk",
    "„” ‚’ »« „“": "bs hr hu pl ro sr",
    "»« ›‹ „“": "da sl",
    "«» „“ “”": "be kk ru uk",
    "«» “” ‹›": "ca el es eu fa fr gl hy it sq",
    "«» ‘’": "nb nn no",
    "“” ‘’ «»": "ar pt",
    "”” ’’ »»": "fi sv",
    "「」 『』 “” 《》 〈〉": "ja",
    "“” ‘’ 「」 『』 《》 〈〉": "ko zh",
}
_PAIRS = {
    language: pairs.split()
    for pairs, languages in _LANGUAGES_BY_PAIRS.items()
    for language in languages.split()
}
_ELSEWHERE = ["“”", "‘’"]

_QUOTES = frozenset("".join(_QUOTE_PAIRS))
# The braces of a stand-in are no brackets, and `<` and `>` are brackets only around one.
_MARK = regex.compile(
    rf"\{{[0-9]+\}}(*SKIP)(*FAIL)|[\p{{Ps}}\p{{Pe}}{''.join(sorted(_QUOTES))}]"
    r"|<(?= ?\{[0-9]+\} ?>)|(?<=< ?\{[0-9]+\} ?)>"
)
_REMEMBERED = 64  # A sentence is asked about several times, within one batch.
_ALWAYS_OPENS = regex.compile(r"[\p{Ps}<`]")
_ALWAYS_CLOSES = regex.compile(r"[\p{Pe}>]")


class EnclosingMark(NamedTuple):
    position: int
    sign: str
    opens: bool
    partner: int | None = None  # the position of the other mark of its pair

    @property
    def is_quote(self) -> bool:
        return self.sign in _QUOTES


@lru_cache(_REMEMBERED)
def find_enclosing_marks(text: str) -> tuple[EnclosingMark, ...]:
    """Return a text's quotation marks and brackets in order, without its apostrophes and signs for inches."""
    marks: list[EnclosingMark] = []
    waiting: list[int] = []  # the marks that are open, by their place in `marks`
    for match in _MARK.finditer(text):
        position, sign = match.start(), match[0]
        if sign in SINGLE_QUOTES and _is_inside_word(text, position):
            continue
        opens = _opens(text, position, marks[waiting[-1]].sign if waiting else "")
        mark = EnclosingMark(position, sign, opens)
        if opens:
            waiting.append(len(marks))
        else:
            while waiting and marks[waiting[-1]].sign in SINGLE_QUOTES and sign not in SINGLE_QUOTES:
                waiting.pop()  # That was an apostrophe, as in "'tis".
            if waiting and _can_close(marks[waiting[-1]], mark):
                index = waiting.pop()
                marks[index] = marks[index]._replace(partner=position)
                mark = mark._replace(partner=marks[index].position)
        marks.append(mark)
    return tuple(mark for mark in marks if mark.partner is not None or not _is_no_mark_alone(text, mark))


def _is_inside_word(text: str, position: int) -> bool:
    before, after = text[position - 1 : position], text[position + 1 : position + 2]
    return before.isalnum() and after.isalnum() and not takes_no_space(before) and not takes_no_space(after)


def _opens(text: str, position: int, innermost: str) -> bool:
    sign = text[position]
    if _ALWAYS_OPENS.match(sign) or _ALWAYS_CLOSES.match(sign):
        return not _ALWAYS_CLOSES.match(sign)
    before, after = text[position - 1 : position] or " ", text[position + 1 : position + 2] or " "
    follows_text = before != " " and not _ALWAYS_OPENS.match(before) and before != innermost
    precedes_text = after.isalnum() or after in "{(¿¡"
    if not precedes_text and (follows_text or (before == innermost and innermost + sign in _QUOTE_PAIRS)):
        return False
    if not follows_text and after != " ":
        return True
    # Spaces say nothing here, as in French and Chinese.
    return innermost + sign not in _QUOTE_PAIRS and sign not in "”’»"


def _can_close(opening: EnclosingMark, closing: EnclosingMark) -> bool:
    are_single = opening.sign in SINGLE_QUOTES, closing.sign in SINGLE_QUOTES
    return opening.is_quote == closing.is_quote and are_single[0] == are_single[1]


def _is_no_mark_alone(text: str, mark: EnclosingMark) -> bool:
    return mark.sign in SINGLE_QUOTES or (
        mark.sign == '"' and text[mark.position - 1 : mark.position].isdecimal()
    )


class QuoteStyle:
    """The quotation marks of a target language."""

    def __init__(self, language: str, known: Collection[str]) -> None:
        """`known` holds the marks that the engine's training text had, which are right in any case."""
        self._own = _PAIRS.get(base_language(language), _ELSEWHERE)
        learnt = [pair for pair in _QUOTE_PAIRS if pair[0] in known and pair[1] in known]
        # Slovene knows both marks of «this» pair, and writes them the other way round.
        borrowed = [pair for pair in _WIDESPREAD_PAIRS if pair in learnt and pair[::-1] not in self._own]
        self._allowed = {*self._own, *_STRAIGHT_PAIRS, *borrowed}
        preferred = [pair for pair in (self._own[0], *self._own[2:], '""') if pair in learnt]
        self._usual = preferred[0] if preferred else self._own[0]

    def pair(self, written: str, typed: str, is_inner: bool) -> str:
        """Return the pair to use where an engine has written one, for the pair that the source has."""
        if written in self._allowed:
            return written
        if typed in _STRAIGHT_PAIRS and (typed == "''" or self._usual == typed):
            return typed
        if is_inner:
            return "''" if self._usual == '""' else self._own[1]
        return self._usual

    def lone_mark(self, typed: str, opens: bool) -> str:
        """Return the mark for a quotation that goes on in another sentence. Both choose the same pair."""
        pair = '""' if typed == '"' else self._usual
        return pair[0] if opens else pair[1]
