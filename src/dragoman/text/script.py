"""Words, tokens and sentence ends in every script. `numbers.py` does the same for numbers."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex
import sentencex

from dragoman.text.editing import Span

# These are the contents of character classes, for other patterns to build on.
HAN = r"\p{Han}"
KANA = r"\p{Hiragana}\p{Katakana}ー"
SOUTH_EAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
UNSPACED = HAN + KANA + SOUTH_EAST_ASIAN
# Unicode's list lacks the Khmer and Tibetan full stops in some versions, and the Greek question mark.
SENTENCE_MARKS = r"\p{Sentence_Terminal}\u17d4\u17d5\u0f0d\u0f0e\u037e"
CLAUSE_MARKS = r":;：；\u061b"
COMMAS = r",，、\u060c"
CLOSERS = r"\p{Quotation_Mark}\p{Close_Punctuation}"

_JOINERS = r"\u200c\u200d"
_UNSPACED_CHARACTER = rf"[[{UNSPACED}]&&[\p{{L}}\p{{Nl}}]]\p{{M}}*"

# In a script without spaces, each character counts as a word.
LETTER_WORD = regex.compile(rf"{_UNSPACED_CHARACTER}|[[\p{{L}}\p{{M}}{_JOINERS}]--[{UNSPACED}]]+", regex.V1)
WORD = regex.compile(rf"{_UNSPACED_CHARACTER}|[[\w\p{{N}}]--[[{UNSPACED}]--\d]]+", regex.V1)
# A token is a mask token such as {0}, a word, or any other grapheme cluster.
TOKEN = regex.compile(rf"\{{[0-9]+\}}|{WORD.pattern}|(?=\S)\X", regex.V1)

# These find the same in ASCII text, several times faster.
_ASCII_WORD = re.compile(r"\w+", re.ASCII)
_ASCII_TOKEN = re.compile(r"\{[0-9]+\}|\w+|\S", re.ASCII)

_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
# Full-width punctuation brings its own spacing.
_TAKES_NO_SPACE = regex.compile(rf"[{UNSPACED}\u3000-\u303f\u30fb\uff00-\uffef]")
# A word has about two characters in Chinese and Japanese, and five in Thai and its neighbours.
_ESTIMATED_WORD = regex.compile(
    rf"[{HAN}{KANA}]{{1,2}}|[{SOUTH_EAST_ASIAN}]{{1,5}}|[\w--[{UNSPACED}]]+", regex.V1
)
_SENTENCE_MARK = regex.compile(f"[{SENTENCE_MARKS}]")
_INNER_SENTENCE_MARK = regex.compile(rf"[{SENTENCE_MARKS}…]\W*+\w")
# These match backwards from the end, so that a long text costs nothing.
_SENTENCE_END = regex.compile(rf"(?r)[{SENTENCE_MARKS}…][\s{CLOSERS}]*")
_CLAUSE_END = regex.compile(rf"(?r)[{SENTENCE_MARKS}{CLAUSE_MARKS}…♪][\s{CLOSERS}]*")
_FINAL_MARKS = regex.compile(rf"(?r)[{SENTENCE_MARKS}…:：]*")
_FULL_WIDTH_END = regex.compile(rf"(?r)[[\u3001-\u303f\uff00-\uff65]&&\p{{P}}][{CLOSERS}]*", regex.V1)
_ENDS_IN_IDEOGRAPH = regex.compile(rf"(?r)[{HAN}{KANA}]\p{{P}}*")
_STARTS_WITH_IDEOGRAPH = regex.compile(rf"[\p{{Pi}}\p{{Ps}}]*[{HAN}{KANA}]")
_PAUSE = regex.compile(f"[{SENTENCE_MARKS}{CLAUSE_MARKS}{COMMAS}…]")
# A text can have several sentences only if more text follows a mark in this way.
_SENTENCE_END_PREFILTER = re.compile(r"[^\w\s,](?:\s|(?<![\0-\x7f])|(?<=[?!])(?![\0-\x7f])).")
# The library sentencex misses these ends: marks that it lacks, and those that no space follows.
_MISSED_SENTENCE_END = regex.compile(
    rf"(?:[।॥።፧။។៕۔]++|[།༎]++(?=\s))\s*+(?=\p{{L}})|[。！？]”(?=[{HAN}])"
    rf"|[?!．]++(?<=[{HAN}{KANA}][?!．]+)(?<![「『“（(][^」』”）)]{{0,200}})(?=[{HAN}{KANA}])"
)
# In Japanese, a quotation and the particle after it are one sentence.
_QUOTING_PARTICLE = regex.compile(r"(?<=[」』）！？!?])(?:と(?!ころ|ても|にかく|りあえず|もかく)|って)")
_WINDOW_LENGTH = 20_000
_CACHE_SIZE = 100_000


def split_words(text: str) -> list[str]:
    """Return the words of a text, numbers included, and no punctuation."""
    return (_ASCII_WORD if text.isascii() else WORD).findall(text)


def split_tokens(text: str) -> list[str]:
    """Return each word, mask token and punctuation mark."""
    return (_ASCII_TOKEN if text.isascii() else TOKEN).findall(text)


def token_spans(text: str) -> list[Span]:
    """Return the span of each word, mask token and punctuation mark."""
    return [token.span() for token in (_ASCII_TOKEN if text.isascii() else TOKEN).finditer(text)]


def count_words(text: str) -> int:
    """Count the words of normalised text. This is an estimate for scripts without spaces."""
    if has_unspaced_script(text):
        return len(_ESTIMATED_WORD.findall(text))
    return text.count(" ") + 1


def has_unspaced_script(text: str) -> bool:
    """Tell whether any character belongs to a script that is written without spaces."""
    return not text.isascii() and bool(_UNSPACED_LETTER.search(text))


def takes_no_space(character: str) -> bool:
    """Tell whether a character is written without a space between it and the next of its kind."""
    return bool(_TAKES_NO_SPACE.fullmatch(character))


def space_between(before: str, after: str) -> str:
    """Return what separates two sentences or clauses: a space, or nothing in Chinese and Japanese.

    Thai, Khmer and their neighbours have no space between words, but do have one between sentences.
    """
    if not before or not after or _FULL_WIDTH_END.match(before):
        return ""
    return "" if _ENDS_IN_IDEOGRAPH.match(before) and _STARTS_WITH_IDEOGRAPH.match(after) else " "


@lru_cache(_CACHE_SIZE)
def is_sentence_mark(token: str) -> bool:
    """Tell whether a token is a full stop, a question mark or an exclamation mark of any script."""
    return bool(_SENTENCE_MARK.fullmatch(token))


def is_pause(character: str) -> bool:
    """Tell whether a character ends a sentence or a clause, or is a comma."""
    return bool(_PAUSE.fullmatch(character))


def ends_sentence(text: str) -> bool:
    """Tell whether a text ends in a sentence mark or an ellipsis, perhaps inside quotes or brackets."""
    return bool(_SENTENCE_END.match(text))


def ends_clause(text: str) -> bool:
    """Tell whether a text ends a sentence, or ends in a colon, a semicolon or a song's note."""
    return bool(_CLAUSE_END.match(text))


