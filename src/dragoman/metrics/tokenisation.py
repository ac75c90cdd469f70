"""The tokens that metrics count. They are the field's usual ones, so that scores compare."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain

import numpy as np
import regex
from sacrebleu.metrics.bleu import BLEU

from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Ragged, concatenate, from_lists, lengths_to_offsets
from dragoman.text.languages import base_language
from dragoman.text.script import HAN, KANA, SOUTH_EAST_ASIAN
from dragoman.text.vocabulary import Vocabulary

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


def make_tokeniser(name: str, lowercase: bool) -> Callable[[str], list[str]]:
    if name.startswith("moses"):
        from dragoman.text.tokeniser import FastMosesTokenizer

        moses = partial(FastMosesTokenizer(name.partition("-")[2]).tokenize, escape=False)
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


# A test set's references and a system's output, in each form that some metric reads.


MAX_ORDER = 20


@dataclass(frozen=True)
class MetricOptions:
    language: str | None = None  # a canonical tag
    tokenise: str | None = None  # None follows the language
    lowercase: bool = False
    char_order: int = 6
    word_order: int = 2

    def __post_init__(self) -> None:
        if not (1 <= self.char_order <= MAX_ORDER and 0 <= self.word_order <= MAX_ORDER):
            raise DragomanError(f"--char-order takes 1 to {MAX_ORDER}, and --word-order 0 to {MAX_ORDER}")


class References:
    """Sets of normalised lines, equally long. A blank is a missing reference, not one of length 0."""

    def __init__(self, sets: Sequence[Sequence[str]], options: MetricOptions) -> None:
        self.options = options
        self.tokeniser = choose_tokeniser(options.tokenise, options.language, sets[0])
        self.tokenise = make_tokeniser(self.tokeniser, options.lowercase)
        # Edit rates are published on words between spaces, where the language has spaces.
        self.word_tokeniser = "none" if self.tokeniser == "13a" and not options.tokenise else self.tokeniser
        self.vocabulary = Vocabulary()
        self.sets = [TokenisedText(lines, self) for lines in sets]
        self.segments = len(sets[0])
        self.present = np.array([[bool(line) for line in lines] for lines in sets])  # sets by segments
        self.covered = np.asarray(self.present.any(axis=0))

    @cached_property
    def token_ids(self) -> Ragged:
        """The tokens of one set after another."""
        return concatenate(text.token_ids for text in self.sets)

    @property
    def count(self) -> str:
        """For a signature."""
        counts = np.maximum(self.present.sum(axis=0), 1)
        return str(counts[0]) if counts.min() == counts.max() else "var"


class TokenisedText:
    def __init__(self, lines: Sequence[str], references: References) -> None:
        self.original_lines = lines
        self.lines = [line.lower() for line in lines] if references.options.lowercase else lines
        self._references = references

    @cached_property
    def tokens(self) -> list[list[str]]:
        return list(map(self._references.tokenise, self.original_lines))

    @cached_property
    def words(self) -> list[list[str]]:
        is_plain = self._references.word_tokeniser == "none"
        return [line.split() for line in self.lines] if is_plain else self.tokens

    @cached_property
    def token_ids(self) -> Ragged:
        return from_lists(list(map(self._references.vocabulary.add, self.tokens)))

    @cached_property
    def characters(self) -> Ragged:
        """Without spaces."""
        packed = [line.replace(" ", "") for line in self.lines]
        values = np.frombuffer("".join(packed).encode("utf-32-le", "surrogatepass"), "<i4")
        return Ragged(values, lengths_to_offsets(list(map(len, packed))))
