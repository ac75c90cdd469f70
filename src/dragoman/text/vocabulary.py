"""Words to numbers and back."""

from collections.abc import Iterable

UNKNOWN, SENTENCE_START, SENTENCE_END = 0, 1, 2
MARKERS = ("<unk>", "<s>", "</s>")


class Vocabulary(dict[str, int]):
    """Looking a new word up with `[]` adds it; `known` does not.

    The three markers have numbers but no keys, so a `<s>` in someone's text is a word like any other.
    """

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = [*MARKERS, *words]
        first = len(MARKERS)
        super().__init__(zip(self.words[first:], range(first, len(self.words)), strict=True))

    def __missing__(self, word: str) -> int:
        number = self[word] = len(self.words)
        self.words.append(word)
        return number

    def add(self, words: Iterable[str]) -> list[int]:
        return list(map(self.__getitem__, words))

    def lookup(self, words: Iterable[str]) -> list[int]:
        number = self.get
        return [number(word, UNKNOWN) for word in words]
