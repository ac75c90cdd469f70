"""Rule-based filters: tests that look at one pair and name a reason to drop it.

`train` applies only `filter_training_pairs`, whose rules cannot mistake a free translation for noise.
`corpus clean` applies all of them, through `dragoman.corpus.filters.pipeline`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dragoman.checks.base import AnalysedText
from dragoman.checks.numbers import NumberCheck
from dragoman.corpus.pairs import Pair
from dragoman.markup.masking import mask_pair
from dragoman.text.numbers import has_digits
from dragoman.text.script import count_words
from dragoman.util.options import setting

# These are the reasons to drop a pair, as the user sees them.
BLANK = "blank side"
TOO_SHORT = "too short"
TOO_LONG = "too long"
ENDLESS_WORD = "endless word"
LENGTH_RATIO = "length ratio"
DUPLICATE = "duplicate"
UNTRANSLATED = "untranslated"
GARBLED = "garbled encoding"
MESSAGE_KEY = "key in place of text"
WRONG_LANGUAGE = "wrong language"
NUMBERS_DIFFER = "numbers differ"
LEFTOVERS = "leftovers of another tool"

# A side may have this many characters, which leaves room for a URL among ordinary words.
_SPARE_CHARACTERS = 150
_CHARACTERS_PER_WORD = 30
_MAX_WORDS_IN_A_NAME = 2  # "New York" may well be the same in both languages.

_MESSAGE_KEY = re.compile(r"[a-z][a-zA-Z0-9-]+(?:[._][a-zA-Z0-9-]+)+")
_WORD = re.compile(r"[^\W\d_]{2,}")

# Mojibake is a UTF-8 lead byte and its continuation bytes, as these code pages show them.
_CODE_PAGES = ("cp1252", "latin-1", "cp1250", "cp1251")
_MOJIBAKE = re.compile("[ÂÃÄÅÐÑĂĹâРС][\x80-\xbfŒœŠšŸŽžƒˆ˜ˇ˘˛˝ŚśŤťŹźŁłĄąŞşŻżĽľЂ-Џђ-џҐґЁё–-›€™№]+")
_COMMON_NON_ASCII = re.compile("[\xa0-\u017f\u0400-\u045f\u2010-\u20ac]+")

# This matches Moses's escapes, BPE's `@@`, split punctuation such as `@-@`, and SentencePiece's word mark.
_TOKENISER_MARK = re.compile(r"&apos;|&#(?:91|93|124);|\w@@(?: |$)| @[-,.]@ |(?:^| )▁\w")
_HTML_ENTITY = re.compile(r"&(?:amp|quot|lt|gt|nbsp|#\d+);")


@dataclass(frozen=True)
class LengthLimits:
    """The limits on the words of each side, and on the ratio of the two sides' words."""

    min_words: int = 1
    max_words: int = 80
    max_ratio: float = 9.0


def mask_pairs(pairs: Iterable[Pair]) -> list[Pair]:
    """Return pairs as engines will see them: without tags, and with mask tokens for variables."""
    return [Pair(*mask_pair(*pair)) for pair in pairs]


def filter_training_pairs(
    pairs: Iterable[Pair], limits: LengthLimits, drop_copies: bool
) -> tuple[list[Pair], Counter[str]]:
    """Return the usable ones of normalised pairs, masked and in order, and count the others by reason."""
    usable: dict[Pair, None] = {}  # an ordered set
    dropped: Counter[str] = Counter()
    for pair in pairs:
        masked_texts = mask_pair(*pair)
        # Most pairs have no markup, and reusing them saves time and memory.
        masked_pair = pair if masked_texts == pair else Pair(*masked_texts)
        if masked_pair in usable:
            dropped[DUPLICATE] += 1
        elif fault := find_length_fault(masked_pair, limits) or find_content_fault(pair, drop_copies):
            dropped[fault] += 1
        elif is_garbled(pair.source) or is_garbled(pair.target):
            dropped[GARBLED] += 1
        else:
            usable[masked_pair] = None
    return list(usable), dropped


