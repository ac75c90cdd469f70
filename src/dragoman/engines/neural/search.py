"""What the engine asks of a search, whichever library runs it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable


class SearchOptions(NamedTuple):
    """How one batch is searched."""

    beam_size: int  # As many hypotheses come back. A size of 1 is greedy search.
    max_length: int  # It counts target tokens.
    temperature: float = 0.0  # Above zero, tokens are sampled.
    seed: int = 0
    return_attention: bool = True  # Without it, a hypothesis's alignment may be all zeros.
    prefix: Sequence[int] = ()  # Every hypothesis starts with these tokens. Only CTranslate2 can do that.


class TokenHypothesis(NamedTuple):
    """A translation as token ids."""

    tokens: list[int]  # The end-of-sentence token is left out.
    log_probability: float
    alignment: list[int]  # Each token has the source position with the most attention.


class Searcher(Protocol):
    """Finds translations among sequences of token ids."""

    def search(self, sources: Sequence[Sequence[int]], options: SearchOptions) -> list[list[TokenHypothesis]]:
        """Return the hypotheses for each source, which comes without an end-of-sentence token."""
        ...


@runtime_checkable
class TokenScorer(Protocol):
    """Scores translations that are given to it, by forced decoding."""

    def score(self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> list[list[float]]:
        """Return the log-probability of each target's tokens, and of its end."""
        ...
