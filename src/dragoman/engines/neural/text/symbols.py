"""The characters that mean something to a network, and what counts as a word."""

import regex

from dragoman.text import script

SPACE = "▁"  # as SentencePiece writes one
DIGITS = "0123456789"
# Private-use characters, which stand in for what is to be copied. Each kind takes its four in turn.
WORD_PLACEHOLDERS = "\ue000\ue001\ue002\ue003"
NUMBER_PLACEHOLDERS = "\ue004\ue005\ue006\ue007"
# In training only: a number that the translation lacks. So a network never sees digits being dropped.
DROPPED_NUMBER = "\ue008"
COPY_PLACEHOLDERS = WORD_PLACEHOLDERS + NUMBER_PLACEHOLDERS
RESERVED = COPY_PLACEHOLDERS + DROPPED_NUMBER + SPACE

UNSPACED = regex.compile(f"[{script.UNSPACED}]")
# Stored networks know each character of a script without spaces, its vowel signs too, as a token.
LETTERS = regex.compile(
    rf"[[\p{{L}}\p{{M}}\u200c\u200d]--[{script.UNSPACED}]]+|[{script.UNSPACED}]", regex.V1
)
WORD = regex.compile(rf"{LETTERS.pattern}|\d+|\S", regex.V1)
