"""From a corpus to the examples that a network trains on."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from dragoman.engines.neural.data.drills import drills
from dragoman.engines.neural.data.examples import NO_LINKS, Examples, number
from dragoman.engines.neural.data.guidance import link_pairs, token_links
from dragoman.engines.neural.text.standins import StandIns
from dragoman.engines.neural.text.tokens import Tokens
from dragoman.text import script
from dragoman.util.progress import stage
from dragoman.util.threads import ranges

Pairs = Sequence[tuple[str, str]]

_PAIRS_AT_ONCE = 20_000
# These keep their numbers and names, so that an exported model also works on plain text.
_ONE_SPELT_OUT_IN = 4


def hide(pairs: Pairs, stand_ins: StandIns) -> list[tuple[str, str]]:
    return [
        stand_ins.hide_in_pair(*pair, spelt_out=at % _ONE_SPELT_OUT_IN == 1) for at, pair in enumerate(pairs)
    ]


def encode(pairs: Pairs, tokens: Tokens) -> Examples:
    source, target = (tokens.split([pair[side] for pair in pairs]) for side in (0, 1))
    return Examples(number(source, tokens.source), number(target, tokens.target), NO_LINKS).short_enough()


def training_examples(
    pairs: Pairs, linked: int, stand_ins: StandIns, tokens: Tokens, seed: int, threads: int
) -> Iterator[Examples]:
    """In parts, so that few are in memory at once. The first `linked` pairs get word links."""
    guided = link_pairs(hide(pairs[:linked], stand_ins), seed, threads) if linked else []
    guided += drills(guided, seed)
    rest = pairs[linked:]
    with stage("Cutting into tokens", len(guided) + len(rest)) as advance:
        for start, stop in ranges(len(guided), _PAIRS_AT_ONCE):
            part = guided[start:stop]
            source = tokens.split([pair.source for pair in part])
            target = tokens.split([pair.target for pair in part])
            links = token_links(part, source, target)
            yield Examples(number(source, tokens.source), number(target, tokens.target), links).short_enough()
            advance(stop - start)
        for start, stop in ranges(len(rest), _PAIRS_AT_ONCE):
            yield encode(hide(rest[start:stop], stand_ins), tokens)
            advance(stop - start)


def first_words(pairs: Pairs, words: int) -> Pairs:
    """The first pairs, as far as it takes to have that many source words."""
    before = accumulate((count_words([pair]) for pair in pairs), initial=0)
    return [pair for pair, count in zip(pairs, before, strict=False) if count < words]


def count_words(pairs: Pairs) -> int:
    return sum(script.count_words(source) for source, _ in pairs)
