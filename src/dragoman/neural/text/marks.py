"""The characters that mean something to a network, and what counts as a word."""

import regex

SPACE = "▁"  # as SentencePiece writes one
DIGITS = "0123456789"
# Private-use characters, which stand in for what is to be copied. Each kind takes its four in turn.
FOR_WORDS = "\ue000\ue001\ue002\ue003"
FOR_NUMBERS = "\ue004\ue005\ue006\ue007"
# In training only: a number that the translation lacks. So a network never sees digits being dropped.
STRAY = "\ue008"
STAND_INS = FOR_WORDS + FOR_NUMBERS
RESERVED = STAND_INS + STRAY + SPACE

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
UNSPACED = regex.compile(f"[{_UNSPACED}]")
# Scripts without spaces go by characters.
LETTERS = regex.compile(rf"[[\p{{L}}\p{{M}}\u200c\u200d]--[{_UNSPACED}]]+|[{_UNSPACED}]", regex.V1)
WORD = regex.compile(rf"{LETTERS.pattern}|\d+|\S", regex.V1)
