"""A test set's references and a system's output, in each form that some metric reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Ragged, concatenate, from_lists, offsets_of
from dragoman.metrics.tokenising import choose_tokeniser, tokeniser
from dragoman.text.vocabulary import Vocabulary

MAX_ORDER = 20


@dataclass(frozen=True)
class Options:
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

    def __init__(self, sets: Sequence[Sequence[str]], options: Options) -> None:
        self.options = options
        self.tokeniser = choose_tokeniser(options.tokenise, options.language, sets[0])
        self.tokenise = tokeniser(self.tokeniser, options.lowercase)
        # Edit rates are published on words between spaces, where the language has spaces.
        self.word_tokeniser = "none" if self.tokeniser == "13a" and not options.tokenise else self.tokeniser
        self.vocabulary = Vocabulary()
        self.sets = [Text(lines, self) for lines in sets]
        self.segments = len(sets[0])
        self.present = np.array([[bool(line) for line in lines] for lines in sets])  # sets by segments
        self.covered = np.asarray(self.present.any(axis=0))

    @cached_property
    def numbers(self) -> Ragged:
        """The tokens of one set after another."""
        return concatenate(text.numbers for text in self.sets)

    @property
    def count(self) -> str:
        """For a signature."""
        counts = np.maximum(self.present.sum(axis=0), 1)
        return str(counts[0]) if counts.min() == counts.max() else "var"


class Text:
    def __init__(self, lines: Sequence[str], references: References) -> None:
        self.typed = lines
        self.lines = [line.lower() for line in lines] if references.options.lowercase else lines
        self._references = references

    @cached_property
    def tokens(self) -> list[list[str]]:
        return list(map(self._references.tokenise, self.typed))

    @cached_property
    def words(self) -> list[list[str]]:
        is_plain = self._references.word_tokeniser == "none"
        return [line.split() for line in self.lines] if is_plain else self.tokens

    @cached_property
    def numbers(self) -> Ragged:
        return from_lists(list(map(self._references.vocabulary.add, self.tokens)))

    @cached_property
    def characters(self) -> Ragged:
        """Without spaces."""
        packed = [line.replace(" ", "") for line in self.lines]
        values = np.frombuffer("".join(packed).encode("utf-32-le", "surrogatepass"), "<i4")
        return Ragged(values, offsets_of(list(map(len, packed))))
