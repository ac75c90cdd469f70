"""A training job's text as word numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.engine import TrainingJob
from dragoman.kernels.ragged import Ragged, from_lists
from dragoman.phrase.model import Lexis
from dragoman.phrase.tuning.rounds import DevSet
from dragoman.phrase.wording import Conventions, Wording
from dragoman.text.casing import learn_usual_forms, truecase
from dragoman.text.languages import base_language
from dragoman.text.spacing import learn_habits
from dragoman.text.tokens import Tokeniser, straighten_apostrophes
from dragoman.text.vocabulary import Vocabulary

_LINES_FOR_HABITS = 20_000


class NumberedJob(NamedTuple):
    lexis: Lexis
    source: Ragged
    target_text: Ragged  # the pairs' targets, and then the monolingual lines
    dev: DevSet


def number_job(job: TrainingJob, lowercase: bool) -> NumberedJob:
    def cased(lines: list[str]) -> list[str]:
        return [line.lower() for line in lines] if lowercase else lines

    source_tokeniser, target_tokeniser = (
        Tokeniser(base_language(language)) for language in (job.source, job.target)
    )
    source_lines = cased([straighten_apostrophes(source) for source, _ in job.pairs])
    source, source_words, source_forms = _number(source_lines, source_tokeniser)
    target_lines = cased([*(target for _, target in job.pairs), *job.mono])
    target, target_words, target_forms = _number(target_lines, target_tokeniser)
    habits = learn_habits(
        map(target_tokeniser.chunks, target_lines[:: 1 + len(target_lines) // _LINES_FOR_HABITS])
    )
    conventions = Conventions(
        job.source, job.target, lowercase=lowercase, usual_forms=source_forms, habits=habits
    )
    lexis = Lexis(conventions, source_words, target_words)
    references = map(target_tokeniser.tokens, cased([target for _, target in job.dev]))
    dev = _number_dev(
        [source for source, _ in job.dev], [truecase(line, target_forms) for line in references], lexis
    )
    return NumberedJob(lexis, source, target, dev)


def _number(lines: Sequence[str], tokeniser: Tokeniser) -> tuple[Ragged, Vocabulary, dict[str, str]]:
    sentences = list(map(tokeniser.tokens, lines))
    usual_forms, vocabulary = learn_usual_forms(sentences), Vocabulary()
    return (
        from_lists([vocabulary.add(truecase(tokens, usual_forms)) for tokens in sentences]),
        vocabulary,
        usual_forms,
    )


def _number_dev(sources: Sequence[str], references: Sequence[Sequence[str]], lexis: Lexis) -> DevSet:
    sentences = list(map(Wording(lexis.conventions, lexis.source).read, sources))
    # New words get numbers too, so that a copied name counts as a match; the model never learns of them.
    extended = Vocabulary(lexis.target)
    return DevSet(
        from_lists([sentence.words for sentence in sentences]),
        from_lists([extended.add(sentence.tokens) for sentence in sentences]).values,
        from_lists([extended.add(tokens) for tokens in references]),
    )
