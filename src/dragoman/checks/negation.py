"""Negation that is lost or added.

Languages negate with words, prefixes, suffixes and plain opposites. So a negation needs a translation only
where it is sure, and anything that could render it may be that translation.
"""

from dragoman.checks.base import AnalysedText, Finding, format_word_list, lower_keeping_offsets
from dragoman.checks.language_data import compile_word_list, load_language_data
from dragoman.text.script import count_words

# In a longer text, an added negation is nearly always a translator's way to put something.
_LONGEST_PLAIN = 20  # words


class NegationFinder:
    """Finds a language's negations in lower-case text."""

    def __init__(self, language: str | None) -> None:
        data = load_language_data(language)
        self._words, self._unspaced = data.negation, data.unspaced
        self.is_known = bool(self._words.clause or self._words.other)
        self._sure = f"{self._words.clause} {self._words.other}"
        self._sure_pattern = compile_word_list(self._sure, self._unspaced)

    def _find(self, word_list: str, text: str) -> list[str]:
        return [match[0] for match in compile_word_list(word_list, self._unspaced).finditer(text)]

    def sure(self, text: str) -> list[str]:
        """Return the negating words, those in idioms included."""
        return self._find(self._sure, text) if self._sure_pattern.search(text) else []

    def needing_translation(self, text: str) -> list[str]:
        """Return one word for each negation that a translation must render."""
        text = compile_word_list(self._words.idioms, self._unspaced).sub(" ", text)
        return self._find(self._words.clause, text) or self.sure(text)[:1]

    def possible(self, text: str) -> int:
        """Count all that could render a negation."""
        return len(self._find(f"{self._sure} {self._words.implied}", text))


class NegationCheck:
    def __init__(self, source: str | None, target: str | None) -> None:
        self._source, self._target = NegationFinder(source), NegationFinder(target)

    def _is_shared(self, word: str) -> bool:
        return bool(self._target.sure(word))

    def may_differ(self, source: str, translation: str) -> bool:
        """Tell quickly whether two texts have different numbers of negating words."""
        source, translation = (
            lower_keeping_offsets(text).replace("’", "'") for text in (source, translation)
        )
        return len(self._source.sure(source)) != len(self._target.sure(translation))

    def check(self, source: AnalysedText, translation: AnalysedText) -> Finding | None:
        """Report a negation on one side for which the other has nothing."""
        if not (self._source.is_known and self._target.is_known):
            return None
        source_count = len(self._source.sure(source.folded))
        target_count = len(self._target.sure(translation.folded))
        if source_count > target_count:
            # One that was copied is not lost. It may be part of a name or a title.
            needed = self._source.needing_translation(source.folded)
            needed = [word for word in needed if self._is_shared(word) or word not in translation.vocabulary]
            if len(needed) <= target_count:
                return None
            # The source's own "without" or "unknown" uses up one such word of the translation.
            implied = self._source.possible(source.folded) - source_count
            if len(needed) + min(implied, 1) > self._target.possible(translation.folded):
                return Finding("negation", f"lost: {format_word_list(needed)}")
        elif target_count and not source_count and count_words(source.text) <= _LONGEST_PLAIN:
            needed = self._target.needing_translation(translation.folded)
            if needed and not self._source.possible(source.folded):
                return Finding("negation", f"added: {format_word_list(needed)}")
        return None
