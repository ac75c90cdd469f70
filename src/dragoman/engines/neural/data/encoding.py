"""From a corpus to the examples that a network trains on."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from dragoman.engines.neural.data.augmentation import augment
from dragoman.engines.neural.data.dataset import NO_LINKS, Examples, numericalise
from dragoman.engines.neural.data.guided_alignment import align_pairs, project_links
from dragoman.engines.neural.text.placeholders import PlaceholderMasker
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser
from dragoman.text import script
from dragoman.util.progress import track_progress
from dragoman.util.threads import chunk_ranges

Pairs = Sequence[tuple[str, str]]

_PAIRS_AT_ONCE = 20_000
# These keep their numbers and names, so that an exported model also works on plain text.
_ONE_SPELT_OUT_IN = 4


def mask_training_pairs(pairs: Pairs, stand_ins: PlaceholderMasker) -> list[tuple[str, str]]:
    return [
        stand_ins.mask_pair(*pair, spelt_out=at % _ONE_SPELT_OUT_IN == 1) for at, pair in enumerate(pairs)
    ]


def encode_pairs(pairs: Pairs, tokens: NetworkTokeniser) -> Examples:
    source, target = (tokens.split([pair[side] for pair in pairs]) for side in (0, 1))
    return Examples(
        numericalise(source, tokens.source), numericalise(target, tokens.target), NO_LINKS
    ).short_enough()


def make_training_examples(
    pairs: Pairs, linked: int, stand_ins: PlaceholderMasker, tokens: NetworkTokeniser, seed: int, threads: int
) -> Iterator[Examples]:
    """In parts, so that few are in memory at once. The first `linked` pairs get word links."""
    guided = align_pairs(mask_training_pairs(pairs[:linked], stand_ins), seed, threads) if linked else []
    guided += augment(guided, seed)
    rest = pairs[linked:]
    with track_progress("Cutting into tokens", len(guided) + len(rest)) as advance:
        for start, stop in chunk_ranges(len(guided), _PAIRS_AT_ONCE):
            part = guided[start:stop]
            source = tokens.split([pair.source for pair in part])
            target = tokens.split([pair.target for pair in part])
            links = project_links(part, source, target)
            yield Examples(
                numericalise(source, tokens.source), numericalise(target, tokens.target), links
            ).short_enough()
            advance(stop - start)
        for start, stop in chunk_ranges(len(rest), _PAIRS_AT_ONCE):
            yield encode_pairs(mask_training_pairs(rest[start:stop], stand_ins), tokens)
            advance(stop - start)


def take_words(pairs: Pairs, words: int) -> Pairs:
    """The first pairs, as far as it takes to have that many source words."""
    before = accumulate((count_source_words([pair]) for pair in pairs), initial=0)
    return [pair for pair, count in zip(pairs, before, strict=False) if count < words]


def count_source_words(pairs: Pairs) -> int:
    return sum(script.count_words(source) for source, _ in pairs)
