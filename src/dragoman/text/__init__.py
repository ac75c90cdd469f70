"""Plain text in any script: decoding, lines, words, numbers, tokenising and truecasing."""
