"""The `lm` commands use this module to train and query ARPA models on lines of text."""

from collections.abc import Callable, Iterable, Sequence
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
from dragoman.util.options import option
from dragoman.util.progress import track_progress

# An ARPA file cannot tell these words from its own markers.
_ESCAPED_MARKERS = {word: escape(word) for word in (*MARKERS, "<UNK>")}


@dataclass(frozen=True)
class WordScore:
    """The score of one word in its context. The fields are keys of `lm score`'s JSON."""

    word: str
    order: int  # the length of the n-gram that matched
    log10: float
    known: bool


@dataclass(frozen=True)
class SentenceScore:
    """The score of one line. The fields are keys of `lm score`'s JSON."""

    log10: float
    unknown: int  # the number of out-of-vocabulary words
    words: list[WordScore]  # The last one is the sentence's end.


def train_arpa(lines: Iterable[str], order: int, language: str | None, out: TextIO) -> None:
    """Estimate a Kneser-Ney model, and write it as ARPA text. Blank lines are left out.

    Lines are tokenised by the rules for `language`, or else split at spaces.
    """
    if not 1 <= order <= MAX_ORDER:
        raise DragomanError(f"{option('--order')} must be from 1 to {MAX_ORDER}")
    vocabulary = Vocabulary()
    split_line = _make_line_splitter(language)
    sentences = from_lists([vocabulary.add(words) for words in map(split_line, lines) if words])
    if not sentences.n_rows:
        raise DragomanError("the text has no words; give a file with one sentence a line")
    with track_progress("Counting n-grams"), open_spill_folder() as spill:
        orders = estimate_ngrams(sentences, len(vocabulary.words), order, spill)
    write_arpa(orders, vocabulary.words, out)


class ArpaScorer:
    """Scores lines of text with an ARPA model, and keeps running totals for the perplexity."""

    def __init__(self, arpa: Path, language: str | None) -> None:
        self._split_line = _make_line_splitter(language)
        orders, self._vocabulary = read_arpa(arpa)
        self._model = build_language_model(orders)
        self._n_tokens = 0
        self._n_unknown = 0
        self._log10 = 0.0
        self._unknown_log10 = 0.0

    def score(self, lines: Sequence[str]) -> list[SentenceScore]:
        """Score each line as a sentence, and add it to the totals."""
        sentences = [self._split_line(line) for line in lines]
        word_ids = [self._vocabulary.lookup(words) for words in sentences]
        scores = score_sentences(self._model, from_lists(word_ids))
        rows = zip(sentences, word_ids, scores.orders.to_lists(), scores.log_probs.to_lists(), strict=True)
        results = []
        for words, ids, orders, log_probs in rows:
            is_known = [word_id != UNKNOWN for word_id in (*ids, SENTENCE_END)]
            word_scores = list(map(WordScore, [*words, MARKERS[SENTENCE_END]], orders, log_probs, is_known))
            sentence = SentenceScore(sum(log_probs), is_known.count(False), word_scores)
            self._add_to_totals(sentence)
            results.append(sentence)
        return results

    def _add_to_totals(self, sentence: SentenceScore) -> None:
        self._n_tokens += len(sentence.words)
        self._n_unknown += sentence.unknown
        self._log10 += sentence.log10
        self._unknown_log10 += sum(word.log10 for word in sentence.words if not word.known)

    def totals(self) -> dict[str, float]:
        """Return the perplexity and the sums over all lines so far. Sentence ends count as tokens."""
        if not self._n_tokens:
            raise DragomanError("there is no text to score; give a file with one sentence a line")
        known_log10 = self._log10 - self._unknown_log10
        return {
            "perplexity": _perplexity(self._log10, self._n_tokens),
            "perplexity_of_known": _perplexity(known_log10, self._n_tokens - self._n_unknown),
            "log10": self._log10,
            "tokens": self._n_tokens,
            "unknown": self._n_unknown,
        }


def _make_line_splitter(language: str | None) -> Callable[[str], list[str]]:
    tokenise = Tokeniser(parse_language(language)).tokenise if language else str.split

    def split_line(line: str) -> list[str]:
        return [_ESCAPED_MARKERS.get(word, word) for word in tokenise(normalise(line))]

    return split_line


def _perplexity(log10: float, n_tokens: int) -> float:
    return float(10 ** min(-log10 / n_tokens, 300))  # A higher power would overflow.
