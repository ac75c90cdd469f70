"""A phrase model and a Transformer pool their best translations, and both judge all of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.engines.base import DecodeOptions, LoadOptions, Request
from dragoman.engines.combination import features
from dragoman.engines.neural import engine as neural
from dragoman.engines.neural.model import load_description
from dragoman.engines.phrase import engine as phrase
from dragoman.errors import DamagedModelError
from dragoman.hypothesis import Hypothesis
from dragoman.kernels.ragged import Array
from dragoman.markup.masking import MASK_TOKEN
from dragoman.util.storage import read_json

PHRASE, TRANSFORMER, WEIGHTS = "phrase", "transformer", "weights.json"
NAMES = [*features.NAMES, *phrase.PhraseEngine.rescoring_features, *neural.NeuralEngine.rescoring_features]
_FROM_PHRASES, _FROM_THE_NETWORK = 8, 6


class Pool(NamedTuple):
    """One sentence's candidates."""

    hypotheses: list[Hypothesis]
    features: Array  # [candidate, name]


class Pooler:
    def __init__(self, phrases: Path, network: Path, loading: LoadOptions) -> None:
        self.phrase, self.neural = (
            phrase.load(phrases, LoadOptions(loading.threads)),
            neural.load(network, loading),
        )
        self.is_lowercase = load_description(network).lowercase

    def __call__(self, requests: Sequence[Request], search: DecodeOptions) -> list[Pool]:
        """`--beam` is the network's."""
        wide = max(search.beam or _FROM_THE_NETWORK, search.n_best // 2)
        ours = self.phrase.translate(
            requests, replace(search, n_best=max(_FROM_PHRASES, search.n_best), beam=None)
        )
        theirs = self.neural.translate(
            requests, replace(search, n_best=wide, beam=min(wide, neural.MAX_NEURAL_BEAM))
        )
        theirs = list(map(_with_every_variable, requests, theirs))
        pooled = list(map(_pooled, ours, theirs))
        for_the_network = [
            list((own | {one.text: one for one in second}).values())
            for own, second in zip(pooled, theirs, strict=True)
        ]
        opinions = zip(
            self.phrase.rescore(requests, [list(pool.values()) for pool in pooled]),
            self.neural.rescore(requests, for_the_network),
            strict=True,
        )
        return [
            Pool(list(own.values()), np.hstack([features.features(list(own), offers), *said]))
            for own, *offers, said in zip(pooled, ours, theirs, opinions, strict=True)
        ]


def _with_every_variable(request: Request, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Both engines would judge a translation the better for a variable that it has lost."""
    wanted = set(MASK_TOKEN.findall(request.text))
    whole = [hypothesis for hypothesis in hypotheses if wanted.issubset(MASK_TOKEN.findall(hypothesis.text))]
    return whole or hypotheses[:1]


def _pooled(from_phrases: list[Hypothesis], from_network: list[Hypothesis]) -> dict[str, Hypothesis]:
    """A text that both have gets the phrase engine's links, which are better, and the flags of both."""
    pool = {hypothesis.text: hypothesis for hypothesis in from_network}
    for hypothesis in from_phrases:
        codes = {flag.code for flag in hypothesis.flags}
        network_flags = pool[hypothesis.text].flags if hypothesis.text in pool else []
        pool[hypothesis.text] = hypothesis.with_flags(
            flag for flag in network_flags if flag.code not in codes
        )
    return pool


class CombinedEngine:
    def __init__(self, pooler: Pooler, weights: Array) -> None:
        self._pooler, self._weights, self.capabilities = pooler, weights, pooler.neural.capabilities

    def translate(self, requests: Sequence[Request], search: DecodeOptions) -> list[list[Hypothesis]]:
        if search.temperature:
            return self._pooler.neural.translate(requests, search)
        answers = []
        for hypotheses, rows in self._pooler(requests, search):
            scores = rows @ self._weights
            answers.append(
                [
                    replace(
                        hypotheses[at],
                        score=float(scores[at]),
                        features=dict(zip(NAMES, rows[at].tolist(), strict=True)) if search.details else {},
                    )
                    for at in np.argsort(-scores, kind="stable")[: search.n_best]
                ]
            )
        return answers


def load(folder: Path, loading: LoadOptions) -> CombinedEngine:
    weights = read_json(folder / WEIGHTS, dict[str, float])
    if list(weights) != NAMES:
        raise DamagedModelError(folder / WEIGHTS)
    return CombinedEngine(
        Pooler(folder / PHRASE, folder / TRANSFORMER, loading), np.array(list(weights.values()))
    )
