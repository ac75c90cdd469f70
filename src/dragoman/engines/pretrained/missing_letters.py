"""The letters that T5's vocabulary lacks, such as Ä and Ö.

T5 learnt to write its unknown token for each of them, and the rest of the word as usual.
"""

import regex

UNKNOWN_LETTER = "\ufffd"  # It stands for the unknown token until the letter is found.
# For each language that T5 writes, these are its missing capitals, with how a word goes on after each.
# The first that fits is taken. If none does, the last is a guess.
_CONTINUATIONS = {
    "de": {"Ö": r"ff(?!ch|in)|fen|l(?!t[el])|st(?:er|l|ro)|k[ou]|rt|d[elni]|se", "Ä": r"\p{L}"},
    "fr": {"Ç": r"[aà]$", "Ê": r"t(?:re|es)", "Â": r"ge|me|ne|gé", "Ô": r"te", "È": r"re$|ve$", "À": r"$"},
    "ro": {"Ţ": r"[aă]r|in|el|es|ig", "Ă": r"st|l", "Ş": r"i$|t|[aceo]\p{L}"},
}
_WORD = regex.compile(rf"[\p{{L}}{UNKNOWN_LETTER}]+")


def missing_capitals(language: str) -> str:
    """Return the capitals that can be restored in a language, which may be none."""
    return "".join(_CONTINUATIONS.get(language, ""))


def restore_letters(text: str, source: str, language: str) -> tuple[str, list[str]]:
    """Return the text with its letters, at the same length, and the words in which one is only a guess."""
    guessed = []

    def restore_word(match: regex.Match[str]) -> str:
        if UNKNOWN_LETTER not in match[0]:
            return match[0]
        pattern = regex.compile(match[0].replace(UNKNOWN_LETTER, r"\P{ASCII}"))
        if copied := next(filter(pattern.fullmatch, _WORD.findall(source)), None):
            return str(copied)
        start, *rests = match[0].split(UNKNOWN_LETTER)
        capitals = [_find_capital(rest, language) for rest in rests]
        guess = missing_capitals(language)[-1]
        word = start + "".join(
            (capital or guess) + rest for capital, rest in zip(capitals, rests, strict=True)
        )
        # Inside a word in lower case, the letter was no capital.
        if None in capitals or start[-1:].islower():
            guessed.append(word)
        return word

    return _WORD.sub(restore_word, text), guessed


def _find_capital(rest: str, language: str) -> str | None:
    choices = _CONTINUATIONS[language].items()
    return next((capital for capital, pattern in choices if regex.match(pattern, rest.lower())), None)
