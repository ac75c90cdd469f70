"""The engine for pretrained models."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from dragoman.checks.unknown_words import UnknownSpans, UnknownWordCheck
from dragoman.engines.base import Capabilities, DecodeOptions, Example, InputLimits, LoadOptions, Request
from dragoman.engines.confidence import logistic, with_confidence
from dragoman.engines.int8.architecture import MAX_TOKENS, Architecture
from dragoman.engines.int8.network import DecoderTree, Int8Network
from dragoman.engines.int8.search import BeamOptions, FinishedPath, ForcedStart, beam_search, score_sequences
from dragoman.engines.int8.steering import Steering, split_last_word
from dragoman.engines.neural.engine import (
    DEFAULT_NEURAL_BEAM,
    MAX_NEURAL_BEAM,
    MIN_TOKEN_LOG_PROBABILITY,
    NETWORK_EXAMPLES,
)
from dragoman.engines.neural.model import load_arrays
from dragoman.engines.pretrained import files
from dragoman.engines.pretrained.capitals import capitalising_edits, is_shouted
from dragoman.engines.pretrained.links import link_words, target_shares, token_alignment
from dragoman.engines.pretrained.processing import DecodedText, EncodedRequest, PretrainedProcessor
from dragoman.errors import DamagedModelError, DragomanError
from dragoman.hypothesis import Hypothesis
from dragoman.kernels.ragged import Array
from dragoman.markup.hypotheses import apply_edits
from dragoman.markup.punctuation import PunctuationFixer
from dragoman.text.lines import normalise
from dragoman.text.script import token_spans
from dragoman.util.options import option
from dragoman.util.storage import read_json

_BEAM_THRESHOLD = 1.0  # On two dev sets this scores within 0.1 BLEU of the whole beam, in half the time.
_MAX_BATCH_SIZE = 12_000  # It counts source tokens times the beam's size, and bounds the memory.
# These logistic models were calibrated for t5-small, on the dev sets of three corpora.
_WORD_WEIGHTS = {"bias": -1.11, "probability": 2.7, "mean": 0.84}
_SENTENCE_WEIGHTS = {"bias": -2.67, "probability": 4.0}
_MIN_LOG_PROBABILITY = -3.0


class PretrainedEngine:
    """Translates and rescores with an OPUS-MT, NLLB, M2M-100 or T5 model."""

    capabilities = Capabilities(
        limits=InputLimits(words=80, characters=450, requests=64),
        max_beam=MAX_NEURAL_BEAM,
        n_best=True,
        word_links=True,
        prefix=True,
        examples=NETWORK_EXAMPLES,
    )
    rescoring_features = "log_probability", "tokens"

    def __init__(self, folder: Path, processor: PretrainedProcessor) -> None:
        self._processor = processor
        self._unknown_words = UnknownWordCheck(processor.source, processor.target)
        self._punctuation = PunctuationFixer(processor.target)
        architecture = read_json(folder / files.ARCHITECTURE_FILE, Architecture)
        arrays = load_arrays(folder / files.WEIGHTS_FILE)
        try:
            self._network = Int8Network(architecture, arrays, processor.writable_ids())
        except (KeyError, IndexError, ValueError):
            raise DamagedModelError(folder / files.WEIGHTS_FILE) from None
        target = processor.tokeniser.target
        self._steering = Steering(
            self._network,
            self._encode_example,
            processor.spell_source,
            lambda token: target.spell([token])[0],
        )

    def prepare_examples(self, examples: Sequence[Example]) -> None:
        """Let the network read examples before any request has them."""
        self._steering.prepare(examples)

    def corrected_words(self, request: Request) -> dict[str, float]:
        """Return the words that the corrections among a request's examples ask for."""
        return self._steering.corrected_words(request, self._processor.preprocess(request.text).ids)

    def _encode_example(self, example: Example) -> tuple[list[int], list[int]]:
        encoded = self._processor.preprocess(example.source)
        return encoded.ids, self._processor.encode_target(example.target, encoded)[:MAX_TOKENS]

    def _preprocess(self, request: Request) -> EncodedRequest:
        _, letters = split_last_word(request.prefix) if request.is_prefix_open else ("", "")
        if letters and (is_shouted(request.text) or not self._steering.can_spell(letters)):
            letters = ""
        return self._processor.preprocess(request.text, request.prefix, letters)

    def translate(self, requests: Sequence[Request], options: DecodeOptions) -> list[list[Hypothesis]]:
        """Return the best distinct translations of each request."""
        size = max(options.beam or DEFAULT_NEURAL_BEAM, min(options.n_best, MAX_NEURAL_BEAM))
        sentences = list(map(self._preprocess, requests))
        results = []
        for part in _split_batch(sentences, size):
            batch = sentences[part]
            tree = self._steering.tree(requests[part], [encoded.ids for encoded in batch], options.details)
            paths = self._search(tree, batch, size, options)
            for request, encoded, finished in zip(requests[part], batch, paths, strict=True):
                results.append(self._best_distinct(request, encoded, tree, finished, options))
        return results

    def _search(
        self, tree: DecoderTree, batch: Sequence[EncodedRequest], size: int, options: DecodeOptions
    ) -> list[list[FinishedPath]]:
        """Return each sentence's paths, best first. A beam that is asked for is not pruned."""
        search = partial(
            beam_search,
            tree,
            [ForcedStart(encoded.forced_ids, encoded.letters) for encoded in batch],
            [min(3 * len(encoded.ids) + 10, MAX_TOKENS - len(encoded.forced_ids)) for encoded in batch],
            continuations=self._steering.continuations,
        )
        whole = BeamOptions(size, math.inf, self._processor.tokeniser.target.end)
        if options.only_close:
            return search(whole._replace(threshold=_BEAM_THRESHOLD))
        if options.beam:
            return search(whole)
        usual = search(whole._replace(size=DEFAULT_NEURAL_BEAM, threshold=_BEAM_THRESHOLD))
        if options.n_best == 1:
            return usual
        # Asking for alternatives must not change the translation itself.
        return [[paths[0], *others] for paths, others in zip(usual, search(whole), strict=True)]

    def rescore(self, requests: Sequence[Request], candidates: Sequence[Sequence[Hypothesis]]) -> list[Array]:
        """Score each request's candidates, in an array of shape (candidates, features).

        A candidate from this network's own search keeps the scores that it got there.
        """
        unscored = [
            [candidate for candidate in pool if not self._has_scores(candidate)] for pool in candidates
        ]
        indices = [index for index, pool in enumerate(unscored) if pool]
        sentences = [self._processor.preprocess(requests[index].text) for index in indices]
        new_rows: list[list[float]] = []
        for part in _split_batch(sentences, DEFAULT_NEURAL_BEAM):
            sources = [encoded.ids for encoded in sentences[part]]
            tree = self._steering.tree([requests[index] for index in indices[part]], sources, False)
            new_rows += self._score(tree, sentences[part], [unscored[index] for index in indices[part]])
        remaining = iter(new_rows)

        def row(candidate: Hypothesis) -> list[float]:
            if not self._has_scores(candidate):
                return next(remaining)
            return [candidate.features[name] for name in self.rescoring_features]

        return [np.array(list(map(row, pool))) for pool in candidates]

    def _has_scores(self, candidate: Hypothesis) -> bool:
        return all(name in candidate.features for name in self.rescoring_features)

    def _score(
        self, tree: DecoderTree, sentences: Sequence[EncodedRequest], pools: Sequence[Sequence[Hypothesis]]
    ) -> Iterator[list[float]]:
        """Yield the rescoring features of each candidate of each sentence."""
        targets = [
            [self._processor.encode_target(candidate.text, encoded)[:MAX_TOKENS] for candidate in pool]
            for encoded, pool in zip(sentences, pools, strict=True)
        ]
        n_forced = len(self._processor.target_start)
        for token_scores in chain.from_iterable(score_sequences(tree, targets)):
            floored = np.maximum(token_scores[n_forced:], MIN_TOKEN_LOG_PROBABILITY)
            yield [floored.sum(), len(floored)]

    def _best_distinct(
        self,
        request: Request,
        encoded: EncodedRequest,
        tree: DecoderTree,
        paths: Sequence[FinishedPath],
        options: DecodeOptions,
    ) -> list[Hypothesis]:
        unknowns = UnknownSpans(guessed=self._processor.unknown_words(request.text))
        by_text: dict[str, Hypothesis] = {}  # Different tokens can spell one text.
        for path in paths:
            nodes = tree.path(path.last_node)
            decoded = self._processor.postprocess(tree.tokens[nodes[1:]].tolist(), encoded)
            text = normalise(decoded.text)
            links = []
            if options.details and text == decoded.text:
                links = link_words(request.text, encoded, decoded, token_alignment(tree.attention[nodes]))
            flags = decoded.flags + self._unknown_words.flags(request.text, text, unknowns, request.terms)
            # At the best one's length, the scores differ about as log-probabilities do.
            score = min(path.mean_log_probability, paths[0].mean_log_probability) * paths[0].length
            features = {"log_probability": path.log_probability, "tokens": path.length}
            hypothesis = Hypothesis(text, score, [*links, *flags], features)
            if options.confidence:
                hypothesis = _with_confidence(hypothesis, decoded, tree.log_probabilities[nodes[1:]], path)
            if is_shouted(request.text):
                hypothesis = apply_edits(hypothesis, list(capitalising_edits(text, len(request.prefix))))
            fixed = self._punctuation.fix(request.text, hypothesis, bool(request.terms))
            if fixed.text.startswith(request.prefix):
                hypothesis = fixed
            by_text.setdefault(hypothesis.text, hypothesis)
            if len(by_text) == options.n_best:
                break
        return list(by_text.values())


