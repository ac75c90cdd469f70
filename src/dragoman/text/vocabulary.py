"""The mapping between words and their integer IDs."""

from collections.abc import Iterable

# Every vocabulary begins with these special tokens.
UNKNOWN = 0
SENTENCE_START = 1
SENTENCE_END = 2
MARKERS = ("<unk>", "<s>", "</s>")


class Vocabulary(dict[str, int]):
    """A mapping from words to IDs, with `words` for the way back. Indexing with a new word adds it.

    The three special tokens have IDs but no keys, so a `<s>` in someone's text is a word like any other.
    """

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = [*MARKERS, *words]
        first_id = len(MARKERS)
        super().__init__(zip(self.words[first_id:], range(first_id, len(self.words)), strict=True))

    def __missing__(self, word: str) -> int:
        word_id = self[word] = len(self.words)
        self.words.append(word)
        return word_id

    def add(self, words: Iterable[str]) -> list[int]:
        """Return the ID of each word, and add the words that are new."""
        return list(map(self.__getitem__, words))

    def lookup(self, words: Iterable[str]) -> list[int]:
        """Return the ID of each word, or `UNKNOWN` for a word that is not in the vocabulary."""
        get_id = self.get
        return [get_id(word, UNKNOWN) for word in words]
