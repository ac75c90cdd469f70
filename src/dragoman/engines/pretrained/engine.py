"""A pretrained model behind the Engine protocol."""

from collections.abc import Sequence
from pathlib import Path

import ctranslate2

from dragoman.checks.unknown_words import UnknownSpans, UnknownWordCheck
from dragoman.engines.base import Capabilities, DecodeOptions, InputLimits, LoadOptions, Request
from dragoman.engines.neural.engine import DEFAULT_NEURAL_BEAM, MAX_NEURAL_BEAM
from dragoman.engines.pretrained.files import CT2_FOLDER
from dragoman.engines.pretrained.processing import PretrainedProcessor
from dragoman.errors import DamagedModelError, DragomanError
from dragoman.hypothesis import Hypothesis
from dragoman.markup.punctuation import PunctuationFixer


class PretrainedEngine:
    capabilities = Capabilities(
        limits=InputLimits(words=80, characters=450, requests=32), max_beam=MAX_NEURAL_BEAM, n_best=True
    )

    def __init__(self, folder: Path, wording: PretrainedProcessor, threads: int) -> None:
        self._wording = wording
        self._unknown_words = UnknownWordCheck(wording.source, wording.target)
        self._punctuation = PunctuationFixer(wording.target)
        try:
            self._translator = ctranslate2.Translator(
                str(folder / CT2_FOLDER), inter_threads=threads, intra_threads=1
            )
        except (RuntimeError, ValueError):
            raise DamagedModelError(folder / CT2_FOLDER) from None

    def translate(self, requests: Sequence[Request], search: DecodeOptions) -> list[list[Hypothesis]]:
        beam = max(search.beam or DEFAULT_NEURAL_BEAM, min(search.n_best, MAX_NEURAL_BEAM))
        texts, hidden = zip(*(self._wording.hide(request.text) for request in requests), strict=True)
        sources = list(map(self._wording.source_tokens, texts))
        results = self._translator.translate_batch(
            sources,
            target_prefix=[self._wording.forced] * len(sources) if self._wording.forced else None,
            beam_size=beam,
            num_hypotheses=min(search.n_best, beam),
            max_input_length=500,
            max_decoding_length=min(500, 3 * max(map(len, sources)) + 10),
            disable_unk=True,
            return_scores=True,
        )
        answers = []
        for request, result, own in zip(requests, results, hidden, strict=True):
            unknowns = UnknownSpans(guessed=self._wording.unreadable(request.text))
            by_text: dict[str, Hypothesis] = {}
            for tokens, score in zip(result.hypotheses, result.scores, strict=True):
                text, flags = self._wording.text_of(tokens, own)
                flags += self._unknown_words.flags(request.text, text, unknowns, request.terms)
                hypothesis = self._punctuation.fix(
                    request.text, Hypothesis(text, score, flags), bool(request.terms)
                )
                by_text.setdefault(hypothesis.text, hypothesis)
            answers.append(list(by_text.values()))
        return answers


def load(folder: Path, loading: LoadOptions) -> PretrainedEngine:
    if loading.checkpoint is not None or (loading.precision or "int8").lower() != "int8":
        raise DragomanError("a pretrained model has no --checkpoint, and only --precision int8")
    assert loading.source and loading.target
    return PretrainedEngine(
        folder, PretrainedProcessor(folder, loading.source, loading.target), loading.threads
    )