def _with_confidence(
    hypothesis: Hypothesis, decoded: DecodedText, log_probabilities: Array, path: FinishedPath
) -> Hypothesis:
    """Estimate confidence from the log-probability of each token, and from their mean."""
    mean = max(path.mean_log_probability, _MIN_LOG_PROBABILITY)
    spans = token_spans(decoded.spelling.text) if hypothesis.text == decoded.text else []
    sums = (target_shares(spans, decoded) > 0) @ log_probabilities
    of_words = logistic(_WORD_WEIGHTS, {"probability": np.exp(sums), "mean": mean})
    sentence = float(logistic(_SENTENCE_WEIGHTS, {"probability": math.exp(mean)}))
    return with_confidence(hypothesis, sentence, zip(spans, of_words.tolist(), strict=True))


def _split_batch(sentences: Sequence[EncodedRequest], beam_size: int) -> Iterator[slice]:
    start = 0
    size = 0
    for index, encoded in enumerate(sentences):
        size += len(encoded.ids) * beam_size
        if size > _MAX_BATCH_SIZE or index == len(sentences) - 1:
            yield slice(start, index + 1)
            start = index + 1
            size = 0


def load(folder: Path, options: LoadOptions) -> PretrainedEngine:
    """Open a pretrained or fine-tuned model for the language pair in `options`."""
    if options.checkpoint is not None or (options.precision or "int8").lower() != "int8":
        raise DragomanError(
            f"a pretrained model has no {option('--checkpoint')}, and only {option('--precision', 'int8')}"
        )
    assert options.source and options.target
    folder = files.with_int8_form(folder)
    return PretrainedEngine(folder, PretrainedProcessor(folder, options.source, options.target))
