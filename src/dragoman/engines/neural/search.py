"""What the engine asks of a search, whichever library runs it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable


class SearchOptions(NamedTuple):
    beam_size: int  # as many hypotheses come back; 1 is greedy search
    max_length: int  # tokens
    temperature: float = 0.0  # above zero, tokens are drawn in place of a search
    seed: int = 0
    return_attention: bool = True  # without it, `looked_at` may be all zeros


class TokenHypothesis(NamedTuple):
    tokens: list[int]  # without the end marker
    log_probability: float
    alignment: list[int]  # for each token, the source position with the most attention


class Searcher(Protocol):
    def search(self, sources: Sequence[Sequence[int]], orders: SearchOptions) -> list[list[TokenHypothesis]]:
        """Sources come without the end marker."""
        ...


@runtime_checkable
class TokenScorer(Protocol):
    def score(self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> list[list[float]]:
        """The log probability of each target's tokens, and of its end."""
        ...
