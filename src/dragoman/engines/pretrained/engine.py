"""The engine for pretrained models, which CTranslate2 runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2

from dragoman.checks.unknown_words import UnknownSpans, UnknownWordCheck
from dragoman.engines.base import Capabilities, DecodeOptions, InputLimits, LoadOptions, Request
from dragoman.engines.neural.engine import DEFAULT_NEURAL_BEAM, MAX_NEURAL_BEAM
from dragoman.engines.pretrained.files import CT2_FOLDER
from dragoman.engines.pretrained.processing import EncodedRequest, PretrainedProcessor
from dragoman.errors import DamagedModelError, DragomanError
from dragoman.hypothesis import Hypothesis
from dragoman.markup.punctuation import PunctuationFixer
from dragoman.util.options import option

_MAX_LENGTH = 500  # It counts tokens, on either side.


class PretrainedEngine:
    """Translates with an OPUS-MT, NLLB, M2M-100 or T5 model."""

    capabilities = Capabilities(
        limits=InputLimits(words=80, characters=450, requests=32),
        max_beam=MAX_NEURAL_BEAM,
        n_best=True,
        prefix=True,
    )

    def __init__(self, folder: Path, processor: PretrainedProcessor, threads: int) -> None:
        self._processor = processor
        self._unknown_words = UnknownWordCheck(processor.source, processor.target)
        self._punctuation = PunctuationFixer(processor.target)
        try:
            self._translator = ctranslate2.Translator(
                str(folder / CT2_FOLDER), inter_threads=threads, intra_threads=1
            )
        except (RuntimeError, ValueError):
            raise DamagedModelError(folder / CT2_FOLDER) from None

    def translate(self, requests: Sequence[Request], options: DecodeOptions) -> list[list[Hypothesis]]:
        """Return the best distinct translations of each request."""
        beam_size = max(options.beam or DEFAULT_NEURAL_BEAM, min(options.n_best, MAX_NEURAL_BEAM))
        batch = [self._processor.preprocess(request.text, request.prefix) for request in requests]
        prefixes = [encoded.forced_tokens for encoded in batch]
        max_length = max(3 * len(encoded.tokens) + 10 + len(encoded.prefix) for encoded in batch)
        results = self._translator.translate_batch(
            [encoded.tokens for encoded in batch],
            target_prefix=prefixes if any(prefixes) else None,
            beam_size=beam_size,
            num_hypotheses=min(options.n_best, beam_size),
            max_input_length=_MAX_LENGTH,
            max_decoding_length=min(_MAX_LENGTH, max_length),
            disable_unk=True,
            return_scores=True,
        )
        return list(map(self._hypotheses, requests, batch, results))

    def _hypotheses(self, request: Request, encoded: EncodedRequest, result: Any) -> list[Hypothesis]:
        unknowns = UnknownSpans(guessed=self._processor.unknown_words(request.text))
        by_text: dict[str, Hypothesis] = {}  # Different tokens can spell one text.
        for tokens, score in zip(result.hypotheses, result.scores, strict=True):
            text, flags = self._processor.postprocess(tokens, encoded)
            flags += self._unknown_words.flags(request.text, text, unknowns, request.terms)
            hypothesis = Hypothesis(text, score, flags)
            fixed = self._punctuation.fix(request.text, hypothesis, bool(request.terms))
            if fixed.text.startswith(request.prefix):
                hypothesis = fixed
            by_text.setdefault(hypothesis.text, hypothesis)
        return list(by_text.values())


def load(folder: Path, options: LoadOptions) -> PretrainedEngine:
    """Open a pretrained or fine-tuned model for the language pair in `options`."""
    if options.checkpoint is not None or (options.precision or "int8").lower() != "int8":
        raise DragomanError(
            f"a pretrained model has no {option('--checkpoint')}, and only {option('--precision', 'int8')}"
        )
    assert options.source and options.target
    processor = PretrainedProcessor(folder, options.source, options.target)
    return PretrainedEngine(folder, processor, options.threads)
