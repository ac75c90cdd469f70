"""The phrase engine behind the Engine protocol."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from dragoman.checks.base import AnalysedText
from dragoman.checks.negation import NegationCheck
from dragoman.checks.unknown_words import UnknownSpans, UnknownWordCheck
from dragoman.engines.base import Capabilities, DecodeOptions, LoadOptions, Request
from dragoman.engines.phrase.decoding.decoder import decode
from dragoman.engines.phrase.decoding.nbest import Derivations
from dragoman.engines.phrase.decoding.translation_options import COPIED
from dragoman.engines.phrase.features import TRANSLATION
from dragoman.engines.phrase.model import PhraseModel, load_phrase_model
from dragoman.engines.phrase.text_processing import PhraseTextProcessor, SourceSentence, as_sources
from dragoman.errors import DragomanError
from dragoman.hypothesis import Flag, Hypothesis, Link, Phrase
from dragoman.kernels.ragged import Array, from_lists, lengths_to_offsets
from dragoman.lm.ngram_model import score_sentences
from dragoman.markup.hypotheses import apply_edits
from dragoman.markup.punctuation import PunctuationFixer, keeps_enclosing_marks
from dragoman.text.editing import TextEdit
from dragoman.text.vocabulary import UNKNOWN

_CANDIDATES = 100  # among which a faithful translation is sought, if the best one is not
_ENDING = regex.compile(r"\p{Ll}{0,3}|[aeiouj]\p{Ll}{3,4}")  # after a hyphen, as in the Croatian PDF-ovima
_LONGEST_PARTICLE = 3
_SECOND_CHOICE = Flag("negation", "the likeliest translation changed a negation, so another was taken")


class _Candidate(NamedTuple):
    hypothesis: Hypothesis
    keeps_marks: bool
    keeps_negation: bool  # whether it neither loses nor adds one

    @property
    def is_faithful(self) -> bool:
        return self.keeps_marks and self.keeps_negation


class PhraseEngine:
    rescoring_features = "language_model", "class_model", "unknown_words"

    def __init__(self, model: PhraseModel) -> None:
        conventions = model.lexis.conventions
        self.capabilities = Capabilities(
            n_best=True, word_links=True, moses_escapes=conventions.plain_moses, closed_vocabulary=True
        )
        self._model = model.for_decoder()
        self._feature_names = list(model.decoding.weights)
        self._target = model.lexis.target
        self._wording = PhraseTextProcessor(*model.lexis)
        self._unknown_words = UnknownWordCheck(conventions.source, conventions.target)
        self._punctuation = PunctuationFixer(conventions.target, self._target)
        self._negation = NegationCheck(conventions.source, conventions.target)
        self._follows_its_table = conventions.plain_moses  # as Moses would

    def translate(self, requests: Sequence[Request], search: DecodeOptions) -> list[list[Hypothesis]]:
        lists = [list(candidates) for candidates in self._decode(requests, search)]
        answers = [[candidate.hypothesis for candidate in candidates] for candidates in lists]
        doubtful = [
            index
            for index, candidates in enumerate(lists)
            if not all(candidate.is_faithful for candidate in candidates)
        ]
        if doubtful:
            wider = replace(search, n_best=search.n_best + _CANDIDATES)
            again = self._decode([requests[index] for index in doubtful], wider)
            for index, candidates in zip(doubtful, again, strict=True):
                # The words around a negation that the model would rather not write are often wrong.
                flags = [] if lists[index][0].keeps_negation else [_SECOND_CHOICE]
                faithful = (
                    candidate.hypothesis.with_flags(flags)
                    for candidate in candidates
                    if candidate.is_faithful
                )
                answers[index] = list(islice(faithful, search.n_best)) or answers[index]
        return answers

    def _decode(self, requests: Sequence[Request], search: DecodeOptions) -> list[Iterator[_Candidate]]:
        """Each request's different translations, best first. They are spelt out on demand."""
        sentences = [self._wording.read(request.text) for request in requests]
        model = self._model._replace(beam=search.beam or self._model.beam)
        found = decode(model, as_sources(sentences, self._target.lookup), search.n_best)
        scores = (found.features @ model.weights).tolist()

        def candidates(request: Request, sentence: SourceSentence, rows: range) -> Iterator[_Candidate]:
            seen = set()  # Different words can be written alike.
            for row in rows:
                hypothesis = self._hypothesis(request, sentence, found, row, search.details)
                if hypothesis.text not in seen:
                    seen.add(hypothesis.text)
                    yield self._candidate(request.text, replace(hypothesis, score=scores[row]))

        rows = (range(first, end) for first, end in pairwise(found.first.tolist()))
        return list(map(candidates, requests, sentences, rows))

    def _candidate(self, source: str, hypothesis: Hypothesis) -> _Candidate:
        if self._follows_its_table:
            return _Candidate(hypothesis, keeps_marks=True, keeps_negation=True)
        may_differ = self._negation.may_differ(source, hypothesis.text)
        changed = may_differ and self._negation.check(AnalysedText(source), AnalysedText(hypothesis.text))
        return _Candidate(
            hypothesis, keeps_enclosing_marks(source, hypothesis.text), keeps_negation=not changed
        )

    def _hypothesis(
        self, request: Request, sentence: SourceSentence, found: Derivations, row: int, details: bool
    ) -> Hypothesis:
        words, steps = found.words.row(row).tolist(), found.steps.row(row)
        tokens = [self._target.words[word] if word >= 0 else sentence.tokens[-1 - word] for word in words]
        if not self._follows_its_table and any("-" in token for token in tokens):
            tokens = self._without_made_up_compounds(tokens, sentence, steps)
        written = self._wording.write(tokens, sentence)
        text = "".join(written)
        flags = self._unknown_words.flags(request.text, text, _unknowns(sentence, words), request.terms)
        hypothesis = Hypothesis(text, 0.0, flags)
        if details:
            hypothesis = self._explain(hypothesis, sentence, written, steps, found.features[row])
        hypothesis = _with_edges(hypothesis, sentence)
        return (
            hypothesis
            if self._follows_its_table
            else self._punctuation.fix(request.text, hypothesis, bool(request.terms))
        )

    def _without_made_up_compounds(
        self, tokens: list[str], sentence: SourceSentence, steps: Array
    ) -> list[str]:
        """A name that training saw only in `Pepper-Logo` is translated so, even where there is no logo."""
        kept: list[str] = []
        for pair, start, end in steps.tolist():
            written = tokens[len(kept) : len(kept) + len(self._link_masks(pair))]
            # The rest of the compound may translate any other word of the phrase.
            long_words = [token for token in sentence.tokens[start:end] if len(token) > _LONGEST_PARTICLE]
            if len(long_words) == 1:
                written = [
                    long_words[0] if _is_compound_of(token, long_words[0]) else token for token in written
                ]
            kept += written
        return kept

    def _link_masks(self, pair: int) -> list[int]:
        """For each target word of a phrase pair, a bit for each source word that it is linked to."""
        if pair == COPIED:
            return [1]
        pairs = self._model.table.pairs
        masks: list[int] = pairs.links[pairs.targets.offsets[pair] : pairs.targets.offsets[pair + 1]].tolist()
        return masks

    def rescore(self, requests: Sequence[Request], candidates: Sequence[Sequence[Hypothesis]]) -> list[Array]:
        """For each sentence's translations, from anywhere: [translation, opinion]."""
        words = from_lists(
            [self._wording.numbered(candidate.text) for pool in candidates for candidate in pool]
        )
        fluency = self._model.fluency
        classes = words._replace(values=fluency.class_of[words.values])
        scored = score_sentences(fluency.words, words), score_sentences(fluency.classes, classes)
        columns = [np.add.reduceat(found.log_probs.values, found.log_probs.offsets[:-1]) for found in scored]
        unknown = np.bincount(words.row_indices(), words.values == UNKNOWN, words.n_rows)
        return np.split(
            np.column_stack([*columns, unknown]), lengths_to_offsets(list(map(len, candidates)))[1:-1]
        )

    def _explain(
        self, plain: Hypothesis, sentence: SourceSentence, written: list[str], steps: Array, features: Array
    ) -> Hypothesis:
        pairs, source_spans = self._model.table.pairs, sentence.spans
        ends = accumulate(map(len, written))
        target_spans = iter(
            [(end - len(token.lstrip(" ")), end) for token, end in zip(written, ends, strict=True)]
        )
        links, phrases = [], []
        for pair, start, end in steps.tolist():
            masks, scores = self._link_masks(pair), {}
            if pair != COPIED:
                scores = dict(
                    zip(self._feature_names[TRANSLATION:], pairs.scores[pair].tolist(), strict=True)
                )
            spans = [next(target_spans) for _ in masks]
            links += [
                Link(source_spans[start + bit], span)
                for mask, span in zip(masks, spans, strict=True)
                for bit in range(end - start)
                if mask >> bit & 1
            ]
            source = sentence.text[source_spans[start][0] : source_spans[end - 1][1]]
            phrases.append(Phrase(source, plain.text[spans[0][0] : spans[-1][1]], scores))
        named = dict(zip(self._feature_names, features.tolist(), strict=True))
        return replace(plain, annotations=[*links, *phrases, *plain.annotations], features=named)


