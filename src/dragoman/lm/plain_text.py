"""Training and querying a language model on lines of text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from dragoman.errors import DragomanError
from dragoman.kernels.ragged import from_lists
from dragoman.kernels.spilling import open_spill_folder
from dragoman.lm.arpa import read_arpa, write_arpa
from dragoman.lm.kneser_ney import estimate_ngrams
from dragoman.lm.ngram_model import MAX_ORDER, build_language_model, score_sentences
from dragoman.text.languages import parse_language
from dragoman.text.lines import normalise
from dragoman.text.moses_escapes import escape
from dragoman.text.tokeniser import Tokeniser
from dragoman.text.vocabulary import MARKERS, SENTENCE_END, UNKNOWN, Vocabulary
from dragoman.util.progress import track_progress

# An ARPA file cannot tell these words from its own markers.
_SPELLINGS = {word: escape(word) for word in (*MARKERS, "<UNK>")}


@dataclass(frozen=True)
class WordScore:
    word: str
    order: int  # the length of the n-gram that matched
    log10: float
    known: bool


@dataclass(frozen=True)
class SentenceScore:
    log10: float
    unknown: int
    words: list[WordScore]  # the last is the sentence's end


class _Words:
    def __init__(self, language: str | None) -> None:
        self._split = Tokeniser(parse_language(language)).tokenise if language else str.split

    def __call__(self, line: str) -> list[str]:
        return [_SPELLINGS.get(word, word) for word in self._split(normalise(line))]


def train_arpa(lines: Iterable[str], order: int, language: str | None, out: TextIO) -> None:
    """Blank lines are not sentences, and are left out."""
    if not 1 <= order <= MAX_ORDER:
        raise DragomanError(f"--order must be from 1 to {MAX_ORDER}")
    vocabulary = Vocabulary()
    sentences = from_lists([vocabulary.add(words) for words in map(_Words(language), lines) if words])
    if not sentences.n_rows:
        raise DragomanError("the text has no words; give a file with one sentence a line")
    with track_progress("Counting n-grams"), open_spill_folder() as spill:
        orders = estimate_ngrams(sentences, len(vocabulary.words), order, spill)
    write_arpa(orders, vocabulary.words, out)


class ArpaScorer:
    """Scores lines, and keeps their totals."""

    def __init__(self, arpa: Path, language: str | None) -> None:
        self._words = _Words(language)
        orders, self._vocabulary = read_arpa(arpa)
        self._model = build_language_model(orders)
        self._tokens = self._unknown = 0
        self._log10 = self._unknown_log10 = 0.0

    def score(self, lines: Sequence[str]) -> list[SentenceScore]:
        sentences = list(map(self._words, lines))
        numbers = [self._vocabulary.lookup(words) for words in sentences]
        log_probs, orders = (
            column.to_lists() for column in score_sentences(self._model, from_lists(numbers))
        )
        scored = []
        for row, words in enumerate(sentences):
            known = [number != UNKNOWN for number in numbers[row]]
            each = list(
                map(WordScore, [*words, MARKERS[SENTENCE_END]], orders[row], log_probs[row], [*known, True])
            )
            scored.append(SentenceScore(sum(log_probs[row]), known.count(False), each))
            self._tokens += len(each)
            self._unknown += scored[-1].unknown
            self._log10 += scored[-1].log10
            self._unknown_log10 += sum(word.log10 for word in each if not word.known)
        return scored

    def totals(self) -> dict[str, float]:
        """Sentence ends count as tokens."""
        if not self._tokens:
            raise DragomanError("there is no text to score; give a file with one sentence a line")
        return {
            "perplexity": _perplexity(self._log10, self._tokens),
            "perplexity_of_known": _perplexity(
                self._log10 - self._unknown_log10, self._tokens - self._unknown
            ),
            "log10": self._log10,
            "tokens": self._tokens,
            "unknown": self._unknown,
        }


def _perplexity(log10: float, tokens: int) -> float:
    return float(10 ** min(-log10 / tokens, 300))
