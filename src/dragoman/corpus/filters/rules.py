"""Drops the pairs that would do a model no good, and counts them by reason."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from dragoman.checks.base import AnalysedText
from dragoman.checks.numbers import NumberCheck
from dragoman.corpus.reading import Pair
from dragoman.markup.masking import mask_pair
from dragoman.text.numbers import has_digits
from dragoman.text.script import count_words

BLANK = "blank side"
TOO_SHORT = "too short"
TOO_LONG = "too long"
ENDLESS_WORD = "endless word"
LENGTH_RATIO = "length ratio"
DUPLICATE = "duplicate"
UNTRANSLATED = "untranslated"
GARBLED = "garbled encoding"
MESSAGE_KEY = "key in place of text"

_KEY = re.compile(r"[a-z][a-zA-Z0-9-]+(?:[._][a-zA-Z0-9-]+)+")
# The first byte of a letter in UTF-8 and one that follows it, as other code pages show them.
_MISREAD = re.compile("[ÂÃÄÅÐÑĂĹâРС][\x80-\xbfŒœŠšŸŽžƒˆ˜ˇ˘˛˝ŚśŤťŹźŁłĄąŞşŻżĽľЂ-Џђ-џҐґЁё–-›€™№]+")
_LETTER_OR_MARK = re.compile("[\xa0-\u017f\u0400-\u045f\u2010-\u20ac]+")
_SPARE_CHARACTERS, _CHARACTERS_PER_WORD = 150, 30  # Room for an address among ordinary words.
_WORDS_IN_A_NAME = 2  # "New York" may well be the same in both languages.


@dataclass(frozen=True)
class LengthLimits:
    min_words: int = 1
    max_words: int = 80
    max_ratio: float = 9.0


def mask_pairs(pairs: Iterable[Pair]) -> list[Pair]:
    """As engines will see text: without tags, and with stand-ins for variables."""
    return [Pair(*mask_pair(*pair)) for pair in pairs]


def length_fault(pair: Pair, limits: LengthLimits) -> str | None:
    source, target = pair
    if not source or not target:
        return BLANK
    fewer, more = count_words(source), count_words(target)
    if fewer > more:
        fewer, more = more, fewer
    if more > limits.max_words:
        return TOO_LONG
    if fewer < limits.min_words:
        return TOO_SHORT
    if more > limits.max_ratio * fewer:
        return LENGTH_RATIO
    longest = _SPARE_CHARACTERS + _CHARACTERS_PER_WORD * more
    return ENDLESS_WORD if len(source) > longest or len(target) > longest else None


def is_garbled(text: str) -> bool:
    """Whether it has lost a character, or is UTF-8 that was read as something else."""
    if text.isascii():
        return False
    for found in _MISREAD.finditer(text):
        for encoding in ("cp1252", "latin-1", "cp1250", "cp1251"):
            with suppress(UnicodeError):
                # A word in capitals, such as Finnish HYVÄ”, can look so by chance; the rest does not.
                if _LETTER_OR_MARK.fullmatch(found[0].encode(encoding).decode()) and _reads_as_utf8(
                    text, encoding
                ):
                    return True
    return "\ufffd" in text


def _reads_as_utf8(text: str, encoding: str) -> bool:
    mended = text.encode(encoding, "ignore").decode(errors="replace")
    return mended.count("\ufffd") < sum(not char.isascii() for char in mended) / 2


def content_fault(pair: Pair, copies_are_faults: bool) -> str | None:
    source, target = pair
    if source == target:
        return UNTRANSLATED if copies_are_faults and count_words(source) > _WORDS_IN_A_NAME else None
    # Catalogues often have "user.duplicate_email" where the source sentence belongs.
    if (" " in source) != (" " in target):
        word, phrase = (target, source) if " " in source else (source, target)
        if _KEY.fullmatch(word) and word not in phrase:
            return MESSAGE_KEY
    return None


def filter_training_pairs(
    pairs: Iterable[Pair], limits: LengthLimits, copies_are_faults: bool
) -> tuple[list[Pair], Counter[str]]:
    """The usable ones of normalised pairs, masked and in order, and how many were dropped for each reason."""
    kept: dict[Pair, None] = {}
    dropped: Counter[str] = Counter()
    for typed in pairs:
        pair = typed if (texts := mask_pair(*typed)) == typed else Pair(*texts)
        if pair in kept:
            dropped[DUPLICATE] += 1
        elif fault := length_fault(pair, limits) or content_fault(typed, copies_are_faults):
            dropped[fault] += 1
        elif is_garbled(typed.source) or is_garbled(typed.target):
            dropped[GARBLED] += 1
        else:
            kept[pair] = None
    return list(kept), dropped


def describe_dropped(dropped: Counter[str], limits: LengthLimits) -> str:
    """The counts in words, each with the setting that is its cause, if one is."""
    settings = {
        TOO_SHORT: f"under {limits.min_words} words: lower --set min_words=N",
        TOO_LONG: f"over {limits.max_words} words: raise --set max_words=N",
        LENGTH_RATIO: f"over {limits.max_ratio:g}: raise --set max_ratio=N",
    }
    return ", ".join(
        f"{count:,} {reason}" + (f" ({settings[reason]})" if reason in settings else "")
        for reason, count in dropped.most_common()
    )


# Pairs that are untranslated, differ in their numbers, or damaged by a program.


WRONG_LANGUAGE = "wrong language"
NUMBERS = "numbers differ"
LEFTOVERS = "leftovers of another tool"

_ALWAYS_LEFT_OVER = re.compile(r"&apos;|&#(?:91|93|124);|\w@@(?: |$)| @[-,.]@ |(?:^| )▁\w")
_ENTITY = re.compile(r"&(?:amp|quot|lt|gt|nbsp|#\d+);")
_WORD = re.compile(r"[^\W\d_]{2,}")


def has_leftovers(pair: Pair) -> bool:
    """A text about HTML has entities on both sides."""
    return any(map(_ALWAYS_LEFT_OVER.search, pair)) or bool(_ENTITY.search(pair.source)) != bool(
        _ENTITY.search(pair.target)
    )


def numbers_differ(pair: Pair, check: NumberCheck) -> bool:
    """Tell whether each side has a number in digits that the other lacks."""
    if not all(map(has_digits, pair)):
        return False
    difference = check.compare(AnalysedText(pair.source), AnalysedText(pair.target))
    return all(any(number.in_digits for number in side) for side in difference)


def untranslated_labels(pairs: Sequence[Pair]) -> set[str]:
    """Copies that are too short to tell from names, but have a word that the corpus otherwise translates."""
    ours, theirs = (
        Counter(
            word for pair in pairs if pair.source != pair.target for word in _WORD.findall(pair[side].lower())
        )
        for side in (0, 1)
    )
    copies = (source for source, target in pairs if source == target)
    return {
        text
        for text in copies
        if any(ours[word] > 2 + 10 * theirs[word] for word in _WORD.findall(text.lower()))
    }
