"""The check for a negation that is lost or added.

Languages negate with words, prefixes, suffixes and plain opposites. So a negation needs a translation only
where it is sure, and anything that could render it may be that translation.
"""

from dragoman.checks.base import AnalysedText, Finding, format_word_list, lower_keeping_offsets
from dragoman.checks.language_data import compile_word_list, load_language_data
from dragoman.text.script import count_words

# In a longer text, an added negation is nearly always a translator's way to put something.
_MAX_WORDS_FOR_ADDED = 20


class NegationFinder:
    """Finds a language's negations in lower-case text."""

    def __init__(self, language: str | None) -> None:
        data = load_language_data(language)
        self._words = data.negation
        self._unspaced = data.unspaced
        self.is_known = bool(self._words.clause or self._words.other)
        self._sure = f"{self._words.clause} {self._words.other}"
        self._sure_pattern = compile_word_list(self._sure, self._unspaced)

    def _find(self, word_list: str, text: str) -> list[str]:
        return [match[0] for match in compile_word_list(word_list, self._unspaced).finditer(text)]

    def find_sure(self, text: str) -> list[str]:
        """Return the negating words, those in idioms included."""
        return self._find(self._sure, text) if self._sure_pattern.search(text) else []

    def find_required(self, text: str) -> list[str]:
        """Return one word for each negation that a translation must render."""
        text = compile_word_list(self._words.idioms, self._unspaced).sub(" ", text)
        return self._find(self._words.clause, text) or self.find_sure(text)[:1]

    def count_possible(self, text: str) -> int:
        """Count the words that could render a negation."""
        return len(self._find(f"{self._sure} {self._words.implied}", text))


class NegationCheck:
    """Compares the negations of a source and its translation, if both languages have word lists."""

    def __init__(self, source: str | None, target: str | None) -> None:
        self._source = NegationFinder(source)
        self._target = NegationFinder(target)

    def may_differ(self, source: str, translation: str) -> bool:
        """Tell quickly whether two texts have different numbers of negating words."""
        return len(self._source.find_sure(_fold(source))) != len(self._target.find_sure(_fold(translation)))

    def check(self, source: AnalysedText, translation: AnalysedText) -> Finding | None:
        """Report a negation on one side for which the other has nothing."""
        if not (self._source.is_known and self._target.is_known):
            return None
        source_count = len(self._source.find_sure(source.folded))
        target_count = len(self._target.find_sure(translation.folded))
        if source_count > target_count:
            return self._check_lost(source, translation, source_count, target_count)
        if target_count and not source_count and count_words(source.text) <= _MAX_WORDS_FOR_ADDED:
            required = self._target.find_required(translation.folded)
            if required and not self._source.count_possible(source.folded):
                return Finding("negation", f"added: {format_word_list(required)}")
        return None

    def _check_lost(
        self, source: AnalysedText, translation: AnalysedText, source_count: int, target_count: int
    ) -> Finding | None:
        # A copied word is not lost, as it may be part of a name, unless it negates in both languages.
        required = [
            word
            for word in self._source.find_required(source.folded)
            if self._target.find_sure(word) or word not in translation.vocabulary
        ]
        if len(required) <= target_count:
            return None
        # The source's own "without" or "unknown" uses up one such word of the translation.
        implied = self._source.count_possible(source.folded) - source_count
        if len(required) + min(implied, 1) <= self._target.count_possible(translation.folded):
            return None
        return Finding("negation", f"lost: {format_word_list(required)}")


def _fold(text: str) -> str:
    return lower_keeping_offsets(text).replace("’", "'")
