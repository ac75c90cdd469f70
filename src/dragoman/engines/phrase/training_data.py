"""A training job's text as word numbers."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np

from dragoman.engines.job import TrainingJob
from dragoman.engines.phrase.model import Vocabularies
from dragoman.engines.phrase.text_processing import PhraseTextProcessor, TextConventions, as_sources
from dragoman.engines.phrase.tuning.tuner import DevSet
from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Ragged, concatenate, from_lists
from dragoman.text.detokeniser import train_spacing_model
from dragoman.text.tokeniser import Tokeniser, straighten_apostrophes
from dragoman.text.truecasing import capitalises_sentences, has_capitals, train_truecaser, truecase
from dragoman.text.vocabulary import Vocabulary
from dragoman.util.threads import chunk_ranges

MAX_CORPUS_TOKENS = 500_000_000  # so that places, n-grams and phrase pairs have 32-bit numbers
_LINES_FOR_HABITS = _LINES_AT_ONCE = 20_000


class NumberedText(NamedTuple):
    lines: Sequence[str]
    tokeniser: Tokeniser
    usual_forms: dict[str, str]
    vocabulary: Vocabulary
    sentences: Ragged
    lowercase: bool

    def tokens(self, line: str) -> list[str]:
        return truecase(self.tokeniser.tokenise(line.lower() if self.lowercase else line), self.usual_forms)

    def known(self, lines: Iterable[str]) -> Ragged:
        return from_lists([self.vocabulary.lookup(self.tokens(line)) for line in lines])


def number_source(job: TrainingJob, lowercase: bool) -> NumberedText:
    return _number([straighten_apostrophes(source) for source, _ in job.pairs], job.source, lowercase)


def number_target(job: TrainingJob, lowercase: bool) -> NumberedText:
    """The pairs' targets, and then the monolingual lines."""
    return _number([*(target for _, target in job.pairs), *job.mono], job.target, lowercase)


def _number(lines: list[str], language: str, lowercase: bool) -> NumberedText:
    tokeniser, vocabulary = Tokeniser(language), Vocabulary()
    lines = [line.lower() for line in lines] if lowercase else lines
    # Between the two passes the tokens are kept as numbers, which take a fraction of the memory.
    typed = Vocabulary()
    parts = [
        from_lists([typed.add(tokeniser.tokenise(line)) for line in lines[start:stop]])
        for start, stop in chunk_ranges(len(lines), _LINES_AT_ONCE)
    ]
    if sum(len(part.values) for part in parts) > MAX_CORPUS_TOKENS:
        raise DragomanError(
            f"the phrase engine takes {MAX_CORPUS_TOKENS:,} tokens of a language; use `corpus convert --sample`"
        )
    spellings = np.array(typed.words, object)

    def spelt(part: Ragged) -> list[list[str]]:
        return part._replace(values=spellings[part.values]).to_lists()

    usual_forms = train_truecaser(chain.from_iterable(map(spelt, parts)))
    sentences = concatenate(
        from_lists([vocabulary.add(truecase(tokens, usual_forms)) for tokens in spelt(part)])
        for part in parts
    )
    return NumberedText(lines, tokeniser, usual_forms, vocabulary, sentences, lowercase)


def learn_lexis(
    job: TrainingJob, source: NumberedText, target: NumberedText, lowercase: bool
) -> Vocabularies:
    lines = target.lines[job.corpus.in_domain_rows.start :]  # The monolingual lines follow that part.
    habits = train_spacing_model(
        map(target.tokeniser.tokenise_chunks, lines[:: 1 + len(lines) // _LINES_FOR_HABITS])
    )
    conventions = TextConventions(
        job.source, job.target, lowercase=lowercase, usual_forms=source.usual_forms, habits=habits
    )
    has_capital_starts = capitalises_sentences(job.corpus.in_domain or job.pairs)
    if not lowercase and has_capital_starts != has_capitals(target.vocabulary):
        conventions = msgspec.structs.replace(conventions, capitalises=has_capital_starts)
    return Vocabularies(conventions, source.vocabulary, target.vocabulary)


def number_dev(job: TrainingJob, lexis: Vocabularies, target: NumberedText) -> DevSet:
    wording = PhraseTextProcessor(*lexis)
    sentences = [wording.read(source) for source, _ in job.dev]
    # New words get numbers too, so that a copied name counts as a match; the model never learns of them.
    extended = Vocabulary(lexis.target)
    return DevSet(
        as_sources(sentences, extended.add),
        from_lists([extended.add(target.tokens(reference)) for _, reference in job.dev]),
    )