def _with_edges(hypothesis: Hypothesis, sentence: SourceSentence) -> Hypothesis:
    """With the marks that the source has outside its tokens."""
    before, after = sentence.text[: sentence.spans[0][0]], sentence.text[sentence.spans[-1][1] :]
    end = len(hypothesis.text)
    edges = [TextEdit(0, 0, before), TextEdit(end, end, after)]
    return apply_edits(hypothesis, edges) if before or after else hypothesis


def _unknowns(sentence: SourceSentence, words: Sequence[int]) -> UnknownSpans:
    """A stand-in that has no translation of its own is copied as typed, and so is no guess."""
    copied = [-1 - word for word in words if word < 0]
    return UnknownSpans(
        copied=[sentence.spans[position] for position in copied],
        guessed=[sentence.spans[position] for position in sentence.guessed if position not in copied],
        recased=[sentence.spans[position] for position in sentence.recased if position not in copied],
    )


def _is_compound_of(token: str, name: str) -> bool:
    """Whether it joins another word to the name. A short ending in lower case only inflects it."""
    parts = token.split("-")
    others = [part for part in parts if part.lower() != name.lower()]
    return name[0].isupper() and len(others) < len(parts) and not all(map(_ENDING.fullmatch, others))


def load(folder: Path, loading: LoadOptions) -> PhraseEngine:
    if loading.checkpoint is not None or loading.precision is not None:
        raise DragomanError("--checkpoint and --precision are for neural models; leave them out for this one")
    return PhraseEngine(load_phrase_model(folder))
