"""The phrase engine behind the Engine protocol."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from dragoman.engine import Appetite, Hypothesis, Link, Loading, Phrase, Request, Search
from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array, from_lists, offsets_of
from dragoman.lm.model import score_sentences
from dragoman.phrase.decoder import decode
from dragoman.phrase.features import TRANSLATION
from dragoman.phrase.model import PhraseModel, load_model
from dragoman.phrase.options import COPIED
from dragoman.phrase.wording import Sentence, Wording, as_sources
from dragoman.text.vocabulary import UNKNOWN


class PhraseEngine:
    opinions = "language_model", "class_model", "unknown_words"

    def __init__(self, model: PhraseModel) -> None:
        self.appetite = Appetite(escapes=model.lexis.conventions.plain_moses)
        self._model = model.for_decoder()
        self._feature_names = list(model.decoding.weights)
        self._target = model.lexis.target
        self._wording = Wording(model.lexis.conventions, model.lexis.source)

    def translate(self, requests: Sequence[Request], search: Search) -> list[list[Hypothesis]]:
        if search.temperature:
            raise DragomanError(
                "--sample needs a neural model; for other translations from this one, use --n-best"
            )
        sentences = [self._wording.read(request.text) for request in requests]
        model = self._model._replace(beam=search.beam or self._model.beam)
        found = decode(model, as_sources(sentences, self._target.known), search.n_best)
        outputs, scores = found.words.to_lists(), (found.features @ model.weights).tolist()
        spellings, answers = self._target.words, []
        for sentence, (first, end) in zip(sentences, pairwise(found.first.tolist()), strict=True):
            by_text: dict[str, Hypothesis] = {}  # different words can be written alike
            for row in range(first, end):
                tokens = [
                    spellings[word] if word >= 0 else sentence.tokens[-1 - word] for word in outputs[row]
                ]
                written = self._wording.write(tokens, sentence)
                hypothesis = Hypothesis("".join(written), scores[row])
                if search.details:
                    hypothesis = self._explain(
                        hypothesis, sentence, written, found.steps.row(row), found.features[row]
                    )
                by_text.setdefault(hypothesis.text, hypothesis)
            answers.append(list(by_text.values()))
        return answers

    def judge(self, candidates: Sequence[Sequence[str]]) -> list[Array]:
        """For each sentence's translations, from anywhere: [translation, opinion]."""
        words = from_lists(
            [self._wording.numbered(text, self._target) for texts in candidates for text in texts]
        )
        fluency = self._model.fluency
        classes = words._replace(values=fluency.class_of[words.values])
        scored = score_sentences(fluency.words, words), score_sentences(fluency.classes, classes)
        columns = [np.add.reduceat(found.log_probs.values, found.log_probs.offsets[:-1]) for found in scored]
        unknown = np.bincount(words.row_of_each_value(), words.values == UNKNOWN, words.rows)
        return np.split(np.column_stack([*columns, unknown]), offsets_of(list(map(len, candidates)))[1:-1])

    def _explain(
        self, plain: Hypothesis, sentence: Sentence, written: list[str], steps: Array, features: Array
    ) -> Hypothesis:
        pairs, source_spans = self._model.table.pairs, self._wording.spans(sentence)
        ends = accumulate(map(len, written))
        target_spans = iter(
            [(end - len(token.lstrip(" ")), end) for token, end in zip(written, ends, strict=True)]
        )
        links, phrases = [], []
        for pair, start, end in steps.tolist():
            masks, scores = [1], {}
            if pair != COPIED:
                masks = pairs.links[pairs.targets.offsets[pair] : pairs.targets.offsets[pair + 1]].tolist()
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
        return Hypothesis(plain.text, plain.score, links, phrases, named)


def load(folder: Path, loading: Loading) -> PhraseEngine:
    if loading.checkpoint is not None or loading.precision is not None:
        raise DragomanError("--checkpoint and --precision are for neural models; leave them out for this one")
    return PhraseEngine(load_model(folder))
