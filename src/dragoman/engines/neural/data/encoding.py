"""Turning a corpus into the examples that a network trains on."""

from collections.abc import Iterator, Sequence

from dragoman.corpus.parts import Pairs
from dragoman.engines.neural.data.augmentation import augment
from dragoman.engines.neural.data.dataset import NO_LINKS, Examples, numericalise
from dragoman.engines.neural.data.guided_alignment import WordAlignedPair, align_pairs, project_links
from dragoman.engines.neural.text.placeholders import PlaceholderMasker
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser
from dragoman.util.progress import track_progress
from dragoman.util.threads import chunk_ranges

_PAIRS_PER_CHUNK = 20_000
# One pair in so many keeps its numbers and names, so that an exported model also works on plain text.
_VERBATIM_PERIOD = 4


def mask_training_pairs(pairs: Pairs, masker: PlaceholderMasker) -> list[tuple[str, str]]:
    """Put placeholders in place of what each pair copies, except in the pairs that stay verbatim."""
    return [
        masker.mask_pair(source, target, verbatim=index % _VERBATIM_PERIOD == 1)
        for index, (source, target) in enumerate(pairs)
    ]


def encode_pairs(pairs: Pairs, tokeniser: NetworkTokeniser) -> Examples:
    """Tokenise pairs into examples without word alignments, and drop those that are too long."""
    sources = numericalise(tokeniser.split([source for source, _ in pairs]), tokeniser.source)
    targets = numericalise(tokeniser.split([target for _, target in pairs]), tokeniser.target)
    return Examples(sources, targets, NO_LINKS).drop_too_long()


def _encode_aligned_pairs(pairs: Sequence[WordAlignedPair], tokeniser: NetworkTokeniser) -> Examples:
    source_tokens = tokeniser.split([pair.source for pair in pairs])
    target_tokens = tokeniser.split([pair.target for pair in pairs])
    return Examples(
        numericalise(source_tokens, tokeniser.source),
        numericalise(target_tokens, tokeniser.target),
        project_links(pairs, source_tokens, target_tokens),
    ).drop_too_long()


def make_training_examples(
    pairs: Pairs,
    pairs_to_align: int,
    masker: PlaceholderMasker,
    tokeniser: NetworkTokeniser,
    seed: int,
    threads: int,
) -> Iterator[Examples]:
    """Yield the examples in chunks, to save memory. The first `pairs_to_align` pairs get word alignments."""
    aligned = []
    if pairs_to_align:
        aligned = align_pairs(mask_training_pairs(pairs[:pairs_to_align], masker), seed, threads)
        aligned += augment(aligned, seed)
    unaligned = pairs[pairs_to_align:]
    with track_progress("Cutting into tokens", len(aligned) + len(unaligned)) as advance:
        for start, stop in chunk_ranges(len(aligned), _PAIRS_PER_CHUNK):
            yield _encode_aligned_pairs(aligned[start:stop], tokeniser)
            advance(stop - start)
        for start, stop in chunk_ranges(len(unaligned), _PAIRS_PER_CHUNK):
            yield encode_pairs(mask_training_pairs(unaligned[start:stop], masker), tokeniser)
            advance(stop - start)
