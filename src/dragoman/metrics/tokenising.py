"""The tokens that metrics count. They are the field's usual ones, so that scores compare."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain

import regex
from sacrebleu.metrics.bleu import BLEU

from dragoman.errors import DragomanError
from dragoman.text.languages import base_language
from dragoman.text.script import HAN, KANA, SOUTH_EAST_ASIAN

log = logging.getLogger("dragoman")

TOKENISERS = ("13a", "intl", "zh", "char", "moses", "none")
# Languages without spaces. Japanese goes by characters, since sacrebleu's tokeniser needs a dictionary.
_UNSPACED = dict.fromkeys(["zh", "cmn", "yue"], "zh") | dict.fromkeys(
    ["ja", "th", "lo", "km", "my", "bo"], "char"
)
_HAN = regex.compile(f"[{HAN}]")
_OTHER_UNSPACED = regex.compile(f"[{KANA}{SOUTH_EAST_ASIAN}]")
_LINES_SAMPLED = 1000


def choose_tokeniser(asked: str | None, language: str | None, lines: Sequence[str]) -> str:
    """The tokeniser's name, as a signature gives it."""
    name = asked and asked.lower()
    if name == "moses":
        if language is None:
            log.warning("Moses's rules for English are used; name the language with --to.")
        return f"moses-{base_language(language or 'en')}"
    if name in TOKENISERS:
        return name
    if name is not None:
        raise DragomanError(f"unknown tokeniser '{asked}'; --tokenise takes {', '.join(TOKENISERS)}")
    if language and base_language(language) in _UNSPACED:
        return _UNSPACED[base_language(language)]
    text = "".join(lines[:: len(lines) // _LINES_SAMPLED + 1])
    han, other = len(_HAN.findall(text)), len(_OTHER_UNSPACED.findall(text))
    if han + other <= len(text) / 4:
        return "13a"
    name = "char" if other > han / 10 else "zh"
    log.warning(f"The text is written without spaces, so the {name} tokeniser is used (see --to).")
    return name


def tokeniser(name: str, lowercase: bool) -> Callable[[str], list[str]]:
    if name.startswith("moses"):
        from dragoman.text.tokens import Moses

        moses = partial(Moses(name.partition("-")[2]).tokenize, escape=False)
        # Moses reads capitals to tell a full stop from an abbreviation's, so they go only afterwards.
        return lambda line: [token.lower() if lowercase else token for token in moses(line)]
    spaced = BLEU(tokenize=name).tokenizer

    @cache
    def split_chunk(chunk: str) -> list[str]:
        return [chunk] if chunk.isalnum() else spaced(chunk).split()

    def split(line: str) -> list[str]:
        line = line.lower() if lowercase else line
        if name == "13a":  # Its rules never look past a space, so each word is tokenised only once.
            return list(chain.from_iterable(map(split_chunk, line.split())))
        return list(spaced(line).split())

    return split
