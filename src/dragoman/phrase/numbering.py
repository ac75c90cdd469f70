"""A training job's text as word numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.engine import TrainingJob
from dragoman.kernels.ragged import Ragged, from_lists
from dragoman.phrase.model import Lexis
from dragoman.phrase.tuning.rounds import DevSet
from dragoman.phrase.wording import Conventions, Wording, as_sources
from dragoman.text.casing import learn_usual_forms, truecase
from dragoman.text.spacing import learn_habits
from dragoman.text.tokens import Tokeniser, straighten_apostrophes
from dragoman.text.vocabulary import Vocabulary

_LINES_FOR_HABITS = 20_000


class NumberedText(NamedTuple):
    lines: Sequence[str]
    tokeniser: Tokeniser
    usual_forms: dict[str, str]
    vocabulary: Vocabulary
    sentences: Ragged


def number_source(job: TrainingJob, lowercase: bool) -> NumberedText:
    return _number([straighten_apostrophes(source) for source, _ in job.pairs], job.source, lowercase)


def number_target(job: TrainingJob, lowercase: bool) -> NumberedText:
    """The pairs' targets, and then the monolingual lines."""
    return _number([*(target for _, target in job.pairs), *job.mono], job.target, lowercase)


def _number(lines: list[str], language: str, lowercase: bool) -> NumberedText:
    tokeniser, vocabulary = Tokeniser(language), Vocabulary()
    lines = [line.lower() for line in lines] if lowercase else lines
    tokenised = list(map(tokeniser.tokens, lines))
    usual_forms = learn_usual_forms(tokenised)
    sentences = from_lists([vocabulary.add(truecase(tokens, usual_forms)) for tokens in tokenised])
    return NumberedText(lines, tokeniser, usual_forms, vocabulary, sentences)


def learn_lexis(job: TrainingJob, source: NumberedText, target: NumberedText, lowercase: bool) -> Lexis:
    habits = learn_habits(
        map(target.tokeniser.chunks, target.lines[:: 1 + len(target.lines) // _LINES_FOR_HABITS])
    )
    conventions = Conventions(
        job.source, job.target, lowercase=lowercase, usual_forms=source.usual_forms, habits=habits
    )
    return Lexis(conventions, source.vocabulary, target.vocabulary)


def number_dev(job: TrainingJob, lexis: Lexis, target: NumberedText) -> DevSet:
    wording = Wording(lexis.conventions, lexis.source)
    sentences = [wording.read(source) for source, _ in job.dev]
    references = (reference.lower() if lexis.conventions.lowercase else reference for _, reference in job.dev)
    # New words get numbers too, so that a copied name counts as a match; the model never learns of them.
    extended = Vocabulary(lexis.target)
    return DevSet(
        as_sources(sentences, extended.add),
        from_lists(
            [extended.add(truecase(target.tokeniser.tokens(line), target.usual_forms)) for line in references]
        ),
    )
