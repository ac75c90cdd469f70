"""The neural engines behind the Engine protocol."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from dragoman.checks.unknown_words import UnknownWordCheck
from dragoman.engines.base import Capabilities, DecodeOptions, InputLimits, LoadOptions, Request
from dragoman.engines.neural.config import MAX_TOKENS, TransformerConfig, is_simultaneous
from dragoman.engines.neural.model import (
    CT2_FOLDER,
    WEIGHTS_FILE,
    NeuralModel,
    checkpoint_epochs,
    checkpoint_path,
    load_model,
    load_weights,
)
from dragoman.engines.neural.search import Searcher, SearchOptions, TokenHypothesis, TokenScorer
from dragoman.engines.neural.text.placeholders import PlaceholderMasker
from dragoman.engines.neural.text.processing import EncodedSentence, TextProcessor, extract_links
from dragoman.errors import DragomanError
from dragoman.hypothesis import Hypothesis, Phrase
from dragoman.kernels.ragged import Array
from dragoman.markup.punctuation import PunctuationFixer
from dragoman.text.vocabulary import UNKNOWN
from dragoman.util.environment import require_extra
from dragoman.util.threads import chunk_ranges

DEFAULT_NEURAL_BEAM, MAX_NEURAL_BEAM = 4, 256
_HYPOTHESES_AT_ONCE = 256
_COST_OF_A_FAULT = 3.0
_LEAST_LIKELY = -12.0  # for a token, or one that the network cannot write would decide all


class NeuralEngine:
    rescoring_features = "log_probability", "tokens"

    def __init__(self, model: NeuralModel, searcher: Searcher, loading: LoadOptions) -> None:
        self._description, self._searcher = model.description, searcher
        self._wording = TextProcessor(
            model.tokeniser,
            PlaceholderMasker(model.known_words, loading.source),
            model.description.lowercase,
            by_word=is_simultaneous(model.description.shape),
            capitalises=model.description.capitalises is not False,
        )
        self._unknown_words = UnknownWordCheck(loading.source, loading.target)
        self._punctuation = PunctuationFixer(loading.target, model.tokeniser.target)
        self._copies_unknowns = UNKNOWN not in model.tokeniser.forbidden
        # Twice the beam must be there to choose from at the first step.
        self._widest = min(MAX_NEURAL_BEAM, (len(model.tokeniser.target) - 1) // 2)
        self.capabilities = Capabilities(
            limits=InputLimits(
                model.description.longest_words, MAX_TOKENS - 2, _HYPOTHESES_AT_ONCE // DEFAULT_NEURAL_BEAM
            ),
            max_beam=MAX_NEURAL_BEAM,
            n_best=True,
            word_links=True,
            sampling=True,
        )

    def translate(self, requests: Sequence[Request], search: DecodeOptions) -> list[list[Hypothesis]]:
        sentences = [self._wording.preprocess(request.text) for request in requests]
        answers = []
        for request, sentence, found in zip(
            requests, sentences, self._search(sentences, search), strict=True
        ):
            by_text: dict[str, Hypothesis] = {}  # different tokens can spell one text
            hypotheses = (self._hypothesis(request, sentence, one, search.details) for one in found)
            for hypothesis in sorted(hypotheses, key=lambda hypothesis: -hypothesis.score):
                by_text.setdefault(hypothesis.text, hypothesis)
            answers.append(list(by_text.values())[: search.n_best])
        return answers

    def rescore(self, requests: Sequence[Request], candidates: Sequence[Sequence[Hypothesis]]) -> list[Array]:
        """For each request's translations, from anywhere: [translation, opinion].

        Those that come unmended from this network's search keep the probability that it found.
        """
        assert isinstance(self._searcher, TokenScorer)
        sentences = (self._wording.preprocess(request.text) for request in requests)
        rows = [
            (sentence.ids, self._wording.numbered(one.text, sentence), one.features)
            for sentence, some in zip(sentences, candidates, strict=True)
            for one in some
        ]
        foreign = [row for row in rows if row[2].get("faults") != 0]
        scored = iter(self._searcher.score([row[0] for row in foreign], [row[1] for row in foreign]))
        opinions = (
            (known["log_probability"], len(tokens) + 1)
            if known.get("faults") == 0
            else (sum(max(one, _LEAST_LIKELY) for one in next(scored)), len(tokens) + 1)
            for _, tokens, known in rows
        )
        return [np.array(list(islice(opinions, len(some)))) for some in candidates]

    def _search(
        self, sentences: Sequence[EncodedSentence], search: DecodeOptions
    ) -> list[list[TokenHypothesis]]:
        beam = (
            1
            if search.temperature
            else min(max(search.beam or DEFAULT_NEURAL_BEAM, search.n_best), self._widest)
        )
        # A sentence's limit must not depend on its neighbours, so each limit has its own batches.
        by_limit: defaultdict[int, list[int]] = defaultdict(list)
        for at, sentence in enumerate(sentences):
            by_limit[self._limit(sentence)] += [at] * (search.n_best if search.temperature else 1)
        found: list[list[TokenHypothesis]] = [[] for _ in sentences]
        for limit, places in by_limit.items():
            for start, stop in chunk_ranges(len(places), max(1, _HYPOTHESES_AT_ONCE // beam)):
                batch = [sentences[at] for at in places[start:stop]]
                attention = (
                    search.details or self._copies_unknowns or any(one.source.markers for one in batch)
                )
                seed = (search.seed + limit + start * MAX_TOKENS) % 2**31
                sources, orders = (
                    [one.ids for one in batch],
                    SearchOptions(beam, limit, search.temperature, seed, attention),
                )
                for at, some in zip(places[start:stop], self._searcher.search(sources, orders), strict=True):
                    found[at] += some
        return found

    def _limit(self, sentence: EncodedSentence) -> int:
        generous = 1.5 * self._description.length_ratio * len(sentence.ids) + 8
        return min(MAX_TOKENS, 1 << math.ceil(math.log2(generous)))

    def _hypothesis(
        self, request: Request, sentence: EncodedSentence, found: TokenHypothesis, details: bool
    ) -> Hypothesis:
        mended = self._wording.postprocess(found, sentence)
        text = "".join(part.text for part in mended.tokens)
        # Past the usual length nothing is rewarded, or loops would be (Huang et al. 2017).
        length = min(len(found.tokens), 1.2 * self._description.length_ratio * len(sentence.ids))
        reward = self._description.length_reward * length
        score = found.log_probability + reward - _COST_OF_A_FAULT * mended.faults
        features = {"log_probability": found.log_probability, "length": length, "faults": mended.faults}
        flags = list(mended.flags)
        if not mended.failed:
            unknowns = self._wording.unknowns(found, sentence, text)
            flags += self._unknown_words.flags(request.text, text, unknowns, request.terms)
        hypothesis = Hypothesis(text, score, flags, features, failed=mended.failed)
        if details:
            links = extract_links(mended.tokens, sentence.source)
            words = [
                Phrase(sentence.source.text[slice(*link.source)], text[slice(*link.target)], {})
                for link in links
            ]
            hypothesis = hypothesis.edited(text, [*links, *words, *flags])
        return self._punctuation.fix(request.text, hypothesis, bool(request.terms))


def load(folder: Path, loading: LoadOptions) -> NeuralEngine:
    model, weights = load_model(folder), _weights_path(folder, loading.checkpoint)
    shape = model.description.shape
    compiled = shape if isinstance(shape, TransformerConfig) and not shape.simultaneous else None
    precisions = ("int8", "float32") if compiled else ("float32",)
    precision = (loading.precision or precisions[0]).lower()
    if precision not in precisions:
        raise DragomanError(f"for this model --precision takes {' or '.join(precisions)}")
    if compiled:
        return NeuralEngine(model, _compiled(model, compiled, weights, precision, folder, loading), loading)
    require_extra("neural", "this model")
    from dragoman.engines.neural.networks.beam_search import TorchSearcher
    from dragoman.engines.neural.networks.builders import load_network
    from dragoman.engines.neural.simultaneous import WaitKEngine

    network = load_network(shape, weights)
    if is_simultaneous(shape):
        return WaitKEngine(model, network, loading)
    return NeuralEngine(model, TorchSearcher(network, model.tokeniser.forbidden), loading)


def _compiled(
    model: NeuralModel,
    shape: TransformerConfig,
    weights: Path,
    precision: str,
    folder: Path,
    loading: LoadOptions,
) -> Searcher:
    from dragoman.engines.neural.ct2 import CT2Searcher

    if precision == "int8" and loading.checkpoint is None:
        return CT2Searcher(folder / CT2_FOLDER, model.tokeniser, loading.threads)
    from dragoman.engines.neural.ct2 import convert_transformer

    with tempfile.TemporaryDirectory() as scratch:
        convert_transformer(shape, model.tokeniser, load_weights(weights), precision, Path(scratch))
        return CT2Searcher(Path(scratch), model.tokeniser, loading.threads)


def _weights_path(folder: Path, epoch: int | None) -> Path:
    if epoch is None:
        return folder / WEIGHTS_FILE
    if epoch not in (kept := checkpoint_epochs(folder)):
        remedy = (
            f"--checkpoint takes {', '.join(map(str, kept))}"
            if kept
            else "train with --set checkpoint_epochs=N"
        )
        raise DragomanError(f"this model kept no weights from epoch {epoch}; {remedy}")
    return checkpoint_path(folder, epoch)
