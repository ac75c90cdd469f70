"""The phrase engine decodes requests, and turns the decoder's derivations into hypotheses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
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
from dragoman.engines.phrase.text_processing import PhraseTextProcessor, SourceSentence, make_source_batch
from dragoman.errors import DragomanError
from dragoman.hypothesis import Flag, Hypothesis, Link, Phrase
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.lm.ngram_model import LanguageModel, score_sentences
from dragoman.markup.hypotheses import apply_edits
from dragoman.markup.punctuation import PunctuationFixer, keeps_enclosing_marks
from dragoman.text.editing import Span, TextEdit
from dragoman.text.vocabulary import UNKNOWN
from dragoman.util.options import option

_EXTRA_CANDIDATES = 100  # A faithful translation is sought among so many, if the best one is not.
# This matches an inflection after a hyphen, as in the Croatian "PDF-ovima".
_INFLECTION = regex.compile(r"\p{Ll}{0,3}|[aeiouj]\p{Ll}{3,4}")
_MAX_PARTICLE_LENGTH = 3
_SECOND_CHOICE = Flag("negation", "the likeliest translation changed a negation, so another was taken")


class _Candidate(NamedTuple):
    hypothesis: Hypothesis
    keeps_marks: bool  # It has the source's brackets and quotation marks.
    keeps_negation: bool  # It neither loses nor adds one.

    @property
    def is_faithful(self) -> bool:
        return self.keeps_marks and self.keeps_negation


class PhraseEngine:
    """Translates with a phrase model, and rescores other engines' translations with its language models."""

    rescoring_features = ("language_model", "class_model", "unknown_words")

    def __init__(self, model: PhraseModel) -> None:
        conventions = model.vocabularies.conventions
        self.capabilities = Capabilities(
            n_best=True, word_links=True, moses_escapes=conventions.plain_moses, closed_vocabulary=True
        )
        self._model = model.for_decoder()
        self._feature_names = list(model.config.weights)
        self._target_vocabulary = model.vocabularies.target
        self._processor = PhraseTextProcessor(*model.vocabularies)
        self._unknown_word_check = UnknownWordCheck(conventions.source, conventions.target)
        self._punctuation_fixer = PunctuationFixer(conventions.target, self._target_vocabulary)
        self._negation_check = NegationCheck(conventions.source, conventions.target)
        # The output of a model from Moses is not corrected in any way, so that it equals Moses's.
        self._is_plain_moses = conventions.plain_moses

    def translate(self, requests: Sequence[Request], options: DecodeOptions) -> list[list[Hypothesis]]:
        """Return each request's best translations, passing over any that change a negation or a bracket."""
        n_best_lists = [list(candidates) for candidates in self._decode(requests, options)]
        results = []
        to_retry = []
        for index, candidates in enumerate(n_best_lists):
            results.append([candidate.hypothesis for candidate in candidates])
            if not all(candidate.is_faithful for candidate in candidates):
                to_retry.append(index)
        if not to_retry:
            return results

        wider = replace(options, n_best=options.n_best + _EXTRA_CANDIDATES)
        longer_lists = self._decode([requests[index] for index in to_retry], wider)
        for index, longer_list in zip(to_retry, longer_lists, strict=True):
            # The words around a negation that the model would rather not write are often wrong.
            flags = [] if n_best_lists[index][0].keeps_negation else [_SECOND_CHOICE]
            faithful = (candidate.hypothesis for candidate in longer_list if candidate.is_faithful)
            replacements = [hypothesis.with_flags(flags) for hypothesis in islice(faithful, options.n_best)]
            if replacements:
                results[index] = replacements
        return results

    def rescore(self, requests: Sequence[Request], candidates: Sequence[Sequence[Hypothesis]]) -> list[Array]:
        """Score each request's candidates, in an array [candidate, rescoring feature]."""
        texts = [candidate.text for n_best_list in candidates for candidate in n_best_list]
        words = from_lists([self._processor.encode_target(text) for text in texts])
        language_models = self._model.language_models
        features = np.column_stack(
            [
                _sentence_log_probs(language_models.words, words),
                _sentence_log_probs(language_models.classes, language_models.to_classes(words)),
                np.bincount(words.row_indices(), words.values == UNKNOWN, words.n_rows),
            ]
        )
        offsets = lengths_to_offsets([len(n_best_list) for n_best_list in candidates])
        return np.split(features, offsets[1:-1])

    def _decode(self, requests: Sequence[Request], options: DecodeOptions) -> list[Iterator[_Candidate]]:
        """Return each request's distinct translations, best first. They are postprocessed on demand."""
        sentences = [self._processor.preprocess(request.text) for request in requests]
        model = self._model._replace(beam=options.beam or self._model.beam)
        batch = make_source_batch(sentences, self._target_vocabulary.lookup)
        derivations = decode(model, batch, options.n_best)
        scores = (derivations.features @ model.weights).tolist()

        def iter_candidates(request: Request, sentence: SourceSentence, rows: range) -> Iterator[_Candidate]:
            seen_texts = set()  # Different words can be written alike.
            for row in rows:
                hypothesis = self._build_hypothesis(request, sentence, derivations, row, options.details)
                if hypothesis.text not in seen_texts:
                    seen_texts.add(hypothesis.text)
                    yield self._check_faithfulness(request.text, replace(hypothesis, score=scores[row]))

        row_ranges = [range(start, stop) for start, stop in pairwise(derivations.offsets.tolist())]
        return list(map(iter_candidates, requests, sentences, row_ranges))

    def _check_faithfulness(self, source: str, hypothesis: Hypothesis) -> _Candidate:
        if self._is_plain_moses:
            return _Candidate(hypothesis, keeps_marks=True, keeps_negation=True)
        keeps_negation = True
        if self._negation_check.may_differ(source, hypothesis.text):
            keeps_negation = not self._negation_check.check(
                AnalysedText(source), AnalysedText(hypothesis.text)
            )
        return _Candidate(hypothesis, keeps_enclosing_marks(source, hypothesis.text), keeps_negation)

    def _build_hypothesis(
        self, request: Request, sentence: SourceSentence, derivations: Derivations, row: int, details: bool
    ) -> Hypothesis:
        """Turn one derivation into text, with its flags. The caller sets the score."""
        words = derivations.words.row(row).tolist()
        steps = derivations.steps.row(row)
        spellings = self._target_vocabulary.words
        # A negative id stands for a copy of a source token.
        tokens = [spellings[word] if word >= 0 else sentence.tokens[-1 - word] for word in words]
        if not self._is_plain_moses and any("-" in token for token in tokens):
            tokens = self._undo_invented_compounds(tokens, sentence, steps)
        pieces = self._processor.postprocess(tokens, sentence)
        text = "".join(pieces)
        unknown_spans = _find_unknown_spans(sentence, words)
        flags = self._unknown_word_check.flags(request.text, text, unknown_spans, request.terms)
        hypothesis = Hypothesis(text, 0.0, flags)
        if details:
            hypothesis = self._add_details(hypothesis, sentence, pieces, steps, derivations.features[row])
        hypothesis = _restore_stripped_marks(hypothesis, sentence)
        if self._is_plain_moses:
            return hypothesis
        return self._punctuation_fixer.fix(request.text, hypothesis, bool(request.terms))

    def _undo_invented_compounds(
        self, tokens: list[str], sentence: SourceSentence, steps: Array
    ) -> list[str]:
        """Write a name alone where its phrase pair adds to it.

        A name that training saw only in `Pepper-Logo` is translated so, even where there is no logo.
        """
        corrected: list[str] = []
        for pair, start, end in steps.tolist():
            phrase = tokens[len(corrected) : len(corrected) + len(self._link_masks(pair))]
            # The rest of a compound may translate any other content word of the phrase.
            content_words = [
                token for token in sentence.tokens[start:end] if len(token) > _MAX_PARTICLE_LENGTH
            ]
            if len(content_words) == 1:
                name = content_words[0]
                phrase = [name if _is_compound_of(token, name) else token for token in phrase]
            corrected += phrase
        return corrected

    def _link_masks(self, pair: int) -> list[int]:
        """Return, for each target word of a phrase pair, a bit for each source word that it is linked to."""
        if pair == COPIED:
            return [1]
        pairs = self._model.table.pairs
        masks: list[int] = pairs.links[pairs.targets.offsets[pair] : pairs.targets.offsets[pair + 1]].tolist()
        return masks

    def _translation_scores(self, pair: int) -> dict[str, float]:
        if pair == COPIED:
            return {}
        scores = self._model.table.pairs.scores[pair].tolist()
        return dict(zip(self._feature_names[TRANSLATION:], scores, strict=True))

    def _add_details(
        self,
        hypothesis: Hypothesis,
        sentence: SourceSentence,
        pieces: list[str],
        steps: Array,
        features: Array,
    ) -> Hypothesis:
        """Add the word alignment, the phrase pairs and the feature values."""
        remaining_spans = iter(_find_piece_spans(pieces))
        links = []
        phrases = []
        for pair, start, end in steps.tolist():
            masks = self._link_masks(pair)
            source_spans = sentence.spans[start:end]
            target_spans = list(islice(remaining_spans, len(masks)))
            for mask, target_span in zip(masks, target_spans, strict=True):
                for bit, source_span in enumerate(source_spans):
                    if (mask >> bit) & 1:
                        links.append(Link(source_span, target_span))
            source = sentence.text[source_spans[0][0] : source_spans[-1][1]]
            target = hypothesis.text[target_spans[0][0] : target_spans[-1][1]]
            phrases.append(Phrase(source, target, self._translation_scores(pair)))
        return replace(
            hypothesis,
            annotations=[*links, *phrases, *hypothesis.annotations],
            features=dict(zip(self._feature_names, features.tolist(), strict=True)),
        )