def final_marks(text: str) -> str:
    """Return the sentence marks, ellipses and colons with which a text ends."""
    match = _FINAL_MARKS.match(text)
    return match[0] if match else ""


def has_inner_sentence_mark(text: str) -> bool:
    """Tell quickly whether a text may have several sentences: a word follows a sentence mark."""
    return _INNER_SENTENCE_MARK.search(text) is not None


def sentence_spans(text: str, language: str) -> list[Span]:
    """Cut a text into sentences, each with the space after it. `language` is a code without a region."""
    if not _SENTENCE_END_PREFILTER.search(text):
        return [(0, len(text))]
    starts = set(_find_sentence_starts(text, language))
    if not text.isascii():
        starts.update(mark.end() for mark in _MISSED_SENTENCE_END.finditer(text))
        starts = {start for start in starts if not _QUOTING_PARTICLE.match(text, start)}
    return list(pairwise([0, *sorted(starts), len(text)]))


def _find_sentence_starts(text: str, language: str) -> Iterator[int]:
    # Windows keep the time for a very long line linear.
    for offset in range(0, len(text), _WINDOW_LENGTH):
        # The library accepts no lone surrogates.
        window = text[offset : offset + _WINDOW_LENGTH].encode(errors="replace").decode()
        for boundary in sentencex.get_sentence_boundaries(language, window)[1:]:
            start = offset + boundary["start_index"]
            before = text[start - 1]
            if before.isspace() or (takes_no_space(before) and not before.isalnum()):
                yield start
