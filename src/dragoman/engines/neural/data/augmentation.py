"""Synthetic pairs for what users type but a corpus may never show: a name to copy, and a word on its own."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.engines.neural.data.guided_alignment import WordAlignedPair
from dragoman.engines.neural.text.symbols import NUMBER_PLACEHOLDERS, WORD, WORD_PLACEHOLDERS

_SHARE_WITH_PLACEHOLDERS = 0.02
_SHARE_OF_SINGLE_WORDS = 0.08
_MIN_PAIRS_OF_EACH_KIND = 400
_MAX_PAIRS_READ = 50_000
_MAX_USES_OF_A_WORD = 8

_WordPairCounts = Counter[tuple[str, str]]


class _WordLink(NamedTuple):
    source_index: int
    target_index: int
    words: tuple[str, str]


def augment(pairs: Sequence[WordAlignedPair], seed: int) -> list[WordAlignedPair]:
    """Return synthetic pairs to add to these: some with placeholders for words, and some single words."""
    rng = random.Random(seed)
    links_by_pair = [_one_to_one_links(pair) for pair in pairs[:_MAX_PAIRS_READ]]
    counts = Counter(link.words for links in links_by_pair for link in links)
    masked_count = max(_MIN_PAIRS_OF_EACH_KIND, round(_SHARE_WITH_PLACEHOLDERS * len(pairs)))
    masked_pairs = []
    for pair, links in zip(pairs, links_by_pair[:masked_count], strict=False):
        # Rare words are most like names.
        weights = [counts[link.words] ** -0.5 for link in links]
        drawn = rng.choices(links, weights, k=2) if links else []
        for link in drawn[: rng.choice((1, 1, 2))]:
            pair = _mask_link(pair, link, rng)
        if drawn:
            masked_pairs.append(pair)
    single_word_count = max(_MIN_PAIRS_OF_EACH_KIND, round(_SHARE_OF_SINGLE_WORDS * len(pairs)))
    return masked_pairs + _single_word_pairs(counts, single_word_count, rng)


def _one_to_one_links(pair: WordAlignedPair) -> list[_WordLink]:
    source_words = WORD.findall(pair.source)
    target_words = WORD.findall(pair.target)
    source_indices = [index for index, _ in pair.links]
    target_indices = [index for _, index in pair.links]
    links = []
    for source_index, target_index in pair.links:
        source_word = source_words[source_index]
        target_word = target_words[target_index]
        if not (source_word.isalnum() and target_word.isalnum()):
            continue
        if source_indices.count(source_index) == target_indices.count(target_index) == 1:
            links.append(_WordLink(source_index, target_index, (source_word, target_word)))
    return links


def _mask_link(pair: WordAlignedPair, link: _WordLink, rng: random.Random) -> WordAlignedPair:
    """Put one placeholder in place of both of a link's words."""
    placeholders = NUMBER_PLACEHOLDERS if link.words[0].isdecimal() else WORD_PLACEHOLDERS
    unused = [placeholder for placeholder in placeholders if placeholder not in pair.source]
    if not unused:
        return pair
    placeholder = unused[0] if rng.random() < 0.5 else rng.choice(unused)
    return WordAlignedPair(
        _replace_word(pair.source, link.source_index, placeholder),
        _replace_word(pair.target, link.target_index, placeholder),
        pair.links,
    )


def _replace_word(text: str, index: int, replacement: str) -> str:
    start, end = list(WORD.finditer(text))[index].span()
    return text[:start] + replacement + text[end:]


def _single_word_pairs(counts: _WordPairCounts, limit: int, rng: random.Random) -> list[WordAlignedPair]:
    commonest: dict[str, tuple[str, str]] = {}
    for (source, target), count in counts.most_common():
        if count > 1 and source.isalpha():
            commonest.setdefault(source.lower(), (source, target))
    pairs = []
    for source, target in (list(commonest.values()) * _MAX_USES_OF_A_WORD)[:limit]:
        if rng.random() < 0.4:
            source = source[0].upper() + source[1:]
            target = target[0].upper() + target[1:]
        pairs.append(WordAlignedPair(source, target, [(0, 0)]))
    return pairs