def load(folder: Path, options: LoadOptions) -> PhraseEngine:
    """Load the phrase model in `folder`, and refuse options that only networks have."""
    if options.checkpoint is not None or options.precision is not None:
        raise DragomanError(
            f"{option('--checkpoint')} and {option('--precision')} are for neural models; "
            "leave them out for this one"
        )
    return PhraseEngine(load_phrase_model(folder))


def _sentence_log_probs(model: LanguageModel, sentences: Ragged) -> Array:
    log_probs = score_sentences(model, sentences).log_probs
    return np.add.reduceat(log_probs.values, log_probs.offsets[:-1])


def _find_piece_spans(pieces: Sequence[str]) -> list[Span]:
    """Return where each piece stands in their concatenation, without the space before it."""
    spans = []
    end = 0
    for piece in pieces:
        end += len(piece)
        spans.append((end - len(piece.lstrip(" ")), end))
    return spans


def _restore_stripped_marks(hypothesis: Hypothesis, sentence: SourceSentence) -> Hypothesis:
    """Put back the marks that the source has before its first token and after its last."""
    before = sentence.text[: sentence.spans[0][0]]
    after = sentence.text[sentence.spans[-1][1] :]
    if not before and not after:
        return hypothesis
    end = len(hypothesis.text)
    return apply_edits(hypothesis, [TextEdit(0, 0, before), TextEdit(end, end, after)])


def _find_unknown_spans(sentence: SourceSentence, words: Sequence[int]) -> UnknownSpans:
    # If a substitute has no translation of its own, the token is copied as typed, and so is no guess.
    copied = [-1 - word for word in words if word < 0]
    return UnknownSpans(
        copied=[sentence.spans[position] for position in copied],
        guessed=[sentence.spans[position] for position in sentence.guessed if position not in copied],
        recased=[sentence.spans[position] for position in sentence.recased if position not in copied],
    )


def _is_compound_of(token: str, name: str) -> bool:
    """Tell whether a token joins another word to the name. A short ending in lower case only inflects it."""
    parts = token.split("-")
    other_parts = [part for part in parts if part.lower() != name.lower()]
    has_name = len(other_parts) < len(parts)
    return name[0].isupper() and has_name and not all(map(_INFLECTION.fullmatch, other_parts))