def describe_dropped(dropped: Counter[str], limits: LengthLimits) -> str:
    """Put the counts of dropped pairs into words, each with the setting that caused it, if one did."""
    remedies = {
        TOO_SHORT: f"under {limits.min_words} words: lower {setting('min_words', 'N')}",
        TOO_LONG: f"over {limits.max_words} words: raise {setting('max_words', 'N')}",
        LENGTH_RATIO: f"over {limits.max_ratio:g}: raise {setting('max_ratio', 'N')}",
    }
    descriptions = []
    for reason, count in dropped.most_common():
        remedy = f" ({remedies[reason]})" if reason in remedies else ""
        descriptions.append(f"{count:,} {reason}{remedy}")
    return ", ".join(descriptions)


def find_length_fault(pair: Pair, limits: LengthLimits) -> str | None:
    """Return the reason to drop a pair for its lengths, if there is one."""
    source, target = pair
    if not source or not target:
        return BLANK
    shorter = count_words(source)
    longer = count_words(target)
    if shorter > longer:
        shorter, longer = longer, shorter
    if longer > limits.max_words:
        return TOO_LONG
    if shorter < limits.min_words:
        return TOO_SHORT
    if longer > limits.max_ratio * shorter:
        return LENGTH_RATIO
    max_characters = _SPARE_CHARACTERS + _CHARACTERS_PER_WORD * longer
    if len(source) > max_characters or len(target) > max_characters:
        return ENDLESS_WORD
    return None


def find_content_fault(pair: Pair, drop_copies: bool) -> str | None:
    """Return the reason to drop a pair that only copies its source, or has a message key for one side."""
    source, target = pair
    if source == target:
        return UNTRANSLATED if drop_copies and count_words(source) > _MAX_WORDS_IN_A_NAME else None
    # Catalogues often have "user.duplicate_email" where the source sentence belongs.
    if (" " in source) != (" " in target):
        word, phrase = (target, source) if " " in source else (source, target)
        if _MESSAGE_KEY.fullmatch(word) and word not in phrase:
            return MESSAGE_KEY
    return None


def is_garbled(text: str) -> bool:
    """Tell whether a text has lost a character, or is UTF-8 that was decoded with another encoding."""
    if text.isascii():
        return False
    for match in _MOJIBAKE.finditer(text):
        for code_page in _CODE_PAGES:
            try:
                repaired = match[0].encode(code_page).decode()
            except UnicodeError:
                continue
            # A word in capitals, such as Finnish HYVÄ”, can look like mojibake, unlike the text around it.
            if _COMMON_NON_ASCII.fullmatch(repaired) and _is_mostly_utf8(text, code_page):
                return True
    return "\ufffd" in text


def _is_mostly_utf8(text: str, code_page: str) -> bool:
    repaired = text.encode(code_page, "ignore").decode(errors="replace")
    non_ascii_count = sum(not char.isascii() for char in repaired)
    return repaired.count("\ufffd") < non_ascii_count / 2


def has_leftovers(pair: Pair) -> bool:
    """Tell whether a pair has a tokeniser's marks, or HTML entities on only one side."""
    if _TOKENISER_MARK.search(pair.source) or _TOKENISER_MARK.search(pair.target):
        return True
    # A text about HTML has entities on both sides.
    return bool(_HTML_ENTITY.search(pair.source)) != bool(_HTML_ENTITY.search(pair.target))


def numbers_differ(pair: Pair, check: NumberCheck) -> bool:
    """Tell whether each side has a number in digits that the other lacks."""
    if not has_digits(pair.source) or not has_digits(pair.target):
        return False
    difference = check.compare(AnalysedText(pair.source), AnalysedText(pair.target))
    return all(any(number.in_digits for number in unmatched) for unmatched in difference)


def find_untranslated_copies(pairs: Sequence[Pair]) -> set[str]:
    """Return the texts that are copied into the target, yet have a word that the corpus mostly translates.

    This finds the copies that are too short to tell from names by their length.
    """
    translated = [pair for pair in pairs if pair.source != pair.target]
    source_counts = Counter(word for pair in translated for word in _WORD.findall(pair.source.lower()))
    target_counts = Counter(word for pair in translated for word in _WORD.findall(pair.target.lower()))

    def is_mostly_translated(word: str) -> bool:
        return source_counts[word] > 2 + 10 * target_counts[word]

    copies = (source for source, target in pairs if source == target)
    return {text for text in copies if any(map(is_mostly_translated, _WORD.findall(text.lower())))}
