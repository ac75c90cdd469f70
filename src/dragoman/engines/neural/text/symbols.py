"""The characters that mean something to a network, and what counts as a word."""

import regex

from dragoman.text import script

SPACE = "▁"  # This is how SentencePiece writes a space.
DIGITS = "0123456789"
# These private-use characters stand for text that is to be copied. Each kind uses its four in turn.
WORD_PLACEHOLDERS = "\ue000\ue001\ue002\ue003"
NUMBER_PLACEHOLDERS = "\ue004\ue005\ue006\ue007"
# In training, this replaces a number that the translation lacks, so a network never sees digits dropped.
DROPPED_NUMBER = "\ue008"
# Each of these is always a token of its own. A single digit is its own placeholder.
PLACEHOLDERS = DIGITS + WORD_PLACEHOLDERS + NUMBER_PLACEHOLDERS + DROPPED_NUMBER
RESERVED = WORD_PLACEHOLDERS + NUMBER_PLACEHOLDERS + DROPPED_NUMBER + SPACE

UNSPACED = regex.compile(f"[{script.UNSPACED}]")
# Stored networks know each character of a script without spaces, its vowel signs too, as a token.
LETTERS = regex.compile(
    rf"[[\p{{L}}\p{{M}}\u200c\u200d]--[{script.UNSPACED}]]+|[{script.UNSPACED}]", regex.V1
)
WORD = regex.compile(rf"{LETTERS.pattern}|\d+|\S", regex.V1)
