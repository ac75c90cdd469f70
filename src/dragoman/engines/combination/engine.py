"""System combination: two engines pool their best translations, and both rescore all of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.engines.base import DecodeOptions, LoadOptions, Request, Rescorer
from dragoman.engines.combination.features import CONSENSUS_FEATURES, consensus_features
from dragoman.engines.neural import engine as neural
from dragoman.engines.phrase import engine as phrase
from dragoman.errors import DamagedModelError
from dragoman.hypothesis import Hypothesis
from dragoman.kernels.ragged import Array
from dragoman.markup.masking import MASK_TOKEN
from dragoman.util.storage import read_json

PHRASE_FOLDER = "phrase"
NETWORK_FOLDER = "transformer"
WEIGHTS_FILE = "weights.json"
_PHRASE_N_BEST = 8
_NETWORK_N_BEST = 6


class CandidatePool(NamedTuple):
    """One sentence's candidate translations, from both engines."""

    hypotheses: list[Hypothesis]
    features: Array  # (candidates, features)


class Pooler:
    """Gathers each sentence's candidates from a phrase engine and a network, and computes their features."""

    def __init__(self, phrase_engine: Rescorer, network: Rescorer) -> None:
        self.network = network
        self._phrase_engine = phrase_engine
        self.feature_names = [
            *CONSENSUS_FEATURES,
            *phrase_engine.rescoring_features,
            *network.rescoring_features,
        ]

    def pool(self, requests: Sequence[Request], options: DecodeOptions) -> list[CandidatePool]:
        """Return a pool for each request. The beam in the options is the network's."""
        phrase_options = replace(options, n_best=max(_PHRASE_N_BEST, options.n_best), beam=None)
        phrase_lists = self._phrase_engine.translate(requests, phrase_options)
        network_lists = self._translate_with_network(requests, options)
        pools = [_merge_candidates(*lists) for lists in zip(phrase_lists, network_lists, strict=True)]
        # The network is shown its own hypotheses where it has them, so that it need not score those again.
        network_views = []
        for pool, hypotheses in zip(pools, network_lists, strict=True):
            by_text = {hypothesis.text: hypothesis for hypothesis in hypotheses}
            network_views.append([by_text.get(candidate.text, candidate) for candidate in pool])
        phrase_scores = self._phrase_engine.rescore(requests, pools)
        network_scores = self.network.rescore(requests, network_views)
        results = []
        for index, pool in enumerate(pools):
            texts = [candidate.text for candidate in pool]
            consensus = consensus_features(texts, [phrase_lists[index], network_lists[index]])
            features = np.hstack([consensus, phrase_scores[index], network_scores[index]])
            results.append(CandidatePool(pool, features))
        return results

    def _translate_with_network(
        self, requests: Sequence[Request], options: DecodeOptions
    ) -> list[list[Hypothesis]]:
        n_best = max(options.beam or _NETWORK_N_BEST, options.n_best // 2)
        beam = min(n_best, self.network.capabilities.max_beam)
        results = self.network.translate(requests, replace(options, n_best=n_best, beam=beam))
        return list(map(_drop_lost_variables, requests, results))


def _drop_lost_variables(request: Request, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Drop the hypotheses that lack a variable, since both engines would score them the higher for it."""
    required = set(MASK_TOKEN.findall(request.text))
    complete = [
        hypothesis for hypothesis in hypotheses if required.issubset(MASK_TOKEN.findall(hypothesis.text))
    ]
    return complete or hypotheses[:1]


def _merge_candidates(from_phrases: list[Hypothesis], from_network: list[Hypothesis]) -> list[Hypothesis]:
    """Join both lists. A text in both gets the phrase engine's links, which are better, and all flags."""
    pool = {hypothesis.text: hypothesis for hypothesis in from_network}
    for hypothesis in from_phrases:
        codes = {flag.code for flag in hypothesis.flags}
        network_flags = pool[hypothesis.text].flags if hypothesis.text in pool else []
        new_flags = [flag for flag in network_flags if flag.code not in codes]
        pool[hypothesis.text] = hypothesis.with_flags(new_flags)
    return list(pool.values())


class CombinedEngine:
    """Ranks each pool by a weighted sum of its features."""

    def __init__(self, pooler: Pooler, weights: Array) -> None:
        """`weights` has the shape (features,), in the order of the pooler's names."""
        self._pooler = pooler
        self._weights = weights
        # The phrase engine would not keep to a prefix.
        self.capabilities = replace(pooler.network.capabilities, prefix=False)

    def translate(self, requests: Sequence[Request], options: DecodeOptions) -> list[list[Hypothesis]]:
        """Return the best candidates for each request. Samples are the network's alone."""
        if options.temperature:
            return self._pooler.network.translate(requests, options)
        return [self._rank(pool, options) for pool in self._pooler.pool(requests, options)]

    def _rank(self, pool: CandidatePool, options: DecodeOptions) -> list[Hypothesis]:
        scores = pool.features @ self._weights  # (candidates,)
        ranked = []
        for index in np.argsort(-scores, kind="stable")[: options.n_best]:
            features = {}
            if options.details:
                features = dict(zip(self._pooler.feature_names, pool.features[index].tolist(), strict=True))
            ranked.append(replace(pool.hypotheses[index], score=float(scores[index]), features=features))
        return ranked


def load_pooler(phrase_files: Path, network_files: Path, options: LoadOptions) -> Pooler:
    """Load both parts. The checkpoint and the precision in the options are the network's."""
    return Pooler(
        phrase.load(phrase_files, LoadOptions(options.threads)), neural.load(network_files, options)
    )


def load(folder: Path, options: LoadOptions) -> CombinedEngine:
    """Load a combined model's files."""
    weights = read_json(folder / WEIGHTS_FILE, dict[str, float])
    pooler = load_pooler(folder / PHRASE_FOLDER, folder / NETWORK_FOLDER, options)
    if list(weights) != pooler.feature_names:
        raise DamagedModelError(folder / WEIGHTS_FILE)
    return CombinedEngine(pooler, np.array(list(weights.values())))
